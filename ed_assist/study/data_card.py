"""A release's README, in the form of a dataset card on the Hugging Face Hub."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import yaml

from ed_assist.core.corpus import Document, Split
from ed_assist.formats import FORMATS
from ed_assist.review.revisions import Change
from ed_assist.store.project_settings import Publication
from ed_assist.study import hub, methods

#: The licences that the Hub has a name for, and that corpora have. It calls any other "other".
_HUB_LICENCE = re.compile(
    r"mit|apache-2\.0|bsd-[23]-clause|a?gpl-3\.0|lgpl-3\.0|gpl-2\.0|odbl|odc-by|pddl|cc0-1\.0"
    r"|cc-by(-sa|-nc|-nd|-nc-sa|-nc-nd)?-4\.0|cc-by(-sa|-nc|-nc-sa|-nc-nd)?-3\.0"
)
_ADDRESS_OR_SIGN = re.compile(
    r"""(https?://[^\s<>|`]*[^\s<>|`.,;:!?)"'])|[\\`*\[\]<>|~#&$]|(?<![^\W_])_|_(?![^\W_])"""
)


@dataclass
class SplitCounts:
    """One split's size. Triggers are counted by their types as the files have them."""

    documents: int = 0
    sentences: int = 0
    original: Counter[str] = field(default_factory=Counter)
    added: Counter[str] = field(default_factory=Counter)
    released: Counter[str] = field(default_factory=Counter)
    changes: Counter[str] = field(default_factory=Counter)  # by `ChangeKind`

    def add_document(self, document: Document) -> None:
        types = [x.type for sentence in document.sentences for x in sentence.triggers]
        self.documents += 1
        self.sentences += len(document.sentences)
        self.original.update(types)
        self.released.update(types)

    def add_change(self, change: Change) -> None:
        self.changes[change.change] += 1
        if change.was:
            self.released[change.was] -= 1
        else:
            self.added[change.type] += 1
        if change.type:
            self.released[change.type] += 1


def write(
    publication: Publication,
    report: Mapping[str, Any],
    files: Sequence[hub.DataFile],
    counts: Mapping[Split, SplitCounts],
    extras: Sequence[str],
) -> bytes:
    """The card, which quotes none of the corpus. `extras` name the files that come with it."""
    try:
        loading, why_not = hub.loading_of(files), ""
    except hub.UnloadableError as error:
        loading, why_not = None, str(error)
    title = f"{publication.title or 'Event corpus'}, revision {report['release']['name']}"
    front_matter: dict[str, Any] = {"pretty_name": title}
    if publication.licence:
        name = "-".join(publication.licence.lower().split())
        front_matter["license"] = name if _HUB_LICENCE.fullmatch(name) else "other"
    front_matter |= {"task_categories": ["token-classification"], "tags": ["event-detection"]}
    if loading and loading.is_automatic:
        front_matter["configs"] = [loading.config]
    else:
        front_matter["viewer"] = False
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"text": as_text, "fenced": _fenced, "n": "{:,}".format, "repr": repr}
    template = Path(__file__).with_name("data_card.md").read_text(encoding="utf-8")
    body = environment.from_string(template).render(
        title=title,
        publication=publication,
        report=report,
        bibtex=methods.bibtex(report),
        formats=[FORMATS[name] for name in sorted({file.format for file in files})],
        counts=counts,
        types=sorted({name for split in counts.values() for name in +split.released}),
        loading=loading,
        why_not=why_not,
        extras=extras,
    )
    metadata = yaml.safe_dump(front_matter, sort_keys=False, allow_unicode=True, width=10**6)
    return f"---\n{metadata}---\n\n{body}".encode()


def as_text(text: str) -> str:
    """One line of Markdown that shows the text as it was typed. Web addresses become links."""
    return _ADDRESS_OR_SIGN.sub(
        lambda match: f"<{match[1]}>" if match[1] else f"\\{match[0]}", " ".join(text.split())
    )


def _fenced(text: str) -> str:
    """The text as a block of code, with a fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.strip()}\n{fence}"

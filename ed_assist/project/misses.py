"""`find_misses`: an import, a scan and the ranked suggestions in one call."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ed_assist.errors import FormatError
from ed_assist.project import Project

#: These would refer to the project, which is gone when the call returns.
_OF_THE_PROJECT = ["id", "split", "doc", "sentence", "file"]


def find_misses(
    tokens: Iterable[Sequence[str]],
    tags: Iterable[Sequence[str] | Sequence[int] | None],
    *,
    labels: Sequence[str] | Mapping[int, str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row for each word that may be a missed trigger, best first, with its likeliest type.

    `tokens` and `tags` have a list for each sentence. `labels` names integer tags, and the columns
    of any `probabilities`. The other options are those of `Project.scan`.
    """
    token_lists, tag_lists = _sentences("tokens", tokens), _sentences("tags", tags)
    if len(token_lists) != len(tag_lists):
        raise FormatError(
            f"There are tokens for {len(token_lists):,} sentences, but tags for "
            f"{len(tag_lists):,}. Give each sentence a list of both."
        )
    # A column of a `datasets.Dataset` has the names of its own integers.
    feature = getattr(getattr(tags, "features", None), "feature", None)
    names = getattr(feature, "names", {}) if labels is None else labels
    by_number = dict(names.items() if isinstance(names, Mapping) else enumerate(names))
    index = tokens.index if isinstance(tokens, pd.Series) else pd.RangeIndex(len(token_lists))
    named = [_named(row, x, by_number) for row, x in zip(index, tag_lists, strict=True)]
    if options.get("probabilities") is not None:
        options["labels"] = by_number or None
    with TemporaryDirectory(prefix="ed-assist-") as folder:
        project = Project(folder, create=True)
        project.import_data(pd.DataFrame({"tokens": token_lists, "tags": named}, index=index))
        project.scan(**options)
        frame = project.suggestions().to_frame()
    frame = frame.drop_duplicates(["sentence", "start"], ignore_index=True)
    return frame[["row", *frame.columns.drop(["row", *_OF_THE_PROJECT])]]


def _sentences(name: str, given: Iterable[Any]) -> list[Any]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping | pd.DataFrame)
    sentences = list(given) if is_list else []
    if not sentences or any(isinstance(x, str | Integral) for x in sentences):
        raise FormatError(f"`{name}` must have a list for each sentence, with an item a token.")
    return sentences


def _named(row: object, tags: Any, names: Mapping[int, str]) -> Any:
    """A sentence's tags, with names in place of integers."""
    tags = tags.tolist() if hasattr(tags, "tolist") else tags
    if not isinstance(tags, Iterable):
        return tags
    try:
        return [names[int(tag)] if isinstance(tag, Integral) else tag for tag in tags]
    except KeyError as error:
        raise FormatError(
            f"Row {row}: the tag {error} has no name. Name the integers in their order, as in "
            'labels=["O", "B-Attack", "I-Attack"].'
        ) from None

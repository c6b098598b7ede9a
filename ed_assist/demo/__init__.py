"""The demo: a small fictional news corpus, model-written and model-labelled.

In its text files `[opened fire|Attack]` is a label, and `[wounded|Injure?]` is a trigger that is
left unlabelled for the finder to find.
"""

import re
import tomllib
from importlib.resources import files

from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.formats import oneie
from ed_assist.formats.support.loading import read_source
from ed_assist.formats.support.source import Source
from ed_assist.project import Project
from ed_assist.runtime.paths import home

_TOKEN_OR_TRIGGER = re.compile(r"\[(?P<words>[^|]+)\|(?P<type>\w+)(?P<missed>\?)?\]|\S+")


def documents(split: Split, *, with_misses: bool = False) -> list[Document]:
    """A split of the demo corpus. `with_misses` also labels the triggers left to be found."""
    articles = []
    for article in _read_resource(f"{split}.txt").strip().split("\n\n"):
        heading, *lines = article.splitlines()
        sentences = tuple(_parse_sentence(line, with_misses=with_misses) for line in lines)
        articles.append(Document(heading.removeprefix("# "), sentences, split))
    return articles


def open_demo() -> Project:
    """Opens the demo project, and creates it, unscanned, if need be."""
    project = Project(home() / "demo", create=True)
    if not project.status():
        for name, guideline in tomllib.loads(_read_resource("guidelines.toml")).items():
            project.set_event_type(name, guideline)
        sources = [Source(f"{split}.jsonl", oneie.write(documents(split))) for split in Split]
        project.corpus.add([read_source(source) for source in sources])
    return project


def _read_resource(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")


def _parse_sentence(line: str, *, with_misses: bool) -> Sentence:
    tokens: list[str] = []
    triggers = []
    for part in _TOKEN_OR_TRIGGER.finditer(line):
        words = (part["words"] or part[0]).split()
        if part["type"] and (with_misses or not part["missed"]):
            triggers.append(Trigger(len(tokens), len(tokens) + len(words), part["type"]))
        tokens += words
    return Sentence(tuple(tokens), tuple(triggers))

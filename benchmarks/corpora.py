"""Reads a benchmark's corpus. Loads no torch, whose threads the speed yardstick sets by itself."""

from pathlib import Path

from ed_assist.core.corpus import Document
from ed_assist.formats.support.loading import read_paths


def documents_of(corpus: Path) -> list[Document]:
    return [document for file in read_paths([corpus]) for document in file.documents]

"""Reads a benchmark's corpus, without importing torch, since `speed.py` must configure it."""

from pathlib import Path

from ed_assist.core.corpus import Document
from ed_assist.formats.support.loading import read_paths


def documents_of(corpus: Path) -> list[Document]:
    return [document for file in read_paths([corpus]) for document in file.documents]

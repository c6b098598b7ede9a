"""Finds the spare copies in a folder that holds each document at several stages of annotation."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from ed_assist.formats import ace_apf, uima, webanno
from ed_assist.formats.base import Source
from ed_assist.formats.inception import INCEPTION_STAGES, exported_document

#: The folders in which LDC keeps a copy of each ACE document, the final one first.
ACE_STAGES = ("timex2norm", "adj", "fp1", "fp2")


def spare_copies(sources: Iterable[Source]) -> set[str]:
    """The names of all but the most final copy of each document."""
    copies = defaultdict(list)
    for source in sources:
        if found := _document_and_stage(source):
            copies[found[0]].append((found[1], source.name))
    return {name for own in copies.values() for _, name in sorted(own)[1:]}


def _document_and_stage(source: Source) -> tuple[PurePosixPath, int] | None:
    """The path of a file's document without the stage's folder, and the stage's rank."""
    folder = source.path.parent
    if ace_apf.recognises(source) and folder.name.lower() in ACE_STAGES:
        return folder.parent / source.path.name, ACE_STAGES.index(folder.name.lower())
    if exported_document(source) and (webanno.recognises(source) or uima.recognises(source)):
        is_unlabelled = source.path.stem == "INITIAL_CAS"
        rank = INCEPTION_STAGES.index(folder.parent.name) + is_unlabelled
        return folder.parent.parent / folder.name, rank
    return None

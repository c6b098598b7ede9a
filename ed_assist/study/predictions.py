"""Other systems' prediction files, laid over the project's sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct

from ed_assist.core.corpus import Sentence, Split, Trigger
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats.support.base import Reading
from ed_assist.formats.support.json_files import first_fields, shaped
from ed_assist.formats.support.loading import read_uploads, some_of
from ed_assist.formats.support.source import Source
from ed_assist.review.labels import all_sentences, clean_name
from ed_assist.store import corpus, study
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.study import System

RESERVED = re.compile(r"(?i)the localization model|committee\b.*")


class Graph(Struct):
    triggers: list[list[Any]]  # start, end, type, score


class Line(Struct):
    """As `ed-assist predict` writes it, with `triggers`, or as OneIE does, with `graph`."""

    tokens: list[str]
    doc: str | int | None = None
    doc_id: str | int | None = None
    triggers: list[Trigger] = []
    graph: Graph | None = None


def add(database: Database, name: str, sources: Sequence[Source], *, votes: bool) -> list[str]:
    """Gives warnings. Sentences are matched by their tokens."""
    name = clean_name(name, "the system")
    predicted = list(_sentences(sources))
    matched = _match(predicted, list(all_sentences(database)))
    found = {own for _, own in matched}
    strays = [sentence for at, (_, sentence) in enumerate(predicted) if at not in found]
    if 2 * len(strays) > len(predicted):
        raise FormatError(
            f"{sources[0].name}: {len(strays):,} of its {len(predicted):,} sentences are not "
            f'in the project, such as "{strays[0].text(0, 12)}". Predict on the same tokens: an '
            "export as oneie has them."
        )
    with database.write() as connection:
        if RESERVED.fullmatch(name) or name in {x.name for x in study.systems(connection)}:
            raise ProjectError(
                f'The name "{name}" is taken. Choose another, or remove that system.'
            )
        known = {each.name for each in corpus.event_types(connection)}
        spelled = {_letters(each): each for each in known}
        triggers = frozenset(
            (
                owner,
                x if x.type in known else replace(x, type=spelled.get(_letters(x.type), x.type)),
            )
            for owner, at in matched
            for x in predicted[at][1].triggers
        )
        seen = frozenset(owner for owner, _ in matched)
        study.add_system(connection, System(name, study.IMPORTED, votes, seen, triggers))
    warnings = []
    if strays:
        warnings.append(
            f'Sentences not in the project ({len(strays):,}), such as "{strays[0].text(0, 12)}".'
        )
    if unknown := sorted({x.type for _, x in triggers} - known):
        warnings.append(f"Types that the project lacks count as wrong: {some_of(unknown)}.")
    return warnings


def _letters(name: str) -> str:
    """Systems write Conflict:Attack, Conflict.Attack or conflict_attack."""
    return re.sub(r"[\W_]", "", name).casefold()


def _sentences(sources: Sequence[Source]) -> Iterator[tuple[str, Sentence]]:
    reading, corpora = Reading(), []
    for source in sources:
        if not first_fields(source) & {"triggers", "graph"}:
            corpora.append(source)
            continue
        for record, line in shaped(source, Line, "a sentence with its predictions"):
            spans = [each[:3] for each in line.graph.triggers] if line.graph else []
            checked = replace(record, value=spans).as_a(
                list[tuple[int, int, str]], "OneIE's triggers"
            )
            triggers = [*line.triggers, *(Trigger(*each) for each in checked)]
            fitting = (x for x in triggers if reading.admits(record.place, line.tokens, x, None))
            yield str(line.doc or line.doc_id), Sentence(tuple(line.tokens), tuple(fitting))
    for file in read_uploads(corpora) if corpora else []:
        reading.bad_triggers += file.bad_triggers
        yield from ((each.id, sentence) for each in file.documents for sentence in each.sentences)
    if reading.bad_triggers:
        raise FormatError(reading.bad_triggers[0])


def _match(
    predicted: Sequence[tuple[str, Sentence]], stored: Sequence[StoredSentence]
) -> list[tuple[int, int]]:
    """Pairs of a sentence's id and a place in `predicted`. Repeated sentences pair off in order."""
    alike: dict[tuple[str, ...], list[StoredSentence]] = defaultdict(list)
    for each in stored:
        alike[each.sentence.tokens].append(each)
    unique = [alike[x.tokens][0].split for _, x in predicted if len(alike[x.tokens]) == 1]
    weight = {split: unique.count(split) for split in Split}
    pairs = []
    for at, (document, sentence) in enumerate(predicted):
        if free := alike[sentence.tokens]:
            best = min(free, key=lambda x: (x.document != document, -weight[x.split]))
            free.remove(best)
            pairs.append((best.id, at))
    return pairs

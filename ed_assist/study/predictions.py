"""Importing other systems' prediction files, by matching their sentences to the project's."""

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
from ed_assist.models.triggers.own_model import letters_of
from ed_assist.review.labels import all_sentences, clean_name
from ed_assist.store import corpus, study, type_changes
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.study import System

#: The names of the project's own models.
RESERVED = re.compile(r"(?i)the localization model|committee\b.*")


class Graph(Struct):
    triggers: list[list[Any]]  # start, end, type, score


class Line(Struct):
    """A line as `ed-assist predict` writes it, with `triggers`, or as OneIE does, with `graph`."""

    tokens: list[str]
    doc: str | int | None = None
    doc_id: str | int | None = None
    triggers: list[Trigger] = []
    graph: Graph | None = None


def add(database: Database, name: str, sources: Sequence[Source], *, votes: bool) -> list[str]:
    """Stores a system's predictions, matching sentences by their tokens. Returns warnings."""
    name = clean_name(name, "the system")
    predicted = list(_sentences(sources))
    matched = _match(predicted, list(all_sentences(database)))
    matched_indexes = {index for _, index in matched}
    unmatched = [x for index, (_, x) in enumerate(predicted) if index not in matched_indexes]
    if 2 * len(unmatched) > len(predicted):
        raise FormatError(
            f"{sources[0].name}: {len(unmatched):,} of its {len(predicted):,} sentences are not "
            f'in the project, such as "{unmatched[0].text(0, 12)}". Predict on the same tokens: an '
            "export as oneie has them."
        )
    with database.write() as connection:
        if RESERVED.fullmatch(name) or name in {x.name for x in study.systems(connection)}:
            raise ProjectError(
                f'The name "{name}" is taken. Choose another, or remove that system.'
            )
        known = {event_type.name for event_type in corpus.event_types(connection)}
        known |= type_changes.current_names(connection).keys()
        spellings = {letters_of(type_name): type_name for type_name in known}

        def respelled(trigger: Trigger) -> Trigger:
            if trigger.type in known:
                return trigger
            return replace(trigger, type=spellings.get(letters_of(trigger.type), trigger.type))

        triggers = frozenset(
            (sentence_id, respelled(trigger))
            for sentence_id, index in matched
            for trigger in predicted[index][1].triggers
        )
        seen = frozenset(sentence_id for sentence_id, _ in matched)
        study.add_system(connection, System(name, study.IMPORTED, votes, seen, triggers))
    warnings = []
    if unmatched:
        example = unmatched[0].text(0, 12)
        warnings.append(f'Sentences not in the project ({len(unmatched):,}), such as "{example}".')
    if unknown := sorted({x.type for _, x in triggers} - known):
        warnings.append(f"Types that the project lacks count as wrong: {some_of(unknown)}.")
    return warnings


def _sentences(sources: Sequence[Source]) -> Iterator[tuple[str, Sentence]]:
    """Each predicted sentence with its document's name, from prediction or corpus files."""
    reading, corpora = Reading(), []
    for source in sources:
        if not first_fields(source) & {"triggers", "graph"}:
            corpora.append(source)
            continue
        for record, line in shaped(source, Line, "a sentence with its predictions"):
            spans = [span[:3] for span in line.graph.triggers] if line.graph else []
            checked = replace(record, value=spans).as_a(
                list[tuple[int, int, str]], "OneIE's triggers"
            )
            triggers = [*line.triggers, *(Trigger(*span) for span in checked)]
            fitting = (x for x in triggers if reading.admits(record.place, line.tokens, x, None))
            yield str(line.doc or line.doc_id), Sentence(tuple(line.tokens), tuple(fitting))
    for file in read_uploads(corpora) if corpora else []:
        reading.bad_triggers += file.bad_triggers
        yield from ((doc.id, sentence) for doc in file.documents for sentence in doc.sentences)
    if reading.bad_triggers:
        raise FormatError(reading.bad_triggers[0])


def _match(
    predicted: Sequence[tuple[str, Sentence]], stored: Sequence[StoredSentence]
) -> list[tuple[int, int]]:
    """Pairs of a sentence's id and an index into `predicted`, for sentences with equal tokens.

    A repeated sentence goes to the document of the same name, or else to the split that most
    predictions are for.
    """
    by_tokens: dict[tuple[str, ...], list[StoredSentence]] = defaultdict(list)
    for candidate in stored:
        by_tokens[candidate.sentence.tokens].append(candidate)
    unique = [by_tokens[x.tokens][0].split for _, x in predicted if len(by_tokens[x.tokens]) == 1]
    weight = {split: unique.count(split) for split in Split}
    pairs = []
    for index, (document, sentence) in enumerate(predicted):
        if free := by_tokens[sentence.tokens]:
            best = min(free, key=lambda x: (x.document != document, -weight[x.split]))
            free.remove(best)
            pairs.append((best.id, index))
    return pairs

"""The corpus as the verdicts have revised it."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.edit import Edit, edited_labels
from ed_assist.core.item import E, Item, L
from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS, Kind
from ed_assist.core.kinds.correction import LabelOutcome
from ed_assist.core.link import Link
from ed_assist.core.verdict import AnyOutcome, Outcome, State
from ed_assist.errors import ProjectError
from ed_assist.store import corpus, type_changes, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database, in_parts
from ed_assist.store.verdicts import StoredOutcome

MAX_NAME_LENGTH = 100
SENTENCES_PER_READ = 2000


def clean_name(text: str, what: str) -> str:
    """A typed name with its Unicode and spaces normalized. `what` names its owner in an error."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ProjectError(f"Give {what} a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def outcomes(
    connection: Connection,
    sentence_ids: Collection[int] | None = None,
    states: Sequence[State] = (),
) -> list[StoredOutcome[Any, Any]]:
    """The outcomes that `revised` takes: those of suggested triggers and of original labels."""
    both = verdicts.outcomes_among(connection, [TRIGGERS, CORRECTIONS], sentence_ids, states)
    return sorted(both, key=lambda outcome: outcome.verdict.shown.kind != TRIGGERS.name)


def current_outcomes(
    connection: Connection, kind: Kind[Any, Any], state: State | None = None
) -> list[StoredOutcome[Any, Any]]:
    """The outcomes of one kind of item, without the links that have lost an event.

    Those stay stored, since their events may come back, and an export of additions has them.
    """
    stored = verdicts.outcomes_of(connection, kind, state=state)
    if kind is not LINKS:
        return stored
    void = without_events(connection, [(x.verdict.sentence_id, x.verdict.shown) for x in stored])
    return [x for x in stored if x.verdict.item not in void]


def without_events(connection: Connection, links: Iterable[tuple[int, Link]]) -> set[Item]:
    """Of these (sentence id, link), those with an event that is no longer labelled."""
    places = {Item.of(sentence_id, link): {*link.words(sentence_id)} for sentence_id, link in links}
    ids = {sentence_id for pair in places.values() for sentence_id, _ in pair}
    sentences = corpus.sentences_by_id(connection, ids).values()
    judged = [x for part in in_parts(ids) for x in outcomes(connection, part) if x.accepted]
    # A link knows a moved event by the place that it came with.
    events = {(x.id, label.start) for x in sentences for label in x.sentence.triggers}
    events -= {
        x.verdict.word for x in _of_kind(judged, CORRECTIONS) if x.accepted and not x.accepted.after
    }
    events |= {
        (x.verdict.sentence_id, x.accepted.start) for x in _of_kind(judged, TRIGGERS) if x.accepted
    }
    return {item for item, pair in places.items() if not pair <= events}


def in_force(connection: Connection, outcomes: Sequence[AnyOutcome]) -> list[AnyOutcome]:
    """Whole sentences' outcomes, without those that the sentences' labels have made void.

    Those are about a removed type, a label that is gone, or a trigger that is a label already. A
    correction, a merge of types or a newer version of a file can bring that about.
    """
    removed, by_sentence = type_changes.removed_names(connection), _by_sentence(outcomes)
    valid: list[AnyOutcome] = []
    for stored in corpus.sentences_by_id(connection, by_sentence).values():
        in_sentence, sentence = by_sentence[stored.id], stored.sentence
        on_labels = corrections_in_force(sentence, in_sentence, removed)
        labels = corrected(sentence, on_labels).triggers
        valid += on_labels
        for outcome in in_sentence:
            label = outcome.verdict.accepted or outcome.verdict.shown
            if isinstance(label, Trigger) and outcome.state is not State.NOT_EVENT:
                if label.type not in removed and not any(map(label.is_same_event, labels)):
                    valid.append(outcome)
            elif not isinstance(label, Correction):
                valid.append(outcome)
    return valid


def corrections_in_force(
    sentence: Sentence, outcomes: Iterable[AnyOutcome], removed_types: Collection[str] = ()
) -> list[LabelOutcome]:
    """The outcomes on labels that the sentence has, unless their corrections cannot be made."""
    valid = [
        x for x in _of_kind(outcomes, CORRECTIONS) if x.verdict.shown.before in sentence.triggers
    ]
    while True:  # a label that stays as it was can stand in the way of another correction
        labels = corrected(sentence, valid).triggers
        void = [x for x in valid if x.accepted and not _fits(x.accepted, labels, removed_types)]
        if not void:
            return valid
        valid.remove(void[-1])


def _fits(correction: Correction, labels: Sequence[Trigger], removed: Collection[str]) -> bool:
    """Whether a correction is possible, given the sentence's labels after it."""
    if (new := correction.after) is None:
        return True
    others = list(labels)
    others.remove(new)
    clashes = new in others or any(map(new.is_same_event, correction.others(others)))
    return new != correction.before and new.type not in removed and not clashes


def corrected(sentence: Sentence, outcomes: Iterable[LabelOutcome]) -> Sentence:
    """The sentence with the accepted corrections made in its labels."""
    edits = [Edit(x.accepted.before, x.accepted.after) for x in outcomes if x.accepted]
    if not edits:
        return sentence
    new = tuple(edit.after for edit in edits if edit.after)
    return replace(sentence, triggers=edited_labels(sentence.triggers, edits), accepted=new)


def revised(sentence: Sentence, outcomes: Sequence[AnyOutcome]) -> Sentence:
    """The sentence with its labels corrected and its accepted triggers added.

    Its rejected and unsettled triggers are noted. A label in question stays as it came.
    """
    if not outcomes:
        return sentence
    on_labels, on_triggers = _of_kind(outcomes, CORRECTIONS), _of_kind(outcomes, TRIGGERS)
    sentence = corrected(sentence, on_labels)
    accepted = sorted({outcome.accepted for outcome in on_triggers if outcome.accepted})
    rejections = *map(TRIGGERS.rejection, on_triggers), *map(CORRECTIONS.rejection, on_labels)
    unsettled = {
        token
        for outcome in on_triggers
        if outcome.state is State.UNSETTLED
        for trigger in filter(None, [outcome.verdict.shown, outcome.verdict.accepted])
        for token in range(trigger.start, trigger.end)
    }
    return replace(
        sentence,
        triggers=(*sentence.triggers, *accepted),
        accepted=(*sentence.accepted, *accepted),
        rejections=tuple(filter(None, rejections)),
        unsettled=tuple(sorted(unsettled)),
    )


def with_outcomes(
    sentences: Iterable[StoredSentence], outcomes: Iterable[AnyOutcome]
) -> list[StoredSentence]:
    """The sentences, each as `revised` by its outcomes."""
    by_sentence = _by_sentence(outcomes)
    return [
        replace(stored, sentence=revised(stored.sentence, by_sentence.get(stored.id, [])))
        for stored in sentences
    ]


def _by_sentence(outcomes: Iterable[AnyOutcome]) -> dict[int, list[AnyOutcome]]:
    by_sentence = defaultdict(list)
    for outcome in outcomes:
        by_sentence[outcome.verdict.sentence_id].append(outcome)
    return dict(by_sentence)


def _of_kind(outcomes: Iterable[AnyOutcome], kind: Kind[L, E]) -> list[Outcome[L, E]]:
    return [outcome for outcome in outcomes if outcome.verdict.shown.kind == kind.name]


def all_sentences(database: Database) -> Iterator[StoredSentence]:
    """Every sentence with its original labels, read in parts so as not to hold up verdicts."""
    with database.read() as connection:
        last = corpus.last_sentence_id(connection)
    for first in range(1, last + 1, SENTENCES_PER_READ):
        with database.read() as connection:
            until = min(last, first + SENTENCES_PER_READ - 1)
            part = corpus.sentences_between(connection, first, until)
        yield from part

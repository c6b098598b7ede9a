"""The corpus as the verdicts have revised it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.core.kinds import TRIGGERS
from ed_assist.core.verdict import AnyOutcome, Outcome, State
from ed_assist.errors import ProjectError
from ed_assist.store import corpus, type_changes
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database

MAX_NAME_LENGTH = 100
SENTENCES_PER_READ = 2000


def clean_name(text: str, what: str) -> str:
    """A typed name with its Unicode and spaces normalized. `what` names its owner in an error."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ProjectError(f"Give {what} a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def in_force(connection: Connection, outcomes: list[AnyOutcome]) -> list[AnyOutcome]:
    """The outcomes without those about a removed type, or about a trigger that is a label already.

    A trigger can become one by a merge of types, or in a newer version of its file.
    """
    removed = type_changes.removed_names(connection)
    stored = corpus.sentences_by_id(connection, (x.verdict.sentence_id for x in outcomes))

    def is_void(outcome: AnyOutcome) -> bool:
        label = outcome.verdict.accepted or outcome.verdict.shown
        if not isinstance(label, Trigger) or outcome.state is State.NOT_EVENT:
            return False
        labels = stored[outcome.verdict.sentence_id].sentence.triggers
        return label.type in removed or any(
            x.type == label.type and x.overlaps(label) for x in labels
        )

    return [outcome for outcome in outcomes if not is_void(outcome)]


def revised(sentence: Sentence, outcomes: Sequence[Outcome]) -> Sentence:
    """The sentence with its accepted triggers added, and its rejected and unsettled ones noted."""
    if not outcomes:
        return sentence
    accepted = sorted({outcome.accepted for outcome in outcomes if outcome.accepted})
    unsettled = {
        token
        for outcome in outcomes
        if outcome.state is State.UNSETTLED
        for trigger in filter(None, [outcome.verdict.shown, outcome.verdict.accepted])
        for token in range(trigger.start, trigger.end)
    }
    return replace(
        sentence,
        triggers=(*sentence.triggers, *accepted),
        accepted=tuple(accepted),
        rejections=tuple(filter(None, map(TRIGGERS.rejection, outcomes))),
        unsettled=tuple(sorted(unsettled)),
    )


def with_outcomes(
    sentences: Iterable[StoredSentence], outcomes: Iterable[Outcome]
) -> list[StoredSentence]:
    """The sentences, each as `revised` by its outcomes."""
    by_sentence = defaultdict(list)
    for outcome in outcomes:
        by_sentence[outcome.verdict.sentence_id].append(outcome)
    return [
        replace(stored, sentence=revised(stored.sentence, by_sentence[stored.id]))
        for stored in sentences
    ]


def all_sentences(database: Database) -> Iterator[StoredSentence]:
    """Every sentence with its original labels, read in parts so as not to hold up verdicts."""
    with database.read() as connection:
        last = corpus.last_sentence_id(connection)
    for first in range(1, last + 1, SENTENCES_PER_READ):
        with database.read() as connection:
            until = min(last, first + SENTENCES_PER_READ - 1)
            part = corpus.sentences_between(connection, first, until)
        yield from part

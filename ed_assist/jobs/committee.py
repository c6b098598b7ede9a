"""The committee job: trains the members, and stores their votes in place of the last ones."""

import time
from typing import Any

from ed_assist.formats import parses_in
from ed_assist.jobs.labelled import documents_of
from ed_assist.models.committee.members import MEMBERS
from ed_assist.models.committee.voting import vote
from ed_assist.review import labels
from ed_assist.review.labels import all_sentences
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import Workers
from ed_assist.store import files, study
from ed_assist.store.database import Database
from ed_assist.store.study import System


def run_committee(
    database: Database, arguments: dict[str, Any], progress: Progress, workers: Workers
) -> str:
    started = time.monotonic()
    with database.read() as connection:
        outcomes, stored = labels.outcomes(connection), files.listed(connection)
    sentences = list(all_sentences(database))
    heads: dict[tuple[str, ...], list[int]] = {}  # by the sentence's tokens
    for file in stored:
        with database.read() as connection:
            source = files.source(connection, file)
        heads |= dict(parses_in(file.format, source))
    parses = {
        index: parse
        for index, stored_sentence in enumerate(sentences)
        if (parse := heads.get(stored_sentence.sentence.tokens))
    }
    votes = vote(
        documents_of(database, sentences, outcomes),
        MEMBERS[: arguments["members"]],
        arguments["encoder"],
        database.cache,
        progress,
        parses,
        on_train=arguments["on_train"],
        workers=workers,
    )
    seen = frozenset(sentences[index].id for index in votes.seen)
    members = [
        System(
            member.name,
            member.kind,
            True,
            seen,
            frozenset((sentences[i].id, x) for i, x in triggers),
        )
        for member, triggers in votes.predictions.items()
    ]
    with database.write() as connection:
        study.replace_committee(connection, members)
    return (
        f"A committee of {len(members)} voted on {len(seen):,} sentences in "
        f"{time.monotonic() - started:.0f} s. Sentences with a parse: {len(parses):,} of "
        f"{len(sentences):,}; in the others, graph members follow the encoder's attention."
    )

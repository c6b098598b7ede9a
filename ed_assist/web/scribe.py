"""Commits outboxes: in this process or, for a large team, in one of its own.

Here each query waits its turn among the threads that deal cards.
"""

import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from ed_assist import accounts
from ed_assist.store import people
from ed_assist.store.database import Database
from ed_assist.store.people import Role
from ed_assist.web.saving import Delivery, Receipt, save

#: With more people than this, the process is worth its memory.
LARGE_TEAM = 10
Outbox = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Sender:
    database: Database
    reviewer: str
    token: str  # of their sign-in


Posts = Sequence[tuple[Sender, Outbox]]


class Scribe:
    """Of one project. One thread at a time may commit."""

    def __init__(self, database: Database) -> None:
        self._database, self._team = database, set[str]()
        self._starter = threading.Thread(target=self._start, daemon=True)
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None

    def commit(self, posts: Posts, *, shared: bool) -> list[Receipt]:
        self._team.update(sender.reviewer for sender, _ in posts)
        if len(self._team) > LARGE_TEAM and self._starter.ident is None:
            self._starter.start()
        if self._pipes:
            try:
                _send((self._database, posts, shared), self._pipes[0])
                answer: list[Receipt] | None = pickle.load(self._pipes[1])
            except (OSError, EOFError, pickle.UnpicklingError):
                self._pipes = answer = None
            if answer is not None:
                return answer
        # After a failure there too: a second delivery is harmless, and raises the error here.
        return _commit(self._database, posts, shared)

    def _start(self) -> None:
        pipe = subprocess.PIPE
        process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=pipe, stdout=pipe)
        if process.stdin and process.stdout and process.stdout.read(1):
            self._pipes = process.stdin, process.stdout
        process.wait()


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _commit(database: Database, posts: Posts, shared: bool) -> list[Receipt]:
    """Whoever has been signed out gets an empty receipt, and so their browser keeps the outbox."""
    with database.write() as connection:
        if not (shared or people.any_account(connection)):
            return save(connection, [Delivery(x.reviewer, True, outbox) for x, outbox in posts])
        present = accounts.all_signed_in(connection, {sender.token for sender, _ in posts})
        deliveries = [
            Delivery(person.name, person.role.covers(Role.ADJUDICATOR), outbox)
            if (person := present.get(sender.token)) and person.name == sender.reviewer
            else Delivery(sender.reviewer, False, [])
            for sender, outbox in posts
        ]
        return save(connection, deliveries)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when the server's end of the pipe does
    print(end=".", flush=True)
    with suppress(EOFError, BrokenPipeError):
        while True:
            wanted, receipts = pickle.load(sys.stdin.buffer), None
            with suppress(Exception):
                receipts = _commit(*wanted)
            _send(receipts, sys.stdout.buffer)

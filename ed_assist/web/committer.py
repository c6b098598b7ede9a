"""Commits a large team's verdicts in a process of its own.

In the server's process, a commit waits for Python's lock after each of its queries, behind every
thread that is making cards. That takes far longer than the commit itself.
"""

import gc
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from ed_assist.errors import ProjectError
from ed_assist.project.outboxes import Outbox, Outboxes, Receipt, Sender

# -P: a file in the user's current folder must not be imported in place of a library.
COMMAND = (sys.executable, "-P", "-m", "ed_assist.web.committer")
_PIPE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)


class Committer:
    """Commits to one project: in the calling thread, until its own process is ready."""

    def __init__(self, outboxes: Outboxes) -> None:
        self._outboxes = outboxes
        self._started = threading.Lock()  # held from then until the process has failed
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Starts the process in the background, unless that has been done."""
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._launch, daemon=True).start()

    def commit(
        self, batch: Sequence[tuple[Sender, Outbox]], *, shared_server: bool
    ) -> list[Receipt]:
        if (process := self.process) and process.stdin and process.stdout:
            try:
                pickle.dump((self._outboxes, batch, shared_server), process.stdin)
                process.stdin.flush()
                answer: list[Receipt] | ProjectError | None = pickle.load(process.stdout)
            except _PIPE_ERRORS:
                self.process, answer = None, None
                self._started.release()
                with suppress(OSError), process:
                    process.kill()
            if isinstance(answer, ProjectError):
                raise answer
            if answer is not None:
                return answer
        # Also if the process has died or met a bug. Saving a verdict again is harmless.
        return self._outboxes.commit(batch, shared_server=shared_server)

    def _launch(self) -> None:
        with suppress(*_PIPE_ERRORS):
            process = subprocess.Popen(
                COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=0,  # out of Ctrl+C's reach, since it ends with the server anyway
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            if process.stdout and process.stdout.read(1):  # it has imported its libraries
                self.process = process


def _serve() -> None:
    """Answers each batch on standard input with its receipts, its refusal, or else None."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.freeze()  # the libraries' objects never die, so collections can skip them
    answers.write(b"\n")
    with suppress(*_PIPE_ERRORS):
        while True:
            answers.flush()
            outboxes, batch, shared_server = pickle.load(sys.stdin.buffer)
            try:
                answer = outboxes.commit(batch, shared_server=shared_server)
            except Exception as error:
                answer = error if isinstance(error, ProjectError) else None
            pickle.dump(answer, answers)


if __name__ == "__main__":
    _serve()

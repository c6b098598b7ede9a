"""The route to which browsers post verdicts, so that saving does not wait for a page to run."""

import asyncio
import secrets
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ed_assist.errors import ProjectError
from ed_assist.project.outboxes import Outbox, Outboxes, Receipt, Sender
from ed_assist.web import workspace
from ed_assist.web.committer import Committer
from ed_assist.web.retrainer import Retrainer

PATH = "/verdicts"
MAX_BYTES = 2**20
#: While verdicts pile up, commits start this far apart, which leaves time for making cards.
BUSY_COMMIT_SECONDS = 0.08

_Pending = tuple[Sender, Outbox, Future[Receipt]]
_senders_by_ticket: dict[str, tuple[Outboxes, Sender]] = {}


class Post(msgspec.Struct):
    ticket: str
    outbox: list[dict[str, Any]]


@cache
def ticket_for(outboxes: Outboxes, sender: Sender) -> str:
    """A secret with which a page can post in the sender's name, until the server restarts."""
    ticket = secrets.token_urlsafe()
    _senders_by_ticket[ticket] = outboxes, sender
    return ticket


async def receive(request: Request) -> Response:
    """Saves a posted outbox, and answers with its receipt."""
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BYTES:
        return PlainTextResponse("Send fewer verdicts at once.", 413)
    try:
        post = msgspec.json.decode(await request.body(), type=Post)
    except msgspec.DecodeError as error:
        return PlainTextResponse(f"That is no outbox: {error}.", 400)
    if post.ticket not in _senders_by_ticket:
        return PlainTextResponse("That ticket is not this server's. Reload the page.", 403)
    outboxes, sender = _senders_by_ticket[post.ticket]
    try:
        receipt = await asyncio.wrap_future(writer_for(outboxes).submit(sender, post.outbox))
    except ProjectError as error:
        return PlainTextResponse(str(error), 503)
    return Response(msgspec.json.encode(receipt), media_type="application/json")


class BatchWriter:
    """Writes a project's incoming verdicts in shared transactions, on a thread of its own.

    All that arrives during one commit shares the next, so a hundred reviewers cost the disk little
    more than one.
    """

    def __init__(self, outboxes: Outboxes) -> None:
        self.committer = Committer(outboxes)
        self._pending = SimpleQueue[_Pending]()
        self._retrainer = Retrainer(outboxes.folder)
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, sender: Sender, outbox: Outbox) -> Future[Receipt]:
        """Queues an outbox. Its receipt comes once the transaction has been committed."""
        future = Future[Receipt]()
        future.set_running_or_notify_cancel()  # a browser that hangs up must not cancel it
        self._pending.put((sender, outbox, future))
        return future

    def _run(self) -> None:
        while True:
            first = self._pending.get()
            batch = [first, *(self._pending.get() for _ in range(self._pending.qsize()))]
            next_start = time.monotonic() + BUSY_COMMIT_SECONDS
            self._write(batch)
            if len(batch) > 1:
                time.sleep(max(0, next_start - time.monotonic()))

    def _write(self, batch: Sequence[_Pending]) -> None:
        outboxes = [(sender, outbox) for sender, outbox, _ in batch]
        try:
            receipts = self.committer.commit(outboxes, shared_server=workspace.is_shared())
        except Exception as error:  # raised again where the receipt is awaited
            if len(batch) > 1 and not isinstance(error, ProjectError):
                for pending in batch:  # one outbox that cannot be stored must not fail the others
                    self._write([pending])
            else:
                for _, _, future in batch:
                    future.set_exception(error)
        else:
            for (_, _, future), receipt in zip(batch, receipts, strict=True):
                future.set_result(receipt)
            self._retrainer.note_verdicts()


@cache
def writer_for(outboxes: Outboxes) -> BatchWriter:
    return BatchWriter(outboxes)

"""The short way for verdicts, which does not wait for Streamlit to run a page.

One thread writes for a project. All that arrives during a commit shares the next one, so a
hundred reviewers cost the disk little more than one.
"""

import asyncio
import secrets
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ed_assist.errors import ProjectError
from ed_assist.store.database import Database
from ed_assist.web import workspace
from ed_assist.web.saving import Receipt
from ed_assist.web.scribe import Outbox, Scribe, Sender

PATH = "/verdicts"
MAX_BYTES = 2**20


class Post(msgspec.Struct):
    ticket: str
    outbox: list[dict[str, Any]]


_senders: dict[str, Sender] = {}
_Waiting = tuple[Sender, Outbox, Future[Receipt]]


@cache
def ticket_for(sender: Sender) -> str:
    """Only the page that was given it can send in this name, and only to this process."""
    _senders[ticket := secrets.token_urlsafe()] = sender
    return ticket


async def receive(request: Request) -> Response:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BYTES:
        return PlainTextResponse("Send fewer verdicts at once.", 413)
    try:
        post = msgspec.json.decode(await request.body(), type=Post)
    except msgspec.DecodeError as error:
        return PlainTextResponse(f"That is no outbox: {error}.", 400)
    if post.ticket not in _senders:
        return PlainTextResponse("That ticket is not this server's. Reload the page.", 403)
    try:
        receipt = await asyncio.wrap_future(deliver(_senders[post.ticket], post.outbox))
    except ProjectError as error:
        return PlainTextResponse(str(error), 503)
    return Response(msgspec.json.encode(receipt), media_type="application/json")


def deliver(sender: Sender, outbox: Outbox) -> Future[Receipt]:
    """The receipt comes once the transaction has been committed."""
    (future := Future[Receipt]()).set_running_or_notify_cancel()
    _line_for(sender.database).put((sender, outbox, future))
    return future


@cache
def _line_for(database: Database) -> SimpleQueue[_Waiting]:
    line, scribe = SimpleQueue[_Waiting](), Scribe(database)

    def serve() -> None:
        while True:
            first = line.get()
            _write(scribe, [first, *(line.get() for _ in range(line.qsize()))])

    threading.Thread(target=serve, daemon=True).start()
    return line


def _write(scribe: Scribe, waiting: Sequence[_Waiting]) -> None:
    posts = [(sender, outbox) for sender, outbox, _ in waiting]
    try:
        receipts = scribe.commit(posts, shared=workspace.is_shared())
    except Exception as error:  # raised again where the receipt is awaited
        if len(waiting) > 1 and not isinstance(error, ProjectError):
            for each in waiting:  # one outbox that cannot be stored must not fail the others
                _write(scribe, [each])
        else:
            for _, _, future in waiting:
                future.set_exception(error)
    else:
        for (_, _, future), receipt in zip(waiting, receipts, strict=True):
            future.set_result(receipt)

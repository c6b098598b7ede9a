"""A browser tab without the browser: it speaks to the real server as the page would."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from uuid import uuid4

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.typing import Subprotocol

PATIENCE_SECONDS = 300


class Tab:
    #: The errors that mean that the server has died.
    GONE = (ConnectionError, ConnectionClosed, HTTPException)

    def __init__(self, port: int, cookie: str, page: str, address: str = "") -> None:
        self._socket = connect(
            f"ws://127.0.0.1:{port}/_stcore/stream",
            subprotocols=[Subprotocol("streamlit")],
            additional_headers={"Cookie": cookie},
            max_size=None,
            proxy=None,
            legacy=True,
            ping_interval=None,
            open_timeout=PATIENCE_SECONDS,
        )
        self._http = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        self._page, self._address, self._card, self._fragment = page, address, "", ""
        #: What the review card was last told, and the page's title.
        self.data: dict[str, Any] = {}
        self.title = ""

    def close(self) -> None:
        with closing(self._http):
            self._socket.close()

    def run(self, request: dict[str, Any] | None = None) -> None:
        """Reruns the page or, given a request, only the card, and waits for the server."""
        message = BackMsg()
        message.rerun_script.page_name = self._page
        message.rerun_script.query_string = self._address
        if request is not None:
            message.rerun_script.fragment_id = self._fragment
            state = json.dumps({"request": request})
            message.rerun_script.widget_states.widgets.add(id=self._card, json_value=state)
        self._socket.send(message.SerializeToString())
        while True:
            answer = ForwardMsg.FromString(self._socket.recv(PATIENCE_SECONDS, decode=False))
            element = answer.delta.new_element
            if element.HasField("exception"):
                raise RuntimeError(f"The page {self._page} failed. See the server's output.")
            if element.heading.tag == "h1":
                self.title = element.heading.body
            if element.HasField("bidi_component"):
                self._card, self._fragment = (
                    element.bidi_component.id,
                    answer.delta.fragment_id,
                )
                self.data = json.loads(json.loads(element.bidi_component.json))
            ended = answer.HasField("script_finished")
            if ended and answer.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return

    def post(self, outbox: list[dict[str, Any]]) -> list[str]:
        """Posts an outbox, and returns the uids of the entries that were saved."""
        body = json.dumps({"ticket": self.data["ticket"], "outbox": outbox}).encode()
        try:
            return self._posted(body)
        except ConnectionError:  # the server ends an idle connection, and a browser opens another
            self._http.close()
            return self._posted(body)

    def _posted(self, body: bytes) -> list[str]:
        self._http.request("POST", "/verdicts", body)
        with self._http.getresponse() as response:
            text = response.read().decode()
        if response.status != 200:
            raise RuntimeError(text)
        return list(json.loads(text)["saved"])


def verdict_on(card: dict[str, Any], *, accept: bool) -> dict[str, Any]:
    """An outbox's entry. It accepts the card's own word alone, which no label can overlap."""
    offer = card["offers"][0]
    word = offer["trigger"] | {"end": offer["trigger"]["start"] + 1}
    return {
        "uid": uuid4().hex,
        "decision": "accept" if accept else "not_event",
        "sentence_id": card["sentence_id"],
        "shown": offer["trigger"],
        "accepted": word if accept else None,
        "evidence": offer["evidence"],
    }

"""Downloading an encoder, from a mock of the Hugging Face Hub on loopback."""

import hashlib
import json
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants
from transformers import safetensors_conversion

from ed_assist.encoding.encoder import Encoder, TokenEncoder
from ed_assist.encoding.vocabulary import load_tokenizer
from ed_assist.errors import ScanError


class HubHandler(BaseHTTPRequestHandler):
    """Serves the files of `server.folder` as every model's, and refuses `server.blocked`."""

    def answer(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        in_pull_request = "refs%2Fpr" in self.path
        headers = {"X-Repo-Commit": 40 * ("c" if in_pull_request else "a")}
        if self.path.startswith("/api/"):
            listing = [
                {"type": "file", "path": x.name, "size": x.stat().st_size, "oid": 40 * "b"}
                for x in self.server.folder.iterdir()
            ]
            status, body = 200, json.dumps([] if "additional" in self.path else listing).encode()
        elif file.name in self.server.blocked:
            status, body, headers = 403, b"", {}
        elif file.is_file() and (in_pull_request or file.name not in self.server.converted):
            status, body = 200, file.read_bytes()
            headers["ETag"] = hashlib.sha256(body).hexdigest()
        else:
            status, body = 404, b""
            headers["X-Error-Code"] = "EntryNotFound"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(small_encoder, tmp_path, monkeypatch):
    def converter(*_, **__):
        if not server.converted:
            raise OSError("Could not create safetensors conversion PR.")
        return "refs/pr/7"

    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.folder = shutil.copytree(small_encoder, tmp_path / "served")
        server.requests, server.blocked, server.converted = [], set(), set()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        # The real one asks a service outside the Hub to convert `.bin` weights.
        monkeypatch.setattr(safetensors_conversion, "get_conversion_pr_reference", converter)
        monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def pieces(name):
    encoder = Encoder(name)
    TokenEncoder(encoder, [1])
    [window] = encoder.splitter.windows([["Troops", "withdrew"]])
    return window.pieces


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_first_download_that_fails_gets_advice_and_can_be_tried_again(hub, small_encoder, file):
    hub.blocked = {file}
    with pytest.raises(ScanError, match=r"(?s)could not be loaded.*and the network"):
        pieces("mock/encoder")
    hub.blocked = set()
    assert pieces("mock/encoder") == pieces(small_encoder)


def test_a_model_without_safetensors_gets_no_advice_about_the_network(hub):
    (hub.folder / "model.safetensors").rename(hub.folder / "pytorch_model.bin")
    for name in ("mock/encoder", str(hub.folder)):
        with pytest.raises(ScanError, match="no safetensors weights") as refusal:
            pieces(name)
        assert "network" not in str(refusal.value)
    assert not [path for path in hub.requests if path.endswith(".bin")]


def test_a_model_whose_safetensors_are_in_a_pull_request_is_looked_up_only_once(hub, small_encoder):
    hub.converted = {"model.safetensors"}
    assert pieces("mock/encoder") == pieces(small_encoder)
    hub.requests.clear()
    assert pieces("mock/encoder") == pieces(small_encoder)
    assert hub.requests == []


def test_a_downloaded_model_that_cannot_be_built_gets_no_advice_about_the_network(hub):
    file = hub.folder / "config.json"
    odd_window = {"model_type": "longformer", "attention_window": [3]}
    file.write_text(json.dumps(json.loads(file.read_bytes()) | odd_window))
    with pytest.raises(ScanError, match="architecture is not supported") as refusal:
        pieces("mock/longformer")
    assert "network" not in str(refusal.value)


def test_an_older_model_without_tokenizer_json_is_looked_up_only_once(hub, small_encoder):
    vocabulary = json.loads((hub.folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    (hub.folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    (hub.folder / "tokenizer.json").unlink()
    assert pieces("mock/encoder") == pieces(small_encoder)
    hub.requests.clear()
    assert pieces("mock/encoder") == pieces(small_encoder)
    assert hub.requests == []


def test_checking_the_vocabulary_first_does_not_lose_the_tokenizers_settings(hub, small_encoder):
    file = hub.folder / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"do_lower_case": False}))
    assert load_tokenizer("mock/cased") is not None
    assert pieces("mock/cased") == pieces(str(hub.folder)) != pieces(small_encoder)

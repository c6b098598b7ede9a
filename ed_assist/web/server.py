"""Starts the web app."""

import errno
import gc
import ipaddress
import os
import signal
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from ed_assist.errors import EdAssistError
from ed_assist.project import Project
from ed_assist.project.serving import LOOPBACK
from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.web import workspace

#: Python's thread switch interval. It is short because the thread that saves verdicts waits this
#: long, after each query, for any thread that is running a page.
THREAD_SWITCH_SECONDS = 0.0005
#: More than a batch of cards allocates, so that its objects are gone before a collection looks.
OBJECTS_PER_COLLECTION = 30_000


def require_free_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise EdAssistError(
                f"Port {port} is already in use. Stop the program that has it, or choose "
                "another with --port."
            ) from error
        raise EdAssistError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from error


def serve(
    project: Project | None, host: str, port: int, *, open_browser: bool, url: str | None = None
) -> None:
    """Runs the web app until it is stopped. `url` is its public address, behind a proxy."""
    is_exposed = not _is_loopback(host)
    public = urlsplit(url or "")
    if url and not (
        public.scheme in ("http", "https") and public.hostname and public.path in ("", "/")
    ):
        raise EdAssistError(
            f'--url cannot be "{url}". Give a site of its own, as in https://ed.example.org.'
        )
    if (is_exposed or url) and project is None:
        raise EdAssistError(
            f"Name the one project to serve on {url or host}: ed-assist serve PROJECT."
        )
    require_free_port(host, port)
    os.environ[workspace.GATE] = "1"
    if project:
        os.environ[workspace.SERVED_PROJECT] = str(project.folder)
    if is_exposed or url:
        os.environ[workspace.SHARED] = "1"

    # Imported here so that the other commands start without these libraries.
    import streamlit as st
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    import_module("scipy.optimize")  # the first card would otherwise wait for it
    from ed_assist.web import gate
    from ed_assist.web.navigation import show_app

    name = f"[{host}]" if ":" in host else host
    address = url.rstrip("/") if url else f"http://{name}:{port}"
    first_page = address
    if project and workspace.is_shared() and not project.people.have_accounts():
        token = project.people.invite_first_lead()
        first_page += workspace.invitation_path(project, token)
        print(
            f"Others can reach this project, so it needs accounts. Be its lead:\n{first_page}",
            file=sys.stderr,
        )

    @asynccontextmanager
    async def announce(_app: object) -> AsyncIterator[None]:
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        gc.freeze()  # the libraries' objects never die, so collections can skip them
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        print(f"ed-assist is at {address} (Ctrl+C stops it).", file=sys.stderr, flush=True)
        if open_browser and sys.stderr.isatty():
            threading.Timer(0.5, webbrowser.open, [first_page]).start()
        yield

    text = (APP_FOLDER / ".streamlit" / "config.toml").read_text(encoding="utf-8")
    config = dict(_flattened(tomllib.loads(text)))
    hosts = (
        ["*"]
        if is_exposed
        else [*config["server.allowedHosts"], host, name, public.hostname or host]
    )
    config |= {
        "server.address": host,
        "server.port": port,
        "server.allowedHosts": hosts,
        "server.baseUrlPath": "",  # the guard knows downloads by their path
        "server.headless": True,
        "logger.hideWelcomeMessage": True,
        "logger.level": "warning",
    }
    known_hosts = Middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    guards = [known_hosts, Middleware(gate.Guard)]
    st.App(show_app, lifespan=announce, routes=gate.ROUTES, middleware=guards).run(config=config)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of nested TOML tables, under dotted keys."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _stop_with_parent() -> None:
    """Waits for the end of standard input, which comes even if the parent process is killed."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":  # as `Project.open` runs it
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    serve(Project(sys.argv[1]), LOOPBACK, int(sys.argv[2]), open_browser=False)

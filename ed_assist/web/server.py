"""Starts the web app."""

import errno
import ipaddress
import os
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from ed_assist.errors import EdAssistError
from ed_assist.paths import APP_FOLDER
from ed_assist.project import Project
from ed_assist.web import workspace

DEFAULT_PORT = 8501
LOOPBACK = "127.0.0.1"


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


def serve(project: Project | None, host: str, port: int, *, open_browser: bool) -> None:
    shared = not _is_loopback(host)
    if shared and project is None:
        raise EdAssistError(f"Name the one project to serve on {host}: ed-assist serve PROJECT.")
    require_free_port(host, port)
    if project:
        os.environ[workspace.SERVED_PROJECT] = str(project.folder)
    if shared:
        os.environ[workspace.SHARED] = "1"
        print(
            f"There is no sign-in: anyone who can reach {host} can read and change this project.",
            file=sys.stderr,
        )

    # Imported here so that the other commands start without them.
    import streamlit as st
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from ed_assist.web.navigation import show_app

    name = f"[{host}]" if ":" in host else host
    address = f"http://{name}:{port}"

    @asynccontextmanager
    async def announce(_app: object) -> AsyncIterator[None]:
        print(f"ed-assist is at {address} (Ctrl+C stops it).", file=sys.stderr, flush=True)
        if open_browser and sys.stderr.isatty():
            threading.Timer(0.5, webbrowser.open, [address]).start()
        yield

    text = (APP_FOLDER / ".streamlit" / "config.toml").read_text(encoding="utf-8")
    config = dict(_flattened(tomllib.loads(text)))
    hosts = ["*"] if shared else [*config["server.allowedHosts"], host, name]
    config |= {
        "server.address": host,
        "server.port": port,
        "server.allowedHosts": hosts,
        "server.headless": True,
        "logger.hideWelcomeMessage": True,
        "logger.level": "warning",
    }
    known_hosts = Middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    st.App(show_app, lifespan=announce, middleware=[known_hosts]).run(config=config)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value

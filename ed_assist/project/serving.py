"""Serves a project's web app from another process, so that a notebook can go on meanwhile."""

import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from ed_assist.errors import ProjectError

DEFAULT_PORT = 8501
LOOPBACK = "127.0.0.1"
PORTS_TO_TRY = 100
START_SECONDS = 120
SERVER_LOG = "server.log"
# -P: a file in the user's current folder must not be imported in place of a library.
SERVER = (sys.executable, "-P", "-m", "ed_assist.web.server")


@dataclass(frozen=True)
class Server:
    """A server that runs until its standard input is closed, as it is when this process ends."""

    process: subprocess.Popen[bytes]
    port: int

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def stop(self) -> None:
        self.process.communicate()


_servers: dict[Path, Server] = {}


def server_of(folder: Path, port: int | None = None) -> Server:
    """The project's server, which is started unless it is running on that port already."""
    running = _servers.get(folder)
    if running and running.process.poll() is None and port in (None, running.port):
        return running
    _servers[folder] = _start(folder, _free_port(port))
    if running and running.process.poll() is None:
        running.stop()
    return _servers[folder]


def _free_port(wanted: int | None) -> int:
    if wanted is not None and wanted not in range(1, 2**16):
        raise ProjectError(f"There is no port {wanted!r}. Choose a number from 1 to 65535.")
    for port in [wanted] if wanted else range(DEFAULT_PORT, DEFAULT_PORT + PORTS_TO_TRY):
        try:
            socket.create_server((LOOPBACK, port)).close()
        except OSError:
            continue
        return port
    raise ProjectError(f"Port {wanted or DEFAULT_PORT} is not free. Choose another with port=.")


def _start(folder: Path, port: int) -> Server:
    with (folder / SERVER_LOG).open("wb") as log:
        process = subprocess.Popen(
            [*SERVER, str(folder), str(port)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            process_group=0,  # interrupting a cell signals the kernel's whole group
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    deadline = time.monotonic() + START_SECONDS
    try:
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if not probe.connect_ex((LOOPBACK, port)):
                    return Server(process, port)
            time.sleep(0.1)
        raise ProjectError(f"The web app did not start. See {folder / SERVER_LOG} for the cause.")
    except BaseException:
        process.kill()
        process.communicate()
        raise

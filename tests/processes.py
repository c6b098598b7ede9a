"""Runs `ed-assist` in forks of a process that has loaded the libraries, to save seconds each."""

import multiprocessing
import os
import subprocess
import sys
from multiprocessing.connection import Connection
from tempfile import TemporaryFile

from tests.chance import seed_draws

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.preloaded"])


def start(arguments, environment, outputs=(1, 2)):
    """`outputs` are the file descriptors for its standard output and standard error."""
    streams = [Connection(os.dup(number)) for number in outputs]  # these can be sent to a fork
    command = ["ed-assist", *map(str, arguments)]
    process = FORKS.Process(target=_main, args=(command, dict(environment), streams))
    process.start()
    return process


def run(*arguments, check=False, **options):
    """Like `subprocess.run`. With any of its other options, the command starts afresh."""
    if options:
        command = [sys.executable, "-m", "ed_assist", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", check=check, **options
        )
    with TemporaryFile("w+", encoding="utf-8") as out, TemporaryFile("w+", encoding="utf-8") as err:
        process = start(arguments, os.environ, (out.fileno(), err.fileno()))
        process.join()
        out.seek(0)
        err.seek(0)
        result = subprocess.CompletedProcess(arguments, process.exitcode, out.read(), err.read())
    if check:
        result.check_returncode()
    return result


def _main(command, environment, streams):
    from ed_assist.cli import main

    for number, stream in enumerate(streams, start=1):
        os.dup2(stream.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    seed_draws()
    main()

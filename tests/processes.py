"""Runs `ed-assist` in forks of a process that has loaded the libraries, to save seconds each."""

import multiprocessing
import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from tempfile import TemporaryFile
from threading import Thread

from ed_assist.jobs import worker
from ed_assist.project.jobs import Jobs
from ed_assist.project.part import with_database
from tests.chance import seed_draws

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.preloaded"])


def start(arguments, environment, outputs=(1, 2), *, forked_jobs=False):
    """`outputs` are the file descriptors for its standard output and standard error.

    With `forked_jobs`, a server's jobs run in forks too, and not in workers that start afresh.
    """
    streams = [Connection(os.dup(number)) for number in outputs]  # these can be sent to a fork
    command = ["ed-assist", *map(str, arguments)]
    jobs = _job_pipe() if forked_jobs else None
    process = FORKS.Process(target=_main, args=(command, dict(environment), streams, jobs))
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


def _job_pipe():
    """Each job that is sent down this pipe runs in a fork, until the sender has ended."""

    def run_jobs():
        with suppress(EOFError):
            while True:
                FORKS.Process(target=worker.run, args=receiver.recv(), daemon=True).start()

    receiver, sender = FORKS.Pipe(duplex=False)
    Thread(target=run_jobs, daemon=True).start()
    return sender


def _main(command, environment, streams, jobs):
    from ed_assist.cli import main

    if jobs:
        Jobs.start = with_database(lambda database, job_id: jobs.send((database, job_id)))
    for number, stream in enumerate(streams, start=1):
        os.dup2(stream.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    seed_draws()
    main()

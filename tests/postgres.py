"""A real PostgreSQL server of our own, on a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg
from psycopg.conninfo import conninfo_to_dict


def programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not any(found):
        raise RuntimeError("Install PostgreSQL's server, and put its initdb on the PATH.")
    return Path(next(filter(None, found))).parent


class Postgres:
    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="pg-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=ed", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        # The tests stop the server, never the machine, so nothing needs to reach the disk.
        # Nor does a database live long enough to need vacuuming, or a standby's fuller log.
        options = (
            "-c fsync=off -c full_page_writes=off -c autovacuum=off -c wal_level=minimal "
            f"-c max_wal_senders=0 -c listen_addresses= -k {self._folder}"
        )
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, options=""):
        """Gives its URL."""
        name = f"project_{uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def copy_database(self, url):
        """Gives the copy's URL. Nobody may be connected to the original."""
        return self.new_database(f"TEMPLATE {conninfo_to_dict(url)['dbname']}")

    def _url(self, name):
        return f"postgresql://ed@/{name}?host={self._folder}"

    def _run(self, program, *arguments):
        command = [programs() / program, "--pgdata=data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )

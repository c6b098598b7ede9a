"""Puts a scanned project into the states that a running or a stopped scan leaves."""

from sqlalchemy import update

from ed_assist.jobs.queue import process_identity
from ed_assist.project import JobState
from ed_assist.store import jobs, scans, tables


def start_job(project):
    """A scan's job that seems to run until it is ended."""
    job_id = project.scans.submit({})
    with project.database.write() as connection:
        jobs.beat(connection, job_id, state=JobState.RUNNING, worker=process_identity())
    return job_id


def end_job(project, job_id, state):
    with project.database.write() as connection:
        jobs.change(connection, job_id, state=state)


def mark_scan(project, *, provisional):
    with project.database.write() as connection:
        summary = scans.latest(connection).summary | {"provisional": provisional}
        connection.execute(update(tables.scans).values(summary=summary))

"""Shows a job: its progress while it runs, and its result afterwards."""

import streamlit as st

from ed_assist.project import Job, JobState, Project, ScanStage
from ed_assist.review.status import EARLY_CARDS
from ed_assist.web import access, charts
from ed_assist.web.widgets import go_button, notice


@st.fragment(run_every=1)
def show_running_job(project: Project) -> None:
    access.recheck(project)
    job = project.jobs.latest()
    if job is None or not job.active:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        stage = "Cancelling" if job.cancel_requested else f"{_name_of(job, project)}: {job.stage}"
        time_left = f" · {job.message}" if job.message else ""
        st.progress(job.progress, f"{stage} · {job.progress:.0%}{time_left}")
        if st.button("Cancel", disabled=job.cancel_requested):
            project.jobs.cancel(job.id)
            st.rerun()
    match project.scans.stage():
        case ScanStage.EARLY:
            notice(EARLY_CARDS, "success")
            go_button("Go to Review", "review")
        case ScanStage.STARTED:
            st.caption("You can wait on Review for the first cards, or close this tab.")
        case _:
            st.caption("You can go on reviewing, or close this tab.")
    if job.losses:
        charts.losses(job.losses)


@st.fragment(run_every=1)
def follow_first_scan(project: Project, stage: ScanStage) -> None:
    """Reruns the page once the scan has left this stage. Shows nothing."""
    access.recheck(project)
    if project.scans.stage() is not stage:
        st.rerun()


@st.fragment(run_every=2)
def show_job_in_sidebar(project: Project) -> None:
    access.recheck(project)
    job = project.jobs.latest()
    if job and job.active:
        st.progress(job.progress, f"{_name_of(job, project)}: {job.progress:.0%}")
    elif job and job.state is not JobState.DONE:
        st.caption(f"The {job.kind} stopped.")
    elif job and _trains(job) and (learned := project.scans.last_summary().verdicts):
        st.caption(f"Retrained on {learned:,} verdict{'s' * (learned != 1)}. The queue is updated.")
    elif job:
        st.caption(f"The {job.kind} is done.")


def _trains(job: Job) -> bool:
    return job.kind == "scan" and "detector" not in job.arguments


def _name_of(job: Job, project: Project) -> str:
    is_retraining = _trains(job) and project.scans.stage() is ScanStage.WHOLE
    return "Retraining" if is_retraining else job.kind.capitalize()


def show_job_result(job: Job | None, kind: str) -> None:
    """Shows how the job ended, if it has and is of this kind."""
    if job and job.kind == kind and not job.active:
        notice(job.message, "success" if job.state is JobState.DONE else "error")

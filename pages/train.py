from dataclasses import asdict
from pathlib import Path

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.project import JobState
from ed_assist.review.status import OUTDATED_SCAN
from ed_assist.study.scoring import models_table
from ed_assist.web import charts, scan_form, workspace
from ed_assist.web.job_view import show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download_later, go_button, notice, refusals

project = open_project_page("Train")
counts = project.queue.status()
job, models = project.jobs.latest(), project.scans.detector_scores(Split.DEV)
if job and job.kind != "scan" and not job.active:
    job = None


def start(changes: dict[str, object], detector: Path | None = None) -> None:
    project.jobs.start(project.scans.submit(changes, detector=detector))
    st.rerun()


def show_start_form() -> None:
    failed = job is not None and job.state is JobState.FAILED
    about, button = st.columns([6, 1], vertical_alignment="center")
    with st.expander("Settings", expanded=failed):
        settings = scan_form.choose_settings(project.scans.settings_to_offer())
    with about:
        st.text(
            f"Verdicts since the last scan: {counts.recent.not_yet_learned:,}. A retraining "
            "learns from them, keeps every verdict, and reuses the last scan's work."
            if models
            else "A scan learns from the labels and suggests the triggers that they miss. "
            "The first one also downloads the encoder."
        )
        scan_form.advise_on_mode(project, settings)
    if button.button("Retrain" if models else "Start scan", type="primary", width="stretch"):
        with refusals():
            start(asdict(settings))
    if better := scan_form.offer_a_better_encoder(project, settings):
        with refusals():
            start(asdict(settings) | {"encoder": better})
    if not workspace.is_shared():
        with st.expander("Scan with a saved detector"), refusals():
            upload = st.file_uploader("A detector from another project. Nothing is trained.")
            if st.button("Scan with this detector", disabled=upload is None) and upload:
                start({}, project.scans.keep_detector(upload.getvalue(), upload.name))


if counts.outdated:
    notice(OUTDATED_SCAN)
if job and job.active:
    with st.container(border=True):
        show_running_job(project)
else:
    with st.container(border=True):
        show_start_form()
    if job and job.state is JobState.DONE:
        result, onward = st.columns([5, 1], vertical_alignment="center")
        with result:
            notice(job.message, "success")
        with onward:
            go_button("Go to Review", "review", primary=False)
        if job.losses:
            charts.losses(job.losses, finished=True)
    elif job:
        notice(job.message, "error" if job.state is JobState.FAILED else "warning")

if warning := project.event_types.few_labels_warning():
    notice(warning, "warning")

if models:
    st.subheader("Models", anchor=False)
    st.caption(
        "Each scan also trains a detector on train alone. These are its precision, recall and F1 "
        "for span and type, on the original labels and on today's revised ones. On a small "
        "split they move by several points from chance alone."
    )
    split = st.segmented_control("Scored on", ["dev", "test"], default="dev") or "dev"
    table = models_table(models if split == "dev" else project.scans.detector_scores(Split.TEST))
    st.dataframe(table, hide_index=True, placeholder="–")
    if "split" in table:
        st.caption(
            f"Outdated: {split} has other documents now. Such a row is scored on those that were "
            f"in {split} at the time, and cannot be compared with a current one."
        )
    elif table["F1 original"].isna().all():
        st.caption(f"Scores need labels in both train and {split}.")
    if models[0].scan.summary["detector"]:
        with refusals():
            saved = project.scans.latest_detector(check_weights=False)
            download_later("Save the latest detector", saved.name, saved.read_bytes)

with st.expander("For research"):
    st.text("How much do missing labels hurt each training method on this corpus?")
    go_button("Go to Experiments", "experiments", primary=False)

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.jobs.retraining import VERDICTS_PER_RETRAINING
from ed_assist.jobs.summary import BEST_CARDS
from ed_assist.project import JobState
from ed_assist.review.status import OUTDATED_SCAN, PARTIAL_SCAN
from ed_assist.study.scoring import models_table
from ed_assist.web import charts, scan_form, workspace
from ed_assist.web.job_view import show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download_later, fine_print, go_button, headline, notice, refusals

WORDS_NAMED = 12

project = open_project_page("Train")
job, counts = project.jobs.latest(), project.queue.status()  # so a finished job's scan is counted
models = project.scans.detector_scores(Split.DEV)
if job and job.kind != "scan" and not job.active:
    job = None


def start(
    changes: dict[str, object], detector: Path | str | None = None, suggest_from: str | None = None
) -> None:
    project.jobs.start(project.scans.submit(changes, detector=detector, suggest_from=suggest_from))
    st.rerun()


def show_last_scan() -> None:
    summary, where = project.scans.last_summary(), ", ".join(counts.revised)
    is_first = len(models) == 1
    with st.container(horizontal=True, vertical_alignment="center"):
        title = "What the scan found" if is_first else "What the last retraining changed"
        st.subheader(title, anchor=False, width="stretch")
        go_button("Go to Review", "review", primary=not counts.recent.not_yet_learned)
    if is_first or summary.risen is None:
        headline(f"{counts.cards_left:,}", f"cards to review in {where}, the likeliest first")
    else:
        headline(f"{len(summary.risen):,}", f"cards rose into the best {BEST_CARDS}")
        if commonest := Counter(summary.risen).most_common(WORDS_NAMED):
            named = (word if cards == 1 else f"{word} ({cards})" for word, cards in commonest)
            st.text(f"Words that rose: {', '.join(named)}.")
    if not is_first and not any(model.outdated for model in models[:2]):
        now, before = (model.revised for model in models[:2])
        if now and before:
            st.text(f"The detector's F1 on revised dev went from {before.f1:.1f} to {now.f1:.1f}.")
    fine_print(f"{models[0].scan.finished_at:%Y-%m-%d %H:%M} UTC, for all splits: {summary}")
    for warning in summary.warnings:
        notice(warning, "warning")


def what_a_scan_does() -> str:
    if not counts.has_types:
        return (
            "The corpus has no labels, so a scan does not know what to look for. First name the "
            "event types, or scan with a model that knows them."
        )
    if counts.provisional:
        return PARTIAL_SCAN
    if not models:
        source = "the labels" if counts.labels else "the names and guidelines of the event types"
        return f"A scan suggests triggers from {source}. The first one also downloads the encoder."
    if unlearned := counts.recent.not_yet_learned:
        return (
            f"Verdicts that the model has not learned from: {unlearned:,}. A retraining learns "
            "from them, keeps every verdict, and reuses the last scan's work."
        )
    if project.retraining.is_automatic():
        return "The app retrains as you review. Retrain now after a change of types or settings."
    return "Retrain when you have reviewed more, or have changed the corpus, types or settings."


def show_start_form() -> None:
    failed = job is not None and job.state is JobState.FAILED
    about, button = st.columns([4, 1], vertical_alignment="center")
    with st.expander("Settings", expanded=failed):
        settings = scan_form.choose_settings(project.scans.settings_to_offer())
    with about:
        st.text(what_a_scan_does())
        suggest_from = scan_form.choose_source(project)
        scan_form.advise_on_mode(project, settings)
    with button.container(horizontal_alignment="right"), refusals():
        label = "Retrain" if models else "Scan again" if counts.provisional else "Start scan"
        is_due = not counts.scanned or counts.outdated or counts.recent.not_yet_learned
        if not counts.has_types:
            go_button("Go to Event types", "event_types")
        elif st.button(label, type="primary" if is_due else "secondary"):
            start(asdict(settings), suggest_from=suggest_from)
    if better := scan_form.offer_a_better_encoder(project, settings):
        with refusals():
            start(asdict(settings) | {"encoder": better}, suggest_from=suggest_from)
    if not workspace.is_shared():
        with st.expander("Scan with a saved detector or your own model"), refusals():
            if chosen := scan_form.offer_a_detector(project):
                start({}, *chosen)


def show_retraining_switch() -> None:
    was_on = project.retraining.is_switched_on()
    is_on = st.toggle(f"Retrain automatically every {VERDICTS_PER_RETRAINING} verdicts", was_on)
    if is_on != was_on:
        project.retraining.switch(on=is_on)
        st.rerun()
    if not is_on:
        st.caption("Only the Retrain button starts a retraining.")
    elif reason := project.retraining.why_paused():
        st.caption(f"For now only the Retrain button starts one, because {reason}.")


if counts.outdated:
    notice(OUTDATED_SCAN)
if job and job.active:
    with st.container(border=True):
        show_running_job(project)
else:
    if job and job.state is not JobState.DONE:
        notice(job.message, "error" if job.state is JobState.FAILED else "warning")
    if models:
        with st.container(border=True):
            show_last_scan()
    with st.container(border=True):
        show_start_form()
if models:
    with refusals():
        show_retraining_switch()

if warning := project.event_types.few_labels_warning():
    notice(warning, "warning")

if any(model.scan.summary["detector"] for model in models):
    st.subheader("Detectors", anchor=False)
    st.caption(
        "A scan also trains a detector, on train alone. These are its precision, recall and F1 "
        "for span and type, on the original labels and on today's revised ones. On a small "
        "split they move by several points from chance alone."
    )
    split = st.segmented_control("Scored on", ["dev", "test"], default="dev") or "dev"
    scored = models if split == "dev" else project.scans.detector_scores(Split.TEST)
    table = models_table([model for model in scored if model.scan.summary["detector"]])
    st.dataframe(table, hide_index=True, placeholder="–")
    if "split" in table:
        st.caption(
            f"Outdated: {split} has other documents now. Such a row is scored on those that were "
            f"in {split} at the time, and cannot be compared with a current one."
        )
    elif table["F1 original"].isna().all():
        st.caption(f"Scores need labels in {split}.")
    if models[0].scan.summary["detector"]:
        with refusals():
            saved = project.scans.latest_detector(check_weights=False)
            download_later("Save the latest detector", saved.name, saved.read_bytes)

with st.expander("For research"):
    if job and job.state is JobState.DONE and job.losses:
        st.text("The last scan's training loss")
        charts.losses(job.losses, finished=True)
    st.text("How much do missing labels hurt each training method on this corpus?")
    go_button("Go to Experiments", "experiments", primary=False)

import math

import msgspec
import streamlit as st

from ed_assist.jobs import queue
from ed_assist.jobs.requests import last_settings, submit_experiment
from ed_assist.research.experiments.plan import METHODS, MOST_SEEDS, SHARES, Plan, Setting
from ed_assist.runtime import output
from ed_assist.store import cells
from ed_assist.store.jobs import JobState
from ed_assist.study import experiments, rendering
from ed_assist.web import access, charts
from ed_assist.web.job_view import show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download_later, notice, refusals

ABOUT = {
    Setting.FULL: "Every label is kept.",
    Setting.MASKING: "Triggers lose their labels and stay in the text, as missed ones do.",
    Setting.REMOVAL: "Whole sentences are left out: fewer labels, but no wrong ones.",
    Setting.SANITY: "Sentences of one type, each once with its labels and once without.",
    Setting.ANNOTATORS: "Simulated annotators label part of 100 documents, with ten types.",
}
ALL = "Only so many. 0 takes them all."
THRESHOLDS = {"own": "At each method's own threshold", "tuned": "At one tuned on dev"}

project = open_project_page("Experiments")
database, job = project.database, queue.latest(project.database)
last = msgspec.convert(job.arguments, Plan) if job and job.kind == "experiment" else Plan()


def show_form() -> None:
    methods = st.multiselect("Methods", list(METHODS), [x for x in last.methods if x in METHODS])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = [each.value for each in Setting]
        setting = Setting(
            st.selectbox("Setting", settings, settings.index(last.setting), width=150)
        )
        shares = []
        if setting not in (Setting.FULL, Setting.SANITY):
            usual = (setting is last.setting and last.shares) or SHARES[setting]
            percents = sorted({math.ceil(round(100 * each, 6)) for each in usual})
            shares = st.multiselect("Labels kept, in %", range(1, 101), percents, width=280)
        seeds = st.number_input("Seeds", 1, MOST_SEEDS, last.seeds, width=110)
        types = st.number_input("Types", 0, value=last.types or 0, help=ALL, width=110)
        sentences = st.number_input("Sentences", 0, value=last.sentences or 0, help=ALL, width=110)
        started = st.button("Run", type="primary")
    st.caption(f"{ABOUT[setting]} Finished cells are kept, so a run goes on where one stopped.")
    if started:
        kept, encoder = [each / 100 for each in shares], last_settings(database).encoder
        plan = Plan(methods, setting, kept, seeds, encoder, types or None, sentences or None)
        queue.start_worker(database, submit_experiment(database, plan))
        st.rerun()


def finished() -> int:
    with database.read() as connection:
        return cells.count(connection)


@st.fragment(run_every=2)
def redraw_beyond(drawn: int) -> None:
    access.recheck(project)
    if finished() > drawn:
        st.rerun()


def show_setting(setting: Setting, own: list[experiments.Row]) -> None:
    st.subheader(setting.capitalize(), anchor=False)
    sides = st.columns(2)
    if setting in (Setting.MASKING, Setting.REMOVAL):
        for side, (name, title) in zip(sides, THRESHOLDS.items(), strict=True):
            with side:
                st.text(title)
                charts.curves(own, name, f"{setting}-{name}")
    elif setting is Setting.SANITY:
        for at, row in enumerate(each for each in own if each["kept"] < 1):
            with sides[at % 2]:
                st.text(
                    f"{row['method']}, after {row['sentences'] // 2:,} sentences with "
                    f"{row['only_type']}, each with and without its labels"
                )
                charts.distributions(row["histograms"], f"sanity-{at}")
    st.dataframe(experiments.scores(setting, own).rows, hide_index=True)
    with st.expander("Precision, recall and more"):
        st.dataframe(experiments.details(setting, own).rows, hide_index=True)
        st.caption(experiments.DETAILS_NOTE)


def show_results() -> None:
    if not (rows := experiments.rows(database)):
        return
    if not (job and job.active) and experiments.are_outdated(database):
        notice(experiments.OUTDATED, "warning")
    by_setting = experiments.by_setting(rows)
    for setting in sorted(by_setting, key=lambda each: each is not last.setting):
        show_setting(setting, by_setting[setting])
    st.caption(experiments.NOTE)
    for table in experiments.of_other_systems(database):
        st.subheader(table.title, anchor=False)
        st.dataframe(table.rows, hide_index=True)
    download_later(
        "Download as CSV and LaTeX",
        "experiments.zip",
        lambda: output.zip_of(rendering.files_of(experiments.tables(database, rows))),
    )


with st.container(border=True), refusals():
    if job and job.active:
        show_running_job(project)
        redraw_beyond(finished())
    else:
        show_form()
if job and job.kind == "experiment" and not job.active:
    notice(job.message, "success" if job.state is JobState.DONE else "error")
show_results()

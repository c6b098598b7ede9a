import math

import streamlit as st

from ed_assist.models.triggers.settings import DEFAULT_ENCODER
from ed_assist.project import JobState
from ed_assist.research.experiments.plan import MAX_SEEDS, METHODS, SHARES, Plan, Setting
from ed_assist.runtime import output
from ed_assist.study import experiments
from ed_assist.web import access, charts
from ed_assist.web.job_view import show_job_result, show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download_later, notice, refusals

ABOUT = {
    Setting.FULL: "Every label is kept.",
    Setting.MASKING: "Triggers lose their labels and stay in the text, as missed ones do.",
    Setting.REMOVAL: "Whole sentences are left out: fewer labels, but no wrong ones.",
    Setting.SANITY: "Sentences of one type, each once with its labels and once without.",
    Setting.ANNOTATORS: "Simulated annotators label part of 100 documents, with ten types.",
}
LIMIT_HELP = "Only so many. 0 takes them all."
THRESHOLDS = {"own": "At each method's own threshold", "tuned": "At one tuned on dev"}

project = open_project_page("Experiments")
job, last_plan = project.jobs.latest(), project.experiments.last_plan()


def show_form() -> None:
    methods = st.multiselect("Methods", list(METHODS), last_plan.method_names)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = [setting.value for setting in Setting]
        setting = Setting(
            st.selectbox("Setting", settings, settings.index(last_plan.setting), width=150)
        )
        shares = []
        if setting not in (Setting.FULL, Setting.SANITY):
            usual = (setting is last_plan.setting and last_plan.shares) or SHARES[setting]
            percents = sorted({math.ceil(round(100 * share, 6)) for share in usual})
            shares = st.multiselect("Labels kept, in %", range(1, 101), percents, width=280)
        seeds = st.number_input("Seeds", 1, MAX_SEEDS, last_plan.seeds, width=110)
        types = st.number_input("Types", 0, value=last_plan.types or 0, help=LIMIT_HELP, width=110)
        sentences = st.number_input(
            "Sentences", 0, value=last_plan.sentences or 0, help=LIMIT_HELP, width=110
        )
        started = st.button("Run", type="primary")
    st.caption(f"{ABOUT[setting]} Finished cells are kept, so a run goes on where one stopped.")
    if started:
        kept = [percent / 100 for percent in shares]
        scanned_with = project.scans.last_settings().encoder
        encoder = Plan.encoder if scanned_with == DEFAULT_ENCODER else scanned_with
        plan = Plan(methods, setting, kept, seeds, encoder, types or None, sentences or None)
        project.jobs.start(project.experiments.submit(plan))
        st.rerun()


@st.fragment(run_every=2)
def redraw_when_a_cell_ends(cells_shown: int) -> None:
    access.recheck(project)
    if project.experiments.finished_cells() > cells_shown:
        st.rerun()


def show_setting(setting: Setting, rows: list[experiments.Row]) -> None:
    st.subheader(setting.capitalize(), anchor=False)
    sides = st.columns(2)
    if setting in (Setting.MASKING, Setting.REMOVAL):
        for side, (name, title) in zip(sides, THRESHOLDS.items(), strict=True):
            with side:
                st.text(title)
                charts.curves(rows, name, f"{setting}-{name}")
    elif setting is Setting.SANITY:
        for number, row in enumerate(row for row in rows if row["kept"] < 1):
            with sides[number % 2]:
                st.text(
                    f"{row['method']}, after {row['sentences'] // 2:,} sentences with "
                    f"{row['only_type']}, each with and without its labels"
                )
                charts.distributions(row["histograms"], f"sanity-{number}")
    st.dataframe(experiments.scores(setting, rows).rows, hide_index=True)
    with st.expander("Precision, recall and more"):
        st.dataframe(experiments.details(setting, rows).rows, hide_index=True)
        st.caption(experiments.DETAILS_NOTE)


def show_results() -> None:
    if not (rows := project.experiments.rows()):
        return
    if not (job and job.active) and rows[0]["outdated"]:
        notice(experiments.OUTDATED, "warning")
    by_setting = experiments.by_setting(rows)
    for setting in sorted(by_setting, key=lambda setting: setting is not last_plan.setting):
        show_setting(setting, by_setting[setting])
    st.caption(experiments.NOTE)
    for table in project.experiments.other_systems_tables():
        st.subheader(table.title, anchor=False)
        st.dataframe(table.rows, hide_index=True)
    download_later(
        "Download as CSV and LaTeX",
        "experiments.zip",
        lambda: output.zip_of(project.experiments.table_files()),
    )


with st.container(border=True), refusals():
    if job and job.active:
        show_running_job(project)
        redraw_when_a_cell_ends(project.experiments.finished_cells())
    else:
        show_form()
if job and job.state is not JobState.CANCELLED:
    show_job_result(job, "experiment")
if unfinished := project.experiments.unfinished_note():
    notice(unfinished, "warning")
show_results()

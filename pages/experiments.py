import streamlit as st

from ed_assist import output
from ed_assist.experiments.plan import METHODS, MOST_SEEDS, SHARES, USUAL_METHODS, Plan, Setting
from ed_assist.jobs import queue
from ed_assist.jobs.requests import last_settings, submit_experiment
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
THRESHOLDS = {"own": "At each method's own threshold", "tuned": "At one tuned on dev"}

project = open_project_page("Experiments")
database, job = project.database, queue.latest(project.database)


def show_form() -> None:
    methods = st.multiselect("Methods", list(METHODS), USUAL_METHODS)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        setting = Setting(st.selectbox("Setting", [x.value for x in Setting], 1, width=150))
        shares = []
        if setting not in (Setting.FULL, Setting.SANITY):
            usual = [round(100 * each) for each in SHARES[setting]]
            shares = st.multiselect("Labels kept, in %", range(1, 101), usual, width=280)
        seeds = st.number_input("Seeds", 1, MOST_SEEDS, 3, width=110)
        types = st.number_input("Types", 1, value=None, placeholder="all", width=110)
        sentences = st.number_input("Sentences", 10, value=None, placeholder="all", width=110)
        started = st.button("Run", type="primary")
    st.caption(f"{ABOUT[setting]} Finished cells are kept, so a run goes on where one stopped.")
    if started:
        kept, encoder = [each / 100 for each in shares], last_settings(database).encoder
        plan = Plan(methods, setting, kept, seeds, encoder, types, sentences)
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


def show_results() -> None:
    if not (rows := experiments.rows(database)):
        return
    tables = experiments.tables(database, rows)
    for table in sorted(tables, key=lambda each: each.name == Setting.FULL):
        st.subheader(table.title, anchor=False)
        own = experiments.of_setting(rows, Setting(table.name)) if table.name != "systems" else []
        if table.name in (Setting.MASKING, Setting.REMOVAL):
            for side, (name, title) in zip(st.columns(2), THRESHOLDS.items(), strict=True):
                with side:
                    st.text(title)
                    charts.curves(own, name, f"{table.name}-{name}")
        elif table.name == Setting.SANITY:
            sides = st.columns(2)
            for at, row in enumerate(each for each in own if each["kept"] < 1):
                with sides[at % 2]:
                    st.text(row["method"])
                    charts.distributions(row["histograms"], f"sanity-{at}")
        st.dataframe(table.rows, hide_index=True)
    st.caption(experiments.NOTE)
    files = rendering.files_of(tables)
    download_later("Download as CSV and LaTeX", "experiments.zip", lambda: output.zip_of(files))


with st.container(border=True), refusals():
    if job and job.active:
        show_running_job(project)
        redraw_beyond(finished())
    else:
        show_form()
if job and job.kind == "experiment" and not job.active:
    notice(job.message, "success" if job.state is JobState.DONE else "error")
show_results()

import streamlit as st

from ed_assist.runtime import output
from ed_assist.store import releases
from ed_assist.study import rendering, report, tables
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download_later, notice

NOW = "The project as it is now"

project = open_project_page("Report")
with project.database.read() as connection:
    frozen = {each.name: each.report for each in reversed(releases.listed(connection))}

with st.container(horizontal=True, vertical_alignment="bottom"):
    chosen = st.selectbox("Of", [NOW, *frozen], width=260)
    hidden = st.checkbox("Pseudonyms for names")
    figures = frozen.get(chosen) or report.build(project.database)
    if hidden:
        figures = report.with_pseudonyms(figures)
    st.space("stretch")
    download_later("HTML", "report.html", lambda: rendering.html(figures, project.folder.name))
    download_later("JSON", "report.json", lambda: rendering.as_json(figures))
    download_later(
        "LaTeX and CSV", "tables.zip", lambda: output.zip_of(rendering.table_files(figures))
    )
if release := figures.get("release"):
    st.text(f"Release {release['name']}, with the checksum {release['checksum']}.")
if figures["open_rounds"]:
    notice("A round's verdicts are left out until it is closed.")

st.subheader("Methods", anchor=False)
st.text(figures["methods"])
for each in tables.tables_of(figures):
    st.subheader(each.title, anchor=False)
    st.dataframe(each.rows, hide_index=True)
    if each.note:
        st.caption(each.note)

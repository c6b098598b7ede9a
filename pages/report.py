import streamlit as st

from ed_assist.runtime import output
from ed_assist.study import methods, rendering, tables
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download_later, notice

NOW = "The project as it is now"

project = open_project_page("Report")
releases = [release.name for release in reversed(project.releases.listed())]

with st.container(horizontal=True, vertical_alignment="bottom"):
    chosen = st.selectbox("Of", [NOW, *releases], width=260)
    pseudonyms = st.checkbox("Pseudonyms for names")
    figures = project.study.report(None if chosen == NOW else chosen, pseudonyms=pseudonyms)
    st.space("stretch")
    for label, name, make in (
        ("HTML", "report.html", lambda: rendering.html(figures, project.folder.name)),
        ("JSON", "report.json", lambda: rendering.as_json(figures)),
        ("LaTeX and CSV", "tables.zip", lambda: output.zip_of(rendering.table_files(figures))),
    ):
        download_later(label, rendering.file_name(figures, name), make)
if release := figures.get("release"):
    st.text(f"Release {release['name']}, with the checksum {release['checksum']}.")
if figures["open_rounds"]:
    notice("A round's verdicts are left out until it is closed.")

st.subheader("Methods", anchor=False)
st.text(figures["methods"])
if bibtex := methods.bibtex(figures):
    with st.expander("LaTeX and BibTeX"):
        st.code(rendering.methods_latex(figures).decode(), language=None, wrap_lines=True)
        st.code(bibtex, language=None)
for table in tables.tables_of(figures):
    st.subheader(table.title, anchor=False)
    st.dataframe(table.rows, hide_index=True)
    if table.note:
        st.caption(table.note)

from functools import partial

import streamlit as st

from ed_assist.formats.support.loading import some_of
from ed_assist.project import Release
from ed_assist.runtime import output
from ed_assist.study import differences, releases
from ed_assist.web.navigation import open_project_page, require_corpus
from ed_assist.web.widgets import download_later, flash, go_button, notice, refusals

project = open_project_page("Releases")
listed = {release.name: release for release in project.releases.listed()}


def content_of(release: Release, file: str) -> bytes:
    return project.releases.files(release)[file]


def show_release(release: Release) -> None:
    made = f"{release.made_at:%Y-%m-%d %H:%M} UTC"
    st.text(f"{release.name}  ·  {made}  ·  {releases.summary(release)}")
    with st.container(horizontal=True):
        labels = f"Download {release.name}", "Patch, without the text"
        for label, file in zip(labels, releases.file_names(release), strict=True):
            download_later(label, file, partial(content_of, release, file))
    st.caption("The checksum of the corpus's files, which is that of SHA256SUMS in the zip:")
    st.code(f"SHA-256 {release.checksum}", language=None, wrap_lines=True)
    with st.expander("Methods, for a paper", expanded=release.name == [*listed][-1]):
        st.text(release.report["methods"])


def show_form() -> None:
    if left_out := project.releases.would_leave_out():
        notice(f"It would leave out {' and '.join(left_out)}.", "warning")
    last = project.releases.publication()
    with st.form(f"release-{len(listed)}", border=False, enter_to_submit=False, width=720):
        left, right = st.columns(2)
        name = left.text_input(
            "The release's name", "" if listed else "v1.0", placeholder="such as v1.1"
        )
        title = right.text_input("The corpus's name", last.title, placeholder="such as WikiEvents")
        left, right = st.columns(2)
        source = left.text_input("Source", last.source, placeholder="who made it, or its address")
        licence = right.text_input("Licence", last.licence, placeholder="such as CC BY-SA 4.0")
        citation = st.text_area(
            "The corpus's citation", last.citation, placeholder="such as BibTeX"
        )
        marked = st.checkbox("Mark the added events inside the files too", last.marked)
        if st.form_submit_button("Make the release", type="primary"):
            with refusals(), st.spinner("Making the release…"):
                choices = {"title": title, "source": source, "licence": licence}
                made = project.releases.create(name, **choices, citation=citation, marked=marked)
                flash(f"Released {made.name}.")
                for caution in releases.cautions(made):
                    flash(caution, "warning")
                st.rerun()


st.text(
    "A release is one zip with the revised files of all splits, a data card, a methods paragraph, "
    "the changes with their sentences, and a patch. It can never be changed."
)
if listed:
    with st.expander("Make another release"):
        show_form()
else:
    require_corpus(project)
    show_form()
for release in reversed(listed.values()):
    with st.container(border=True):
        show_release(release)
if listed:
    go_button("Go to Report", "report", primary=False)
if len(listed) > 1:
    st.subheader("Difference", anchor=False)
    with st.container(horizontal=True):
        first = st.selectbox("From", list(listed), len(listed) - 2, width=200)
        second = st.selectbox("To", list(listed), len(listed) - 1, width=200)
    difference = differences.difference(listed[first], listed[second])
    st.text(f"From {first} to {second}: {difference.summary}.")
    st.text(f"Files that differ: {some_of(difference.files) or 'none'}.")
    if not difference.triggers.empty:
        st.dataframe(difference.triggers, hide_index=True)
        download_later(
            "Download as CSV", "difference.csv", lambda: output.spreadsheet_csv(difference.triggers)
        )
    if difference.links is not None and not difference.links.empty:
        st.dataframe(difference.links, hide_index=True)

from functools import partial

import streamlit as st

from ed_assist.core.edit import summary_of
from ed_assist.formats.support.loading import some_of
from ed_assist.project import Release
from ed_assist.runtime import output
from ed_assist.study import releases
from ed_assist.web.navigation import open_project_page, require_corpus
from ed_assist.web.widgets import download_later, flash, go_button, notice, refusals

project = open_project_page("Releases")
listed = {release.name: release for release in project.releases.listed()}


def content_of(release: Release, file: str) -> bytes:
    return project.releases.files(release)[file]


def show_release(release: Release) -> None:
    made = f"{release.made_at:%Y-%m-%d %H:%M} UTC"
    st.text(f"{release.name}  ·  {made}  ·  {releases.summary(release)}")
    st.code(f"SHA-256 {release.checksum}", language=None)
    with st.container(horizontal=True):
        for label, file in zip(
            ("Corpus, with checksums", "Patch"), releases.file_names(release), strict=True
        ):
            download_later(label, file, partial(content_of, release, file))


st.text("A release freezes the revised corpus, its patch and its report. It can never be changed.")
if not listed:
    require_corpus(project)
if left_out := project.releases.would_leave_out():
    notice(f"It would leave out {' and '.join(left_out)}.", "warning")
with st.form(f"release-{len(listed)}", border=False):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("The release's name", placeholder="such as v1.0", width=300)
        making = st.form_submit_button("Make the release", type="primary")
    if making:
        with refusals(), st.spinner("Making the release…"):
            made = project.releases.create(name)
            flash(f"Released {made.name}.")
            for caution in releases.cautions(made):
                flash(caution, "warning")
            st.rerun()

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
    difference = releases.difference(listed[first], listed[second])
    st.text(f"From {first} to {second}: {summary_of(difference.counts)}.")
    st.text(f"Files that differ: {some_of(difference.files) or 'none'}.")
    if not difference.triggers.empty:
        st.dataframe(difference.triggers, hide_index=True)
        download_later(
            "Download as CSV", "difference.csv", lambda: output.spreadsheet_csv(difference.triggers)
        )

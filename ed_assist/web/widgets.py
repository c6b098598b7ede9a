"""Small pieces of a page. Streamlit's own alerts render Markdown; these show text as typed."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path, PurePosixPath
from typing import Literal, NoReturn
from uuid import uuid4

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.errors import EdAssistError
from ed_assist.review.colours import hue as hue
from ed_assist.runtime.paths import APP_FOLDER

Tone = Literal["info", "success", "warning", "error"]
_SIGNS: dict[Tone, str] = {"info": "i", "success": "✓", "warning": "!", "error": "✕"}
_FLASH = "flash"
#: Clicks a button once. It retries, since the button's code may still be loading.
_PRESS_ONCE = """<script>(function press(tries) {
  const button = document.querySelector(".st-key-%s button:enabled");
  if (!button) return tries && setTimeout(press, 100, tries - 1);
  if (!button.dataset.pressed) button.click();
  button.dataset.pressed = "yes";
})(600)</script>"""


def page_path(name: str) -> Path:
    return APP_FOLDER / "pages" / f"{name}.py"


def notice(text: str, tone: Tone = "info") -> None:
    role = "alert" if tone == "error" else "status"
    st.html(
        f'<div class="notice {tone}" role="{role}">'
        f'<b aria-hidden="true">{_SIGNS[tone]}</b><span>{escape(text)}</span></div>'
    )


def headline(figure: str, unit: str, before: str = "") -> None:
    """A large figure, in a line of small words."""
    st.html(f'<p class="headline">{escape(before)} <b>{escape(figure)}</b> {escape(unit)}</p>')


def fine_print(text: str) -> None:
    """A caption that shows its text as typed."""
    st.html(f'<p class="fine-print">{escape(text)}</p>')


def flash(text: str, tone: Tone = "success") -> None:
    """Keeps a notice to be shown once, after the next rerun."""
    st.session_state.setdefault(_FLASH, []).append((text, tone))


def show_flashes() -> None:
    with st.container():  # always there, so that what follows keeps its place and its state
        for text, tone in st.session_state.pop(_FLASH, []):
            notice(text, tone)


@contextmanager
def refusals() -> Iterator[None]:
    """Shows a refusal where it happened, and goes on with the page."""
    try:
        yield
    except EdAssistError as error:
        notice(str(error), "error")


def go_button(label: str, page: str, *, primary: bool = True) -> None:
    if st.button(label, type="primary" if primary else "secondary"):
        st.switch_page(page_path(page))


def go_link(label: str, page: str, **query: str) -> None:
    """A pointer to another page, quieter than a button."""
    st.page_link(page_path(page), label=label, icon=":material/arrow_forward:", query_params=query)


def split_filter(revised_splits: list[Split]) -> list[Split]:
    """The splits that are chosen, or else those to revise. The choice is kept in the address."""
    chosen = st.multiselect(
        "Split",
        [split.value for split in Split],
        placeholder=", ".join(revised_splits),
        key="split",
        bind="query-params",
    )
    return [Split(split) for split in chosen] or revised_splits


def nothing_yet(text: str, label: str, page: str) -> NoReturn:
    """Ends an empty page by saying what to do."""
    with st.container(border=True):
        st.text(text)
        go_button(label, page)
    st.stop()


def leave_for(path: str, label: str, *, at_once: bool = True) -> None:
    """Links to one of the server's pages outside Streamlit. With `at_once`, goes there now."""
    script = f"<script>location.assign({json.dumps(path)})</script>" if at_once else ""
    link = f'<a href="{escape(path)}" target="_self">{escape(label)}</a>'
    st.html(link + script, unsafe_allow_javascript=True)


def download(label: str, name: str, data: bytes, *, primary: bool = False, key: str = "") -> None:
    # Streamlit tells large downloads apart by a sample of their bytes, their name and their
    # type. With the whole content's hash in the type, an older export is never served instead.
    mime = f"application/octet-stream; sha256={hashlib.sha256(data).hexdigest()}"
    kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    file, key = PurePosixPath(name).name, key or f"{label}-{name}"
    st.download_button(label, data, file, mime, key=key, type=kind, on_click="ignore")


def download_later(label: str, name: str, make: Callable[[], bytes]) -> None:
    """A download whose content is made on a click, and then fetched through a hidden button.

    Streamlit's own deferred download hides a refusal's message, and drops the file as soon as two
    runs of anyone's page have ended.
    """
    with st.container(width="content"):
        _make_on_click(label, name, make)


@st.fragment
def _make_on_click(label: str, name: str, make: Callable[[], bytes]) -> None:
    # The role is not checked again here: the gate does that when the file is fetched.
    if st.button(label, key=f"make-{label}-{name}"):
        with refusals():
            data, key = make(), f"made-{uuid4().hex}"
            with st.container(key=key):
                download("Save", name, data, key=f"{key}-button")
                st.html(_PRESS_ONCE % key, unsafe_allow_javascript=True)


def marked_sentence(tokens: tuple[str, ...], labels: list[tuple[int, int, str, int]]) -> None:
    """Shows a sentence with its labels, each given as (start, end, type, colour)."""
    words = [escape(token) for token in tokens]
    for start, end, name, colour in sorted(labels, key=lambda label: label[1] - label[0]):
        words[start] = f'<mark style="--hue:{hue(colour)}">{words[start]}'
        words[end - 1] += f"<small>{escape(name)}</small></mark>"
    st.html(f'<p class="sentence" dir="auto">{" ".join(words)}</p>')

"""Choosing a scan's settings, with advice on its mode and encoder."""

from concurrent.futures import Future, wait
from pathlib import Path
from threading import Thread

import streamlit as st

from ed_assist.encoding.vocabulary import (
    MULTILINGUAL_ENCODER,
    SMALL_MULTILINGUAL_ENCODER,
    load_tokenizer,
)
from ed_assist.jobs.own_models import SuggestFrom
from ed_assist.models.triggers.settings import (
    MAX_SEED,
    Gaussian,
    LearnFrom,
    Mode,
    Preset,
    Prompt,
    Settings,
    Threshold,
    updated_settings,
)
from ed_assist.project import Project
from ed_assist.web import workspace
from ed_assist.web.widgets import notice

#: Long enough to read a tokenizer from disk, which saves the page a rerun.
TOKENIZER_WAIT_SECONDS = 0.5
TOKENIZER_RETRY_SECONDS = 300
PRESETS = {None: "The last scan", Preset.DEFAULT: "The defaults", Preset.PAPER: "The paper"}
MODES = {
    Mode.QUICK: "A frozen encoder. Suits a laptop.",
    Mode.FULL: "Fine-tunes the encoder. Suits a GPU; takes hours on a CPU.",
    Mode.PROMPT: "The paper's input: a pass for each type. The slowest.",
}
CHOICES: dict[str, tuple[str, dict[str, str]]] = {
    "learn_from": (
        "The finder learns from",
        {LearnFrom.ALL: "All splits (finds the most)", LearnFrom.TRAIN: "Train only"},
    ),
    "threshold": (
        "The detector's threshold",
        {
            Threshold.TUNED: "Tuned on train",
            Threshold.NO_EVENT: "The no-event slot",
            Threshold.UNIFORM: "1/N",
        },
    ),
    "gaussian": (
        "Gaussian term",
        {Gaussian.OFF: "Off", Gaussian.SCORES: "On scores", Gaussian.WEIGHTS: "As weights"},
    ),
    "prompt": (
        "The prompt is a type's",
        {Prompt.NAME: "Name", Prompt.DESCRIPTION: "Guideline, if it has one"},
    ),
}
SOURCES = {
    SuggestFrom.OWN: "Your model alone",
    SuggestFrom.BOTH: "Yours and the built-in one",
    SuggestFrom.BUILT_IN: "The built-in one alone",
}
NUMBERS = {
    "epochs": ("Epochs", 1, 200),
    "folds": ("Folds", 2, 20),
    "samples": ("MC-Dropout samples", 1, 200),
    "seed": ("Seed", 0, MAX_SEED),
}


def choose_settings(last: Settings) -> Settings:
    """Shows the settings' fields, starting from `last`, and returns what they hold."""
    preset = st.radio("Start from", list(PRESETS), format_func=PRESETS.__getitem__, horizontal=True)
    start = updated_settings(last, preset, {})
    key = hash(repr(start))  # another starting point resets the fields
    mode = st.radio(
        "Mode",
        list(MODES),
        list(MODES).index(start.mode),
        captions=list(MODES.values()),
        horizontal=True,
        key=f"mode-{key}",
    )
    base = updated_settings(last, preset, {"mode": mode})
    encoder = st.text_input(
        "Encoder: a Hugging Face name or a local folder",
        base.encoder,
        disabled=workspace.is_shared(),
        help="On a shared server, change it with ed-assist scan --encoder.",
        key=f"encoder-{key}",
    )
    changes: dict[str, object] = {"encoder": encoder.strip() or base.encoder}
    changes["depth"] = st.number_input(
        "Depth of the queue",
        0.1,
        10.0,
        float(base.depth),
        1.0,
        help="2 makes the queue two to three times as long, with less likely cards.",
        key=f"depth-{key}",
        width=200,
    )
    for column, (name, (label, least, most)) in zip(st.columns(4), NUMBERS.items(), strict=True):
        value = getattr(base, name)
        changes[name] = column.number_input(label, least, most, value, key=f"{name}-{key}-{value}")
    for column, (name, (label, options)) in zip(st.columns(4), CHOICES.items(), strict=True):
        value = getattr(base, name)
        changes[name] = column.selectbox(
            label,
            list(options),
            list(options).index(value),
            format_func=options.__getitem__,
            disabled=name == "prompt" and mode is not Mode.PROMPT,
            key=f"{name}-{key}-{value}",
        )
    st.caption(
        "The last three, and the box below, are parts of the paper's method: see docs/method.md."
    )
    changes["uncertainty_retraining"] = st.checkbox(
        "Uncertainty-guided retraining",
        base.uncertainty_retraining,
        key=f"uncertainty-{key}-{base.uncertainty_retraining}",
    )
    return updated_settings(base, None, changes)


def choose_source(project: Project) -> SuggestFrom | None:
    """Asks whose models suggest, if the project has one of the user's or a system that votes."""
    if (last := project.scans.last_source()) is None:
        return None
    options = list(SOURCES)
    return st.radio(
        "Suggest from", options, options.index(last), SOURCES.__getitem__, horizontal=True
    )


def offer_a_detector(project: Project) -> tuple[Path | str, SuggestFrom | None] | None:
    """Asks for a model that is already trained. Returns it, and its source, on a click."""
    upload = st.file_uploader("A detector from another project. Nothing is trained.")
    if st.button("Scan with this detector", disabled=upload is None) and upload:
        return project.scans.keep_detector(upload.getvalue(), upload.name), None
    with st.form("own-model", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Or your token classifier: a Hugging Face name or a local folder")
            is_beside = st.checkbox("Train the built-in model beside it")
        st.caption("If it was trained on these sentences, it has learned their misses.")
        if st.form_submit_button("Scan with this model") and name.strip():
            return name.strip(), SuggestFrom.BOTH if is_beside else SuggestFrom.OWN
    return None


def advise_on_mode(project: Project, settings: Settings) -> None:
    """Says when a mode is too slow for a CPU, and when a GPU makes a better one affordable."""
    has_cuda = project.scans.any_finished() and project.scans.last_summary().device == "cuda"
    if has_cuda and settings.mode is Mode.QUICK:
        st.text("The last scan ran on a CUDA GPU, so the full mode is recommended: see Settings.")
    elif not has_cuda and settings.mode is not Mode.QUICK:
        st.text(
            f"The {settings.mode} mode fine-tunes the encoder. On a CPU, that takes hours for a "
            "corpus of some thousand sentences. A running scan shows the time that it has left."
        )


def offer_a_better_encoder(project: Project, settings: Settings) -> str | None:
    """Warns if the encoder fits the corpus badly, and returns the one chosen instead, if any."""
    if not _has_tokenizer(settings.encoder):
        return None
    if warning := project.scans.encoder_warning(settings.encoder):
        notice(warning, "warning")
        with st.container(horizontal=True):
            if st.button("Scan with XLM-RoBERTa"):
                return MULTILINGUAL_ENCODER
            if st.button("Scan with multilingual MiniLM"):
                return SMALL_MULTILINGUAL_ENCODER
    return None


def _has_tokenizer(encoder: str) -> bool:
    """Whether the tokenizer has loaded. While it downloads, the page goes on and reruns later."""
    loading = _start_loading_tokenizer(encoder)
    if wait([loading], timeout=TOKENIZER_WAIT_SECONDS).done:
        return loading.result()

    @st.fragment(run_every=1)
    def rerun_when_loaded() -> None:
        if loading.done():
            st.rerun()

    rerun_when_loaded()
    return False


@st.cache_resource(ttl=TOKENIZER_RETRY_SECONDS, show_spinner=False)
def _start_loading_tokenizer(encoder: str) -> Future[bool]:
    loading = Future[bool]()

    def load() -> None:
        loading.set_result(load_tokenizer(encoder) is not None)

    # A daemon, so that a stalled download does not keep the server from stopping.
    Thread(target=load, daemon=True).start()
    return loading

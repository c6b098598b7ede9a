"""Choosing a scan's settings, and the time that it would take."""

import streamlit as st

from ed_assist.encoding.vocabulary import MULTILINGUAL_ENCODER, SMALL_MULTILINGUAL_ENCODER
from ed_assist.errors import ScanError
from ed_assist.jobs.estimate import speed_of
from ed_assist.models.triggers.settings import (
    MAX_SEED,
    Gaussian,
    LearnFrom,
    Mode,
    Preset,
    Prompt,
    Settings,
    Threshold,
    chosen,
)
from ed_assist.models.triggers.timing import in_words
from ed_assist.project import Project
from ed_assist.web import workspace
from ed_assist.web.widgets import notice

PRESETS = {None: "The last scan", Preset.DEFAULT: "The defaults", Preset.PAPER: "The paper"}
MODES = {
    Mode.QUICK: "A frozen encoder. Suits a laptop.",
    Mode.FULL: "Fine-tunes the encoder. Suits a GPU.",
    Mode.PROMPT: "The paper's input: a pass for each type.",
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
        help="2 makes the queue twice as long. The added cards are the least likely ones.",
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


def offer_a_better_encoder(project: Project, settings: Settings) -> str | None:
    """Warns if the encoder fits the corpus badly, and returns the one chosen instead, if any."""
    if warning := project.scans.encoder_warning(settings.encoder):
        notice(warning, "warning")
        with st.container(horizontal=True):
            if st.button("Scan with XLM-RoBERTa"):
                return MULTILINGUAL_ENCODER
            if st.button("Scan with multilingual MiniLM"):
                return SMALL_MULTILINGUAL_ENCODER
    return None


def show_estimate(project: Project, settings: Settings) -> bool:
    """Shows how long the scan would take, and returns whether the encoder could be loaded."""
    timing = speed_of(settings.encoder)
    if not timing.done():

        @st.fragment(run_every=1)
        def wait() -> None:
            if timing.done():
                st.rerun()
            st.text("Timing this machine…")

        wait()
        return False
    try:
        speed = timing.result()
    except ScanError as error:
        st.text(f"No estimate of the time. {error}")
        return False
    device = {"cpu": "CPU", "cuda": "CUDA GPU", "mps": "Apple GPU"}.get(speed.device, speed.device)
    time = in_words(project.scans.estimated_seconds(settings, speed))
    recommend = speed.device == "cuda" and settings.mode is Mode.QUICK
    st.text(
        f"Estimated time in {settings.mode} mode on this machine's {device}: {time}."
        + (" With this GPU, the full mode is recommended: see Settings." if recommend else "")
    )
    return True

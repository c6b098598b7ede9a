"""The manual against the product."""

import filecmp
import re
import shlex
import tomllib
from dataclasses import fields

import pytest
import typer

import ed_assist
from ed_assist import Project, cli
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.store.tables import REVISION
from tests.corpora import write_demo
from tests.stories import write_corpus

PAGES = [APP_FOLDER / "README.md", *sorted((APP_FOLDER / "docs").glob("*.md"))]


def text(name):
    return next(each for each in PAGES if each.stem == name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), re.DOTALL)


def examples(name):
    """The arguments of each ed-assist command."""
    lines = re.findall(
        r"^(?:\w+=\S+ )?ed-assist ([^>\n]*)", "".join(blocks(name, "sh")), re.MULTILINE
    )
    return [shlex.split(each, comments=True) for each in lines]


def commands():
    top = typer.main.get_command(cli.app)
    found = {name: top.resolve_command(typer.Context(top), [name])[1] for name in top.commands}
    for group in [name for name, each in found.items() if hasattr(each, "commands")]:
        found |= {f"{group} {name}": each for name, each in found.pop(group).commands.items()}
    return found


def run(lines):
    for arguments in lines:
        if arguments[0] not in ("serve", "demo"):
            assert not cli.app(arguments, standalone_mode=False), arguments


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_reference_covers_every_command_and_option():
    for name, command in commands().items():
        [row] = [line for line in text("reference").splitlines() if line.startswith(f"| `{name} ")]
        for parameter in command.params:
            if parameter.opts[0].startswith("--"):
                assert any(flag in row for flag in parameter.opts + parameter.secondary_opts)


def test_the_reference_names_the_python_api_the_settings_and_the_format():
    reference = text("reference")
    imported = re.search(r"`from ed_assist import (.*?)`", reference)[1]
    assert sorted(imported.split(", ")) == sorted(ed_assist.__all__)
    for kind in (Project, ed_assist.Detector):
        for name in (x for x, y in vars(kind).items() if callable(y) and not x.startswith("_")):
            assert f"| `{name}(" in reference
    assert all(f"`{each.name}`" in reference for each in fields(Settings))
    assert f"Stored format `{REVISION}`" in reference


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_commands_parse(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page.stem)):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            titles = re.findall(r"^#+ (.*)", text(target.stem).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]
    known = commands()
    for arguments in examples(page.stem):
        words = 1 if arguments[0] in known else 2
        known[" ".join(arguments[:words])].make_context("ed-assist", arguments[words:])


def test_the_architecture_lists_the_layers_in_the_order_of_the_import_rules():
    rules = tomllib.loads((APP_FOLDER / "pyproject.toml").read_text(encoding="utf-8"))
    layers = rules["tool"]["importlinter"]["contracts"][0]["layers"][1:]
    depth = {name: at for at, layer in enumerate(layers) for name in layer.split(" | ")}
    cells = re.findall(r"^\| (`ed_assist/.*?) \|", text("architecture"), re.MULTILINE)
    listed = re.findall(r"(\w+)(?:/|\.py)`", " ".join(cells))
    assert [depth[name] for name in listed] == sorted(depth.values())


def test_the_readmes_python_example_runs(here):
    write_demo(here / "my-corpus")
    names = {}
    exec(blocks("README", "python")[0], names)
    assert names["project"].status()["test"].accepted == 1
    assert (here / "revised" / "test.jsonl").is_file()


def test_the_readmes_commands_and_the_backups_run(here, small_encoder):
    write_demo(here / "my-corpus")
    run(x + ["--encoder", small_encoder] * (x[0] == "scan") for x in examples("README"))
    assert filecmp.cmp("revised/test.jsonl", "my-corpus/test.jsonl", shallow=False)
    (here / "my-project").rename("wiki")
    run(examples("administration")[:2])
    assert Project("wiki-again").suggestions() == Project("wiki").suggestions() != []


def test_the_commands_for_links_run(here):
    write_corpus(here / "timebank").rename("TimebankDense.T3.txt")
    (here / "aquaint").mkdir()
    (here / "timebank/open.tml").rename("aquaint/open.tml")
    run(examples("links"))
    assert len(list((here / "revised").rglob("*.tml"))) == 8


def test_the_example_of_a_format_is_read(here, empty_project):
    (here / "train.jsonl").write_text(blocks("formats", "json")[0], encoding="utf-8")
    [file] = empty_project.import_files("train.jsonl").files
    assert (file.format, file.triggers) == ("oneie", 1)


def test_the_example_without_labels_runs(here):
    (here / "news.txt").write_text("Two men were detained. One passed away.", encoding="utf-8")
    names = {}
    exec(blocks("starting", "python")[0], names)
    best = {(x.text, x.type) for x in names["project"].suggestions(limit=2)}
    assert best == {("detained", "Arrest"), ("passed away", "Die")}

import json
import os
import re
import socket
import subprocess
import sys
import tomllib
from pkgutil import iter_modules
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import ed_assist.cli
from ed_assist.cli import app, terminal
from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.runtime.progress import Update
from tests.browser import free_port
from tests.corpora import json_lines, oneie_line, write_demo


def refusal(result):
    assert result.returncode != 0
    assert result.stdout == ""
    assert "Traceback" not in result.stderr
    return result.stderr


def printed_by(*arguments):
    result = CliRunner().invoke(app, list(arguments))
    assert result.exit_code == 0
    return re.sub(r"\x1b\[[\d;]*m", "", result.stdout)


def test_help_lists_the_main_job_first_and_every_command_in_a_named_panel():
    _options, first, *others = printed_by("--help").split("╭─ ")[1:]
    assert first.startswith("The main job")
    assert re.findall(r"^│ (\S+)", first, re.MULTILINE) == [
        "demo",
        "import",
        "scan",
        "serve",
        "export",
    ]
    assert len(others) > 3


@pytest.mark.parametrize("command", ["", "serve", "export", "release", "temporal mark"])
def test_help_shows_no_type_after_a_flag(command):
    text = printed_by(*command.split(), "--help")
    assert re.search(r"--help +Show", text)
    assert "bool" not in text


def test_version_is_the_packages():
    package = tomllib.loads((APP_FOLDER / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert printed_by("--version") == f"ed-assist {package['version']}\n"


def test_piped_progress_is_a_line_for_each_tenth_or_minute_once_a_job_is_long(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(terminal, "time", clock)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    with terminal.progress_bar() as listener:
        for second, done in [(1, 0.1), (20, 0.21), (21, 0.22), (22, 0.3), (50, 0.31), (90, 0.32)]:
            clock.monotonic = lambda second=second: second
            listener(Update("Fold 1", done))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.splitlines() == [
        " 21%  0:00:20  Fold 1",
        " 30%  0:00:22  Fold 1",
        " 32%  0:01:30  Fold 1",
    ]


def test_suggestions_verdicts_status_and_export(cli, project, tmp_path):
    printed = cli("suggestions", project.folder, "--split", "dev", "--limit", 3).stdout
    suggestions = [json.loads(line) for line in printed.splitlines()]
    fields = (
        "id split doc sentence start end text type confidence votes score accept_probability why"
    )
    assert [" ".join(row) for row in suggestions] == [fields] * 3
    words = ["accept", "accept", "reject"]
    lines = [
        {"id": row["id"], "verdict": word} for row, word in zip(suggestions, words, strict=True)
    ]
    (tmp_path / "verdicts.jsonl").write_bytes(json_lines(*lines))
    assert cli("decide", project.folder, tmp_path / "verdicts.jsonl", "--as", "ann").returncode == 0

    dev = json.loads(cli("status", project.folder, "--json").stdout)["splits"]["dev"]
    assert dev.pop("suggestions") == len(project.suggestions("dev"))
    assert dev.pop("labels")["suggestions"] == 64
    assert not any(dev.pop("links").values())
    counts = {"documents": 8, "sentences": 93, "triggers": 64}
    assert dev == counts | {"accepted": 2, "rejected": 1, "unsettled": 0, "left": None}
    cli("export", project.folder, tmp_path / "out", "--split", "dev")
    assert "66 triggers" in cli("import", tmp_path / "again", tmp_path / "out").stdout
    cli("set-split", tmp_path / "again", "dev.jsonl", "test")
    assert re.search(r"test +8 +93 +66", cli("status", tmp_path / "again").stdout)


def test_a_bad_verdict_line_is_named_and_stores_nothing(cli, project, tmp_path):
    good = {"id": project.suggestions()[0].id, "verdict": "accept"}
    for bad in ({"id": 10**7, "verdict": "accept"}, good | {"verdict": "maybe"}):
        (tmp_path / "v.jsonl").write_bytes(json_lines(good, bad))
        result = cli("decide", project.folder, tmp_path / "v.jsonl", "--as", "ann")
        assert "v.jsonl, line 2" in refusal(result)
    assert project.suggestions()[0].id == good["id"]


def test_a_bad_import_leaves_no_project_and_bad_triggers_can_be_left_out(cli, tmp_path):
    data = json_lines(oneie_line("Fine", (0, 1, "A")), oneie_line("Too short", (5, 6, "A")))
    (tmp_path / "dev.jsonl").write_bytes(data)
    arguments = ("import", tmp_path / "p", tmp_path / "dev.jsonl")
    assert "dev.jsonl, line 2" in refusal(cli(*arguments))
    assert not (tmp_path / "p").exists()
    assert "Left out: dev.jsonl, line 2" in cli(*arguments, "--skip-bad-triggers").stderr
    cli("export", tmp_path / "p", tmp_path / "out")
    assert (tmp_path / "out" / "dev.jsonl").read_bytes() == data


def test_a_missing_project_or_file_is_named(cli, tmp_path):
    assert "no project at" in refusal(cli("status", tmp_path / "typo"))
    assert "is a file" in refusal(cli("status", __file__))
    assert "cannot be read" in refusal(cli("import", tmp_path / "p", tmp_path / "typo.jsonl"))


def test_without_a_network_a_first_scan_says_so(cli, tmp_path):
    cli("import", tmp_path / "p", write_demo(tmp_path / "corpus"))
    nowhere = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path / "hf")}
    # Without the pauses between the Hub client's attempts, which add up to most of a minute.
    code = "import time; time.sleep = lambda _: None; from ed_assist.cli import main; main()"
    command = [sys.executable, "-c", code, "scan", tmp_path / "p"]
    result = subprocess.run(command, env=os.environ | nowhere, capture_output=True, text=True)
    assert "the network" in refusal(result)


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_port_in_use_is_named(cli, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal(cli(command, "--port", port))


def test_the_web_process_does_not_load_torch():
    commands = ", ".join(f"ed_assist.cli.{x.name}" for x in iter_modules(ed_assist.cli.__path__))
    code = f"import sys, {commands}, ed_assist.web.navigation; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def run_afresh(*arguments):
    """What the command prints, and the modules that it imports."""
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    command = [sys.executable, "-c", f"{code}; from ed_assist.cli import main; main()", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return result.stdout, set(result.stderr.split())


def test_help_and_a_repeated_status_import_no_heavy_library(project, cli):
    unused = {"torch", "transformers", "streamlit", "alembic", "sklearn", "scipy.special"}
    heavy = unused | {"numpy", "pandas", "sqlalchemy"}
    assert not run_afresh("--help")[1] & heavy
    (counted, for_counting), (repeated, for_repeating) = (
        run_afresh("status", project.folder) for _ in range(2)
    )
    assert for_counting & heavy == heavy - unused
    assert not for_repeating & heavy
    assert repeated == counted

    project.decide([(project.suggestions("dev")[0].id, "accept")], reviewer="Ann")
    changed, again = (cli("status", project.folder, "--json").stdout for _ in range(2))
    assert json.loads(changed)["splits"]["dev"]["accepted"] == 1
    assert again == changed

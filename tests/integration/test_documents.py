"""Exports in the programs that people open them with: LibreOffice and LaTeX."""

import csv
import io
import subprocess
import unicodedata

import openpyxl
import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.jobs import experiment
from ed_assist.research.experiments.plan import Plan, Result, Setting
from ed_assist.study import rendering, report, rounds
from tests.corpora import accept
from tests.studies import entry, open_round, real_cards, send

FORMULA = "=1+1"
PAPER = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}%s\end{document}"


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:] + done.stderr
    return done.stdout


def cells_in_libreoffice(file):
    """The cells as LibreOffice shows them, with the formulas worked out."""
    profile = f"-env:UserInstallation={(file.parent / 'profile').as_uri()}"
    as_csv = "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", "shown"
    utf8 = ["--infilter=CSV:44,34,76"] * (file.suffix == ".csv")
    run("soffice", profile, "--headless", *utf8, *as_csv, file.name, folder=file.parent)
    shown = (file.parent / "shown" / f"{file.stem}.csv").read_text(encoding="utf-8")
    return list(csv.reader(io.StringIO(shown)))


@pytest.fixture
def workbook_project(empty_project, tmp_path):
    """A workbook with a formula of its own, and an accepted trigger that only looks like one."""
    book = openpyxl.Workbook()
    book.active.append(["sentence", "trigger", "type", "checked"])
    book.active.append(["Rebels attacked Kraków", "attacked", "Attack", "=2+3"])
    book.active.append([f"{FORMULA} was typed", "typed", "Write"])
    book.active["A3"].data_type = "s"
    book.save(tmp_path / "dev.xlsx")
    empty_project.import_files(tmp_path / "dev.xlsx")
    empty_project.set_event_type(FORMULA)
    accept(empty_project, 2, Trigger(0, 1, FORMULA), FORMULA)
    return empty_project


def test_an_exported_workbook_keeps_its_formulas_and_makes_none(workbook_project, tmp_path):
    [exported] = workbook_project.export(tmp_path / "out")
    _, with_formula, original, added = cells_in_libreoffice(exported)
    assert with_formula == ["Rebels attacked Kraków", "attacked", "Attack", "5"]
    assert original == [f"{FORMULA} was typed", "typed", "Write", ""]
    assert (added[0], added[2]) == (f"{FORMULA} was typed", FORMULA)
    assert added[1].startswith("=")


def test_the_log_of_verdicts_makes_no_formula(workbook_project, tmp_path):
    (log := tmp_path / "verdicts.csv").write_bytes(workbook_project.exports.verdicts_csv(["dev"]))
    verdict = dict(zip(*cells_in_libreoffice(log), strict=True))
    assert verdict["reviewer"] == verdict["type"] == f"'{FORMULA}"


def typeset(files, folder, engine="pdflatex"):
    """The text of a paper that has every table among the files."""
    tables = [name for name in files if name.endswith(".tex")]
    for name in tables:
        (folder / name).write_bytes(files[name])
    body = "".join(rf"\input{{{name}}}\clearpage" for name in tables)
    (folder / "paper.tex").write_text(PAPER % body, encoding="utf-8")
    log = run(engine, "-halt-on-error", "-no-shell-escape", "paper.tex", folder=folder)
    assert "Overfull" not in log
    return unicodedata.normalize("NFC", run("pdftotext", "paper.pdf", "-", folder=folder))


def report_tables(project, names, reason):
    round_id = open_round(project, names, name="[1st] *try*")
    for offset, name in enumerate(names):
        cards = enumerate(real_cards(project, round_id), offset)
        verdicts = [entry(x, "accept" if n % 5 else "not_event", round_id) for n, x in cards]
        send(project, name, *(verdict | {"reason": reason} for verdict in verdicts))
    rounds.close(project.database, round_id)
    return rendering.table_files(report.build(project.database))


def test_the_reports_tables_compile_and_show_names_as_typed(project, tmp_path):
    names = ["<Zoë> & 100% #1 $x$", r"\input{x} a|b a--b"]
    files = report_tables(project, names, unicodedata.normalize("NFD", "café ~^_ “so”"))
    text = typeset(files, tmp_path)
    assert [x for x in [*names, "[1st] *try*", "café"] if x not in text] == []


def test_a_table_in_another_script_says_which_engine_it_needs(project, tmp_path):
    files = report_tables(project, ["Юлия", "李明"], "")
    assert b"LuaLaTeX" in files["reviewers.tex"]
    assert b"LuaLaTeX" not in files["revision.tex"]
    assert "Reviewers" in typeset(files, tmp_path, "lualatex")


def test_the_experiments_tables_compile(project, tmp_path, monkeypatch):
    counts = [(1, 2, 2), (2, 2, 3), (0, 1, 1)]
    result = Result(counts, counts, 0.5, (1, 1, 1), (0, 0, 0), ([1], [1]), (1, 2), None)
    monkeypatch.setattr(experiment, "run_cell", lambda *_: result)
    for setting in Setting:
        plan = Plan(setting=setting, seeds=1, encoder="my_models/50%&more", sentences=20)
        project.jobs.run(project.experiments.submit(plan))
    project.decide([(project.suggestions()[0].id, "accept")], reviewer="Ann")
    text = typeset(project.experiments.table_files(), tmp_path)
    expected = ["Masking in detail", "Sanity", "Annotators", "models/50%&more", "Outdated"]
    assert [x for x in expected if x not in text] == []

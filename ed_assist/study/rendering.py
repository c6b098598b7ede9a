"""A report as one HTML file, and its tables as LaTeX and CSV."""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import jinja2

from ed_assist.runtime.output import spreadsheet_csv
from ed_assist.study.methods import CITED, bibtex
from ed_assist.study.report import Report
from ed_assist.study.tables import Table, tables_of

#: pandas' own escaping leaves out brackets, stars, <, > and |.
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's end they would be its argument
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_BEYOND_PDFLATEX = re.compile(r"[^\0-\u017f—‘’“”…]")
_ENGINE_NOTE = "% Some letters here need XeLaTeX or LuaLaTeX, and a font that has them.\n"


def html(report: Report, project: str) -> bytes:
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True)
    text: str = page.render(
        report=report, project=project, tables=tables_of(report), bibtex=bibtex(report)
    )
    return text.encode()


def as_json(report: Report) -> bytes:
    return json.dumps(report, indent=2, ensure_ascii=False).encode() + b"\n"


def latex(table: Table) -> str:
    """The table in LaTeX, for the packages booktabs and graphicx. A wide one shrinks to fit."""
    styled = table.rows.style.hide(axis="index").format(_latex_text)
    styled = styled.format_index(_latex_text, axis="columns")
    lines = [
        r"\begin{table*}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        styled.to_latex(hrules=True).rstrip() + "}",
        rf"\caption{{{_latex_text(f'{table.title}. {table.note}')}}}",
        r"\end{table*}",
    ]
    return _with_engine_note("\n".join(lines) + "\n")


def methods_latex(report: Report) -> bytes:
    """The methods paragraph in LaTeX, which cites the report's BibTeX entries with natbib."""
    source = _latex_text(report["methods"]).replace("κ", r"$\kappa$").replace("α", r"$\alpha$")
    for words, key in CITED.items():
        source = source.replace(words, rf"\citet{{{key}}}")
    tool = f"with ed-assist {_latex_text(report['version'])}"
    source = source.replace(tool, rf"{tool}~\citep{{ed-assist}}", 1)
    return _with_engine_note(source + "\n").encode()


def _latex_text(value: object) -> str:
    escaped = unicodedata.normalize("NFC", " ".join(str(value).split())).translate(_LATEX)
    return re.sub("-(?=-)", "-{}", escaped).replace("–", "--")


def _with_engine_note(source: str) -> str:
    return _ENGINE_NOTE + source if _BEYOND_PDFLATEX.search(source) else source


def file_name(report: Report, name: str) -> str:
    """The name for one of a report's files. That of a release's report begins with the release."""
    return f"{report['release']['name']}-{name}" if "release" in report else name


def table_files(report: Report) -> dict[str, bytes]:
    return {file_name(report, name): data for name, data in files_of(tables_of(report)).items()}


def files_of(tables: Iterable[Table]) -> dict[str, bytes]:
    """Each table as LaTeX and as CSV, by file name."""
    files = {}
    for table in tables:
        files[f"{table.name}.tex"] = latex(table).encode()
        files[f"{table.name}.csv"] = spreadsheet_csv(table.rows)
    return files

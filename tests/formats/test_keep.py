"""Cutting a file down to some of its documents, as the export of one split does."""

import io
import json

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import FORMATS
from ed_assist.transfer.converting import NewFile, convert
from tests.corpora import accept
from tests.formats.samples import as_csv, indented, read, workbook, write

DOCUMENTS = [
    Document(name, (Sentence((name, "fell", "."), (Trigger(1, 2, "Fall"),)), Sentence(("So", "."))))
    for name in ("Ann", "Bo", "Cy")
]
SPAN = {"start": 0, "end": 1, "text": "a", "labels": ["Fall"]}
FLAT_ROWS = [{"id": n, "text": f"a {n}", "label": [SPAN], "note": n} for n in (1, 2, 1, 3)]
#: Each file as (the document's position, or None for the heading; its lines).
PIECES = {
    "rows.csv": [
        (None, "\ufeffOur events\r\ndoc,text,trigger,type,note\r\n"),
        (0, 'a,"He shot,\r\nand hit",shot,Attack,x\r\n,,hit,Attack,y\r\n'),
        (1, "b,She fell,fell,Fall,z\r\n\r\n"),
        (0, "a,It sank,,,\r\n"),
        (2, "c,It rose,,,w"),
    ],
    "words.tsv": [
        (None, "doc\tsentence_id\tword\ttag\n"),
        (0, "a\t1\tHe\tO\n\t1\tshot\tB-Attack\n\n"),
        (1, "b\t2\tShe\tO\n\t2\tfell\tB-Fall\n\t3\tSo\tO\n\n"),
        (2, "c\t4\tIt\tO\n\t4\trose\tO\n"),
    ],
    "d.conll": [
        (None, "# global.columns = FORM POS TAG\n"),
        (0, "# newdoc id = a\n# text = He shot\nHe\tP\tO\nshot\tV\tB-Attack\n\n"),
        (1, "# newdoc id = b\nShe\tP\tO\nfell\tV\tB-Fall\n\nSo\tR\tO\n\n\n"),
        (2, "# newdoc id = c\nIt\tP\tO\nrose\tV\tO"),
    ],
    "d.jsonl": [
        (at, json.dumps({"doc_id": at, "tokens": ["a", "b"], "event_mentions": [], "x": n}) + "\n")
        for n, at in enumerate([0, 1, 0, 2, 1])
    ],
}
KEPT = [{0}, {1}, {2}, {0, 2}]


def kept(file, documents):
    return FORMATS[file.format].keep(
        file.source, [at in documents for at in range(len(file.documents))]
    )


@pytest.mark.parametrize("name", [name for name, x in FORMATS.items() if not x.per_document])
def test_every_format_of_several_documents_can_keep_some(name):
    format = FORMATS[name]
    source = convert([NewFile("d" + format.suffixes[0], DOCUMENTS)], format)[0].source
    whole = format.read(source).documents
    assert len(whole) == 3
    for documents in KEPT:
        part = format.read(format.keep(source, [at in documents for at in range(3)])).documents
        assert [x.sentences for x in part] == [whole[at].sentences for at in sorted(documents)]


@pytest.mark.parametrize("name", PIECES)
def test_what_is_kept_stays_byte_for_byte(name):
    file = read({name: "".join(text for _, text in PIECES[name])})
    for documents in KEPT:
        expected = "".join(text for at, text in PIECES[name] if at is None or at in documents)
        assert kept(file, documents).text == expected


def test_a_label_studio_task_keeps_the_rows_of_all_its_annotations():
    def as_table(rows):
        return as_csv(rows[0], *(row.values() for row in rows))

    for name, spell in {"d.json": indented, "d.csv": as_table}.items():
        assert kept(read({name: spell(FLAT_ROWS)}), {0}).text == spell(FLAT_ROWS[::2])


def test_parquet_keeps_its_other_columns_and_their_types():
    columns = {"doc": ["a", "b"], "tokens": [["x", "y"]] * 2, "tags": [["O", "B-Fall"]] * 2}
    table = pa.table(columns | {"year": pa.array([2001, 2002], pa.int16())})
    parquet.write_table(table, data := io.BytesIO())
    part = kept(read({"d.parquet": data.getvalue()}), {1})
    assert parquet.read_table(io.BytesIO(part.data)).equals(table[1:])


def test_a_workbook_whose_documents_went_with_its_formulas_is_not_cut_by_guess():
    rows = [["doc", "tokens", "tags"], *([f"=F{n}", "He fell", "O B-Fall"] for n in (2, 3))]
    source = read({"d.xlsx": workbook(rows)}).source
    with pytest.raises(FormatError, match="paste those columns as values"):
        FORMATS["table"].keep(source, [True, False])


def test_dev_comes_out_of_a_workbook_as_a_workbook_with_its_accepted_trigger(
    empty_project, tmp_path
):
    rows = [
        ["text", "trigger", "type", "split", "note"],
        ["He shot her", "shot", "Attack", "train", "secret"],
        ["She fell and died there", "fell", "Fall", "dev", "=LEN(A3)"],
        [None, "died", "Die", "dev", "source"],
        ["It sank", "sank", "Fall", "test", "secret"],
    ]
    book = openpyxl.load_workbook(io.BytesIO(workbook(rows)))
    book.worksheets[-1].merge_cells("A3:A4")
    book.worksheets[-1]["E4"].hyperlink = "https://example.org/"
    book.save(data := io.BytesIO())
    empty_project.import_files(write(tmp_path / "in", {"all.xlsx": data.getvalue()}))
    accept(empty_project, 1, Trigger(2, 3, "Die"))
    accept(empty_project, 2, Trigger(4, 5, "Attack"))

    [path] = empty_project.export(tmp_path / "out", split="dev")
    page = openpyxl.load_workbook(path).worksheets[-1]
    assert path.name == "all.xlsx"
    assert list(map(list, page.values)) == [
        rows[0],
        [*rows[2][:4], "=LEN(A2)"],
        rows[3],
        [rows[2][0], "there", "Attack", "dev", None],
    ]
    assert (str(page.merged_cells), page["E3"].hyperlink.target) == (
        "A2:A3",
        "https://example.org/",
    )

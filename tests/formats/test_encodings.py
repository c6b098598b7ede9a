import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Trigger
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.source import Source
from ed_assist.transfer import patches
from tests.corpora import accept, json_lines, oneie_line
from tests.formats.samples import BINARY, DIED, SAMPLES, adding, read, revise, write

FOR_THE_FOLDER = (".conf", "typesystem.xml")


def recoded(files, encoding):
    return {
        name: data if name.lower().endswith(FOR_THE_FOLDER) else data.decode().encode(encoding)
        for name, data in files.items()
    }


def read_as(files, encoding):
    [file] = read_uploads([Source(*each) for each in files.items()], encoding=encoding)
    return file


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
@pytest.mark.parametrize("key", [key for key in SAMPLES if key not in BINARY])
def test_a_file_in_a_named_encoding_is_read_and_revised_as_in_utf_8(key, encoding):
    plain, other = read(SAMPLES[key]), read_as(recoded(SAMPLES[key], encoding), encoding)
    assert (other.format, other.documents) == (plain.format, plain.documents)
    assert revise(other, DIED)[0] == recoded(revise(plain, DIED)[0], encoding)


@pytest.mark.parametrize(
    ("written", "named", "message"),
    [
        ("cp1252", None, r"a\.conll, line 2: this is not UTF-8 text\. Name the file's encoding"),
        ("utf-8", "ascii", "line 2: this is not ASCII"),
        ("utf-8", "klingon", 'no text encoding "klingon"'),
        ("utf-8", "base64", 'no text encoding "base64"'),
        ("utf-16-le", "utf-16", "would not be written back as it is"),
    ],
)
def test_a_wrong_encoding_is_named(written, named, message):
    with pytest.raises(EdAssistError, match=message):
        read_as({"a.conll": "The\tO\ncafé\tO\nburnt\tB-Fire\n".encode(written)}, named)


def test_a_type_that_the_encoding_lacks_is_refused_with_a_way_out():
    file = read_as({"a.conll": "café\tO\nburnt\tB-Fire\n".encode("cp1252")}, "cp1252")
    with pytest.raises(EdAssistError, match=r'cannot take "火".*another format'):
        revise(file, adding(0, 0, Trigger(0, 1, "火")))


def test_a_project_and_its_patch_keep_the_encoding(empty_project, tmp_path):
    data = json_lines(oneie_line("Café burnt", (1, 2, "Fire"))).decode().encode("cp1252")
    folder = write(tmp_path / "in", {"dev.jsonl": data})
    empty_project.import_files(folder, encoding="Windows-1252")
    assert empty_project.export(tmp_path / "same")[0].read_bytes() == data
    accept(empty_project, 1, Trigger(0, 1, "Fire"))
    revised = empty_project.export(tmp_path / "out")[0].read_bytes()
    assert b'"text": "Caf\xe9"' in revised
    (tmp_path / "patch").write_bytes(patches.create(empty_project.database))
    assert patches.apply(tmp_path / "patch", [folder])[0].data == revised

import bz2
import gzip
import io
import tarfile
import zipfile

import pytest

from ed_assist.errors import FormatError
from ed_assist.formats.support import archives
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.source import Source
from tests.formats.samples import SAMPLES

LINES = SAMPLES["oneie"]["d.jsonl"]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(files, compression=""):
    """A member whose data is None is a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if data is None:
                member.type, member.linkname = tarfile.SYMTYPE, "other.jsonl"
            member.size = len(data or b"")
            archive.addfile(member, io.BytesIO(data or b""))
    return packed.getvalue()


def found(name, data):
    return [(each.source.name, each.split) for each in read_uploads([Source(name, data)])]


def test_an_archive_is_read_like_a_folder():
    files = {
        "__MACOSX/._a.jsonl": b"\0",
        "README.txt": b"\xe9",
        "dev\\a.jsonl.gz": gzip.compress(LINES),
        "train.zip": zipped(SAMPLES["brat"]),
        "b.jsonl": LINES,
    }
    expected = [("b.jsonl", "test"), ("dev/a.jsonl", "dev"), ("train/d.txt", "train")]
    assert found("my_test.ZIP", zipped(files)) == expected
    assert found("val.jsonl.gz", gzip.compress(LINES)) == [("val.jsonl", "dev")]


@pytest.mark.parametrize(
    ("ending", "compression"),
    [("tar", ""), ("tar.gz", "gz"), ("TGZ", "gz"), ("tar.bz2", "bz2"), ("tar.xz", "xz")],
)
def test_a_tar_archive_is_read_like_a_zip(ending, compression):
    files = {"./a.jsonl": LINES, "./._a.jsonl": b"\0", "dev/b.jsonl.bz2": bz2.compress(LINES)}
    packed = tarred(files | {"latest": None}, compression)
    assert found(f"test.{ending}", packed) == [("a.jsonl", "test"), ("dev/b.jsonl", "dev")]


@pytest.mark.parametrize(
    "name", ["../a.jsonl", "/a.jsonl", "a/../../b.jsonl", "C:a.jsonl", "..\\a.jsonl"]
)
def test_a_member_cannot_lead_out_of_its_folder(name):
    with pytest.raises(FormatError, match="leads out of its folder"):
        found("a.zip", zipped({name: LINES}))
    with pytest.raises(FormatError, match="leads out of its folder"):
        found("a.tar", tarred({name: LINES}))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.zip", zipped({"a.jsonl": LINES})[:-30], "a.zip cannot be unpacked"),
        ("a.gz", gzip.compress(LINES)[:-9], "a.gz cannot be unpacked"),
        ("a.tar", tarred({"a.jsonl": LINES})[:600], "a.tar cannot be unpacked"),
        ("a.tar", tarred({"a.txt": b"", "b.txt": b""}).replace(b"b.txt", b"c.txt"), "is damaged"),
        ("a.tar", tarred({"a.jsonl": None}), "a.jsonl in a.tar is a link"),
        ("a.tgz", tarred({"a.pdf": bytes(2**20)}, "gz"), "once unpacked, is over the limit"),
        ("a.zip", zipped({"": LINES}), "leads out of its folder"),
        ("a.zip", zipped({"a.pdf": b""}), "a.zip holds no "),
        ("a.zip", zipped({"a.jsonl": LINES, "./a.jsonl": b""}), "holds a.jsonl twice"),
        ("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": b""})})}), "within 3 others"),
        ("a.gz", gzip.compress(bytes(2**20 + 1)), "once unpacked, is over the limit of 1 MB"),
        ("a.zip", zipped({"a.txt": bytes(2**20 + 1)}), "a.txt in a.zip is over the limit"),
        ("a.zip", zipped({f"{n}.txt": bytes(2**20) for n in range(3)}), "over the limit of 2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_oversized_archive_is_refused(name, data, message, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILE_MEGABYTES", 1)
    monkeypatch.setattr(archives, "MAX_UNPACKED_MEGABYTES", 2)
    with pytest.raises(FormatError, match=message):
        found(name, data)

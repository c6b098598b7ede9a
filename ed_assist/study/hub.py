"""Works out how Hugging Face's `datasets` library can load a release's files as they are.

The library guesses a schema from the first file alone, and fails on a later one that has more
fields. So the data card states a schema that fits all the files.
"""

import codecs
import csv
import glob
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product
from typing import Any

from ed_assist.core.corpus import Split
from ed_assist.formats import FORMATS, conll, table
from ed_assist.formats.support.json_files import is_json, records
from ed_assist.formats.support.sheets import Sheet, is_binary, open_sheet
from ed_assist.formats.support.source import Source

#: For each of the library's loaders, the endings by which it is chosen.
SUFFIXES = {
    "json": (".json", ".jsonl", ".ndjson"),
    "csv": (".csv", ".tsv"),
    "parquet": (".parquet",),
    "conll": (".conll", ".conllu"),
}
#: An object with more different keys than this is a mapping, and is loaded as plain JSON.
MAX_KEYS = 100
_DTYPES = {str: "string", int: "int64", float: "float64", bool: "bool"}
_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
Options = dict[str, Any]


class UnloadableError(Exception):
    """The library cannot load the files. The message says why, to follow "because"."""


@dataclass(frozen=True)
class DataFile:
    """A revised file of the corpus, with the options that it was imported with."""

    source: Source
    format: str
    splits: Sequence[Split]


@dataclass(frozen=True)
class Loading:
    """What `load_dataset` must be told."""

    loader: str
    paths: Mapping[str, Sequence[str]]  # patterns, by the Hub's name for their split
    options: Options
    #: Whether the files' endings choose the loader, so that the data card can tell the rest.
    is_automatic: bool

    @property
    def config(self) -> Options:
        """The entry for `configs` in a data card's front matter."""
        files = [{"split": split, "path": list(paths)} for split, paths in self.paths.items()]
        return {"config_name": "default", "data_files": files, **self.options}

    @property
    def arguments(self) -> Options:
        """The keywords of a call that names the loader."""
        options = {name: value for name, value in self.options.items() if name != "features"}
        return {"data_files": self.paths, **options}


def loading_of(files: Sequence[DataFile]) -> Loading:
    loader, *others = {_loader_of(file) for file in files}
    if others:
        raise UnloadableError("they are of different kinds")
    describe = {"json": _json, "csv": _csv, "parquet": _parquet, "conll": _conll}[loader]
    paths = defaultdict(list)
    for file in sorted(files, key=lambda file: list(Split).index(file.splits[0])):
        split = "_".join("validation" if x is Split.DEV else x for x in file.splits)
        paths[split].append(glob.escape(file.source.name))
    is_automatic = all(file.source.path.suffix in SUFFIXES[loader] for file in files)
    return Loading(loader, dict(paths), describe(files), is_automatic)


def _loader_of(file: DataFile) -> str:
    if FORMATS[file.format].per_document:
        raise UnloadableError(f"it has no reader for labels in the {file.format} format")
    if is_binary(file.source):
        if file.source.data.startswith(b"PK"):
            raise UnloadableError("it has no reader for Excel workbooks")
        return "parquet"
    if file.format == conll.FORMAT.name:
        return "conll"
    return "json" if is_json(file.source) else "csv"


def _shared(options: Sequence[Options]) -> Options:
    if any(other != options[0] for other in options):
        raise UnloadableError("they differ in their columns or in how they are written")
    return options[0]


@dataclass
class _Field:
    """The values that one place in the JSON records has had."""

    types: set[type] = field(default_factory=set)
    members: dict[str, "_Field"] = field(default_factory=dict)
    items: "_Field | None" = None

    def add(self, values: Sequence[Any]) -> None:
        types = set(map(type, values)) - {type(None)}
        self.types |= types
        if dict in types and len(self.members) <= MAX_KEYS:
            for record in (x for x in values if isinstance(x, dict)):
                for name, value in record.items():
                    self.members.setdefault(name, _Field()).add([value])
        if list in types:
            self.items = self.items or _Field()
            self.items.add([item for x in values if isinstance(x, list) for item in x])

    @property
    def is_mixed(self) -> bool:
        return len(self.types) > 1 and self.types != {int, float}

    def feature(self) -> Options:
        """This field's type, as a data card writes it."""
        # A list of mixed items is JSON as a whole. Alone, its text "38" would come back a number.
        if self.is_mixed or (self.items and self.items.is_mixed):
            return {"dtype": "json"}
        if self.items:
            item = self.items.feature()
            return {"list": item.get("dtype") or item.get("struct") or item}
        if dict in self.types:
            is_record = 0 < len(self.members) <= MAX_KEYS
            return {"struct": self.features()} if is_record else {"dtype": "json"}
        return {"dtype": _DTYPES[float if float in self.types else next(iter(self.types), str)]}

    def features(self) -> list[Options]:
        return [{"name": name, **member.feature()} for name, member in self.members.items()]

    def holds_json(self) -> bool:
        inner = [*self.members.values(), *filter(None, [self.items])]
        return self.feature() == {"dtype": "json"} or any(x.holds_json() for x in inner)


def _json(files: Sequence[DataFile]) -> Options:
    root, is_tidy = _Field(), True
    for source in (file.source for file in files):
        is_array = bool(re.match(rb"\[\s{0,90}\{", source.data))
        count = 0
        for record in records(source):
            root.add([record.value])
            count += 1
        lines = source.data.splitlines()
        is_lines = source.head.startswith("{") and count == sum(bool(x.strip()) for x in lines)
        if source.encoding != "utf-8" or not (is_array or is_lines):
            raise UnloadableError("they are not UTF-8 with one array, or with a record a line")
        is_tidy &= is_array or (count == len(lines) and not source.data.startswith(codecs.BOM_UTF8))
    if len(root.members) > MAX_KEYS:
        raise UnloadableError("their records have few fields in common")
    if root.holds_json() and not is_tidy:
        raise UnloadableError("they have empty lines or a byte-order mark")
    return {"features": root.features()}


def _sheet(file: DataFile) -> Sheet:
    if file.format == table.FORMAT.name:
        return table.open_table(file.source)[0]
    if sheet := open_sheet(file.source, lambda names: len(names) > 1):
        return sheet
    raise UnloadableError("they have no header")


def _csv(files: Sequence[DataFile]) -> Options:
    sheets, layouts = list(map(_sheet, files)), []
    for file, sheet in zip(files, sheets, strict=True):
        assert sheet.dialect, "the file is CSV"
        if "" in sheet.columns or len(set(sheet.columns)) < len(sheet.columns):
            raise UnloadableError("a column has no name of its own")
        layouts.append(
            {
                "sep": sheet.dialect.delimiter,
                "skipinitialspace": sheet.dialect.padded,
                "quoting": csv.QUOTE_MINIMAL if sheet.dialect.quoting else csv.QUOTE_NONE,
                "skiprows": sheet.title_lines,
                "encoding": file.source.encoding,
                "features": sorted(sheet.columns),
            }
        )
    features = []
    for name in sheets[0].columns:
        cells = (row.cells.get(name, "") for sheet in sheets for row in sheet.rows)
        is_integer = all(map(_INTEGER.fullmatch, cells))
        features.append({"name": name, "dtype": "int64" if is_integer else "string"})
    # pandas would take words such as "null" for missing values, and a spare cell for an index.
    return _shared(layouts) | {"na_filter": False, "index_col": False, "features": features}


def _parquet(files: Sequence[DataFile]) -> Options:
    _shared([dict.fromkeys(_sheet(file).columns) for file in files])
    return {}


def _conll(files: Sequence[DataFile]) -> Options:
    """The first options with which the library's simple reader finds the sentences that we do."""
    sources = [file.source for file in files]
    layouts = list(map(conll.layout_of, sources))
    shared = []
    for source, layout in zip(sources, layouts, strict=True):
        names = {layout.token: "tokens", layout.tag: "tags"}
        columns = [names.get(at, f"column_{at + 1}") for at in range(layout.width)]
        has_mark = source.data.startswith(codecs.BOM_UTF8)
        encoding = "utf-8-sig" if has_mark else source.encoding
        shared.append({"column_names": columns, "encoding": encoding})
    for delimiter, prefix in product([None, "\t"], [None, "#"]):
        if all(
            _read_simply(source, layout.width, delimiter, prefix)
            == [[row.cells for row in rows] for *_, rows in conll.blocks(source, layout)]
            for source, layout in zip(sources, layouts, strict=True)
        ):
            return _shared(shared) | {"delimiter": delimiter, "comment_prefix": prefix}
    raise UnloadableError("its CoNLL reader would find other sentences in them")


def _read_simply(
    source: Source, width: int, delimiter: str | None, comment_prefix: str | None
) -> list[list[list[str]]]:
    """The cells of each sentence's lines, where nothing but an empty line ends a sentence."""
    skipped = tuple(filter(None, [conll.DOCUMENT_START, comment_prefix]))
    lines = re.split(r"\r\n?|\n", source.text.lstrip("\ufeff"))
    runs = groupby((x for x in lines if not x.startswith(skipped)), lambda x: bool(x.strip()))
    return [[x.split(delimiter)[:width] for x in run] for is_filled, run in runs if is_filled]

"""From paths or uploads to documents in their splits, before anything is stored."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ed_assist.corpus import Document, Split, sentences_of
from ed_assist.errors import BadTriggerError, FormatError
from ed_assist.formats import FORMATS, format_of, recognised, text
from ed_assist.formats.base import JSON_SUFFIXES, Format, Source
from ed_assist.formats.choice import Choice, parse_choice
from ed_assist.formats.gathering import SUFFIXES, Batch, from_paths, from_uploads
from ed_assist.formats.gathering import load_source as load_source
from ed_assist.formats.sheets import is_binary
from ed_assist.formats.timeml_links import is_link_table

MAX_NAMED = 20
NEVER_TRIGGERS = frozenset(["a", "an", "and", "of", "the"])
ODD_SHARE = 0.05
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], Split.DEV),
    **dict.fromkeys(["test", "testing"], Split.TEST),
}


@dataclass(frozen=True)
class CorpusFile:
    source: Source
    format: str
    split: Split
    documents: tuple[Document, ...]
    bad_triggers: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    def in_split(self, split: Split) -> "CorpusFile":
        documents = tuple(replace(document, split=split) for document in self.documents)
        return replace(self, split=split, documents=documents)

    def labels(self) -> set[str]:
        return {x.type for sentence in sentences_of(self.documents) for x in sentence.triggers}

    def keeping(self, types: Collection[str]) -> "CorpusFile":
        """With only these labels as triggers. The others stay in the source."""

        def sifted(document: Document) -> Document:
            sentences = (
                replace(each, triggers=tuple(x for x in each.triggers if x.type in types))
                for each in document.sentences
            )
            return replace(document, sentences=tuple(sentences))

        return replace(self, documents=tuple(map(sifted, self.documents)))


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def splits_in(name: str) -> list[Split]:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return [SPLIT_WORDS[word.lower()] for word in words if word.lower() in SPLIT_WORDS]


def split_in_name(name: str) -> Split:
    """The last split word in a file's name or, failing that, its folders. Train if none."""
    return [Split.TRAIN, *splits_in(name)][-1]


def _split(batch: Batch, source: Source, format: Format) -> Split:
    # Only a folder called just "dev" counts: one called "test_run" says nothing.
    says = batch.folder.lower() in SPLIT_WORDS or batch.folder.lower().endswith(".zip")
    folders = f"{batch.folder if says else ''}/{source.path.parent}"
    # A document in train/ may well be called "nuclear_test".
    if format.per_document and splits_in(folders):
        return split_in_name(folders)
    return split_in_name(f"{folders}/{source.path.name}")


def read_source(
    source: Source, split: Split | None = None, format: str | None = None
) -> CorpusFile:
    [file] = _read([Batch(source.name, [source], named=True)], split, parse_choice(format))
    return file


def read_uploads(
    sources: Sequence[Source], format: str | None = None, encoding: str | None = None
) -> list[CorpusFile]:
    return _read(from_uploads(sources), None, parse_choice(format, encoding))


def read_paths(
    paths: Iterable[Path],
    split: Split | None = None,
    format: str | None = None,
    *,
    skip_bad_triggers: bool = False,
    encoding: str | None = None,
) -> list[CorpusFile]:
    files = _read(from_paths(paths), split, parse_choice(format, encoding))
    bad = [message for file in files for message in file.bad_triggers]
    if bad and not skip_bad_triggers:
        others = f"\n{len(bad) - 1} more triggers do not fit either." if len(bad) > 1 else ""
        raise BadTriggerError(
            f"{bad[0]}{others}\nMend the file, or go on without them with --skip-bad-triggers."
        )
    return files


def _read(batches: Iterable[Batch], split: Split | None, choice: Choice) -> list[CorpusFile]:
    found, passed_over = [], []
    for batch in batches:
        sources = [replace(each, options=choice.options) for each in batch.sources]
        chosen = sources if batch.named else _corpus_among(sources, batch.place, choice.name)
        names = {each.name for each in chosen}
        passed_over += [each.name for each in sources if each.name not in names]
        for source in chosen:
            if not choice.name and is_link_table(source):
                raise FormatError(
                    f"{source.name} is a table of temporal links, without their text. Import the "
                    "TimeML files, and then add it on the Links page or with `temporal add-table`."
                )
            format = format_of(source, choice.name)
            found.append((source, format, split or _split(batch, source, format)))

    by_format = defaultdict(list)
    for source, format, _ in found:
        by_format[format].append(source)
    inferred = {format: format.infer(sources) for format, sources in by_format.items()}
    files = [_file(source, format, inferred[format], at) for source, format, at in found]
    if passed_over:
        note = (
            f"Passed over, with no labels recognised: {some_of(passed_over)}. Name one to add it."
        )
        files[0] = replace(files[0], warnings=(*files[0].warnings, note))
    return files if choice.types is None else _only(choice.types, files)


def _corpus_among(sources: list[Source], place: str, name: str | None) -> list[Source]:
    """Beside a labelled corpus, plain text and unknown tables are notes, and not part of it."""
    if not sources:
        raise FormatError(
            f"{place} holds no {', '.join(SUFFIXES)} file. Name the corpus files themselves."
        )
    if name:
        sure = [each for each in sources if FORMATS[name].recognises(each)]
    else:
        sure = [each for each in sources if recognised(each) not in (None, text.FORMAT)]
    # A file that ends like the corpus's own is a damaged part of it, and must not go missing.
    endings = {*JSON_SUFFIXES, *(each.suffix for each in sure)} - {".txt"}
    names = {each.name for each in sure}
    chosen = [each for each in sources if each.name in names or each.suffix in endings]
    return chosen or [x for x in sources if text.recognises(x) and x.head] or sources


def _file(source: Source, format: Format, inferred: Mapping[str, str], split: Split) -> CorpusFile:
    shared = tuple(each for each in source.shared if each.path.name.lower() in format.shared)
    source = replace(source, shared=shared, options={**source.options, **inferred})
    if source.companions and not format.per_document:
        raise FormatError(
            f"{source.companions[0].name} has no place in the {format.name} format. "
            "Move it away, or leave the format to be recognised."
        )
    reading = format.read(source)
    if "encoding" in source.options and not is_binary(source):
        for each in (source, *source.companions):
            _require_same_bytes(each)
    if not reading.documents:
        raise FormatError(f"{source.name} is empty: it holds no sentences. Choose another file.")
    reading.warnings += _signs_of_a_shift(source.name, reading.documents)
    parts = tuple(reading.documents), tuple(reading.bad_triggers), tuple(reading.warnings)
    return CorpusFile(source, format.name, split, *parts).in_split(split)


def _signs_of_a_shift(name: str, documents: Sequence[Document]) -> list[str]:
    """Some formats quote no text, and a converter may quote whatever its offsets point at."""
    texts = [s.text(x.start, x.end) for s in sentences_of(documents) for x in s.triggers]
    odd = [each for each in texts if each in NEVER_TRIGGERS or not re.search(r"\w", each)]
    if len(odd) <= ODD_SHARE * len(texts):
        return []
    return [
        f"{name}: {len(odd):,} of {len(texts):,} triggers are punctuation or a word like "
        f'"{odd[0]}". Check that its offsets are not shifted.'
    ]


def _require_same_bytes(source: Source) -> None:
    """A revision is written in the file's encoding, and must change nothing else."""
    if source.data and source.text.encode(source.encoding, "replace") != source.data:
        raise FormatError(
            f"{source.name} would not be written back as it is in {source.encoding}. Name the "
            "exact encoding, such as utf-16-be or utf-16-le, or save the file again as UTF-8."
        )


def _only(types: frozenset[str], files: list[CorpusFile]) -> list[CorpusFile]:
    labels = sorted({label for file in files for label in file.labels()})
    if unknown := sorted(types.difference(labels)):
        raise FormatError(
            f'Nothing is labelled "{unknown[0]}". Choose the event types from: {some_of(labels)}.'
        )
    return [file.keeping(types) for file in files]

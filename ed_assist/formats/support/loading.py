"""Reads paths or uploads into documents in their splits, before anything is stored."""

import codecs
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ed_assist.core.corpus import Sentence, Split
from ed_assist.errors import BadTriggerError, FormatError
from ed_assist.formats import FORMATS, format_named, format_of, recognised, text
from ed_assist.formats.support import checks
from ed_assist.formats.support.archives import check_size, is_archive
from ed_assist.formats.support.base import JSON_SUFFIXES, Format, means_no_event
from ed_assist.formats.support.documents import Documents
from ed_assist.formats.support.gathering import (
    SUFFIXES,
    Batch,
    from_paths,
    from_uploads,
    spare_copies,
)
from ed_assist.formats.support.revision import tidy_type
from ed_assist.formats.support.sheets import is_binary
from ed_assist.formats.support.source import READER_VERSION, EncodingError, Source
from ed_assist.formats.support.splits import SPLIT_WORDS, split_in_name, splits_in
from ed_assist.formats.timeml.links import is_link_table

MAX_NAMED = 20


@dataclass(frozen=True)
class Choice:
    """A format as the user names it, with its options: `table:tokens=words,names=O,B-Attack`."""

    name: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    #: The labels that are event types; None for all of them.
    types: frozenset[str] | None = None
    #: Whether signs that a file was misread stop the import, or only give a warning.
    checks: bool = True


def _encoding_option(name: str | None) -> dict[str, str]:
    try:
        known = codecs.lookup(name or "utf-8").name
        " ".encode(known).decode(known, "replace")  # some codecs are not for text
    except (LookupError, ValueError) as error:
        raise FormatError(
            f'There is no text encoding "{name}". Name one such as cp1252, utf-16 or gb18030.'
        ) from error
    return {} if known.startswith("utf-8") else {"encoding": known}


def parse_choice(text: str | None, encoding: str | None = None) -> Choice:
    options = _encoding_option(encoding)
    if not text:
        return Choice(options=options)
    name, _, rest = text.strip().partition(":")
    known = (*format_named(name).options, "types", "checks")
    # A comma starts another option only when `name=` follows, so that a value can be a list.
    for part in re.split(r",(?=\s*\w+\s*=)", rest) if rest else []:
        key, _, value = (side.strip() for side in part.partition("="))
        if key not in known or not value:
            raise FormatError(
                f'"{part}" is not an option of {name}. Write {name}:OPTION=VALUE, with one of: '
                f"{', '.join(known)}."
            )
        options[key] = value
    types = options.pop("types", None)
    checks = options.pop("checks", "on")
    if checks not in ("on", "off"):
        raise FormatError(f'The option "checks" cannot be "{checks}". Use on or off.')
    chosen = frozenset(map(str.strip, types.split(","))) if types else None
    return Choice(name, options, chosen, checks == "on")


@dataclass(frozen=True)
class CorpusFile:
    """A file that has been read, with its documents and all that the reader had to say."""

    source: Source
    format: str
    split: Split
    documents: Documents
    bad_triggers: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    #: Signs that the file was misread. The user must see them before it is stored.
    doubts: tuple[str, ...] = ()
    #: Whether the user chose its split, which then wins over that of an earlier version.
    is_split_chosen: bool = False

    def in_split(self, split: Split) -> "CorpusFile":
        """The file with all of its documents in the split that the user chose."""
        return replace(self.in_splits([split] * len(self.documents)), is_split_chosen=True)

    def in_splits(self, splits: Sequence[Split]) -> "CorpusFile":
        """The file with a split for each document. The file's split is the earliest of them."""
        documents = self.documents.in_splits(splits)
        return replace(self, split=min(set(splits), key=list(Split).index), documents=documents)

    def labels(self) -> set[str]:
        return set(self.documents.types)

    def keeping(self, types: Collection[str]) -> "CorpusFile":
        """The file with only these labels as triggers. The others stay in the source."""
        return self.relabelled({name: name for name in types})

    def relabelled(self, names: Mapping[str, str]) -> "CorpusFile":
        """The file with its labels renamed. One with no new name is no longer a trigger."""

        def renamed(sentence: Sentence) -> Sentence:
            triggers = (
                replace(x, type=names[x.type]) for x in sentence.triggers if x.type in names
            )
            return replace(sentence, triggers=tuple(dict.fromkeys(triggers)))

        documents = Documents()
        for x in self.documents:
            documents.add(x.id, map(renamed, x.sentences), x.split)
        return replace(self, documents=documents)


def some_of(names: Sequence[str]) -> str:
    """The first few names, and how many more there are, for a message."""
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def _split(batch: Batch, source: Source, format: Format) -> Split:
    """The split that a file's name or its folders give."""
    # Only a folder called just "dev" counts: one called "test_run" says nothing.
    says = batch.folder.lower() in SPLIT_WORDS or is_archive(batch.folder)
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
    """Reads files for a command or the Python API, where there is no preview to confirm."""
    try:
        files = _read(from_paths(paths), split, parse_choice(format, encoding))
    except EncodingError as error:
        raise EncodingError(f"{error} The option for that is --encoding.") from error
    require_sound(files, skip_bad_triggers=skip_bad_triggers)
    return files


def require_sound(files: Sequence[CorpusFile], *, skip_bad_triggers: bool) -> None:
    """Refuses files that look misread, or that have triggers which do not fit their sentences."""
    if doubtful := next((file for file in files if file.doubts), None):
        raise FormatError(
            f"{doubtful.doubts[0]}\nTo take the file as it was read, name the format "
            f"{doubtful.format}:checks=off."
        )
    bad = [message for file in files for message in file.bad_triggers]
    if bad and not skip_bad_triggers:
        others = f"\n{len(bad) - 1} more triggers do not fit either." if len(bad) > 1 else ""
        raise BadTriggerError(
            f"{bad[0]}{others}\nMend the file, or go on without them with --skip-bad-triggers."
        )


def _read(batches: Iterable[Batch], split: Split | None, choice: Choice) -> list[CorpusFile]:
    to_read, notes = [], []
    for batch in batches:
        sources = [x.with_options({**choice.options, **READER_VERSION}) for x in batch.sources]
        for source in (x for x in sources if "encoding" in x.options or is_binary(x)):  # read whole
            check_size(source.name, source.size)
        if not batch.named:
            sources, passed_over = _chosen_in_folder(sources, batch.place, choice.name)
            notes += passed_over
        for source in sources:
            if not choice.name and is_link_table(source):
                raise FormatError(
                    f"{source.name} is a table of temporal links, without their text. Import the "
                    "TimeML files, and then add it on the Links page or with `temporal add-table`."
                )
            format = format_of(source, choice.name)
            if not format.streams:
                check_size(source.name, source.size)
            to_read.append((source, format, _split(batch, source, format)))

    by_format = defaultdict(list)
    for source, format, _ in to_read:
        by_format[format].append(source)
    inferred = {format: iter(format.infer(sources)) for format, sources in by_format.items()}
    files = [_file(x.with_options(next(inferred[format])), format, at) for x, format, at in to_read]
    if split:
        files = [file.in_split(split) for file in files]
    files[0] = replace(files[0], warnings=(*files[0].warnings, *notes))
    if not choice.checks:
        files = [replace(x, warnings=(*x.warnings, *x.doubts), doubts=()) for x in files]
    return files if choice.types is None else _only(choice.types, files)


def _chosen_in_folder(
    sources: list[Source], place: str, format: str | None
) -> tuple[list[Source], list[str]]:
    """The files of a folder or an archive that are to be read, and warnings about the others."""
    corpus, notes = _corpus_among(sources, place, format), []
    names = {source.name for source in corpus}
    if others := [source.name for source in sources if source.name not in names]:
        notes.append(
            f"Passed over, with no labels recognised: {some_of(others)}. Name one to add it."
        )
    if copies := spare_copies(corpus):
        notes.append(
            "Each document is read once, from its most final folder, such as timex2norm or "
            f"curation. Passed over as other copies: {some_of(sorted(copies))}."
        )
    return [source for source in corpus if source.name not in copies], notes


def _corpus_among(sources: list[Source], place: str, name: str | None) -> list[Source]:
    """A folder's corpus files. Plain text and unknown tables beside them are left out."""
    if not sources:
        raise FormatError(
            f"{place} holds no {', '.join(SUFFIXES)} file. Name the corpus files themselves."
        )
    if name:
        recognisable = [source for source in sources if FORMATS[name].recognises(source)]
    else:
        recognisable = [
            source for source in sources if recognised(source) not in (None, text.FORMAT)
        ]
    # An unrecognised file with the corpus's suffix may be damaged, so it must not be skipped.
    endings = {*JSON_SUFFIXES, *(source.suffix for source in recognisable)} - {".txt"}
    names = {source.name for source in recognisable}
    chosen = [source for source in sources if source.name in names or source.suffix in endings]
    return chosen or [x for x in sources if text.recognises(x) and x.head] or sources


def _file(source: Source, format: Format, split: Split) -> CorpusFile:
    shared = tuple(file for file in source.shared if file.path.name.lower() in format.shared)
    source = replace(source, shared=shared)
    if source.companions and not format.per_document:
        raise FormatError(
            f"{source.companions[0].name} has no place in the {format.name} format. "
            "Move it away, or leave the format to be recognised."
        )
    reading = format.read(source)
    if "encoding" in source.options and not is_binary(source):
        for file in (source, *source.companions):
            _require_same_bytes(file)
    if not reading.documents:
        raise FormatError(f"{source.name} is empty: it holds no sentences. Choose another file.")
    return _with_tidy_labels(
        CorpusFile(
            source,
            format.name,
            split,
            reading.documents,
            tuple(reading.bad_triggers),
            (*reading.warnings, *checks.warnings(source, reading)),
            (*reading.doubts, *checks.doubts(source, format, reading)),
        ).in_splits([reading.splits.get(at, split) for at in range(len(reading.documents))])
    )


def _with_tidy_labels(file: CorpusFile) -> CorpusFile:
    """Drops labels such as "None", and makes "Attack " the same event type as "Attack"."""
    labels = file.labels()
    names = {x: tidy_type(x) for x in labels if not means_no_event(x)}
    if dropped := sorted(labels - names.keys()):
        note = f'{file.source.name}: spans labelled "{dropped[0]}" are read as having no event.'
        file = replace(file, warnings=(*file.warnings, note))
    return file if all(names.get(x) == x for x in labels) else file.relabelled(names)


def _require_same_bytes(source: Source) -> None:
    """Refuses a file that its encoding would not write back byte for byte."""
    if source.data and source.text.encode(source.encoding, "replace") != source.data:
        raise EncodingError(
            f"{source.name} would not be written back as it is in {source.encoding}. Name the "
            "exact encoding, such as utf-16-be or utf-16-le, or save the file again as UTF-8."
        )


def _only(types: frozenset[str], files: list[CorpusFile]) -> list[CorpusFile]:
    """The files with only these labels as triggers."""
    labels = sorted({label for file in files for label in file.labels()})
    if unknown := sorted(types.difference(labels)):
        raise FormatError(
            f'Nothing is labelled "{unknown[0]}". Choose the event types from: {some_of(labels)}.'
        )
    return [file.keeping(types) for file in files]

"""Finds the earlier versions of files, and the sentences that are the same in both."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection

from ed_assist.core.corpus import Sentence, sentences_of
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import CorpusFile, some_of
from ed_assist.review import ledger
from ed_assist.store import columns, corpus, moves
from ed_assist.store import files as stored_files
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database, in_parts
from ed_assist.store.files import StoredDocument, StoredFile
from ed_assist.store.moves import Move, Moves, spelling


def sentences_in(database: Database, file_ids: Iterable[int]) -> Iterator[StoredSentence]:
    """These files' sentences, a file after another, read in parts so as not to hold up verdicts."""
    for some_files in in_parts(file_ids):
        with database.read() as connection:
            ids = stored_files.sentence_ids(connection, some_files)
        yield from stored_files.read_sentences(database, ids)


def by_file(sentences: Iterable[StoredSentence]) -> defaultdict[int, list[StoredSentence]]:
    grouped = groupby(sentences, lambda sentence: sentence.source_id)
    return defaultdict(list, {file_id: list(members) for file_id, members in grouped})


def as_stored(files: Sequence[CorpusFile]) -> list[StoredSentence]:
    """The sentences of files that are not yet stored, with positions in place of ids."""
    ids, document_ids = count(), count()
    return [
        StoredSentence(next(ids), number, doc.split, doc_id, doc.id, index, at, sentence, False)
        for number, file in enumerate(files)
        for (index, doc), doc_id in zip(enumerate(file.documents), document_ids, strict=False)
        for at, sentence in enumerate(doc.sentences)
    ]


def is_namesake(stored: StoredFile, file: CorpusFile) -> bool:
    """Whether a file has a stored one's name. Each split may have its own `data.jsonl`."""
    name, new = stored.name.casefold(), file.source.name.casefold()
    return name == f"{file.split}/{new}" or (name == new and file.split is stored.given_split)


def earlier_versions(
    database: Database,
    files: Sequence[CorpusFile],
    checksums: Sequence[str],
    stored: Sequence[StoredFile],
) -> dict[int, StoredFile]:
    """For each file's position, the stored file with the same bytes, name or text, if any."""
    by_checksum = {x.checksum: x for x in stored}
    by_name = {x.name.casefold(): x for x in stored}
    unclaimed, versions = {x.id: x for x in stored}, dict[int, StoredFile]()

    def claim(at: int, version: StoredFile | None) -> None:
        if version and at not in versions and unclaimed.pop(version.id, None):
            versions[at] = version

    for at, checksum in enumerate(checksums):
        claim(at, by_checksum.get(checksum))
    for at, file in enumerate(files):
        for name in (f"{file.split}/{file.source.name}", file.source.name):
            if (version := by_name.get(name.casefold())) and is_namesake(version, file):
                claim(at, version)
    others = {at: file for at, file in enumerate(files) if at not in versions}
    return versions | (_copies(database, others, unclaimed) if others and unclaimed else {})


def unchanged(
    database: Database,
    files: Sequence[CorpusFile],
    checksums: Sequence[str],
    earlier: Mapping[int, StoredFile],
) -> list[int]:
    """The positions of the files that have been read just as their earlier versions were."""
    alike = {
        at: old
        for at, old in earlier.items()
        if (old.checksum, old.options) == (checksums[at], files[at].source.options)
        and (not files[at].is_split_chosen or old.splits == (files[at].split,))
    }
    stored = by_file(sentences_in(database, (old.id for old in alike.values())))
    return [
        at
        for at, old in alike.items()
        if [x.sentence for x in stored[old.id]] == sentences_of(files[at].documents)
    ]


def _copies(
    database: Database, files: Mapping[int, CorpusFile], stored: Mapping[int, StoredFile]
) -> dict[int, StoredFile]:
    """For each file's key, the stored file that has mostly the same text, if any."""
    texts = {key: _hashes(file.documents.sentences()) for key, file in files.items()}
    # A text that several of the files have counts for the last.
    keys = np.repeat(list(texts), [len(x) for x in texts.values()])[::-1]
    all_texts, first = np.unique(np.concatenate(list(texts.values()))[::-1], return_index=True)
    owners, originals = pd.Series(keys[first], all_texts), dict[int, StoredFile]()
    for file_id, members in groupby(sentences_in(database, stored), lambda x: x.source_id):
        stored_texts = _hashes(x.sentence for x in members)
        shared = Counter(owners.reindex(stored_texts).dropna().astype(int))
        for key, number in shared.most_common(1):
            if 2 * number > max(len(stored_texts), len(texts[key])):
                originals[key] = stored[file_id]
    return originals


def _hashes(sentences: Iterable[Sentence]) -> NDArray[np.int64]:
    """A number for each different text. A set of them would take ten times the memory."""
    return np.unique(np.fromiter((hash(spelling(x)) for x in sentences), np.int64))


class _Context(NamedTuple):
    """What a sentence can be recognised by."""

    stored: StoredSentence
    file: int  # the same for a file and its earlier version
    text: str
    before: str
    after: str
    whole: int  # a hash of its document's text


#: Ways to recognise a sentence, the surest first. A document's name may be only its number in the
#: file, and so counts for less than its text.
_KEYS: Sequence[Callable[[_Context], Hashable]] = (
    lambda x: (x.file, x.stored.document, x.whole, x.stored.split),
    lambda x: (x.file, x.stored.document, x.whole),
    lambda x: (x.file, x.whole),
    lambda x: (x.file, x.stored.document, x.before, x.after),
    lambda x: (x.file, x.stored.document, x.before),
    lambda x: (x.file, x.stored.document, x.after),
    lambda x: (x.file, x.stored.document),
    lambda x: (x.before, x.after),
    lambda x: x.file,
    lambda x: None,
)


def _contexts(files: Mapping[int, Sequence[StoredSentence]]) -> Iterator[_Context]:
    for file, sentences in files.items():
        for _, group in groupby(sentences, lambda sentence: sentence.document_id):
            members = list(group)
            texts = ("", *(spelling(x.sentence) for x in members), "")
            whole = hash(texts)
            for at, stored in enumerate(members):
                yield _Context(stored, file, texts[at + 1], texts[at], texts[at + 2], whole)


def match(
    old: Mapping[int, Sequence[StoredSentence]], new: Mapping[int, Sequence[StoredSentence]]
) -> dict[int, Move]:
    """Pairs old and new sentences that have the same text, each at most once.

    A file and its earlier version have the same key. Where a text occurs several times, its
    document and its neighbours decide, and then the order.
    """
    olds, news, matched = list(_contexts(old)), list(_contexts(new)), dict[int, Move]()
    for key in _KEYS:
        waiting = defaultdict[Hashable, deque[StoredSentence]](deque)
        for context in olds:
            waiting[context.text, key(context)].append(context.stored)
        unmatched = []
        for context in news:
            if alike := waiting.get((context.text, key(context))):
                earlier = alike.popleft()
                matched[earlier.id] = Move(earlier, context.stored)
            else:
                unmatched.append(context)
        olds, news = [x for x in olds if x.stored.id not in matched], unmatched
    return matched


@dataclass(frozen=True)
class NewFile:
    """A file to be stored, with its earlier versions in the project, the latest first."""

    file: CorpusFile
    name: str
    versions: Sequence[StoredFile] = ()
    #: What each document was in the latest version, if it takes its split from there.
    earlier_documents: Sequence[StoredDocument | None] = ()


def plan_moves(database: Database, new_files: Sequence[NewFile]) -> dict[int, Move]:
    """Where the sentences of earlier versions go. The new ones are numbered by `as_stored`.

    A sentence that the latest version lacks may take its verdicts from one before it.
    """
    old = by_file(sentences_in(database, (x.id for new in new_files for x in new.versions)))
    new = by_file(as_stored([x.file for x in new_files])) if old else {}
    moved = dict[int, Move]()
    for age in range(max((len(x.versions) for x in new_files), default=0)):
        taken = {move.new.id for move in moved.values()}
        of_age = {at: old[x.versions[age].id] for at, x in enumerate(new_files) if x.versions[age:]}
        moved |= {k: move for k, move in match(of_age, new).items() if move.new.id not in taken}
    return moved


def with_earlier_splits(
    database: Database, new_files: Sequence[NewFile], planned: Moves
) -> list[NewFile]:
    """The files with their documents in the splits that they have been moved or drawn into."""
    documents, its_moves = defaultdict(list), defaultdict(list)
    with database.read() as connection:
        for document in stored_files.documents(connection, [x.id for x in latest(new_files)]):
            documents[document.source_id].append(document)
    for move in planned.values():
        its_moves[move.old.source_id, move.new.source_id].append(move)
    placed = list(new_files)
    for at, new in enumerate(new_files):
        if new.versions and not new.file.is_split_chosen:
            earlier = new.versions[0]
            was = _earlier_documents(new.file, documents[earlier.id], its_moves[earlier.id, at])
            file = _in_splits_of(database, new.file, earlier, was)
            placed[at] = replace(new, file=file, earlier_documents=was)
    return placed


def latest(new_files: Iterable[NewFile]) -> list[StoredFile]:
    """The latest earlier version of each file that has one."""
    return [new.versions[0] for new in new_files if new.versions]


def _earlier_documents(
    file: CorpusFile, earlier: Sequence[StoredDocument], its_moves: Iterable[Move]
) -> list[StoredDocument | None]:
    """Each document's earlier version, found by its sentences or else by its name."""
    sources = {x.new.document_position: earlier[x.old.document_position] for x in its_moves}
    followed = set(sources.values())
    rewritten = {document.name: document for document in earlier if document not in followed}
    return [sources.get(at, rewritten.get(x.id)) for at, x in enumerate(file.documents)]


def _in_splits_of(
    database: Database, file: CorpusFile, earlier: StoredFile, was: Sequence[StoredDocument | None]
) -> CorpusFile:
    """The file with its documents in their earlier splits, unless its split column changed."""
    if len(set(file.documents.splits)) > 1:
        with database.read() as connection:
            source = stored_files.source(connection, earlier)
        column = FORMATS[earlier.format].read(source).splits
        splits = [
            old.split if old and column.get(old.position) is new.split else new.split
            for old, new in zip(was, file.documents, strict=True)
        ]
    elif earlier.withdrawn and earlier.given_split is not file.split:
        return file  # it was withdrawn from the wrong split
    else:
        splits = [old.split if old else earlier.given_split for old in was]
    return replace(file.in_splits(splits), split=earlier.given_split)


def count_verdicts(
    connection: Connection, new_files: Sequence[NewFile], planned: Moves
) -> tuple[int, int]:
    """How many verdicts follow, and how many of those on the latest versions cannot."""
    counts = moves.count_verdicts(
        connection, planned, [x.id for y in new_files for x in y.versions]
    )
    following = sum(number for (_, follows), number in counts.items() if follows)
    return following, sum(counts[version.id, False] for version in latest(new_files))


def follow(connection: Connection, planned: Moves, new: Sequence[StoredSentence]) -> list[str]:
    """Moves verdicts and all else to the `new` sentences, which are stored. Returns warnings."""
    into = {move.new.id: move.old for move in planned.values()}
    intact, same_files = [], {}
    for _, group in groupby(new, lambda sentence: sentence.document_id):
        members = list(group)
        olds = [into[x.id] for x in members if x.id in into and into[x.id].position == x.position]
        if len(olds) == len(members) and len({x.document_id for x in olds}) == 1:
            intact.append(Move(olds[0], members[0]))
    for file_id, members in by_file(new).items():
        if all(x.id in into and into[x.id].sentence == x.sentence for x in members):
            same_files[into[members[0].id].source_id] = file_id
    ledger.resettle(connection, moves.carry_out(connection, planned))
    moves.extend_scans(connection, intact, same_files)
    if not (reopened := moves.move_link_settings(connection, planned, intact)):
        return []
    return [
        "Documents with other text or events, whose links no longer count as fully annotated: "
        f"{some_of(reopened)}. You can mark them as full again on the Links page."
    ]


def follow_draw(connection: Connection, new_files: Mapping[int, NewFile]) -> None:
    """Lets a draw of splits be undone for the documents of these stored files, given by id."""
    if draw := stored_files.last_draw(connection):
        for new in stored_files.documents(connection, new_files):
            earlier = new_files[new.source_id].earlier_documents
            if earlier and (old := earlier[new.position]) and old.id in draw:
                draw[new.id] = draw[old.id]
        stored_files.set_last_draw(connection, draw)


def moves_since(connection: Connection, sentence_ids: Iterable[int]) -> dict[int, Move]:
    """The move of each of these sentences whose file has been replaced.

    A browser may still hold cards, and unsent verdicts, from before.
    """
    if not columns.any_withdrawn(connection):
        return {}
    stale = [x for x in corpus.sentences_by_id(connection, sentence_ids).values() if x.withdrawn]
    present = {name: x for x, name in stored_files.names(connection).items()} if stale else {}
    pairs: dict[int, int] = {}
    for sentence in stale:
        old = stored_files.by_id(connection, sentence.source_id)
        if new_id := present.get(old.name):
            read = partial(_id_pairs, connection, old.id, new_id)
            table = columns.cached(connection, f"moves-{old.id}", columns.imports(connection), read)
            # A link's other event is in any sentence of its document.
            document = corpus.sentence_ids_of(connection, sentence.document_id)
            wanted = table["old"].isin(document if old.format == "timeml" else [sentence.id])
            pairs |= dict(table[wanted].to_numpy().tolist())
    stored = corpus.sentences_by_id(connection, [*pairs, *pairs.values()])
    return {old_id: Move(stored[old_id], stored[new_id]) for old_id, new_id in pairs.items()}


def _id_pairs(connection: Connection, old_file: int, new_file: int) -> pd.DataFrame:
    ids = stored_files.sentence_ids(connection, [old_file, new_file])
    sentences = corpus.sentences_by_id(connection, ids)
    files = by_file(sentences[x] for x in ids)
    matched = match({0: files[old_file]}, {0: files[new_file]})
    return columns.table_of(((x.old.id, x.new.id) for x in matched.values()), ["old", "new"])

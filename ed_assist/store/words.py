"""An index of the corpus's tokens, which finds a word's uses without reading the corpus.

A token's *position* is its number in the whole corpus. The index is built at its first use after an
import, and kept in the project's cache.
"""

import io
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd
from msgspec import msgpack
from numpy.typing import NDArray
from sqlalchemy import select

from ed_assist.runtime.disk import read_cache_file, write_cache_file
from ed_assist.store import columns, corpus
from ed_assist.store import tables as t
from ed_assist.store.database import Database

Integers = NDArray[np.signedinteger[Any]]
#: The form that stands before and after each sentence, so that no phrase runs across two.
BOUNDARY = ""
SENTENCES_PER_READ = 10_000
#: The corpus's language is judged from this many tokens.
LANGUAGE_SAMPLE = 2000
_build_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class WordIndex:
    """The tokens of all sentences, withdrawn ones too. A form is a token in lower case."""

    language: str
    forms: list[str]  # sorted
    lemmas: list[str]  # sorted
    lemma_of_form: Integers
    form_at: Integers  # by position
    by_form: Integers  # all positions, sorted by their forms
    form_starts: Integers  # where each form's positions start in `by_form`
    sentence_ids: Integers  # ascending
    sentence_starts: Integers  # the position of each one's first token
    document_ids: Integers  # of each sentence

    def exact(self, text: str) -> Integers:
        """The number of this form, or nothing if the corpus lacks it."""
        return np.arange(bisect_left(self.forms, text), bisect_left(self.forms, f"{text}\0"))

    def starting_with(self, prefix: str) -> Integers:
        last = f"{prefix}\U0010ffff"
        return np.arange(bisect_left(self.forms, prefix), bisect_left(self.forms, last))

    def inflections(self, text: str) -> Integers:
        """The numbers of all the forms that have this one's lemma."""
        if len(form := self.exact(text)):
            return np.flatnonzero(self.lemma_of_form == self.lemma_of_form[form[0]])
        [lemma] = _lemmas([text], self.language)
        at = bisect_left(self.lemmas, lemma)
        is_known = self.lemmas[at : at + 1] == [lemma]
        return np.flatnonzero(self.lemma_of_form == at) if is_known else form

    def positions(self, forms: Integers) -> Integers:
        """Where these forms are used, in the order of the corpus."""
        runs = [self.by_form[self.form_starts[x] : self.form_starts[x + 1]] for x in forms]
        return np.sort(np.concatenate([self.by_form[:0], *runs]), kind="stable").astype(np.int64)

    def count(self, forms: Integers) -> int:
        return int((self.form_starts[forms + 1] - self.form_starts[forms]).sum())

    def lemma_at(self, positions: Integers) -> Integers:
        return self.lemma_of_form[self.form_at[positions]]

    def positions_of(self, words: pd.DataFrame) -> Integers:
        """The position of each row's `sentence_id` and `start`."""
        rows = np.searchsorted(self.sentence_ids, words["sentence_id"].to_numpy())
        positions: Integers = self.sentence_starts[rows] + words["start"].to_numpy()
        return positions

    def words_at(self, positions: Integers) -> pd.DataFrame:
        """The `sentence_id`, `start` and `document_id` at each `position`."""
        rows = np.searchsorted(self.sentence_starts, positions, "right") - 1
        return pd.DataFrame(
            {
                "position": positions,
                "sentence_id": self.sentence_ids[rows],
                "start": positions - self.sentence_starts[rows],
                "document_id": self.document_ids[rows],
            }
        )

    def uses_of_lemmas(self, document_ids: Integers) -> Integers:
        """How often each lemma is used in these documents."""
        counts = np.diff(self.form_starts)
        is_wanted = np.isin(self.document_ids, document_ids)
        if not is_wanted.all():
            lengths = np.diff(self.sentence_starts, append=len(self.form_at))
            wanted = self.form_at[1:][np.repeat(is_wanted, lengths)]
            counts = np.bincount(wanted, minlength=len(self.forms))
        return np.bincount(self.lemma_of_form, counts).astype(np.int64)

    @cached_property
    def commonest_forms(self) -> Integers:
        """For each lemma, its form with the most uses."""
        by_uses = np.lexsort((-np.diff(self.form_starts), self.lemma_of_form))
        return by_uses[np.unique(self.lemma_of_form[by_uses], return_index=True)[1]]


def index(database: Database) -> WordIndex:
    """The project's index. Call it outside a transaction, since building it can take seconds."""
    with database.read() as connection:
        version = repr(columns.imports(connection))
    with _build_lock:
        return _cached(database, version)


@lru_cache(maxsize=2)
def _cached(database: Database, version: str) -> WordIndex:
    path = database.cache / "columns" / "words"
    if data := read_cache_file(path, version):
        arrays = dict(np.load(io.BytesIO(data)))
        return WordIndex(**msgpack.decode(arrays.pop("texts").tobytes()), **arrays)
    built = _build(database)
    arrays = dict(vars(built))
    texts = {name: arrays.pop(name) for name in ("language", "forms", "lemmas")}
    np.savez(packed := io.BytesIO(), texts=np.frombuffer(msgpack.encode(texts), np.uint8), **arrays)
    with suppress(OSError):  # a full or read-only disk costs only time
        write_cache_file(path, packed.getbuffer(), version)
    return built


def _build(database: Database) -> WordIndex:
    import py3langid  # type: ignore[import-untyped]  # slow to import, as is the lemmatizer

    number_of = defaultdict(count(1).__next__, {BOUNDARY: 0})
    numbered, sentences = [np.zeros(1, np.int32)], list[tuple[int, int, int]]()
    for rows in _sentences(database):
        tokens = chain.from_iterable([*words, BOUNDARY] for _, _, words in rows)
        numbered.append(np.fromiter(map(number_of.__getitem__, tokens), np.int32))
        sentences += ((key, document, len(words) + 1) for key, document, words in rows)
    ids, document_ids, lengths = np.array(sentences, np.int64).reshape(-1, 3).T.copy()
    forms, form_of_token = _numbered([token.lower() for token in number_of])
    form_at = form_of_token.astype(np.int32)[np.concatenate(numbered)]
    sample = form_at[:: max(1, len(form_at) // LANGUAGE_SAMPLE)]
    language, _ = py3langid.classify(" ".join(forms[x] for x in sample))
    lemmas, lemma_of_form = _numbered(_lemmas(forms, language))
    return WordIndex(
        language,
        forms,
        lemmas,
        lemma_of_form,
        form_at,
        by_form=np.argsort(form_at, kind="stable").astype(np.int32),
        form_starts=np.append(0, np.bincount(form_at).cumsum()),
        sentence_ids=ids,
        sentence_starts=1 + lengths.cumsum() - lengths,
        document_ids=document_ids,
    )


def _sentences(database: Database) -> Iterator[Sequence[tuple[int, int, list[str]]]]:
    """Each sentence's id, document and tokens, in reads too short to hold up a verdict."""
    s = t.sentences.c
    with database.read() as connection:
        last = corpus.last_sentence_id(connection)
    for first in range(0, last + 1, SENTENCES_PER_READ):
        in_part = s.id.between(first, first + SENTENCES_PER_READ - 1)
        with database.read() as connection:
            query = select(s.id, s.document_id, s.tokens).where(in_part).order_by(s.id)
            rows = connection.execute(query).all()
        yield rows


def _numbered(texts: Sequence[str]) -> tuple[list[str], Integers]:
    """The distinct texts, sorted, and each text's number among them."""
    distinct = sorted(set(texts))
    number_of = {text: number for number, text in enumerate(distinct)}
    return distinct, np.array([number_of[text] for text in texts], np.int64)


def _lemmas(forms: Sequence[str], language: str) -> list[str]:
    """Each form's lemma. In a language that the lemmatizer lacks, a form is its own lemma."""
    from simplemma import lemmatize
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    # The lemmatizer has its own codes for these.
    language = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}.get(language, language)
    if language not in SUPPORTED_LANGUAGES:
        return list(forms)
    return [lemmatize(x, language).lower() if x.isalpha() else x for x in forms]

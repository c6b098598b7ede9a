"""A word's uses in the corpus: finding them, and counting how they are labelled.

A *word* here is a lemma with all its inflected forms, and a *use* is one token.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.arrays import ranges
from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.formats.support import segmenting
from ed_assist.review import order
from ed_assist.review.feedback import Feedback
from ed_assist.store import columns, corpus, review_queue, verdicts, words
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.words import Integers, WordIndex

MAX_QUERY_LENGTH = 200
#: The word list names this many of a word's types.
TYPES_NAMED = 3


def find(index: WordIndex, query: str) -> tuple[Integers, int]:
    """The positions at which a query's matches start, and how many tokens each match has."""
    terms = terms_of(index, query)
    rarest = min(range(len(terms)), key=lambda at: index.count(terms[at]))
    starts = index.positions(terms[rarest]) - rarest
    for offset, forms in enumerate(terms):
        if offset != rarest:
            starts = starts[np.isin(index.form_at.take(starts + offset, mode="clip"), forms)]
    return starts, len(terms)


def terms_of(index: WordIndex, query: str) -> list[Integers]:
    """For each token of a query, the forms that match it."""
    if len(query) > MAX_QUERY_LENGTH:
        raise ProjectError(f"Shorten the search to {MAX_QUERY_LENGTH} characters.")
    query = query.strip().lower()
    if query and len(index.exact(query)):  # also a token with a space, a star or a quote in it
        return [index.inflections(query)]
    is_quoted = query.startswith(('"', "“")) and query.endswith(('"', "”"))
    match = index.exact if is_quoted else index.inflections
    terms = []
    for text in (query[1:-1] if is_quoted else query).split():
        if len(text) > 1 and text.endswith("*"):
            terms.append(index.starting_with(text[:-1]))
        elif len(forms := match(text)):
            terms.append(forms)
        else:  # the corpus may have it in pieces, as in "e - mail"
            spans = segmenting.tokens(text, segmenting.word_edges(text))
            terms += [match(text[start:end]) for start, end in spans]
    if not terms:
        raise ProjectError("Type a word, the start of one with a * after it, or a phrase.")
    return terms


def in_splits(connection: Connection, uses: pd.DataFrame, splits: Iterable[Split]) -> pd.DataFrame:
    """The uses in these splits, which leaves out those of withdrawn files."""
    documents = columns.documents_in(connection, splits).to_numpy()
    return uses[np.isin(uses["document_id"].to_numpy(), documents, kind="table")]


def labelled_tokens(connection: Connection, sentence_ids: Integers | None = None) -> pd.DataFrame:
    """The revised labels, of these sentences or of all, with a row for each of their tokens.

    The index is the token's `columns.word_keys`. The columns are `columns.SPAN`, `type` and
    `is_original`. A token in several labels has only the first.
    """
    original = columns.present_triggers(connection)
    if sentence_ids is not None:
        original = original[np.isin(original["sentence_id"], sentence_ids, kind="table")]
    original = original[columns.SPAN]
    before, after = corpus.corrected_triggers(connection)
    if len(before):
        as_index = pd.MultiIndex.from_frame
        original = original[~as_index(original).isin(as_index(before))]
    added = pd.concat([after, columns.fetch(connection, corpus.ACCEPTED_TRIGGERS, type_id=float)])
    labels = pd.concat(
        [original.assign(is_original=True), added.dropna().astype(int).assign(is_original=False)],
        ignore_index=True,
    )
    lengths = (labels["end"] - labels["start"]).to_numpy()
    tokens = labels.iloc[np.repeat(np.arange(len(labels)), lengths)]
    tokens = tokens.set_index(ranges(columns.word_keys(labels), lengths))
    tokens["type"] = columns.type_names(connection, tokens["type_id"].to_numpy())
    return tokens[~tokens.index.duplicated()]


def with_labels(
    connection: Connection,
    index: WordIndex,
    positions: Integers,
    splits: Collection[Split],
    length: int = 1,
) -> pd.DataFrame:
    """The uses at these positions by their `columns.word_keys`, each with its label, if any.

    A phrase of this `length` has the label of its first labelled token.
    """
    uses = in_splits(connection, index.words_at(positions), splits)
    labels = labelled_tokens(connection, uses["sentence_id"].to_numpy())
    labels = labels.rename(columns={"start": "label_start", "end": "label_end"})
    keys = labelled_keys = columns.word_keys(uses)
    for offset in range(1, length):
        labelled_keys = np.where(np.isin(labelled_keys, labels.index), labelled_keys, keys + offset)
    labels = labels[["label_start", "label_end", "type", "is_original"]].reindex(labelled_keys)
    uses = pd.concat([uses.set_axis(keys), labels.set_axis(keys)], axis=1)
    return uses.assign(is_original=uses["is_original"].eq(True))


def suggested_tokens(
    connection: Connection, feedback: Feedback, card_filter: CardFilter, scan: pd.DataFrame
) -> pd.DataFrame:
    """The undecided rows of `scan` on words that have no verdict, each with its `chance`.

    The index is the word's `columns.word_keys`, and a word's best row comes first.
    """
    rows = review_queue.undecided(connection, card_filter, scan)
    rows = rows.set_index(columns.word_keys(rows))
    rows = rows[~rows.index.isin(verdicts.judged_words(connection).index)]
    rows = rows[rows["labelled"] == 0]
    return rows.assign(chance=feedback.rate(rows)[0])


def word_list(database: Database, splits: Collection[Split], type: str | None) -> pd.DataFrame:
    """A row for each word that is labelled or suggested, those with the most expected misses first.

    `expected` and `suggested` count the uses to judge in these splits. `uses`, `labelled` and
    `types` describe the whole corpus, which shows best how the annotators treated the word.
    """
    index, feedback = words.index(database), order.recent_feedback(database)
    size = len(index.lemmas)
    with database.read(snapshot=False) as connection:
        card_filter = CardFilter(splits, [type] if type else [])
        scan = review_queue.scan_table(connection)
        queue = suggested_tokens(connection, feedback, card_filter, scan)
        labels = labelled_tokens(connection)
        present = columns.documents(connection)["id"]
    queue = queue[~queue.index.duplicated()]
    labels = labels[labels["sentence_id"] <= index.sentence_ids[-1]]  # an import may have ended
    suggested = index.lemma_at(index.positions_of(queue))
    offsets = labels.index.to_numpy() - columns.word_keys(labels)
    labelled = index.lemma_at(index.positions_of(labels) + offsets)
    table = pd.DataFrame(
        {
            "word": np.array(index.forms, dtype=object)[index.commonest_forms],
            "expected": np.bincount(suggested, queue["chance"], size),
            "suggested": np.bincount(suggested, minlength=size),
            "uses": index.uses_of_lemmas(present.to_numpy()),
            "labelled": np.bincount(labelled, minlength=size),
        }
    )
    of_type = labelled[labels["type"] == type] if type else labelled
    table = table[(table["suggested"] > 0) | (np.bincount(of_type, minlength=size) > 0)]
    table["types"] = commonest_types(labelled, labels["type"]).reindex(table.index, fill_value="")
    return table.sort_values(["expected", "labelled"], ascending=False, ignore_index=True)


def commonest_types(lemmas: Integers, types: pd.Series) -> pd.Series:
    """For each lemma, its labels' types as a text such as "Attack 31, Die 2"."""
    counts = pd.DataFrame({"lemma": lemmas, "type": types.array}).value_counts()
    named: dict[int, list[str]] = {}
    for lemma, name, count in counts[counts > 0].reset_index().itertuples(index=False):
        named.setdefault(lemma, []).append(f"{name} {count:,}")
    return pd.Series(
        {
            lemma: ", ".join(parts[:TYPES_NAMED] + ["…"] * (len(parts) > TYPES_NAMED))
            for lemma, parts in named.items()
        },
        dtype=str,
    )

"""The user's own models in a project: checks what is given, and keeps it for each retraining.

A project has at most one tagger or one set of probabilities, whose scores are in a file beside its
detectors, and any number of systems that vote.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from sqlalchemy import Connection

from ed_assist.core.arrays import Floats, Indexes, ranges
from ed_assist.core.corpus import Split
from ed_assist.errors import ScanError, choice
from ed_assist.formats import table
from ed_assist.models.triggers.own_model import PREDICTED, TYPES_PER_TOKEN, Tags, TagScores
from ed_assist.review.labels import all_sentences
from ed_assist.runtime.disk import replacing
from ed_assist.store import files, study
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import MODELS_FOLDER, Database

#: An array of [tokens, labels], or None, for each sentence: of the whole corpus, or by split.
Probabilities = Iterable[ArrayLike | None] | Mapping[str, Iterable[ArrayLike | None]]
Labels = Iterable[str] | Mapping[int, str]

FILE_PREFIX = "own-model-"
#: How far from 1 a token's probabilities may sum, since they may have been rounded.
SUM_TOLERANCE = 0.05
ORDER = "in the order train, dev, test, and within a split in the order of import"


class SuggestFrom(StrEnum):
    OWN = "own"  # the user's models alone
    BOTH = "both"
    BUILT_IN = "built-in"


@dataclass(frozen=True)
class StoredScores:
    """A model's types, by its own names for them, and its scores for a list of sentences."""

    types: tuple[str, ...]
    scores: TagScores

    def save(self, database: Database, sentences: Sequence[StoredSentence]) -> str:
        """Writes the scores of these sentences to a new file, and returns the file's name."""
        name = f"{FILE_PREFIX}{uuid4().hex}.safetensors"
        arrays = vars(self.scores) | {"keys": _keys(sentences), "sizes": sizes_of(sentences)}
        content = safetensors.numpy.save(arrays, {"types": json.dumps(self.types)})
        try:
            with replacing(database.folder / MODELS_FOLDER / name) as partial:
                partial.write_bytes(content)
        except OSError as error:
            raise ScanError(
                f"Your model's scores cannot be stored in {database.folder}: {error.strerror}. "
                "Check that the folder is writable and that the disk has room."
            ) from error
        return name

    @classmethod
    def load(
        cls, database: Database, name: str, sentences: Sequence[StoredSentence]
    ) -> "StoredScores | None":
        """A file's scores for today's sentences, or None if the file is missing or damaged.

        A sentence that a newer version of its file has moved is known by its tokens.
        """
        try:
            with safe_open(database.folder / MODELS_FOLDER / name, "numpy") as file:
                types = tuple(json.loads(file.metadata()["types"]))
                stored = TagScores(*(file.get_tensor(x.name) for x in fields(TagScores)))
                keys, sizes = file.get_tensor("keys"), file.get_tensor("sizes")
        except (OSError, SafetensorError, ValueError, KeyError):
            return None
        by_place, by_text = map(_first_positions, keys, _keys(sentences))
        positions, wanted = np.where(by_place >= 0, by_place, by_text), sizes_of(sentences)
        found, scores = np.flatnonzero(positions >= 0), TagScores.unscored(wanted.sum())
        scores.copy_from(stored, rows_of(wanted, found), rows_of(sizes, positions[found]))
        return cls(types, scores)


def _keys(sentences: Sequence[StoredSentence]) -> Indexes:
    """[2, sentences]: a hash of each sentence's tokens with its place, and one without."""

    def hashed(value: object) -> bytes:
        return hashlib.blake2b(json.dumps(value).encode(), digest_size=8).digest()

    places = [hashed((x.document, x.position, x.sentence.tokens)) for x in sentences]
    texts = [hashed(x.sentence.tokens) for x in sentences]
    return np.frombuffer(b"".join(places + texts), "<i8").reshape(2, -1)


def _first_positions(keys: Indexes, wanted: Indexes) -> Indexes:
    """For each wanted key, where `keys` first has it, or -1."""
    distinct, firsts = np.unique(keys, return_index=True)
    return np.append(firsts, -1)[pd.Index(distinct).get_indexer(pd.Index(wanted))]


def sizes_of(sentences: Iterable[StoredSentence]) -> Indexes:
    return np.array([len(x.sentence.tokens) for x in sentences], dtype=np.int64)


def rows_of(sizes: Indexes, indexes: Indexes) -> Indexes:
    """The rows of the tokens of these sentences, given the sizes of all sentences."""
    return ranges((np.cumsum(sizes) - sizes)[indexes], sizes[indexes])


def drop_others(database: Database, kept: str | None) -> None:
    """Deletes the scores of the models that came before the `kept` file's."""
    for path in (database.folder / MODELS_FOLDER).glob(f"{FILE_PREFIX}*"):
        if path.name != kept:
            path.unlink(missing_ok=True)


def is_tagger(detector: str | Path) -> bool:
    """Whether this names a Hugging Face model or its folder, rather than a saved detector."""
    path = Path(detector).expanduser()
    if path.is_dir() and not (path / "config.json").is_file():
        raise ScanError(
            f"{detector} has no config.json, so it is not a model's folder. Name the folder that "
            "save_pretrained wrote, or a file from save-detector."
        )
    could_be_name = not path.is_absolute() and len(path.parts) <= 2
    return path.is_dir() or (could_be_name and not path.exists() and path.suffix != ".safetensors")


def voting_systems(connection: Connection) -> list[study.StoredSystem]:
    """The imported systems that may propose triggers. The others are only there to be scored."""
    return [x for x in study.systems(connection) if x.kind == study.IMPORTED and x.votes]


def scores_of_system(
    system: study.StoredSystem, sentences: Sequence[StoredSentence]
) -> StoredScores:
    sizes, ids = sizes_of(sentences), pd.Index([x.id for x in sentences])
    scores = TagScores.unscored(sizes.sum())
    scores.log_odds[rows_of(sizes, np.flatnonzero(ids.isin(system.sentence_ids)))] = -PREDICTED
    predicted = system.predictions[system.predictions["sentence_id"].isin(ids)]
    predicted = predicted.groupby(["sentence_id", "start"]).head(TYPES_PER_TOKEN)
    codes, types = pd.factorize(predicted["type"].astype(str))
    firsts = (np.cumsum(sizes) - sizes)[ids.get_indexer(pd.Index(predicted["sentence_id"]))]
    cells = firsts + predicted["start"], predicted.groupby(["sentence_id", "start"]).cumcount()
    scores.types[cells], scores.log_odds[cells] = codes, PREDICTED
    scores.lengths[cells] = predicted["end"] - predicted["start"]
    return StoredScores(tuple(types), scores)


def keep_probabilities(database: Database, probabilities: Probabilities, labels: Labels) -> str:
    """Checks the probabilities against the corpus and stores them. Returns their file's name."""
    sentences, names = _in_file_order(database), _label_names(labels)
    tags, sizes = Tags(names, (x.sentence for x in sentences)), sizes_of(sentences)
    starts, scores = np.cumsum(sizes) - sizes, TagScores.unscored(sizes.sum())
    for place, index, given in _by_sentence(probabilities, sentences):
        if given is not None and (array := _checked(given, place, sentences[index], names)).size:
            rows = np.arange(starts[index], starts[index] + sizes[index])
            scores.copy_from(tags.score(array[None]), rows, slice(None))
    if not scores.is_scored.any():
        raise ScanError(f"No sentence has probabilities. Give an array for each, {ORDER}.")
    return StoredScores(tags.types, scores).save(database, sentences)


def _in_file_order(database: Database) -> list[StoredSentence]:
    """The sentences as they were imported. A table's rows may mix the documents that are stored."""
    with database.read() as connection:
        tables = [x for x in files.listed(connection) if x.format == table.FORMAT.name]
        sources = {x.id: files.source(connection, x) for x in tables}
    rows = {file_id: table.sentence_rows(source) for file_id, source in sources.items()}

    def place(x: StoredSentence) -> tuple[int, int]:
        of_file = rows.get(x.source_id)
        return x.source_id, of_file[x.document_position][x.position] if of_file else x.id

    return sorted(all_sentences(database), key=place)


def _label_names(labels: Labels) -> list[str]:
    names: list[Any] = list(labels) if isinstance(labels, Iterable) else []
    if isinstance(labels, Mapping):  # id2label, whose keys are text in a config.json
        by_number = {str(number): name for number, name in labels.items()}
        names = [by_number.get(str(number)) for number in range(len(labels))]
    if isinstance(labels, str) or not names or not all(isinstance(x, str) for x in names):
        raise ScanError(
            'labels must name each column of the probabilities, as in ["O", "B-Attack", '
            '"I-Attack"] or a model\'s id2label. They are what cleanlab calls class_names; the '
            "tokens' own labels come from the corpus."
        )
    return list(map(str, names))


def _by_sentence(
    probabilities: Probabilities, sentences: Sequence[StoredSentence]
) -> Iterator[tuple[str, int, ArrayLike | None]]:
    """Each given array, with its name for a message and the index of its sentence."""
    of_split = {x: [at for at, y in enumerate(sentences) if y.split is x] for x in Split}
    groups: list[tuple[str, str, Any, list[int]]]
    if isinstance(probabilities, Mapping):
        groups = [
            (f'probabilities["{name}"]', f"{name} has", arrays, of_split[split])
            for name, arrays in probabilities.items()
            for split in [choice(Split, name, "split")]
        ]
    else:
        counts = ", ".join(f"{len(x):,} in {split}" for split, x in of_split.items() if x)
        everything = [index for indexes in of_split.values() for index in indexes]
        groups = [("probabilities", f"the project ({counts}) has", probabilities, everything)]
    for name, owner, given, indexes in groups:
        if isinstance(given, str | Path) or not isinstance(given, Iterable):
            raise ScanError(f"{name} must be a list with an array for each sentence, {ORDER}.")
        if len(arrays := list(given)) != len(indexes):
            raise ScanError(
                f"{name} is for {len(arrays):,} sentences, but {owner} {len(indexes):,}. Give an "
                f"array of [tokens, labels], or None, for each sentence, {ORDER}. For some splits "
                'only, give a dictionary such as {"dev": arrays}.'
            )
        for position, (index, array) in enumerate(zip(indexes, arrays, strict=True)):
            yield f"{name}[{position}]", index, array


def _checked(given: ArrayLike, name: str, stored: StoredSentence, labels: Sequence[str]) -> Floats:
    """One sentence's probabilities as an array of [tokens, labels], each row summing to 1."""
    tokens = stored.sentence.tokens

    def refusal(problem: str) -> ScanError:
        place = f'{stored.split}, document "{stored.document}", sentence {stored.position}'
        return ScanError(f'{name} ({place}: "{stored.sentence.text(0, 8)}") {problem}')

    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise refusal(
            "is not a table of numbers with rows of one length. Give a NumPy array or nested "
            "lists; for a tensor, call .detach().float().cpu().numpy()."
        ) from error
    if not tokens and not array.size:
        return array
    if array.ndim != 2 or array.shape[1] != len(labels):
        raise refusal(
            f"has the shape {array.shape}, but needs ({len(tokens)}, {len(labels)}): a row for "
            "each token, and a column for each of the labels."
        )
    if len(array) != len(tokens):
        raise refusal(
            f"has {len(array):,} rows, but the sentence has {len(tokens):,} tokens. Give one row "
            f"for each token, without word pieces or padding, and the sentences {ORDER}."
        )
    sums = array.sum(axis=1, keepdims=True)
    softmax_advice = "If these are logits or log-probabilities, apply a softmax to each row."
    for is_wrong, problem, advice in (
        (~np.isfinite(array), "NaN or infinity", "Give None for a sentence that has no scores."),
        ((array < 0) | (array > 1 + SUM_TOLERANCE), "a value outside 0 to 1", softmax_advice),
        (abs(sums - 1) > SUM_TOLERANCE, "a row that does not sum to 1", softmax_advice),
    ):
        if is_wrong.any():
            token = int(is_wrong.any(axis=1).argmax())
            raise refusal(f'has {problem} at token {token}, "{tokens[token]}". {advice}')
    normalized: Floats = array / sums
    return normalized

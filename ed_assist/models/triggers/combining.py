"""Joins the scores of the user's models, with or without the built-in one, into one model's.

A logistic regression on the corpus's labels weighs the models' log-odds for each word. That also
brings an overconfident tagger, or a system that says only yes or no, to the scale that the ranking
expects. The weights are bounded, or a model that has learned these labels by heart would get all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize
from scipy.special import expit

from ed_assist.core.arrays import Flags, Floats, Indexes
from ed_assist.models.triggers.config import MAX_TRIGGER_LENGTH
from ed_assist.models.triggers.data import Examples
from ed_assist.models.triggers.own_model import NO_VOTES, PREDICTED, TYPES_PER_TOKEN, OwnModel
from ed_assist.models.triggers.ranking import FITTED_MARGIN, LabelCounts, as_fitted
from ed_assist.models.triggers.sampling import Candidates, LabelScores

BUILT_IN = "ed-assist"
#: A word with lower log-odds has no chance to speak of, and is no candidate.
LEAST_LOG_ODDS = -9.0
#: A word that a model takes for a trigger keeps these log-odds, whatever the others say.
LEAST_IF_PROPOSED = -3.0
#: The built-in model's log-odds for a word that it found too unlikely to sample.
UNSAMPLED = -8.0
#: A user's model weighs at most this many equal shares. The built-in one keeps a least weight.
MOST_SHARES, LEAST_BUILT_IN_WEIGHT = 1.25, 0.4
#: The prior standard deviation of each weight and of the intercept. It matters with few labels.
WEIGHT_SPREAD = 0.3
MAX_DISAGREEMENT = 6.0
#: A card names the likeliest proposer, and any other that gives it at least this probability.
MIN_PROPOSING = 0.2
#: The chance that a trigger has the length that a model gives it.
LENGTH_TRUST = 0.9


@dataclass(frozen=True)
class ModelScores:
    """One model's scores, on the scale of log-odds."""

    name: str
    is_graded: bool
    has_type: Flags  # for each type of the scan
    of_words: Floats  # for each row, of any type; NaN where the model has not scored it
    pairs: pd.DataFrame  # `row`, `type`, `probability`, `confidence`, `votes` and `length`
    is_built_in: bool = False

    @classmethod
    def of_own(cls, model: OwnModel, examples: Examples) -> "ModelScores":
        scores, type_ids = model.scores, {name: at for at, name in enumerate(examples.types)}
        ids = np.array([*(type_ids.get(name or "", -1) for name in model.types), -1])
        types = ids[scores.types]
        rows, _ = kept = (types >= 0).nonzero()
        odds = np.exp(scores.log_odds[kept].astype(float))
        # Without a type of the project, a word is as unlikely as the model's last type for it.
        least = np.minimum(scores.log_odds[:, -1], -PREDICTED).clip(min=2 * LEAST_LOG_ODDS)
        with np.errstate(divide="ignore"):
            of_words = np.maximum(np.log(np.bincount(rows, odds, len(types))), least)
        columns = rows, types[kept], odds / (1 + odds), scores.confidence[kept].astype(float)
        pairs = _pairs(*columns, scores.votes[kept], scores.lengths[kept])
        has_type = np.isin(np.arange(len(type_ids)), ids)
        return cls(model.name, model.is_graded, has_type, of_words, pairs)

    @classmethod
    def of_built_in(
        cls, candidates: Candidates, positive_margin: float, types: int, examples: Examples
    ) -> "ModelScores":
        """`types` is the number of the scan's types, from the first, that the model has learned."""
        x, size = candidates, len(examples.sentence_of)
        log_odds = as_fitted(x.margin, positive_margin).clip(-50, 50) - FITTED_MARGIN
        of_words = np.log(np.bincount(x.rows, np.exp(log_odds), size).clip(np.exp(UNSAMPLED)))
        pairs = _pairs(x.rows, x.types, expit(log_odds), x.confidence, x.votes, x.lengths)
        has_type = np.arange(len(examples.types)) < types
        return cls(BUILT_IN, True, has_type, of_words, pairs, is_built_in=True)


def _pairs(*columns: Floats) -> pd.DataFrame:
    names = "row", "type", "probability", "confidence", "votes", "length"
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


class Combination:
    """Several models' scores as one model's `candidates`, with the margin `FITTED_MARGIN`."""

    def __init__(self, models: Sequence[ModelScores], labels: LabelCounts) -> None:
        """The built-in model, if it has a part, comes first."""
        self._models, self._examples = models, labels.examples
        self._width = len(labels.examples.types)
        said = pd.concat([x.pairs.assign(model=number) for number, x in enumerate(models)])
        said = said.assign(key=said["row"] * self._width + said["type"])
        self._said = said = said.sort_values("probability", ascending=False, kind="stable")
        of_words = self._without_abstentions()
        self._log_odds = _weigh(models, of_words, labels)
        proposed = said["row"][said["probability"] > 0.5]
        self._log_odds[proposed] = self._log_odds[proposed].clip(min=LEAST_IF_PROPOSED)

        # A card's length is its likeliest proposer's; its confidence and votes, a graded model's.
        pairs = said.groupby("key").agg(
            row=("row", "first"),
            type=("type", "first"),
            length=("length", "first"),
            probability=("probability", "sum"),
        )
        is_graded = np.array([x.is_graded for x in models])[said["model"]]
        graded = said[is_graded].drop_duplicates("key").set_index("key")
        share = pairs["probability"] / pairs.groupby("row")["probability"].transform("sum")
        log_odds = self._log_odds[pairs["row"]] + np.log(share)
        self._pairs = pairs.assign(
            margin=log_odds + FITTED_MARGIN,
            confidence=graded["confidence"].reindex(pairs.index).fillna(expit(log_odds)),
            votes=graded["votes"].reindex(pairs.index, fill_value=NO_VOTES),
        )
        likely = self._pairs[log_odds > LEAST_LOG_ODDS]
        self.candidates = Candidates(
            rows=likely["row"].to_numpy(np.int64),
            types=likely["type"].to_numpy(np.int64),
            lengths=likely["length"].to_numpy(np.int64),
            margin=likely["margin"].to_numpy(),
            spread=np.zeros(len(likely)),
            confidence=likely["confidence"].to_numpy(),
            votes=likely["votes"].to_numpy(np.int64),
        )
        #: For each candidate, whether some model takes its word for a trigger.
        self.is_proposed: Flags = likely["row"].isin(proposed).to_numpy()
        #: For each row, the signal of that name. It is 0 without the built-in model.
        self.disagreement = np.zeros(len(of_words))
        if models[0].is_built_in:
            leads = pd.DataFrame(of_words[:, 1:] - of_words[:, :1]).mean(axis=1).fillna(0)
            self.disagreement = leads.clip(-MAX_DISAGREEMENT, MAX_DISAGREEMENT).to_numpy()

    def _without_abstentions(self) -> Floats:
        """[rows, models] of log-odds. A model has no say on a word of a type that it lacks."""
        of_words = np.column_stack([x.of_words for x in self._models])
        best = self._said.drop_duplicates("row")
        for number, model in enumerate(self._models):
            of_words[best["row"][~model.has_type[best["type"]]], number] = np.nan
        return of_words

    def proposers(self, positions: Indexes) -> Iterator[list[str]]:
        """For each of these candidates, the names of the models that propose it, surest first."""
        keys = self.candidates.rows[positions] * self._width + self.candidates.types[positions]
        said = self._said[self._said["key"].isin(keys)].drop_duplicates(["key", "model"])
        said = said[(said["probability"] >= MIN_PROPOSING) | ~said.duplicated("key")]
        names: dict[int, list[str]] = {}
        for key, number in zip(said["key"].tolist(), said["model"].tolist(), strict=True):
            names.setdefault(key, []).append(self._models[number].name)
        return (names[key] for key in keys.tolist())

    def can_judge_labels(self) -> Flags:
        """For each of `Examples.open_labels`, whether a model with its type has scored it."""
        rows, types, _, _ = self._examples.open_table
        judged = [x.has_type[types] & ~np.isnan(x.of_words[rows]) for x in self._models]
        return np.asarray(np.any(judged, axis=0))

    def label_scores(self) -> LabelScores:
        """The scores on and beside the labels, in place of those that the built-in model gives."""
        examples = self._examples
        rows, types, lengths, positions = examples.open_table[:, :, None]
        starts = rows + np.hstack(np.broadcast_arrays(0, -1, 1, lengths - 1))
        beside = examples.sentence_of.take(starts, mode="wrap") == examples.sentence_of[rows]
        starts = np.where(beside & (starts >= 0) & (starts < len(self._log_odds)), starts, rows)

        def look_up(column: str, rows: Indexes, types: Indexes, default: float) -> Floats:
            keys = rows * self._width + types
            values = self._pairs[column].reindex(keys.ravel(), fill_value=default)
            return values.to_numpy().reshape(keys.shape)

        least = LEAST_LOG_ODDS + FITTED_MARGIN
        others = look_up("margin", rows, np.arange(self._width), least).clip(min=least)
        others[positions, types] = -np.inf
        rivals = np.argsort(-others, axis=1)[:, :TYPES_PER_TOKEN]
        is_length = look_up("length", starts, types, 1)[..., None] == np.arange(
            1, MAX_TRIGGER_LENGTH + 1
        )
        return LabelScores(
            positions[:, 0],
            starts,
            look_up("margin", starts, types, least).clip(min=least)[..., None],
            np.log(np.where(is_length, LENGTH_TRUST, (1 - LENGTH_TRUST) / MAX_TRIGGER_LENGTH)),
            rivals,
            np.take_along_axis(others, rivals, axis=1)[..., None],
        )


def _weigh(models: Sequence[ModelScores], of_words: Floats, labels: LabelCounts) -> Floats:
    """Each row's log-odds of starting a label. Rows that the same models scored share a fit."""
    log_odds = np.full(len(of_words), -np.inf)
    has_say = ~np.isnan(of_words)
    groups = pd.DataFrame(has_say).groupby(list(range(len(models)))).indices
    for rows in map(np.asarray, groups.values()):
        present: list[int] = np.flatnonzero(has_say[rows[0]]).tolist()
        scores = of_words[rows][:, present]
        if len(present) == 1 and models[present[0]].is_built_in:
            log_odds[rows] = scores[:, 0]
        elif present:
            # A label of a type that none of these models has says nothing of their quality.
            has_type = np.any([models[number].has_type for number in present], axis=0)
            is_label = np.isin(rows, labels.triggers[0, has_type[labels.triggers[1]]])
            known = is_label | (labels.counted & ~labels.covered)[rows]
            weights = _fit([models[number] for number in present], scores[known], is_label[known])
            log_odds[rows] = weights[0] + scores @ weights[1:]
    return log_odds


def _fit(models: Sequence[ModelScores], scores: Floats, is_label: Flags) -> Floats:
    """The intercept and the models' weights. With few labels, they stay near equal shares."""
    graded = sum(x.is_graded for x in models)
    share = 1 / (graded or len(models))
    prior = np.array([0, *(share / 2 if graded and not x.is_graded else share for x in models)])
    if not is_label.any():
        return prior
    design = np.column_stack([np.ones(len(scores)), scores])

    def cost(weights: Floats) -> tuple[float, Floats]:
        odds, pull = design @ weights, (weights - prior) / WEIGHT_SPREAD**2
        misfit = (np.logaddexp(0, odds) - is_label * odds).sum() + pull @ (weights - prior) / 2
        return misfit, design.T @ (expit(odds) - is_label) + pull

    # Alone, a model keeps some weight, so that its order is kept whatever the labels say.
    own = (0 if len(models) > 1 else 0.2), MOST_SHARES * share
    built_in = LEAST_BUILT_IN_WEIGHT, MOST_SHARES
    bounds = [(None, None), *(built_in if x.is_built_in else own for x in models)]
    best: Floats = optimize.minimize(cost, prior, jac=True, bounds=bounds).x
    return best

"""Gathers the scores of the user's own models for a scan, and runs a tagger where it has none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ed_assist.core.corpus import Split
from ed_assist.errors import ScanError
from ed_assist.formats.support.loading import some_of
from ed_assist.jobs import own_models
from ed_assist.jobs.own_models import StoredScores, SuggestFrom, rows_of, sizes_of
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.summary import Source, SourceKind
from ed_assist.models.triggers.own_model import OwnModel, Tags, TagScores, match_types
from ed_assist.models.triggers.tagger import Tagger
from ed_assist.runtime.progress import Progress
from ed_assist.store import corpus, type_changes
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database

GIVEN_MODEL = "your model"
#: A model that reproduces this many of a split's labels with this F1 has probably learned them.
LEARNED_LABELS, LEARNED_F1 = 50, 0.95
#: No corpus has more than this share of its tokens in triggers.
MOST_TRIGGERS = 0.5
LEARNED_MISSES = (
    "it has learned their misses as no triggers, and may pass over them. Use it on other "
    "text, or give out-of-sample probabilities from cross-validation."
)


@dataclass
class OwnScores:
    """The user's models that feed one scan, and what the user should know about them."""

    database: Database
    sentences: Sequence[StoredSentence]
    arguments: dict[str, Any]  # the job's; "own_scores" changes if a tagger is run
    models: list[OwnModel] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def gather(self, progress: Progress) -> Progress:
        """Fills in the lists. Returns the part of the progress bar that is left for the scan."""
        arguments, left = self.arguments, progress
        suggest_from = SuggestFrom(arguments.get("suggest_from", SuggestFrom.BOTH))
        if suggest_from is SuggestFrom.BUILT_IN:
            return left
        file = arguments.get("own_scores")
        stored = StoredScores.load(self.database, file, self.sentences) if file else None
        if tagger := arguments.get("tagger"):
            name = Path(tagger).name if Path(tagger).is_absolute() else tagger
            if stored is None or not stored.scores.is_scored.all():
                share = 0.9 if suggest_from is SuggestFrom.OWN else 0.6
                running, left = progress.part(0, share, f"Running {name}"), progress.part(share, 1)
                stored = self._run(Tagger(tagger), name, stored, running)
            self._add(Source(name, SourceKind.TAGGER), stored)
        elif stored:
            self._add(Source(GIVEN_MODEL, SourceKind.PROBABILITIES), stored)
        elif file:
            raise ScanError(
                f"The file with your model's probabilities, {file}, is missing or damaged. Give "
                "them again, or scan with --suggest-from built-in."
            )
        with self.database.read() as connection:
            systems = own_models.voting_systems(connection)
        for system in systems:
            scores = own_models.scores_of_system(system, self.sentences)
            self._add(Source(system.name, SourceKind.SYSTEM), scores)
        if suggest_from is SuggestFrom.OWN:
            self._require_scores()
        return left

    def _run(
        self, tagger: Tagger, name: str, stored: StoredScores | None, progress: Progress
    ) -> StoredScores:
        """Scores the sentences that the tagger has not seen yet, and stores them with the rest."""
        tags = Tags(tagger.labels, (x.sentence for x in self.sentences))
        sizes = sizes_of(self.sentences)
        self._matched(name, tags.types, required=True)  # refused before the long part
        if stored is None or stored.types != tags.types:
            stored = StoredScores(tags.types, TagScores.unscored(sizes.sum()))
        new = np.unique(np.repeat(np.arange(len(sizes)), sizes)[~stored.scores.is_scored])
        sentences = [self.sentences[index].sentence for index in new]
        scores = tagger.score(sentences, tags, settings_of(self.arguments), progress)
        stored.scores.copy_from(scores, rows_of(sizes, new), slice(None))
        self.arguments["own_scores"] = stored.save(self.database, self.sentences)
        return stored

    def _matched(self, name: str, types: Sequence[str], *, required: bool) -> list[str | None]:
        """The project's names for a model's types. A project without types takes the model's."""
        with self.database.read() as connection:
            known = [x.name for x in corpus.event_types(connection)]
            matched = match_types(types, known or types, type_changes.current_names(connection))
        if required and not any(matched):
            raise ScanError(
                f"No type of {name} ({some_of(types)}) is among the project's ({some_of(known)}). "
                "Rename its labels, or add or rename types on the Event types page."
            )
        return matched

    def _add(self, source: Source, stored: StoredScores) -> None:
        is_graded = source.kind is not SourceKind.SYSTEM
        matched = self._matched(source.name, stored.types, required=is_graded)
        if unmatched := [x for x, match in zip(stored.types, matched, strict=True) if not match]:
            self.warnings.append(
                f"These types of {source.name} match none of the project's, and were left out: "
                f"{', '.join(unmatched)}."
            )
        if not any(matched) or not stored.scores.is_scored.any():
            return
        model = OwnModel(source.name, matched, stored.scores, is_graded)
        self.models.append(model)
        self.sources.append(source)
        share = (model.scores.log_odds[model.scores.is_scored, 0] > 0).mean()
        if is_graded and share > MOST_TRIGGERS:
            self.warnings.append(
                f"{share:.0%} of all words are triggers according to {source.name}. Check that its "
                "labels are named in the order of its columns."
            )
        elif learned := " and ".join(self._learned_splits(model)):
            self.warnings.append(
                f"The labels of {learned} are almost exactly what {source.name} predicts. If it "
                f"was trained on these sentences, {LEARNED_MISSES}"
            )
        elif is_graded and self.arguments.get("is_new_model"):
            self.warnings.append(
                f"If {source.name} was trained on these sentences, {LEARNED_MISSES}"
            )

    def _learned_splits(self, model: OwnModel) -> Iterator[Split]:
        sizes, scores = sizes_of(self.sentences), model.scores
        is_label = np.zeros(sizes.sum(), dtype=bool)
        for first, stored in zip(np.cumsum(sizes) - sizes, self.sentences, strict=True):
            is_label[[first + x.start for x in stored.sentence.triggers]] = True
        for split in Split:
            rows = np.repeat([x.split is split for x in self.sentences], sizes) & scores.is_scored
            labelled, predicted = is_label[rows], scores.log_odds[rows, 0] > 0
            both, either = 2 * (labelled & predicted).sum(), labelled.sum() + predicted.sum()
            if labelled.sum() >= LEARNED_LABELS and both >= LEARNED_F1 * either:
                yield split

    def _require_scores(self) -> None:
        """Without the built-in model, a sentence that no other has scored gets no suggestion."""
        if not self.models:
            raise ScanError(
                "No model of yours has scored these sentences for a type of the project. Give one, "
                "or scan with --suggest-from built-in."
            )
        is_scored = np.any([x.scores.is_scored for x in self.models], axis=0)
        sentence_of = np.repeat(np.arange(len(self.sentences)), sizes_of(self.sentences))
        if unscored := len(np.unique(sentence_of[~is_scored])):
            self.warnings.append(
                f"Sentences without scores, and so without suggestions: {unscored:,}. With "
                "--suggest-from both, the built-in model scans them."
            )

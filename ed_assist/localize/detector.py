"""The detector: one head that has learned from the train split alone."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import safetensors.torch
import torch

from ed_assist.corpus import Trigger
from ed_assist.localize.head import Head
from ed_assist.localize.sampling import token_batches
from ed_assist.localize.settings import Settings
from ed_assist.localize.training import Examples


@dataclass(frozen=True)
class Detector:
    head: Head
    types: list[str]
    settings: Settings

    @torch.no_grad()
    def predict(self, examples: Examples, indexes: Sequence[int]) -> list[tuple[int, Trigger]]:
        """Each word that scores above the no-event slot, with its best type."""
        found: list[tuple[int, Trigger]] = []
        for batch in token_batches(examples, indexes):
            places = examples.places(batch)
            features, sentence_of = examples.inputs(batch)
            scores, states = self.head.eval()(features, sentence_of)
            best, columns = scores.max(dim=1)
            rows = (best > 0).nonzero()[:, 0]
            rows = rows[best[rows].argsort(descending=True)]
            lengths = self.head.lengths(states, sentence_of, rows)
            covered: set[int] = set()
            for row, length in zip(rows.tolist(), lengths.tolist(), strict=True):
                if covered.isdisjoint(range(row, row + length)):
                    covered.update(range(row, row + length))
                    index, start = places[row]
                    found.append((index, Trigger(start, start + length, self.types[columns[row]])))
        return sorted(found)

    def to_safetensors(self) -> bytes:
        about = {"types": json.dumps(self.types), "settings": json.dumps(asdict(self.settings))}
        weights = {name: value.cpu() for name, value in self.head.state_dict().items()}
        return safetensors.torch.save(weights, about)

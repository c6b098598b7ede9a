"""Runs a Hugging Face token-classification model over sentences, with MC-Dropout."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Sentence
from ed_assist.encoding.encoder import (
    MAX_PADDING,
    PIECES_PER_BATCH,
    PIECES_PER_BATCH_ELSEWHERE,
    SAFETENSORS_ADVICE,
    Encoder,
    window_batches,
)
from ed_assist.encoding.pieces import Window
from ed_assist.errors import ScanError
from ed_assist.models.triggers.data import Examples
from ed_assist.models.triggers.own_model import Tags, TagScores
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.devices import (
    attention_for,
    best_device,
    mixed_precision,
    out_of_memory_as_scan_error,
)
from ed_assist.runtime.progress import Progress

#: A sentence is sampled only if a plain pass gives one of its unlabelled words this probability.
MIN_SAMPLED = 0.01
TOKENS_PER_STEP = 1024
NO_TAGGER_ADVICE = (
    "Name a model that AutoModelForTokenClassification has saved. To train on an encoder, use "
    "--encoder instead."
)


class Tagger(Encoder):
    """An encoder with a head that labels each token. It is loaded with the same care."""

    noun = "token classifier"

    @cached_property
    def labels(self) -> list[str]:
        kinds = self.config.architectures or []
        if kinds and not any(kind.endswith("ForTokenClassification") for kind in kinds):
            raise ScanError(
                f'"{self.name}" is a {kinds[0]}, not a token classifier. {NO_TAGGER_ADVICE}'
            )
        labels = [str(name) for _, name in sorted(self.config.id2label.items())]
        if labels == [f"LABEL_{number}" for number in range(len(labels))]:
            raise ScanError(
                f'The labels of "{self.name}" have no names, only LABEL_0 and so on. Write their '
                "names, such as O and B-Attack, under id2label in its config.json."
            )
        return labels

    @cached_property
    def _model(self) -> Any:
        revision = self._revision_with_weights()
        try:
            model, report = self._load(
                "AutoModelForTokenClassification",
                lambda: revision is not None,
                revision=revision or "main",
                output_loading_info=True,
                use_safetensors=True,
                dtype=torch.float32,
                attn_implementation=attention_for(best_device()),
            )
        except ScanError as error:
            if not self._lacks_safetensors():
                raise
            message = f'"{self.name}" has no safetensors weights.\n{SAFETENSORS_ADVICE}'
            raise ScanError(message) from error
        if missing := sorted(report["missing_keys"]):  # transformers would leave these at random
            raise ScanError(f'The weights of "{self.name}" lack {missing[0]}. {NO_TAGGER_ADVICE}')
        return model.to(best_device())

    @out_of_memory_as_scan_error()
    @torch.no_grad()
    def score(
        self, sentences: Sequence[Sentence], tags: Tags, settings: Settings, progress: Progress
    ) -> TagScores:
        """The scores of all the sentences' tokens. A model without dropout gets no votes."""
        torch.manual_seed(settings.seed)
        has_dropout = any(isinstance(x, torch.nn.Dropout) and x.p for x in self._model.modules())
        examples = Examples(sentences, ())
        starts, lengths = examples.starts, examples.lengths
        scores = TagScores.unscored(lengths.sum())

        def score_some(indexes: Indexes, samples: int, part: Progress) -> None:
            self._model.train(samples > 0)
            done = 0
            for some in examples.chunks(indexes, TOKENS_PER_STEP):
                texts = [sentences[index].tokens for index in some]
                for index, passes in zip(some, self._passes(texts, samples or 1), strict=True):
                    rows = starts[index] + np.arange(lengths[index])
                    scores.copy_from(tags.score(passes, sampled=samples > 0), rows, slice(None))
                done += lengths[some].sum()
                part(done / lengths[indexes].sum())

        def is_in_doubt(index: int) -> bool:
            best = scores.confidence[starts[index] : starts[index] + lengths[index], 0].copy()
            for label in sentences[index].triggers:
                best[label.start : label.end] = 0
            return bool(best.max() >= MIN_SAMPLED)

        by_length = np.argsort(lengths, kind="stable")[(lengths == 0).sum() :]
        plain_share = 1 / (1 + has_dropout * settings.samples / 2)
        score_some(by_length, 0, progress.part(0, plain_share))
        if has_dropout:
            in_doubt = np.fromiter(filter(is_in_doubt, by_length), np.int64)
            score_some(in_doubt, settings.samples, progress.part(plain_share, 1))
        return scores

    def _passes(self, texts: Sequence[Sequence[str]], count: int) -> list[Floats]:
        """Each text's probabilities, as [count, tokens, labels].

        A token has those of its first piece, which is the one that taggers are trained on.
        """
        windows = list(self.splitter.windows(texts))
        rows = np.concatenate([window.rows for window in windows])
        sizes = np.array([len(window.rows) for window in windows])
        places = dict(zip(map(id, windows), np.cumsum(sizes) - sizes, strict=True))
        of_pieces = np.zeros((count, len(rows), len(self.labels)), np.float32)
        budget = PIECES_PER_BATCH.get(self._model.device.type, PIECES_PER_BATCH_ELSEWHERE)
        for batch in window_batches(
            sorted(windows, key=lambda w: -len(w.pieces)), budget, MAX_PADDING
        ):
            for number in range(count):
                for window, of_window in zip(batch, self._probabilities(batch), strict=True):
                    first = places[id(window)]
                    of_pieces[number, first : first + len(window.rows)] = of_window[window.core]
        of_tokens = of_pieces[:, np.unique(rows, return_index=True)[1]]
        return np.split(of_tokens, np.cumsum([len(tokens) for tokens in texts])[:-1], axis=1)

    def _probabilities(self, batch: list[Window]) -> Floats:
        """[windows, pieces, labels], with every window padded to the first's length."""
        width, device = len(batch[0].pieces), self._model.device
        ids = [w.pieces + [self.splitter.padding] * (width - len(w.pieces)) for w in batch]
        mask = torch.arange(width) < torch.tensor([[len(w.pieces)] for w in batch])
        with mixed_precision(device):
            logits = self._model(
                input_ids=torch.tensor(ids, device=device), attention_mask=mask.long().to(device)
            ).logits
        if not logits.isfinite().all():
            raise ScanError(f'"{self.name}" gives scores that are not numbers. Check its weights.')
        probabilities: Floats = logits.float().softmax(dim=2).cpu().numpy()
        return probabilities

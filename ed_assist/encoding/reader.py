"""Runs an encoder over sentences, and gives one vector for each token."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.pieces import Window
from ed_assist.runtime.devices import mixed_precision

PIECES_PER_RUN = {"cpu": 1024, "cuda": 16384}
PIECES_PER_RUN_ELSEWHERE = 4096
#: A run ends where its windows would be padded by more than this factor, which a CPU pays for.
MOST_PADDING = 1.5


class Reader(nn.Module):
    def __init__(self, encoder: Encoder, depths: Sequence[float]) -> None:
        """`depths` names the layers whose states are joined, as shares of all the layers."""
        super().__init__()
        config = encoder.config
        self._layers = sorted({max(1, round(depth * config.num_hidden_layers)) for depth in depths})
        self._splitter = encoder.splitter
        self.model = encoder.new_model(self._layers[-1])
        # Few of the vocabulary's rows would be touched, and they are much of the model.
        self.model.get_input_embeddings().requires_grad_(requires_grad=False)
        self.size: int = config.hidden_size * len(self._layers)

    def forward(
        self,
        texts: Sequence[Sequence[str]],
        prompts: Sequence[str] | None = None,
        *,
        portions: int = 1,
        report: Callable[[float], None] = lambda share: None,
    ) -> tuple[Tensor, Tensor]:
        """Each token's mean over its pieces, and each text's piece just before the sentence."""
        windows = sorted(self._splitter.windows(texts, prompts), key=lambda w: -len(w.pieces))
        device = self.model.device
        words = torch.zeros(sum(map(len, texts)), self.size, device=device)
        marks = torch.zeros(len(texts), self.size, device=device)
        done, total = 0, sum(len(window.pieces) for window in windows)
        budget = PIECES_PER_RUN.get(device.type, PIECES_PER_RUN_ELSEWHERE) // portions
        for run in _runs(windows, budget, MOST_PADDING if device.type == "cpu" else torch.inf):
            states = self._states(run)
            width = len(run[0].pieces)
            kept = [n * width + at for n, w in enumerate(run) for at in range(width)[w.kept]]
            marked = [n * width + max(0, w.text_start - 1) for n, w in enumerate(run)]
            rows = [row for window in run for row in window.rows]
            words.index_add_(0, self._tensor(rows), states.index_select(0, self._tensor(kept)))
            marks.index_add_(0, self._tensor([w.text for w in run]), states[self._tensor(marked)])
            done += sum(len(window.pieces) for window in run)
            report(done / total)
        rows = [row for window in windows for row in window.rows]
        return self._means(words, rows), self._means(marks, [w.text for w in windows])

    def _states(self, run: list[Window]) -> Tensor:
        """A row for each piece of each window, padded to the longest."""
        width = len(run[0].pieces)
        ids = [w.pieces + [self._splitter.padding] * (width - len(w.pieces)) for w in run]
        places = self._tensor(list(range(width)))
        inputs = {
            "input_ids": self._tensor(ids),
            "attention_mask": (places < self._tensor([[len(w.pieces)] for w in run])).long(),
        }
        if self._splitter.has_segments and run[0].text_start > 1:
            inputs["token_type_ids"] = (
                places >= self._tensor([[w.text_start] for w in run])
            ).long()
        with mixed_precision(self.model.device):
            states = self.model(**inputs, output_hidden_states=True).hidden_states
        # Scales differ widely between encoders; one learning rate must suit them all.
        layers = [states[layer].float().flatten(0, 1) for layer in self._layers]
        return torch.cat([layer_norm(layer, layer.shape[-1:]) for layer in layers], dim=1)

    def _means(self, sums: Tensor, rows: list[int]) -> Tensor:
        return sums.div_(self._tensor(rows).bincount(minlength=len(sums)).clamp(min=1)[:, None])

    def _tensor(self, values: list[int] | list[list[int]]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.model.device)


def _runs(windows: list[Window], budget: int, most_padding: float) -> Iterator[list[Window]]:
    """Of windows that come longest first."""
    run: list[Window] = []
    for window in windows:
        width = len(run[0].pieces) if run else 0
        if run and ((len(run) + 1) * width > budget or width > most_padding * len(window.pieces)):
            yield run
            run = []
        run.append(window)
    if run:
        yield run

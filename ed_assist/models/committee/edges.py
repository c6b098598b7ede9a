"""The graph of each sentence: its parse where the corpus has one, else the encoder's attention."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ed_assist.core.arrays import Indexes
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.pieces import Window
from ed_assist.models.triggers.examples import Examples
from ed_assist.runtime.devices import best_device
from ed_assist.runtime.progress import Progress

EDGES_PER_WORD = 2
#: Lower layers attend to neighbours, and higher ones cost more.
DEPTH = 1 / 3
WINDOWS_PER_RUN = 16


def edges_of(
    examples: Examples, encoder: Encoder, parses: Mapping[int, Sequence[int]], progress: Progress
) -> Indexes:
    """[rows, edges]: tokens of the same sentence. `parses` has heads, by a sentence's index."""
    own = np.arange(len(examples.sentence_of)) - examples.starts[examples.sentence_of]
    edges = own[:, None].repeat(EDGES_PER_WORD, axis=1)
    for index, heads in parses.items():
        edges[examples.starts[index] :][: len(heads)] = np.array(heads)[:, None]
    unparsed = [index for index in range(len(examples.sentences)) if index not in parses]
    if not unparsed:
        return edges
    model = encoder.new_model(max(1, round(DEPTH * encoder.config.num_hidden_layers)))
    model.set_attn_implementation("eager")  # the others do not give their weights
    model.to(best_device()).eval()
    texts = [examples.sentences[index].tokens for index in unparsed]
    rows_in_corpus = examples.batch(np.array(unparsed)).rows
    windows = sorted(encoder.splitter.windows(texts), key=lambda each: -len(each.pieces))
    for first in range(0, len(windows), WINDOWS_PER_RUN):
        run = windows[first : first + WINDOWS_PER_RUN]
        for window, weights in zip(run, _attention(model, run), strict=True):
            rows, starts = np.unique(rows_in_corpus[window.rows], return_index=True)
            by_word = weights[window.kept, window.kept].numpy()
            by_word = np.add.reduceat(np.add.reduceat(by_word, starts, axis=0), starts, axis=1)
            np.fill_diagonal(by_word, -1)
            strongest = np.argsort(-by_word, axis=1)[:, :EDGES_PER_WORD]
            edges[rows, : strongest.shape[1]] = own[rows][strongest]
        progress(first / len(windows))
    return edges


@torch.no_grad()
def _attention(model: torch.nn.Module, run: Sequence[Window]) -> torch.Tensor:
    """[windows, pieces, pieces], of the last layer's most attentive head."""
    pieces = [torch.tensor(each.pieces, device=best_device()) for each in run]
    ids = torch.nn.utils.rnn.pad_sequence(pieces, batch_first=True)
    mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(x) for x in pieces], batch_first=True)
    weights: torch.Tensor = model(
        input_ids=ids, attention_mask=mask, output_attentions=True
    ).attentions[-1]
    return weights.amax(dim=1).cpu()

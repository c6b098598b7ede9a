"""Runs a frozen encoder's linear layers on 8-bit integers, which x86 processors multiply faster.

Each word piece and each output has a scale of its own. With one scale for a whole batch, as in
`torch.ao`, a few large values cost the others their precision, and the finder its accuracy.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ed_assist.encoding.encoder import TokenEncoder

#: Weights have 7 bits, because a processor without VNNI adds pairs of products in 16 bits.
MAX_WEIGHT, MAX_INPUT = 63, 127
#: Inputs are unsigned, and this value stands for 0.
ZERO_POINT = 128
#: MiniLM and BERT stay this close to their exact vectors. RoBERTa has huge values in a few
#: dimensions, and does not.
MIN_COSINE = 0.993
TEST_SENTENCES = (
    "The ferry left the harbour two hours after a storm had closed it on Monday .",
    "Nobody knows why she sold the shop , but her neighbours were sorry to see it go .",
)


def is_supported(device: torch.device) -> bool:
    has_avx2 = torch.cpu.get_capabilities().get("avx2", False)
    return device.type == "cpu" and has_avx2 and hasattr(torch.ops.onednn, "qlinear_pointwise")


@torch.no_grad()
def quantize(model: TokenEncoder) -> None:
    """Replaces the model's linear layers, unless that would change its vectors too much."""
    texts = [sentence.split() for sentence in TEST_SENTENCES]
    exact, _ = model(texts)
    layers = {name: x for name, x in model.named_modules() if type(x) is nn.Linear}
    for name, layer in layers.items():
        model.set_submodule(name, QuantizedLinear(layer))
    shared = exact.mean(dim=0)  # by which any two vectors would look alike
    cosine = torch.cosine_similarity(model(texts)[0] - shared, exact - shared).mean()
    if not cosine >= MIN_COSINE:
        for name, layer in layers.items():
            model.set_submodule(name, layer)


class QuantizedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()  # [outputs, inputs]
        scales = _scales(weight, MAX_WEIGHT)
        packed = torch.ops.onednn.qlinear_prepack((weight / scales).round().to(torch.int8), None)
        self._weights = packed, scales[:, 0], torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        # The conversion to integers rounds down, so a half is added.
        self._offsets = torch.full((layer.in_features,), ZERO_POINT + 0.5)

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        scales = _scales(rows, MAX_INPUT)
        shifted = torch.addcmul(self._offsets, rows, 1 / scales)
        integers = torch.from_numpy(shifted.numpy().astype(np.uint8))  # far faster than torch's own
        inputs, as_floats = (integers, 1.0, ZERO_POINT), (1.0, 0, torch.float32, "none", (), "")
        products = torch.ops.onednn.qlinear_pointwise(*inputs, *self._weights, None, *as_floats)
        torch.addcmul(self._bias, products, scales, out=products)
        return torch.unflatten(products, 0, values.shape[:-1])


def _scales(rows: Tensor, largest: int) -> Tensor:
    """For each row, the step at which its largest magnitude becomes this integer: [rows, 1]."""
    magnitudes = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
    return (magnitudes / largest).clamp(min=1e-12)

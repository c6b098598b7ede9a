"""Runs a frozen encoder's linear layers on 8-bit integers, which x86 processors multiply faster.

Each word piece and each output has a scale of its own. With one scale for a whole batch, as in
`torch.ao`, a few large values cost the others their precision, and the finder its accuracy.
"""

import torch
from torch import Tensor, nn

#: Weights have 7 bits, because a processor without VNNI adds pairs of products in 16 bits.
MAX_WEIGHT, MAX_INPUT = 63, 127
#: Inputs are unsigned, and this value stands for 0.
ZERO_POINT = 128


def is_supported(device: torch.device) -> bool:
    has_avx2 = torch.cpu.get_capabilities().get("avx2", False)
    return device.type == "cpu" and has_avx2 and hasattr(torch.ops.onednn, "qlinear_pointwise")


def quantize(model: nn.Module) -> None:
    """Replaces the model's linear layers. It can then no longer be trained."""
    for name, layer in list(model.named_modules()):
        if type(layer) is nn.Linear:
            model.set_submodule(name, QuantizedLinear(layer))


class QuantizedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()  # [outputs, inputs]
        self._scales = _scales(weight.abs(), MAX_WEIGHT)[:, 0]
        integers = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(()) if layer.bias is None else layer.bias.detach()

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        scales = _scales(buffer := rows.abs(), MAX_INPUT)
        # The conversion rounds down, so a half is added.
        integers = torch.addcdiv(torch.tensor(ZERO_POINT + 0.5), rows, scales, out=buffer).byte()
        inputs, weights = (
            (integers, 1.0, ZERO_POINT),
            (self._packed, self._scales, self._zero_points),
        )
        as_plain_floats = 1.0, 0, torch.float32, "none", (), ""
        products = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, None, *as_plain_floats)
        return torch.addcmul(self._bias, products, scales, out=products).view(
            *values.shape[:-1], -1
        )


def _scales(magnitudes: Tensor, largest: int) -> Tensor:
    """For each row, the step at which its largest magnitude becomes this integer."""
    return magnitudes.amax(dim=1, keepdim=True).div_(largest).clamp_(min=1e-12)

"""Times an encoder's layer on this machine. Needs its configuration, not its weights."""

import sys
import time
from collections.abc import Callable
from copy import deepcopy

import msgspec
import torch
import transformers

from ed_assist.encoding.encoder import Encoder
from ed_assist.errors import ScanError
from ed_assist.models.triggers.timing import Speed
from ed_assist.runtime.devices import attention_for, best_device, mixed_precision

SHAPE = 16, 32  # sentences and pieces


def measure(encoder: Encoder) -> Speed:
    device, config = best_device(), deepcopy(encoder.config)
    layers = config.num_hidden_layers
    config.update({"num_hidden_layers": 1, "vocab_size": (config.pad_token_id or 0) + 2})
    model = transformers.AutoModel.from_config(
        config, dtype=torch.float32, attn_implementation=attention_for(device)
    ).to(device)
    ids = torch.full(SHAPE, config.vocab_size - 1, device=device)

    def run(*, dropout: bool, learning: bool) -> float:
        with torch.set_grad_enabled(learning), mixed_precision(device):
            total = model.train(dropout)(input_ids=ids).last_hidden_state.square().sum()
        if learning:
            total.backward()
        return float(total.item())

    each = layers / ids.numel()
    square = torch.rand(512, 512, device=device)
    return Speed(
        device.type,
        config.hidden_size,
        reading=each * _least_seconds(lambda: run(dropout=False, learning=False)),
        sampling=each * _least_seconds(lambda: run(dropout=True, learning=False)),
        learning=each * _least_seconds(lambda: run(dropout=True, learning=True)),
        multiplying=_least_seconds(lambda: (square @ square).sum().item()) / 512**3,
    )


def _least_seconds(work: Callable[[], float]) -> float:
    times = []
    for _ in range(6):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(msgspec.json.encode(measure(Encoder(sys.argv[1]))))
    except ScanError as error:
        sys.stdout.buffer.write(msgspec.json.encode(str(error)))

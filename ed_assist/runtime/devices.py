"""Where the model runs, in what precision, and what happens when memory runs out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray

from ed_assist.errors import ScanError

Result = TypeVar("Result")


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def to_tensor(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    return torch.from_numpy(array).to(device)


def half_precision(device: torch.device) -> torch.dtype | None:
    """The type in which an encoder computes on CUDA, or None on other devices."""
    if device.type != "cuda":
        return None
    # Older cards have no bfloat16.
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU with instructions for bfloat16. Others emulate it, slowly."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = half_precision(device)
    return torch.autocast("cuda" if dtype else "cpu", dtype, enabled=dtype is not None)


def attention_for(device: torch.device) -> str | None:
    """The attention implementation to ask transformers for, or None for its own choice.

    On MPS, fused attention refuses dropout without gradients, which MC-Dropout needs.
    """
    return "eager" if device.type == "mps" else None


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an error class for it; MPS and the CPU say so in a RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in ("out of memory", "DefaultCPUAllocator")
    )


class BatchSplitter:
    """Splits a batch into twice as many parts each time that memory runs out."""

    def __init__(self) -> None:
        self._parts = 1

    def run(self, work: Callable[[int], Result], max_parts: int) -> Result:
        """Calls `work` with the number of parts until it fits. Each call must start afresh."""
        while True:
            try:
                return work(min(self._parts, max_parts))
            except (RuntimeError, MemoryError) as error:
                if self._parts >= max_parts or not is_out_of_memory(error):
                    raise
            self._parts *= 2


@contextmanager
def out_of_memory_as_scan_error() -> Iterator[None]:
    """Turns a lack of memory that smaller batches could not solve into a message for the user."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise ScanError(
            f"Memory ran out on the {best_device().type.upper()} device, and smaller batches "
            "cannot help. Close other programs, or choose a smaller encoder or the quick mode."
        ) from error

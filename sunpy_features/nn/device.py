"""Where a network runs, in which precision, and what happens when the device's memory runs out."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from sunpy_features.core.errors import InputError

__all__ = [
    "autocast",
    "choose_device",
    "full_precision",
    "has_fast_bfloat16",
    "in_batches",
    "inference",
    "is_out_of_memory",
    "naming_memory_errors",
    "place",
]


# Only CUDA's allocator raises a class of its own. MPS, the CUDA driver, cuBLAS and cuDNN raise a plain RuntimeError.
_OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC_FAILED")


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """
    Pick the device for a network.

    Parameters
    ----------
    device : str or `torch.device`, optional
        Such as ``"cpu"`` or ``"cuda:1"``. By default the first of CUDA, MPS and the CPU that is available.

    Returns
    -------
    `torch.device`
    """
    if str(device) == "cpu":  # asking after CUDA takes time, and warns if its driver is old
        return torch.device("cpu")
    # torch counts a GPU even if its driver is too old to use it.
    cuda_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": cuda_count, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in counts.items() if count]
    if device is None:
        return torch.device(available[0])
    try:
        chosen = torch.device(device)
    except RuntimeError as error:
        raise InputError(f"{device!r} is not a device. Choose from {available}, or leave `device` out.") from error
    if chosen.type == "cuda" and not cuda_count and torch.cuda.device_count():
        raise InputError(
            "torch sees a GPU but can't use it, most often because the NVIDIA driver is older than this torch needs. "
            "Update the driver, install a torch built for an older CUDA, or leave `device` out."
        )
    if (chosen.index or 0) >= counts.get(chosen.type, 0):
        raise InputError(f"This machine has no device {device!r}. Choose from {available}, or leave `device` out.")
    return chosen


def place(network: torch.nn.Module, device: torch.device) -> None:
    """
    Move a network to a device, in the layout that suits it.

    Parameters
    ----------
    network : `torch.nn.Module`
    device : `torch.device`
        The CPU and CUDA have kernels for channels-last tensors. Others keep torch's default layout.
    """
    layout = torch.channels_last if device.type in ("cpu", "cuda") else torch.contiguous_format
    with naming_memory_errors(device):
        network.to(device, memory_format=layout)  # type: ignore[call-overload]


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether ``device`` computes in bfloat16 natively, which speeds up training. Emulating it is far slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def autocast(device: torch.device, dtype: torch.dtype | None) -> AbstractContextManager[Any]:
    """
    Compute in a lower precision.

    Parameters
    ----------
    device : `torch.device`
    dtype : `torch.dtype` or `None`
        `None` changes nothing, even on a device that has no `torch.autocast`.
    """
    return nullcontext() if dtype is None else torch.autocast(device.type, dtype)


def full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Suspend `autocast` on ``device``. It is used only on the CPU and CUDA, so others need nothing."""
    return torch.autocast(device.type, enabled=False) if device.type in ("cpu", "cuda") else nullcontext()


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """Run networks on ``device`` without gradients: in half precision on CUDA, and in single precision elsewhere."""
    dtype = torch.float16 if device.type == "cuda" else None
    with torch.inference_mode(), autocast(device, dtype), naming_memory_errors(device):
        yield


def is_out_of_memory(error: BaseException) -> bool:
    """Whether ``error`` says that a device has no memory left."""
    return isinstance(error, MemoryError) or bool(isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(str(error)))


@contextmanager
def naming_memory_errors(device: torch.device) -> Iterator[None]:
    """Turn torch's ways of saying that ``device`` is full into one `MemoryError`, which gives the remedy."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise MemoryError(
            f"The device {device} ran out of memory. Stop other programs on it, or pass device='cpu' (--device cpu)."
        ) from error


def in_batches[Result](run: Callable[[Any], Result], items: Any, size: int) -> Iterator[Result]:
    """
    Run a network over items a batch at a time, and halve the batch whenever memory runs out.

    Parameters
    ----------
    run : callable
        Takes a slice of ``items``. It should return its result on the CPU, and may be called twice for one item.
    items : list, array or tensor
    size : int
        The largest batch.

    Yields
    ------
    object
        What ``run`` returned for each batch, in order.
    """
    start = 0
    while start < len(items):
        batch = items[start : start + size]
        try:
            result = run(batch)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error) or len(batch) == 1:
                raise
            size = len(batch) // 2
            continue  # leaving the handler frees the failed batch's tensors, which its traceback holds
        yield result
        start += len(batch)

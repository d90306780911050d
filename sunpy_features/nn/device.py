"""Where a network runs, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sunpy_features.core.errors import InputError

__all__ = ["choose_device", "has_fast_bfloat16", "inference"]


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
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in counts.items() if count]
    if device is None:
        return torch.device(available[0])
    try:
        chosen = torch.device(device)
    except RuntimeError as error:
        raise InputError(f"{device!r} is not a device. Choose from {available}, or leave `device` out.") from error
    if (chosen.index or 0) >= counts.get(chosen.type, 0):
        raise InputError(f"This machine has no device {device!r}. Choose from {available}, or leave `device` out.")
    return chosen


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 natively, which speeds up training. Emulating it is far slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """Run networks without gradients: in half precision on a CUDA GPU, and in single precision elsewhere."""
    with torch.inference_mode():
        if device.type == "cuda":
            with torch.autocast("cuda", dtype=torch.float16):
                yield
        else:
            yield

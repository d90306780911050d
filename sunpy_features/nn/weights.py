"""Weight files: safetensors that carry their network's architecture and their own provenance."""

import hashlib
import json
import os
import threading
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from sunpy_features.core.errors import InputError
from sunpy_features.io.atomic import atomic_path, file_hash
from sunpy_features.nn.device import place

__all__ = ["Network", "Weights", "load_weights", "save_weights"]

FORMAT_VERSION = 1
# All metadata is one JSON value: safetensors orders its keys at random, which would change the file's hash.
_KEY = "sunpy_features"
_LOADING = threading.Lock()


class Network(torch.nn.Module):
    """
    A module that can be rebuilt from its ``config``.

    A subclass sets ``Config`` to a frozen dataclass of numbers, strings and tuples, and is built from one instance.
    """

    Config: ClassVar[type]

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config


@dataclass(frozen=True)
class Weights[N: Network]:
    """
    A loaded weight file.

    Attributes
    ----------
    network : `Network`
        In evaluation mode. Callers share it, so train a `copy.deepcopy` of it.
    sha256 : str
        The file's hash.
    provenance : dict
        What the file says of its training.
    """

    network: N
    sha256: str
    provenance: dict[str, Any]


def write_tensors(
    path: Path, tensors: Mapping[str, torch.Tensor], header: Mapping[str, Any], overwrite: bool = True
) -> None:
    """
    Write tensors, a header and their checksum, so that an interruption leaves any earlier file whole.

    Parameters
    ----------
    path : `pathlib.Path`
    tensors : mapping
    header : mapping
        JSON values.
    overwrite : bool, optional
        Replace an existing file.
    """
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = json.loads(json.dumps({"format": FORMAT_VERSION, **header}))  # as a reader will find it
    metadata = {_KEY: json.dumps({**header, "checksum": _checksum(packed, header)}, sort_keys=True)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path, overwrite=overwrite) as draft:
        draft.write_bytes(safetensors.torch.save(packed, metadata))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """Read the tensors and the header that `write_tensors` wrote to ``path``, and check them."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if _KEY not in metadata:
                raise InputError(f"{path} holds another project's tensors. Use a file that sunpy-features wrote.")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        header = json.loads(metadata[_KEY])
        version = header["format"]
    except (SafetensorError, json.JSONDecodeError, KeyError) as error:
        raise InputError(f"{path} is cut short, or is not a safetensors file. Fetch or write it again.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer sunpy-features. Upgrade the package to read it.")
    checksum = header.pop("checksum", None)  # the files of release 0.1.0 have none
    if checksum is not None and checksum != _checksum(tensors, header):
        raise InputError(f"{path} is damaged: its checksum is wrong. Fetch or write it again.")
    return tensors, header


def _checksum(tensors: Mapping[str, torch.Tensor], header: Mapping[str, Any]) -> str:
    """The SHA-256 of the header, and of each tensor's name, type, shape and bytes."""
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name in sorted(tensors):
        tensor = tensors[name]
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def save_weights(
    network: Network,
    path: str | os.PathLike[str],
    provenance: Mapping[str, Any],
    *,
    half: bool = False,
    overwrite: bool = False,
) -> None:
    """
    Write a network's weights and architecture.

    Parameters
    ----------
    network : `Network`
        The network to save.
    path : path-like
        The ``.safetensors`` file to write.
    provenance : dict
        How it was trained, as JSON values.
    half : bool, optional
        Store matrices and kernels in float16, which halves the file.
    overwrite : bool, optional
        Replace an existing file.
    """
    tensors = {name: value.half() if half and value.ndim > 1 else value for name, value in network.state_dict().items()}
    header = {"network": type(network).__name__, "config": asdict(network.config), "provenance": dict(provenance)}
    write_tensors(Path(path).expanduser(), tensors, header, overwrite)


def load_weights[N: Network](
    path: str | os.PathLike[str], kind: type[N], device: str | torch.device = "cpu"
) -> Weights[N]:
    """
    Build a network from a weight file. The result is cached until the file changes.

    Parameters
    ----------
    path : path-like
        A file from `save_weights`.
    kind : type
        The `Network` subclass that the file must hold.
    device : str or `torch.device`, optional
        Where to put the network.

    Returns
    -------
    `Weights`
    """
    path = Path(path).expanduser().resolve()
    status = path.stat()
    version = (status.st_ino, status.st_mtime_ns, status.st_size)
    with _LOADING:
        return _load(path, version, kind, torch.device(device))  # type: ignore[arg-type]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


@lru_cache(maxsize=8)
def _load[N: Network](path: Path, _version: tuple[int, ...], kind: type[N], device: torch.device) -> Weights[N]:
    tensors, header = read_tensors(path)
    if (found := header.get("network", "a training checkpoint")) != kind.__name__:
        raise InputError(f"{path} holds {found}, but this method needs weights for {kind.__name__}.")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds NaN or infinite weights. Fetch or train them again.")
    try:
        # Building draws initial weights, which must not disturb the caller's random numbers.
        with torch.random.fork_rng(devices=[]):
            network = kind(kind.Config(**{name: _tuples(value) for name, value in header["config"].items()}))
        network.load_state_dict(tensors)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"The weights in {path} don't fit this version's {kind.__name__}. "
            "Use the version of sunpy-features that wrote them, or train them again."
        ) from error
    place(network, device)
    return Weights(network.eval(), file_hash(path), header["provenance"])

"""Find the file that a ``weights=`` argument means."""

import os
from pathlib import Path

from sunpy_features.core.errors import InputError
from sunpy_features.data.registry import REGISTRY

__all__ = ["resolve_weights"]

SHIPPED = Path(__file__).parent / "weights"


def resolve_weights(spec: str | os.PathLike[str] | None, *, default: str) -> Path:
    """
    Return the local file for a ``weights=`` argument.

    Parameters
    ----------
    spec : `None`, `str` or path-like
        The name of shipped weights, a name in `REGISTRY`, a URL followed by ``#sha256=`` and
        the file's hash, or a path. `None` means ``default``.
    default : `str`
        The name of the method's own weights, such as ``"cornernet-compact"``.
    """
    spec = default if spec is None else spec
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    if isinstance(spec, str):
        if spec in shipped:
            return shipped[spec]
        if spec in REGISTRY or "://" in spec:
            from sunpy_features.data.download import fetch  # brings in aiohttp, which shipped weights can do without

            return fetch(spec)
    path = Path(spec).expanduser()
    if not path.is_file():
        raise InputError(
            f"There are no weights at {str(spec)!r}. Give a .safetensors file, a URL that ends in '#sha256=<hash>', "
            f"or the name of shipped weights: {', '.join(shipped) or 'none are installed'}."
        )
    return path

"""The options that both detectors take."""

from collections.abc import Collection

from sunpy_features.core.errors import InputError

__all__ = ["check_options"]


def check_options(
    method: str, methods: Collection[str], classical: str, threshold: float | None, weights: object, device: object
) -> float:
    """Refuse options that can't work, before any image is read. ``classical`` names the method with no network."""
    if method not in methods:
        raise InputError(f"There is no method {method!r}. Choose {' or '.join(map(repr, methods))}.")
    if method == classical and (weights, device) != (None, None):
        raise InputError(f"`weights` and `device` are the network's, and method={classical!r} has none. Drop them.")
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"`threshold` is a probability, so it must lie between 0 and 1, not at {threshold}.")
    return 0.5 if threshold is None else float(threshold)

"""Operations on plain images that both detectors need."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

__all__ = [
    "EIGHT_NEIGHBOURS",
    "block_means",
    "bridge_gaps",
    "lattice",
    "long_runs",
    "pixels_at",
    "refine_rows",
    "smooth_over_gaps",
    "value_range",
]

#: Pixels that share an edge or a corner are connected.
EIGHT_NEIGHBOURS = np.ones((3, 3), dtype=bool)


def lattice(shape: tuple[int, ...], count: int = 256) -> tuple[slice, slice]:
    """
    Slices that pick evenly spread pixels.

    Parameters
    ----------
    shape : `tuple` of `int`
    count : `int`, optional
        About ``count**2`` are picked.
    """
    step = max(1, round(np.sqrt(shape[0] * shape[1]) / count))
    return slice(min(step, shape[0]) // 2, None, step), slice(min(step, shape[1]) // 2, None, step)


def value_range(image: np.ndarray) -> tuple[float, float]:
    """The least and the greatest pixel of an ``image``, less its NaNs."""
    return np.fmin.reduce(image, axis=None), np.fmax.reduce(image, axis=None)


def pixels_at(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The floats in an ``image`` at whole positions ``x`` and ``y``, and NaN outside it."""
    height, width = image.shape
    is_inside = ((x >= 0) & (x < width)) & ((y >= 0) & (y < height))
    return np.where(is_inside, image.take(y * width + x, mode="clip"), np.float32(np.nan))


def block_means(image: np.ndarray, block: int | tuple[int, int]) -> np.ndarray:
    """
    Average blocks of pixels. It is several times faster than `skimage.measure.block_reduce`.

    Parameters
    ----------
    image : `numpy.ndarray`
        Floats. A block with a NaN gives NaN, and incomplete blocks at the far edges are dropped.
    block : `int` or `tuple` of `int`
        A block's side, or its height and width.
    """
    high, wide = (block, block) if isinstance(block, int) else block
    if high == wide == 1:
        return image
    height, width = image.shape[0] // high, image.shape[1] // wide
    rows = image[: height * high].reshape(height, high, image.shape[1]).sum(axis=1)
    columns = [rows[:, start : width * wide : wide] for start in range(wide)]
    return sum(columns[1:], columns[0]) / np.float32(high * wide)


def refine_rows(coarse: np.ndarray, step: int, count: int) -> np.ndarray:
    """
    Interpolate linearly between the rows of a coarse image.

    Parameters
    ----------
    coarse : `numpy.ndarray`
        Floats.
    step : `int`
        How many rows of the result lie from one of its rows to the next.
    count : `int`
        The rows of the result, which must end before the last coarse one.
    """
    below, part = np.divmod(np.arange(count), step)
    return coarse[below] + (coarse[below + 1] - coarse[below]) * (part / step).astype(np.float32)[:, None]


def smooth_over_gaps(
    image: np.ndarray, known: np.ndarray, blur: Callable[[np.ndarray], np.ndarray], prior_weight: float = 1e-12
) -> np.ndarray:
    """
    Blur an image from its known pixels alone (normalised convolution).

    Parameters
    ----------
    image : `numpy.ndarray`
        Floats. The unknown pixels may hold anything.
    known : `numpy.ndarray`
        Booleans.
    blur : callable
        A linear filter whose weights sum to 1.
    prior_weight : `float`, optional
        The result falls to zero where the known pixels have less than this share of the filter's weight.
    """
    return blur(np.where(known, image, 0)) / (blur(known.astype(image.dtype)) + prior_weight)


def bridge_gaps(image: np.ndarray, reach: int) -> np.ndarray:
    """
    Fill gaps in a small image, such as lost rows, from the nearest pixels.

    Parameters
    ----------
    image : `numpy.ndarray`
        Floats, with NaN in the gaps.
    reach : `int`
        A hole wider than twice this many pixels stays.
    """
    missing = np.isnan(image)
    if missing.all() or not missing.any():
        return image
    distance, nearest = ndimage.distance_transform_edt(missing, return_indices=True)
    hole = ndimage.binary_dilation(distance > reach, EIGHT_NEIGHBOURS, iterations=reach) & missing
    return np.where(hole, np.nan, image[tuple(nearest)])


def long_runs(mask: np.ndarray, length: int) -> np.ndarray:
    """
    Keep the long, unbroken runs down the columns of a mask, by which padding and lost rows are found.

    Parameters
    ----------
    mask : `numpy.ndarray`
        Booleans.
    length : `int`
        Rows are tested in blocks of this many. A shorter run is never kept, and one twice as long always is.
    """
    count = len(mask) // length
    whole = mask[: count * length : length].copy(order="K")
    for row in range(1, length):  # a few rows rule out most blocks
        whole &= mask[row : count * length : length]
        if not whole.any():
            return np.zeros(mask.shape, bool, "F" if mask.flags.fnc else "C")  # to mix two layouts is slow
    blocks = np.pad(mask, ((0, (count + 1) * length - len(mask)), (0, 0))).reshape(count + 1, length, -1)
    whole = np.pad(whole, ((1, 2), (0, 0)))[:, None]
    from_above = whole[:-2] & np.logical_and.accumulate(blocks, axis=1)
    from_below = whole[2:] & np.logical_and.accumulate(blocks[:, ::-1], axis=1)[:, ::-1]
    return (whole[1:-1] | from_above | from_below).reshape(-1, mask.shape[1])[: len(mask)]

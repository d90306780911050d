"""Scoring a frame of any size in overlapping tiles."""

from collections.abc import Callable
from itertools import product
from math import ceil

import numpy as np

from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.prepare.resampling import interpolate, resize, working_zoom

__all__ = ["score_in_tiles"]

# In working pixels. The overlap spans most of what the network sees around a point, and two tiles span 2,048.
TILE, OVERLAP = 1104, 144
STRIDE = 16  # the network's largest
ANCHOR_RANGE = 0.3  # Pixels within this many standard deviations of the brightest one may be the anchor.


def score_in_tiles(
    photosphere: Photosphere,
    score: Callable[[np.ndarray], np.ndarray],
    coarseness: float = 1.0,
    side: int = TILE,
    border: int = 0,
) -> np.ndarray:
    """
    Score normalised tiles at the working scale, and blend the results on the input's grid.

    Parameters
    ----------
    photosphere : `~sunpy_features.mbp.prepare.photosphere.Photosphere`
        The frame.
    score : callable
        From a tile to a number between 0 and 1 for each of its pixels.
    coarseness : float, optional
        Work with pixels that are this many times larger than usual.
    side : int, optional
        About the most working pixels along a tile's side, less its border.
    border : int, optional
        The least number of blank working pixels to put beyond the frame's edges.

    Returns
    -------
    `numpy.ndarray`
        The scores, which are 0 where the frame can't be searched.
    """
    image, searched = photosphere.pixels
    zooms = [working_zoom(km / coarseness) for km in photosphere.km_per_pixel]
    anchor = _brightest_place(photosphere)
    result = np.zeros(image.shape, np.float32)
    for (rows, row_weights), (columns, column_weights) in product(
        *(_spans(length, zoom, side, border) for length, zoom in zip(image.shape, zooms, strict=True))
    ):
        if searched[rows, columns].any():
            tile, places = _cut_tile(image, (rows, columns), anchor, zooms, border)
            scores = interpolate(score(tile), *places)
            scores *= row_weights[:, None]
            scores *= column_weights
            result[rows, columns] += scores
    result *= searched
    return np.clip(result, 0, 1, out=result)


def _brightest_place(photosphere: Photosphere) -> tuple[int, int]:
    """
    Where a small square is brightest in the pixels as they were given, which no crop changes.

    The normalised ones settle a tie between saturated squares.
    """
    data, missing = photosphere.data, photosphere.missing
    top = data.max(where=~missing, initial=-np.inf) if missing.any() else data.max()
    rows, columns = divmod(np.flatnonzero(data > top - ANCHOR_RANGE * photosphere.contrast), data.shape[1])
    dy, dx = np.mgrid[-3:4, -3:4].reshape(2, -1, 1)
    y, x = np.clip(rows + dy, 0, data.shape[0] - 1), np.clip(columns + dx, 0, data.shape[1] - 1)
    is_seen = (y == rows + dy) & (x == columns + dx) & ~missing[y, x]
    total = data[y, x].sum(axis=0, dtype=float, where=is_seen)
    best = np.lexsort((photosphere.pixels[0][rows, columns], total, is_seen.all(axis=0)))[-1]
    return int(rows[best]), int(columns[best])


def _cut_tile(
    image: np.ndarray, part: tuple[slice, slice], anchor: tuple[int, int], zooms: list[float], border: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """
    Resample a part of an image, grown to whole strides from the anchor. Also give its rows' and columns' places there.

    A network's result changes a little with where its strides fall. Tying them to a feature on the Sun, and not to the
    frame's corner, gives a frame and its cutouts the same result.
    """
    start, stop = np.array([(span.start, span.stop) for span in part]).T
    stride = STRIDE / np.array(zooms)  # in the image's pixels
    first = np.floor((start - anchor) / stride - (start == 0) * border / STRIDE)
    last = np.ceil((stop - anchor) / stride + (stop == image.shape) * border / STRIDE)
    low, high = anchor + first * stride, anchor + last * stride
    outer = np.array([np.floor(low), np.ceil(high)], int)
    inner = np.clip(outer, 0, image.shape)
    # Beyond the frame the image is 0, as it is in missing data.
    source = np.pad(image[tuple(map(slice, *inner, strict=True))], np.abs(outer - inner).T)
    shape = tuple(int(count) * STRIDE for count in last - first)
    tile = resize(source, shape, (*(low - outer[0]), *(high - outer[0])))
    return tile, [
        (np.arange(a, b) + 0.5 - edge) * zoom - 0.5 for a, b, edge, zoom in zip(start, stop, low, zooms, strict=True)
    ]


def _spans(length: int, zoom: float, side: int, border: int) -> list[tuple[slice, np.ndarray]]:
    """Split an axis into overlapping spans, whose weights add up to one and vanish near inner ends."""
    overlap = round(OVERLAP / zoom)
    count = max(1, ceil((length - overlap) / (side / zoom - overlap)))
    # The outer spans are shorter by their border, as tiles of one size can reuse each other's memory.
    last, beyond = length - overlap, border / zoom
    starts = [0, *np.linspace(-beyond, last + beyond, count + 1)[1:-1].round().astype(int), last]
    rise = np.clip(2 * (np.arange(overlap) + 0.5) / overlap - 0.5, 0, 1)
    spans = []
    for index in range(count):
        start, stop = starts[index], starts[index + 1] + overlap
        weights = np.ones(stop - start, np.float32)
        if index > 0:
            weights[:overlap] = rise
        if index < count - 1:
            weights[-overlap:] = 1 - rise
        spans.append((slice(start, stop), weights))
    return spans

"""
The chart of longitude and latitude on which the network works.

On it every map looks alike, whatever its roll, resolution, projection and range of field. Boxes on the chart are
x0, y0, x1, y1 in its pixels, counted from its centre, so that a mirror image only changes signs.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch.nn import functional as F

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.prepare.flatten import LEAST_MU
from sunpy_features.sunspots.prepare.pair import Pair
from sunpy_features.sunspots.prepare.resolution import search_factor

__all__ = ["DARKEST", "MARGIN", "SHAPE", "STEP", "STRONGEST", "Chart", "crop", "window"]

STEP = 0.15  # degrees in a pixel
SHAPE = (768, 1152)  # 57.6° either side of the equator, and 86.4° either side of the central meridian
MARGIN = 1.0  # degrees between a group's spots and its box, which gives a lone pore a box with two distinct corners
# Quick-look images are clipped near this darkness and this many gauss. So is the chart: saturation must not matter.
DARKEST, STRONGEST = 0.7, 250
_BRIGHTEST = -0.2  # the darkness of the brightest faculae
_KNOT = 16  # pixels between exact coordinates, which keeps the interpolation within 0.02°
_NOWHERE = -1e6  # for a knot with no place on the map; it hides the pixels around it


def _interpolation(pixels: slice, size: int) -> tuple[slice, torch.Tensor]:
    """The knots around some pixels of an axis, and the (pixel, knot) weights that interpolate between them."""
    position = torch.arange(pixels.start, pixels.stop) * ((size // _KNOT) / (size - 1))
    knots = slice(int(position[0]), min(int(position[-1]) + 2, size // _KNOT + 1))
    return knots, (1 - (position[:, None] - torch.arange(knots.start, knots.stop)).abs()).clamp_(min=0)


class Chart:
    """
    A pair on the chart. Pixels are resampled only when they are asked for, and finer maps are averaged first.

    Parameters
    ----------
    pair : `~sunpy_features.sunspots.prepare.pair.Pair`
        With a field.

    Attributes
    ----------
    lon, lat : `float`
        The observer's place, in Stonyhurst degrees.
    """

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.lon, self.lat = map(float, sphere.to_lonlat(pair.grid.observer_vector))
        rows, columns = (np.linspace(0, size - 1, size // _KNOT + 1) for size in SHAPE)
        vectors = sphere.to_vectors(*self.to_lonlat(*np.meshgrid(rows, columns, indexing="ij")))
        mu = np.sum(vectors * pair.grid.sight_lines(vectors), axis=-1)
        self._knots = torch.tensor(np.nan_to_num([*pair.grid.to_pixels(vectors), mu], nan=_NOWHERE)).float()

    @cached_property
    def image(self) -> torch.Tensor:
        """Darkness (one minus intensity) and gauss, as (2, y, x); 0 where nothing is seen."""
        return self._resample(slice(0, SHAPE[0]), slice(0, SHAPE[1]))

    def crops(self, centres: np.ndarray, sides: Sequence[int]) -> list[torch.Tensor]:
        """Squares as from `crop`. While they cover less than the chart, only they are resampled."""
        if "image" in vars(self) or np.sum(np.square(sides)) > SHAPE[0] * SHAPE[1]:
            return [crop(self.image, centre, side) for centre, side in zip(centres, sides, strict=True)]
        squares = [_square(centre, side) for centre, side in zip(centres, sides, strict=True)]
        return [F.pad(self._resample(rows, columns), padding) for rows, columns, padding in squares]

    def _resample(self, rows: slice, columns: slice) -> torch.Tensor:
        empty = torch.zeros(2, rows.stop - rows.start, columns.stop - columns.start)
        if not empty.numel():
            return empty
        (knot_rows, down), (knot_columns, across) = _interpolation(rows, SHAPE[0]), _interpolation(columns, SHAPE[1])
        knots = self._knots[:, knot_rows, knot_columns]
        # The blocks of the map's pixels that these knots span, and one more all round for the interpolation.
        factor = search_factor(self._pair.grid)
        size = np.array(self._pair.grid.shape[::-1]) // factor
        places = knots[:2].flatten(1).numpy()
        places = places[:, places[0] > _NOWHERE] / factor
        low = np.clip(places.min(axis=1, initial=np.inf) - 1, 0, size).astype(int)
        high = np.clip(places.max(axis=1, initial=-np.inf) + 3, 0, size).astype(int)
        if np.any(high <= low):
            return empty
        source = self._layers(slice(low[1], high[1]), slice(low[0], high[0]))

        x, y, mu = down @ knots @ across.T
        where = [
            (2 * (axis + 0.5) / factor - 2 * a) / (b - a) - 1 for axis, a, b in zip((x, y), low, high, strict=True)
        ]
        # As a batch of two, because torch gives each image of a batch one thread.
        image = F.grid_sample(source[:, None], torch.stack(where, dim=-1).expand(2, -1, -1, -1), align_corners=False)
        return image[:, 0].mul_(mu > LEAST_MU)

    def _layers(self, rows: slice, columns: slice) -> torch.Tensor:
        """The clipped darkness and field of some of the map's pixels at the search resolution."""
        intensity, field = self._pair.binned_intensity[rows, columns], self._pair.binned_field[rows, columns]
        # The product spreads the continuum's NaN to the field, which may hold anything off the disc.
        layers = torch.from_numpy(np.array([1 - intensity, field + 0 * intensity], np.float32, order="C"))
        layers.nan_to_num_(0, 0, 0)
        layers[0].clamp_(_BRIGHTEST, DARKEST)
        layers[1].clamp_(-STRONGEST, STRONGEST)
        return layers

    def to_boxes(self, extents: np.ndarray) -> np.ndarray:
        """The boxes around east, south, west and north edges in Stonyhurst degrees."""
        extents = np.reshape(extents, (-1, 4))
        edges = sphere.wrap_degrees(extents - [self.lon, 0] * 2)
        return (edges + MARGIN * np.array([-1, -1, 1, 1])) / STEP

    def to_extents(self, boxes: np.ndarray) -> np.ndarray:
        """The inverse of `to_boxes`. A box that is too small gives a point."""
        middle, half = (boxes[:, 2:] + boxes[:, :2]) * STEP / 2, (boxes[:, 2:] - boxes[:, :2]) * STEP / 2
        half = np.maximum(half - MARGIN, 0)
        return np.hstack([middle - half, middle + half]) + [self.lon, 0] * 2

    def to_lonlat(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Stonyhurst degrees of pixels."""
        return self.lon + (columns + 0.5 - SHAPE[1] / 2) * STEP, (rows + 0.5 - SHAPE[0] / 2) * STEP

    def to_pixels(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `to_lonlat`."""
        return lat / STEP + (SHAPE[0] - 1) / 2, sphere.wrap_degrees(lon - self.lon) / STEP + (SHAPE[1] - 1) / 2


def window(box: np.ndarray) -> tuple[slice, slice]:
    """
    The rows and columns of the chart under a box.

    Parameters
    ----------
    box : `numpy.ndarray`
        x0, y0, x1, y1.
    """
    x0, y0, x1, y1 = np.maximum(np.rint(box).astype(int) + [SHAPE[1] // 2, SHAPE[0] // 2] * 2, 0)
    return slice(y0, y1), slice(x0, x1)


def _square(centre: np.ndarray, side: int) -> tuple[slice, slice, tuple[int, ...]]:
    """The rows and columns of a square that lie on the chart, and the padding that makes up the rest."""
    size = np.array(SHAPE[::-1])
    corner = np.asarray(centre, dtype=int) + size // 2 - side // 2
    (x0, y0), (x1, y1) = corner.clip(0, size).tolist(), (corner + side).clip(0, size).tolist()
    left, top = (-corner).clip(0, side).tolist()
    return slice(y0, y1), slice(x0, x1), (left, side - left - (x1 - x0), top, side - top - (y1 - y0))


def crop(image: torch.Tensor, centre: np.ndarray, side: int) -> torch.Tensor:
    """
    Cut a square from a chart's image, with zeros beyond the chart.

    Parameters
    ----------
    image : `torch.Tensor`
        As `Chart.image`.
    centre : `numpy.ndarray`
        Whole-numbered x and y.
    side : `int`
        In pixels.
    """
    rows, columns, padding = _square(centre, side)
    return F.pad(image[:, rows, columns], padding)

"""A group's flux and strong polarity inversion lines."""

from typing import Any, NamedTuple

import contourpy
import numpy as np
from scipy import ndimage

from sunpy_features.core import sphere
from sunpy_features.core.outline import encloses
from sunpy_features.sunspots.pair import Pair
from sunpy_features.sunspots.poles import Poles, radius_degrees
from sunpy_features.sunspots.spots import bin_image, search_factor

__all__ = ["Magnetism", "measure_magnetism"]

_FLUX_GAUSS = 50  # well above the noise of HMI and MDI
_STRONG_GAUSS, _STRONG_DEGREES = 150, 0.25  # a strong line has this much of each sign within this distance


class Magnetism(NamedTuple):
    """The field inside a group's outline."""

    #: Maxwells.
    positive_flux: float
    negative_flux: float
    #: Megametres.
    pil_length: float


def measure_magnetism(pair: Pair, outline: np.ndarray, poles: Poles) -> Magnetism:
    """Measure inside an outline, at the search resolution so that instruments and binnings compare."""
    grid, factor = pair.grid, search_factor(pair.grid)
    x, y = grid.to_pixels(outline)
    left, bottom = (max(0, int(axis.min())) // factor * factor for axis in (x, y))
    field = bin_image(pair.field[bottom : int(y.max()) + factor + 1, left : int(x.max()) + factor + 1], factor)
    origin = np.array([left, bottom]) + (factor - 1) / 2

    rows, columns = np.nonzero(np.abs(field) > _FLUX_GAUSS)
    at = origin[0] + factor * columns, origin[1] + factor * rows
    surface = grid.locate(*at)
    flux = field[rows, columns] * grid.pixel_area(*at, surface) * (factor**2 * 1e10)
    flux = flux[encloses(outline, surface.vectors) & (surface.mu > 0)]

    size = 2 * max(1, round(_STRONG_DEGREES / (factor * grid.degrees_per_pixel))) + 1
    near = [ndimage.maximum_filter(sign * field > _STRONG_GAUSS, size) for sign in (1, -1)]
    length = 0.0
    if (near[0] & near[1]).any() and min(field.shape) > 1:
        strong = np.ma.masked_array(field, ~(near[0] & near[1]) | np.isnan(field))
        lines: Any = contourpy.contour_generator(z=strong, line_type="Separate").lines(0)
        steps = np.concatenate([np.empty((0, 2, 2)), *(np.stack([line[:-1], line[1:]], axis=1) for line in lines)])
        start, end = grid.locate(*(origin + factor * steps).T).vectors
        real = encloses(outline, start) & ~_is_false_line(start, grid.sight_lines(start), poles)
        length = np.radians(sphere.separation(start, end)[real].sum()) * grid.rsun.value / 1000
    return Magnetism(float(flux[flux > 0].sum()), float(flux[flux < 0].sum()), float(length))


def _is_false_line(points: np.ndarray, sight: np.ndarray, poles: Poles) -> np.ndarray:
    """Points on the limb side of a spot, where its own field changes sign, with no other polarity's spot at hand."""
    gap = sphere.separation(points[:, None], poles.vectors) - radius_degrees(poles.area)
    nearest = np.argmin(gap, axis=1)
    limbward = np.sum(sphere.normalise(points - poles.vectors[nearest]) * sight, axis=-1) < -0.2
    opposed = np.any((gap < 1) & (poles.polarity != poles.polarity[nearest, None]), axis=1)
    return (gap.min(axis=1) < 1) & limbward & ~opposed

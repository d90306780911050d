"""
Strong polarity inversion lines, and the measures of a group's readiness to flare that rest on them.

References
----------
Schrijver (2007) defines R. It is computed as in JSOC's ``computeR``, which fills the SHARP keyword ``R_VALUE``.
Falconer et al. (2008), as given by the FLARECAST documentation, weight a line's length by the field's gradient. They
choose their lines by a potential field, so their values differ from these.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import contourpy
import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from sunpy_features.core.geometry import sphere
from sunpy_features.core.images import refine_rows
from sunpy_features.sunspots.measure.field_map import FieldMap, Magnetised
from sunpy_features.sunspots.measure.footprint import MagneticFootprints
from sunpy_features.sunspots.measure.polarity import Poles, radius_degrees

__all__ = ["InversionLines", "find_inversion_lines", "gaps_to_poles", "schrijver_r"]

_STRONG_GAUSS = 150  # Schrijver's
_STRONG_DEGREES = 0.25  # a strong line has that much of each sign within this distance
_R_PIXEL = 0.12  # degrees: the 2″ pixels in which R is summed
_R_WIDTH = 10 / 2.3548  # pixels: a Gaussian 15 Mm wide at half maximum
_R_MARGIN = 1.5  # degrees: three of its standard deviations
_R_KNOTS = 8  # pixels between exact positions, which keeps the others within 0.02 pixels

# False lines, as on drawn spots whose field fans out. `slant` is the sine of the angle from disc centre.
_LEAST_SLANT = 0.17  # nearer to disc centre, no field leans far enough to change sign
_FALSE_REACH = 1  # degrees beyond a spot's edge
# The false line lies on the limb side at first. Near the limb it runs through the spot's middle and out at its sides.
_SLANTS, _MOST_DISCWARD = (0, 0.8, 0.93), (0, 0.32, 1)


class InversionLines(NamedTuple):
    """One group's strong inversion lines."""

    #: Each line's vertices, as unit vectors.
    lines: list[np.ndarray]
    #: Megametres.
    length: float
    #: The integral of the field's gradient along them, in gauss.
    weighted_length: float
    #: Schrijver's R, as its logarithm.
    r_value: float


def find_inversion_lines(
    field: FieldMap, footprints: MagneticFootprints, group: int, magnetised: Magnetised, poles: Poles
) -> InversionLines:
    """
    Trace the lines in a group's magnetic footprint where strong fields of both signs meet.

    Parameters
    ----------
    field : `~sunpy_features.sunspots.measure.field_map.FieldMap`
    footprints : `~sunpy_features.sunspots.measure.footprint.MagneticFootprints`
    group : `int`
        The group's number in ``footprints``.
    magnetised : `~sunpy_features.sunspots.measure.field_map.Magnetised`
        The pixels in its footprint.
    poles : `~sunpy_features.sunspots.measure.polarity.Poles`
        Its umbrae and pores, by which the false lines on the limb side of spots are known and left out. R keeps them,
        as JSOC's does.
    """
    nothing = InversionLines([], 0.0, 0.0, 0.0)
    if not (np.any(magnetised.gauss > _STRONG_GAUSS) and np.any(magnetised.gauss < -_STRONG_GAUSS)):
        return nothing
    reach = max(1, round(_STRONG_DEGREES / field.degrees_per_pixel))
    left, bottom = (max(0, axis.min() - reach) for axis in (magnetised.x, magnetised.y))
    gauss = field.gauss[bottom : magnetised.y.max() + reach + 1, left : magnetised.x.max() + reach + 1]
    strong = _between_strong_fields(gauss, reach) & np.isfinite(gauss)
    beside = strong[magnetised.y - bottom, magnetised.x - left]
    if not beside.any() or min(gauss.shape) < 2:
        return nothing
    r_value = schrijver_r(field, magnetised.vectors[beside], lambda vectors: footprints.owner_at(vectors) == group)

    contours: Any = contourpy.contour_generator(z=np.ma.masked_array(gauss, ~strong), line_type="Separate").lines(0)
    if not contours:
        return nothing._replace(r_value=r_value)
    x, y = np.concatenate(contours).T
    surface, pixel_area = field.locate(x + left, y + bottom)
    vectors = surface.vectors
    # A step runs from each vertex to the next, but not from one contour's end to another's start.
    # It is judged at its middle, as a contour runs the other way in a reversed field.
    middles = sphere.normalise(vectors[:-1] + vectors[1:])
    real = footprints.owner_at(middles) == group
    real[np.cumsum([len(contour) for contour in contours])[:-1] - 1] = False
    if field.kind != "radial":
        real &= ~_is_false(middles, field.grid.sight_lines(middles), poles)
    km = np.radians(sphere.separation(vectors[:-1], vectors[1:])) * field.grid.rsun.value

    # The field's change across a step of one pixel, over that pixel's true extent across the line.
    slopes = [ndimage.map_coordinates(slope, [y, x], order=1) for slope in np.nan_to_num(np.gradient(gauss))]
    steepness = np.hypot(*slopes) / pixel_area
    gradient = (steepness[:-1] + steepness[1:]) / 2 * km / np.maximum(np.hypot(np.diff(x), np.diff(y)), 1e-9)
    runs = ndimage.find_objects(ndimage.label(real)[0]) if real.any() else []
    lines = [vectors[run.start : run.stop + 1] for (run,) in runs]
    return InversionLines(lines, float(km[real].sum() / 1000), float(np.sum((gradient * km)[real])), r_value)


def schrijver_r(field: FieldMap, near: np.ndarray, is_own: Callable[[np.ndarray], np.ndarray]) -> float:
    """
    The logarithm of the unsigned field within about 15 Mm of strong inversion lines, summed in gauss; 0 with none.

    Parameters
    ----------
    field : `~sunpy_features.sunspots.measure.field_map.FieldMap`
    near : `numpy.ndarray`
        Unit vectors of the places where such lines may be. An equal-area chart is made around them.
    is_own : callable
        Tells which of some unit vectors belong to the group.
    """
    lon, lat = sphere.to_lonlat(near)
    middle = sphere.to_lonlat(near.sum(axis=0))[0]
    west = sphere.wrap_degrees(lon - middle) * np.cos(np.radians(lat))
    corner, step = np.array([west.min(), lat.min()]) - _R_MARGIN, _R_KNOTS * _R_PIXEL
    rows, columns = (np.arange((np.ptp(at) + 2 * _R_MARGIN) / step + 1) * _R_KNOTS for at in (lat, west))

    def vectors_at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        west, lat = np.broadcast_arrays(corner[0] + _R_PIXEL * columns, corner[1] + _R_PIXEL * rows)
        return sphere.to_vectors(middle + west / np.cos(np.radians(lat)), lat)

    knots = vectors_at(rows[:, None], columns)
    x, y, height = map(_between_knots, (*field.to_pixels(knots), knots @ field.grid.observer_vector))
    gauss = ndimage.map_coordinates(field.gauss, [y, x], order=0, cval=np.nan)
    gauss[np.isnan(gauss) | (height < 1)] = 0  # missing, or behind the limb
    lines = _between_strong_fields(gauss, 1)
    lines[lines] = is_own(vectors_at(*np.nonzero(lines)))
    total = np.sum(ndimage.gaussian_filter(lines.astype(np.float32), _R_WIDTH, mode="constant") * np.abs(gauss))
    return float(np.log10(max(total, 1)))


def _between_knots(values: np.ndarray) -> np.ndarray:
    """Interpolate from the knots of R's chart to all its pixels, down the columns and then along the rows."""
    for _ in range(2):
        values = refine_rows(values, _R_KNOTS, (len(values) - 1) * _R_KNOTS).T
    return values


def gaps_to_poles(points: np.ndarray, poles: Poles, swell: float = 1) -> np.ndarray:
    """Degrees from each of ``points`` to the edge of each pole's share of its spot, its radius times ``swell``."""
    # Chords stand for the arcs, which matter only where they are short.
    gaps = cdist(np.degrees(points), np.degrees(poles.vectors))
    gaps -= swell * radius_degrees(poles.area)
    return gaps


def _between_strong_fields(gauss: np.ndarray, reach: int) -> np.ndarray:
    """The pixels with both signs within ``reach``. Shifted masks are several times faster than scipy's filters."""
    near = np.array([gauss > _STRONG_GAUSS, gauss < -_STRONG_GAUSS])
    for view in (near, near.swapaxes(1, 2)):
        for _ in range(reach):
            view[:, 1:] |= view[:, :-1].copy(order="K")
            view[:, :-1] |= view[:, 1:].copy(order="K")
    return near[0] & near[1]


def _is_false(points: np.ndarray, sight: np.ndarray, poles: Poles) -> np.ndarray:
    """Points on the limb side of a spot, where its own field changes sign, with no other polarity's spot at hand."""
    gaps = gaps_to_poles(points, poles)
    nearest, gap = gaps.argmin(axis=1), gaps.min(axis=1)
    slant = np.linalg.norm(np.cross(points, sight), axis=-1)
    discward = np.sum(sphere.normalise(points - poles.vectors[nearest]) * sight, axis=-1)
    limbward = (slant > _LEAST_SLANT) & ((discward < np.interp(slant, _SLANTS, _MOST_DISCWARD)) | (gap < 0))
    opposed = np.any((gaps < _FALSE_REACH) & (poles.polarity != poles.polarity[nearest, None]), axis=1)
    return (gap < _FALSE_REACH) & limbward & ~opposed

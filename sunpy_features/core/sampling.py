"""What another image holds on the pixels of each feature."""

from math import ceil
from typing import Any

import astropy.units as u
import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.geometry import outline, sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.measure import place
from sunpy_features.inputs.content import unit_of
from sunpy_features.inputs.files import read_source
from sunpy_features.inputs.frame import keywords_of
from sunpy_features.inputs.keywords import has_pixel_scale
from sunpy_features.inputs.observables import read_values

__all__ = ["measure_on"]

_SAMPLES_PER_PIXEL = 2  # along each axis of the other image's pixels, so that none is missed at any roll
_SAME_POSITION = 0.25  # in pixels; as near as the samples would resolve
_SAMPLES_AT_ONCE = 2**19  # about 100 MB of coordinates


def measure_on(grid: Grid, footprints: Footprints, image: Any) -> dict[str, Any]:
    """
    Measure features on another image; see `sunpy_features.core.Catalogue.measure`.

    Parameters
    ----------
    grid : `~sunpy_features.core.geometry.grid.Grid`
        The geometry of the image that the features were found on.
    footprints : `~sunpy_features.core.footprints.Footprints`
    image : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or array

    Returns
    -------
    `dict`
        The columns ``mean``, ``peak``, ``total``, ``unsigned_total`` and ``coverage``.
    """
    data, unit, other = _read(image, grid)
    if _same_pixels(grid, other):
        sums = _summarise(footprints.values(data)[:, None])
    else:
        sums = _resample(grid, footprints, data, other)
    share, signed, unsigned, least, most = sums
    area = place(grid, footprints)[1]
    seen = footprints.sum(share * area)
    total, unsigned_total = (np.where(seen > 0, footprints.sum(each * area), np.nan) for each in (signed, unsigned))
    least, most = footprints.reduce(np.fmin, least), footprints.reduce(np.fmax, most)
    total_unit = (1 * unit * u.km**2).to(u.Mx) if unit.is_equivalent(u.G) else unit * u.km**2
    return {
        "mean": total / seen * unit,
        "peak": np.where(-least > most, least, most) * unit,
        "total": total * total_unit,
        "unsigned_total": unsigned_total * total_unit,
        "coverage": seen / footprints.sum(area),
    }


def _read(image: Any, grid: Grid) -> tuple[np.ndarray, u.UnitBase, Grid]:
    """An image's pixels, unit and geometry. An array lies on the features' own grid."""
    image = read_source(image)
    if not isinstance(image, np.ndarray) or has_pixel_scale(keywords_of(image)):
        frame, unit = read_values(image)
        return frame.data, unit, frame.grid
    grid.check_array(image)
    data = np.where(getattr(image, "mask", False), np.nan, np.asarray(image))
    return data, image.unit if isinstance(image, u.Quantity) else unit_of(keywords_of(image)), grid


def _same_pixels(grid: Grid, other: Grid) -> bool:
    """Whether an image has the geometry that the features' own came with, before any correction of its scale."""
    if other.shape != grid.shape or other.time != grid.time or np.any(other.observer_vector != grid.observer_vector):
        return False
    candidates = [other]
    if factor := grid.corrections.get("scale_factor"):
        candidates.append(other.rescaled(factor))
    height, width = grid.shape
    x, y = np.array([0, width, 0]), np.array([0, 0, height])
    corners = grid.projection.pixel_to_world_values(x, y)
    return any(
        np.allclose(each.projection.world_to_pixel_values(*corners), [x, y], rtol=0, atol=_SAME_POSITION)
        for each in candidates
    )


def _resample(grid: Grid, footprints: Footprints, data: np.ndarray, other: Grid) -> np.ndarray:
    """`_summarise` of the other image within each pixel of the features."""
    if grid.nominal or other.nominal:
        raise InputError(
            f"The {'catalogue' if grid.nominal else 'image'} has no pointing or no date, so the two can't be aligned. "
            "If the image is on the features' own pixels, pass its .data, with or without a unit."
        )
    if not outline.within_reach(grid.time, other.time):
        raise InputError(
            f"The image is of {other.time.utc.isot[:10]} and the features of {grid.time.utc.isot[:10]}, over "
            f"{outline.MAX_ROTATION:.0f} apart. Choose another image."
        )
    ratio = max(grid.km_per_pixel) / min(other.km_per_pixel)
    steps = ceil(round(_SAMPLES_PER_PIXEL * ratio, 1)) or 1  # rounded, so that a whole ratio divides evenly
    dx, dy = (part.ravel() for part in np.meshgrid(*2 * [(np.arange(steps) + 0.5) / steps - 0.5]))
    height, width = other.shape

    # Only pixels in the other image's field are subdivided, so the work is bounded by that image's size.
    x, y = _carry(grid, footprints.x, footprints.y, other)
    near = np.flatnonzero((x > -steps) & (x < width + steps) & (y > -steps) & (y < height + steps))
    sums = _summarise(np.full((len(x), 1), np.nan))
    size = max(1, _SAMPLES_AT_ONCE // steps**2)
    for start in range(0, len(near), size):
        chosen = near[start : start + size]
        x, y = np.rint(_carry(grid, footprints.x[chosen, None] + dx, footprints.y[chosen, None] + dy, other))
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        values = np.full(x.shape, np.nan)
        # The nearest pixel, not an interpolation, which would lower peaks and cancel opposite signs.
        values[inside] = data[y[inside].astype(int), x[inside].astype(int)]
        sums[:, chosen] = _summarise(values)
    return sums


def _carry(grid: Grid, x: np.ndarray, y: np.ndarray, other: Grid) -> np.ndarray:
    """Pixel positions on one grid as ``x`` and ``y`` on another, at its time. NaN on its far side."""
    if not x.size:
        return np.empty((2, *x.shape))
    vectors = sphere.differential_rotation(grid.locate(x, y).vectors, grid.time, other.time)
    visible = other.is_heliographic | (np.sum(vectors * other.sight_lines(vectors), axis=-1) > 0)
    return np.where(visible, other.to_pixels(vectors), np.nan)


def _summarise(values: np.ndarray) -> np.ndarray:
    """For each row of samples: the share that is known, its signed and unsigned parts of the mean, and its range."""
    known = np.isfinite(values)
    values, zeroed = np.where(known, values, np.nan), np.where(known, values, 0).astype(float)
    means = [part.mean(axis=1) for part in (known, zeroed, np.abs(zeroed))]
    return np.stack([*means, np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])

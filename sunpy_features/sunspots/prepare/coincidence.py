"""
Hold a magnetogram against its continuum: dark spots must lie on strong field.

The limits of a shift were set on 66 pairs from HMI (October 2014), one from MDI and three simulated ones: whole, and in
894 random cutouts through spots. ``python -m benchmarks registration`` scores them on other pairs.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.images import pixels_at
from sunpy_features.sunspots.prepare.resolution import SEARCH_PIXEL, search_factor

__all__ = ["DarkPixels", "Shift", "check_field", "dark_pixels", "find_shift", "fits_better", "has_polar_spots"]

# Spots are sampled, and shifts are tried, at the search resolution.
_NEAR, _FAR = 2, 13  # samples: the shifts that are tried first, and the most that are tried at all
_DARK, _UMBRA, _BLACK = 0.85, 0.55, 0.12  # intensities that a spot, an umbra and a planet lie below
_LEAST_MU = 0.4  # nearer the limb, the line of sight sees too little of a spot's field
_LEAST_SPOT, _LEAST_TESTED, _MOST_SAMPLES = 4, 12, 4000  # samples; a smaller spot may be dust or dead pixels
_MARGIN = 5  # samples of quiet Sun around a spot, which show where its field should end
_SPOT_GAUSS = 150  # at disc centre; 85% or more of the spots' pixels had it
_STRONGEST_GAUSS = 3000  # more is a spike
# The darkness at which the field stops growing: in a picture, which saturates in the penumbra, and in a whole field.
_DEPTHS = 0.2, 0.8
_PERFECT = 0.99  # a correlation that only a few samples would exceed
# A spot's field fans out, so its line-of-sight part is strongest toward disc centre, by this times the spot's radius
# and the tangent of its angle from there. Without this allowance, aligned pairs seemed up to 8" apart.
_DISCWARD = 0.35
# A shift must exceed what aligned pairs show: this many samples, and this part of that allowance.
_LEAST_SHIFT, _ALLOWANCE_ERROR = 1.4, 0.45
# The part of the best match that a shift must account for: the first, plus the second over the root of the spots'
# samples, as a small spot can't average out its own lopsided field.
_LEAST_GAIN, _CHANCE_GAIN = 0.25, 2
_LEAST_GAIN_OF_RIVAL = 0.1  # one placing that the files suggest needs less proof than the best of hundreds of shifts
# The least match: the first, a correlation of 0.5, or the second over that root. In a saturated picture a giant group
# and its plage score only 0.26, but with a thousand samples that is no chance.
_LEAST_MATCH, _CHANCE_MATCH = 0.3, 5
# The share of the spots on strong field: of any pair, of one that is plausibly aligned, and of one that surely is.
_LEAST_SHARE, _ALIGNED_SHARE, _SURE_SHARE = 0.35, 0.65, 0.75
# Fewer spots can fit a wrong patch of field: 18% of such shifts were over 4.5" out, and 2% of the others.
_TELLING_SPOTS = 4
_SHARE_ERROR = 0.05  # a right shift may lower the share by this much, as the field leans
_HIGHEST_LATITUDE = 55  # degrees; NOAA's regions of 1996 to 2026 reach 51, but for three misprints
_VERTICAL_MU = 0.8  # within this, an umbra's line-of-sight field has one sign
# A transverse field's umbrae have a net field of under the first part of their unsigned field, and a mean strength
# under the second times their penumbrae's. AR 11158's potential field has 0.4 to 0.5 and 1.0; its real one 0.55 and 2.
_MIXED, _NO_STRONGER = 0.55, 1.2
_UNCLIPPED_GAUSS = 1100  # in a picture, which stops short of this, an umbra is no stronger than its penumbra either
_NO_FIELD = (
    "The continuum's spots lie on no strong field, and no shift of up to 20″ puts them on it. "
    "Check that the maps are of one place and time, and each one's roll (CROTA2), pointing and unit."
)


class DarkPixels(NamedTuple):
    """A sample of the pixels in a continuum's spots, and of the quiet Sun around them."""

    #: Rows of ``(x, y)``, and how far toward disc centre each one's line-of-sight field is expected.
    pixels: np.ndarray
    discward: np.ndarray
    intensity: np.ndarray
    mu: np.ndarray
    #: Which spot each is in, or 0 if it is only beside one.
    spot: np.ndarray
    #: A weight by which no large spot outvotes all the others.
    weight: np.ndarray
    #: The pixels between samples.
    step: int
    #: The pixels to a side of the coarser map's own, or to 2" if that is more.
    resolution: float
    #: The least field that a spot at disc centre should have.
    least_gauss: float


def dark_pixels(intensity: np.ndarray, grid: Grid, field_grid: Grid) -> DarkPixels:
    """
    Sample the spots that a magnetogram can be held against.

    Parameters
    ----------
    intensity : `numpy.ndarray`
        With the quiet Sun at 1.
    grid, field_grid : `~sunpy_features.core.geometry.grid.Grid`
        The continuum's geometry, and the magnetogram's own.
    """
    step = search_factor(grid)
    sample = intensity[::step, ::step]
    is_dark = sample < _DARK
    # Few rows and columns have spots, and labelling is slow.
    rows, columns = (np.flatnonzero(ndimage.binary_dilation(is_dark.any(axis), iterations=_MARGIN)) for axis in (1, 0))
    sample = sample[np.ix_(rows, columns)] if len(rows) else sample[:1, :1]
    labels = ndimage.label(sample < _DARK)[0]
    sizes, umbral, black = (
        np.bincount(labels[sample < limit], minlength=labels.max() + 1) for limit in (_DARK, _UMBRA, _BLACK)
    )
    # A planet in transit is black but for its blurred rim, where an umbra is a small part of its spot.
    is_spot = (sizes >= _LEAST_SPOT) & ~((black > 0) & (umbral > sizes / 2))
    labels = np.where(is_spot[labels], labels, 0)
    nearby = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 2 * _MARGIN + 1))
    y, x = np.nonzero((nearby > 0) & np.isfinite(sample))
    every = len(y) // _MOST_SAMPLES + 1
    pixels = np.stack([columns[x[::every]], rows[y[::every]]], axis=-1) * step
    vectors, mu = grid.locate(*pixels.T)
    inner = mu > _LEAST_MU
    kept, pixels, vectors, mu = (y[::every][inner], x[::every][inner]), pixels[inner], vectors[inner], mu[inner]

    size = sizes[nearby[kept]]
    radius = np.sqrt(size / mu / np.pi) * np.radians(step * grid.degrees_per_pixel)
    tangent = grid.sight_lines(vectors) / mu[:, None] - vectors
    discward = np.transpose(grid.to_pixels(sphere.normalise(vectors + _DISCWARD * radius[:, None] * tangent))) - pixels
    coarsest = max(SEARCH_PIXEL, grid.degrees_per_pixel, field_grid.degrees_per_pixel)
    least_gauss = _SPOT_GAUSS * min(1, 2 * SEARCH_PIXEL / coarsest)  # coarse pixels dilute a spot's field
    sizing = step, coarsest / grid.degrees_per_pixel, least_gauss
    return DarkPixels(pixels, discward, sample[kept], mu, labels[kept], mu**2 / np.sqrt(size), *sizing)


def share_on_field(spots: DarkPixels, gauss: np.ndarray, shift: np.ndarray | float = 0) -> float:
    """
    The weighted share of the spots' pixels that lie on strong field; NaN if too few can be tested.

    Parameters
    ----------
    spots : `DarkPixels`
    gauss : `numpy.ndarray`
        On the continuum's grid.
    shift : array-like, optional
        How many pixels ``(x, y)`` from each spot to look.
    """
    strength = np.abs(pixels_at(gauss, *(spots.pixels + np.rint(shift).astype(np.intp)).T))
    known = np.isfinite(strength) & (spots.spot > 0)
    if known.sum() < _LEAST_TESTED:
        return np.nan
    is_strong = strength > spots.least_gauss * spots.mu
    return float(np.average(is_strong[known], weights=(spots.weight * (1 - spots.intensity))[known]))


def fits_better(spots: DarkPixels, gauss: np.ndarray, rival: np.ndarray, component: str | None) -> bool:
    """
    Whether one placing of a magnetogram clearly fits the spots better than another.

    Parameters
    ----------
    spots : `DarkPixels`
    gauss, rival : `numpy.ndarray`
        Both on the continuum's grid.
    component : {"line-of-sight", "radial", None}
    """
    if np.isnan(share_on_field(spots, rival)) or not share_on_field(spots, gauss) > _LEAST_SHARE:
        return False
    ours, theirs = (
        max(_best_shift(spots, lean, each, 0).score for lean in _leans(component)) for each in (gauss, rival)
    )
    return _is_gain(spots, ours, theirs, _LEAST_GAIN_OF_RIVAL)


def _leans(component: str | None) -> list[float]:
    """How far a spot's field fans out differs, and with few spots that can't be told from a shift."""
    return [0.0] if component == "radial" else [1.0, 0.5, 0.0]


def _scatter(spots: DarkPixels) -> float:
    return float(np.count_nonzero(spots.spot)) ** -0.5


def _is_gain(spots: DarkPixels, score: float, rival: float, least: float) -> bool:
    return bool(score - rival > score * (least + _CHANCE_GAIN * _scatter(spots)))


class Shift(NamedTuple):
    """How far a magnetogram's strong field lies from the spots."""

    #: ``(x, y)``. Zero if the pair is aligned as far as can be told.
    pixels: np.ndarray
    #: The pixels by which it may be wrong.
    tolerance: float
    #: Whether the spots leave room for another placing.
    is_doubtful: bool


def find_shift(spots: DarkPixels, gauss: np.ndarray, component: str | None) -> Shift:
    """
    Measure how far the strong field lies from the spots, by the correlation of its energy with their darkness.

    Parameters
    ----------
    spots : `DarkPixels`
    gauss : `numpy.ndarray`
        On the continuum's grid.
    component : {"line-of-sight", "radial", None}

    Returns
    -------
    `Shift`

    Raises
    ------
    `~sunpy_features.InputError`
        If the field lies elsewhere, and no shift within reach brings it under the spots.
    """
    share = share_on_field(spots, gauss)
    if np.isnan(share):
        return Shift(np.zeros(2), 0.0, is_doubtful=False)
    leans = _leans(component)
    has_few_spots = len(np.unique(spots.spot[spots.spot > 0])) < _TELLING_SPOTS
    for reach in (_FAR,) if has_few_spots else (_NEAR, _FAR):
        peaks = [_best_shift(spots, lean, gauss, reach) for lean in leans]
        best = max(peaks, key=lambda peak: peak.score)
        is_match = best.shift is not None and best.score > min(_LEAST_MATCH, _CHANCE_MATCH * _scatter(spots))
        if is_match and share > _ALIGNED_SHARE:
            break
    allowance = np.average(np.linalg.norm(max(leans) * spots.discward, axis=-1), weights=spots.weight)
    tolerance = float(_LEAST_SHIFT * spots.resolution + _ALLOWANCE_ERROR * allowance)
    is_near = best.shift is not None and np.linalg.norm(best.shift) < tolerance
    unshifted = best.score if is_near else max(peak.unshifted for peak in peaks)
    if _is_gain(spots, best.score, unshifted, _LEAST_GAIN):
        shifted_share = 0 if best.shift is None else share_on_field(spots, gauss, best.shift)
        if best.shift is not None and is_match and shifted_share > max(_SURE_SHARE, share - _SHARE_ERROR):
            return Shift(best.shift, tolerance, is_doubtful=has_few_spots)
        if share < _ALIGNED_SHARE:
            raise InputError(_NO_FIELD)
    has_rival = unshifted < best.score * (1 - _LEAST_GAIN_OF_RIVAL)
    return Shift(np.zeros(2), tolerance, is_doubtful=has_rival or share < _SURE_SHARE)


class _Peak(NamedTuple):
    #: `None` if it lies past the reach of the search.
    shift: np.ndarray | None
    #: How well the field follows the darkness, with that shift and with none.
    score: float
    unshifted: float


def _best_shift(spots: DarkPixels, lean: float, gauss: np.ndarray, reach: int) -> _Peak:
    """The shift at which the field best follows the darkness, given what part of the discward allowance to make."""
    steps = np.arange(-reach, reach + 1) * spots.step
    shifts = np.stack(np.meshgrid(steps, steps), axis=-1)
    x, y = np.rint(spots.pixels + lean * spots.discward).astype(np.intp).T
    field = pixels_at(gauss, x + steps[:, None], y + steps[:, None, None])
    energy = np.minimum(np.abs(field) / _STRONGEST_GAUSS, 1) ** 2  # squared, as plage has field and isn't dark
    darkness = np.clip(1 - spots.intensity, 0, np.reshape(_DEPTHS, (-1, 1)))
    scores = _information(energy, darkness, spots.weight).max(axis=-1)
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    shift = None
    if 0 < row < 2 * reach and 0 < column < 2 * reach:
        part = _vertex(*scores[row, column - 1 : column + 2]), _vertex(*scores[row - 1 : row + 2, column])
        shift = shifts[row, column] + np.multiply(part, spots.step)
    return _Peak(shift, scores.max(), scores[reach, reach])


def _information(energy: np.ndarray, darkness: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """
    How much the field at each shift tells of each row of darkness: -log(1 - r²), where r is their weighted correlation.

    That is the log-likelihood ratio of a straight line between them, for each sample. It is scaled by the part of
    the samples and of their contrast that have a field, or a sliver at the frame's edge would fit best.
    """
    weight = (weight / weight.sum()).astype(np.float32)
    linear, squared = ((weight * darkness**power).astype(np.float32) for power in (1, 2))
    known, energy = np.isfinite(energy).astype(np.float32), np.fmax(energy, 0)
    total = partial(np.einsum, "yxn,kn->yxk")  # not a matrix product, as BLAS's threads would slow the network
    share, dark, dark_squared = (total(known, each) for each in (weight[None], linear, squared))
    field, product, field_squared = total(energy, weight[None]), total(energy, linear), total(energy**2, weight[None])
    with np.errstate(invalid="ignore", divide="ignore"):
        contrast = dark_squared - dark**2 / share
        r = (product - field * dark / share) / np.sqrt(contrast * (field_squared - field**2 / share))
        coverage = np.sqrt(share * contrast / (squared.sum(axis=1) - linear.sum(axis=1) ** 2))
        return np.nan_to_num(-np.log(1 - r.clip(0, _PERFECT) ** 2) * coverage, posinf=0)


def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values peaks, from the middle one."""
    curvature = before - 2 * peak + after
    return (before - after) / (2 * curvature) if curvature < 0 else 0.0


def has_polar_spots(spots: DarkPixels, grid: Grid) -> bool:
    """Whether a tenth of the spots lie further from the equator than sunspots do, as under a wrong roll or pointing."""
    latitude = sphere.to_lonlat(grid.locate(*spots.pixels[spots.spot > 0].T).vectors)[1]
    return bool(np.sum(np.abs(latitude) > _HIGHEST_LATITUDE) > max(_LEAST_TESTED, len(latitude) / 10))


def check_field(spots: DarkPixels, gauss: np.ndarray, component: str | None) -> bool:
    """
    Refuse a magnetogram that can't be the vertical or line-of-sight field of these spots.

    Parameters
    ----------
    spots : `DarkPixels`
    gauss : `numpy.ndarray`
        On the continuum's grid, and registered.
    component : {"line-of-sight", "radial", None}

    Returns
    -------
    `bool`
        Whether it may still be transverse: its kind is unknown, and toward the limb a line-of-sight field looks so too.
    """
    if share_on_field(spots, gauss) < _LEAST_SHARE:
        raise InputError(_NO_FIELD)
    if _looks_transverse(spots, gauss, 0 if component == "radial" else _VERTICAL_MU):
        raise InputError(
            "The magnetogram changes sign across the umbrae, and is no stronger in them than around them, as a "
            "transverse component is. Pass the line-of-sight or the radial field (a SHARP's magnetogram or Br)."
        )
    return component is None and _looks_transverse(spots, gauss, 0)


def _looks_transverse(spots: DarkPixels, gauss: np.ndarray, least_mu: float) -> bool:
    """Whether the field changes sign across every umbra, as in a δ spot, but is no stronger there than around it."""
    field = pixels_at(gauss, *spots.pixels.T)
    seen = np.isfinite(field) & (spots.spot > 0) & (spots.mu > least_mu)
    umbra = seen & (spots.intensity < _UMBRA)
    penumbra = seen & ~umbra & np.isin(spots.spot, spots.spot[umbra])
    if min(umbra.sum(), penumbra.sum()) < _LEAST_TESTED:
        return False
    strength = np.abs(field[umbra])
    is_mixed = np.abs(np.bincount(spots.spot[umbra], field[umbra])).sum() < _MIXED * strength.sum()
    is_weak = strength.mean() < _NO_STRONGER * np.abs(field[penumbra]).mean()
    return bool(is_mixed and is_weak and np.abs(field[seen]).max() > _UNCLIPPED_GAUSS)

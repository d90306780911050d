"""Find umbrae, penumbrae and pores."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from sunpy_features.core.errors import InputError
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.geometry.grid import Surface
from sunpy_features.core.images import EIGHT_NEIGHBOURS, bridge_gaps, lattice, smooth_over_gaps
from sunpy_features.core.measure import place
from sunpy_features.sunspots.prepare.pair import Pair
from sunpy_features.sunspots.prepare.resolution import search_factor

__all__ = [
    "FIELD_CLIP",
    "LEAST_DARKENING",
    "PENUMBRA",
    "UMBRA",
    "Spots",
    "find_spots",
    "smooth",
    "visibility",
]

#: Outer edges, as fractions of the quiet Sun's intensity. The first gives Debrecen's areas in the development regions.
PENUMBRA, UMBRA = 0.91, 0.65
#: Detection and the network use the field only up to this many gauss, so that saturation changes neither.
FIELD_CLIP = 250
#: The faintest spot that counts, at four times the granulation that is left at the search resolution; see `Spots`.
LEAST_DARKENING = 0.042
# With no field to tell a pore from granulation, it must be darker. This leaves about one false pore in five discs.
_LEAST_DARKENING_ALONE = 0.056
# A pore counts for nothing at the first of these darkenings and in full at the second; see `visibility`. Discounting
# darker pores made the McIntosh classes of the development regions worse.
_FADING_DARKENINGS = 0.04, 0.075
_LEAST_SIGNIFICANCE_ALONE = 5  # standard deviations of the noise, in an image that is noisier than HMI's
_SEARCH_BLUR = 0.1  # degrees; leaves about 1% of granulation
_SEARCH_BLUR_REACH = 2.5  # standard deviations
_BLOCK_ROWS = 64  # so that a block stays in the processor's cache
_EDGE_BLUR = 0.04  # degrees; keeps intergranular lanes out of the outlines
_FIELD_BLUR = 0.06  # degrees; a little more, for the magnetogram's noise
_PATCH_DARKENING = 0.6 * LEAST_DARKENING  # a spot's outline is sought as far out as this
_PATCH_REACH = 16  # search pixels; no patch goes on so far beyond its dark part
_PATCH_MARGIN = 3  # search pixels around a patch, which the blurs need
_CORE_DEPTH = 0.35  # a spot with no umbra has the darkest part of its depth, this share of it, as its core
_LEAST_GAUSS = 90  # in a spot's core: about ten times the noise of HMI and MDI
_DILUTING_PIXEL = 0.25  # degrees; a pixel larger than a pore dilutes its field
_FULL_FIELD_MU, _LEAST_FIELD_SHARE = 0.6, 0.3  # nearer the limb, the field that is asked for falls with mu, to a floor
_MOST_SPOTS = 3000  # ten times as many as on the most spotted days


class Spots(NamedTuple):
    """Each connected dark area, with one value for each of its pixels in the other fields."""

    footprints: Footprints
    surface: Surface
    #: km².
    area: np.ndarray
    intensity: np.ndarray
    #: Smoothed gauss; NaN without a magnetogram.
    field: np.ndarray
    #: The darkening at the search resolution: how visible the spot is, whatever the map's own resolution.
    darkening: np.ndarray
    #: A number for each umbra, or for the dark middle of a spot that has none; 0 elsewhere.
    core: np.ndarray
    #: The same, but with a core of both polarities split in two. Without a magnetogram it is ``core``.
    pole: np.ndarray


class _Pixels(NamedTuple):
    """The pixels of the spots in one dark patch. The last three fields are numbered from 1 in each patch."""

    flat_index: np.ndarray
    intensity: np.ndarray
    field: np.ndarray
    darkening: np.ndarray
    spot: np.ndarray
    core: np.ndarray
    pole: np.ndarray


def visibility(darkening: np.ndarray) -> np.ndarray:
    """
    How much a spot counts, from nearly 0 at the limit of detection to 1, so that nothing jumps when one crosses it.

    Parameters
    ----------
    darkening : `numpy.ndarray`
        Each spot's greatest; see `Spots`.
    """
    return np.interp(darkening, _FADING_DARKENINGS, (0, 1))


def smooth(image: np.ndarray, sigma: float) -> np.ndarray:
    """
    Blur a small image, bridging its gaps. Wider holes stay NaN, and don't spread.

    Parameters
    ----------
    image : `numpy.ndarray`
    sigma : `float`
        The Gaussian's width in pixels.
    """
    if np.isnan(image).any():
        image = bridge_gaps(image, max(2, round(4 * sigma)))
        hole = np.isnan(image)
        return np.where(hole, np.nan, smooth_over_gaps(image, ~hole, partial(smooth, sigma=sigma)))
    if sigma < 0.55:  # so narrow a Gaussian, once sampled, blurs far less than it should
        taps = [sigma**2 / 2, 1 - sigma**2, sigma**2 / 2]
        return ndimage.correlate1d(ndimage.correlate1d(image, taps, 0), taps, 1)
    return ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=3)


def find_spots(pair: Pair) -> Spots:
    """
    Outline every dark area. If there is a magnetogram, only those that have a magnetic field.

    Parameters
    ----------
    pair : `~sunpy_features.sunspots.prepare.pair.Pair`
    """
    factor = search_factor(pair.grid)
    darkening = _search_image(pair.binned_intensity, _SEARCH_BLUR / (pair.grid.degrees_per_pixel * factor))
    least_darkening = LEAST_DARKENING if pair.field is not None else _least_darkening_alone(darkening)
    seeds = np.divmod(np.flatnonzero(darkening > least_darkening), darkening.shape[1])
    least_gauss, magnetic = _field_test(pair, factor, seeds)
    rows, columns = seeds[0][magnetic], seeds[1][magnetic]
    # Labelling is slow, and most of a disc's rows have no spot.
    top, bottom = (max(0, rows.min() - _PATCH_REACH), rows.max() + _PATCH_REACH) if len(rows) else (0, 1)
    patches = np.zeros(darkening.shape, dtype=np.int32)
    count = ndimage.label(darkening[top:bottom] > _PATCH_DARKENING, EIGHT_NEIGHBOURS, patches[top:bottom])
    chosen, first = np.unique(patches[rows, columns], return_index=True)
    if len(chosen) > _MOST_SPOTS:
        raise InputError(f"There are over {_MOST_SPOTS} dark patches, so the maps are noise. Check the files.")

    boxes = ndimage.find_objects(patches[top:bottom], count)
    parts = []
    for label, gauss in zip(chosen, least_gauss[magnetic][first], strict=True):
        box = tuple(
            slice(max(0, start + side.start - _PATCH_MARGIN), start + side.stop + _PATCH_MARGIN)
            for start, side in zip((top, 0), boxes[label - 1], strict=True)
        )
        parts.append(_outline(pair, factor, box, patches[box] == label, darkening[box], least_darkening, gauss))
    found = _join(parts)
    footprints = Footprints.from_pixels(found.flat_index, found.spot, pair.grid.shape)
    surface, area = place(pair.grid, footprints)
    return Spots(footprints, surface, area, found.intensity, found.field, found.darkening, found.core, found.pole)


def _search_image(intensity: np.ndarray, sigma: float) -> np.ndarray:
    """The darkening, with 0 in the gaps, blurred by a Gaussian. Shifted sums are faster than scipy's filter."""
    radius = int(_SEARCH_BLUR_REACH * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    padded = np.pad(intensity, radius, mode="symmetric")
    blurred = np.empty(intensity.shape, np.float32)
    for top in range(0, len(blurred), _BLOCK_ROWS):
        block = 1 - padded[top : top + _BLOCK_ROWS + 2 * radius]
        block[np.isnan(block)] = 0
        height, width = len(block) - 2 * radius, intensity.shape[1]
        down: Any = sum(tap * block[shift : shift + height] for shift, tap in enumerate(taps))
        blurred[top : top + height] = sum(tap * down[:, shift : shift + width] for shift, tap in enumerate(taps))
    return blurred


def _least_darkening_alone(darkening: np.ndarray) -> float:
    """The limit in white light. The noise is measured on the bright side of the quiet Sun, where no spot adds to it."""
    sample = darkening[lattice(darkening.shape)]
    bright = sample[sample < 0]
    noise = -np.median(bright) / ndtri(0.75) if len(bright) else 0
    return max(_LEAST_DARKENING_ALONE, _LEAST_SIGNIFICANCE_ALONE * float(noise))


def _field_test(pair: Pair, factor: int, seeds: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The gauss that a spot at each dark search pixel needs, and whether the pixel has enough to be worth outlining."""
    if pair.field is None:
        return np.zeros(len(seeds[0])), np.ones(len(seeds[0]), dtype=bool)
    pixel = max(pair.grid.degrees_per_pixel, (pair.field_grid or pair.grid).degrees_per_pixel)
    every = slice(factor // 2, None, factor)
    mu = pair.grid.locate(seeds[1] * factor + factor // 2, seeds[0] * factor + factor // 2).mu
    along_sight = np.clip(mu / _FULL_FIELD_MU, _LEAST_FIELD_SHARE, 1)
    least_gauss = _LEAST_GAUSS * min(1, _DILUTING_PIXEL / pixel) * along_sight
    # A seed with no field measured is kept, for its group to be flagged.
    return least_gauss, ~(np.abs(pair.field[every, every][seeds]) < least_gauss / 2)


def _outline(
    pair: Pair,
    factor: int,
    box: tuple[slice, ...],
    patch: np.ndarray,
    darkening: np.ndarray,
    least_darkening: float,
    least_gauss: float,
) -> _Pixels:
    """Outline one patch's spots at full resolution. ``patch`` and ``darkening`` fill ``box`` of the search image."""
    window = tuple(slice(side.start * factor, side.stop * factor) for side in box)
    pixel = pair.grid.degrees_per_pixel
    intensity = smooth(pair.intensity[window], _EDGE_BLUR / pixel)
    field = np.full_like(intensity, np.nan) if pair.field is None else smooth(pair.field[window], _FIELD_BLUR / pixel)
    if factor > 1:
        rows, columns = (
            np.minimum(np.arange(n) // factor, m - 1) for n, m in zip(intensity.shape, patch.shape, strict=True)
        )
        patch = patch[np.ix_(rows, columns)]
        darkening = ndimage.uniform_filter(darkening[np.ix_(rows, columns)], factor | 1)
    # A faint pore may never reach the penumbral level; its half maximum is its edge.
    darkest = np.fmin.reduce(intensity, axis=None, where=patch, initial=1)
    spot, count = ndimage.label(patch & (intensity < max(PENUMBRA, (1 + darkest) / 2)), EIGHT_NEIGHBOURS)

    y, x = np.nonzero(spot)
    index, values = spot[y, x], intensity[y, x].astype(float)
    darkest, deepest = np.ones(count + 1), np.zeros(count + 1)
    np.minimum.at(darkest, index, values)
    np.maximum.at(deepest, index, darkening[y, x].astype(float))
    in_core = values <= np.maximum(UMBRA, darkest + _CORE_DEPTH * (1 - darkest))[index]
    strength = np.minimum(np.abs(field[y, x]), FIELD_CLIP)
    measured = in_core & np.isfinite(strength)
    total_gauss = np.bincount(index[measured], strength[measured], count + 1)
    magnetic = total_gauss >= least_gauss * np.bincount(index[measured], minlength=count + 1)
    keep = ((deepest > least_darkening) & magnetic)[index]

    cores = np.zeros(spot.shape, dtype=bool)
    cores[y, x] = in_core
    core = ndimage.label(cores, EIGHT_NEIGHBOURS)[0]
    pole = core if pair.field is None else _split_by_sign(cores, field)
    y, x = y[keep], x[keep]
    flat_index = (y + window[0].start) * pair.grid.shape[1] + x + window[1].start
    return _Pixels(flat_index, *(image[y, x] for image in (intensity, field, darkening, spot, core, pole)))


def _split_by_sign(cores: np.ndarray, field: np.ndarray) -> np.ndarray:
    positive, count = ndimage.label(cores & (field > 0), EIGHT_NEIGHBOURS)
    negative = ndimage.label(cores & (field < 0), EIGHT_NEIGHBOURS)[0]
    return np.where(negative > 0, negative + count, positive)


def _join(parts: list[_Pixels]) -> _Pixels:
    """The pixels of all patches, spot after spot, with each kind of label running from 1 across the map."""
    patch = np.repeat(np.arange(len(parts)), [len(part.spot) for part in parts])

    def gather(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype), *(getattr(part, name) for part in parts)])

    def renumber(name: str) -> np.ndarray:
        labels = gather(name, int)
        inside = labels > 0
        labels[inside] = 1 + np.unique(patch[inside] * labels.max(initial=0) + labels[inside], return_inverse=True)[1]
        return labels

    values = [gather(name, float) for name in ("intensity", "field", "darkening")]
    found = _Pixels(gather("flat_index", int), *values, *map(renumber, ("spot", "core", "pole")))
    order = np.argsort(found.spot, kind="stable")
    return _Pixels(*(column[order] for column in found))

"""An image in units of its own granulation, so that gain, offset and wavelength matter little."""

from collections.abc import Callable

import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from sunpy_features.core.errors import InputError
from sunpy_features.mbp.prepare.defects import clipped_std, mask_defects
from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.prepare.resampling import (
    CELL_KM,
    cell_means,
    interpolate,
    smooth,
)
from sunpy_features.mbp.prepare.spot_mask import spot_cells

__all__ = ["COARSEST_KM", "normalise"]

COARSEST_KM = 87  # 0.12″ at 1 au
FINEST_KM = 3.6  # 0.005″
SMALLEST_FIELD_KM = 1000  # one granule
LEAST_MU = 0.1  # Beyond this, a granule is foreshortened to the width of a bright point.
LEVEL_KM = 2500  # two granules: the width of the Gaussian over which the local mean is taken
DARK_BORDER = 3.5  # in robust standard deviations, which granulation doesn't reach
BLOTCH = 5  # likewise, above a cell's surroundings
FEWEST_CELLS = 4
STEEP_MU = 0.5  # Nearer to the disc's centre, the local mean follows limb darkening unaided.
CURVED_MU = 0.3  # Nearer to the limb, μ changes too fast to interpolate over 32 cells.


def normalise(
    data: np.ndarray,
    km_per_pixel: tuple[float, float],
    mu: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> Photosphere:
    """
    Measure an image's granulation, and find the parts that are not granulation.

    Parameters
    ----------
    data : `numpy.ndarray`
        Intensity in float32, with NaN where it is missing.
    km_per_pixel : tuple of float
        Along the rows' and the columns' axes.
    mu : callable, optional
        Gives the cosine of the heliocentric angle at pixel positions ``x, y``, and 0 off the disc.

    Returns
    -------
    `~sunpy_features.mbp.prepare.photosphere.Photosphere`
    """
    _check_sampling(data.shape, km_per_pixel)
    given, data = data, mask_defects(data, min(km_per_pixel))
    cell = (round(CELL_KM / km_per_pixel[0]), round(CELL_KM / km_per_pixel[1]))
    cells = cell_means(data, cell)
    cosines = np.ones(cells.shape) if mu is None else _cell_mu(mu, cells.shape, cell)
    if not (cosines > LEAST_MU).any():
        raise InputError("By its header, this image lies off the solar disc. Correct its pointing (CRVAL1, CRVAL2).")
    known = np.isfinite(cells) & (cosines > LEAST_MU)
    if known.sum() < FEWEST_CELLS or np.ptp(cells[known]) == 0:
        raise InputError("The image is constant or missing throughout. Pass an intensity image that shows granules.")
    trend = _limb_darkening(cells, known, cosines)
    cells = _clip_peaks(cells - trend, known)
    dark = spot_cells(data, cells, known, cosines)
    quiet = known & ~dark if (known & ~dark).sum() >= FEWEST_CELLS else known
    middle = np.median(cells[quiet])
    quiet = quiet & (cells >= middle - DARK_BORDER * mad_std(cells[quiet]))  # less dark borders too thin to be spots
    if dark.any():
        # The fade into a spot or a dark border would pass for contrast.
        inner = quiet & ~ndimage.maximum_filter(known & ~quiet, 5)
        quiet = inner if inner.sum() > quiet.sum() / 4 else quiet
    level = middle + smooth(cells - middle, quiet, LEVEL_KM / CELL_KM)
    # Counting the pixel noise keeps an image of noise alone from being stretched into peaks.
    second_differences = np.diff(data[:: max(1, len(data) // 32)], 2)
    second_differences = second_differences[np.isfinite(second_differences)]
    noise = float(mad_std(second_differences)) / 6**0.5 if second_differences.size else 0.0
    contrast = max(clipped_std((cells - level)[quiet]), 2 * noise)
    excluded = dark | ~(cosines > LEAST_MU)
    return Photosphere(
        given, np.isnan(data), km_per_pixel, cell, (level + trend).astype(np.float32), excluded, contrast
    )


def _check_sampling(shape: tuple[int, ...], km_per_pixel: tuple[float, float]) -> None:
    if max(km_per_pixel) > COARSEST_KM:
        raise InputError(
            f"Pixels of {max(km_per_pixel):.0f} km can't resolve magnetic bright points, which are 100 to 300 km wide. "
            f'Use a high-resolution image, with at most {COARSEST_KM} km (0.12") per pixel. If this is one, its pixel '
            "scale is missing or wrong: pass its bare array with `scale=`."
        )
    if min(km_per_pixel) < FINEST_KM:
        raise InputError(
            f"Pixels of {min(km_per_pixel):.2g} km are finer than any solar telescope's. Check the pixel scale and its "
            f'unit, or bin the image to at least {FINEST_KM} km (0.005") per pixel.'
        )
    if min(n * km for n, km in zip(shape, km_per_pixel, strict=True)) < SMALLEST_FIELD_KM:
        raise InputError(
            f"An image of {shape[0]} × {shape[1]} pixels at this scale is smaller than a granule, so bright points "
            f"can't be told from their surroundings. Pass a field at least {SMALLEST_FIELD_KM} km across."
        )


def _cell_mu(
    mu: Callable[[np.ndarray, np.ndarray], np.ndarray], shape: tuple[int, ...], cell: tuple[int, int]
) -> np.ndarray:
    """μ by cell. Away from the limb, a few transformed points and interpolation are enough."""
    for step in (32, 2):
        y, x = ((np.arange(0, n + step, step) + 0.5) * size - 0.5 for n, size in zip(shape, cell, strict=True))
        lattice = mu(*np.meshgrid(x, y))
        if lattice.min() > CURVED_MU:
            break
    return interpolate(lattice, np.arange(shape[0]) / step, np.arange(shape[1]) / step)


def _limb_darkening(cells: np.ndarray, known: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """The intensity as a straight line in μ. It is steep enough to pass for a sunspot only near the limb."""
    mu, values = cosines[known], cells[known]
    if mu.min() > STEEP_MU or np.ptp(mu) < 0.02:
        return np.full(cells.shape, np.median(values))
    # The upper quartile of each ring is granulation even where a spot covers most of it.
    rings = np.array_split(np.argsort(mu), min(12, len(mu)))
    points = np.array([(np.median(mu[ring]), np.percentile(values[ring], 75)) for ring in rings])
    return np.polynomial.Polynomial.fit(points[:, 0], points[:, 1], 1)(cosines)


def _clip_peaks(cells: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Keep a saturated blotch from lifting the level of everything around it."""
    floor = ndimage.grey_opening(np.where(known, cells, cells[known].min()), size=3)
    return np.minimum(cells, np.maximum(floor, np.median(cells[known])) + BLOTCH * clipped_std(cells[known]))

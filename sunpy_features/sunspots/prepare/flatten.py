"""Divide a continuum by the quiet Sun."""

import numpy as np
from numpy.polynomial import Polynomial
from scipy import ndimage

from sunpy_features.core.errors import InputError
from sunpy_features.core.images import block_means, lattice, long_runs, smooth_over_gaps
from sunpy_features.inputs.frame import Frame
from sunpy_features.inputs.limb import eddington_law
from sunpy_features.sunspots.prepare.resolution import search_factor

__all__ = ["LEAST_MU", "flatten", "is_lit"]

#: The search stops 83° from disc centre, where an error of a pixel in the pointing looks like a dark rim.
LEAST_MU = 0.12
_QUIET_GAUSS = 60  # three times the noise of MDI's magnetograms
# Intensities, with the quiet Sun at 1.
_BLACK = 0.02  # darker than any umbra: padding, lost rows or a planet
_RIPPLE = 0.003  # of the mean; a cubic spline's fall below it within five pixels of an edge
_BRIGHTEST = 1.3  # brighter than any facula: a cosmic ray, which must not hide a pore
_PENUMBRA = 0.88  # below it, a pixel is left out of the fit
_SHADOW_EDGE = 0.85
_SHADOW = (
    0.65  # a flat field can be 20% low across part of the disc, as MDI's was in its last years; a shadow is deeper
)
_LIT = 0.7  # of the brightest tenth: the first cut, before any law is fitted
_MOST_SCATTER = 0.12  # the median departure from the law; resolved granulation has about 0.1
_BACKGROUND_TOLERANCES = 0.35, 0.15  # the second pass leaves out the unmagnetised edges of spots
_LEAST_QUIET_WEIGHT = 0.05  # where less is quiet, the limb-darkening law is trusted alone

# A bad line has under this share of the light two pixels to either side, in 12 samples running, half a degree apart.
# One that MDI lost, in a JPEG 2000 file, is black at its ends and has 0.9 in its middle.
_DARK_LINE, _LINE_REACH, _LINE_SAMPLES, _LINE_STEP = 0.96, 2, 12, 0.5

_LARGEST_SPOT = 0.01 * 2 * np.pi * np.degrees(1) ** 2  # square degrees; the record is 0.006 of a hemisphere
_SHADOW_DEGREES = 3  # the margin that takes in a shadow's soft edge
_BACKGROUND_DEGREES = 5  # wider than all but the largest spots

# The law is a polynomial in mu through the medians of bins. A cutout spans less of mu, and so gets a lower degree.
_BINS, _FULL_BIN, _LEAST_QUIET = 30, 400, 25  # samples past a full bin's add nothing to its weight
_MOST_DEGREE, _MU_PER_DEGREE, _LEAST_MU_SPAN = 5, 0.17, 0.01
_TABLE_STEPS = 4096
_BLOCK = 2**15  # search pixels that stay in the processor's cache


def flatten(continuum: Frame, field: np.ndarray | None = None) -> np.ndarray:
    """
    Remove limb darkening and the instrument's slow variations, as measured on the image's own quiet Sun.

    Parameters
    ----------
    continuum : `~sunpy_features.inputs.frame.Frame`
        Limb-darkened or already flat.
    field : `numpy.ndarray`, optional
        Gauss on the same grid. It tells quiet Sun from spot even where the frame is mostly spot.

    Returns
    -------
    `numpy.ndarray`
        Intensity with the quiet Sun at 1, and NaN off the disc, in an eclipse and where pixels are missing.
    """
    data, grid = continuum
    where = lattice(data.shape)
    values, mu = data[where], grid.mu_image(*where)
    valid = is_lit(values) & (mu > LEAST_MU)
    quiet = valid.copy() if field is None else valid & ~(np.abs(field[where]) > _QUIET_GAUSS)
    cell = where[0].step * grid.degrees_per_pixel
    eclipsed = np.zeros(valid.shape, dtype=bool)
    for _ in range(2):  # a shadow's soft edge bends the first fit
        quiet &= ~eclipsed
        law = _limb_darkening(mu[quiet], values[quiet])
        ratio = np.where(valid, values / law(mu), np.nan)
        if np.median(np.abs(ratio[quiet] - 1)) > _MOST_SCATTER:
            raise InputError(
                "The continuum varies too much: it is deeply eclipsed, or isn't the photosphere. "
                "Pass a clear white-light or continuum image."
            )
        eclipsed = _eclipse(ratio, cell)
        if not eclipsed.any():
            break

    gain = _background(ratio, quiet & ~eclipsed, _BACKGROUND_DEGREES / cell)
    gain[eclipsed] = np.nan
    return _drop_dark_lines(_divide(continuum, law, gain, where[0].step), grid.degrees_per_pixel)


def is_lit(values: np.ndarray) -> np.ndarray:
    """Which of a continuum's ``values`` are not padding, where an interpolation may have left ripples about zero."""
    positive = values > 0
    return values > _RIPPLE * np.mean(values, where=positive) if positive.any() else positive


def _divide(continuum: Frame, law: Polynomial, gain: np.ndarray, gain_step: int) -> np.ndarray:
    """
    Divide by the quiet Sun, and make NaN of what is too dark to be the Sun.

    The divisor is worked out once for each search pixel, across which it changes by under 1%.
    """
    data, grid = continuum
    side = search_factor(grid)
    # The middle of each search pixel, or the edge of the image where that cuts one short.
    rows, columns = (np.minimum(np.arange(0, n, side) + side // 2, n - 1) for n in data.shape)
    gain = gain.take(columns // gain_step, axis=1, mode="clip")
    table_mu = np.linspace(0, 1, _TABLE_STEPS)
    table = np.where(table_mu > LEAST_MU, 1 / np.maximum(law(table_mu), 1e-30), np.nan).astype(np.float32)

    flat = np.empty(data.shape, dtype=np.float32)
    count = max(1, _BLOCK // len(columns))
    for top in range(0, len(rows), count):
        some = rows[top : top + count]
        factor = table.take((grid.mu_image(some, columns) * (_TABLE_STEPS - 1)).astype(np.intp))
        factor *= gain.take(some // gain_step, axis=0, mode="clip")
        factor = factor.repeat(side, axis=1)[:, : data.shape[1]] if side > 1 else factor
        for row in range(side):
            lines = slice(top * side + row, (top + count) * side, side)
            out = flat[lines]
            np.multiply(data[lines], factor[: len(out)], out=out)
            np.clip(out, 0, _BRIGHTEST, out=out)
            np.copyto(out, np.nan, where=out < _BLACK)
    return flat


def _drop_dark_lines(flat: np.ndarray, degrees_per_pixel: float) -> np.ndarray:
    """Make NaN of the rows and columns that are dark for longer than any spot."""
    step = max(1, round(_LINE_STEP / degrees_per_pixel))
    for image in (flat, flat.T):
        sample = image[:, ::step].copy(order="K")
        sides = np.minimum(sample[: -2 * _LINE_REACH], sample[2 * _LINE_REACH :])
        sides *= _DARK_LINE
        is_dark = (sides > 0) & ~(sample[_LINE_REACH:-_LINE_REACH] >= sides)  # or lost, between lines that are not
        image[_LINE_REACH + np.flatnonzero(long_runs(is_dark.T, _LINE_SAMPLES).any(axis=0))] = np.nan
    return flat


def _limb_darkening(mu: np.ndarray, values: np.ndarray) -> Polynomial:
    """The quiet Sun's intensity as a function of mu."""
    if len(mu) < _LEAST_QUIET:
        raise InputError("The frame has almost no quiet Sun to measure spots against. Pass a wider cutout.")
    # A first guess (flat, or a typical law) keeps shadows and spots out of the fit.
    level = min(values, values / eddington_law(mu), key=_spread)
    lit = level > _LIT * np.percentile(level, 90)
    order = np.argsort(mu[lit])
    mu, values = mu[lit][order], values[lit][order]
    for _ in range(2):
        edges = np.searchsorted(mu, np.linspace(mu[0], mu[-1], _BINS + 1)[1:-1])
        edges = np.unique([0, *edges, len(mu)])
        centers = [_middle(part) for part in np.split(mu, edges[1:-1])]
        medians = [_middle(np.sort(part)) for part in np.split(values, edges[1:-1])]
        degree = min(_MOST_DEGREE, int(np.ceil((np.ptp(mu) - _LEAST_MU_SPAN) / _MU_PER_DEGREE)), len(centers) - 1)
        weights = np.sqrt(np.minimum(np.diff(edges), _FULL_BIN))
        law = Polynomial.fit(centers, medians, max(degree, 0), w=weights, domain=[0, 1])
        lit = values > _PENUMBRA * law(mu)
        mu, values = mu[lit], values[lit]
    return law


def _middle(ordered: np.ndarray) -> float:
    """The median of sorted values, at a tenth of the cost of `numpy.median`."""
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _spread(values: np.ndarray) -> float:
    """How uneven the brighter values are, which spots and shadows don't reach."""
    return np.ptp(np.percentile(values, [65, 95])) / values.mean()


def _eclipse(ratio: np.ndarray, cell: float) -> np.ndarray:
    """Dark areas larger than any sunspot: the shadow of the Earth or the Moon."""
    if np.count_nonzero(ratio < _SHADOW) * cell**2 <= _LARGEST_SPOT:
        return np.zeros(ratio.shape, dtype=bool)
    labels = ndimage.label(ndimage.binary_opening(ratio < _SHADOW_EDGE))[0]  # a thin dark rim is only bad pointing
    is_shadow = np.bincount(labels[ratio < _SHADOW], minlength=labels.max() + 1) * cell**2 > _LARGEST_SPOT
    is_shadow[0] = False
    return ndimage.binary_dilation(is_shadow[labels], iterations=int(_SHADOW_DEGREES / cell) + 1)


def _background(ratio: np.ndarray, quiet: np.ndarray, sigma: float) -> np.ndarray:
    """The factor that brings the local quiet Sun to 1."""
    size, gain = int(sigma) | 1, np.ones(ratio.shape, dtype=np.float32)
    height, width = ratio.shape

    def blur(image: np.ndarray) -> np.ndarray:
        """Two boxes, each twice ``sigma`` wide. So smooth a result needs only half the resolution."""
        half = block_means(np.pad(image, ((0, height % 2), (0, width % 2))), 2)
        half = ndimage.uniform_filter(ndimage.uniform_filter(half, size, mode="constant"), size, mode="constant")
        return half.repeat(2, axis=1).repeat(2, axis=0)[:height, :width]

    for tolerance in _BACKGROUND_TOLERANCES:
        excess = ratio * gain - 1
        weight = quiet & (np.abs(excess) < tolerance)
        gain /= 1 + smooth_over_gaps(excess.astype(np.float32), weight, blur, _LEAST_QUIET_WEIGHT)
    return gain

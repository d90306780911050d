"""Pixels that the Sun did not make: padding, dropped rows and cosmic-ray spikes."""

from functools import partial

import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from sunpy_features.core.images import long_runs, smooth_over_gaps

__all__ = [
    "STRIP_ROWS",
    "blank_margins",
    "clipped_std",
    "fill_gaps",
    "mask_defects",
]

FLAT_RUN_KM = 1000  # Granulation is never constant over a granule's width, even in 8 bits.
STRIP_ROWS = 128  # Working on this many rows at a time bounds the memory.
# The rest are judgements, which the tests hold to simulated frames with known defects.
OUTLIER = 4  # in robust standard deviations
DARK_FILL_PERCENTILE = 35  # A fill value below this percentile of the image is a dark one.
RIPPLE = 0.1  # how far interpolation moves a fill value, as a share of the step from it to the image
RIPPLED_SHARE = 0.2  # Padding was interpolated if this many of its pixels for each row of the frame are rippled.
SPIKE_SHARPNESS = 7  # times the sharpness of the frame's 90th percentile
SPIKE_HEIGHT = 4  # times the height of its neighbours over theirs
GAP_SMOOTHING, WIDE_GAP = 0.6, 5  # in pixels


def clipped_std(values: np.ndarray) -> float:
    """The standard deviation of ``values``, with outliers held at four robust ones."""
    limit = OUTLIER * (mad_std(values) or values.std())
    return float(np.clip(values - np.median(values), -limit, limit).std())


def blank_margins(data: np.ndarray) -> list[tuple[int, int]]:
    """How many constant or missing lines pad each end of each axis of ``data``, as `numpy.pad` counts them."""

    def count(lines: np.ndarray) -> int:
        varied = (index for index, line in enumerate(lines) if np.fmin.reduce(line) < np.fmax.reduce(line))
        return next(varied, 0)

    return [(count(lines), count(lines[::-1])) for lines in (data, data.T)]


def mask_defects(data: np.ndarray, km_per_pixel: float) -> np.ndarray:
    """
    Return the image with NaN on padding, constant rows and columns, and spikes. A clean image is not copied.

    Parameters
    ----------
    data : `numpy.ndarray`
        Intensity in float32.
    km_per_pixel : float
        Sets how long a constant run must be.
    """
    padding = _padding(data, max(16, round(FLAT_RUN_KM / km_per_pixel)))
    if padding is not None:
        data = np.where(padding, np.float32(np.nan), data)
    rows, columns = _spikes(data)
    if rows.size:
        data = data.copy() if padding is None else data
        data[rows, columns] = np.nan
    return data


def _padding(data: np.ndarray, run: int) -> np.ndarray | None:
    """Long runs of one value, with all that joins them and has that value."""
    seeds = np.zeros(data.shape, bool)
    for image, marks in [(data, seeds), (data.T, seeds.T)]:
        marks[1:] |= long_runs(image[1:] == image[:-1], run - 1)
    return _spread(data, seeds) if seeds.any() else None


def _spread(data: np.ndarray, seeds: np.ndarray) -> np.ndarray | None:
    fills, counts = np.unique(data[seeds], return_counts=True)
    exact = np.isin(data, fills)
    fill, sample = fills[counts.argmax()], _sample(data)
    sample = sample[np.isfinite(sample) & (sample != fill)]
    if not sample.size or fill > np.percentile(sample, DARK_FILL_PERCENTILE):
        return ndimage.binary_propagation(seeds, mask=exact)
    # Interpolation, as in Map.rotate, leaves ripples around a dark fill, and a dark seam beside it.
    step = np.percentile(sample, 75) - fill
    padding = ndimage.binary_propagation(seeds, mask=exact | (np.abs(data - fill) < RIPPLE * step))
    grown = ndimage.maximum_filter(padding, 5)
    rim = data[grown & ~padding]
    if np.count_nonzero(rim < fill + 0.5 * step) > rim.size / 2:
        return None  # The image sinks gradually to this value: an umbra or the sky, clipped to black.
    return grown if np.count_nonzero(padding & ~exact) > RIPPLED_SHARE * min(data.shape) else padding


def _sample(data: np.ndarray) -> np.ndarray:
    stride = max(1, round(data.size**0.5 / 200))
    return data[::stride, ::stride]


def _sharpness(data: np.ndarray, top: int, rows: int) -> np.ndarray:
    """How far each pixel in some rows lies from the mean of its four neighbours."""
    edges = (int(top == 0), int(top + rows >= len(data)))
    data = np.pad(data[max(0, top - 1) : top + rows + 1], [edges, (1, 1)], "edge")
    around = data[:-2, 1:-1] + data[2:, 1:-1]
    around += data[1:-1, :-2]
    around += data[1:-1, 2:]
    around *= -0.25
    around += data[1:-1, 1:-1]
    return np.abs(around, out=around)


def _spikes(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of the outliers that are sharper than any telescope's image of a point."""
    bands = range(0, len(data), max(8, len(data) // 32))
    sample = np.concatenate([_sharpness(data, top, 1) for top in bands])
    # A high percentile stays on the disc even when most of the frame is sky.
    usual = np.percentile(np.append(sample[np.isfinite(sample)], np.float32(0)), 90)
    pixels = _sample(data)
    least = max(SPIKE_SHARPNESS * usual, mad_std(pixels, ignore_nan=True) if np.isfinite(pixels).any() else 0)
    found = [
        np.flatnonzero(_sharpness(data, top, STRIP_ROWS) > least) + top * data.shape[1]
        for top in range(0, len(data), STRIP_ROWS)
    ]
    rows, columns = divmod(np.concatenate(found), data.shape[1])
    dy, dx = np.mgrid[-2:3, -2:3].reshape(2, -1)
    ring = np.maximum(abs(dy), abs(dx))

    def median_of(radius: int) -> np.ndarray:
        y = np.clip(rows[:, None] + dy[ring == radius], 0, data.shape[0] - 1)
        x = np.clip(columns[:, None] + dx[ring == radius], 0, data.shape[1] - 1)
        values = np.sort(data[y, x])  # NaN last
        return values[np.arange(len(values)), (np.isfinite(values).sum(axis=1) - 1) // 2]

    # A real point lifts its neighbours by a good part of its own height. A spike or a track leaves them alone.
    near = median_of(1)
    height = np.abs(data[rows, columns] - near)
    is_spike = (height > least) & (height > SPIKE_HEIGHT * np.abs(near - median_of(2)))
    return rows[is_spike], columns[is_spike]


def fill_gaps(image: np.ndarray) -> np.ndarray:
    """
    Interpolate over gaps of NaN up to four pixels wide and fade wider ones to zero, in place. Return the wider ones.

    Parameters
    ----------
    image : `numpy.ndarray`
        Normalised, so that zero is its mean.
    """
    missing, wide = np.isnan(image), np.zeros(image.shape, bool)
    blur = partial(ndimage.gaussian_filter, sigma=GAP_SMOOTHING, radius=WIDE_GAP // 2)
    for top in range(0, len(image), STRIP_ROWS):
        if not missing[top : top + STRIP_ROWS].any():
            continue
        # Only the rows and columns near a gap are filtered, so a few spikes cost little in a large frame.
        first = max(0, top - WIDE_GAP)
        strip = missing[first : top + STRIP_ROWS + WIDE_GAP]
        rows, columns = (np.flatnonzero(ndimage.maximum_filter1d(strip.any(axis), WIDE_GAP)) for axis in (1, 0))
        rows += first
        near, own = np.ix_(rows, columns), (rows >= top) & (rows < top + STRIP_ROWS)
        values, gaps = image[near], missing[near]
        filled = np.where(gaps, smooth_over_gaps(values, ~gaps, blur, 1e-20), values)
        image[np.ix_(rows[own], columns)] = filled[own]
        wide[np.ix_(rows[own], columns)] = ndimage.grey_opening(gaps, size=WIDE_GAP, mode="nearest")[own]
    return wide

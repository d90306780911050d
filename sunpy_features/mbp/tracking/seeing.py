"""Recognise the frames of bad seeing in a series."""

from collections.abc import Sequence

import numpy as np

from sunpy_features.mbp.catalogue import BrightPoints

__all__ = ["find_bad_seeing"]

# A frame is held against the better frames within five minutes of it, so a lasting change of seeing becomes the norm.
_WINDOW_S = 300
_BETTER_QUANTILE = 0.3
# Chosen on simulated series with seeds under 100, and on blurred GST frames.
_SOFTER = 1.45
_FEWER = 0.6
_LEAST_LOST_POINTS = 5


def find_bad_seeing(catalogues: Sequence[BrightPoints], seconds: np.ndarray) -> np.ndarray:
    """
    Mark the frames that are much softer than their neighbours, or that show far fewer points.

    Parameters
    ----------
    catalogues : sequence of `~sunpy_features.BrightPoints`
        Those that record no resolution are judged by their number of points alone.
    seconds : `numpy.ndarray`
        Their times, in order.

    Returns
    -------
    `numpy.ndarray`
        A boolean for each frame.
    """
    resolutions = np.array([found.meta.get("resolution_km") for found in catalogues], dtype=float)
    counts = np.array([len(found) for found in catalogues])
    starts, stops = np.searchsorted(seconds, [seconds - _WINDOW_S, seconds + _WINDOW_S])
    bad = np.zeros(len(catalogues), bool)
    for frame, near in enumerate(map(slice, starts, stops, strict=True)):
        usual_count = np.quantile(counts[near], 1 - _BETTER_QUANTILE)
        bad[frame] = counts[frame] < min(_FEWER * usual_count, usual_count - _LEAST_LOST_POINTS)
        if np.isfinite(resolutions[frame]):
            bad[frame] |= resolutions[frame] > _SOFTER * np.nanquantile(resolutions[near], _BETTER_QUANTILE)
    return bad

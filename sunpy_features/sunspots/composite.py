"""The composite image of He et al. (2021)."""

from typing import Any

import numpy as np
from scipy import ndimage

from sunpy_features.sunspots.measure.spots import UMBRA, find_spots
from sunpy_features.sunspots.prepare.pair import prepare_pair
from sunpy_features.sunspots.prepare.resolution import search_factor

__all__ = ["composite_image"]

_QUIET_GREY = 200


def composite_image(continuum: Any, magnetogram: Any) -> np.ndarray:
    """
    Join a continuum and a magnetogram in one picture, as He et al. (2021) do.

    The continuum is grey, without its limb darkening. Penumbrae and pores are outlined in green, positive umbrae are
    red and negative ones blue. The polarity is the magnetogram's own, with no correction toward the limb.

    Parameters
    ----------
    continuum, magnetogram : `~sunpy.map.GenericMap` or `~ndcube.NDCube`
        As for `~sunpy_features.classify_sunspot_groups`.

    Returns
    -------
    `numpy.ndarray`
        RGB bytes on the continuum's own grid, as (row, column, 3). It is black off the disc and where data are missing.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sunpy_features.sunspots import composite_image, simulate_sunspots
    >>> continuum, magnetogram, _ = simulate_sunspots(5, size=512)
    >>> axes = Figure().add_subplot(projection=continuum)
    >>> image = axes.imshow(composite_image(continuum, magnetogram))
    """
    pair = prepare_pair(continuum, magnetogram)
    spots = find_spots(pair)
    grey = np.clip(np.nan_to_num(pair.intensity) * _QUIET_GREY, 0, 255).astype(np.uint8)
    picture = np.repeat(grey[..., None], 3, axis=-1)
    y, x = spots.footprints.y, spots.footprints.x
    inside = np.zeros(grey.shape, dtype=bool)
    inside[y, x] = True
    # The line is as wide on the Sun at every resolution, so that it still shows in a picture of the whole disc.
    width = search_factor(pair.grid)
    picture[ndimage.maximum_filter(inside, 2 * width + 1) & ~inside] = (0, 255, 0)
    for sign, colour in ((1, (255, 0, 0)), (-1, (0, 0, 255))):
        umbra = (spots.intensity < UMBRA) & (sign * spots.field > 0)
        picture[y[umbra], x[umbra]] = colour
    return picture

"""The magnetogram at the search resolution, at which fields are measured so that instruments compare."""

from typing import NamedTuple

import numpy as np

from sunpy_features.core.geometry.grid import Grid, Surface
from sunpy_features.core.images import bridge_gaps
from sunpy_features.sunspots.prepare.flatten import LEAST_MU
from sunpy_features.sunspots.prepare.resolution import search_factor

__all__ = ["FieldMap", "Magnetised"]

_NOISE_GAUSS = 50  # five times the noise of HMI, and three times that of MDI's five-minute magnetograms
_GAP_REACH = 2  # search pixels; lost rows up to twice as wide are filled


class Magnetised(NamedTuple):
    """The pixels of a `FieldMap` whose field is above the noise."""

    x: np.ndarray
    y: np.ndarray
    gauss: np.ndarray
    vectors: np.ndarray
    mu: np.ndarray
    #: km².
    area: np.ndarray

    def take(self, index: np.ndarray) -> Magnetised:
        """The pixels that an integer or boolean array selects."""
        return Magnetised(*(column[index] for column in self))


class FieldMap:
    """
    A magnetogram in pixels of about 2″.

    Parameters
    ----------
    gauss : `numpy.ndarray`
        The field, binned to the search resolution.
    grid : `~sunpy_features.core.geometry.grid.Grid`
        Of the whole magnetogram.
    kind : {"line-of-sight", "radial", None}

    Attributes
    ----------
    gauss : `numpy.ndarray`
        The binned field; NaN off the disc and in holes.
    """

    def __init__(self, gauss: np.ndarray, grid: Grid, kind: str | None) -> None:
        self.grid, self.kind, self._factor = grid, kind, search_factor(grid)
        every = slice(self._factor // 2, None, self._factor)
        mu = grid.mu_image(every, every)[: gauss.shape[0], : gauss.shape[1]]
        self._searched = mu > LEAST_MU
        if np.any(np.isnan(gauss) & self._searched):
            gauss = bridge_gaps(gauss, _GAP_REACH)
        self.gauss = np.where(mu > 0, gauss, np.float32(np.nan))

    @property
    def degrees_per_pixel(self) -> float:
        """A pixel's side, before foreshortening."""
        return self.grid.degrees_per_pixel * self._factor

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[Surface, np.ndarray]:
        """Place the pixel positions ``x`` and ``y`` on the Sun, and give the area in km² of a pixel at each."""
        x, y = ((axis + 0.5) * self._factor - 0.5 for axis in (x, y))
        surface = self.grid.locate(x, y)
        return surface, self.grid.pixel_area(x, y, surface) * self._factor**2

    def to_pixels(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixel positions ``(x, y)`` of unit ``vectors``."""
        x, y = ((axis + 0.5) / self._factor - 0.5 for axis in self.grid.to_pixels(vectors))
        return x, y

    def magnetised(self) -> Magnetised:
        """The pixels that count toward a flux."""
        y, x = np.divmod(np.flatnonzero((np.abs(self.gauss) > _NOISE_GAUSS) & self._searched), self.gauss.shape[1])
        surface, area = self.locate(x, y)
        return Magnetised(x, y, self.gauss[y, x].astype(float), *surface, area)

"""An image with what is known of its granulation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from sunpy_features.mbp.prepare.defects import STRIP_ROWS, fill_gaps
from sunpy_features.mbp.prepare.resampling import interpolate, resize, working_zoom

__all__ = ["Photosphere"]

# In standard deviations of the granulation. Umbrae lie below this range, and no bright point in our frames above it.
NORMALISED_RANGE = (-8, 16)


@dataclass(frozen=True)
class Photosphere:
    """
    An image with the statistics that normalise it. These are kept on coarse cells.

    Attributes
    ----------
    data : `numpy.ndarray`
        The image as it was given.
    missing : `numpy.ndarray`
        True on its gaps and defects.
    km_per_pixel : tuple of float
        The pixel size to work with, along the rows' and the columns' axes.
    cell : tuple of int
        A cell's size in pixels.
    level : `numpy.ndarray`
        The local mean intensity of the granulation, by cell.
    excluded : `numpy.ndarray`
        True on the cells of sunspots, pores, dark borders and the sky.
    contrast : float
        The standard deviation of the granulation.
    """

    data: np.ndarray
    missing: np.ndarray
    km_per_pixel: tuple[float, float]
    cell: tuple[int, int]
    level: np.ndarray
    excluded: np.ndarray
    contrast: float

    def _in_cells(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn pixel positions into fractional cell positions."""
        return (rows + 0.5) / self.cell[0] - 0.5, (columns + 0.5) / self.cell[1] - 0.5

    def sample(self, cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Interpolate values that are kept on ``cells``, such as `level`, at the pixels ``rows, columns``."""
        return ndimage.map_coordinates(cells, self._in_cells(rows, columns), order=1, mode="nearest")

    def strips(self, cells: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Interpolate values that are kept on ``cells`` to every pixel, and yield a few rows of them at a time."""
        y, x = self._in_cells(np.arange(len(self.data)), np.arange(self.data.shape[1]))
        for top in range(0, len(y), STRIP_ROWS):
            rows = slice(top, top + STRIP_ROWS)
            # Interpolating only the cells under the strip keeps the time linear in the frame's size.
            first = max(0, int(y[top]))
            yield rows, interpolate(cells[first : int(y[rows][-1]) + 2].astype(np.float32), y[rows] - first, x)

    @cached_property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The image less its level, over its contrast and with its gaps filled; and where it can be searched."""
        image, searched = np.empty(self.data.shape, np.float32), np.ones(self.data.shape, bool)
        for rows, level in self.strips(self.level):
            np.clip((self.data[rows] - level) / np.float32(self.contrast), *NORMALISED_RANGE, out=image[rows])
        image[self.missing] = np.nan
        if self.excluded.any():
            for rows, excluded in self.strips(self.excluded):
                searched[rows] = excluded <= 0.5
        searched[fill_gaps(image)] = False
        return image, searched

    def working_image(self) -> np.ndarray:
        """The whole normalised image at the working scale."""
        image = self.pixels[0]
        zooms = map(working_zoom, self.km_per_pixel)
        return resize(image, tuple(round(n * zoom) for n, zoom in zip(image.shape, zooms, strict=True)))

"""Moving pixels between the input's grid, the working scale and a lattice of coarse cells."""

import numpy as np
from PIL import Image
from scipy import ndimage

from sunpy_features.core.images import smooth_over_gaps

__all__ = ["CELL_KM", "WORKING_KM", "cell_means", "interpolate", "resize", "smooth", "stretch", "working_zoom"]

WORKING_KM = 24.66
"""Kilometres per pixel at which both methods work: the 0.034″ of the Goode Solar Telescope's TiO images."""
CELL_KM = 250  # a quarter of a granule, and more than a bright point
SAME_SCALE = 0.03  # The Sun's distance changes by this much in a year, which is not worth resampling.


def working_zoom(km_per_pixel: float) -> float:
    """The number of working pixels in one of ``km_per_pixel``."""
    zoom = km_per_pixel / WORKING_KM
    return 1.0 if abs(zoom - 1) < SAME_SCALE else zoom


def resize(image: np.ndarray, shape: tuple[int, ...], box: tuple[float, ...] | None = None) -> np.ndarray:
    """
    Resample a float32 image to another shape, without aliasing.

    Parameters
    ----------
    image : `numpy.ndarray`
        Without NaN.
    shape : tuple of int
        The new rows and columns.
    box : tuple of float, optional
        The top, left, bottom and right edges of the part that they span, in pixels. By default, the whole image.
    """
    top, left, bottom, right = box or (0, 0, *image.shape)
    if image.shape == shape == (bottom - top, right - left):
        return image
    resized = Image.fromarray(image).resize((shape[1], shape[0]), Image.Resampling.LANCZOS, (left, top, right, bottom))
    return np.array(resized)


def interpolate(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """
    Sample an image linearly on a lattice of fractional rows and columns, holding its edge values beyond it.

    Parameters
    ----------
    image : `numpy.ndarray`
        Floats.
    rows, columns : `numpy.ndarray`
        One-dimensional positions.
    """
    for axis, positions in [(1, columns), (0, rows)]:
        positions = np.clip(positions, 0, image.shape[axis] - 1)
        below = positions.astype(int)
        if (positions == below[0] + np.arange(len(below))).all():  # as at the working scale
            image = image[(slice(None),) * axis + (slice(below[0], below[-1] + 1),)]
            continue
        low = image.take(below, axis)
        image = image.take(below + 1, axis, mode="clip")
        image -= low
        image *= np.expand_dims(positions - below, 1 - axis).astype(np.float32)
        image += low
    return image


def stretch(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """
    Sample an image at the pixel centres of another shape. Unlike averaging, this keeps small masks' areas.

    Parameters
    ----------
    image : `numpy.ndarray`
        Floats.
    shape : tuple of int
        Rows and columns, over the same field.
    """
    if image.shape == shape:
        return image
    rows, columns = ((np.arange(new) + 0.5) * old / new - 0.5 for old, new in zip(image.shape, shape, strict=True))
    return interpolate(image, rows, columns)


def cell_means(data: np.ndarray, cell: tuple[int, int]) -> np.ndarray:
    """
    Average the finite pixels in cells of a given size. A cell that is less than half finite is NaN.

    Parameters
    ----------
    data : `numpy.ndarray`
        Floats.
    cell : tuple of int
        A cell's height and width in pixels.
    """
    rows, columns = (np.arange(0, length, side) for length, side in zip(data.shape, cell, strict=True))

    size = np.outer(np.diff(rows, append=data.shape[0]), np.diff(columns, append=data.shape[1]))
    total, count = np.stack([data[top : top + cell[0]].sum(axis=0, dtype=float) for top in rows]), size.copy()
    for index in np.flatnonzero(np.isnan(total).any(axis=1)):
        strip = data[rows[index] : rows[index] + cell[0]]
        total[index] = np.nansum(strip, axis=0, dtype=float)
        count[index] -= np.add.reduceat(np.isnan(strip).sum(axis=0), columns)
    return np.divide(
        np.add.reduceat(total, columns, axis=1), count, out=np.full(size.shape, np.nan), where=2 * count >= size
    )


def smooth(cells: np.ndarray, known: np.ndarray, sigma: float) -> np.ndarray:
    """
    A Gaussian mean of the known cells, which falls to zero where none is near.

    Parameters
    ----------
    cells, known : `numpy.ndarray`
        The values, and where they count.
    sigma : float
        In cells.
    """

    def blur(image: np.ndarray) -> np.ndarray:
        # Three boxes are nearly a Gaussian, at a cost that doesn't grow with its width.
        for _ in range(3):
            image = ndimage.uniform_filter(image, 2 * round(sigma - 0.5) + 1, mode="constant")
        return image

    return smooth_over_gaps(cells.astype(float), known, blur, prior_weight=1e-4)

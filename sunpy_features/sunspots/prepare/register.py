"""Bring a magnetogram onto the continuum's grid and time."""

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.images import pixels_at, refine_rows
from sunpy_features.inputs.frame import Frame

__all__ = ["MAX_GAP", "align_field", "align_shifted", "has_same_pixels", "mean_displacement", "source_pixels"]

#: Spots change too much for a pair further apart in time.
MAX_GAP = 6 * u.hour
_MAX_PARALLAX = 10  # degrees between the observers; beyond it their lines of sight see different fields
_SLACK = 0.025  # degrees of misalignment that change nothing: 0.4", or a fifth of a pixel of the search
_SAME_SIZE = 1e-3  # two grids whose pixels differ by less are one camera's
_STEP = 8  # pixels between the points that are transformed exactly
_BLOCK_ROWS = 2 * _STEP  # so that a block stays in the processor's cache


def align_field(field: Frame, grid: Grid, shift: ArrayLike = (0, 0)) -> np.ndarray:
    """
    Resample a magnetogram onto a grid, differentially rotated to that grid's time.

    Parameters
    ----------
    field : `~sunpy_features.inputs.frame.Frame`
    grid : `~sunpy_features.core.geometry.grid.Grid`
    shift : array-like, optional
        How many pixels ``(x, y)`` of ``grid`` the field lies from where its header puts it.

    Returns
    -------
    `numpy.ndarray`
        NaN where the magnetogram doesn't reach.
    """
    dx, dy = np.ravel(shift)
    gap = abs(field.grid.time - grid.time).to(u.hour)
    if gap > MAX_GAP:
        raise InputError(
            f"The continuum and the magnetogram were taken {gap:.1f} apart, and the limit is {MAX_GAP:.0f}. "
            f"Pass a magnetogram from nearer to {grid.time.utc.isot[:19]}."
        )
    parallax = sphere.separation(*(sphere.normalise(each.observer_vector) for each in (grid, field.grid)))
    if parallax > _MAX_PARALLAX:
        raise InputError(f"The two images were taken from viewpoints {parallax:.0f}° apart. Pass a pair from one.")
    slack = _SLACK / grid.degrees_per_pixel
    if field.grid.shape == grid.shape and not (dx or dy):
        moves = _displacements(field.grid, grid)
        if moves.size and np.linalg.norm(moves, axis=-1).max() < slack:
            return field.data

    data = field.data
    shrink = round(grid.degrees_per_pixel / field.grid.degrees_per_pixel)
    if shrink > 1:  # average what a coarser pixel covers; the filter would smear NaN along whole rows
        data = np.where(np.isnan(data), np.nan, ndimage.uniform_filter(np.nan_to_num(data), shrink | 1))
    ys, xs = (np.arange(0, size + _STEP, _STEP) for size in grid.shape)
    sources = np.array(source_pixels(field.grid, grid, xs[None, :] + dx, ys[:, None] + dy), dtype=np.float32)
    along_rows = [np.ascontiguousarray(refine_rows(axis.T, _STEP, grid.shape[1]).T) for axis in sources[::-1]]
    order = int(field.grid.degrees_per_pixel / 2 > _SLACK)  # on a fine grid the nearest pixel is near enough
    if has_same_pixels(field.grid, grid) and (dx or dy):
        order = 0  # a shift is known only to half a pixel, and interpolation would blur the field for nothing
    aligned = np.empty(grid.shape, dtype=np.float32)
    for top in range(0, grid.shape[0], _BLOCK_ROWS):
        rows = aligned[top : top + _BLOCK_ROWS]
        y, x = (refine_rows(axis[top // _STEP :], _STEP, len(rows)) for axis in along_rows)
        if order:
            ndimage.map_coordinates(data, [y, x], output=rows, order=order, mode="grid-constant", cval=np.nan)
        else:  # several times faster than scipy. A place that is NaN counts as outside
            rows[:] = pixels_at(data, *(np.floor(np.fmax(axis, -1) + 0.5).astype(np.int32) for axis in (x, y)))
    return aligned


def align_shifted(field: Frame, grid: Grid, shift: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """
    Resample a magnetogram whose pointing was found to be off.

    Parameters
    ----------
    field, grid, shift
        As in `align_field`.
    tolerance : `float`
        The pixels by which the shift may be wrong.

    Returns
    -------
    gauss : `numpy.ndarray`
    shift : `numpy.ndarray`
        The one that was made. If it is within tolerance of matching one camera's two images pixel for pixel, that is
        taken as the truth.
    """
    if field.grid.shape == grid.shape and has_same_pixels(field.grid, grid):
        moves = _displacements(field.grid, grid)
        if moves.size and np.linalg.norm(moves + shift, axis=-1).max() < tolerance:
            return field.data, -moves.mean(axis=0)
    return align_field(field, grid, shift), shift


def mean_displacement(source: Grid, grid: Grid) -> np.ndarray:
    """How many pixels ``(x, y)`` the disc moves from ``grid`` to ``source``, on average."""
    moves = _displacements(source, grid)
    return np.nan_to_num(moves.mean(axis=0)) if moves.size else np.zeros(2)


def has_same_pixels(source: Grid, grid: Grid) -> bool:
    """Whether two grids' pixels are of one size."""
    return abs(source.degrees_per_pixel / grid.degrees_per_pixel - 1) < _SAME_SIZE


def source_pixels(source: Grid, grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the pixels ``x, y`` of ``grid`` are in ``source``."""
    return source.to_pixels(sphere.differential_rotation(grid.locate(x, y).vectors, grid.time, source.time))


def _displacements(source: Grid, grid: Grid) -> np.ndarray:
    """Rows of ``(x, y)``: how many pixels some points on the disc move from ``grid`` to ``source``."""
    y, x = np.meshgrid(*(np.linspace(0, size - 1, 9) for size in grid.shape), indexing="ij")
    on_disc = grid.locate(x, y).mu > 0
    return np.subtract(source_pixels(source, grid, x, y), (x, y))[:, on_disc].T

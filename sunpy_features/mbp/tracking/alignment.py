"""Place a series of frames on the first one's pixels, free of jitter, solar rotation and seeing's distortion."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.mbp.catalogue import BrightPoints
from sunpy_features.mbp.tracking.random_walk import Paths, RandomWalk, fit_random_walk, smooth_paths
from sunpy_features.mbp.tracking.registration import (
    Displacement,
    Texture,
    match_points,
    match_textures,
    rescaling,
    texture_of,
    transform,
    translation,
)

__all__ = ["Align", "Aligner", "Placement", "centres_of"]

type Align = bool | Literal["shift", "wcs"]

# Flows averaged over a granule reach a few hundred m/s and last minutes. Seeing moves an image by about 0.03″.
_EXPECTED_FLOWS = RandomWalk(speed=0.3, memory=200, noise=20)
_MOST_FITTED_NODES = 40
_GRANULE_MEMORY_S = 300  # Frames further apart than this no longer show the same granules.


class Placement(NamedTuple):
    """Where one frame's pixels lie on the first frame's."""

    #: The affine matrix for the whole frame.
    matrix: np.ndarray
    #: What to add after it, at nodes, with the shape ``(2, rows, columns)``.
    distortion: np.ndarray | None = None
    #: The affine matrix from the first frame's pixels to the nodes.
    to_nodes: np.ndarray = np.eye(3)

    def place(self, pixels: np.ndarray) -> np.ndarray:
        """Move ``pixels``, as rows of ``(row, column)``, onto the first frame."""
        placed = transform(self.matrix, pixels)
        if self.distortion is None:
            return placed
        return placed + _interpolate(self.distortion, transform(self.to_nodes, placed))


class _View(NamedTuple):
    """What is kept of a frame, for aligning later ones to it."""

    frame: int
    seconds: float
    grid: Grid
    centres: np.ndarray
    texture: Texture | None


class _Link(NamedTuple):
    """How a frame was aligned."""

    matrix: np.ndarray
    reference: int
    local: np.ndarray | None


class Aligner:
    """
    Aligns each frame to the one before, and keeps no more than two frames' coarse textures.

    Parameters
    ----------
    align : bool, "shift" or "wcs"
        As in `~sunpy_features.track_mbps`.

    Attributes
    ----------
    unaligned : list of int
        The frames that looked like none before them, and so were placed by their WCS alone.
    ruined : set of int
        Those of them that lie between two frames that do look alike.
    """

    def __init__(self, align: Align) -> None:
        self._align = align
        self._references: list[_View] = []  # the last frame that was aligned, and any unaligned one since
        self._links: list[_Link] = []
        self._grids: list[Grid] = []
        self._seconds: list[float] = []
        self.unaligned: list[int] = []
        self.ruined: set[int] = set()

    def add(self, found: BrightPoints, seconds: float) -> None:
        """
        Align the next frame.

        Parameters
        ----------
        found : `~sunpy_features.BrightPoints`
            It is aligned on its image's granules if it has an image, and otherwise on its bright points.
        seconds : float
        """
        measuring = self._align in (True, "shift")
        texture = texture_of(found.image, found.grid.km_per_pixel) if measuring and found.image is not None else None
        view = _View(len(self._links), seconds, found.grid, centres_of(found), texture)
        link = self._match(view) if measuring and self._links else None
        if link is not None:
            self.ruined.update(range(link.reference + 1, view.frame))
            self._references = [view]
        elif self._links:
            link = _Link(self._links[-1].matrix @ self._by_header(view.grid), view.frame - 1, None)
            self._references = [self._references[0], view]
            if measuring:
                self.unaligned.append(view.frame)
        else:
            link = _Link(np.eye(3), 0, None)
            self._references = [view]
        self._links.append(link)
        self._grids.append(view.grid)
        self._seconds.append(seconds)

    def _by_header(self, grid: Grid) -> np.ndarray:
        """The matrix onto the last frame's pixels, without looking at either frame."""
        if self._align is not False:
            return _wcs_matrix(grid, self._grids[-1])
        if grid.shape != self._grids[-1].shape:
            raise InputError("align=False takes co-aligned frames, but these differ in shape. Use align='wcs'.")
        return np.eye(3)

    def _match(self, view: _View) -> _Link | None:
        for reference in self._references:
            if view.seconds - reference.seconds > _GRANULE_MEMORY_S:
                continue
            by_wcs = _wcs_matrix(view.grid, reference.grid)
            found: Displacement | None
            if view.texture is not None and reference.texture is not None:
                found = match_textures(view.texture, reference.texture, by_wcs)
            else:
                centres = transform(np.linalg.inv(by_wcs), reference.centres)
                found = match_points(view.centres, centres, view.grid.km_per_pixel)
            if found is not None:
                matrix = self._links[reference.frame].matrix @ by_wcs @ translation(found.shift)
                return _Link(matrix, reference.frame, found.local if self._align is True else None)
        return None

    def placements(self) -> list[Placement]:
        """
        Place every frame.

        Local displacements add up along the series to the Sun's flows, which are smooth in time, plus seeing, which is
        new in each frame. Only the seeing is removed, so a series that has none is left as it is.
        """
        measured = [link.local for link in self._links if link.local is not None]
        if not measured:
            return [Placement(link.matrix) for link in self._links]
        nodes, to_nodes = self._lattice(measured[0].shape[1:])
        totals = np.zeros((len(self._links), *nodes.shape), np.float32)
        for frame, (matrix, reference, local) in enumerate(self._links):
            totals[frame] = totals[reference]
            if local is not None:
                to_own_nodes = rescaling(self._grids[frame].shape, local.shape[1:]) @ np.linalg.inv(matrix)
                totals[frame] += _interpolate(local, transform(to_own_nodes, nodes)) @ matrix[:2, :2].T

        # The nodes are smoothed a row at a time, and in place, to bound the memory.
        count, km_per_pixel = len(totals), self._grids[0].km_per_pixel
        by_node = totals.reshape(count, -1, 2)
        sample = by_node[:, :: int(np.ceil(by_node.shape[1] / _MOST_FITTED_NODES))] * km_per_pixel
        paths = Paths(np.zeros(count, int), np.array(self._seconds), sample.reshape(count, -1), np.ones(count))
        model = fit_random_walk(paths, _EXPECTED_FLOWS)
        for row in np.moveaxis(totals, 1, 0):
            flows = smooth_paths(paths._replace(positions=(row * km_per_pixel).reshape(count, -1)), model)
            row -= flows.reshape(row.shape) / km_per_pixel
        return [
            Placement(link.matrix, np.moveaxis(seeing, -1, 0), to_nodes)
            for link, seeing in zip(self._links, totals, strict=True)
        ]

    def _lattice(self, nodes_in_frame: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Nodes on the first frame's pixels that cover the series' drift, up to a field's width, and their matrix."""
        shape = np.array(self._grids[0].shape)
        to_nodes = rescaling(tuple(shape), nodes_in_frame)
        corners = np.concatenate(
            [transform(link.matrix, _corners(grid)) for link, grid in zip(self._links, self._grids, strict=True)]
        )
        corners = transform(to_nodes, np.clip(corners, -shape, 2 * shape))
        low, high = np.round(corners.min(axis=0)), np.round(corners.max(axis=0))
        to_nodes[:2, 2] -= low
        indices = np.moveaxis(np.indices((high - low + 1).astype(int)), 0, -1)
        return transform(np.linalg.inv(to_nodes), indices), to_nodes


def centres_of(found: BrightPoints) -> np.ndarray:
    """The centres in ``found``, as rows of ``(row, column)``."""
    return np.stack([found.y.value, found.x.value], axis=-1)


def _interpolate(field: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """A field of shape ``(2, rows, columns)`` at some fractional nodes, whose last axis is ``(row, column)``."""
    coordinates = np.moveaxis(nodes, -1, 0)
    return np.stack([ndimage.map_coordinates(part, coordinates, order=1, mode="nearest") for part in field], axis=-1)


def _corners(grid: Grid) -> np.ndarray:
    return np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.subtract(grid.shape, 1)


def _wcs_matrix(source: Grid, target: Grid) -> np.ndarray:
    """The affine map between two grids' pixels, which is exact enough over a high-resolution field."""
    rows, columns = _corners(source).T
    x, y = target.projection.world_to_pixel_values(*source.projection.pixel_to_world_values(columns, rows))
    ones = np.ones(4)
    matrix = np.linalg.lstsq(np.stack([rows, columns, ones], axis=1), np.stack([y, x, ones], axis=1))[0].T
    return np.round(matrix, 8)

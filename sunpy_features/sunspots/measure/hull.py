"""The outline of a group, whose spots don't touch."""

import numpy as np
from scipy.spatial import ConvexHull

from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid

__all__ = ["compass", "group_outline", "within_outline"]

_MARGIN = 1.0  # heliographic degrees: about the error of a reported flare position
_ANGLES = np.radians(np.arange(0, 360, 30))
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=-1)
_COMPASS = np.radians(np.arange(0, 360, 10))
_CORNERS = np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0.5, -0.5]])


def group_outline(grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The convex hull on the sphere of the pixels ``x`` and ``y`` of a ``grid``, a degree wider, as unit vectors."""
    # Only the ends of each row can be on the hull.
    order = np.lexsort((x, y))
    new_row = np.diff(y[order], prepend=-1, append=-1) != 0
    ends = order[new_row[:-1] | new_row[1:]]
    corners = _hull((np.stack([x[ends], y[ends]], axis=-1)[:, None] + _CORNERS).reshape(-1, 2))
    vectors = grid.locate(*corners.T).vectors
    center = sphere.normalise(vectors.mean(axis=0))
    plane = np.stack(sphere.tangent_axes(center))
    gnomonic = vectors @ plane.T / (vectors @ center)[:, None]
    ring = _hull((gnomonic[:, None] + np.radians(_MARGIN) * _CIRCLE).reshape(-1, 2))
    # Long edges get more vertices, to stay on their great circles in any other view.
    lengths = np.linalg.norm(np.roll(ring, -1, axis=0) - ring, axis=1)
    pieces = np.ceil(np.degrees(lengths) / 2).astype(int)
    at = np.concatenate([index + np.arange(count) / count for index, count in enumerate(pieces)])
    ring = np.stack([np.interp(at, np.arange(len(ring)), axis, period=len(ring)) for axis in ring.T], axis=-1)
    return sphere.normalise(center + ring @ plane)


def compass(center: np.ndarray) -> np.ndarray:
    """36 directions along the surface at the unit vector ``center``, as columns, each opposite the 18th from it."""
    west, north = sphere.tangent_axes(center)
    return np.outer(west, np.cos(_COMPASS)) + np.outer(north, np.sin(_COMPASS))


def within_outline(points: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Whether ``points`` lie in the `group_outline` of the pixels at ``spots``, all unit vectors. It is quick."""
    directions = compass(sphere.normalise(spots.sum(axis=0)))
    return np.all(points @ directions < (spots @ directions).max(axis=0) + np.radians(_MARGIN), axis=1)


def _hull(points: np.ndarray) -> np.ndarray:
    return points[ConvexHull(points).vertices]

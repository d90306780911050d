"""Hold a header's scale and pointing against the limb that its image shows."""

from typing import NamedTuple

import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry.grid import Grid, assumptions
from sunpy_features.core.images import lattice
from sunpy_features.inputs.frame import Frame
from sunpy_features.inputs.header import doubts_of_position

__all__ = ["Limb", "eddington_law", "find_limb", "fit_to_limb"]

_EDGE_LEVEL = 0.25  # of the disc's brightness: the limb has about 0.35, and the sky next to it under 0.1
_BRIGHT_PERCENTILE = 97  # the disc's brightness, even where it fills only a small part of the frame
_CUTS = 48  # rows, and as many columns, along which the edge is found
_LEAST_POINTS = 24
_TRIALS = 128  # circles through three points. If 0.4 of the points are limb, 2 in 10,000 runs try none of theirs
_LEAST_SHARE, _LEAST_ARC = 0.4, 90  # of the edge's points on one circle, and degrees of that circle
# A header that is nearer than these is left alone. Seeing and limb darkening move an edge by two pixels.
_SCALE_TOLERANCE, _CENTER_TOLERANCE = 0.01, 0.003  # in solar radii
_EDGE_PIXELS = 2
_RAGGED_PIXELS = 1.5
_CLEARLY_ROUNDER = 0.2  # in the share of the edge's points that lie on one circle
_LEAST_RATIO = 0.12  # a smaller circle is a telescope's field stop, not a disc that was binned up to 8 times
_LEAST_CROP = 0.75  # users mask the disc beyond about 0.9 of its radius
_RIM = 0.97  # of its radius: where an edge's brightness is taken


class Limb(NamedTuple):
    """Where an image's disc is, if its header says otherwise."""

    #: The pixel ``(x, y)`` at the disc's centre.
    center: np.ndarray
    #: What the header's pixel size must be multiplied by.
    factor: float
    #: Whether the edge may be a mask's instead, so that the header stands, in doubt.
    may_be_mask: bool = False


def eddington_law(mu: np.ndarray) -> np.ndarray:
    """The limb darkening of a grey atmosphere in Eddington's approximation, which is near that of visible light."""
    return (2 + 3 * mu) / 5


def find_limb(frame: Frame) -> Limb | None:
    """The disc in an intensity image; `None` if too little of the limb is in view, or the header has it right."""
    data, grid = frame
    if grid.is_heliographic:
        return None
    sample = data[lattice(data.shape, 64)]
    brightness = np.percentile(np.nan_to_num(sample), _BRIGHT_PERCENTILE)
    pixels = _edge_points(data, _EDGE_LEVEL * brightness)
    if len(pixels) < _LEAST_POINTS:
        return None

    # In solar radii by the header, but with no projection, as a wrong header's may wrap around the sky.
    matrix = grid.projection.pixel_scale_matrix / np.degrees(np.arcsin(1 / np.linalg.norm(grid.observer_vector)))
    pixel = np.sqrt(abs(np.linalg.det(matrix)))
    circle = _fit_circle(pixels @ matrix.T, pixel)
    width, height = np.linalg.norm(matrix, axis=0)
    if abs(width / height - 1) > _SCALE_TOLERANCE:
        in_pixels = _fit_circle(pixels * pixel, pixel)
        if in_pixels is not None and in_pixels.share > (circle.share if circle else 0) + _CLEARLY_ROUNDER:
            raise InputError(
                f"The disc is round in pixels, but the header makes a pixel {width / height:.3f} times as wide as it "
                "is high. Correct CDELT1 or CDELT2."
            )
    if circle is None or circle.radius < _LEAST_RATIO:
        return None
    center, radius = np.linalg.solve(matrix, circle.center), circle.radius
    stated = np.ravel(grid.projection.world_to_pixel_values(0, 0))
    is_sized = abs(radius - 1) < max(_SCALE_TOLERANCE, _EDGE_PIXELS * pixel)
    is_centered = np.linalg.norm(matrix @ (center - stated)) < max(_CENTER_TOLERANCE, _EDGE_PIXELS * pixel)
    if is_sized:
        return None if is_centered and "pointing" not in assumptions(grid.header) else Limb(center, 1.0)
    if is_centered and _LEAST_CROP < radius < 1:
        x, y = np.rint(center + _RIM * (pixels - center)).astype(int).T
        rim = np.median(np.nan_to_num(data[y.clip(0, len(data) - 1), x.clip(0, data.shape[1] - 1)]))
        has_room = min(*(center + 0.5), *(data.shape[::-1] - center - 0.5)) * pixel > 1
        if has_room and rim > _rim_level(radius) * brightness:
            return Limb(center, float(1 / radius), may_be_mask=True)
    return Limb(center, float(1 / radius))


def _rim_level(radius: float) -> float:
    """Halfway between the brightness just inside a true limb, and just inside a mask of this radius."""
    mu = np.sqrt(1 - (_RIM * np.array([1, radius])) ** 2)
    return float(eddington_law(mu).mean())


def _edge_points(data: np.ndarray, level: float) -> np.ndarray:
    """Rows of ``(x, y)``: where some rows and columns first and last rise above a level, but for the frame's sides."""
    found = []
    for image, order in ((data, slice(None)), (data.T, slice(None, None, -1))):
        lines = np.unique(np.linspace(0, len(image) - 1, _CUTS).astype(int))
        lit = image[lines] > level
        first, last = lit.argmax(axis=1), lit[:, ::-1].argmax(axis=1)
        points = np.concatenate([[first - 0.5, lines], [lit.shape[1] - 0.5 - last, lines]], axis=1).T
        found.append(points[np.concatenate([first, last]) > 0, order])
    return np.concatenate(found)


class _Circle(NamedTuple):
    center: np.ndarray
    radius: float
    #: Of the points, those that lie on it.
    share: float


def _fit_circle(points: np.ndarray, pixel: float) -> _Circle | None:
    """The circle that most points lie on, by random sample consensus."""
    # A circle is linear in this form: x² + y² = 2ax + 2by + c.
    origin = points.mean(axis=0)
    design = np.column_stack([2 * (points - origin), np.ones(len(points))])
    squares = np.sum((points - origin) ** 2, axis=1)
    triples = np.random.default_rng(0).integers(len(points), size=(_TRIALS, 3))
    triples = triples[np.abs(np.linalg.det(design[triples])) > pixel**2]
    if not len(triples):
        return None
    trials = np.linalg.solve(design[triples], squares[triples][..., None])[..., 0]
    radii = np.sqrt(trials[:, 2] + np.sum(trials[:, :2] ** 2, axis=1))
    misses = np.abs(np.linalg.norm(points - origin - trials[:, None, :2], axis=-1) - radii[:, None])
    # An edge is ragged by a pixel, and refraction and the optics flatten a disc by a few parts in a thousand.
    is_on = misses < max(_RAGGED_PIXELS * pixel, _CENTER_TOLERANCE * np.ptp(points, axis=0).max() / 2)
    best = is_on[is_on.sum(axis=1).argmax()]
    *center, constant = np.linalg.lstsq(design[best], squares[best])[0]
    outward = points[best] - origin - center
    sectors = np.unique(np.degrees(np.arctan2(outward[:, 1], outward[:, 0])) // 10)
    if best.mean() < _LEAST_SHARE or best.sum() < _LEAST_POINTS or 10 * len(sectors) <= _LEAST_ARC:
        return None
    return _Circle(origin + center, float(np.sqrt(constant + np.dot(center, center))), float(best.mean()))


def fit_to_limb(grid: Grid, limb: Limb) -> Grid:
    """
    Correct a grid's pointing and scale, and record by how much.

    Parameters
    ----------
    grid : `~sunpy_features.core.geometry.grid.Grid`
    limb : `Limb`
        In that grid's pixels.
    """
    if limb.may_be_mask:
        return grid.noting(unused_scale_factor=round(limb.factor, 4))
    shift = limb.center - np.ravel(grid.projection.world_to_pixel_values(0, 0))
    header = grid.moved(limb.center, (0, 0), limb.factor).header
    assumed = [name for name in assumptions(header) if name != "pointing"]
    header["assumed"] = ",".join(assumed)
    corrections = grid.corrections | {"assumed": assumed, "limb_shift_pixels": np.nan_to_num(shift).round(1).tolist()}
    if limb.factor != 1:
        corrections["scale_factor"] = float(f"{limb.factor:.5g}")
    if not assumed:
        del corrections["assumed"]
    return Grid(header, grid.shape, bool(doubts_of_position(header))).noting(**corrections)

"""Give each umbra and pore its magnetic polarity."""

from typing import NamedTuple

import astropy.units as u
import numpy as np

from sunpy_features.core import sphere
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.grid import Grid
from sunpy_features.core.units import uSH
from sunpy_features.sunspots.spots import UMBRA, Spots

__all__ = ["USH_PER_KM2", "Poles", "find_poles", "radius_degrees"]

USH_PER_KM2 = (u.km**2).to(uSH)
# The furthest from the vertical that the field leans, away from a spot's middle, in degrees.
_UMBRAL_LEAN, _PENUMBRAL_LEAN = 50, 70
_UMBRAL_GAUSS = 2500


class Poles(NamedTuple):
    """The umbrae and pores, each of one polarity."""

    #: For each pole, the positions of its pixels in the per-pixel arrays of `Spots`.
    members: Footprints
    #: The spot that it lies in.
    spot: np.ndarray
    vectors: np.ndarray
    #: +1 or -1.
    polarity: np.ndarray
    #: Its own umbra, in millionths of the hemisphere.
    umbral_area: np.ndarray
    #: Its share of the whole spot, in millionths of the hemisphere.
    area: np.ndarray
    #: How visible it is; see `Spots`.
    depth: np.ndarray

    def take(self, index: np.ndarray) -> "Poles":
        """The poles that an integer or boolean array selects."""
        return Poles(self.members.take(index), *(column[index] for column in self[1:]))


def radius_degrees(area: np.ndarray) -> np.ndarray:
    """The radius of a circle on the Sun whose area is given in millionths of the hemisphere."""
    return np.degrees(np.sqrt(2e-6 * area))


def find_poles(spots: Spots, grid: Grid) -> Poles:
    """Measure the poles, with the false polarity on the limb side of spots put right."""
    inside = np.flatnonzero(spots.pole)
    members = Footprints.from_pixels(inside, spots.pole[inside], (1, len(spots.pole)))
    at = members.pixels
    first = at[members.offsets[:-1]]
    spot, area = spots.footprints.owner[first], spots.area[at] * USH_PER_KM2
    core_area = members.sum(area)
    whole = spots.footprints.sum(spots.area) * USH_PER_KM2
    field = members.mean(spots.field[at])
    poles = Poles(
        members,
        spot,
        sphere.normalise(members.mean(spots.surface.vectors[at], area)),
        np.sign(field).astype(int),
        members.sum(area * (spots.intensity[at] < UMBRA)),
        whole[spot] * core_area / np.bincount(spot, core_area)[spot],
        members.reduce(np.maximum, spots.depth[at]),
    )
    false = _is_projection(poles, np.abs(field), spots.core[first], grid)
    return poles._replace(polarity=np.where(false, -poles.polarity, poles.polarity))


def _is_projection(poles: Poles, gauss: np.ndarray, core: np.ndarray, grid: Grid) -> np.ndarray:
    """
    Find the poles whose sign is explained by a neighbour's field leaning away from the observer.

    A spot's field fans outward. On the limb side it can lean past the perpendicular to the line of sight, and so
    show the wrong sign. A radial field doesn't, and is told apart by being too strong for that.
    """
    reach = 1.3 * radius_degrees(poles.area) + 0.3
    near = poles.vectors @ poles.vectors.T > np.cos(np.radians(reach))[:, None]
    one_core = core[:, None] == core
    small = poles.area < poles.area[:, None] * np.where(one_core, 2, 0.3)
    parent, child = np.nonzero((near | one_core) & small & (poles.polarity[:, None] != poles.polarity))

    up = poles.vectors[child]
    outward = sphere.normalise(up - poles.vectors[parent])
    lean = np.radians(np.where(poles.umbral_area[child] > 0.1 * poles.area[child], _UMBRAL_LEAN, _PENUMBRAL_LEAN))
    direction = np.cos(lean)[:, None] * up + np.sin(lean)[:, None] * outward
    seen = np.sum(direction * grid.sight_lines(up), axis=-1)
    false = np.zeros(len(core), dtype=bool)
    false[child[(seen < 0) & (gauss[child] < 300 - _UMBRAL_GAUSS * seen)]] = True
    return false

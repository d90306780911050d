"""Give each umbra and pore its magnetic polarity."""

from typing import NamedTuple

import astropy.units as u
import numpy as np

from sunpy_features.core.footprints import Footprints
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.units import uSH
from sunpy_features.sunspots.measure.spots import UMBRA, Spots

__all__ = ["USH_PER_KM2", "Poles", "find_poles", "radius_degrees"]

USH_PER_KM2 = (u.km**2).to(uSH)
_PEAK_DARKENING_KEPT = 0.7  # by a lone pore, once it is blurred to the search resolution

# The rest describe false polarity. They were set on drawn spots and on the odd-numbered regions of October 2014.
# The furthest that a spot's field leans outward from the vertical, in degrees, at two intensities: brighter is flatter.
_LEAN_INTENSITIES, _LEAN_DEGREES = (0.35, 0.6), (55, 78)
# A pole of under this share of its parent's area, in the same umbra, is its rim: dark, and yet nearly flat.
_RIM_SHARE, _RIM_LEAN = 0.3, 68
_UMBRAL_GAUSS = 2500  # the whole field, of which a false pole shows the part along the line of sight
_SLACK_GAUSS = 300  # for blur and noise
# A parent's field reaches this many of its radii, and a resolution element more.
_REACH_RADII, _RESOLUTION_DEGREES = 1.3, 0.25
_LEAST_MU = 0.1
# The largest false pole, as a share of its parent, at two values of mu. Toward the limb it grows to half the spot.
_NEIGHBOUR_MU, _NEIGHBOUR_SHARE = (0.25, 0.6), (1.5, 0.3)
_ONE_UMBRA_MU, _ONE_UMBRA_SHARE = (0.3, 0.6), (20, 2)
# A field of unknown kind may be radial. An umbra this strong is then overruled only by an umbra's own, steep field.
_STRONG_GAUSS, _STEEP_LEAN = 800, 45


class Poles(NamedTuple):
    """The umbrae and pores, each of one polarity."""

    #: For each pole, the positions of its pixels in the per-pixel arrays of `Spots`.
    members: Footprints
    #: The spot that it lies in.
    spot: np.ndarray
    vectors: np.ndarray
    #: +1 or -1; 0 without a magnetogram.
    polarity: np.ndarray
    #: Its own umbra, in millionths of the hemisphere.
    umbral_area: np.ndarray
    #: Its share of the whole spot, in millionths of the hemisphere.
    area: np.ndarray
    #: How visible it is; see `Spots`.
    darkening: np.ndarray
    #: Its mean field in gauss, with the sign that was observed; NaN without a magnetogram.
    field: np.ndarray

    def take(self, index: np.ndarray) -> Poles:
        """The poles that an integer or boolean array selects."""
        return Poles(self.members.take(index), *(column[index] for column in self[1:]))


def radius_degrees(area: np.ndarray) -> np.ndarray:
    """The radius of a circle on the Sun whose ``area`` is given in millionths of the hemisphere."""
    return np.degrees(np.sqrt(2e-6 * area))


def find_poles(spots: Spots, grid: Grid, field_kind: str | None) -> Poles:
    """
    Measure the umbrae and pores, and put right the false polarity on the limb side of spots.

    Parameters
    ----------
    spots : `~sunpy_features.sunspots.measure.spots.Spots`
    grid : `~sunpy_features.core.geometry.grid.Grid`
    field_kind : {"line-of-sight", "radial", None}
        A radial field has no false polarity. `None` means that it is unknown.
    """
    poles = _measure_poles(spots, spots.pole, np.sign(np.nan_to_num(spots.field)).astype(int))
    if field_kind == "radial" or not poles.polarity.any():
        return poles
    members, at = poles.members, poles.members.pixels
    core = spots.core[at[members.offsets[:-1]]]
    false = _is_false(poles, members.mean(spots.intensity[at]), core, grid, field_kind is None)
    # The parts of an umbra that now have one polarity are one pole again.
    polarity = np.zeros(len(spots.pole), dtype=int)
    polarity[at] = np.where(false, -poles.polarity, poles.polarity)[members.owner]
    return _measure_poles(spots, (2 * spots.core + (polarity > 0)) * (spots.pole > 0), polarity)


def _measure_poles(spots: Spots, labels: np.ndarray, polarity: np.ndarray) -> Poles:
    """Measure the poles that ``labels`` mark. It and ``polarity`` have a value for each of the spots' pixels."""
    inside = np.flatnonzero(labels)
    members = Footprints.from_pixels(inside, labels[inside], (1, len(labels)))
    at = members.pixels
    first = at[members.offsets[:-1]]
    spot, area = spots.footprints.owner[first], spots.area[at] * USH_PER_KM2
    core_area = members.sum(area)
    spot_area = spots.footprints.sum(spots.area) * USH_PER_KM2
    # A large neighbour's blur must not make a faint pore look dark.
    darkening = np.minimum(spots.darkening[at], _PEAK_DARKENING_KEPT * (1 - spots.intensity[at]))
    return Poles(
        members=members,
        spot=spot,
        vectors=sphere.normalise(members.mean(spots.surface.vectors[at], area)),
        polarity=polarity[first],
        umbral_area=members.sum(area * (spots.intensity[at] < UMBRA)),
        area=spot_area[spot] * core_area / np.bincount(spot, core_area)[spot],
        darkening=members.reduce(np.maximum, darkening),
        field=members.mean(spots.field[at]),
    )


def _is_false(poles: Poles, intensity: np.ndarray, core: np.ndarray, grid: Grid, may_be_radial: bool) -> np.ndarray:
    """
    Find the poles whose sign is explained by a neighbour's field leaning away from the observer.

    A spot's field fans outward. On the limb side it can lean past the perpendicular to the line of sight, and so
    show the wrong sign.
    """
    mu = np.maximum(np.sum(poles.vectors * grid.sight_lines(poles.vectors), axis=-1), _LEAST_MU)
    reach = _REACH_RADII * radius_degrees(poles.area) + _RESOLUTION_DEGREES / mu
    # These have a row for each parent, and a column for each pole that may be its false part.
    near = poles.vectors @ poles.vectors.T > np.cos(np.radians(reach))[:, None]
    # A pore beside a spot may be a shred of its penumbra. A detached umbra has a field of its own.
    near &= (poles.spot[:, None] == poles.spot) | (poles.umbral_area == 0)
    one_umbra = core[:, None] == core
    share = poles.area / poles.area[:, None]
    suspect = near & (share < np.interp(mu, _NEIGHBOUR_MU, _NEIGHBOUR_SHARE))
    suspect |= one_umbra & (share < np.interp(mu, _ONE_UMBRA_MU, _ONE_UMBRA_SHARE))
    parent, child = np.nonzero(suspect & (poles.polarity[:, None] != poles.polarity))
    gauss, one_umbra = np.abs(poles.field[child]), one_umbra[parent, child]

    def false_gauss(lean_degrees: np.ndarray | float) -> np.ndarray:
        """How much of the parent's field shows with the wrong sign at the child, if it leans so far."""
        lean, up = np.radians(np.reshape(lean_degrees, (-1, 1))), poles.vectors[child]
        direction = np.cos(lean) * up + np.sin(lean) * sphere.normalise(up - poles.vectors[parent])
        return -_UMBRAL_GAUSS * np.sum(direction * grid.sight_lines(up), axis=-1)

    lean = np.interp(intensity[child], _LEAN_INTENSITIES, _LEAN_DEGREES)
    is_rim = one_umbra & (share[parent, child] < _RIM_SHARE)
    expected = false_gauss(np.where(is_rim, np.maximum(lean, _RIM_LEAN), lean))
    explained = (expected > 0) & (gauss < expected + _SLACK_GAUSS)
    if may_be_radial:
        explained &= (gauss < _STRONG_GAUSS) | (one_umbra & (gauss < false_gauss(_STEEP_LEAN)))
    explained &= ~np.isin(parent, child[explained])  # a false pole has no field of its sign to lend
    return np.isin(np.arange(len(core)), child[explained])

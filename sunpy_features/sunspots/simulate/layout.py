"""Put simulated groups on the Sun, with their plage and under Hale's law."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sunpy_features.sunspots.simulate.spot_list import SpotList, radius_of

__all__ = ["CLEAR_GAP", "Layout", "Plage", "are_apart", "lay_out", "leading_sign"]

# The plage's constants were chosen by comparing simulated groups with the odd-numbered regions of October 2014.
# Its radius about each pole, in degrees: a random part, a part of the poles' separation, and a limit.
_PLAGE_RADIUS, _PLAGE_GROWTH, _WIDEST_PLAGE = (0.7, 3.6), 0.2, 5.0
_PLAGE_SCATTER = (0.7, 1.3)
# Degrees from a unipolar group to the plage of its other polarity, and how often the group is the old follower.
_SPOTLESS_POLE, _FOLLOWER_SHARE = (3.5, 10), 0.15
_ANTI_HALE_SHARE = 0.04  # a few groups in a hundred break Hale's law
#: Degrees of longitude, or else of latitude, between groups that any observer would tell apart.
CLEAR_GAP = np.array([7, 4])


class Plage(NamedTuple):
    """A round patch of plage: its place as in `SpotList`, its radius in degrees, and its polarity."""

    place: complex
    radius: float
    polarity: int


@dataclass(frozen=True)
class Layout:
    """
    A group about an origin in Stonyhurst degrees, or a plage if it has no spots.

    A group cut from a real image has a ``picture``, which gives its darkness at any places.
    """

    lon: float
    lat: float
    spots: SpotList
    plage: tuple[Plage, ...]
    picture: Callable[[np.ndarray], np.ndarray] | None = None

    def to_lonlat(self, place: np.ndarray | complex) -> tuple[np.ndarray, np.ndarray]:
        """The Stonyhurst degrees of places in the group."""
        place = np.asarray(place)
        return self.lon + place.real / np.cos(np.radians(self.lat)), self.lat + place.imag

    @property
    def extent(self) -> np.ndarray:
        """The east, south, west and north edges of the spots, or else of the plage, in Stonyhurst degrees."""
        if len(self.spots):
            place, radius = self.spots.place, radius_of(self.spots.area)
        else:
            place, radius = np.array([pole.place for pole in self.plage]), np.array([p.radius for p in self.plage])
        low, high = self.to_lonlat(place - radius * (1 + 1j)), self.to_lonlat(place + radius * (1 + 1j))
        return np.concatenate([np.min(low, axis=1), np.max(high, axis=1)])


def leading_sign(rng: np.random.Generator, lat: float, cycle: int) -> int:
    """
    Draw the polarity of a group's leader. By Hale's law it is positive in the north in odd cycles.

    Parameters
    ----------
    rng : `numpy.random.Generator`
        Decides whether the group breaks the law.
    lat : `float`
        The group's latitude.
    cycle : `int`
        The solar cycle.
    """
    sign = 1 if (cycle % 2 == 1) == (lat > 0) else -1
    return -sign if rng.random() < _ANTI_HALE_SHARE else sign


def lay_out(rng: np.random.Generator, spots: SpotList, lon: float, lat: float, sign: int) -> Layout:
    """
    Put spots on the Sun, and draw the plage of their two polarities.

    Parameters
    ----------
    rng : `numpy.random.Generator`
        Draws the plage.
    spots : `SpotList`
        With the leading spots positive.
    lon, lat : `float`
        The origin of their places.
    sign : `int`
        The polarity that the leader is to have.
    """
    if np.ptp(spots.polarity):
        leader, follower = spots[spots.polarity > 0].centre, spots[spots.polarity < 0].centre
    else:
        step = complex(rng.uniform(*_SPOTLESS_POLE), rng.normal())
        leader, follower = spots.centre, spots.centre - step
        if rng.random() < _FOLLOWER_SHARE:
            spots, leader, follower = spots.with_polarity(-spots.polarity), spots.centre + step, spots.centre
    radius = min(rng.uniform(*_PLAGE_RADIUS) + _PLAGE_GROWTH * abs(leader - follower), _WIDEST_PLAGE)
    plage = tuple(
        Plage(place, radius * rng.uniform(*_PLAGE_SCATTER), polarity)
        for place, polarity in ((leader, sign), (follower, -sign))
    )
    return Layout(lon, lat, spots.with_polarity(sign * spots.polarity), plage)


def are_apart(extent: np.ndarray, others: Sequence[np.ndarray]) -> bool:
    """
    Whether a group is clear of all others.

    Parameters
    ----------
    extent : `numpy.ndarray`
        Its `Layout.extent`.
    others : sequence of `numpy.ndarray`
        Theirs.
    """
    edges = np.reshape(others, (-1, 4))
    gap = np.maximum(extent[:2] - edges[:, 2:], edges[:, :2] - extent[2:])
    return bool(np.all(np.any(gap > CLEAR_GAP, axis=1)))

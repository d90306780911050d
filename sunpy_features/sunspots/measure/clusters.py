"""
Merge a list of spots into groups, by fitted odds that two clusters of spots belong together.

It needs only each spot's place, area and polarity, so the same code runs on Debrecen's lists when the odds are fitted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.measure.polarity import radius_degrees

__all__ = ["Candidates", "SpotList", "merge_clusters"]

# Gaps are in heliographic degrees, between the edges of discs that have the spots' areas.
_TOUCHING = 1.5  # spots so close always go together; weighing them too kept no more of Debrecen's groups whole
_SOFTENING = 0.5  # keeps logarithms and ratios of small angles finite
_FURTHEST = 14  # no wider gap is weighed, as it is as long as most large groups
_SMALL_SPOT = 10  # millionths of the hemisphere; a smaller spot seldom has a penumbra
# Mergers go in stages of falling log odds, so that a doubtful one is weighed between clusters that are complete.
_STAGES = 3, 1.5, 0


class SpotList(NamedTuple):
    """Whole spots: umbrae that share a penumbra are one."""

    #: Degrees from the central meridian, and from the equator.
    lon: np.ndarray
    lat: np.ndarray
    #: Millionths of the hemisphere.
    area: np.ndarray
    #: The positive share of the area less the negative, from -1 to 1; 0 without a magnetogram.
    polarity: np.ndarray


class Candidates(NamedTuple):
    """The pairs of neighbouring clusters that might merge."""

    #: Each spot's cluster.
    cluster: np.ndarray
    #: For each pair, the spot of the eastern cluster and that of the western one that lie nearest each other.
    east_spot: np.ndarray
    west_spot: np.ndarray
    features: dict[str, np.ndarray]


class _Links(NamedTuple):
    """Pairs of spots, in the order of their gaps."""

    first: np.ndarray
    second: np.ndarray
    gap: np.ndarray


def merge_clusters(spots: SpotList, log_odds: Callable[[Candidates], np.ndarray]) -> np.ndarray:
    """
    Start from single spots, and merge the likeliest neighbours until no merger is more likely than not.

    Each decision depends only on the spots nearby, so a cutout gives the same groups as the full disc.

    Parameters
    ----------
    spots : `SpotList`
    log_odds : callable
        Gives, for `Candidates`, the log odds that each pair belongs to one group.

    Returns
    -------
    `numpy.ndarray`
        Each spot's group, numbered from 0.
    """
    links = _links(spots)
    touching = links.gap < _TOUCHING
    cluster = _connect(len(spots.area), links.first[touching], links.second[touching])
    stages = list(_STAGES)
    while stages:
        links = _nearest_links(links, cluster)
        if len(links.gap) == 0:
            break
        candidates = _describe(spots, cluster, links)
        odds = log_odds(candidates)
        stages = [least for least in stages if least < odds.max()]
        if stages:
            east, west = cluster[candidates.east_spot], cluster[candidates.west_spot]
            chosen = (odds > stages[0]) & _first_choices(east, west, odds, np.bincount(cluster, spots.area))
            cluster = _connect(cluster.max() + 1, east[chosen], west[chosen])[cluster]
    return cluster


def _links(spots: SpotList) -> _Links:
    vectors, radius = sphere.to_vectors(spots.lon, spots.lat), radius_degrees(spots.area)
    cosines = np.einsum("ik,jk->ij", vectors, vectors).clip(-1, 1)
    distance = np.degrees(np.arccos(cosines))
    gaps = np.maximum(distance - radius[:, None] - radius, 0)
    first, second = np.nonzero(np.triu(gaps < _FURTHEST, 1))
    order = np.argsort(gaps[first, second], kind="stable")
    return _Links(first[order], second[order], gaps[first, second][order])


def _connect(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False)[1]


def _nearest_links(links: _Links, cluster: np.ndarray) -> _Links:
    """The shortest link between each two clusters."""
    low, high = np.sort([cluster[links.first], cluster[links.second]], axis=0).astype(int)
    nearest = np.sort(np.unique(low * len(cluster) + high, return_index=True)[1])
    nearest = nearest[low[nearest] != high[nearest]]
    return _Links(*(column[nearest] for column in links))


def _first_choices(east: np.ndarray, west: np.ndarray, odds: np.ndarray, area: np.ndarray) -> np.ndarray:
    """The pairs that are the best of both their clusters. A sure one need only be the best of the smaller."""
    rank = np.argsort(np.argsort(odds, kind="stable"))
    best = np.zeros(len(area), dtype=int)
    np.maximum.at(best, east, rank)
    np.maximum.at(best, west, rank)
    smaller = np.where(area[east] < area[west], east, west)
    mutual = (best[east] == rank) & (best[west] == rank)
    return mutual | ((best[smaller] == rank) & (odds > _STAGES[0]))


def _describe(spots: SpotList, cluster: np.ndarray, links: _Links) -> Candidates:
    """Measure each pair of clusters: the gap, each of the two, and the group that they would make."""
    # Weights of the root of the area let neither the largest spot nor the pores decide a cluster's shape.
    weight, lon, lat, polarity = np.sqrt(spots.area), spots.lon, spots.lat, spots.polarity
    terms = [lon, lat, lon**2, lat**2, polarity, polarity * lon, weight]
    sums = np.array([np.bincount(cluster, weight * term) for term in (1, *terms)])
    radius = radius_degrees(spots.area)
    greatest = np.full((sums.shape[1], 5), -np.inf)
    np.maximum.at(greatest, cluster, np.transpose([spots.area, lon + radius, radius - lon, lat + radius, radius - lat]))

    middle = sums[1] / sums[0]
    swap = middle[cluster[links.first]] > middle[cluster[links.second]]
    east_spot, west_spot = np.where(swap, links.second, links.first), np.where(swap, links.first, links.second)
    east, west = cluster[east_spot], cluster[west_spot]
    each = _shape(sums, greatest.T)
    joint = _shape(sums[:, east] + sums[:, west], np.maximum(greatest[east], greatest[west]).T)

    poleward, shrink = np.sign(joint["lat"]), np.cos(np.radians(joint["lat"]))
    features = {
        "gap": links.gap,
        "log_gap": np.log(links.gap + _SOFTENING),
        "gap_in_latitude": np.abs(lat[east_spot] - lat[west_spot]),
        "apart_in_longitude": (each["lon"][west] - each["lon"][east]) * shrink,
        "apart_in_latitude": np.abs(each["lat"][east] - each["lat"][west]),
        # By Joy's law, the eastern part of a group lies nearer the pole.
        "east_poleward": (each["lat"][east] - each["lat"][west]) * poleward,
        "from_meridian": np.abs(joint["lon"]),
        "from_equator": np.abs(joint["lat"]),
    }
    for name in ("log_area", "length", "height", "spread_in_longitude", "spread_in_latitude"):
        features |= {f"east_{name}": each[name][east], f"west_{name}": each[name][west], f"joint_{name}": joint[name]}
    for side, own, other, spot in (("east", east, west, east_spot), ("west", west, east, west_spot)):
        features[f"{side}_log_largest"] = each["log_largest"][own]
        features[f"{side}_log_weight"] = np.log(sums[0][own])
        features[f"{side}_log_nearest"] = np.log(spots.area[spot] + 1)
        features[f"{side}_rival_gap"] = _rival_gaps(own, other, links.gap, sums[-1])
    if polarity.any():
        features |= _polarity_features(each, joint, east, west)
    return Candidates(cluster, east_spot, west_spot, features)


def _shape(sums: np.ndarray, greatest: np.ndarray) -> dict[str, np.ndarray]:
    """Clusters' measurements, from the sums and the maxima over their spots that `_describe` lists."""
    lon, lat, lon_squared, lat_squared, polarity, polarity_lon = sums[1:-1] / sums[0]
    largest, west_edge, less_east_edge, north_edge, less_south_edge = greatest
    shrink = np.cos(np.radians(lat))
    spread = np.sqrt(np.maximum(lon_squared - lon**2, 0)) * shrink
    return {
        "lon": lon,
        "lat": lat,
        "log_area": np.log(sums[-1] + 1),
        "log_largest": np.log(largest + 1),
        "length": (west_edge + less_east_edge) * shrink,
        "height": north_edge + less_south_edge,
        "spread_in_longitude": spread,
        "spread_in_latitude": np.sqrt(np.maximum(lat_squared - lat**2, 0)),
        "polarity": polarity,
        # Near +1 or -1 for a bipole that lies east-west, by the sign of its leader.
        "dipole": (polarity_lon - polarity * lon) * shrink / (spread + _SOFTENING),
    }


def _rival_gaps(own: np.ndarray, other: np.ndarray, gap: np.ndarray, area: np.ndarray) -> np.ndarray:
    """For each pair, the gap from one of its clusters to the nearest third one that is more than a pore."""
    source, target, gaps = np.append(own, other), np.append(other, own), np.append(gap, gap)
    gaps = np.where(area[target] > _SMALL_SPOT, gaps, _FURTHEST)
    nearest, next_nearest = np.full((2, len(area)), float(_FURTHEST))
    np.minimum.at(nearest, source, gaps)
    is_nearest = gaps == nearest[source]
    np.minimum.at(next_nearest, source[~is_nearest], gaps[~is_nearest])
    return np.where(is_nearest[: len(own)], next_nearest[own], nearest[own])


def _polarity_features(
    each: dict[str, np.ndarray], joint: dict[str, np.ndarray], east: np.ndarray, west: np.ndarray
) -> dict[str, np.ndarray]:
    """Only products of two signs, so that Hale's law isn't assumed, and a group that breaks it is found too."""
    polarity, dipole = each["polarity"], each["dipole"]
    return {
        "east_unipolar": np.abs(polarity[east]),
        "west_unipolar": np.abs(polarity[west]),
        "joint_unipolar": np.abs(joint["polarity"]),
        "same_polarity": polarity[east] * polarity[west],
        "east_dipole": np.abs(dipole[east]),
        "west_dipole": np.abs(dipole[west]),
        "joint_dipole": np.abs(joint["dipole"]),
        "same_dipole": dipole[east] * dipole[west],
        "west_like_east_leader": polarity[west] * dipole[east],
        "east_like_west_leader": polarity[east] * dipole[west],
    }

"""Fit what the plage between two clusters of spots, and their faintness, add to the odds that they are one group."""

import datetime
from collections.abc import Iterable, Sequence

import numpy as np

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.debrecen import Group, Observation
from sunpy_features.sunspots.fitting.grouping import one_group_share
from sunpy_features.sunspots.fitting.observed import DEGREES_A_DAY, is_held_out, nearest_group
from sunpy_features.sunspots.fitting.optimise import Cases, fit_model, join_cases
from sunpy_features.sunspots.measure.clusters import Candidates, merge_clusters
from sunpy_features.sunspots.measure.grouping import DOUBTFUL, image_features, layout_log_odds, list_found_spots
from sunpy_features.sunspots.measure.polarity import find_poles
from sunpy_features.sunspots.measure.spots import find_spots
from sunpy_features.sunspots.models import Model
from sunpy_features.sunspots.prepare.pair import Pair

__all__ = ["fit_plage"]

_SAME_SPOT = 2  # degrees, which allows for half a day's motion; a spot further from all of Debrecen's is in no group
_CLEAR_AREA = 10  # millionths of the hemisphere
_WEIGHT = 0.1  # the dozen or so views of two clusters are much alike
_PENALTY = 2  # few of the pairs are of dark spots; with less, fewer rendered layouts come back whole


def fit_plage(pairs: Iterable[Pair], october: Sequence[Observation]) -> Model:
    """
    Fit on real pairs with Debrecen's groups. Simulated plage is made up, and could teach nothing.

    The model has no intercept, so dark spots with no plage at all keep the layout's odds.

    Parameters
    ----------
    pairs : iterable of `~sunpy_features.sunspots.prepare.pair.Pair`
        Of October 2014. Only the development regions are used.
    october : sequence of `~sunpy_features.sunspots.debrecen.Observation`
        Debrecen's observations of that month.
    """
    parts = []
    for pair in pairs:
        time = pair.grid.time.datetime
        nearest = october[int(np.argmin([abs(each.time - time) for each in october]))]
        rotation = DEGREES_A_DAY * ((time - nearest.time) / datetime.timedelta(days=1))
        usable = ~is_held_out(np.array([group.number for group in nearest.groups]))
        parts += _doubtful_pairs(pair, nearest.groups, rotation, _WEIGHT * usable)
    description = (
        "What the plage between two clusters, and their faintness, add to the log odds that they are one group. "
        "Fitted on the odd-numbered regions of October 2014, with Debrecen's groups."
    )
    return fit_model(description, join_cases(parts), penalty=_PENALTY, intercept=False)


def _doubtful_pairs(pair: Pair, groups: list[Group], rotation: float, weights: np.ndarray) -> list[Cases]:
    """Each pair of clusters that the layout leaves in doubt, once. ``weights`` has a value for each true group."""
    found = find_spots(pair)
    if len(found.footprints) == 0:
        return []
    spots = list_found_spots(pair, found, find_poles(found, pair.grid, pair.field_kind))
    vectors = sphere.to_vectors(spots.lon, spots.lat)
    group, distance = nearest_group(vectors, groups, rotation)
    weight, listed = weights[group], distance < _SAME_SPOT
    group = np.where(listed, group, len(groups) + np.arange(len(group)))
    met = np.zeros((len(group), len(group)), dtype=bool)
    parts, measure_image = [], image_features(pair, found)

    def record(pairs: Candidates) -> np.ndarray:
        log_odds, east, west = layout_log_odds(pairs), pairs.east_spot, pairs.west_spot
        kept = (np.abs(log_odds) < DOUBTFUL) & ~met[east, west] & (weight[east] * weight[west] > 0)
        # Two specks, or a speck and a faint pore, may well be one group that was fainter at Debrecen's hour.
        area = np.bincount(pairs.cluster, spots.area)[pairs.cluster]
        kept &= (listed[east] & listed[west]) | (np.maximum(area[east], area[west]) > _CLEAR_AREA)
        east, west = east[kept], west[kept]
        met[east, west] = True
        truth = one_group_share(pairs, spots.area, group)[kept]
        parts.append(Cases(measure_image(pairs, kept), truth, weight[east], log_odds[kept]))
        return log_odds

    merge_clusters(spots, record)
    return parts

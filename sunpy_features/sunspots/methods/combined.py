"""The default method, which weighs the measured spots and the network together."""

from typing import Any

import numpy as np

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.measure.groups import Groups
from sunpy_features.sunspots.methods.class_odds import combine_classes
from sunpy_features.sunspots.methods.priors import group_layouts, spot_groups
from sunpy_features.sunspots.methods.report_odds import report_probabilities
from sunpy_features.sunspots.methods.rules import find_groups
from sunpy_features.sunspots.methods.verdict import Verdict
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.prepare.pair import Pair

__all__ = ["by_both", "group_extents"]


def by_both(pair: Pair, weights: Any, device: Any, threshold: float) -> Verdict:
    """
    Classify the measured groups by their measurements and by the network.

    Parameters
    ----------
    pair : `~sunpy_features.sunspots.prepare.pair.Pair`
    weights, device
        As in `~sunpy_features.classify_sunspot_groups`.
    threshold : `float`
        The network isn't shown the groups that score less, as they won't be reported.
    """
    from sunpy_features.sunspots.methods.saccade import Saccade

    network = Saccade(pair, weights, device)
    groups = find_groups(pair)
    layouts = group_layouts(groups)
    scores = report_probabilities(groups, layouts)
    reported = scores >= threshold
    seen = np.full((len(scores), len(HaleClass)), 1 / len(HaleClass))
    seen[reported] = network.score_extents(group_extents(groups)[reported]).probabilities
    return Verdict(groups, scores, combine_classes(groups, layouts, seen), network.sha256)


def group_extents(groups: Groups) -> np.ndarray:
    """
    The east, south, west and north edges of each group's spots, in Stonyhurst degrees.

    The network looks straight at these, so that no group is lost to downsizing.

    Parameters
    ----------
    groups : `~sunpy_features.sunspots.measure.groups.Groups`
    """
    spots = groups.spots
    owner = spot_groups(groups)[spots.footprints.owner]
    lon, lat = sphere.to_lonlat(spots.surface.vectors)
    extents = []
    for index, middle in enumerate(groups.columns["lon"].value):
        own_lon, own_lat = middle + sphere.wrap_degrees(lon[owner == index] - middle), lat[owner == index]
        extents.append([own_lon.min(), own_lat.min(), own_lon.max(), own_lat.max()])
    return np.array(extents)

"""The ways from a pair to measured groups with scores and class probabilities."""

from typing import Any, NamedTuple

import numpy as np

from sunpy_features.core import sphere
from sunpy_features.sunspots.combine import combine_classes
from sunpy_features.sunspots.grouping import group_spots
from sunpy_features.sunspots.hale import HaleClass
from sunpy_features.sunspots.measure import Groups, measure_groups
from sunpy_features.sunspots.pair import Pair
from sunpy_features.sunspots.poles import find_poles
from sunpy_features.sunspots.review import review_groups
from sunpy_features.sunspots.spots import find_spots

__all__ = ["METHODS"]


class Verdict(NamedTuple):
    """What a method concludes."""

    groups: Groups
    scores: np.ndarray
    #: A row for each group and a column for each `HaleClass`.
    probabilities: np.ndarray
    weights_sha256: str | None = None


def by_rules(pair: Pair, weights: Any, device: Any, threshold: float) -> Verdict:
    """The definition alone, which admits no doubt: its class has probability 1."""
    spots = find_spots(pair)
    poles = find_poles(spots, pair.grid)
    groups = measure_groups(pair, spots, poles, group_spots(pair, spots, poles))
    certain = groups.columns["measured_class"][:, None] == np.array(list(HaleClass))
    return Verdict(groups, _scores(groups), certain.astype(float))


def by_network(pair: Pair, weights: Any, device: Any, threshold: float) -> Verdict:
    """The network's boxes and classes. Each group is measured on the spots in its box."""
    from sunpy_features.sunspots.saccade import Saccade

    eye = Saccade(pair, weights, device)
    found = eye.detect(threshold)
    spots = find_spots(pair)
    inside = found.contains(*sphere.to_lonlat(spots.footprints.mean(spots.surface.vectors)))
    # A spot in two boxes goes to the surer one; the first row takes those in none.
    box = np.vstack([np.zeros(inside.shape[1]), inside * found.scores[:, None]]).argmax(axis=0) - 1
    groups = measure_groups(pair, spots, find_poles(spots, pair.grid), box)
    probabilities = found.probabilities[groups.numbers]
    alone, with_beta = (list(HaleClass).index(each) for each in (HaleClass.DELTA, HaleClass.BETA_DELTA))
    probabilities[:, with_beta] += probabilities[:, alone]
    probabilities[:, alone] = 0
    return Verdict(groups, found.scores[groups.numbers], probabilities, eye.sha256)


def by_both(pair: Pair, weights: Any, device: Any, threshold: float) -> Verdict:
    """The measured groups, at each of which the network looks directly, so that none is lost to downsizing."""
    from sunpy_features.sunspots.saccade import Saccade

    eye = Saccade(pair, weights, device)
    spots = find_spots(pair)
    poles = find_poles(spots, pair.grid)
    group, network = review_groups(eye.judge, spots, group_spots(pair, spots, poles))
    groups = measure_groups(pair, spots, poles, group)
    return Verdict(groups, _scores(groups), combine_classes(groups, network[groups.numbers]), eye.sha256)


def _scores(groups: Groups) -> np.ndarray:
    return np.array([each.score for each in groups.evidence])


METHODS = {"combined": by_both, "cornernet": by_network, "rules": by_rules}

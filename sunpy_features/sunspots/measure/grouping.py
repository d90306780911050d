"""Gather spots into groups."""

from collections.abc import Callable

import numpy as np

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.measure.clusters import Candidates, SpotList, merge_clusters
from sunpy_features.sunspots.measure.polarity import USH_PER_KM2, Poles
from sunpy_features.sunspots.measure.spots import LEAST_DARKENING, Spots
from sunpy_features.sunspots.models import Features, load_model
from sunpy_features.sunspots.prepare.pair import Pair

__all__ = ["DOUBTFUL", "field_between", "group_spots", "image_features", "layout_log_odds", "list_found_spots"]

#: The field between two clusters is consulted if their layout's log odds are nearer 0 than this.
DOUBTFUL = 4
# Plage, as twice the field that the quiet network reaches in 2″ pixels. No magnetogram saturates so low.
_PLAGE_GAUSS = 100
_LEAST_MU = 0.3  # nearer the limb, dividing by mu would raise the noise to the level of plage
_FAINT_CLUSTER = 0.05  # its spots' darkening past the limit of detection, summed; Debrecen lists most darker ones
# The field is sampled at these shares of the way between two spots, and at these angles to either side.
_ALONG, _ACROSS = np.linspace(0.15, 0.85, 12), np.radians(np.linspace(-1.5, 1.5, 13))


def group_spots(pair: Pair, spots: Spots, poles: Poles) -> np.ndarray:
    """
    Gather spots into groups, by odds fitted on Debrecen's real layouts and on the field between the spots.

    Parameters
    ----------
    pair : `~sunpy_features.sunspots.prepare.pair.Pair`
    spots : `~sunpy_features.sunspots.measure.spots.Spots`
    poles : `~sunpy_features.sunspots.measure.polarity.Poles`

    Returns
    -------
    `numpy.ndarray`
        Each spot's group, numbered from 0.
    """
    if len(spots.footprints) == 0:
        return np.zeros(0, dtype=int)

    measure_image = image_features(pair, spots)

    def log_odds(pairs: Candidates) -> np.ndarray:
        odds = layout_log_odds(pairs)
        doubtful = np.abs(odds) < DOUBTFUL
        if pair.field is not None and doubtful.any():
            odds[doubtful] += load_model("grouping_plage").log_odds(measure_image(pairs, doubtful))[:, 0]
        return odds

    return merge_clusters(list_found_spots(pair, spots, poles), log_odds)


def list_found_spots(pair: Pair, spots: Spots, poles: Poles) -> SpotList:
    """
    Reduce each spot to its place, area and polarity.

    Parameters
    ----------
    pair, spots, poles
        As for `group_spots`.
    """
    area = spots.footprints.sum(spots.area) * USH_PER_KM2
    lon, lat = sphere.to_lonlat(spots.footprints.mean(spots.surface.vectors, spots.area))
    from_meridian = sphere.wrap_degrees(lon - sphere.to_lonlat(pair.grid.observer_vector)[0])
    return SpotList(from_meridian, lat, area, np.bincount(poles.spot, poles.polarity * poles.area, len(area)) / area)


def layout_log_odds(pairs: Candidates) -> np.ndarray:
    """
    The log odds that each pair of clusters is one group, from their layout and, if known, their polarities.

    Parameters
    ----------
    pairs : `~sunpy_features.sunspots.measure.clusters.Candidates`
    """
    name = "grouping_polarity" if "same_polarity" in pairs.features else "grouping_layout"
    return load_model(name).log_odds(pairs.features)[:, 0]


def image_features(pair: Pair, spots: Spots) -> Callable[[Candidates, np.ndarray], Features]:
    """
    Measure what a list of spots can't tell: the plage between two clusters, and whether one is only specks in plage.

    Observers don't list such specks, so the layout's odds take them for pores, and would join them from too far.

    Parameters
    ----------
    pair, spots
        As for `group_spots`.

    Returns
    -------
    callable
        Takes one round's `~sunpy_features.sunspots.measure.clusters.Candidates`, and whether to measure each of them.
    """
    vectors = sphere.normalise(spots.footprints.mean(spots.surface.vectors, spots.area))
    spot_excess = spots.footprints.reduce(np.maximum, spots.darkening) - LEAST_DARKENING

    def measure(pairs: Candidates, chosen: np.ndarray) -> Features:
        ends = np.array([pairs.east_spot[chosen], pairs.west_spot[chosen]])
        excess = np.bincount(pairs.cluster, spot_excess)[pairs.cluster[ends]]
        # How much fainter the one is than the other, so that a group of faint pores alone still holds together.
        faintness = np.ptp(np.exp(-excess / _FAINT_CLUSTER), axis=0)
        specks = {"faintness": faintness, "faintness_by_gap": faintness * pairs.features["gap"][chosen]}
        return field_between(pair, *vectors[ends]) | specks

    return measure


def field_between(pair: Pair, start: np.ndarray, end: np.ndarray) -> dict[str, np.ndarray]:
    """
    Measure the plage along the way between pairs of places.

    Parameters
    ----------
    pair : `~sunpy_features.sunspots.prepare.pair.Pair`
        With a field.
    start, end : `numpy.ndarray`
        Unit vectors, a row for each pair.

    Returns
    -------
    `dict`
        The share of the whole strip that is plage, and that of its barest third.
    """
    across = _ACROSS[:, None, None] * sphere.normalise(np.cross(start, end))
    points = sphere.normalise(start + _ALONG[:, None, None, None] * (end - start) + across)
    x, y = pair.grid.to_pixels(points)
    rows, columns = (
        np.clip(np.rint(at), 0, size - 1).astype(int) for at, size in zip((y, x), pair.grid.shape, strict=True)
    )
    gauss = np.abs(np.nan_to_num(np.asarray(pair.field)[rows, columns]))
    if pair.field_kind != "radial":
        gauss /= np.maximum(np.sum(start * pair.grid.sight_lines(start), axis=-1), _LEAST_MU)
    plage = (gauss > _PLAGE_GAUSS).mean(axis=1)
    thirds = plage.reshape(3, len(_ALONG) // 3, -1).mean(axis=1)
    return {"plage": plage.mean(axis=0), "least_plage": thirds.min(axis=0)}

"""
Debrecen's groups with their real neighbours, labelled as NOAA labelled them.

They teach the network what a model of layouts can't: where one group ends and the next begins, which pores NOAA
numbers, and what it calls a borderline group.
"""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from sunpy_features.sunspots.debrecen import TRAINING_YEARS, Group, read_noaa_regions, training_observations
from sunpy_features.sunspots.simulate.layout import Layout, are_apart, lay_out, leading_sign
from sunpy_features.sunspots.simulate.real import list_spots, polarities_for_report

__all__ = ["Complex", "Labelled", "draw_complex", "read_complexes"]

_FURTHEST_LONGITUDE = 80
# An unnumbered group that is longer than this, in degrees, is a scatter of stray pores, and is left out.
_LONGEST_UNNUMBERED = 12
# One that is larger than this is part of a numbered group or too new for the summary, so its complex has no sure label.
_LARGEST_UNNUMBERED = 30
# NOAA's class lags and leads the Sun: it changes from one day to the next in a quarter of cases, as often as two
# observers disagree. This share of groups take their polarities from the class of the day before or after.
_ANOTHER_DAY_SHARE = 0.6
# HMI shows about one unnumbered group for three numbered ones, around the odd-numbered regions of October 2014. So
# many copies of Debrecen's lone unnumbered groups come near that ratio.
_UNNUMBERED_REPEATS = 3
_UNNUMBERED_BIPOLAR_LENGTH = (1, 3.5)  # degrees; a longer unnumbered group is made bipolar


class Labelled(NamedTuple):
    """A layout and its class, which is `None` if it is not to be reported."""

    layout: Layout
    hale_class: str | None


class Complex(NamedTuple):
    """Groups that lay close together, each with NOAA's classes of the day before and the day after its own."""

    groups: list[Group]
    other_classes: list[list[str]]


def _extent(group: Group) -> np.ndarray:
    return np.array([group.lon.min(), group.lat.min(), group.lon.max(), group.lat.max()])


def _has_sure_labels(groups: list[Group]) -> bool:
    within_reach = all(np.abs(group.lon).max() < _FURTHEST_LONGITUDE for group in groups)
    return within_reach and all(group.noaa or group.area.sum() < _LARGEST_UNNUMBERED for group in groups)


def read_complexes(data: Path) -> list[Complex]:
    """
    Gather the groups of the training years into complexes.

    Parameters
    ----------
    data : `pathlib.Path`
        The data folder.
    """
    regions, complexes = read_noaa_regions(data, TRAINING_YEARS), []
    for observation in training_observations(data):
        groups = [group for group in observation.groups if group.noaa or np.ptp(group.lon) < _LONGEST_UNNUMBERED]
        if not any(group.noaa for group in groups):  # the summary may be missing
            continue
        extents = [_extent(group) for group in groups]
        count, labels = connected_components(np.array([[not are_apart(a, [b]) for a in extents] for b in extents]))
        days = [observation.time.date() + datetime.timedelta(days=step) for step in (0, 2)]
        for label in range(count):
            members = [groups[index] for index in np.flatnonzero(labels == label)]
            if _has_sure_labels(members):
                keys = [[(day, group.number % 10_000) for day in days] for group in members]
                others = [[regions[key].hale_class for key in pair if key in regions] for pair in keys]
                repeats = 1 if any(group.noaa for group in members) else _UNNUMBERED_REPEATS
                complexes += [Complex(members, others)] * repeats
    return complexes


def draw_complex(rng: np.random.Generator, chosen: Complex, lat: float) -> list[Labelled]:
    """
    Give a complex polarities and plage, and move it to another latitude.

    It keeps its longitude, because what an observer sees and reports depends on that.

    Parameters
    ----------
    rng : `numpy.random.Generator`
        The source of chance.
    chosen : `Complex`
        From `read_complexes`.
    lat : `float`
        Where its first group is to lie. In the other hemisphere it is mirrored, which keeps Joy's law.
    """
    first_lat = chosen.groups[0].lat.mean()
    mirror = 1 if first_lat * lat > 0 else -1
    labelled = []
    for group, other_classes in zip(*chosen, strict=True):
        spots, own_lon, own_lat = list_spots(replace(group, lat=mirror * group.lat))
        if not group.noaa:
            seen = "beta" if np.ptp(spots.place.real) > rng.uniform(*_UNNUMBERED_BIPOLAR_LENGTH) else "alpha"
        elif other_classes and rng.random() < _ANOTHER_DAY_SHARE:
            seen = other_classes[rng.integers(len(other_classes))]
        else:
            seen = group.noaa.hale_class
        spots, sign = polarities_for_report(rng, spots, seen), leading_sign(rng, own_lat, cycle=24)
        layout = lay_out(rng, spots, own_lon, own_lat - mirror * first_lat + lat, sign)
        labelled.append(Labelled(layout, group.noaa.hale_class if group.noaa else None))
    return labelled

"""The entry point for sunspot groups."""

from os import PathLike
from typing import Any, Literal

import numpy as np

from sunpy_features.core.measure import provenance
from sunpy_features.sunspots.catalogue import PROBABILITY_COLUMNS, SunspotGroups
from sunpy_features.sunspots.grouping import group_spots
from sunpy_features.sunspots.hale import HaleClass
from sunpy_features.sunspots.measure import measure_groups
from sunpy_features.sunspots.pair import prepare_pair
from sunpy_features.sunspots.poles import find_poles
from sunpy_features.sunspots.spots import find_spots

__all__ = ["classify_sunspot_groups"]


def classify_sunspot_groups(
    continuum: Any,
    magnetogram: Any,
    *,
    method: Literal["combined", "cornernet", "rules"] = "rules",
    weights: str | PathLike | None = None,
    device: str | None = None,
    threshold: float = 0.5,
) -> SunspotGroups:
    """Find sunspot groups and give each its Mount Wilson class."""
    pair = prepare_pair(continuum, magnetogram)
    spots = find_spots(pair)
    poles = find_poles(spots, pair.grid)
    groups = measure_groups(pair, spots, poles, group_spots(pair, spots, poles))
    classes = groups.columns["measured_class"]
    probabilities = (classes[:, None] == np.array(list(HaleClass))).astype(float)
    score = np.array([e.score for e in groups.evidence])
    columns = groups.columns | {"hale_class": classes, "score": score} | dict(zip(PROBABILITY_COLUMNS, probabilities.T))
    meta = provenance(method, {"continuum": pair.grid, "magnetogram": pair.field_grid}, threshold=threshold)
    found = SunspotGroups(pair.grid, groups.footprints, columns, meta, pair.intensity, tables=groups.tables)
    return found[score >= threshold]

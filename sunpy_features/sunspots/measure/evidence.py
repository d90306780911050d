"""Measure what the Mount Wilson definition asks about one group."""

from typing import NamedTuple

import numpy as np

from sunpy_features.sunspots.measure.delta import DELTA_UMBRA, DeltaPair, find_delta_pairs
from sunpy_features.sunspots.measure.magnetic import Magnetism
from sunpy_features.sunspots.measure.polarity import Poles
from sunpy_features.sunspots.measure.spots import LEAST_DARKENING, Spots
from sunpy_features.sunspots.mount_wilson import HaleClass, class_of, misplaced_area, mixing_margins

__all__ = ["Evidence", "Margins", "weigh_evidence"]

# The polarities are also mixed once this area and this share of the strong field are on the wrong side. Both were
# chosen against NOAA's classes of the odd-numbered regions of October 2014.
_MISPLACED_FIELD, _MISPLACED_FIELD_SHARE = 16.0, 0.025


class Margins(NamedTuple):
    """How far a group is past each limit of the definition, as ratios that are 1 at the limit."""

    mixed_spots: float
    mixed_field: float
    irregular: float
    delta: float


class Evidence(NamedTuple):
    """What decides a group's class. Areas are in millionths of the hemisphere."""

    #: The area of the polarity that has less.
    minority_area: float
    #: The darkening past the limit of detection, summed over the spots of the polarity that has less of it.
    second_polarity: float
    #: The area of spots, and that of strong field, which the best dividing line leaves on the wrong side.
    misplaced_area: float
    misplaced_field: float
    delta_pairs: list[DeltaPair]
    margins: Margins

    @property
    def hale_class(self) -> HaleClass:
        """The class by the definition."""
        margins = self.margins
        return class_of(
            bipolar=self.second_polarity > 0,
            mixed=max(margins.mixed_spots, margins.mixed_field) >= 1,
            irregular=margins.irregular >= 1,
            delta=margins.delta >= 1,
        )


def weigh_evidence(poles: Poles, spots: Spots, magnetism: Magnetism) -> Evidence:
    """
    Measure what the definition asks about.

    Parameters
    ----------
    poles : `~sunpy_features.sunspots.measure.polarity.Poles`
        One group's.
    spots : `~sunpy_features.sunspots.measure.spots.Spots`
        All of the frame's.
    magnetism : `~sunpy_features.sunspots.measure.magnetic.Magnetism`
        The group's.
    """
    signs = poles.polarity > 0, poles.polarity < 0
    misplaced = misplaced_area(poles.vectors, poles.area * poles.polarity)
    mixed, irregular = mixing_margins(misplaced, float(poles.area.sum()))
    delta_pairs = find_delta_pairs(poles, spots)
    margins = Margins(
        mixed_spots=mixed,
        mixed_field=magnetism.misplaced_area / max(_MISPLACED_FIELD, _MISPLACED_FIELD_SHARE * magnetism.strong_area),
        irregular=irregular,
        delta=max((min(pair.positive_area, pair.negative_area) for pair in delta_pairs), default=0) / DELTA_UMBRA,
    )
    minority_area = float(np.min([poles.area[sign].sum() for sign in signs]))
    second_polarity = float(min(np.maximum(poles.darkening[sign] - LEAST_DARKENING, 0).sum() for sign in signs))
    return Evidence(minority_area, second_polarity, misplaced, magnetism.misplaced_area, delta_pairs, margins)

"""From grouped spots to each group's measurements: everything but the final word on its classes."""

from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable

from sunpy_features.core.flags import Flag
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Surface
from sunpy_features.core.measure import base_columns
from sunpy_features.core.units import uSH
from sunpy_features.inputs.frame import Frame
from sunpy_features.sunspots.measure.evidence import Evidence, weigh_evidence
from sunpy_features.sunspots.measure.field_map import FieldMap
from sunpy_features.sunspots.measure.length import group_length
from sunpy_features.sunspots.measure.magnetic import Magnetism, measure_magnetism
from sunpy_features.sunspots.measure.polarity import USH_PER_KM2, Poles
from sunpy_features.sunspots.measure.spots import LEAST_DARKENING, UMBRA, Spots
from sunpy_features.sunspots.prepare.pair import Pair

__all__ = ["Groups", "measure_groups"]

# A pixel's weight in its group's centre is its darkening past the limit of detection, held between these. So a pore
# that comes and goes hardly moves the centre, and penumbra counts as much as umbra.
_LEAST_WEIGHT, _FULL_WEIGHT = 0.001, 0.15
# A real peak is one pixel. A plateau, of this many pixels and this share of the spots', is the file's limit.
_PLATEAU_LEVEL, _PLATEAU_PIXELS, _PLATEAU_SHARE = 0.99, 4, 0.02


class Groups(NamedTuple):
    """Measured groups, in the order of their numbers."""

    footprints: Footprints
    columns: dict[str, Any]
    tables: dict[str, QTable]
    #: Empty without a magnetogram.
    evidence: list[Evidence]
    #: The number that each group was given with.
    numbers: np.ndarray
    #: Each group's umbrae and pores.
    poles: list[Poles]
    #: All the frame's spots, to which the poles refer.
    spots: Spots


def measure_groups(pair: Pair, spots: Spots, poles: Poles, group: np.ndarray) -> Groups:
    """
    Measure groups of spots. Without a magnetogram there are no magnetic columns.

    Parameters
    ----------
    pair : `~sunpy_features.sunspots.prepare.pair.Pair`
    spots : `~sunpy_features.sunspots.measure.spots.Spots`
    poles : `~sunpy_features.sunspots.measure.polarity.Poles`
    group : `numpy.ndarray`
        Each spot's group, or -1 to leave it out. A group with no pole is left out too.
    """
    numbers = np.setdiff1d(group[poles.spot], -1)
    group = np.where(np.isin(group, numbers), np.searchsorted(numbers, group), -1)
    owner = group[spots.footprints.owner]
    members = Footprints.from_pixels(np.flatnonzero(owner >= 0), owner[owner >= 0], (1, len(owner)))
    at = members.pixels
    footprints = Footprints(spots.footprints.pixels[at], members.offsets, pair.grid.shape)
    own_poles = [poles.take(group[poles.spot] == index) for index in range(len(numbers))]

    placed = Surface(spots.surface.vectors[at], spots.surface.mu[at]), spots.area[at]
    weights = np.clip(spots.darkening[at] - LEAST_DARKENING, _LEAST_WEIGHT, _FULL_WEIGHT)
    columns = base_columns(Frame(pair.intensity, pair.grid), footprints, weights, placed)
    columns["flags"] |= pair.flags
    in_umbra = spots.intensity[at] < UMBRA
    each_spot = Footprints(np.arange(len(owner)), spots.footprints.offsets, (1, len(owner)))
    areas = spots.area * USH_PER_KM2
    lengths = [
        group_length(each_spot.take(group == index), spots.surface.vectors, areas) for index in range(len(numbers))
    ]
    columns |= {
        "area": columns["area"].to(uSH),
        "umbral_area": footprints.sum(areas[at] * in_umbra) * uSH,
        "spot_count": np.array([len(each.spot) for each in own_poles], dtype=int),
        "length": lengths * u.deg,
    }
    tables = {
        "spots": _spot_table(poles, group, magnetic=pair.field is not None),
        "umbra_pixels": QTable({"id": footprints.owner[in_umbra] + 1, "pixel": footprints.pixels[in_umbra]}),
    }
    if pair.field is None:
        return Groups(footprints, columns, tables, [], numbers, own_poles, spots)

    places = [placed[0].vectors[footprints.span(index)] for index in range(len(footprints))]
    fields = measure_magnetism(FieldMap(pair.binned_field, pair.grid, pair.field_kind), own_poles, places)
    evidence = [weigh_evidence(own, spots, field) for own, field in zip(own_poles, fields, strict=True)]
    columns["flags"] |= _field_flags(footprints, np.abs(footprints.values(pair.field)))
    columns["flags"][np.array([field.is_cut for field in fields], dtype=bool)] |= Flag.FRAME_EDGE
    columns |= _magnetic_columns(fields) | {
        "peak_field": footprints.reduce(np.fmax, np.abs(spots.field[at])) * u.G,
        "minority_area": [each.minority_area for each in evidence] * uSH,
        "misplaced_area": [each.misplaced_area for each in evidence] * uSH,
        "misplaced_field": [each.misplaced_field for each in evidence] * uSH,
        "measured_class": np.array([each.hale_class for each in evidence], dtype="U16"),
    }
    tables |= {
        "delta_pairs": _delta_table(evidence),
        "inversion_lines": _line_table([field.inversion_lines for field in fields]),
        "magnetic_footprints": _line_table([field.footprint for field in fields]),
    }
    return Groups(footprints, columns, tables, evidence, numbers, own_poles, spots)


def _magnetic_columns(fields: list[Magnetism]) -> dict[str, Any]:
    def column(name: str) -> np.ndarray:
        return np.array([getattr(field, name) for field in fields], dtype=float)

    return {
        "tilt": column("tilt") * u.deg,
        "leading_polarity": column("leading_polarity").astype(int),
        "positive_flux": column("positive_flux") * u.Mx,
        "negative_flux": column("negative_flux") * u.Mx,
        "unsigned_flux": (column("positive_flux") - column("negative_flux")) * u.Mx,
        "radial_flux": column("radial_flux") * u.Mx,
        "pil_length": column("pil_length") * u.Mm,
        "weighted_pil_length": column("weighted_pil_length") * u.G,
        "r_value": column("r_value"),
    }


def _field_flags(footprints: Footprints, strength: np.ndarray) -> np.ndarray:
    at_limit = strength >= _PLATEAU_LEVEL * np.fmax.reduce(strength, initial=0)
    is_clipped = at_limit.sum() >= max(_PLATEAU_PIXELS, _PLATEAU_SHARE * len(strength))
    flags = np.where(at_limit & is_clipped, Flag.SATURATED_FIELD, 0) | np.where(
        np.isnan(strength), Flag.MISSING_PIXELS, 0
    )
    return footprints.reduce(np.bitwise_or, flags).astype(np.int32)


def _positions(ids: Any, vectors: Any) -> dict[str, Any]:
    lon, lat = sphere.to_lonlat(np.reshape(vectors, (-1, 3)))
    return {"id": np.asarray(ids, dtype=int), "lon": lon * u.deg, "lat": lat * u.deg}


def _spot_table(poles: Poles, group: np.ndarray, magnetic: bool) -> QTable:
    poles = poles.take(np.flatnonzero(group[poles.spot] >= 0))
    poles = poles.take(np.lexsort((-poles.area, group[poles.spot])))
    columns = _positions(group[poles.spot] + 1, poles.vectors)
    if magnetic:
        columns |= {"polarity": poles.polarity, "field": poles.field * u.G}
    return QTable(
        columns | {"area": poles.area * uSH, "umbral_area": poles.umbral_area * uSH, "penumbra": poles.spot + 1}
    )


def _delta_table(evidence: list[Evidence]) -> QTable:
    ids = [number for number, each in enumerate(evidence, 1) for _ in each.delta_pairs]
    pairs = [pair for each in evidence for pair in each.delta_pairs]
    return QTable(
        _positions(ids, [pair.vector for pair in pairs])
        | {
            "separation": [pair.separation for pair in pairs] * u.deg,
            "positive_area": [pair.positive_area for pair in pairs] * uSH,
            "negative_area": [pair.negative_area for pair in pairs] * uSH,
        }
    )


def _line_table(lines_by_group: list[list[np.ndarray]]) -> QTable:
    """A row for each vertex of each group's lines, which are numbered within the group."""
    ids = [number for number, lines in enumerate(lines_by_group, 1) for _ in lines]
    numbers = [number for lines in lines_by_group for number in range(len(lines))]
    lines = [line for lines in lines_by_group for line in lines]
    counts = [len(line) for line in lines]
    columns = _positions(np.repeat(ids, counts), np.concatenate([np.empty((0, 3)), *lines]))
    return QTable(columns | {"line": np.repeat(numbers, counts).astype(int)})

"""What the field in a group's magnetic footprint adds up to: its fluxes, its tilt, and how mixed it is."""

from typing import NamedTuple

import numpy as np

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.measure.field_map import FieldMap, Magnetised
from sunpy_features.sunspots.measure.footprint import find_magnetic_footprints
from sunpy_features.sunspots.measure.hull import within_outline
from sunpy_features.sunspots.measure.inversion_lines import find_inversion_lines, gaps_to_poles
from sunpy_features.sunspots.measure.polarity import USH_PER_KM2, Poles
from sunpy_features.sunspots.mount_wilson import misplaced_area

__all__ = ["Magnetism", "measure_magnetism", "radial_flux"]

_CM2_PER_KM2 = 1e10
_DENSE_GAUSS = 200  # below where quick-look magnetograms saturate
_SPOT_RADII, _SPOT_MARGIN = 1.2, 0.1  # a spot's own field ends this many radii, and degrees more, from its centre
_BLUR = 0.25  # degrees at disc centre; foreshortening spreads that field by this times 1 / mu - 1
_CUT_DEGREES = 0.6  # of that field along the frame's edge: more than a knot of the network has
_AXIS_GAUSS = 100  # weaker field gives no axis: near the limb, MDI's noise outweighs a small group's other polarity
_LEAST_MINORITY = 0.05  # of the flux; with less, the other polarity is stray network, and gives no axis


class Magnetism(NamedTuple):
    """The field in one group's magnetic footprint."""

    #: Maxwells, of the component that was given.
    positive_flux: float
    negative_flux: float
    #: Unsigned maxwells through the surface; NaN if the component is unknown.
    radial_flux: float
    #: Degrees, positive when the leader is nearer the equator; NaN if there is only one polarity.
    tilt: float
    leading_polarity: int
    #: See `~sunpy_features.sunspots.measure.inversion_lines.InversionLines`.
    pil_length: float
    weighted_pil_length: float
    r_value: float
    #: Millionths of the hemisphere under strong field among the spots, and how many of them the best dividing line
    #: leaves on the wrong side.
    strong_area: float
    misplaced_area: float
    #: Whether the frame's edge runs through the footprint's strong field.
    is_cut: bool
    #: Lines of unit vectors.
    inversion_lines: list[np.ndarray]
    footprint: list[np.ndarray]


def measure_magnetism(field: FieldMap, groups: list[Poles], spots: list[np.ndarray]) -> list[Magnetism]:
    """
    Measure the field of all a frame's groups, which share it out among them.

    Parameters
    ----------
    field : `~sunpy_features.sunspots.measure.field_map.FieldMap`
    groups : `list` of `~sunpy_features.sunspots.measure.polarity.Poles`
        Each group's umbrae and pores.
    spots : `list` of `numpy.ndarray`
        The pixels of each group's spots, as unit vectors.
    """
    magnetised = field.magnetised()
    footprints = find_magnetic_footprints(field, magnetised, groups)
    edges = footprints.outlines()
    measured = []
    for group, (poles, own_spots) in enumerate(zip(groups, spots, strict=True)):
        own = magnetised.take(np.flatnonzero(footprints.pixel_owner == group))
        flux = own.gauss * own.area * _CM2_PER_KM2
        polarity = np.sign(own.gauss) if field.kind == "radial" else _true_polarity(own, poles)
        tilt, leader = _axis(own.vectors, polarity * np.abs(flux) * (np.abs(own.gauss) > _AXIS_GAUSS), poles)
        lines = find_inversion_lines(field, footprints, group, own, poles)
        dense = np.flatnonzero(np.abs(own.gauss) > _DENSE_GAUSS)
        dense = dense[within_outline(own.vectors[dense], own_spots)]
        signed_area = polarity[dense] * own.area[dense] * USH_PER_KM2
        measured.append(
            Magnetism(
                positive_flux=flux[flux > 0].sum(),
                negative_flux=flux[flux < 0].sum(),
                radial_flux=radial_flux(own, field.kind),
                tilt=tilt,
                leading_polarity=leader,
                pil_length=lines.length,
                weighted_pil_length=lines.weighted_length,
                r_value=lines.r_value,
                strong_area=np.abs(signed_area).sum(),
                misplaced_area=misplaced_area(own.vectors[dense], signed_area),
                is_cut=_is_cut(own, field),
                inversion_lines=lines.lines,
                footprint=edges.get(group, []),
            )
        )
    return measured


def radial_flux(pixels: Magnetised, kind: str | None) -> float:
    """
    The unsigned flux through some pixels, in maxwells.

    Parameters
    ----------
    pixels : `~sunpy_features.sunspots.measure.field_map.Magnetised`
    kind : {"line-of-sight", "radial", None}
        A line-of-sight field is taken to be vertical, and divided by mu. An unknown one gives NaN.
    """
    if kind is None:
        return np.nan
    gauss = pixels.gauss if kind == "radial" else pixels.gauss / pixels.mu
    return float(np.abs(gauss) @ pixels.area * _CM2_PER_KM2)


def _is_cut(pixels: Magnetised, field: FieldMap) -> bool:
    height, width = field.gauss.shape
    on_edge = (pixels.x == 0) | (pixels.x == width - 1) | (pixels.y == 0) | (pixels.y == height - 1)
    return bool(np.sum(on_edge & (np.abs(pixels.gauss) > _DENSE_GAUSS)) * field.degrees_per_pixel > _CUT_DEGREES)


def _true_polarity(pixels: Magnetised, poles: Poles) -> np.ndarray:
    """In and around a spot the sign may be false, so its pole's polarity stands for it."""
    gaps = gaps_to_poles(pixels.vectors, poles, _SPOT_RADII)
    in_spot = gaps.min(axis=1) < _SPOT_MARGIN + _BLUR * (1 / pixels.mu - 1)
    return np.where(in_spot, poles.polarity[gaps.argmin(axis=1)], np.sign(pixels.gauss))


def _axis(vectors: np.ndarray, flux: np.ndarray, poles: Poles) -> tuple[float, int]:
    """The tilt of the line between the two polarities' flux-weighted centres, and the sign of the western one."""
    weights = np.maximum([flux, -flux], 0)
    if weights.sum(axis=1).min() <= _LEAST_MINORITY * weights.sum():
        return np.nan, 1 if poles.polarity @ poles.area >= 0 else -1
    positive, negative = sphere.normalise(weights @ vectors)
    center = sphere.normalise(positive + negative)
    west, north = np.stack(sphere.tangent_axes(center)) @ (positive - negative)
    leader = 1 if west >= 0 else -1
    equatorward = -leader * north * np.copysign(1, center[2])
    return float(np.degrees(np.arctan2(equatorward, abs(west)))), leader

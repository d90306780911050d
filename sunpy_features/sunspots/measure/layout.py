"""
Measure how each group's spots are laid out in white light.

The measurements can be made both in an image and from Debrecen's lists, so models fitted on the lists apply to images.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.mcintosh import LENGTH_LIMITS
from sunpy_features.sunspots.measure.polarity import USH_PER_KM2, radius_degrees
from sunpy_features.sunspots.measure.spots import UMBRA, Spots, visibility

__all__ = ["SpotShapes", "measure_layouts", "measure_shapes", "rms_radius"]

# The scales at which the layout is sampled. They only need to span the range, as the models weigh them.
_SPOT_AREAS = 1, 4, 15  # millionths of the hemisphere: a faint pore, a clear one, the smallest spot with a penumbra
_DISTANCES = 1, 3, 6  # degrees from the edge of the largest spot
_SOFTNESS = 0.3  # degrees over which a spot passes from near to far
_LENGTH_SOFTNESS = 1  # degrees over which a group passes from D to E, or from E to F
_INTERIOR = 0.3  # the interior reaches this share of the group's length to either side of its middle


class SpotShapes(NamedTuple):
    """The whole spots of several groups. Angles are heliographic degrees, and areas millionths of the hemisphere."""

    #: Each spot's group, numbered from 0.
    group: np.ndarray
    #: Longitudes may have any origin, but must not wrap within a group.
    lon: np.ndarray
    lat: np.ndarray
    mu: np.ndarray
    area: np.ndarray
    umbral_area: np.ndarray
    #: The root mean square distance of the spot's umbrae from their common centre, their own sizes included.
    umbral_spread: np.ndarray
    #: How far the spot reaches from its place to the west, east, north and south, which is at least its radius.
    reach: np.ndarray


def rms_radius(area: np.ndarray) -> np.ndarray:
    """
    The root mean square distance of a disc's points from its centre, in degrees.

    Parameters
    ----------
    area : `numpy.ndarray`
        Millionths of the hemisphere.
    """
    return radius_degrees(area) / np.sqrt(2)


def measure_shapes(spots: Spots, group: np.ndarray) -> SpotShapes:
    """
    Measure the spots of an image. The faintest count for less than their areas.

    Parameters
    ----------
    spots : `~sunpy_features.sunspots.measure.spots.Spots`
    group : `numpy.ndarray`
        Each spot's group, numbered from 0, or -1 to leave it out.
    """
    footprints, vectors = spots.footprints, spots.surface.vectors
    area = spots.area * USH_PER_KM2
    umbra = area * (spots.intensity < UMBRA)
    lon, lat = sphere.to_lonlat(footprints.mean(vectors, area))
    first = np.zeros(group.max(initial=0) + 2)
    first[group] = lon
    # The mean of unit vectors is shorter than 1 by half their variance. The small weight gives a pore a value.
    variance = 1 - np.sum(footprints.mean(vectors, umbra + 1e-9 * area) ** 2, axis=1)
    to_west, to_north = (axis[footprints.owner] for axis in sphere.tangent_axes(sphere.to_vectors(lon, lat)))
    west, north = np.degrees([np.sum(vectors * to_west, axis=1), np.sum(vectors * to_north, axis=1)])
    reach = footprints.reduce(np.maximum, np.transpose([west, -west, north, -north]))
    shapes = SpotShapes(
        group=group,
        lon=sphere.wrap_degrees(lon - first[group]),
        lat=lat,
        mu=footprints.mean(spots.surface.mu, area),
        area=footprints.sum(area) * visibility(footprints.reduce(np.maximum, spots.darkening)),
        umbral_area=footprints.sum(umbra),
        umbral_spread=np.degrees(np.sqrt(np.maximum(variance, 0))),
        reach=np.maximum(reach, radius_degrees(footprints.sum(area))[:, None]),
    )
    return SpotShapes(*(column[group >= 0] for column in shapes))


def measure_layouts(spots: SpotShapes) -> dict[str, np.ndarray]:
    """
    Measure what the McIntosh definition asks about: a group's ends, its largest spot and its interior.

    Parameters
    ----------
    spots : `SpotShapes`

    Returns
    -------
    `dict`
        Each measurement has a value for each group.
    """
    group, area, radius = spots.group, spots.area, radius_degrees(spots.area)
    count = group.max(initial=-1) + 1

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values, count)

    def greatest(values: np.ndarray) -> np.ndarray:
        result = np.full(count, -np.inf)
        np.maximum.at(result, group, values)
        return result

    largest = np.lexsort((area, group))[np.cumsum(np.bincount(group, minlength=count)) - 1]
    others = np.ones(len(group))
    others[largest] = 0
    west = (spots.lon - spots.lon[largest][group]) * np.cos(np.radians(spots.lat))
    north = spots.lat - spots.lat[largest][group]
    from_largest = np.hypot(west, north) - radius[largest][group]
    edges = np.array([west, -west, north, -north]) + spots.reach.T

    umbra = spots.umbral_area[largest]
    layout = {
        "mu": total(spots.mu * area) / total(area),
        "log_area": np.log1p(total(area)),
        "log_umbral_area": np.log1p(total(spots.umbral_area)),
        "log_largest": np.log1p(area[largest]),
        "log_largest_umbra": np.log1p(umbra),
        "log_largest_length": np.log1p(spots.reach[largest, :2].sum(axis=1)),
        "log_largest_height": np.log1p(spots.reach[largest, 2:].sum(axis=1)),
        "log_second": np.log1p(greatest(area * others)),
        # 0 for one round umbra or none, and more the further the umbrae are scattered.
        "umbral_scatter": np.maximum(spots.umbral_spread[largest] / rms_radius(umbra + 1) - 1, 0) * umbra / (umbra + 1),
    }
    for distance in _DISTANCES:
        far = others * expit((from_largest - distance) / _SOFTNESS)
        layout[f"log_area_beyond_{distance}"] = np.log1p(total(area * far))
        layout[f"log_largest_beyond_{distance}"] = np.log1p(greatest(area * far))
        layout[f"log_umbra_beyond_{distance}"] = np.log1p(greatest(spots.umbral_area * far))
    for least in _SPOT_AREAS:
        # A spot counts gradually, so that nothing jumps as it grows past a limit.
        counted = np.where(others, area**3 / (area**3 + least**3), 1)
        reach = [greatest(counted * edge) for edge in edges]
        length, middle = reach[0] + reach[1], (reach[0] - reach[1]) / 2
        inside = expit((_INTERIOR * length[group] - np.abs(west - middle[group])) / _SOFTNESS) * others
        layout[f"log_count_over_{least}"] = np.log(total(counted))
        layout[f"length_over_{least}"] = length
        for limit in LENGTH_LIMITS["E"]:
            layout[f"longer_than_{limit}_over_{least}"] = expit((length - limit) / _LENGTH_SOFTNESS)
        layout[f"height_over_{least}"] = reach[2] + reach[3]
        layout[f"westward_over_{least}"] = reach[0]
        layout[f"log_interior_count_over_{least}"] = np.log1p(total(counted * inside))
        layout[f"log_interior_area_over_{least}"] = np.log1p(total(counted * inside * area))
    return layout

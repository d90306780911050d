"""
Points on the solar surface as unit vectors in the Stonyhurst frame, with the last axis for x, y and z.

A coordinate transform has a fixed cost of milliseconds, so the inner loops work on these vectors instead.
"""

from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord, UnitSphericalRepresentation
from astropy.time import Time
from numpy.typing import ArrayLike
from sunpy.coordinates import HeliographicCarrington, HeliographicStonyhurst, Helioprojective
from sunpy.sun import models

from sunpy_features.core.geometry.ephemeris import earth_position

__all__ = [
    "coordinate_vectors",
    "differential_rotation",
    "normalise",
    "observer_position",
    "rotation_angle",
    "separation",
    "tangent_axes",
    "to_lonlat",
    "to_vectors",
    "trace_sight_lines",
    "vectors_of",
    "wrap_degrees",
]


def to_vectors(lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
    """Unit vectors for longitudes and latitudes in degrees."""
    lon, lat = np.radians(lon), np.radians(lat)
    across = np.cos(lat)
    return np.stack([across * np.cos(lon), across * np.sin(lon), np.sin(lat)], axis=-1)


def vectors_of(table: Any) -> np.ndarray:
    """Unit vectors for the ``lon`` and ``lat`` of a ``table``, a catalogue or a mapping of Quantities."""
    return to_vectors(table["lon"].to_value(u.deg), table["lat"].to_value(u.deg))


def to_lonlat(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes in degrees, for vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def wrap_degrees(angles: ArrayLike) -> np.ndarray:
    """Bring angles in degrees into the range from -180 to 180."""
    return np.add(angles, 180) % 360 - 180


def normalise(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors to unit length. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def separation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The great-circle distance between unit vectors, in degrees."""
    return np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(a - b, axis=-1) / 2, 1)))


def tangent_axes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The directions of solar west and north on the surface at each point."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    lon = np.arctan2(y, x)
    cos, sin = np.cos(lon), np.sin(lon)
    return np.stack([-sin, cos, np.zeros_like(cos)], axis=-1), np.stack([-z * cos, -z * sin, np.hypot(x, y)], axis=-1)


def differential_rotation(vectors: np.ndarray, start: Time | None, end: Time | None) -> np.ndarray:
    """
    Carry points from one time to another by differential rotation.

    Parameters
    ----------
    vectors : `numpy.ndarray`
    start, end : `~astropy.time.Time` or `None`
        `None` leaves the points in place.
    """
    if start is None or end is None or np.all(start == end):
        return vectors
    lon, lat = to_lonlat(vectors)
    return to_vectors(*np.broadcast_arrays(lon + rotation_angle(lat, start, end), lat))


def rotation_angle(lat: ArrayLike, start: Time, end: Time) -> np.ndarray:
    """
    The Stonyhurst longitude that the surface gains between two times, in degrees.

    It is sunpy's default (Howard) sidereal rotation, less the Earth's actual motion.

    Parameters
    ----------
    lat : array-like
        Degrees.
    start, end : `~astropy.time.Time`

    References
    ----------
    Howard, Harvey and Forgach (1990), as given by `sunpy.sun.models.differential_rotation`.
    """
    sidereal = models.differential_rotation((end - start).to(u.day), np.asarray(lat) * u.deg, frame_time="sidereal")
    earth = earth_position(end).inertial_lon - earth_position(start).inertial_lon
    return wrap_degrees(sidereal.to_value(u.deg) - earth)


def observer_position(frame: Helioprojective) -> np.ndarray:
    """Where a frame's observer is, in solar radii."""
    return (frame.observer.cartesian.xyz.T / frame.rsun).to_value(u.one)


def trace_sight_lines(tx: np.ndarray, ty: np.ndarray, observer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """
    Follow lines of sight to the surface.

    Parameters
    ----------
    tx, ty : `numpy.ndarray`
        Helioprojective longitude and latitude, in degrees.
    observer : `numpy.ndarray`
        The observer's position, in solar radii.

    Returns
    -------
    vectors : `numpy.ndarray`
        Where each line meets the surface. A line that misses gives the nearest point of the limb.
    offset_squared : `numpy.ndarray`
        The squared distance of each line from the Sun's centre, in solar radii: ``1 - mu**2``, and over 1 off the disc.
    """
    distance = np.linalg.norm(observer, axis=-1, keepdims=True)
    toward = observer / distance
    west, north = tangent_axes(toward)
    along, x, y = np.split(to_vectors(tx, ty), 3, axis=-1)
    offset_squared = distance**2 * (x**2 + y**2)
    reach = distance * along - np.sqrt(np.maximum(1 - offset_squared, 0))
    height = np.where(offset_squared < 1, distance - reach * along, 1 / distance)
    outward = np.sqrt(np.maximum(1 - height**2, 0) / np.maximum(x**2 + y**2, 1e-300))
    return height * toward + outward * (x * west + y * north), offset_squared[..., 0]


def coordinate_vectors(coord: SkyCoord) -> np.ndarray:
    """The points on the surface that coordinates name, at their own time. NaN for a direction that misses the Sun."""
    frame = getattr(coord, "frame", coord)
    if isinstance(frame, Helioprojective) and isinstance(frame.data, UnitSphericalRepresentation):
        if frame.observer is None or isinstance(frame.observer, str):
            raise ValueError("A helioprojective coordinate needs an observer and an obstime to be placed on the Sun.")
        vectors, offset_squared = trace_sight_lines(frame.Tx.deg, frame.Ty.deg, observer_position(frame))
        return np.where(offset_squared[..., None] <= 1, vectors, np.nan)
    if isinstance(frame, HeliographicCarrington) and frame.observer is None:
        coord = frame.replicate(observer="earth")  # light travel time: at most 0.1° for any other observer
    if not isinstance(frame, HeliographicStonyhurst):
        frame = SkyCoord(coord).transform_to(HeliographicStonyhurst(obstime=coord.obstime))
    return to_vectors(frame.spherical.lon.deg, frame.spherical.lat.deg)

"""Polygons around features, and how they look from elsewhere."""

from typing import Any

import astropy.units as u
import contourpy
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.time import Time
from regions import PixCoord, PolygonPixelRegion
from sunpy.coordinates import HeliographicStonyhurst, Helioprojective

from sunpy_features.core import sphere

__all__ = ["encloses", "project", "surface_coordinates", "trace_pixels"]


def trace_pixels(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The outer boundary of a connected set of pixels, as rows of ``(x, y)``."""
    corner = np.array([x.min(), y.min()]) - 1
    mask = np.zeros((y.max() - corner[1] + 2, x.max() - corner[0] + 2))
    mask[y - corner[1], x - corner[0]] = 1
    # Just under a half, so that pixels which meet at a corner stay joined.
    rings: Any = contourpy.contour_generator(z=mask, line_type="Separate").lines(0.499)
    outer = rings[0] if len(rings) == 1 else max(rings, key=lambda ring: np.ptp(ring, axis=0).sum())
    return outer[:-1] + corner


def surface_coordinates(vectors: np.ndarray, time: Time, rsun: u.Quantity) -> SkyCoord:
    """Stonyhurst coordinates for unit vectors."""
    lon, lat = sphere.to_lonlat(vectors)
    radius = np.full(np.shape(lon), rsun.value) * rsun.unit
    return SkyCoord(HeliographicStonyhurst(lon * u.deg, lat * u.deg, radius, obstime=time, rsun=rsun))


def encloses(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether a polygon on the sphere holds each point. Both are unit vectors."""
    center = sphere.normalise(outline.mean(axis=0))
    plane = np.stack(sphere.tangent_axes(center), axis=-1)
    facing = points @ center > 0
    flat = np.where(facing[..., None], points @ plane, 2)
    polygon = PolygonPixelRegion(PixCoord(*(outline @ plane).T))
    return np.asarray(polygon.contains(PixCoord(flat[..., 0], flat[..., 1])))


def project(vectors: np.ndarray, time: Time, rsun: u.Quantity, wcs: Any) -> tuple[np.ndarray, np.ndarray]:
    """
    Find points of the surface on any map, following the Sun's rotation to that map's time.

    Returns
    -------
    pixels : `numpy.ndarray`
        Rows of ``(x, y)``. A point behind the limb is moved onto it, where it would otherwise land on the near side.
    visible : `numpy.ndarray`
        Whether each point faces the observer.
    """
    frame = wcs.pixel_to_world(0, 0).frame
    then = time if frame.obstime is None else frame.obstime
    vectors = sphere.turn(vectors, time, then)
    visible = np.ones(len(vectors), dtype=bool)
    if isinstance(frame, Helioprojective):
        observer = sphere.observer_position(frame)
        toward, horizon = sphere.normalise(observer), 1 / np.linalg.norm(observer)
        height = vectors @ toward
        visible = height > horizon
        limb = horizon * toward + np.sqrt(1 - horizon**2) * sphere.normalise(vectors - height[:, None] * toward)
        vectors = np.where(visible[:, None], vectors, limb)
    if not len(vectors):
        return np.empty((0, 2)), visible
    return np.stack(wcs.world_to_pixel(surface_coordinates(vectors, then, rsun)), axis=-1), visible

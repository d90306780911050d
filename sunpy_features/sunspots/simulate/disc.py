"""Simulated continuum images and magnetograms of the whole disc, with the truth about their groups."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
import sunpy.map
from astropy.coordinates import SkyCoord
from astropy.table import QTable

from sunpy_features.core.errors import InputError
from sunpy_features.core.units import uSH
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.simulate.camera import RSUN, Camera
from sunpy_features.sunspots.simulate.layout import Layout
from sunpy_features.sunspots.simulate.model import draw_classes, spread_groups
from sunpy_features.sunspots.simulate.render import render

__all__ = ["SimulatedSun", "observe", "simulate_sunspots"]

_MOST_GROUPS = 40
_PLAGES = 3  # spotless regions on every disc
# The continuum in DN/s at disc centre, and its limb darkening as a polynomial in μ: about HMI's.
_CENTRAL_INTENSITY, _LIMB_DARKENING = 60_000, (-0.2, 0.84, 0.36)


class SimulatedSun(NamedTuple):
    """
    A simulated observation.

    Attributes
    ----------
    continuum, magnetogram : `~sunpy.map.GenericMap`
        The two images, on one grid.
    truth : `~astropy.table.QTable`
        One row for each group: ``hale_class``, ``center`` (weighted by area), ``area``,
        ``n_spots``, ``leading_polarity`` (of the westernmost spot), and ``extent``: the east, south, west
        and north edges in Stonyhurst longitude and latitude.
    """

    continuum: sunpy.map.GenericMap
    magnetogram: sunpy.map.GenericMap
    truth: QTable


def _truth(layouts: Sequence[Layout], camera: Camera) -> QTable:
    centres = np.reshape([layout.to_lonlat(layout.spots.centre) for layout in layouts], (-1, 2))
    lists = [layout.spots for layout in layouts]
    frame = {"frame": "heliographic_stonyhurst", "obstime": camera.observer.obstime, "rsun": RSUN * u.m}
    return QTable(
        {
            "hale_class": np.array([spots.hale_class.value for spots in lists], dtype=str),
            "center": SkyCoord(*(centres.T * u.deg), RSUN * u.m, **frame),
            "area": [spots.area.sum() for spots in lists] * uSH,
            "n_spots": np.array([len(set(spots.penumbra)) for spots in lists], int),
            "leading_polarity": np.array([spots.polarity[spots.place.real.argmax()] for spots in lists], int),
            "extent": np.reshape([layout.extent for layout in layouts], (-1, 4)) * u.deg,
        }
    )


def simulate_sunspots(
    groups: int | Sequence[str] = 10,
    *,
    size: int = 1024,
    time: Any = "2014-01-01",
    cycle: int = 24,
    seed: int = 0,
) -> SimulatedSun:
    """
    Simulate a full-disc continuum image and magnetogram like those of HMI.

    The groups come from a model fitted to Debrecen's lists of real spots, and obey the laws of Hale and Joy. Each one's
    class comes from the Mount Wilson definition, applied to its spots. They lie within 65° of the central meridian, and
    none is a borderline case. As in JSOC's files, the images are upside down (``CROTA2`` is 180), noisy and NaN off the
    disc, the continuum is limb-darkened, and the field is along the line of sight, so spots near the limb show a false
    opposite polarity.

    Parameters
    ----------
    groups : int or sequence of str, optional
        The number of groups, up to 40, whose classes are then as frequent as in NOAA's records; or each group's class.
        ``"delta"`` gives a δ spot with no others, whose class is βδ.
    size : int, optional
        The images' side in pixels, from 256 to 4096. It doesn't change the groups.
    time : time-like, optional
        Sets the Sun's distance and tilt. The Sun doesn't rotate with it.
    cycle : int, optional
        The solar cycle. The leading spots of the north are positive in odd cycles.
    seed : int, optional
        Fixes the groups and the noise.

    Returns
    -------
    `SimulatedSun`
        The continuum, the magnetogram and the truth.

    Examples
    --------
    >>> from sunpy_features.sunspots import simulate_sunspots
    >>> continuum, magnetogram, truth = simulate_sunspots(["alpha", "beta-gamma-delta"], size=512)
    >>> truth["hale_class"].tolist()
    ['alpha', 'beta-gamma-delta']
    """
    if not 256 <= size <= 4096:
        raise InputError(f"`size` must lie between 256 and 4096 pixels, not {size}.")
    if isinstance(groups, str):
        groups = [groups]
    count = len(groups) if isinstance(groups, Iterable) else groups
    if not 0 <= count <= _MOST_GROUPS:
        raise InputError(f"A disc holds from 0 to {_MOST_GROUPS} groups, not {count}.")
    rng = np.random.default_rng(seed)
    names = list(groups) if isinstance(groups, Iterable) else draw_classes(rng, count)
    if unknown := set(names) - set(HaleClass):
        raise InputError(f"{sorted(unknown)} are not Mount Wilson classes. Choose from {', '.join(HaleClass)}.")
    layouts = spread_groups(rng, [*names] + [None] * _PLAGES, cycle)
    spotted = [layout for layout in layouts if layout.spots]
    if len(spotted) < len(names):
        raise InputError(f"Only {len(spotted)} of the {len(names)} groups fit on the disc. Ask for fewer.")
    return observe(rng, layouts, Camera(size, time))


def observe(rng: np.random.Generator, layouts: Sequence[Layout], camera: Camera) -> SimulatedSun:
    """
    Render any layouts, such as Debrecen's, as `simulate_sunspots` does its own.

    Parameters
    ----------
    rng, layouts, camera
        As in `~sunpy_features.sunspots.simulate.render.render`. The truth lists the layouts that have spots.
    """
    intensity, field, mu = render(rng, layouts, camera)
    intensity *= _CENTRAL_INTENSITY * np.polyval(_LIMB_DARKENING, mu)
    return SimulatedSun(
        camera.to_map(intensity[::-1, ::-1], "CONTINUUM INTENSITY", "DN/s", roll=180.0),
        camera.to_map(field[::-1, ::-1], "MAGNETOGRAM", "Gauss", roll=180.0),
        _truth([layout for layout in layouts if layout.spots], camera),
    )

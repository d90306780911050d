"""Link the sightings of sunspot groups by differential rotation. No link depends on a later frame."""

import astropy.units as u
import numpy as np
from sunpy.sun.models import differential_rotation

from sunpy_features.core.geometry import sphere
from sunpy_features.core.linking import Event, Linker
from sunpy_features.core.tracks import Tracks
from sunpy_features.io.frames import row_times
from sunpy_features.sunspots.tracking.sightings import Groups, Sightings

#: How long a track outlives its group, so that a daily series can miss a day.
MAX_GAP = np.timedelta64(50, "h")
# Which of a group's spots are seen changes from frame to frame, and they drift against the mean rotation.
# Both were set on the odd-numbered regions of October 2014.
_REACH_DEG, _DRIFT_DEG_PER_DAY = 4, 1.5
_SECOND = np.timedelta64(1, "s")
# sunpy's rotation rates as a table, since a call to it costs more than linking a frame.
_LATITUDES = np.linspace(-90, 90, 361)
_DEGREES_PER_SECOND = differential_rotation(1 * u.s, _LATITUDES * u.deg, frame_time="synodic").deg


def link_sightings(sightings: Sightings) -> tuple[np.ndarray, list[Event]]:
    """
    Follow the groups from frame to frame.

    Parameters
    ----------
    sightings : `~sunpy_features.sunspots.tracking.sightings.Sightings`

    Returns
    -------
    tracks : `numpy.ndarray`
        Each row's track, counted from 0 in the order of their first sightings.
    events : `list` of `~sunpy_features.core.linking.Event`
    """
    linker = Linker(_reach, move=rotate, max_missed=len(sightings.frames), max_gap=MAX_GAP / _SECOND)
    seconds = (sightings.frames - sightings.frames[0]) / _SECOND
    links = [
        linker.add(time, shapes.points, shapes.owner, rows.stop - rows.start)
        for time, shapes, rows in zip(seconds, sightings.shapes, sightings.rows, strict=True)
    ]
    return np.concatenate(links), linker.events


def track_ids(groups: Groups, sightings: Sightings) -> tuple[np.ndarray, np.ndarray]:
    """
    Each sighting's track, counted from 1. Groups that are tracks already keep their ids.

    Parameters
    ----------
    groups : catalogues, tracks or table
    sightings : `~sunpy_features.sunspots.tracking.sightings.Sightings`
        Those of ``groups``.

    Returns
    -------
    ids : `numpy.ndarray`
    selected : `numpy.ndarray`
        False for the sightings of tracks that a selection has left out.
    """
    if not isinstance(groups, Tracks):
        return link_sightings(sightings)[0] + 1, np.ones(len(sightings.times), dtype=bool)
    history = groups.history
    keys = zip(row_times(history).tolist(), history["id"].tolist(), strict=True)
    track_of = dict(zip(keys, history["track"].tolist(), strict=True))
    wanted = zip(sightings.times.tolist(), sightings.table["id"].tolist(), strict=True)
    ids = np.array([track_of.get(key, 0) for key in wanted], dtype=int)
    if ids.all():
        return ids, ids > 0
    # The groups left out still compete for NOAA's numbers, so they need tracks too.
    return np.where(ids > 0, ids, link_sightings(sightings)[0] + 1 + ids.max()), ids > 0


def rotate(vectors: np.ndarray, seconds: float | np.ndarray) -> np.ndarray:
    """
    Carry points on by the Earth's mean motion, which needs no ephemeris and is within 0.04° a day of its true one.

    Parameters
    ----------
    vectors : `numpy.ndarray`
        Unit vectors in the Stonyhurst frame.
    seconds : `float` or `numpy.ndarray`
        For all of them, or for each.
    """
    lon, lat = sphere.to_lonlat(vectors)
    return sphere.to_vectors(lon + np.interp(lat, _LATITUDES, _DEGREES_PER_SECOND) * seconds, lat)


def _reach(seconds: float) -> float:
    return float(np.radians(_REACH_DEG + _DRIFT_DEG_PER_DAY * seconds / 86_400))

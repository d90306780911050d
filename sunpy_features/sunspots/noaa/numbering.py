"""Give sunspot groups the numbers of NOAA's regions."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable

from sunpy_features.core.errors import InputError, SunpyFeaturesWarning
from sunpy_features.core.geometry import sphere
from sunpy_features.core.linking import assign
from sunpy_features.core.units import uSH
from sunpy_features.io.frames import row_times, time_column
from sunpy_features.sunspots.tracking.sightings import Shapes, Sightings

#: A region further than this from a group, in degrees, is another group. NOAA's positions are good to about 2°.
MAX_SEPARATION = 7

_DAY = np.timedelta64(1, "D")
# A summary is valid at 00:00, but nobody can have it until it is issued.
_ISSUED_AFTER = np.timedelta64(30, "m")
# So that two summaries in a row may be missing. Few regions come or go in that time.
_OLDEST_SUMMARY = 3 * _DAY + _ISSUED_AFTER

# What makes a match less likely. The weights are round numbers, chosen on Debrecen's numbered groups of 2011 to 2013.
_COST_PER_DEGREE_TO_OUTLINE = 0.5
_COST_PER_DEGREE_TO_CENTER = 0.1
# For each factor of e by which the group is smaller than the region, or larger. A group that is larger may have grown
# or come over the limb since the summary; one that is far smaller is a fragment or a neighbour.
_COST_IF_SMALLER, _COST_IF_LARGER = 2.0, 0.25
# For a number that the track hasn't had, and for giving up one that NOAA still lists.
_COST_OF_NEW_NUMBER, _COST_TO_SWAP = 2.0, 4.0
_MOST_COST = 12.0
# A region's latitude is surer than its longitude, so it stands as this middle part of its reported length.
_SHARE_OF_LENGTH = 0.5
# NOAA rounds areas to 10 μSH, so ratios of smaller ones mean nothing.
_AREA_STEP = 10


class Regions(NamedTuple):
    """The regions of the summary that serves one frame."""

    #: Their rows in the table of summaries.
    rows: np.ndarray
    #: Their places at the frame's time, as unit vectors.
    vectors: np.ndarray


def regions_for(frames: np.ndarray, summaries: QTable, *, causal: bool, required: bool = False) -> list[Regions]:
    """
    Choose a summary for each frame, and rotate its regions to the frame's time.

    Parameters
    ----------
    frames : `numpy.ndarray`
        Their times, as ``datetime64``.
    summaries : `~astropy.table.QTable`
        From `~sunpy_features.sunspots.read_srs`.
    causal : `bool`
        Take the last summary issued before the frame. Otherwise take the first that is valid at or after it, which is
        compiled from the frame's own day, or the one before if that is missing.
    required : `bool`, optional
        Raise if any frame has no summary. Otherwise that gives a warning, unless no frame has one.
    """
    days = np.array(summaries.meta["days"], dtype="datetime64[ms]")
    if causal:
        chosen = np.searchsorted(days + _ISSUED_AFTER, frames, side="right") - 1
    else:
        chosen = np.searchsorted(days, frames + _DAY) - 1
    day = np.append(days, np.datetime64("NaT", "ms"))[chosen]
    served = frames - day < (_OLDEST_SUMMARY if causal else _DAY)
    if not served.all():
        message = _explain_gap(frames[~served], days, causal)
        if required or not served.any():
            raise InputError(message)
        warnings.warn(message, SunpyFeaturesWarning, stacklevel=3)

    valid = row_times(summaries)
    first = np.searchsorted(valid, day)
    counts = np.where(served, np.searchsorted(valid, day, side="right") - first, 0)
    frame = np.repeat(np.arange(len(frames)), counts)
    rows = first[frame] + np.arange(len(frame)) - np.searchsorted(frame, frame)
    vectors = sphere.to_vectors(*(summaries[name].to_value(u.deg)[rows] for name in ("longitude", "latitude")))
    vectors = sphere.differential_rotation(vectors, time_column(valid[rows]), time_column(frames[frame]))
    ends = np.cumsum(counts)[:-1]
    return [Regions(*each) for each in zip(np.split(rows, ends), np.split(vectors, ends), strict=True)]


def _explain_gap(frames: np.ndarray, days: np.ndarray, causal: bool) -> str:
    span = f"they run from {days[0]!s:.10} to {days[-1]!s:.10}" if days.size else "there are none"
    others = f", nor for {len(frames) - 1} later frames" if len(frames) > 1 else ""
    if causal:
        return (
            f"No Solar Region Summary was issued in the three days before {frames[0]}{others} ({span}). "
            "Give the last one issued before the observation; each comes out at 00:30."
        )
    return (
        f"No Solar Region Summary is valid within a day of {frames[0]}{others} ({span}). "
        "Give the summary dated the day after the observation."
    )


def match_by_position(sightings: Sightings, regions: list[Regions]) -> Iterator[np.ndarray]:
    """
    Match centres one to one within `MAX_SEPARATION`, each frame alone.

    Parameters
    ----------
    sightings : `~sunpy_features.sunspots.tracking.sightings.Sightings`
    regions : `list` of `Regions`
        From `regions_for`.

    Yields
    ------
    `numpy.ndarray`
        For each of a frame's groups, the index of its match among the frame's regions, or -1.
    """
    for rows, listed in zip(sightings.rows, regions, strict=True):
        yield _choose(sphere.separation(sightings.centers[rows, None], listed.vectors) / MAX_SEPARATION)


def number_along_tracks(
    sightings: Sightings, tracks: np.ndarray, summaries: QTable, regions: list[Regions]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """
    Match by outline, area and the number that each track has had so far. No frame depends on a later one.

    Parameters
    ----------
    sightings : `~sunpy_features.sunspots.tracking.sightings.Sightings`
    tracks : `numpy.ndarray`
        Each sighting's track.
    summaries : `~astropy.table.QTable`
        From `~sunpy_features.sunspots.read_srs`.
    regions : `list` of `Regions`
        From `regions_for`.

    Returns
    -------
    numbers : `numpy.ndarray`
        Each sighting's number, or 0. A track that matches no region keeps its number until another track takes it.
    matches : `list` of `numpy.ndarray`
        As from `match_by_position`.
    """
    area, noaa_area = sightings.table["area"].to_value(uSH), summaries["area"].to_value(uSH)
    noaa_numbers, noaa_length = np.asarray(summaries["number"]), summaries["length"].to_value(u.deg)
    numbers, matches = np.zeros(len(tracks), dtype=int), []
    number_of: dict[int, int] = {}  # by track
    track_of: dict[int, int] = {}  # by number
    for rows, shapes, listed in zip(sightings.rows, sightings.shapes, regions, strict=True):
        present, offered = tracks[rows].tolist(), noaa_numbers[listed.rows]
        held = np.array([number_of.get(track, 0) for track in present], dtype=int)
        cost = _distance_cost(sightings.centers[rows], shapes, listed.vectors, noaa_length[listed.rows])
        cost += _area_cost(area[rows], noaa_area[listed.rows])
        cost_of_change = np.where(np.isin(held, offered), _COST_TO_SWAP, _COST_OF_NEW_NUMBER)
        cost += np.where(held[:, None] == offered, 0, cost_of_change[:, None])
        # Likelihoods are summed, not costs, so that two poor matches don't displace a good one.
        likelihood = np.exp(-cost / 2)
        match = _choose(np.where(cost < _MOST_COST, 1 - likelihood, np.inf))
        for group in np.flatnonzero(match >= 0):
            number = int(offered[match[group]])
            number_of[present[group]], track_of[number] = number, present[group]
        for row, track in enumerate(present, rows.start):
            number = number_of.get(track, 0)
            numbers[row] = number if track_of.get(number) == track else 0
        matches.append(match)
    return numbers, matches


def number_earlier_sightings(sightings: Sightings, tracks: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """
    Carry each track's first number back to before NOAA gave it, in the frames where no other group has it.

    Parameters
    ----------
    sightings : `~sunpy_features.sunspots.tracking.sightings.Sightings`
    tracks, numbers : `numpy.ndarray`
        Each sighting's track, and its number from `number_along_tracks`.
    """
    numbers = numbers.copy()
    later: dict[int, int] = {}  # by track
    for rows in reversed(sightings.rows):
        for row in range(rows.start, rows.stop):
            if numbers[row]:
                later[tracks[row]] = numbers[row]
            elif later.get(tracks[row], 0) not in numbers[rows]:
                numbers[row] = later[tracks[row]]
    return numbers


def _distance_cost(centers: np.ndarray, shapes: Shapes, places: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A row for each group and a column for each region, which is a stretch of its parallel of latitude."""
    lon, lat = sphere.to_lonlat(places)
    points = np.concatenate([centers, shapes.points])[:, None]
    reach = _SHARE_OF_LENGTH * lengths / 2
    nearest = lon + np.clip(sphere.wrap_degrees(sphere.to_lonlat(points)[0] - lon), -reach, reach)
    distance = sphere.separation(points, sphere.to_vectors(*np.broadcast_arrays(nearest, lat)))
    to_outline = distance[: len(centers)]
    np.minimum.at(to_outline, shapes.owner, distance[len(centers) :])
    to_center = sphere.separation(centers[:, None], places)
    cost = _COST_PER_DEGREE_TO_OUTLINE * to_outline + _COST_PER_DEGREE_TO_CENTER * to_center
    return np.where(to_outline <= MAX_SEPARATION, cost, np.inf)


def _area_cost(ours: np.ndarray, noaa: np.ndarray) -> np.ndarray:
    log_ratio = np.log((ours[:, None] + _AREA_STEP) / (noaa + _AREA_STEP))
    return np.where(log_ratio < 0, -_COST_IF_SMALLER * log_ratio, _COST_IF_LARGER * log_ratio)


def _choose(cost: np.ndarray) -> np.ndarray:
    """Each row's column, one to one, or -1. A cost over 1 is no match."""
    groups, regions = np.nonzero(cost <= 1)
    chosen = assign(groups, regions, cost[groups, regions])
    match = np.full(len(cost), -1)
    match[groups[chosen]] = regions[chosen]
    return match

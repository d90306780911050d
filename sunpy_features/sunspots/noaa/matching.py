"""Set sunspot groups beside NOAA's numbered regions."""

from typing import Literal

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.units import uSH
from sunpy_features.io.frames import record_frames, time_column, utc_times
from sunpy_features.sunspots.frame_tables import in_view
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.numbering import (
    Regions,
    match_by_position,
    number_along_tracks,
    number_earlier_sightings,
    regions_for,
)
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.tracking.links import track_ids
from sunpy_features.sunspots.tracking.sightings import Groups, Sightings, sightings_of

__all__ = ["match_noaa"]


def regions_at(summaries: QTable, time: Time) -> QTable:
    """
    The regions of the summary that `match_noaa` holds a frame against, with ``longitude`` rotated to the frame's time.

    Parameters
    ----------
    summaries : `~astropy.table.QTable`
        From `read_srs`.
    time : `~astropy.time.Time`
    """
    (listed,) = regions_for(utc_times(time).reshape(1), summaries, causal=False)
    regions = summaries[listed.rows]
    regions["longitude"] = sphere.to_lonlat(listed.vectors)[0] * u.deg
    return regions


def match_noaa(
    groups: Groups, summaries: Paths | Table, *, causal: bool = False, by: Literal["outline", "position"] = "outline"
) -> QTable:
    """
    Set sunspot groups beside NOAA's numbered regions, one to one.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`, list of them, `~sunpy_features.SunspotTracks` or `~astropy.table.Table`
        One frame's groups or many. A table is a catalogue's, or one from `~sunpy_features.process_archive`.
    summaries : path-like or `~astropy.table.Table`
        Anything that `read_srs` takes.
    causal : `bool`, optional
        Use nothing later than each frame, as a forecast must: it is held against the last summary issued before it.
        By default it is held against the first that is valid at or after it, which describes the frame's own day.
    by : {"outline", "position"}, optional
        ``"outline"`` weighs the distance to the group's spots, the two areas, and the number that the group's track
        has had. ``"position"`` matches centres within 7°, in each frame alone: the protocol of the package's scores.

    Returns
    -------
    `~astropy.table.QTable`
        For each frame in time order, a row for each group in its catalogue's order, then one for each region in view
        that no group matched. The columns are ``time``, ``group`` (its ``id``), NOAA's ``number``, ``hale_class``,
        ``noaa_class``, ``mcintosh``, ``noaa_mcintosh``, ``lon``, ``lat``, ``area``, ``noaa_area`` and the
        ``separation`` of the centres. Where one side has nothing, its ``group`` or ``number`` is masked, its classes
        are empty and its area is NaN. A track keeps its ``number`` on a day when NOAA doesn't list the region.
    """
    if by not in ("outline", "position"):
        raise InputError(f"There is no matching by {by!r}. Choose 'outline' or 'position'.")
    summaries, sightings = read_srs(summaries), sightings_of(groups)
    if sightings.views is None:
        raise InputError(
            "The table doesn't record how much of the Sun was in view, so missed regions can't be told. Save the "
            "groups again; or, if every frame is a full disc, set table.meta['views'] = {}."
        )
    regions = regions_for(sightings.frames, summaries, causal=causal, required=not causal)
    if by == "position":
        return _side_by_side(sightings, summaries, regions, list(match_by_position(sightings, regions)))
    tracks, selected = track_ids(groups, sightings)
    numbers, matches = number_along_tracks(sightings, tracks, summaries, regions)
    table = _side_by_side(sightings, summaries, regions, matches)
    is_group = ~table["group"].mask
    numbers = numbers if causal else number_earlier_sightings(sightings, tracks, numbers)
    table["number"][is_group] = np.ma.masked_equal(numbers, 0)
    return table if selected.all() else table[np.flatnonzero(is_group)[selected]]


def _side_by_side(sightings: Sightings, summaries: QTable, regions: list[Regions], matches: list[np.ndarray]) -> QTable:
    ours, theirs, places = [], [], []
    for rows, views, listed, match in zip(sightings.rows, sightings.views or (), regions, matches, strict=True):
        missed = np.setdiff1d(np.flatnonzero(in_view(listed.vectors, views)), match)
        # An index of -1 picks the blank that is appended to each column.
        ours.append(np.append(np.arange(rows.start, rows.stop), np.full(len(missed), -1)))
        theirs.append(np.append(listed.rows, -1)[np.append(match, missed)])
        places.append(np.vstack([listed.vectors, np.full(3, np.nan)])[np.append(match, missed)])
    group, region, place = np.concatenate(ours), np.concatenate(theirs), np.concatenate(places)
    times = np.repeat(sightings.frames, list(map(len, ours)))
    ids, numbers = np.append(sightings.table["id"], 0)[group], np.append(summaries["number"], 0)[region]
    center = np.vstack([sightings.centers, np.full(3, np.nan)])[group]
    lon, lat = sphere.to_lonlat(place)
    columns = {
        "time": time_column(times),
        "group": MaskedColumn(ids, mask=group < 0),
        "number": MaskedColumn(numbers, mask=region < 0),
        "hale_class": np.append(sightings.text("hale_class"), "")[group],
        "noaa_class": np.append(summaries["hale_class"], "")[region],
        "mcintosh": np.append(sightings.text("mcintosh"), "")[group],
        "noaa_mcintosh": np.append(summaries["mcintosh"], "")[region],
        "lon": np.where(group < 0, lon * u.deg, np.append(sightings.table["lon"], 0 * u.deg)[group]),
        "lat": np.where(group < 0, lat * u.deg, np.append(sightings.table["lat"], 0 * u.deg)[group]),
        "area": np.append(sightings.table["area"], np.nan * uSH)[group],
        "noaa_area": np.append(summaries["area"], np.nan * uSH)[region],
        "separation": sphere.separation(center, place) * u.deg,
    }
    table = QTable(columns, meta=record_frames(sightings.frames, times))
    for name in ("lon", "lat", "area", "noaa_area", "separation"):
        table[name].info.format = ".1f"
    return table

"""Each day's totals over the whole disc."""

import numpy as np
from astropy.table import QTable, Table

from sunpy_features.core.errors import InputError
from sunpy_features.core.units import uSH
from sunpy_features.io.frames import row_times
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.tracking.sightings import Groups, sightings_of

__all__ = ["daily_totals"]

_SPOTS_PER_GROUP = 10  # in Wolf's definition


def daily_totals(groups: Groups, summaries: Paths | Table | None = None) -> QTable:
    """
    Count each day's groups, spots and area.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`, list of them, `~sunpy_features.SunspotTracks` or `~astropy.table.Table`
        As in `region_report`, or its result. Only full discs count.
    summaries : path-like or `~astropy.table.Table`, optional
        NOAA's, to compare with. A day is set beside the summary that was compiled from it, which is dated a day later.

    Returns
    -------
    `~astropy.table.QTable`
        A row for each ``day`` that has a frame: the number of ``frames``, and their mean ``group_count``,
        ``spot_count``, ``area`` and ``wolf_number`` (ten for each group and one for each spot, with no observer's
        factor). With summaries there are the same four after ``noaa_``, which are NaN if that day's is missing.
    """
    sightings = sightings_of(groups)
    if "spot_count" not in sightings.table.colnames:
        raise InputError("The table lacks 'spot_count'. Give a catalogue, or process_archive's table of groups.")
    frames = sightings.frames
    if sightings.views is not None:
        frames = frames[[not views for views in sightings.views]]
    if len(frames) == 0:
        raise InputError("Totals are for the whole disc, and these frames are all cutouts. Give full discs.")
    days, frames_a_day = np.unique(frames.astype("datetime64[D]"), return_counts=True)
    on_full_disc = np.isin(sightings.times, frames)
    ours = _sum_by_day(sightings.table[on_full_disc], sightings.times[on_full_disc], days)
    columns = {name: total / frames_a_day for name, total in ours.items()}
    if summaries is not None:
        noaa, issued = read_srs(summaries), days + np.timedelta64(1, "D")
        reported = np.where(np.isin(issued, np.array(noaa.meta["days"], dtype="datetime64[D]")), 1, np.nan)
        theirs = _sum_by_day(noaa, row_times(noaa), issued)
        columns |= {f"noaa_{name}": total * reported for name, total in theirs.items()}
    table = QTable({"day": days.astype("U10"), "frames": frames_a_day} | columns)
    for name in columns:
        table[name].info.format = ".4g"
    return table


def _sum_by_day(table: QTable, times: np.ndarray, days: np.ndarray) -> dict[str, np.ndarray]:
    dates = times.astype("datetime64[D]")
    wanted = np.isin(dates, days)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(np.searchsorted(days, dates[wanted]), values[wanted], len(days))

    groups = total(np.ones(len(table)))
    spots = total(np.ma.filled(table["spot_count"].astype(float), np.nan))
    return {
        "group_count": groups,
        "spot_count": spots,
        "area": total(table["area"].to_value(uSH)) * uSH,
        "wolf_number": _SPOTS_PER_GROUP * groups + spots,
    }

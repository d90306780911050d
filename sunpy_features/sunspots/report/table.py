"""The region report."""

import warnings
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, QTable, Table
from sunpy.coordinates import sun

import sunpy_features
from sunpy_features.core.errors import InputError, SunpyFeaturesWarning
from sunpy_features.core.tracks import Track
from sunpy_features.io.frames import record_frames, time_column
from sunpy_features.sunspots.noaa.events import read_flares
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.flares import FlareRecord, as_duration
from sunpy_features.sunspots.noaa.numbering import number_along_tracks, number_earlier_sightings, regions_for
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.report.chances import FLARE_CLASSES, RegionStates, features_of, predict, to_noaa_area
from sunpy_features.sunspots.tracking.links import track_ids
from sunpy_features.sunspots.tracking.sightings import Groups, Sightings, sightings_of
from sunpy_features.sunspots.tracking.steady import daily_growth, steady_columns, unsigned_flux

__all__ = ["region_report"]

#: What every form of the report says of itself.
NOTICE = "Automatic measurements by sunpy-features, not a NOAA product. For research, not for operations."

_DAY = np.timedelta64(1, "D")
# The columns that come first, with their formats.
_LEADING = {
    "time": None,
    "number": None,
    "track": None,
    "harpnum": None,
    "location": None,
    "carrington_lon": ".1f",
    "hale_class": None,
    "mcintosh": None,
    "area": ".0f",
    "flare_c": ".3f",
    "flare_m": ".3f",
    "flare_x": ".3f",
    "steady_class": None,
    "steady_mcintosh": None,
    "area_growth": ".0f",
    "flux_growth": ".1e",
}


def region_report(
    groups: Groups | Track,
    summaries: Paths | Table | None = None,
    flares: Paths | Table | None = None,
    *,
    labels: u.Quantity | None = None,
) -> QTable:
    """
    Make a forecaster's table of sunspot groups, in which no row uses anything later than its own time.

    The flare chances are for research, not for operations.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`, list of them, `~sunpy_features.SunspotTracks` or `~astropy.table.Table`
        One frame's groups or many, or one track, with or without magnetic columns. A table is one that the package
        saved.
    summaries : path-like or `~astropy.table.Table`, optional
        NOAA's, as `read_srs` takes them, for the regions' numbers. A row uses the last one issued before it.
    flares : path-like or `~astropy.table.Table`, optional
        As `read_flares` takes them. They need ``summaries``. A row uses those that ended before it.
    labels : `~astropy.units.Quantity`, optional
        A duration, such as ``24 * u.h``. Adds the flares that start within that long after each row, in columns named
        like ``label_next_24h_m``. These alone look ahead.

    Returns
    -------
    `~astropy.table.QTable`
        A row for each group and time, in time order. The columns are listed in :doc:`/report`.

    Examples
    --------
    >>> from sunpy_features import classify_sunspot_groups, sunspots
    >>> sun = sunspots.simulate_sunspots(["alpha", "beta-gamma-delta"], seed=1)
    >>> report = sunspots.region_report(classify_sunspot_groups(sun.continuum, sun.magnetogram))
    >>> print(report["hale_class"][report["flare_m"].argmax()])
    beta-gamma-delta
    """
    check_sources(summaries, flares, labels)
    summaries = None if summaries is None else read_srs(summaries)
    flares = None if flares is None else read_flares(flares)
    if isinstance(groups, Track):
        groups = groups._collection[[groups._index]]
    sightings = sightings_of(groups)
    times = sightings.times
    tracks, selected = track_ids(groups, sightings)
    numbers = np.zeros(len(times), dtype=int)
    if summaries is not None:
        regions = regions_for(sightings.frames, summaries, causal=True)
        numbers = number_along_tracks(sightings, tracks, summaries, regions)[0]

    columns = dict(sightings.table.columns)
    columns |= {"time": time_column(times), "number": MaskedColumn(numbers, mask=numbers == 0), "track": tracks}
    columns |= _places(sightings) | steady_columns(sightings, tracks) | _growth(sightings, tracks)
    past = None if flares is None else FlareRecord(flares, timed_by="end")
    columns |= predict(features_of(_states(columns, times, numbers), past))
    if past is not None:
        columns |= _flare_columns("past_24h", past, numbers, times - _DAY, times)
        columns["past_72h_index"] = past.index(numbers, times - 3 * _DAY, times)
        covered = past.covers(sightings.frames - _DAY, sightings.frames).any()
        if labels is not None:
            # Labels may use hindsight, so a region's flares count from its birth, before NOAA numbered it.
            final = number_earlier_sightings(sightings, tracks, numbers)
            future, window = FlareRecord(flares), as_duration(labels)
            columns |= _flare_columns(f"label_next_{labels.to_value(u.h):g}h", future, final, times, times + window)
            covered |= future.covers(sightings.frames, sightings.frames + window).any()
        if not covered:
            message = (
                "The flare lists don't cover the 24 hours before any frame, so they were not used. Add those days."
            )
            warnings.warn(message, SunpyFeaturesWarning, stacklevel=2)
    table = _to_table(columns, sightings)
    return table if selected.all() else table[selected]


def check_sources(summaries: Any, flares: Any, labels: u.Quantity | None) -> None:
    """
    Refuse sources that can't be used without another.

    Parameters
    ----------
    summaries, flares, labels
        As in `region_report`.
    """
    if flares is not None and summaries is None:
        raise InputError("Flares are listed by NOAA's region numbers. Give the summaries too.")
    if labels is not None:
        as_duration(labels)
        if flares is None:
            raise InputError("Labels are the flares that follow each row. Give the flare lists too.")


def _places(sightings: Sightings) -> dict[str, Any]:
    table = sightings.table
    lon, lat = (np.rint(table[name].to_value(u.deg)).astype(int).tolist() for name in ("lon", "lat"))
    names = [
        f"{'S' if north < 0 else 'N'}{abs(north):02}{'E' if west < 0 else 'W'}{abs(west):02}"
        for west, north in zip(lon, lat, strict=True)
    ]
    # Stacking with catalogues that lack the column leaves NaN in it.
    harpnum = np.nan_to_num(np.ma.filled(table.columns.get("harpnum", np.zeros(len(table))), 0)).astype(int)
    columns = {"location": np.array(names, dtype=str), "harpnum": MaskedColumn(harpnum, mask=harpnum == 0)}
    if "carrington_lon" not in table.colnames:
        meridian = sun.L0(time_column(sightings.frames)).deg[np.searchsorted(sightings.frames, sightings.times)]
        columns["carrington_lon"] = (table["lon"].to_value(u.deg) + meridian) % 360 * u.deg
    return columns


def _growth(sightings: Sightings, tracks: np.ndarray) -> dict[str, u.Quantity]:
    """A group that is coming into view or leaving it seems to grow or shrink, so it has no growth."""
    in_full_view = np.where(sightings.flagged("near_limb", "frame_edge"), np.nan, 1)
    measured = {"area_growth": sightings.table["area"], "flux_growth": unsigned_flux(sightings.table)}
    return {
        name: daily_growth(sightings.times, tracks, values * in_full_view)
        for name, values in measured.items()
        if values is not None
    }


def _states(columns: dict[str, Any], times: np.ndarray, numbers: np.ndarray) -> RegionStates:
    """NOAA's classes are a day's consensus, so the steadied ones stand for them."""
    unknown = np.full(len(times), "")
    return RegionStates(
        times=times,
        numbers=numbers,
        lon=columns["lon"].to_value(u.deg),
        area=to_noaa_area(columns["area"]),
        earlier_area=to_noaa_area(columns["area"] - columns["area_growth"] * u.day),
        hale_class=columns.get("steady_class", unknown),
        mcintosh=columns.get("steady_mcintosh", unknown),
    )


def _flare_columns(
    prefix: str, record: FlareRecord, numbers: np.ndarray, begin: np.ndarray, end: np.ndarray
) -> dict[str, np.ndarray]:
    counts = {f"{prefix}_{name.lower()}": record.count(name, numbers, begin, end) for name in FLARE_CLASSES}
    return counts | {f"{prefix}_index": record.index(numbers, begin, end)}


def _to_table(columns: dict[str, Any], sightings: Sightings) -> QTable:
    meta: dict[str, Any] = {"notice": NOTICE, "version": sunpy_features.__version__}
    meta |= record_frames(sightings.frames, sightings.times)
    if sightings.views is not None:
        meta["views"] = {time: views for time, views in zip(meta["frames"], sightings.views, strict=True) if views}
    leading = {name: columns[name] for name in _LEADING if name in columns}
    table = QTable(leading | columns, meta=meta)
    for name in leading:
        table[name].info.format = _LEADING[name]
    return table

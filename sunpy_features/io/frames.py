"""
What a table's ``meta`` says of the frames that its rows come from.

``frames`` lists the time of every frame that was searched, and ``row_counts`` how many rows each gave. They are lists
so that `astropy.table.vstack` joins them, and a selection of rows leaves them as they are. ``views`` has the outlines
of the frames that are cutouts, by time.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from astropy.table import QTable, Table
from astropy.time import Time
from numpy.typing import ArrayLike

from sunpy_features.core.errors import InputError
from sunpy_features.io.tables import parse_times

_JOINED_LISTS = ("frames", "row_counts", "empty", "days")
_JOINED_MAPPINGS = ("per_frame", "failed")
_JOINED = (*_JOINED_LISTS, *_JOINED_MAPPINGS, "views", "added_columns")
_OF_ONE_FRAME = ("time", "inputs", "files")


def merge_meta(metas: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """
    The ``meta`` of several tables stacked.

    Parameters
    ----------
    metas : sequence of mappings

    Returns
    -------
    `dict`
        What they all share, and their frames. What differs between them, and any corrections to their inputs, is in
        ``per_frame``, by file or else by time.
    """
    candidates = {key: value for key, value in metas[0].items() if key not in _JOINED + _OF_ONE_FRAME}
    merged = {
        key: value for key, value in candidates.items() if all(key in m and repr(m[key]) == repr(value) for m in metas)
    }
    not_its_own = {*merged, *_JOINED, *_OF_ONE_FRAME}
    for meta in metas:
        for key in _JOINED_LISTS:
            if key in meta:
                merged.setdefault(key, []).extend(meta[key])
        for key in _JOINED_MAPPINGS:
            if key in meta:
                merged.setdefault(key, {}).update(meta[key])
        if "views" in meta:
            views = merged.setdefault("views", {})
            views.update({time: views.get(time, []) + outlines for time, outlines in meta["views"].items()})
        if "added_columns" in meta:
            merged["added_columns"] = list(dict.fromkeys(merged.get("added_columns", []) + meta["added_columns"]))
        if own := {key: value for key, value in meta.items() if key not in not_its_own} | _corrections(meta):
            per_frame = merged.setdefault("per_frame", {})
            for name in meta["files"][:1] if "files" in meta else meta.get("frames", []):
                per_frame[name] = per_frame.get(name, {}) | own
    return merged


def _corrections(meta: Mapping[str, Any]) -> dict[str, Any]:
    made = {role: each["corrections"] for role, each in meta.get("inputs", {}).items() if each.get("corrections")}
    return {"corrections": made} if made else {}


def utc_times(times: Time) -> np.ndarray:
    """
    Turn astropy's times into numpy's, which sort and compare far faster.

    Parameters
    ----------
    times : `~astropy.time.Time`
        A masked one becomes NaT.
    """
    times = Time(times)
    # From the calendar's fields, as astropy's own conversion goes through text, one time after another.
    fields = times.unmasked.utc.ymdhms
    months = np.asarray((fields["year"] - 1970) * 12 + fields["month"] - 1).astype("datetime64[M]")
    seconds = ((fields["day"] - 1) * 24 + fields["hour"]) * 3600.0 + fields["minute"] * 60 + fields["second"]
    converted = months + np.floor(seconds * 1000 + 0.5).astype("timedelta64[ms]")
    return np.where(times.mask, np.datetime64("NaT", "ms"), converted)


def time_column(times: np.ndarray) -> Time:
    """
    The reverse of `utc_times`.

    Parameters
    ----------
    times : `numpy.ndarray`
        One dimension of ``datetime64``.
    """
    distinct, inverse = np.unique(np.where(np.isnat(times), np.datetime64("2000-01-01"), times), return_inverse=True)
    column = Time(np.datetime_as_string(distinct, unit="ms"), format="isot")[inverse]
    if np.isnat(times).any():
        column[np.isnat(times)] = np.ma.masked
    return column


def row_times(table: Table, *, missing_ok: bool = False) -> np.ndarray:
    """
    Each row's time, as ``datetime64``.

    Parameters
    ----------
    table : `~astropy.table.Table`
        With a ``time`` column or, if it is of one frame, with ``meta["time"]``.
    missing_ok : `bool`, optional
        Whether a row without a time gives NaT, or is refused. A file keeps such a row, but no statistic can use it.
    """
    column = table.columns.get("time")
    if column is None or not len(table):
        times = np.full(len(table), np.datetime64(table.meta.get("time"), "ms"))
    elif missing_ok and not isinstance(column, Time):  # a user's own column of that name
        times = np.full(len(table), np.datetime64("NaT", "ms"))
    else:
        times = utc_times(column)
    if not missing_ok and np.isnat(times).any():
        raise InputError("The table has rows without a time. Give each a 'time', or leave them out.")
    return times


def row_stamps(table: Table) -> list[str]:
    """Each row's time as ``meta`` spells it, or empty text if it has none."""
    times = row_times(table, missing_ok=True)
    return np.where(np.isnat(times), "", np.datetime_as_string(times, unit="ms")).tolist()


def empty_frames(meta: Mapping[str, Any]) -> list[str]:
    """The times in ``meta`` of the frames in which nothing was found."""
    return [time for time, rows in zip(meta.get("frames", []), meta.get("row_counts", []), strict=False) if not rows]


def record_frames(frames: ArrayLike, times: np.ndarray) -> dict[str, list]:
    """
    The metadata that tells a table's frames.

    Parameters
    ----------
    frames : array-like
        The times of the frames. Those that have rows may be left out.
    times : `numpy.ndarray`
        From `row_times`. A row without a time is of no frame.
    """
    times = times[~np.isnat(times)]
    frames = np.union1d(np.asarray(frames, dtype="datetime64[ms]"), times)
    counts = np.bincount(np.searchsorted(frames, times), minlength=len(frames))
    return {"frames": np.datetime_as_string(frames, unit="ms").tolist(), "row_counts": counts.tolist()}


def upgrade(table: QTable) -> QTable:
    """Give a ``table`` of release 0.1.0 the ``time`` column and the list of frames that tables have now."""
    meta = table.meta
    if "frames" in meta:
        return table
    if "time" not in table.colnames and isinstance(meta.get("time"), str):  # one catalogue
        table.add_column(parse_times(np.full(len(table), meta["time"])), 0, "time")
        meta.update(record_frames([meta["time"]], row_times(table)))
    elif "empty" in meta and "time" in table.colnames:
        is_whole = sum(meta.get("row_counts", [-1])) == len(table)
        meta.update(record_frames(meta["empty"] if is_whole else [], row_times(table, missing_ok=True)))
    return table

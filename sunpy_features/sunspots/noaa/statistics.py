"""Counts of Mount Wilson classes over time and beside NOAA's."""

from collections.abc import Iterable

import numpy as np
from astropy.table import QTable, Table

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.io.frames import record_frames, row_times, time_column, utc_times
from sunpy_features.sunspots.frame_tables import distinct_rows, frame_times, selected_frames, sunspot_catalogues
from sunpy_features.sunspots.mount_wilson import HaleClass

__all__ = [
    "compare_with_noaa",
    "monthly_counts",
]


def class_column(table: Table, name: str = "hale_class") -> np.ndarray:
    """
    A table's Mount Wilson classes as strings, empty where a row has none.

    Parameters
    ----------
    table : `~astropy.table.Table`
    name : `str`, optional
        The column that holds them.
    """
    if name not in table.colnames:
        raise InputError(
            f"The table has no {name!r} column. Give one from match_noaa, read_srs or process_archive; "
            "white light alone gives no Mount Wilson classes."
        )
    return np.asarray(np.ma.filled(table[name], ""), dtype=str)


def classes_in(*columns: np.ndarray) -> list[str]:
    """
    The Mount Wilson classes that occur, from the simplest to the most complex.

    Parameters
    ----------
    *columns : `numpy.ndarray`
        From `class_column`.
    """
    present = set(np.concatenate(columns).tolist()) - {""}
    if unknown := present - {member.value for member in HaleClass}:
        raise InputError(f"These are not Mount Wilson classes: {sorted(unknown)}. Spell them like 'beta-gamma'.")
    return [member.value for member in HaleClass if member.value in present]


def monthly_counts(groups: Table | Catalogue | Iterable[Catalogue]) -> QTable:
    """
    Count the group-days of each class in each month.

    Parameters
    ----------
    groups : `~astropy.table.Table`, `~sunpy_features.SunspotGroups` or list of them
        A table has ``time`` and ``hale_class`` columns, as from `read_srs`, `match_noaa` or
        `~sunpy_features.process_archive`.

    Returns
    -------
    `~astropy.table.QTable`
        A row for each month from the first frame's to the last's: ``month``, the number of ``days`` observed,
        and a column for each class. A day with several frames counts once, by their mean.
        Missing days are not filled in. Selecting rows leaves the weight of each as it was; ``days`` shrinks
        only if the selection is a period.
    """
    if not isinstance(groups, Table):
        groups = _classes_of(list(sunspot_catalogues(groups)))
    groups = distinct_rows(groups)
    classes, times, frames = class_column(groups), row_times(groups), frame_times(groups)
    days, frames_a_day = np.unique(frames.astype("datetime64[D]"), return_counts=True)
    weights = 1 / frames_a_day[np.searchsorted(days, times.astype("datetime64[D]"))]

    selected, is_period = selected_frames(groups)
    if is_period:
        days = np.unique(selected.astype("datetime64[D]"))
    month, observed, spanned = (each.astype("datetime64[M]") for each in (times, days, selected))
    step = np.timedelta64(1, "M")
    months = np.arange(spanned[0], spanned[-1] + step, step) if len(spanned) else spanned
    table = QTable({"month": months.astype("U7")})
    table["days"] = (observed == months[:, None]).sum(axis=1)
    for name in classes_in(classes):
        table[name] = np.bincount(np.searchsorted(months, month), weights * (classes == name), len(months))
        table[name].format = ".4g"
    return table


def _classes_of(catalogues: list[Catalogue]) -> Table:
    frames = np.array([utc_times(catalogue.time) for catalogue in catalogues], dtype="datetime64[ms]")
    times = np.repeat(frames, [len(catalogue) for catalogue in catalogues])
    table = Table({"time": time_column(times)}, meta=record_frames(np.unique(frames), times))
    for name in ("lon", "lat", "hale_class"):
        if all(name in catalogue.columns for catalogue in catalogues):
            table[name] = [value for catalogue in catalogues for value in np.asarray(catalogue[name])]
    return table


def compare_with_noaa(matches: Table) -> QTable:
    """
    Count each class on both sides of a `match_noaa` table.

    Parameters
    ----------
    matches : `~astropy.table.Table`
        The table, or some of its rows.

    Returns
    -------
    `~astropy.table.QTable`
        For each ``hale_class``: how many groups have it in ``ours`` and in ``noaa``, how many matched groups have
        it in ``both``, and how many have no counterpart at all (``only_ours``, ``only_noaa``).
    """
    matches = distinct_rows(matches)
    ours, noaa = class_column(matches), class_column(matches, "noaa_class")
    no_group, no_region = np.ma.getmaskarray(matches["group"]), np.isnan(np.asarray(matches["noaa_area"]))
    names = np.array(classes_in(ours, noaa), dtype=str)
    ours, noaa = ours == names[:, None], noaa == names[:, None]
    counts = {
        "ours": ours,
        "noaa": noaa,
        "both": ours & noaa,
        "only_ours": ours & no_region,
        "only_noaa": noaa & no_group,
    }
    return QTable({"hale_class": names} | {name: rows.sum(axis=1) for name, rows in counts.items()})

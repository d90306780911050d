"""Counts of Mount Wilson classes over time and beside NOAA's, as tables and plots."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from astropy.table import QTable, Table

from sunpy_features.core import plotting
from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.sunspots.frame_tables import frame_times, row_times, sunspot_catalogues
from sunpy_features.sunspots.hale import HaleClass

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "compare_with_noaa",
    "monthly_counts",
    "plot_flare_productivity",
    "plot_monthly_counts",
    "plot_noaa_comparison",
]


def class_column(table: Table, name: str = "hale_class") -> np.ndarray:
    """A table's classes as strings, empty where a row has none."""
    if name not in table.colnames:
        raise InputError(f"The table has no {name!r} column. Give one from match_noaa, read_srs or process_archive.")
    return np.asarray(np.ma.filled(table[name], ""), dtype=str)


def classes_in(*columns: np.ndarray) -> list[str]:
    """The classes that occur, from the simplest to the most complex."""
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
        Missing days are not filled in.
    """
    if not isinstance(groups, Table):
        groups = _classes_of(list(sunspot_catalogues(groups)))
    classes = class_column(groups)
    times = row_times(groups).astype("datetime64[ms]")
    days, frames_a_day = np.unique(frame_times(groups).astype("datetime64[D]"), return_counts=True)
    weights = 1 / frames_a_day[np.searchsorted(days, times.astype("datetime64[D]"))]

    month, observed = times.astype("datetime64[M]"), days.astype("datetime64[M]")
    step = np.timedelta64(1, "M")
    months = np.arange(observed[0], observed[-1] + step, step) if len(observed) else observed
    table = QTable({"month": months.astype("U7")})
    table["days"] = (observed == months[:, None]).sum(axis=1)
    for name in classes_in(classes):
        table[name] = np.bincount(np.searchsorted(months, month), weights * (classes == name), len(months))
        table[name].format = ".4g"
    return table


def _classes_of(catalogues: list[Catalogue]) -> Table:
    times = np.array([catalogue.time.utc.isot for catalogue in catalogues], dtype=str)
    classes = np.array([name for catalogue in catalogues for name in catalogue.hale_class], dtype=str)
    columns = {"time": np.repeat(times, [len(catalogue) for catalogue in catalogues]), "hale_class": classes}
    return Table(columns, meta={"empty": times.tolist(), "row_counts": [len(classes)]})


def compare_with_noaa(matches: Table) -> QTable:
    """
    Count each class on both sides of a `match_noaa` table.

    Returns
    -------
    `~astropy.table.QTable`
        For each ``hale_class``: how many groups have it in ``ours`` and in ``noaa``, how many matched groups have
        it in ``both``, and how many have no counterpart at all (``only_ours``, ``only_noaa``).
    """
    ours, noaa = class_column(matches), class_column(matches, "noaa_class")
    no_group, no_region = np.ma.getmaskarray(matches["group"]), np.ma.getmaskarray(matches["number"])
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


def plot_monthly_counts(counts: Table, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a `monthly_counts` table, a line for each class. Months without observations are gaps."""
    ax = plotting.current_axes() if ax is None else ax
    months = np.array(counts["month"], dtype="datetime64[M]")
    for name in counts.colnames[2:]:
        ax.plot(months, np.where(counts["days"] > 0, counts[name], np.nan), ".-", label=HaleClass(name).symbol)
    if len(months):
        ax.set_xlim(months[0] - np.timedelta64(15, "D"), months[-1] + np.timedelta64(15, "D"))
    if 0 < len(months) <= 8:
        ax.set_xticks(months, counts["month"])
    ax.set(xlabel="Month", ylabel="Sunspot group-days")
    ax.tick_params(axis="x", labelrotation=30)
    if len(counts.colnames) > 2:
        ax.legend()
    return ax


def plot_noaa_comparison(comparison: Table, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a `compare_with_noaa` table as bars, side by side for each class."""
    ax = plotting.current_axes() if ax is None else ax
    places = np.arange(len(comparison))
    for shift, column, label in ((-0.2, "ours", "sunpy-features"), (0.2, "noaa", "NOAA")):
        ax.bar_label(ax.bar(places + shift, comparison[column], 0.4, label=label))
    _label_classes(ax, list(comparison["hale_class"]), "Sunspot groups")
    return ax


def plot_flare_productivity(tables: Table | Mapping[str, Table], *, ax: "Axes | None" = None) -> "Axes":
    """Draw a `flare_productivity` table, or several given as ``{label: table}``, with their intervals."""
    ax = plotting.current_axes() if ax is None else ax
    if isinstance(tables, Table):
        tables = {f"Index ≥ {tables.meta['threshold']:g} in {tables.meta['window_hours']:g} h": tables}
    names = classes_in(*map(class_column, tables.values()))
    for k, (label, table) in enumerate(tables.items()):
        places = np.array([names.index(name) for name in table["hale_class"]]) + 0.1 * (k - (len(tables) - 1) / 2)
        share = table["productivity"]
        ax.errorbar(
            places, share, np.abs([table["low"], table["high"]] - np.asarray(share)), fmt="o", capsize=3, label=label
        )
    ax.set_ylim(0, 1)
    _label_classes(ax, names, "Flare productivity")
    return ax


def _label_classes(ax: "Axes", names: list[str], ylabel: str) -> None:
    ax.set_xticks(range(len(names)), [HaleClass(name).symbol for name in names])
    ax.set(xlabel="Mount Wilson class", ylabel=ylabel)
    ax.legend()

"""Counts of Mount Wilson classes over time and beside NOAA's, as tables and plots."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from astropy.table import QTable, Table
from astropy.time import Time

from sunpy_features.core.errors import InputError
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


def monthly_counts(groups: Table) -> QTable:
    """
    Count the group-days of each class in each month.

    Parameters
    ----------
    groups : `~astropy.table.Table`
        With ``time`` and ``hale_class`` columns, as from `read_srs`, `match_noaa` or
        `~sunpy_features.process_archive`.

    Returns
    -------
    `~astropy.table.QTable`
        A row for each month from the first group's to the last's: ``month``, the number of ``days`` observed,
        and a column for each class. A day with several frames counts once, by their mean.
        Missing days are not filled in.
    """
    classes = class_column(groups)
    times = np.array(Time(groups["time"]).utc.isot, dtype="datetime64[ms]")
    # Frames with no groups have no rows, so they are known only from the table's metadata.
    listed = groups.meta.get("times", groups.meta.get("days"))
    frames = np.unique(times if listed is None else np.array(listed, dtype="datetime64[ms]"))
    days, frames_a_day = np.unique(frames.astype("datetime64[D]"), return_counts=True)
    if not np.isin(times.astype("datetime64[D]"), days).all():
        raise InputError("The table has rows from days that its metadata doesn't list. Clear its .meta and try again.")
    weights = 1 / frames_a_day[np.searchsorted(days, times.astype("datetime64[D]"))]

    month = times.astype("datetime64[M]")
    step = np.timedelta64(1, "M")
    months = np.arange(month.min(), month.max() + step, step) if len(month) else month
    table = QTable({"month": months.astype("U7")})
    table["days"] = (days.astype("datetime64[M]") == months[:, None]).sum(axis=1)
    for name in classes_in(classes):
        table[name] = np.bincount(np.searchsorted(months, month), weights * (classes == name), len(months))
        table[name].format = ".4g"
    return table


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


def plot_monthly_counts(counts: Table, *, axes: "Axes | None" = None) -> "Axes":
    """Draw a `monthly_counts` table, a line for each class. Months without observations are gaps."""
    axes = _axes(axes)
    months = np.array(counts["month"], dtype="datetime64[M]")
    for name in counts.colnames[2:]:
        axes.plot(months, np.where(counts["days"] > 0, counts[name], np.nan), ".-", label=HaleClass(name).symbol)
    axes.set(xlabel="Month", ylabel="Sunspot group-days")
    axes.tick_params(axis="x", labelrotation=30)
    if len(counts.colnames) > 2:
        axes.legend()
    return axes


def plot_noaa_comparison(comparison: Table, *, axes: "Axes | None" = None) -> "Axes":
    """Draw a `compare_with_noaa` table as bars, side by side for each class."""
    axes = _axes(axes)
    places = np.arange(len(comparison))
    for shift, column, label in ((-0.2, "ours", "sunpy-features"), (0.2, "noaa", "NOAA")):
        axes.bar_label(axes.bar(places + shift, comparison[column], 0.4, label=label))
    _label_classes(axes, list(comparison["hale_class"]), "Sunspot groups")
    return axes


def plot_flare_productivity(tables: Table | Mapping[str, Table], *, axes: "Axes | None" = None) -> "Axes":
    """Draw a `flare_productivity` table, or several given as ``{label: table}``, with their intervals."""
    axes = _axes(axes)
    if isinstance(tables, Table):
        tables = {f"Index ≥ {tables.meta['threshold']:g} in {tables.meta['window_hours']:g} h": tables}
    names = classes_in(*map(class_column, tables.values()))
    for k, (label, table) in enumerate(tables.items()):
        places = np.array([names.index(name) for name in table["hale_class"]]) + 0.1 * (k - (len(tables) - 1) / 2)
        share = table["productivity"]
        axes.errorbar(places, share, [share - table["low"], table["high"] - share], fmt="o", capsize=3, label=label)
    axes.set_ylim(0, 1)
    _label_classes(axes, names, "Flare productivity")
    return axes


def _axes(axes: "Axes | None") -> "Axes":
    import matplotlib.pyplot as plt

    return plt.gca() if axes is None else axes


def _label_classes(axes: "Axes", names: list[str], ylabel: str) -> None:
    axes.set_xticks(range(len(names)), [HaleClass(name).symbol for name in names])
    axes.set(xlabel="Mount Wilson class", ylabel=ylabel)
    axes.legend()

"""Figures of class counts, flare productivity and the reliability of flare chances."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes

from sunpy_features.plotting.style import axes_or_current
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.noaa.statistics import class_column, classes_in
from sunpy_features.sunspots.report.skill import FlareSkill

__all__ = ["plot_flare_productivity", "plot_monthly_counts", "plot_noaa_comparison", "plot_reliability"]


def plot_monthly_counts(counts: Table, *, ax: Axes | None = None) -> Axes:
    """
    Draw a line for each class. Months without observations are gaps.

    Parameters
    ----------
    counts : `~astropy.table.Table`
        From `monthly_counts`.
    ax : `~matplotlib.axes.Axes`, optional
        By default, the current ones.
    """
    ax = axes_or_current(ax)
    months = np.array(counts["month"], dtype="datetime64[M]")
    for name, marker in zip(counts.colnames[2:], cycle("os^vD<>P")):
        values = np.where(counts["days"] > 0, counts[name], np.nan)
        ax.plot(months, values, marker=marker, markersize=4, label=HaleClass(name).symbol)
    if len(months):
        ax.set_xlim(months[0] - np.timedelta64(15, "D"), months[-1] + np.timedelta64(15, "D"))
    if 0 < len(months) <= 8:
        ax.set_xticks(months, counts["month"])
    ax.set(xlabel="Month", ylabel="Sunspot group-days")
    ax.tick_params(axis="x", labelrotation=30)
    if len(counts.colnames) > 2:
        ax.legend()
    return ax


def plot_noaa_comparison(comparison: Table, *, ax: Axes | None = None) -> Axes:
    """
    Draw our count and NOAA's side by side, for each class.

    Parameters
    ----------
    comparison : `~astropy.table.Table`
        From `compare_with_noaa`.
    ax : `~matplotlib.axes.Axes`, optional
        By default, the current ones.
    """
    ax = axes_or_current(ax)
    places = np.arange(len(comparison))
    for shift, column, label in ((-0.2, "ours", "sunpy-features"), (0.2, "noaa", "NOAA")):
        ax.bar_label(ax.bar(places + shift, comparison[column], 0.4, label=label))
    ax.margins(y=0.1)
    _label_classes(ax, list(comparison["hale_class"]), "Sunspot groups")
    return ax


def plot_flare_productivity(tables: Table | Mapping[str, Table], *, ax: Axes | None = None) -> Axes:
    """
    Draw each class's flare productivity, with its interval.

    Parameters
    ----------
    tables : `~astropy.table.Table` or `dict`
        From `flare_productivity`; several as ``{label: table}``.
    ax : `~matplotlib.axes.Axes`, optional
        By default, the current ones.
    """
    ax = axes_or_current(ax)
    if isinstance(tables, Table):
        tables = {f"Index ≥ {tables.meta['threshold']:g} in {tables.meta['window_hours']:g} h": tables}
    names = classes_in(*map(class_column, tables.values()))
    for k, (label, table) in enumerate(tables.items()):
        places = np.array([names.index(name) for name in table["hale_class"]]) + 0.1 * (k - (len(tables) - 1) / 2)
        share = table["productivity"]
        ax.errorbar(
            places, share, np.abs([table["low"], table["high"]] - np.asarray(share)), fmt="o", capsize=3, label=label
        )
    ax.set_ylim(-0.02, 1.02)
    _label_classes(ax, names, "Flare productivity")
    return ax


def plot_reliability(skills: Mapping[str, FlareSkill], *, ax: Axes | None = None) -> Axes:
    """
    Draw how often flares followed, against the chance that was given. Calibrated chances lie on the diagonal.

    Parameters
    ----------
    skills : `dict`
        From `score_flare_chances`, or some of its items.
    ax : `~matplotlib.axes.Axes`, optional
        By default, the current ones.
    """
    ax = axes_or_current(ax)
    ax.axline((0, 0), (1, 1), color="0.7", linewidth=1, linestyle="--")
    for (name, skill), marker in zip(skills.items(), cycle("os^")):
        table = skill.reliability
        errors = np.abs([table["low"], table["high"]] - np.asarray(table["observed"]))
        label = f"{name} or more: Brier skill {skill.brier_skill:.2f}"
        ax.errorbar(table["chance"], table["observed"], errors, marker=marker, capsize=2, linewidth=1, label=label)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect=1, xlabel="Chance given", ylabel="Share that flared in 24 hours")
    ax.legend(loc="lower right", fontsize="small")
    return ax


def _label_classes(ax: Axes, names: list[str], ylabel: str) -> None:
    ax.set_xticks(range(len(names)), [HaleClass(name).symbol for name in names])
    ax.set(xlabel="Mount Wilson class", ylabel=ylabel)
    ax.legend()

"""The history of sunspot groups."""

from collections.abc import Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sunpy_features.core.errors import InputError
from sunpy_features.core.units import uSH
from sunpy_features.io.frames import row_times, utc_times
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.noaa.events import read_flares
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.statistics import classes_in
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.tracking.steady import unsigned_flux

__all__ = ["plot_track", "plot_tracks"]

# Okabe and Ito's colours, which differ for every kind of colour vision. Their vermilion is kept for NOAA.
_COLOURS = ("#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000")
_MARKERS = "o^vD"
# Hollow and larger than our markers, so that neither hides the other.
_NOAA: dict[str, Any] = {"color": "#d55e00", "marker": "s", "ms": 9, "mfc": "none", "ls": "none", "label": "NOAA"}
_STEADY: dict[str, Any] = {"color": "0.8", "linewidth": 6, "drawstyle": "steps-post", "zorder": 1, "label": "Steadied"}
_MOST_IN_LEGEND = 12
_WIDTH, _PANEL_HEIGHT = 8, 2.1  # inches
_DAY = np.timedelta64(1, "D")
_FLARE_FLUX = {"B": 1e-7, "C": 1e-6, "M": 1e-5, "X": 1e-4}  # W/m²


def plot_tracks(
    tracks: Any, figure: Figure | None, size: tuple[float, float] | None, axes: Sequence[Axes] | None
) -> Figure:
    """
    Draw several tracks in one figure.

    Parameters
    ----------
    tracks : `~sunpy_features.SunspotTracks`
    figure, size, axes
        As in `sunpy_features.sunspots.SunspotTrack.plot`.
    """
    history = tracks.history
    panels = _panels(history, False, figure, size, axes)
    names = _label_classes(panels["class"], history, _classes(history))
    lines = []
    for index, track in enumerate(tracks):
        style = {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index // len(_COLOURS) % len(_MARKERS)]}
        lines.append(_draw_history(panels, track.history, names, label=_name(track), **style))
    return _finish(panels, lines if len(lines) <= _MOST_IN_LEGEND else [], history)


def plot_track(
    track: Any,
    figure: Figure | None,
    summaries: Paths | Table | None,
    flares: Paths | Table | None,
    size: tuple[float, float] | None,
    axes: Sequence[Axes] | None,
) -> Figure:
    """
    Draw one track, beside what NOAA reported of its region.

    Parameters
    ----------
    track : `~sunpy_features.sunspots.SunspotTrack`
    figure, summaries, flares, size, axes
        As in `sunpy_features.sunspots.SunspotTrack.plot`.
    """
    summaries = None if summaries is None else read_srs(summaries)
    if not hasattr(track, "number"):
        if summaries is not None:
            track = track._collection.with_numbers(summaries)[track._index]
        elif flares is not None:
            raise InputError("Flares are listed by NOAA's number, which this track lacks. Give `summaries` too.")
    history = track.history
    times = row_times(history)
    reports = history[:0]
    if summaries is not None:
        reports = summaries[summaries["number"] == track.number]
        reports = reports[_within(row_times(reports), times)]
    noaa_classes = _classes(reports, "hale_class" if "hale_class" in history.colnames else "mcintosh")

    panels = _panels(history, flares is not None, figure, size, axes)
    steady = _classes(history, "steady_class" if "hale_class" in history.colnames else "steady_mcintosh")
    names = _label_classes(panels["class"], history, np.concatenate([_classes(history), noaa_classes]))
    lines = [_draw_history(panels, history, names, color=_COLOURS[0], marker="o", label="Each frame")]
    if steady.any():
        lines += panels["class"].plot(times, _levels(steady, names), **_STEADY)
    if len(reports):
        panels["class"].plot(row_times(reports), _levels(noaa_classes, names), **_NOAA)
        lines += panels["area"].plot(row_times(reports), reports["area"].to_value(uSH), **_NOAA)
    if flares is not None:
        _draw_flares(panels["flares"], read_flares(flares), track.number, times)
    panels["class"].set_title(_name(track), loc="left")
    return _finish(panels, lines, history)


def _name(track: Any) -> str:
    return f"AR {track.number}" if getattr(track, "number", 0) else f"Track {track.id}"


def _within(times: np.ndarray, span: np.ndarray) -> np.ndarray:
    return (times > span[0] - _DAY) & (times < span[-1] + _DAY)


def _panels(
    history: QTable, flares: bool, figure: Figure | None, size: tuple[float, float] | None, axes: Sequence[Axes] | None
) -> dict[str, Axes]:
    names = ["class", "area"]
    if unsigned_flux(history) is not None:
        names.append("flux")
    if flares:
        names.append("flares")
    if axes is None:
        if figure is None:
            import matplotlib.pyplot as plt

            figure = plt.figure(figsize=size or (_WIDTH, _PANEL_HEIGHT * len(names) + 0.6), layout="constrained")
        axes = list(figure.subplots(len(names), sharex=True))
    given = np.array(axes, dtype=object).ravel()
    if len(given) != len(names):
        raise InputError(f"Give {len(names)} axes, for the {', '.join(names[:-1])} and {names[-1]}.")
    return dict(zip(names, given, strict=True))


def _classes(table: Table, name: str | None = None) -> np.ndarray:
    """Mount Wilson classes or, from white light, the first letter of McIntosh's."""
    name = name or ("hale_class" if "hale_class" in table.colnames else "mcintosh")
    if name not in table.colnames:
        return np.full(len(table), "")
    return np.asarray(table[name], dtype="U1" if name.endswith("mcintosh") else str)


def _label_classes(ax: Axes, history: QTable, classes: np.ndarray) -> list[str]:
    if "hale_class" in history.colnames:
        names = classes_in(classes)
        ax.set_yticks(range(len(names)), [HaleClass(name).symbol for name in names])
        ax.set_ylabel("Class")
    else:
        names = [letter for letter in "AHBCDEF" if letter in classes]  # unipolar first, then by size
        ax.set_yticks(range(len(names)), names)
        ax.set_ylabel("Zurich class")
    ax.set_ylim(-0.5, max(len(names), 1) - 0.5)
    return names


def _levels(classes: np.ndarray, names: list[str]) -> np.ndarray:
    return np.array([names.index(name) if name else np.nan for name in classes])


def _near_limb(history: QTable) -> np.ndarray:
    return np.char.find(np.asarray(history["flags"], dtype=str), "near_limb") >= 0


def _draw_history(panels: dict[str, Axes], history: QTable, names: list[str], **style: Any) -> Line2D:
    times, doubtful = row_times(history), _near_limb(history)
    series = {"class": _levels(_classes(history), names), "area": history["area"].to_value(uSH)}
    if (flux := unsigned_flux(history)) is not None:
        series["flux"] = flux.to_value(u.Mx)
    for name, values in series.items():
        ax = panels[name]
        ax.plot(times, values, markersize=4.5, markerfacecolor="white", linestyle=":", linewidth=1, **style)
        (line,) = ax.plot(times, np.where(doubtful, np.nan, values), markersize=4.5, linewidth=1.2, **style)
    return line


def _draw_flares(ax: Axes, flares: QTable, number: int, times: np.ndarray) -> None:
    flares = flares[flares["number"].filled(-1) == number]
    flares = flares[_within(utc_times(flares["start"]), times)]
    start, flux = utc_times(flares["start"]), flares["flux"].to_value(u.W / u.m**2)
    floor = _FLARE_FLUX["B"] / 2
    ax.vlines(start, floor, flux, color=_NOAA["color"], linewidth=1)
    ax.plot(start, flux, ".", color=_NOAA["color"])
    ax.set(yscale="log", ylim=(floor, 2 * flux.max(initial=_FLARE_FLUX["X"])), ylabel="Flares")
    ax.set_yticks(list(_FLARE_FLUX.values()), list(_FLARE_FLUX))
    ax.minorticks_off()
    ax.grid(axis="y", color="0.9")


def _finish(panels: dict[str, Axes], lines: list[Line2D], history: QTable) -> Figure:
    for name, label in (("area", "Area [μSH]"), ("flux", "Unsigned flux [Mx]")):
        if name in panels:
            panels[name].set_ylabel(label)
            panels[name].set_ylim(bottom=0)
    for ax in panels.values():
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set_xlabel("Time [UTC]")
    if _near_limb(history).any():
        lines = [*lines, Line2D([], [], color="0.3", marker="o", mfc="white", ms=4.5, ls=":", label="Near the limb")]
    if lines:
        above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1, "frameon": False}
        panels["class"].legend(handles=lines, ncols=min(len(lines), 5), fontsize="small", **above)
    return ax.get_figure()  # type: ignore[return-value]

"""All of an observation's sunspot groups in one figure."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from sunpy_features.core.collection import counted
from sunpy_features.core.geometry import sphere
from sunpy_features.plotting.figure import canvas, check_zoom, source_of
from sunpy_features.plotting.style import BLUE, ORANGE
from sunpy_features.plotting.sunspot_layers import (
    as_observed,
    classes_of,
    draw_lines,
    noaa_numbers,
    show_continuum,
    show_field,
)
from sunpy_features.plotting.views import View, whole_view
from sunpy_features.sunspots.catalogue import SunspotGroups

__all__ = ["draw_groups", "label_outlines"]

_PANEL_INCHES = 6.5
_MARGIN_INCHES = 1.0  # for titles and ticks
_LEAST_SHAPE = 0.35  # a thinner strip is given margins, to hold the labels
_LABEL_SIZE = 0.9  # in units of the font size
_LETTER_WIDTH, _LINE_HEIGHT = 0.62, 1.25  # in units of the font size


def draw_groups(
    groups: SunspotGroups,
    *,
    size: Any = None,
    zoom: float = 1,
    axes: Any = None,
    summaries: Any = None,
    on_screen: bool = False,
) -> Figure:
    """
    Draw the continuum with each group's outline and classes, beside the magnetogram with its footprint.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`
    size, axes, on_screen
        See `~sunpy_features.plotting.figure.canvas`. The panels are the continuum and the magnetogram.
    zoom : `float`, optional
        The magnification, about the largest group.
    summaries : optional
        NOAA's summaries, for the regions' numbers.
    """
    check_zoom(zoom)
    groups = as_observed(groups)
    view = _view_of(groups, zoom)
    has_field = groups.field_image is not None
    names = ["continuum", "magnetogram"] if has_field else ["continuum"]
    height = _PANEL_INCHES * min(view.page_shape, 1.2) + _MARGIN_INCHES
    with canvas([names], (len(names) * _PANEL_INCHES, height), size, axes, on_screen) as (figure, panels):
        ax = panels["continuum"]
        show_continuum(ax, view, groups)
        outlines = np.split(groups._outlines[0], groups._outlines[1][1:])[:-1]
        draw_lines(ax, view, [np.vstack([ring, ring[:1]]) for ring in outlines], color=BLUE, lw=1)
        texts = [
            "\n".join([f"{group.id}: {classes_of(group)}", *([f"AR {number}"] if number else [])])
            for group, number in zip(groups, noaa_numbers(groups, summaries), strict=True)
        ]
        label_outlines(ax, view, outlines, texts)
        if "magnetogram" in panels:
            show_field(panels["magnetogram"], view, groups)
            edges = [groups._lines("magnetic_footprints", name) for name in groups.id]
            draw_lines(panels["magnetogram"], view, [edge for own in edges for edge in own], color=ORANGE, lw=1)
            label_outlines(panels["magnetogram"], view, outlines, [str(name) for name in groups.id])
            panels["magnetogram"].set_ylabel("")
        title = ", ".join([counted(len(groups), "sunspot group"), *source_of(groups)])
        (figure.suptitle if axes is None else ax.set_title)(title, parse_math=False)
    return figure


def _view_of(groups: SunspotGroups, zoom: float) -> View:
    whole = whole_view(groups.grid)
    center = whole.center
    if zoom != 1 and len(groups):
        center = np.array(whole.to_plot(sphere.vectors_of(groups)[groups.area.argmax()]))
    return type(whole)(whole.grid, center, np.maximum(whole.half, _LEAST_SHAPE * whole.half.max()) / zoom)


def label_outlines(ax: Any, view: View, outlines: list[np.ndarray], texts: list[str]) -> None:
    """Set ``texts`` along the top and the bottom of ``ax``, each with a pointer to its outline in the ``view``."""
    rings = [(np.transpose(view.to_plot(ring)) - view.center) / (2 * view.half) + 0.5 for ring in outlines]
    places = np.reshape([ring.mean(axis=0) for ring in rings], (-1, 2))
    # The layout is not settled yet, so the panel's size is taken a little too small.
    box = (
        ax.get_position(original=True)
        .transformed(ax.figure.transSubfigure)
        .transformed(ax.figure.dpi_scale_trans.inverted())
    )
    points = 72 * min(box.width, box.height / view.page_shape)
    font = min(_LABEL_SIZE * rcParams["font.size"], points / 32)
    lines = [line for text in texts for line in text.split("\n")]
    width = _LETTER_WIDTH * (max(map(len, lines), default=0) + 2) * font / points
    height = (
        (max((text.count("\n") for text in texts), default=0) + 1.7) * _LINE_HEIGHT * font / (points * view.page_shape)
    )
    in_view = np.all((places > 0) & (places < 1), axis=1)
    for is_top in (True, False):
        chosen = np.flatnonzero(in_view & ((places[:, 1] > 0.5) == is_top))
        chosen = chosen[np.argsort(places[chosen, 0])]
        rows = int(np.ceil(len(chosen) * width))
        for rank, (index, x) in enumerate(zip(chosen, _spread(places[chosen, 0], width, rows), strict=True)):
            inset = (0.6 + rank % rows) * height + (0 if is_top else 1.5 * font / (points * view.page_shape))
            spot = np.array([x, 1 - inset if is_top else inset])
            ax.annotate(
                texts[index],
                rings[index][np.argmin(np.hypot(*(rings[index] - spot).T))],
                spot,
                xycoords="axes fraction",
                ha="center",
                va="center",
                fontsize=font,
                zorder=9 - rank % rows / rows,
                bbox={"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "none"},
                arrowprops={"arrowstyle": "-", "color": BLUE, "lw": 0.6, "shrinkB": 0},
            ).set_in_layout(False)


def _spread(wanted: np.ndarray, width: float, rows: int) -> np.ndarray:
    """The positions from 0 to 1 that are nearest to some sorted ones, for labels of a width that take turns in rows."""
    if not len(wanted):
        return wanted
    steps = np.arange(len(wanted)) * min(width / rows, (1 - width) / max(len(wanted) - 1, 1))
    return np.clip(isotonic_regression(wanted - steps).x, width / 2, 1 - width / 2 - steps[-1]) + steps

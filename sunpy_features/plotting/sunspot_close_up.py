"""Why one group has its classes, in one figure."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation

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
from sunpy_features.plotting.views import SurfaceView
from sunpy_features.sunspots.catalogue import SunspotGroup, SunspotGroups
from sunpy_features.sunspots.mcintosh import MCINTOSH_PROBABILITY_COLUMNS
from sunpy_features.sunspots.mount_wilson import HaleClass, dividing_line

__all__ = ["draw_close_up"]

# From Okabe and Ito's palette for every kind of colour vision. Each layer also has its own line or marker.
_RED, _DARK_BLUE, _YELLOW, _GREEN = "#d55e00", "#0072b2", "#f0e442", "#009e73"
_PAGE_SHAPE = 0.68
_MARGIN_DEGREES, _LEAST_HALF_DEGREES = 1.0, 4.0
_MARKER_SIZES = 0.7, 1.7  # in units of matplotlib's default
_SHOWN_CLASSES = [each for each in HaleClass if each != HaleClass.DELTA]


def draw_close_up(
    group: SunspotGroup,
    *,
    size: Any = None,
    zoom: float = 1,
    axes: Any = None,
    summaries: Any = None,
    on_screen: bool = False,
) -> Figure:
    """
    Draw a group's spots and its field, its class probabilities and its explanation.

    Parameters
    ----------
    group : `~sunpy_features.SunspotGroup`
    size, axes, on_screen
        See `~sunpy_features.plotting.figure.canvas`. The panels are the continuum, the magnetogram if there is one,
        the probabilities and the explanation.
    zoom : `float`, optional
        The magnification, about the group's centre.
    summaries : optional
        NOAA's summaries, for the region's number.
    """
    check_zoom(zoom)
    alone = as_observed(group._alone)
    has_field = alone.field_image is not None
    if has_field:
        mosaic = [["continuum"] * 2 + ["magnetogram"] * 2, ["probabilities"] + ["explanation"] * 3]
    else:
        mosaic = [["continuum"] * 3, ["probabilities"] + ["explanation"] * 2]
    inches, heights = ((13, 7.6), [2.3, 1]) if has_field else ((9, 8.8), [2.8, 1])
    with canvas(mosaic, inches, size, axes, on_screen, height_ratios=heights) as (figure, panels):
        ax, view = panels["continuum"], _view_of(alone, [], zoom)
        show_continuum(ax, view, alone)
        _draw_spots(ax, view, alone)
        if "polarity" in alone.spots.colnames:
            _draw_polarities(ax, view, alone)
        _legend(ax)
        if "magnetogram" in panels:
            _draw_field(panels["magnetogram"], alone, zoom)
        if "probabilities" in panels:
            _draw_probabilities(panels["probabilities"], group)
        if "explanation" in panels:
            _write_explanation(panels["explanation"], group)
        number = noaa_numbers(group._collection, summaries)[group._index]
        name = f"Group {group.id} (AR {number})" if number else f"Group {group.id}"
        title = ", ".join([f"{name}: {classes_of(group)}", *source_of(alone)])
        (figure.suptitle if axes is None else ax.set_title)(title, parse_math=False)
    return figure


def _view_of(alone: SunspotGroups, lines: list[np.ndarray], zoom: float) -> SurfaceView:
    """The view that holds the spots and some more ``lines`` or, when magnified, the middle of the spots alone."""
    is_whole = zoom <= 1
    tight = SurfaceView.around(alone.grid, np.concatenate([alone._outlines[0], *(lines if is_whole else [])]))
    center = tight.center if is_whole else np.array(tight.to_plot(sphere.vectors_of(alone)[0]))
    shape = _PAGE_SHAPE / tight.aspect
    half_width = max(*((tight.half + _MARGIN_DEGREES) / [1, shape]), _LEAST_HALF_DEGREES)
    return SurfaceView(alone.grid, center, half_width * np.array([1, shape]) / zoom)


def _draw_spots(ax: Any, view: SurfaceView, alone: SunspotGroups) -> None:
    layers = [(alone.footprints.pixels, "penumbra or pore", BLUE)]
    if "umbra_pixels" in alone.tables:
        layers.append((alone.tables["umbra_pixels"]["pixel"], "umbra", "white"))
    for pixels, name, colour in layers:
        mask = np.zeros(alone.grid.shape, dtype=np.float32)
        mask.ravel()[pixels] = 1
        inside = np.nan_to_num(view.sample(mask))
        if inside.max() > 0.5:
            ax.contour(inside, [0.5], extent=view.extent, origin="lower", colors=colour, linewidths=0.9)
            ax.plot([], [], color=colour, lw=0.9, label=name)


def _draw_polarities(ax: Any, view: SurfaceView, alone: SunspotGroups) -> None:
    spots = alone.spots
    vectors, area, polarity = sphere.vectors_of(spots), spots["area"].value, np.asarray(spots["polarity"])
    usual = rcParams["lines.markersize"] ** 2
    sizes = usual * np.clip(0.5 + np.cbrt(area) / 6, *_MARKER_SIZES) ** 2
    for sign, marker, colour, name in ((1, "P", _RED, "positive"), (-1, "o", _DARK_BLUE, "negative")):
        if (own := polarity == sign).any():
            ax.scatter(
                *view.to_plot(vectors[own]), sizes[own], colour, marker=marker, ec="white", lw=0.4, label=name, zorder=4
            )
    if np.ptp(polarity) and alone.measured_class[0] != HaleClass.ALPHA:
        normal = dividing_line(vectors, area * polarity)
        along = sphere.normalise(np.cross(normal, vectors.mean(axis=0)))
        angles = np.radians(np.linspace(-40, 40, 81))[:, None]
        line = np.cos(angles) * np.cross(along, normal) + np.sin(angles) * along
        draw_lines(ax, view, [line], color="black", lw=1.1, linestyle="--", label="best dividing line")
        if (wrong := vectors @ normal * polarity < 0).any():
            ax.scatter(
                *view.to_plot(vectors[wrong]),
                3.6 * usual,
                marker="s",
                fc="none",
                ec="black",
                lw=0.8,
                label="on the wrong side",
            )
    if len(alone.delta_pairs):
        ax.scatter(
            *view.to_plot(sphere.vectors_of(alone.delta_pairs)),
            2 * usual,
            _YELLOW,
            marker="*",
            ec="black",
            lw=0.4,
            label="δ pair",
            zorder=5,
        )


def _draw_field(ax: Any, alone: SunspotGroups, zoom: float) -> None:
    edges, lines = (alone._lines(table, alone.id[0]) for table in ("magnetic_footprints", "inversion_lines"))
    view = _view_of(alone, edges, zoom)
    show_field(ax, view, alone)
    outline = alone._outlines[0]
    draw_lines(
        ax, view, [np.vstack([outline, outline[:1]])], color=BLUE, lw=0.8, linestyle="--", label="outline of the spots"
    )
    draw_lines(ax, view, edges, color=ORANGE, lw=1.3, label="magnetic footprint")
    halo = [withStroke(linewidth=2.6, foreground="black")]
    draw_lines(ax, view, lines, color=_YELLOW, lw=1.4, path_effects=halo, label="strong inversion line")
    _legend(ax)


def _legend(ax: Any) -> None:
    below_the_label = ax.transAxes + _points_down(ax, 3.4 * rcParams["font.size"])
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below_the_label,
        ncols=4,
        fontsize="small",
        facecolor="0.72",
        edgecolor="none",
        columnspacing=1,
    )


def _points_down(ax: Any, points: float) -> ScaledTranslation:
    return ScaledTranslation(0, -points / 72, ax.figure.dpi_scale_trans)


def _draw_probabilities(ax: Any, group: SunspotGroup) -> None:
    names, values, colours = [], [], []
    if hasattr(group, "hale_class"):
        names = [each.symbol for each in _SHOWN_CLASSES]
        values = [group.probabilities[each] for each in _SHOWN_CLASSES]
        colours = [_DARK_BLUE if each == group.hale_class else "0.65" for each in _SHOWN_CLASSES]
    if hasattr(group, "mcintosh"):
        names += list(group.mcintosh)
        values += [getattr(group, column) for column in MCINTOSH_PROBABILITY_COLUMNS]
        colours += [_GREEN] * 3
    places = np.arange(len(names)) + 0.7 * np.equal(colours, _GREEN)
    bars = ax.bar(places, values, color=colours, tick_label=names)
    ax.bar_label(bars, [f"{value:.2f}" if value >= 0.01 else "" for value in values], fontsize="xx-small")
    ax.set(ylim=(0, 1.12), ylabel="Probability")
    ax.tick_params(labelsize="small")
    ax.spines[["top", "right"]].set_visible(False)


def _write_explanation(ax: Any, group: SunspotGroup) -> None:
    ax.set_axis_off()
    facts = [f"Area {group.area.value:.0f} μSH", f"length {group.length.value:.1f}°"]
    if hasattr(group, "r_value"):
        facts += [f"unsigned flux {group.unsigned_flux:.1e}", f"log R {group.r_value:.1f}"]
    if group.flags:
        facts.append(f"flags: {str(group.flags).replace(',', ', ')}")
    points = 72 * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    font = min(rcParams["font.size"], points / 34)
    paragraphs = (
        textwrap.fill(text, int(points / (0.52 * font))) for text in ("; ".join(facts) + ".", group.explain())
    )
    ax.text(0.01, 1, "\n\n".join(paragraphs), va="top", fontsize=font, parse_math=False).set_in_layout(False)

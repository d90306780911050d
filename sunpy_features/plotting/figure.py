"""What every ``peek`` shares: where it draws, and its title."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError

__all__ = ["canvas", "check_zoom", "source_of"]

# A figure that is smaller than its default keeps its layout, as its text and markers shrink too: at most to half.
_IN_POINTS: tuple[Any, ...] = (
    "font.size",
    "lines.markersize",
    "axes.labelpad",
    "axes.titlepad",
    "xtick.major.pad",
    "ytick.major.pad",
)
_LEAST_SHRINK = 0.5


@contextmanager
def canvas(
    mosaic: list[list[str]], inches: tuple[float, float], size: Any, axes: Any, on_screen: bool, **layout: Any
) -> Iterator[tuple[Figure, dict[str, Any]]]:
    """
    Give a figure and its named panels, and show the figure afterwards if asked.

    Parameters
    ----------
    mosaic : `list`
        The panels' names, as for `~matplotlib.figure.Figure.subplot_mosaic`.
    inches : `tuple` of `float`
        The default width and height.
    size : `float` or `tuple` of `float` or `None`
        The user's width, or width and height, in inches.
    axes : `~matplotlib.axes.Axes` or sequence of them, or `None`
        The user's own, which stand for the first panels. The other panels are then left out.
    on_screen : `bool`
        Whether to draw with pyplot and show the result.
    **layout
        Passed to `~matplotlib.figure.Figure.subplot_mosaic`.
    """
    names = list(dict.fromkeys(name for row in mosaic for name in row))
    if axes is not None:
        given = list(np.ravel(axes))
        if size is not None or not 0 < len(given) <= len(names):
            raise InputError(f"Give `size`, or give `axes` for up to {len(names)} panels: {', '.join(names)}.")
        yield given[0].figure, dict(zip(names, given, strict=False))
        return
    if np.ndim(size) == 0:
        size = inches if size is None else (size, size * inches[1] / inches[0])
    shrink = np.clip(np.min(np.divide(size, inches)), _LEAST_SHRINK, 1)
    # Outside the context, which would undo the settings that a notebook's backend makes with its first figure.
    figure = (plt.figure if on_screen else Figure)(figsize=size, layout="constrained")
    with rc_context({name: rcParams[name] * shrink for name in _IN_POINTS}):
        panels = figure.subplot_mosaic(mosaic, **layout)  # type: ignore[arg-type]
        for ax in panels.values():
            ax.tick_params(labelsize=rcParams["font.size"])  # ticks are made when drawn, which is after this context
        yield figure, panels
    if on_screen and plt.get_backend().lower() != "agg":  # which has nothing to show on, and warns
        plt.show()


def check_zoom(zoom: float) -> None:
    """Refuse a ``zoom`` that is no magnification."""
    if not 0 < zoom < np.inf:
        raise InputError(f"`zoom` is a magnification, such as 2, so it can't be {zoom}.")


def source_of(catalogue: Catalogue) -> list[str]:
    """The instrument and the time of a ``catalogue``'s image, as far as they are known, for a title."""
    instrument = catalogue.grid.instrument
    instrument = "HMI" if instrument.startswith("HMI") else instrument  # its headers name the camera too
    time = catalogue.grid.time.utc.strftime("%Y-%m-%d %H:%M") if catalogue.grid.dated else ""
    return [part for part in (instrument, time) if part]

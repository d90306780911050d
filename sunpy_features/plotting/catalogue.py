"""Draw catalogues."""

from typing import Any

import numpy as np
from astropy.visualization.wcsaxes import WCSAxes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.collection import counted
from sunpy_features.core.images import block_means, lattice
from sunpy_features.plotting.figure import canvas, check_zoom, source_of
from sunpy_features.plotting.style import BLUE, GREY, axes_or_current

__all__ = ["draw_catalogue", "draw_outlines", "show_pixels"]

_INCHES = (8, 8)
_MOST_SHOWN = 2048  # pixels on a side; a larger image is binned, as drawing it takes seconds


def draw_outlines(catalogue: Catalogue, ax: Any, **style: Any) -> PolyCollection:
    """Draw the outlines as one artist, each with its label above it; see `Catalogue.plot`."""
    ax = axes_or_current(ax)
    rings, labels = catalogue._pixel_outlines(getattr(ax, "wcs", None)), catalogue._labels()
    colour = style.pop("color", None) or style.pop("edgecolor", BLUE)
    polygons = PolyCollection([ring for ring in rings if ring is not None], facecolor="none", edgecolor=colour, lw=0.9)
    polygons.set(**style)
    # On an image, keep its limits; on empty axes, make room.
    ax.add_collection(polygons, autolim=not ax.images)
    for ring, label in zip(rings, labels or (), strict=labels is not None):
        if ring is not None:
            ax.annotate(
                label,
                (ring[:, 0].mean(), ring[:, 1].max()),
                xytext=(0, 3),
                textcoords="offset points",
                ha="center",
                color="white",
                fontsize="large",
                path_effects=[withStroke(linewidth=1.8, foreground="black")],
            )
    return polygons


def draw_catalogue(
    catalogue: Catalogue, *, size: Any = None, zoom: float = 1, axes: Any = None, on_screen: bool = False
) -> Figure:
    """
    Draw any catalogue's outlines over its image, in pixels.

    Parameters
    ----------
    catalogue : `~sunpy_features.core.Catalogue`
    size, axes, on_screen
        See `~sunpy_features.plotting.figure.canvas`.
    zoom : `float`, optional
        The magnification, about the middle.
    """
    check_zoom(zoom)
    with canvas([["image"]], _INCHES, size, axes, on_screen) as (figure, panels):
        ax, (height, width) = panels["image"], np.array(catalogue.grid.shape) - 1
        show_pixels(ax, catalogue)
        draw_outlines(catalogue, ax)
        ax.set(xlim=width / 2 * (1 + np.array([-1, 1]) / zoom), ylim=height / 2 * (1 + np.array([-1, 1]) / zoom))
        ax.set_title(", ".join([counted(len(catalogue), "feature"), *source_of(catalogue)]), parse_math=False)
    return figure


def show_pixels(ax: Any, catalogue: Catalogue) -> None:
    """Draw on ``ax`` a ``catalogue``'s image in grey, or its features' pixels if it was read from a file."""
    if isinstance(ax, WCSAxes):
        ax.reset_wcs(catalogue.grid.wcs)
    image = catalogue.image
    if image is None:
        image = (catalogue.footprints.to_labels() > 0).astype(np.float32)
    factor = min(-(-max(image.shape) // _MOST_SHOWN), *image.shape)
    image = block_means(image, factor)
    finite = image[lattice(image.shape)]
    finite = finite[np.isfinite(finite)]
    limits = np.percentile(finite, [0.01, 99.99]) if finite.size and catalogue.image is not None else (0, 1)
    extent = -0.5, image.shape[1] * factor - 0.5, -0.5, image.shape[0] * factor - 0.5
    ax.imshow(image, cmap=GREY, origin="lower", extent=extent, interpolation_stage="data").set_clim(*limits)
    if not isinstance(ax, WCSAxes):
        ax.set(xlabel="x [pixels]", ylabel="y [pixels]")

"""A frame's bright points, with close-ups in which both a point and its outline can be seen."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from scipy import ndimage
from scipy.spatial import KDTree

from sunpy_features.core.collection import counted
from sunpy_features.core.images import EIGHT_NEIGHBOURS
from sunpy_features.mbp.catalogue import BrightPoints
from sunpy_features.plotting.catalogue import show_pixels
from sunpy_features.plotting.figure import canvas, check_zoom, source_of
from sunpy_features.plotting.style import BLUE, GREY, ORANGE

__all__ = ["draw_bright_points"]

_CLOSE_UPS = "ABC"
_CLOSE_UP_KM = 3000  # two or three granules
_FRAME_INCHES, _CLOSE_UP_INCHES = 8.4, 2.7
_SHADE, _SHADE_ALPHA = "#7b3294", 0.35
_MOST_SHADED = 1024  # pixels on a side


def draw_bright_points(
    points: BrightPoints, *, size: Any = None, zoom: float = 1, axes: Any = None, on_screen: bool = False
) -> Figure:
    """
    Draw the frame with a ring around each point, and close-ups of the three most crowded places.

    Parameters
    ----------
    points : `~sunpy_features.BrightPoints`
    size, axes, on_screen
        See `~sunpy_features.plotting.figure.canvas`. The panels are the frame and the close-ups.
    zoom : `float`, optional
        The magnification of the close-ups, which at 1 are 3 Mm wide, or a third of a smaller frame.
    """
    check_zoom(zoom)
    pixel_km = np.array(points.grid.km_per_pixel)
    field_km = pixel_km * points.grid.shape
    shape = field_km[0] / field_km[1]
    if shape < 0.6:  # a strip
        mosaic = [["frame"] * len(_CLOSE_UPS), list(_CLOSE_UPS)]
        heights = [max(_FRAME_INCHES * shape, 1), _CLOSE_UP_INCHES]
        inches, layout = (_FRAME_INCHES + 1, sum(heights) + 1.6), {"height_ratios": heights}
    else:
        mosaic = [["frame", name] for name in _CLOSE_UPS]
        widths = [max(_FRAME_INCHES / max(shape, 1), 3), _CLOSE_UP_INCHES]
        inches, layout = (sum(widths) + 0.6, _FRAME_INCHES + 0.9), {"width_ratios": widths}
    with canvas(mosaic, inches, size, axes, on_screen, **layout) as (figure, panels):
        frame = panels["frame"]
        _draw_frame(frame, points)
        width_km = min(_CLOSE_UP_KM, field_km.max() / len(_CLOSE_UPS)) / zoom
        sides = np.clip(np.rint(width_km / pixel_km), 4, points.grid.shape).astype(int)
        for name, corner in zip(_CLOSE_UPS, _crowded_places(points, sides), strict=True):
            if name in panels:
                _draw_close_up(panels[name], points, corner, sides)
                panels[name].set_title(f"{name}: {sides[1] * pixel_km[1] / 1000:.2g} Mm wide", fontsize="medium")
                frame.add_patch(Rectangle(corner[::-1] - 0.5, *sides[::-1], fill=False, edgecolor=ORANGE))
                tag = {"facecolor": ORANGE, "edgecolor": "none", "pad": 1.5}
                frame.text(corner[1], corner[0] + sides[0], name, va="top", fontsize="small", bbox=tag)
        title = ", ".join([counted(len(points), "bright point"), *source_of(points)])
        frame.set_title(title, parse_math=False)
    return figure


def _draw_frame(ax: Any, points: BrightPoints) -> None:
    show_pixels(ax, points)
    height, width = points.grid.km_per_pixel
    ax.set_aspect(height / width)
    ax.set_autoscale_on(False)
    # Rings that are wider than the points, and smaller where there are many.
    ring = np.clip(250 / np.sqrt(len(points) + 1), 3, 13) * rcParams["font.size"] / 10
    ax.plot(points.x.value, points.y.value, "o", ms=ring, mfc="none", mec=BLUE, mew=min(ring / 12, 0.8))
    if "searched" in points.layers and not (searched := points.layers["searched"]).all():
        step = -(-max(searched.shape) // _MOST_SHADED)
        _shade(ax, searched[::step, ::step], ax.images[0].get_extent())
        shade = Patch(color=_SHADE, alpha=_SHADE_ALPHA, label="not searched")
        ax.legend(handles=[shade], loc="upper right", bbox_to_anchor=(1, -0.03), frameon=False, fontsize="small")


def _shade(ax: Any, searched: np.ndarray, extent: Any) -> None:
    shade = np.ma.masked_array(np.zeros(searched.shape), searched)
    ax.imshow(
        shade, ListedColormap([_SHADE]), aspect=ax.get_aspect(), alpha=_SHADE_ALPHA, origin="lower", extent=extent
    )


def _crowded_places(points: BrightPoints, sides: np.ndarray) -> list[np.ndarray]:
    """The corners, as row and column, of the boxes that hold the most points, apart from each other."""
    places = np.stack([points.y.value, points.x.value], axis=-1) / sides
    room = np.array(points.grid.shape) - sides
    corners = []
    for share in np.linspace(0, 1, len(_CLOSE_UPS)):
        corner = share * room  # for want of points
        if len(places):
            middle = places[KDTree(places).query_ball_point(places, 0.45, p=np.inf, return_length=True).argmax()]
            corner = np.clip((middle - 0.5) * sides, 0, room)
            places = places[np.abs(places - corner / sides - 0.5).max(axis=1) > 1]
        corners.append(np.rint(corner).astype(int))
    return corners


def _draw_close_up(ax: Any, points: BrightPoints, corner: np.ndarray, sides: np.ndarray) -> None:
    (bottom, left), (top, right) = corner, corner + sides
    x, y = points.footprints.x, points.footprints.y
    within = (y >= bottom) & (y < top) & (x >= left) & (x < right)
    marked = np.zeros(sides, dtype=bool)
    marked[y[within] - bottom, x[within] - left] = True
    extent = left - 0.5, right - 0.5, bottom - 0.5, top - 0.5
    image = marked if points.image is None else points.image[bottom:top, left:right]
    height, width = points.grid.km_per_pixel
    ax.imshow(image, GREY, aspect=height / width, origin="lower", extent=extent, interpolation="nearest")
    if "searched" in points.layers:
        _shade(ax, points.layers["searched"][bottom:top, left:right], extent)
    if marked.any() and not marked.all():
        # Along the pixels' outer edges, so that the line covers none of a point.
        fine = ndimage.binary_dilation(np.kron(marked, np.ones((4, 4), dtype=bool)), EIGHT_NEIGHBOURS)
        ax.contour(fine, [0.5], origin="lower", extent=extent, colors=BLUE, linewidths=0.7)
    ax.set(xticks=[], yticks=[])

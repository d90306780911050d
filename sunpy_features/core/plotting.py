"""Draw catalogues."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

if TYPE_CHECKING:
    from sunpy_features.core.catalogue import Catalogue

__all__ = ["current_axes", "draw_outlines", "label_style", "overview", "show_overview"]

_COLOUR = "#00b4ff"  # stands out from grey for every kind of colour vision
_SIZE = (8, 8)
_MOST_SHOWN = 4096  # pixels on a side; a larger image is thinned, as drawing it takes seconds


def current_axes() -> Any:
    """The axes that pyplot would draw on."""
    import matplotlib.pyplot as plt

    return plt.gca()


def label_style(count: int) -> dict[str, Any]:
    """Plot settings for a label image: black background, and neighbouring labels in unlike colours."""
    colours = colormaps["tab10"](np.arange(count + 1) % 10)
    colours[0] = (0, 0, 0, 1)
    return {"cmap": ListedColormap(colours), "norm": Normalize(-0.5, count + 0.5), "interpolation": "nearest"}


def draw_outlines(ax: Any, rings: list[np.ndarray | None], labels: list[str] | None, **style: Any) -> PolyCollection:
    """Draw polygons given in pixels, each with its label above it, as one artist."""
    colour = style.pop("color", None) or style.pop("edgecolor", _COLOUR)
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


def overview(catalogue: "Catalogue", figure: Figure | None = None) -> Figure:
    """Draw a catalogue over its image."""
    figure = figure or Figure(figsize=_SIZE)
    image = catalogue.image
    if image is None:
        background = catalogue.segmentation
    else:
        sample = image[:: max(1, image.shape[0] // 1024), :: max(1, image.shape[1] // 1024)]
        sample = sample[np.isfinite(sample)]
        limits = np.percentile(sample, [0.01, 99.99]) if sample.size else (0, 1)
        style = {"cmap": colormaps["gray"].with_extremes(bad="black"), "norm": Normalize(*limits)}
        # Colouring a large image before shrinking it to the screen takes seconds.
        background = catalogue.grid.to_map(image, plot_settings=style | {"interpolation_stage": "data"})
    # A nominal WCS would label the axes with positions that aren't real.
    ax: Any = figure.add_subplot(projection=None if catalogue.grid.nominal else background)
    if catalogue.grid.nominal:
        ax.imshow(background.data, **background.plot_settings)
        ax.set(xlabel="x [pixels]", ylabel="y [pixels]")
    else:
        background.plot(axes=ax)
        ax.coords.grid(draw_grid=False)
    if (step := -(-max(catalogue.grid.shape) // _MOST_SHOWN)) > 1:
        (picture,) = ax.images
        picture.set_extent(picture.get_extent())  # fixed, so that the thinner array still fills it
        picture.set_data(background.data[step // 2 :: step, step // 2 :: step])
    ax.set_title(catalogue._heading(), parse_math=False)
    catalogue.plot(ax)
    return figure


def show_overview(catalogue: "Catalogue") -> None:
    """Open `overview` in a window or a notebook."""
    import matplotlib.pyplot as plt

    overview(catalogue, plt.figure(figsize=_SIZE))
    if plt.get_backend().lower() != "agg":  # which has nothing to show on, and warns
        plt.show()

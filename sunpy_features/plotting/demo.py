"""The demo's own figures."""

import astropy.units as u
import numpy as np
from astropy.table import QTable
from matplotlib.figure import Figure

from sunpy_features.core.collection import counted
from sunpy_features.core.geometry import sphere
from sunpy_features.mbp.tracking.tracks import BrightPointTracks
from sunpy_features.plotting.style import GREY, ORANGE
from sunpy_features.plotting.sunspot_layers import draw_lines, show_continuum
from sunpy_features.plotting.sunspot_overview import label_outlines
from sunpy_features.plotting.views import whole_view
from sunpy_features.sunspots.catalogue import SunspotGroups
from sunpy_features.sunspots.mount_wilson import HaleClass

__all__ = ["draw_beside_truth", "draw_tracked"]


def draw_beside_truth(groups: SunspotGroups, truth: QTable) -> Figure:
    """Draw the ``groups`` of a simulated disc, between its ``truth`` and its magnetogram."""
    figure = Figure(figsize=(16.5, 6), layout="constrained")
    made, found, field = figure.subplots(1, 3)
    view = whole_view(groups.grid)
    show_continuum(made, view, groups)
    boxes = [
        sphere.to_vectors([east, west, west, east, east], [south, south, north, north, south])
        for east, south, west, north in truth["extent"].to_value(u.deg) + np.array([-1, -1, 1, 1])
    ]
    draw_lines(made, view, boxes, color=ORANGE, lw=1)
    label_outlines(made, view, boxes, [HaleClass(name).symbol for name in truth["hale_class"]])
    groups.figure(axes=[found, field])
    made.set_title("The simulation's truth", fontsize="medium")
    found.set_title(f"Found: {counted(len(groups), 'sunspot group')}", fontsize="medium")
    found.set_ylabel("")
    figure.suptitle("A simulated Sun")
    return figure


def draw_tracked(tracks: BrightPointTracks, image: np.ndarray) -> Figure:
    """Draw simulated ``tracks`` on their first ``image``."""
    figure = Figure(figsize=(7.5, 7.5), layout="constrained")
    ax = figure.add_subplot(xlabel="x [pixels]", ylabel="y [pixels]")
    ax.imshow(image, cmap=GREY, origin="lower")
    tracks.plot(ax, linewidth=1.6)
    ax.set_title(f"{counted(len(tracks), 'track')} through {len(tracks.catalogues)} simulated frames")
    return figure

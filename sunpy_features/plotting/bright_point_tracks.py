"""The paths of bright points."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from sunpy_features.mbp.tracking.tracks import BrightPointTracks
from sunpy_features.plotting.style import BLUE, ORANGE, axes_or_current

__all__ = ["draw_paths"]


def draw_paths(tracks: BrightPointTracks, ax: Any, **style: Any) -> LineCollection:
    """Draw the paths as one artist; see `BrightPointTracks.plot`."""
    ax = axes_or_current(ax)
    points = np.stack([tracks.history["aligned_x"].value, tracks.history["aligned_y"].value], axis=-1)
    starts = np.searchsorted(tracks.history["track"], tracks.id)
    paths = [points[start : start + count] for start, count in zip(starts, tracks.frames, strict=True)]
    lines = LineCollection(paths, colors=np.where(tracks.isolated, BLUE, ORANGE).tolist())
    lines.set(**style)
    ax.add_collection(lines, autolim=not ax.images)
    ax.autoscale_view()
    if not ax.images:
        ax.set(xlabel="x [pixels of the first frame]", ylabel="y [pixels]", aspect="equal")
        if not style:
            keys = [Line2D([], [], color=BLUE, label="isolated"), Line2D([], [], color=ORANGE, label="not isolated")]
            ax.legend(handles=keys, fontsize="small")
    return lines

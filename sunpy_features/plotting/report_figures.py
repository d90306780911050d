"""The pictures on the region report's page."""

import numpy as np
from astropy.table import QTable
from astropy.time import Time
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from sunpy.coordinates import sun

from sunpy_features.core.geometry import sphere
from sunpy_features.core.units import uSH
from sunpy_features.sunspots.catalogue import SunspotGroups

__all__ = ["chart_of_disc", "close_up", "numbered_disc"]

_PANEL_INCHES = 5.6, 5.0
_CHART_INCHES = 7
_GRID_STEP = 15  # degrees


def numbered_disc(groups: SunspotGroups, rows: QTable) -> Figure:
    """
    Draw a frame's images, with each group's classes and NOAA number.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`
    rows : `~astropy.table.QTable`
        That frame's rows of the report.
    """
    shown = groups.by_id(rows["id"])
    return shown.replace(columns=shown.columns | {"number": np.ma.filled(rows["number"], 0)}).figure()


def close_up(groups: SunspotGroups, id: int) -> Figure:
    """
    Draw one group's spots and, if the catalogue has it, its field.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`
    id : `int`
        The group's.
    """
    count = 1 if groups.field_image is None else 2
    figure = Figure(figsize=(count * _PANEL_INCHES[0], _PANEL_INCHES[1]), layout="constrained")
    axes = figure.subplots(1, count, squeeze=False)[0]
    groups.by_id(id).figure(axes=axes)
    axes[0].set_title("Spots, as saved" if groups.image is None else "Continuum", fontsize="medium")
    return figure


def chart_of_disc(rows: QTable, time: Time) -> Figure:
    """
    Draw groups as circles of their area on the disc as seen from the Earth, for want of an image that shows them all.

    Parameters
    ----------
    rows : `~astropy.table.QTable`
        One frame's rows of the report.
    time : `~astropy.time.Time`
        The frame's.
    """
    toward = sphere.to_vectors(0, sun.B0(time).deg)
    plane = np.stack(sphere.tangent_axes(toward))

    def project(vectors: np.ndarray) -> np.ndarray:
        return np.moveaxis(np.where((vectors @ toward > 0)[..., None], vectors @ plane.T, np.nan), -1, 0)

    figure = Figure(figsize=(_CHART_INCHES, _CHART_INCHES), layout="constrained")
    ax = figure.add_subplot(aspect=1, xlim=(-1.15, 1.15), ylim=(-1.05, 1.05))
    ax.set_axis_off()
    ax.set_title(f"Places and areas of the groups: north up, grid of {_GRID_STEP}°", fontsize="medium")
    ax.add_patch(Circle((0, 0), 1, facecolor="0.95", edgecolor="0.4"))
    lines, along = np.meshgrid(np.arange(-90, 91, _GRID_STEP), np.linspace(-100, 100, 101))
    for vectors in (sphere.to_vectors(lines, along), sphere.to_vectors(along, lines)):
        ax.plot(*project(vectors), color="0.75", linewidth=0.5)
    radii = np.sqrt(2e-6 * rows["area"].to_value(uSH))  # in solar radii
    for row, (x, y), radius in zip(rows, project(sphere.vectors_of(rows)).T, radii, strict=True):
        name = f"Group {row['id']}" if np.ma.is_masked(row["number"]) else f"AR {row['number']}"
        ax.add_patch(Circle((x, y), radius, color="0.15"))
        ax.annotate(name, (x, y + radius), (0, 3), textcoords="offset points", ha="center", fontsize="small")
    return figure

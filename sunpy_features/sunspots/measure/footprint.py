"""
Each group's magnetic footprint: the spots and plage whose flux is the group's.

It is where the smoothed unsigned field is strong, within reach of the group's spots. Neighbours divide what both reach.
The constants were chosen for steady fluxes on the odd-numbered regions of October 2014.
"""

from typing import Any, NamedTuple

import contourpy
import numpy as np
from scipy import ndimage

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.measure.field_map import FieldMap, Magnetised
from sunpy_features.sunspots.measure.polarity import Poles
from sunpy_features.sunspots.measure.spots import FIELD_CLIP

__all__ = ["MagneticFootprints", "find_magnetic_footprints"]

_CELL = 0.5  # degrees of longitude and latitude
_CELLS = 360  # on each side of a chart of the observer's hemisphere
_SMOOTHING = 1.5  # degrees; fills the network cells within plage
_LEAST_MEAN_GAUSS = 10  # smoothed; the quiet network has about 3
_LEAST_MU = 0.3  # nearer the limb, dividing by mu would raise the noise to the level of plage
# A small group reaches this many degrees. The reach grows as a power of the area, once that passes the second number.
_REACH, _SMALL_AREA, _REACH_POWER = 9, 100, 0.15
_SOFTENING = 10  # square degrees added to each squared distance, so that no one pore decides the cells around it
# A group fainter than this, which an observer would just report, loses its claim steeply as it fades.
_CLEAR_DARKENING, _FADING_POWER = 0.11, 10


class MagneticFootprints(NamedTuple):
    """The footprints of a frame's groups, on a chart of cells."""

    #: The group that each cell belongs to, from 0; -1 for none.
    owner: np.ndarray
    #: The Stonyhurst longitude of the chart's middle.
    longitude: float
    #: The group that each of the field's magnetised pixels belongs to.
    pixel_owner: np.ndarray

    def owner_at(self, vectors: np.ndarray) -> np.ndarray:
        """The group in whose footprint each of some unit ``vectors`` lies; -1 for none."""
        return self.owner.ravel()[_cells_of(vectors, self.longitude)]

    def outlines(self) -> dict[int, list[np.ndarray]]:
        """For each group, the closed edges of its footprint's parts and holes, as unit vectors."""
        outlines = {}
        for group, box in enumerate(ndimage.find_objects(self.owner + 1)):
            if box is not None:
                inside = np.pad(self.owner[box] == group, 1).astype(float)
                rings: Any = contourpy.contour_generator(z=inside, line_type="Separate").lines(0.5)
                corner = np.array([box[1].start, box[0].start]) - 1
                outlines[group] = [_vectors_of(x, y, self.longitude) for x, y in ((ring + corner).T for ring in rings)]
        return outlines


def find_magnetic_footprints(field: FieldMap, magnetised: Magnetised, groups: list[Poles]) -> MagneticFootprints:
    """
    Divide the active field among the groups.

    Parameters
    ----------
    field : `~sunpy_features.sunspots.measure.field_map.FieldMap`
    magnetised : `~sunpy_features.sunspots.measure.field_map.Magnetised`
        Its pixels above the noise.
    groups : `list` of `~sunpy_features.sunspots.measure.polarity.Poles`
        Each group's umbrae and pores.
    """
    longitude = float(sphere.to_lonlat(field.grid.observer_vector)[0])
    pixel_cells = _cells_of(magnetised.vectors, longitude)
    active = _mean_unsigned_field(field, magnetised, pixel_cells) > _LEAST_MEAN_GAUSS
    for poles in groups:  # even a lone pore in the quiet Sun has the cells around it
        rows, columns = np.divmod(_cells_of(poles.vectors, longitude), _CELLS)
        for row, column in zip(rows, columns, strict=True):
            active[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = True
    rows, columns = np.nonzero(active)
    cells = _vectors_of(columns, rows, longitude)
    # The first row is for no group, and wins only where every group's claim is zero.
    claims = np.array([np.zeros(len(cells)), *(_claim(poles, cells) for poles in groups)])
    owner = np.full(active.shape, -1)
    owner[rows, columns] = claims.argmax(axis=0) - 1
    return MagneticFootprints(owner, longitude, owner.ravel()[pixel_cells])


def _mean_unsigned_field(field: FieldMap, magnetised: Magnetised, cells: np.ndarray) -> np.ndarray:
    """Clipped, so that a saturated magnetogram gives the same footprint."""
    gauss = np.abs(magnetised.gauss)
    if field.kind != "radial":
        gauss = gauss / np.maximum(magnetised.mu, _LEAST_MU)
    flux = np.minimum(gauss, FIELD_CLIP) * magnetised.area
    total = np.bincount(cells, flux, _CELLS**2).reshape(_CELLS, _CELLS)
    latitude = (np.arange(_CELLS) + 0.5) * _CELL - 90
    cell_area = (np.radians(_CELL) * field.grid.rsun.value) ** 2 * np.cos(np.radians(latitude))
    mean = (total / cell_area[:, None]).astype(np.float32)
    return ndimage.gaussian_filter(mean, _SMOOTHING / _CELL, mode="constant", truncate=3)


def _claim(poles: Poles, cells: np.ndarray) -> np.ndarray:
    """
    How strongly a group claims each cell; 0 beyond its reach.

    Each pole pulls with its share of the group's area over the fourth power of its distance. So a pore that comes or
    goes hardly moves the footprint of a larger group.
    """
    area = poles.area.sum()
    reach = _REACH * (1 + area / _SMALL_AREA) ** _REACH_POWER
    center = sphere.normalise(poles.vectors.sum(axis=0))
    near = np.flatnonzero(cells @ center > np.cos(np.radians(reach + sphere.separation(poles.vectors, center).max())))
    squared_degrees = 2 * (1 - cells[near] @ poles.vectors.T) * np.degrees(1) ** 2 + _SOFTENING
    pull = (1 / squared_degrees**2) @ poles.area / area
    visibility = min(poles.darkening.max() / _CLEAR_DARKENING, 1) ** _FADING_POWER
    claim = np.zeros(len(cells))
    claim[near] = np.where(pull > reach**-4, pull * np.sqrt(area) * visibility, 0)
    return claim


def _cells_of(vectors: np.ndarray, longitude: float) -> np.ndarray:
    lon, lat = sphere.to_lonlat(vectors)
    column, row = (
        np.clip(((angle + 90) / _CELL).astype(int), 0, _CELLS - 1)
        for angle in (sphere.wrap_degrees(lon - longitude), lat)
    )
    return row * _CELLS + column


def _vectors_of(columns: np.ndarray, rows: np.ndarray, longitude: float) -> np.ndarray:
    return sphere.to_vectors((columns + 0.5) * _CELL - 90 + longitude, (rows + 0.5) * _CELL - 90)

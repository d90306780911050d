"""
What a table of groups records about its frames, which its rows alone can't tell.

See `sunpy_features.io.frames` for ``frames`` and ``row_counts``. Summaries saved by version 0.1.0 have only ``days``.
``meta["views"]`` maps a time to the outlines of that time's cutouts; a time that isn't there is a full disc.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from astropy.table import Table
from astropy.time import Time
from skimage.measure import points_in_poly

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.io.frames import row_times

#: Outlines, each as lon, lat, lon, lat, ... in Stonyhurst degrees. None at all means the whole disc.
Views = list[list[float]]

_POINTS_A_SIDE = 12
_POSITION_DECIMALS = 4  # of a degree: far finer than a pixel, and far coarser than a text file's rounding


def sunspot_catalogues(groups: Catalogue | Iterable[Catalogue]) -> Iterator[Catalogue]:
    """
    Check that each catalogue is one of sunspot groups.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups` or iterable of them
    """
    for catalogue in [groups] if isinstance(groups, Catalogue | str) or not isinstance(groups, Iterable) else groups:
        if isinstance(catalogue, Table):
            raise InputError("Expected one table, not several. Join them with sunpy_features.io.concatenate.")
        if not isinstance(catalogue, Catalogue) or "spot_count" not in catalogue.columns:
            raise InputError(f"Expected sunspot groups or their table, not {type(catalogue).__name__}.")
        yield catalogue


def views_of(grid: Grid, time: Time) -> Views:
    """
    The edge of a frame on the Sun.

    Parameters
    ----------
    grid : `~sunpy_features.core.geometry.grid.Grid`
    time : `~astropy.time.Time`
        The time to rotate the edge to.
    """
    height, width = grid.shape
    ramp = np.linspace(0, 1, _POINTS_A_SIDE, endpoint=False)
    around = np.concatenate([ramp, np.ones_like(ramp), 1 - ramp, np.zeros_like(ramp)])
    edge = grid.locate(around * width - 0.5, np.roll(around, _POINTS_A_SIDE) * height - 0.5)
    if not edge.mu.any() or (grid.is_heliographic and width * grid.degrees_per_pixel >= 180):
        return []
    return [
        np.stack(sphere.to_lonlat(sphere.differential_rotation(edge.vectors, grid.time, time)), axis=-1)
        .round(2)
        .ravel()
        .tolist()
    ]


def in_view(vectors: np.ndarray, views: Views) -> np.ndarray:
    """
    Whether each point is on the near side, and inside one of the views.

    Parameters
    ----------
    vectors : `numpy.ndarray`
        The points, as unit vectors.
    views : `list`
        From `views_of`.
    """
    inside = np.full(len(vectors), not views)
    for view in views:
        # Tested as seen from the Earth, where a frame's edges are straight. Those behind the limb go onto it.
        edge = sphere.to_vectors(np.clip(view[::2], -90, 90), view[1::2])
        inside |= points_in_poly(vectors[:, 1:], edge[:, 1:])
    return inside & (vectors[:, 0] > 0)


def frame_times(table: Table) -> np.ndarray:
    """
    The time of every frame that a table was made from, in order, whichever rows have been selected since.

    Parameters
    ----------
    table : `~astropy.table.Table`
    """
    return np.union1d(row_times(table), _recorded_times(table))


def selected_frames(table: Table) -> tuple[np.ndarray, bool]:
    """
    The frames that a selection of rows speaks for: those from its first row to its last.

    Parameters
    ----------
    table : `~astropy.table.Table`

    Returns
    -------
    times : `numpy.ndarray`
        Every frame's, if no row has been dropped.
    complete : `bool`
        Whether those frames still have all their rows, as when a period was selected and not a class.
    """
    frames, rows = frame_times(table), np.sort(row_times(table))
    recorded, counts = _recorded_times(table), np.array(table.meta.get("row_counts", []), dtype=int)
    if len(counts) == len(recorded):
        thinned = recorded[np.searchsorted(rows, recorded, side="right") - np.searchsorted(rows, recorded) < counts]
    else:  # only the total is known
        thinned = frames[:0] if len(rows) >= counts.sum() else np.setdiff1d(frames, rows)
    if len(thinned) == 0:
        return frames, True
    if len(rows) == 0:
        return frames, False
    return frames[(frames >= rows[0]) & (frames <= rows[-1])], not np.any((thinned >= rows[0]) & (thinned <= rows[-1]))


def distinct_rows(table: Table) -> Table:
    """
    Drop the rows that stacking has repeated. Of two copies, the later is kept.

    Parameters
    ----------
    table : `~astropy.table.Table`
        A row is repeated if another has its time and position or, in NOAA's summaries, its time and number.
        A table without positions is returned as it is.
    """
    if "lon" not in table.colnames and "latitude" not in table.colnames:
        return table
    names = [name for name in ("number", "lon", "lat") if name in table.colnames]
    keys = [np.round(np.asarray(np.ma.filled(table[name], 0), dtype=float), _POSITION_DECIMALS) for name in names]
    rows = np.stack([row_times(table).astype(np.int64), *keys], axis=1)
    last = len(table) - 1 - np.unique(rows[::-1], axis=0, return_index=True)[1]
    return table if len(last) == len(table) else table[np.sort(last)]


def _recorded_times(table: Table) -> np.ndarray:
    alone = [table.meta["time"]] if table.meta.get("time") else []
    return np.array(table.meta.get("frames") or table.meta.get("days", alone), dtype="datetime64[ms]")

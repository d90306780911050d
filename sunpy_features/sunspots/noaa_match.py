"""Match sunspot groups to NOAA's numbered regions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time

from sunpy_features.core import sphere
from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.grid import Grid
from sunpy_features.core.linking import assign
from sunpy_features.core.units import uSH
from sunpy_features.sunspots.noaa import read_srs
from sunpy_features.sunspots.noaa_files import Paths

__all__ = ["match_noaa"]

MAX_SEPARATION = 7  # degrees


class CenterMatch(NamedTuple):
    """One-to-one pairs: centre ``center_index[k]`` is region ``regions[region_index[k]]``."""

    regions: QTable
    center_index: np.ndarray
    region_index: np.ndarray
    separation: u.Quantity


def regions_at(summaries: QTable, time: Time) -> QTable:
    """
    The regions of the first summary valid at or after ``time``, with ``longitude`` rotated back to ``time``.

    That summary is compiled from the observations of ``time``'s own day. Without it, the one before serves.
    """
    days = np.unique(np.array(summaries.meta["days"], dtype="datetime64[D]"))
    ahead = (days - time.utc.datetime64) / np.timedelta64(1, "D")
    near = np.flatnonzero(np.abs(ahead) < 1)
    if near.size == 0:
        span = f"they run from {days[0]} to {days[-1]}" if days.size else "there are none"
        raise InputError(
            f"No Solar Region Summary is valid within a day of {time.utc.isot} ({span}). "
            "Give the summary dated the day after the observation."
        )
    day = Time(str(days[near[-1]]))
    regions = summaries[np.abs(summaries["time"].jd - day.jd) < 0.5]
    regions["longitude"] = sphere.to_lonlat(sphere.turn(_region_vectors(regions), day, time))[0] * u.deg
    regions.meta = {"days": [day.isot[:10]]}
    return regions


def match_centers(centers: SkyCoord, summaries: "Paths | Table") -> CenterMatch:
    """Match centres, all of one ``obstime``, one to one and within 7° to NOAA's regions of that time."""
    return _match(sphere.coordinate_vectors(centers), centers.obstime, read_srs(summaries))


def match_noaa(groups: "Catalogue | Iterable[Catalogue] | Table", summaries: "Paths | Table") -> QTable:
    """
    Set sunspot groups beside NOAA's numbered regions.

    Each frame is held against the first summary valid at or after its time, rotated back to that time.
    Groups and regions are matched one to one, within 7°.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`, list of them, or `~astropy.table.Table`
        One frame's groups or many. A table is one from `~sunpy_features.process_archive`; it doesn't
        record the field of view, so its frames are taken to be full discs.
    summaries : path-like or `~astropy.table.Table`
        Anything that `read_srs` takes.

    Returns
    -------
    `~astropy.table.QTable`
        For each frame, a row for each group in its catalogue's order, then one for each region in view that no
        group matched. The columns are ``time``, ``group`` (its ``id``), NOAA's ``number``, ``hale_class``,
        ``noaa_class``, ``lon``, ``lat``, ``area``, ``noaa_area`` and ``separation``. Where one side has nothing,
        its ``group`` or ``number`` is masked, its class is empty and its area is NaN.
    """
    summaries = read_srs(summaries)
    frames = [(time, _rows(time, columns, grid, summaries)) for time, columns, grid in _frames(groups)]
    if not frames:
        raise InputError("There are no frames to match. Give at least one catalogue.")
    times = [time.utc.isot for time, _ in frames]
    table = QTable({name: np.concatenate([rows[name] for _, rows in frames]) for name in frames[0][1]})
    table.add_column(Time(times)[np.repeat(range(len(times)), [len(rows["lon"]) for _, rows in frames])], 0, "time")
    for name in ("group", "number"):
        table[name] = MaskedColumn(table[name], mask=table[name] == 0)
    for name in ("lon", "lat", "area", "noaa_area", "separation"):
        table[name].info.format = ".1f"
    table.meta["times"] = times
    return table


def _region_vectors(regions: QTable) -> np.ndarray:
    return sphere.to_vectors(regions["longitude"].to_value(u.deg), regions["latitude"].to_value(u.deg))


def _match(vectors: np.ndarray, time: Time, summaries: QTable) -> CenterMatch:
    regions = regions_at(summaries, time)
    separation = sphere.separation(vectors[:, None], _region_vectors(regions))
    rows, columns = np.nonzero(separation <= MAX_SEPARATION)
    chosen = assign(rows, columns, separation[rows, columns] / MAX_SEPARATION)
    rows, columns = rows[chosen], columns[chosen]
    return CenterMatch(regions, rows, columns, separation[rows, columns] * u.deg)


def _frames(groups: "Catalogue | Iterable[Catalogue] | Table") -> Iterator[tuple[Time, Catalogue | Table, Grid | None]]:
    if not isinstance(groups, Table):
        for catalogue in [groups] if isinstance(groups, Catalogue) else groups:
            if not isinstance(catalogue, Catalogue) or "hale_class" not in catalogue.columns:
                raise InputError(f"Expected sunspot groups, not {type(catalogue).__name__}.")
            yield catalogue.time, catalogue, catalogue.grid if catalogue.time == catalogue.grid.time else None
        return
    if missing := {"time", "id", "lon", "lat", "area", "hale_class"} - set(groups.colnames):
        raise InputError(f"The table lacks {sorted(missing)}. Give a catalogue, or process_archive's table of groups.")
    times = np.asarray(Time(groups["time"]).utc.isot, dtype=str)
    groups = QTable(groups)
    listed, groups.meta = groups.meta.get("times", []), {}  # every slice would copy the long list
    for time in sorted({*listed, *times.tolist()}):
        yield Time(time), groups[times == time], None


def _rows(time: Time, groups: Catalogue | Table, grid: Grid | None, summaries: QTable) -> dict[str, np.ndarray]:
    vectors = sphere.to_vectors(groups["lon"].to_value(u.deg), groups["lat"].to_value(u.deg))
    regions, ours, theirs, separation = _match(vectors, time, summaries)
    missed = np.setdiff1d(np.flatnonzero(_in_view(regions, grid)), theirs)
    # Indices into each side, where -1 picks the blank appended to its columns.
    group = np.append(np.arange(len(groups)), np.full(len(missed), -1))
    region = np.append(np.full(len(groups), -1), missed)
    region[ours] = theirs
    distance = np.full(len(group), np.nan) * u.deg
    distance[ours] = separation
    return {
        "group": np.append(groups["id"], 0)[group],
        "number": np.append(regions["number"], 0)[region],
        "hale_class": np.append(np.asarray(groups["hale_class"], dtype=str), "")[group],
        "noaa_class": np.append(regions["hale_class"], "")[region],
        "lon": np.append(groups["lon"], regions["longitude"][missed]),
        "lat": np.append(groups["lat"], regions["latitude"][missed]),
        "area": np.append(groups["area"], np.nan * uSH)[group],
        "noaa_area": np.append(regions["area"], np.nan * uSH)[region],
        "separation": distance,
    }


def _in_view(regions: QTable, grid: Grid | None) -> np.ndarray:
    vectors = _region_vectors(regions)
    if grid is None or len(regions) == 0:
        return vectors[:, 0] > 0
    x, y = grid.to_pixels(vectors)
    inside = (x > -0.5) & (y > -0.5) & (x < grid.shape[1] - 0.5) & (y < grid.shape[0] - 0.5)
    return inside & (vectors @ grid.observer_vector > 1)

"""The groups of a series of frames as one table, whether they came as catalogues, as tracks or as a saved table."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table

from sunpy_features.core.catalogue import Catalogue, _flag_names
from sunpy_features.core.collection import stack_columns
from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.tracks import Tracks
from sunpy_features.core.units import uSH
from sunpy_features.inputs.header import doubts_of_position
from sunpy_features.io.frames import row_times, utc_times
from sunpy_features.sunspots.frame_tables import Views, distinct_rows, selected_frames, sunspot_catalogues, views_of

type Groups = Catalogue | Iterable[Catalogue] | Tracks | Table

# More points than this change no link, and only cost time.
_MOST_POINTS = 200
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Shapes(NamedTuple):
    """An even sample of the spots of one frame's groups."""

    #: Unit vectors.
    points: np.ndarray
    #: Each point's group, counted from the frame's first row.
    owner: np.ndarray


@dataclass(frozen=True)
class Sightings:
    """
    A row for each group and frame, in time order. Cutouts of one time are one frame, and no row is there twice.

    Attributes
    ----------
    table : `~astropy.table.QTable`
        The catalogues' columns, with ``flags`` by name.
    times : `numpy.ndarray`
        Each row's time, as ``datetime64``.
    frames : `numpy.ndarray`
        Each frame's time, with rows or without.
    views : `list` or `None`
        What each frame shows of the Sun, if that is known.
    shapes : `list` of `Shapes`
        Those of each frame, made on first use.
    """

    table: QTable
    times: np.ndarray
    frames: np.ndarray
    views: list[Views] | None
    _make_shapes: Callable[[Sightings], list[Shapes]]

    @cached_property
    def shapes(self) -> list[Shapes]:
        return self._make_shapes(self)

    @cached_property
    def rows(self) -> list[slice]:
        """The rows of each frame."""
        limits = (np.searchsorted(self.times, self.frames, side=side).tolist() for side in ("left", "right"))
        return [slice(start, stop) for start, stop in zip(*limits, strict=True)]

    @cached_property
    def centers(self) -> np.ndarray:
        """Each row's centre, as a unit vector."""
        return sphere.vectors_of(self.table)

    def text(self, name: str) -> np.ndarray:
        """
        A column of text, empty where a row has none, or if there is no such column.

        Parameters
        ----------
        name : `str`
        """
        if name not in self.table.colnames:
            return np.full(len(self.table), "")
        return np.asarray(np.ma.filled(self.table[name], ""), dtype=str)

    def flagged(self, *flags: str) -> np.ndarray:
        """
        Whether each row has any of some flags.

        Parameters
        ----------
        *flags : `str`
            Their names, such as ``"near_limb"``.
        """
        return np.any([np.char.find(self.text("flags"), flag) >= 0 for flag in flags], axis=0)


def sightings_of(groups: Groups) -> Sightings:
    """
    Gather the groups of one frame or of many.

    Parameters
    ----------
    groups : `~sunpy_features.SunspotGroups`, list of them, `~sunpy_features.SunspotTracks` or `~astropy.table.Table`
        Of tracks, every group of their frames is taken, even if only some tracks have been selected.
    """
    if isinstance(groups, Table):
        return _from_table(groups)
    catalogues = list(sunspot_catalogues(groups.catalogues if isinstance(groups, Tracks) else groups))
    if not catalogues:
        raise InputError("There are no frames. Give at least one catalogue.")
    for catalogue in catalogues:
        _check_placed(catalogue.grid)
    return _from_catalogues(catalogues)


def _check_placed(grid: Grid) -> None:
    """Refuse made-up positions. A viewpoint that was put right from the date is flagged, but is usable."""
    doubts = doubts_of_position(grid.header) - ({"viewpoint"} if "crln_obs" in grid.corrections else set())
    if doubts or not grid.dated:
        raise InputError(
            f"A frame's {' and '.join(sorted(doubts)) or 'date'} had to be assumed, so its groups have no real place. "
            "Complete its header."
        )


def _from_catalogues(catalogues: list[Catalogue]) -> Sightings:
    by_time = defaultdict(list)
    for catalogue in catalogues:
        by_time[utc_times(catalogue.time)[()]].append(catalogue)
    frames = np.array(sorted(by_time), dtype="datetime64[ms]")
    parts = [_without_repeats(by_time[time]) for time in frames]
    table = QTable(stack_columns([catalogue.columns for frame in parts for catalogue in frame]), copy=False)
    table["flags"] = _flag_names(table["flags"])
    views = []
    for frame in parts:
        edges = [views_of(catalogue.grid, catalogue.time) for catalogue in frame]
        views.append([edge for each in edges for edge in each] if all(edges) else [])
    times = np.repeat(frames, [sum(map(len, frame)) for frame in parts])
    return Sightings(table, times, frames, views, lambda _: [_sample_pixels(frame) for frame in parts])


def _without_repeats(catalogues: list[Catalogue]) -> list[Catalogue]:
    """Catalogues of one time, each without the groups that an earlier one has."""
    if len(catalogues) == 1:
        return catalogues
    kept, seen = [], set()
    for catalogue in catalogues:
        places = list(zip(catalogue.lon.value.tolist(), catalogue.lat.value.tolist(), strict=True))
        kept.append(catalogue[np.array([place not in seen for place in places], dtype=bool)])
        seen.update(places)
    return kept


def _sample_pixels(catalogues: list[Catalogue]) -> Shapes:
    points = [np.zeros((0, 3))]
    counts: list[int] = []
    for groups in catalogues:
        footprints = groups.footprints
        picks = [
            np.linspace(start, stop - 1, min(stop - start, _MOST_POINTS), dtype=int)
            for start, stop in zip(footprints.offsets[:-1], footprints.offsets[1:], strict=True)
        ]
        if picks:
            y, x = np.unravel_index(footprints.pixels[np.concatenate(picks)], footprints.shape)
            points.append(sphere.differential_rotation(groups.grid.locate(x, y).vectors, groups.grid.time, groups.time))
            counts += map(len, picks)
    return Shapes(np.concatenate(points), np.repeat(np.arange(len(counts)), counts))


def _from_table(groups: Table) -> Sightings:
    if missing := {"id", "lon", "lat", "area"} - set(groups.colnames):
        raise InputError(f"The table lacks {sorted(missing)}. Give a catalogue, or process_archive's table of groups.")
    if "contrast" in groups.colnames and "spot_count" not in groups.colnames:
        raise InputError("This is a table of bright points. Give one of sunspot groups.")
    if without_unit := [name for name in ("lon", "lat", "area") if groups[name].unit is None]:
        raise InputError(f"The columns {without_unit} have no unit. Open the file with sunpy_features.read.")
    frames = selected_frames(groups)[0]
    if len(frames) == 0:
        raise InputError("There are no frames. Give a table of at least one.")
    table = distinct_rows(groups)
    times = row_times(table)
    table = QTable(table[np.argsort(times, kind="stable")], copy=False)
    table.meta = {}
    table.remove_columns({"time"} & set(table.colnames))
    views = None
    if "views" in groups.meta:
        views = [groups.meta["views"].get(time, []) for time in np.datetime_as_string(frames, unit="ms").tolist()]
    return Sightings(table, np.sort(times), frames, views, _sample_ellipses)


def _sample_ellipses(sightings: Sightings) -> list[Shapes]:
    """A table has no pixels. Each group stands as an ellipse of its ``length`` along its parallel of latitude."""
    table = sightings.table
    area = table["area"].to_value(uSH)
    radius = np.sqrt(2e-6 * area)  # of a disc with that area, in radians
    length = table["length"].to_value(u.rad) if "length" in table.colnames else 0
    half_length = np.fmax(length / 2, radius)
    west, north = sphere.tangent_axes(sightings.centers)
    # About a point for each μSH, as at 2″ a pixel. A sunflower's spiral fills a disc evenly with any number of points.
    counts = np.clip(np.ceil(area), 1, _MOST_POINTS).astype(int)
    shapes = []
    for rows in sightings.rows:
        owner = np.repeat(np.arange(rows.stop - rows.start), counts[rows])
        row, rank = rows.start + owner, np.arange(len(owner)) - np.searchsorted(owner, owner)
        reach, angle = np.sqrt(rank / counts[row]), rank * _GOLDEN_ANGLE
        x, y = reach * np.cos(angle) * half_length[row], reach * np.sin(angle) * radius[row]
        points = sightings.centers[row] + x[:, None] * west[row] + y[:, None] * north[row]
        shapes.append(Shapes(sphere.normalise(points), owner))
    return shapes

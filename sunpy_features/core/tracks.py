"""Features followed through a series of frames."""

import html
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, Self

import astropy.units as u
import numpy as np
from astropy.table import QTable
from astropy.time import Time

from sunpy_features.core.catalogue import Catalogue, _same
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.linking import Event

__all__ = ["Track", "Tracks"]


class Track:
    """One feature through time, with its collection's columns as attributes. Tracks come from indexing `Tracks`."""

    def __init__(self, tracks: "Tracks", index: int) -> None:
        self._tracks = tracks
        self._index = index

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in self._tracks.columns:
            return self._tracks.columns[name][self._index]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._tracks.columns})

    def __repr__(self) -> str:
        cells = (f"{name}={getattr(self, name):{spec}}" for name, spec in self._tracks.shown.items())
        return f"<{type(self).__name__} {', '.join(cells)}>"

    @cached_property
    def history(self) -> QTable:
        """A row for each frame that the feature was seen in, with all that was measured there."""
        return self._tracks.history[slice(*np.searchsorted(self._tracks.history["track"], [self.id, self.id + 1]))]

    @property
    def events(self) -> QTable:
        """The merges and splits that the feature took part in."""
        events = self._tracks.events
        return events[(events["track"] == self.id) | (events["other"] == self.id)]

    @property
    def regions(self) -> list[Any]:
        """The feature as a region, in each frame of its `history`."""
        frames = [self._tracks.catalogues[frame] for frame in self.history["frame"]]
        return [frame[np.argmax(frame.id == name)] for frame, name in zip(frames, self.history["id"], strict=True)]


class Tracks(Sequence):
    """
    A sequence of tracks whose attributes are columns.

    An integer index gives a track. A slice, a boolean mask or a list of integers gives a collection.
    Collections are made by the trackers and by `sunpy_features.read`.

    Parameters
    ----------
    catalogues : sequence of `~sunpy_features.core.catalogue.Catalogue`
        What was found in each frame.
    columns : mapping
        One value for each track.
    history : `~astropy.table.QTable`
        A row for each sighting, sorted by ``track`` and ``frame``, with its ``time`` and its catalogue's columns.
    events : `~astropy.table.QTable`
        In ``frame``, ``track`` merged into ``other`` or split from it, as ``kind`` says.
    meta : mapping
        Provenance: that of the first frame, without its inputs.
    """

    track_class: ClassVar[type[Track]] = Track
    #: The columns that a printed collection shows, with their formats.
    shown: ClassVar[dict[str, str]] = {"id": "d", "lifetime": ".0f", "frames": "d"}

    def __init__(
        self,
        catalogues: Sequence[Catalogue],
        columns: Mapping[str, Any],
        history: QTable,
        events: QTable,
        meta: Mapping[str, Any],
    ) -> None:
        self.catalogues = list(catalogues)
        self.columns = dict(columns)
        self.history = history
        self.events = events
        self.meta = dict(meta)

    @classmethod
    def _from_links(
        cls, catalogues: list[Catalogue], times: Time, links: list[np.ndarray], events: list[Event]
    ) -> Self:
        """Collect what a `Linker` gave, with the columns that every kind of track has. Tracks count from 1."""
        frame = np.repeat(np.arange(len(links)), [len(tracks) for tracks in links])
        history = QTable({"track": np.concatenate(links) + 1, "frame": frame, "time": times[frame]})
        for name in catalogues[0].columns:
            history[name] = np.concatenate([catalogue.columns[name] for catalogue in catalogues])
        history = history[np.lexsort((frame, history["track"]))]
        joins = QTable(rows=events or None, names=Event._fields, dtype=(int, "U5", int, int))
        joins["track"] += 1
        joins["other"] += 1

        ids, first, counts = np.unique(np.asarray(history["track"]), return_index=True, return_counts=True)
        last = first + counts - 1
        start, end = history["time"][first], history["time"][last]
        columns = {"id": ids, "start": start, "end": end, "lifetime": np.round((end - start).to(u.s), 6)}
        columns["frames"] = counts
        for kind in ("merge", "split"):
            parties = joins[joins["kind"] == kind]
            columns[kind + "s"] = np.bincount(np.append(parties["track"], parties["other"]) - 1, minlength=len(ids))
        columns["truncated"] = np.asarray((history["frame"][first] == 0) | (history["frame"][last] == len(links) - 1))
        meta = {key: value for key, value in catalogues[0].meta.items() if key != "inputs"}
        return cls(catalogues, columns, history, joins, meta)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("catalogues", "columns", "history", "events", "meta")}

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __iter__(self) -> Iterator[Any]:
        return (self.track_class(self, index) for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.columns[key]
        if isinstance(key, int | np.integer):
            return self.track_class(self, range(len(self))[operator.index(key)])
        index = np.arange(len(self))[key]
        columns = {name: column[index] for name, column in self.columns.items()}
        history = self.history[np.isin(self.history["track"], columns["id"])]
        events = self.events[
            np.isin(self.events["track"], columns["id"]) | np.isin(self.events["other"], columns["id"])
        ]
        return type(self)(self.catalogues, columns, history, events, self.meta)

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("columns", ()):
            return self.columns[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.columns})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _same(self._fields(), other._fields())

    def to_table(self) -> QTable:
        """A row for each track, with units. See ``history`` for a row for each sighting."""
        return QTable(self.columns, meta=self.meta)

    def write(self, path: str | PathLike, *, overwrite: bool = False) -> None:
        """
        Write the tracks, in the format that the file's ending names; see :doc:`/formats`.

        Parameters
        ----------
        path : path-like
        overwrite : `bool`, optional
            Whether to replace a file that exists.
        """
        from sunpy_features.io import write

        write(self, path, overwrite=overwrite)

    def _lines(self, as_html: bool) -> list[str]:
        heading = f"{len(self)} {type(self).__name__} over {len(self.catalogues)} frames ({self.meta.get('method')})"
        table = QTable({name: self.columns[name] for name in self.shown})
        for name, spec in self.shown.items():
            table[name].info.format = spec
        heading = f"<p>{html.escape(heading)}</p>" if as_html else heading
        return [heading, *table.pformat(max_lines=40, max_width=-1, html=as_html)]

    def __repr__(self) -> str:
        return "\n".join(self._lines(as_html=False))

    def _repr_html_(self) -> str:
        return "\n".join(self._lines(as_html=True))


def without_images(catalogue: Catalogue) -> Catalogue:
    """A catalogue that holds nothing as large as its frame, nor any cached array."""
    old = catalogue.footprints
    return catalogue.replace(image=None, layers={}, footprints=Footprints(old.pixels, old.offsets, old.shape))

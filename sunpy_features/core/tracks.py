"""Features followed through a series of frames."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import astropy.units as u
import numpy as np
from astropy.table import QTable
from astropy.time import Time

from sunpy_features.core.catalogue import Catalogue, _flag_names
from sunpy_features.core.collection import Collection, Item, counted, stack_columns
from sunpy_features.core.errors import InputError
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.linking import Event

__all__ = ["Track", "Tracks"]


class Track(Item):
    """One feature through time, with its collection's columns as attributes. Tracks come from indexing `Tracks`."""

    @cached_property
    def history(self) -> QTable:
        """A row for each frame that the feature was seen in, with all that was measured there."""
        return self._collection.history[
            slice(*np.searchsorted(self._collection.history["track"], [self.id, self.id + 1]))
        ]

    @property
    def events(self) -> QTable:
        """The merges and splits that the feature took part in."""
        events = self._collection.events
        return events[(events["track"] == self.id) | (events["other"] == self.id)]

    @property
    def regions(self) -> list[Any]:
        """The feature as a region, in each frame of its `history`."""
        frames = [self._collection.catalogues[frame] for frame in self.history["frame"]]
        return [frame[np.argmax(frame.id == name)] for frame, name in zip(frames, self.history["id"], strict=True)]


class Tracks(Collection):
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
        Provenance: the method and its settings. Each catalogue's ``meta`` names its own inputs.
    """

    item_class: ClassVar[type[Track]] = Track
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
        cls, catalogues: Sequence[Catalogue], times: Time, links: list[np.ndarray], events: list[Event]
    ) -> Self:
        """
        Collect what a linker gave, with the columns that every kind of track has. Tracks count from 1.

        Parameters
        ----------
        catalogues : list of `~sunpy_features.core.catalogue.Catalogue`
            They may differ in their columns.
        times : `~astropy.time.Time`
            One for each catalogue.
        links : list of `numpy.ndarray`
            For each catalogue, each feature's track: from 0 with none skipped, or -1 for no track.
        events : list of `~sunpy_features.core.linking.Event`
        """
        frame = np.repeat(np.arange(len(links)), [len(tracks) for tracks in links])
        history = QTable({"track": np.concatenate(links) + 1, "frame": frame, "time": times[frame]})
        add_to_history(history, stack_columns([catalogue.columns for catalogue in catalogues]))
        history["flags"] = _flag_names(history["flags"])
        history = history[np.lexsort((frame, history["track"]))]
        history = history[history["track"] > 0]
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
        meta = {key: value for key, value in catalogues[0].meta.items() if key not in ("inputs", "files")}
        return cls(catalogues, columns, history, joins, meta)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("catalogues", "columns", "history", "events", "meta")}

    def _select(self, index: np.ndarray, columns: dict[str, Any]) -> Self:
        history = self.history[np.isin(self.history["track"], columns["id"])]
        events = self.events[
            np.isin(self.events["track"], columns["id"]) | np.isin(self.events["other"], columns["id"])
        ]
        return type(self)(self.catalogues, columns, history, events, self.meta)

    def to_table(self) -> QTable:
        """A row for each track, with units. See ``history`` for a row for each sighting."""
        return QTable(self.columns, meta=self.meta)

    def _notes(self) -> list[str]:
        return [f"{self._counted()} over {counted(len(self.catalogues), 'frame')} ({self.meta.get('method')})"]


def without_images[Kind: Catalogue](catalogue: Kind) -> Kind:
    """A copy of ``catalogue`` that holds nothing as large as its frame, nor any cached array."""
    old = catalogue.footprints
    return catalogue.replace(image=None, layers={}, footprints=Footprints(old.pixels, old.offsets, old.shape))


def add_to_history(history: QTable, columns: Mapping[str, Any]) -> None:
    """
    Add columns to a history, never in place of the user's own.

    Parameters
    ----------
    history : `~astropy.table.QTable`
    columns : mapping
    """
    for name, column in columns.items():
        if name in history.colnames:
            raise InputError(f"Tracking makes a column {name!r} of its own. Give the catalogues' column another name.")
        history[name] = column


def read_catalogues[Kind: Catalogue](sources: Any, kind: type[Kind]) -> Iterator[Kind]:
    """
    Yield the catalogues that a tracker was given.

    Parameters
    ----------
    sources : path-like or iterable
        Catalogues, or ``.asdf`` files that each hold one, a list of them, or tracks.
    kind : type
        The class that they must have.
    """
    from sunpy_features.io import read

    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        stored = read(source) if isinstance(source, str | os.PathLike) else source
        if isinstance(stored, Tracks):
            stored = stored.catalogues
        for catalogue in stored if isinstance(stored, list) else [stored]:
            if not isinstance(catalogue, kind):
                raise InputError(f"Expected {kind.__name__} throughout, not {type(catalogue).__name__}.")
            yield catalogue

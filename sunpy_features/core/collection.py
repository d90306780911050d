"""A sequence whose attributes are columns: what catalogues and tracks have in common."""

import html
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from astropy.time import Time

__all__ = ["Collection", "Item"]


class Item:
    """One member of a `Collection`, with the collection's columns as scalar attributes."""

    def __init__(self, collection: Any, index: int) -> None:
        self._collection = collection
        self._index = index

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in self._collection.columns:
            return self._collection.columns[name][self._index]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._collection.columns})

    def __repr__(self) -> str:
        cells = (f"{name}={getattr(self, name):{spec}}" for name, spec in self._collection.shown.items())
        return f"<{type(self).__name__} {', '.join(cell for cell in cells if not cell.endswith('='))}>"

    __str__ = __repr__


class Collection(Sequence):
    """An integer index gives an item. A slice, a boolean mask or a list of integers gives a collection."""

    columns: dict[str, Any]
    item_class: ClassVar[type[Item]]
    #: The columns that are printed, with their formats.
    shown: ClassVar[dict[str, str]]

    @abstractmethod
    def _fields(self) -> dict[str, Any]:
        """The parameters that make an equal collection."""

    @abstractmethod
    def _select(self, index: np.ndarray, columns: dict[str, Any]) -> Self:
        """The collection of some items, given their positions and their columns."""

    @abstractmethod
    def _notes(self) -> list[str]:
        """The lines above the printed table."""

    def _summary(self) -> QTable:
        return QTable({name: self.columns[name] for name in self.shown})

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __iter__(self) -> Iterator[Any]:
        return (self.item_class(self, index) for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.columns[key]
        if isinstance(key, int | np.integer):
            return self.item_class(self, range(len(self))[key])
        index = np.arange(len(self))[key]
        return self._select(index, {name: column[index] for name, column in self.columns.items()})

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("columns", ()):
            return self.columns[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.columns})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _same(self._fields(), other._fields())

    def write(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """
        Write a file, in the format that its ending names; see :doc:`/formats`.

        Parameters
        ----------
        path : path-like
        overwrite : `bool`, optional
            Whether to replace a file that exists.
        """
        from sunpy_features.io import write

        write(self, path, overwrite=overwrite)

    def _table_lines(self, as_html: bool) -> list[str]:
        table = self._summary()
        for name, spec in self.shown.items():
            table[name].info.format = spec
        return table.pformat(max_lines=40, max_width=-1, html=as_html)

    def __repr__(self) -> str:
        return "\n".join(self._notes() + self._table_lines(as_html=False))

    def _repr_html_(self) -> str:
        return "\n".join([f"<p>{html.escape(note)}</p>" for note in self._notes()] + self._table_lines(as_html=True))


def _same(a: Any, b: Any) -> bool:
    """Deep equality, under which NaN equals NaN."""
    if isinstance(a, Table):
        return isinstance(b, Table) and _same(a.columns, b.columns)
    if isinstance(a, Mapping):
        return isinstance(b, Mapping) and a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, np.ndarray):
        same_kind = np.shape(a) == np.shape(b) and getattr(a, "unit", None) == getattr(b, "unit", None)
        return same_kind and np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    if isinstance(a, Time):
        return a.shape == b.shape and bool(np.all(a.isclose(b, 1 * u.ns)))
    return bool(a == b)

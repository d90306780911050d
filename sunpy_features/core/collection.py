"""A sequence whose attributes are columns: what catalogues and tracks have in common."""

import html
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from astropy.time import Time

from sunpy_features.core.errors import InputError

__all__ = ["Collection", "Item", "as_column", "counted", "stack_columns"]

_MOST_PRINTED_LINES = 40  # about a screen


class Item:
    """One member of a `Collection`, with the collection's columns as scalar attributes."""

    def __init__(self, collection: Any, index: int) -> None:
        self._collection = collection
        self._index = index

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in self._collection.columns:
            return self._collection.columns[name][self._index]
        raise _no_attribute(self, name, getattr(self.__dict__.get("_collection"), "columns", ()))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._collection.columns})

    def __repr__(self) -> str:
        cells = (f"{name}={getattr(self, name):{spec}}" for name, spec in self._collection._formats().items())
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

    def _counted(self) -> str:
        """Such as "3 sunspot groups"."""
        return counted(len(self), " ".join(re.findall("[A-Z][a-z]*", self.item_class.__name__)).lower())

    def _formats(self) -> dict[str, str]:
        """Those of `shown` that are there. A result from white light, or from an older file, lacks some."""
        return {name: spec for name, spec in self.shown.items() if name in self.columns}

    def _summary(self) -> QTable:
        return QTable({name: self.columns[name] for name in self._formats()})

    @abstractmethod
    def to_table(self) -> QTable:
        """Every column, with units."""

    def __astropy_table__(self, cls: type[Table], copy: bool, **options: Any) -> Table:
        return cls(self.to_table(), **options)

    def by_id(self, id: Any) -> Any:
        """
        Look items up by their ``id``, which no selection changes.

        Parameters
        ----------
        id : `int` or list of `int`
            One gives an item, and several a collection in that order.
        """
        rows = {name: row for row, name in enumerate(self.columns["id"].tolist())}
        try:
            return self[rows[int(id)] if np.ndim(id) == 0 else [rows[int(name)] for name in id]]
        except KeyError as error:
            raise KeyError(f"None of these {len(self)} {type(self).__name__} has the id {error}.") from None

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
        raise _no_attribute(self, name, self.__dict__.get("columns", ()))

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
        for name, spec in self._formats().items():
            table[name].info.format = spec or None
        return table.pformat(max_lines=_MOST_PRINTED_LINES, max_width=-1, html=as_html)

    def __repr__(self) -> str:
        return "\n".join(self._notes() + self._table_lines(as_html=False))

    def _repr_html_(self) -> str:
        return "\n".join([f"<p>{html.escape(note)}</p>" for note in self._notes()] + self._table_lines(as_html=True))


def as_column(name: str, values: Any, length: int) -> Any:
    """
    Copy a user's values as a column that every file format can hold.

    Parameters
    ----------
    name : `str`
        For error messages.
    values : array-like, `~astropy.units.Quantity` or `~astropy.time.Time`
        One for each row, or one for all. Masked numbers become NaN, and masked text becomes empty.
    length : `int`
        The number of rows.
    """
    if isinstance(values, list | tuple) and values and isinstance(values[0], u.Quantity | Time):
        values = Time(values) if isinstance(values[0], Time) else u.Quantity(values)
    if np.shape(values) not in ((), (length,)):
        raise InputError(f"The column {name!r} has the shape {np.shape(values)}. Give {length} values, or one for all.")
    if isinstance(values, Time):
        return np.broadcast_to(values, (length,)).copy()
    column = np.asarray(values)
    if column.dtype.kind in "OST" and all(isinstance(value, str | bytes) for value in column.flat):
        column = np.array(column.tolist(), dtype=str)  # as pandas and FITS give text
    if column.dtype.kind not in "biufU":
        raise InputError(f"The column {name!r} holds {column.dtype}. Give numbers, quantities, text or a Time.")
    if isinstance(mask := getattr(values, "mask", None), np.ndarray) and mask.any():
        column = np.where(mask, "" if column.dtype.kind == "U" else np.nan, column)
    column = np.broadcast_to(column, (length,)).astype(column.dtype.newbyteorder("="))
    unit = getattr(values, "unit", None)
    return column if unit is None else column * unit


def stack_columns(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """
    Join sets of columns end to end.

    Parameters
    ----------
    parts : sequence of mappings
        Columns by name. Where one lacks a column, its rows get NaN, empty text or a masked time.
    """
    lengths = [len(next(iter(part.values()), ())) for part in parts]
    examples = {name: column for part in parts for name, column in part.items()}
    stacked = {}
    for name, example in examples.items():
        pieces = [
            part[name] if name in part else _blank(example, length) for part, length in zip(parts, lengths, strict=True)
        ]
        try:
            stacked[name] = np.concatenate(pieces)
        except (TypeError, u.UnitsError) as error:
            raise InputError(f"The column {name!r} differs in kind or unit between the parts ({error}).") from error
    return stacked


def _blank(like: Any, length: int) -> Any:
    if isinstance(like, Time):
        return Time(np.ma.masked_all(length), format="mjd", scale=like.scale)
    blank = np.full((length, *like.shape[1:]), "" if like.dtype.kind == "U" else np.nan)
    return blank * like.unit if isinstance(like, u.Quantity) else blank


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
        if not isinstance(b, Time) or a.shape != b.shape or np.any(a.mask != b.mask):
            return False
        return bool(np.all(a.unmasked.isclose(b.unmasked, 1 * u.ns) | a.mask))
    return bool(a == b)


def _no_attribute(owner: object, name: str, columns: Iterable[str]) -> AttributeError:
    """The error names the columns, as they depend on the inputs: white light, say, gives no magnetic ones."""
    return AttributeError(f"This {type(owner).__name__} has no {name!r}. Its columns are: {', '.join(columns)}.")


def counted(count: int, noun: str) -> str:
    """A ``count`` with its ``noun``, such as "1 sunspot group"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"

"""Tables of ordinary columns, which is what every table format holds, and the way back from them."""

import json
from collections.abc import Collection

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, QTable, Table
from astropy.time import Time

import sunpy_features.core.units  # noqa: F401  (so that uSH parses)
from sunpy_features.core.errors import InputError

#: The columns of times in a file that doesn't list its own: a CSV, or any table of release 0.1.0.
USUAL_TIME_COLUMNS = ("time", "start", "peak", "end")


def plain(table: Table) -> Table:
    """``table`` in ordinary columns, with times as UTC text. astropy describes others in a form only it reads."""
    columns = []
    for name, column in table.columns.items():
        if isinstance(column, Time):
            values = np.asarray(column.unmasked.utc.isot, dtype=str)
        elif isinstance(column, np.ndarray) and column.dtype.kind in "biufUS":
            values = np.asarray(column, dtype=str if column.dtype.kind == "S" else None)
        else:
            raise InputError(f"The column {name!r} holds objects. Replace it with numbers, text or times.")
        mask = np.broadcast_to(getattr(column, "mask", False), values.shape)
        unit = getattr(column, "unit", None)
        if mask.any():
            columns.append(MaskedColumn(values, name=name, unit=unit, mask=mask, copy=True))
        else:
            columns.append(Column(values, name=name, unit=unit, copy=False))
    return Table(columns, meta=dict(table.meta), copy=False)


def time_columns(table: Table) -> list[str]:
    """The names of the columns of ``table`` that `plain` turns into text."""
    return [name for name, column in table.columns.items() if isinstance(column, Time)]


def restore(table: Table, times: Collection[str] | None, masked_text: Collection[str] = ()) -> QTable:
    """
    Undo `plain`, and the readers' masking of empty text.

    Parameters
    ----------
    table : `~astropy.table.Table`
        As a reader gave it. It is changed.
    times : collection of `str`, or `None`
        The columns of times, or `None` if the file doesn't say.
    masked_text : collection of `str`, optional
        The columns of text in which an empty cell is a masked one.
    """
    for name, column in list(table.columns.items()):
        if not isinstance(column, Column) or column.dtype.kind != "U":
            continue
        if name in (USUAL_TIME_COLUMNS if times is None else times):
            table[name] = parse_times(np.asarray(np.ma.filled(column, "")))
        elif name not in masked_text:
            table[name] = np.ma.filled(column, "")
    return QTable(table)


def parse_times(text: np.ndarray) -> Time:
    """Read an array of ISO 8601 ``text``, in which an empty string is a masked time."""
    missing = text == ""
    distinct, places = np.unique(np.where(missing, "2000-01-01", text), return_inverse=True)
    times = Time(distinct, format="isot")[places]
    if missing.any():
        times[missing] = np.ma.masked
    return times


def units_of(table: Table) -> dict[str, str]:
    """The unit of each column of ``table`` that has one, as astropy spells it."""
    units = {name: getattr(column, "unit", None) for name, column in table.columns.items()}
    return {name: str(unit) for name, unit in units.items() if unit is not None and unit != u.one}


def text_rows(table: Table, delimiter: str) -> list[str]:
    """
    Write each row as a line of text, without its ending. This is many times faster than astropy's ECSV writer.

    Parameters
    ----------
    table : `~astropy.table.Table`
        From `plain`.
    delimiter : {",", " "}
    """
    blank = '""' if delimiter == " " else ""
    columns = []
    for name, column in table.columns.items():
        if column.ndim != 1:
            if delimiter != " ":
                raise InputError(f"The column {name!r} has several values a row. Split it, or use .ecsv or .fits.")
            columns.append([quoted(json.dumps(row, separators=(",", ":")), delimiter) for row in column.tolist()])
            continue
        cells = np.asarray(column).astype(str).tolist()
        if column.dtype.kind == "U":
            cells = [quoted(cell, delimiter) or blank for cell in cells]
        for row in np.flatnonzero(np.ma.getmask(column)):
            cells[row] = blank
        columns.append(cells)
    return [delimiter.join(row) for row in zip(*columns, strict=True)]


def quoted(text: str, delimiter: str) -> str:
    """A cell's ``text``, in quotes if a reader that splits at ``delimiter`` needs them."""
    if text.startswith("#") or text != text.strip() or any(mark in text for mark in (delimiter, '"', "\n", "\r")):
        return '"' + text.replace('"', '""') + '"'
    return text

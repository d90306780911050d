"""Tables as ECSV, CSV and FITS files that any reader of those formats understands."""

import json
import re
from io import StringIO
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Column, MaskedColumn, QTable, Table
from astropy.time import Time

from sunpy_features.core.units import uSH

_TIME_COLUMNS = ("time", "start", "peak", "end")
_WITH_UNIT = re.compile(r"(.+) \[(.+)\]")
# FITS has no such unit, nor a way to spell its factor of 2π.
_FITS_AREA = u.Mm**2


def plain(table: Table) -> Table:
    """A table of ordinary columns, with times as UTC text. astropy would describe others in a form only it reads."""
    columns = []
    for name, column in table.columns.items():
        values = column.utc.isot if isinstance(column, Time) else column.value
        mask = np.broadcast_to(getattr(values, "mask", False), np.shape(values))
        values = np.asarray(values, dtype=str if isinstance(column, Time) else None)
        kind, extra = (MaskedColumn, {"mask": mask}) if mask.any() else (Column, {})
        columns.append(kind(values, name=name, unit=getattr(column, "unit", None), **extra))
    return Table(columns, meta=dict(table.meta))


def to_text(table: Table, suffix: str, rows: int | None = None) -> str:
    """
    A table as the text of an ``.ecsv`` file, or of a ``.csv`` file with headings such as ``area [uSH]``.

    An ECSV header records the number of ``rows``, by default the table's, so that a loss of whole lines shows.
    """
    table = plain(table)
    table.meta["rows"] = len(table) if rows is None else rows
    if suffix == ".csv":
        names = [f"{name} [{column.unit}]" if column.unit else name for name, column in table.columns.items()]
        table.rename_columns(table.colnames, names)
        table.meta = {}
    text = StringIO()
    table.write(text, format="ascii" + suffix)
    return text.getvalue().replace("\r\n", "\n")


def without_header(text: str) -> str:
    """The rows of `to_text`: all that follows the comments and the line of names."""
    return re.sub(r"\A(#.*\n)*.*\n", "", text)


def write_text(table: Table, path: Path, suffix: str) -> None:
    """Write `to_text` to a file."""
    path.write_text(to_text(table, suffix), encoding="utf-8", newline="")


def read_text(path: Path, suffix: str) -> QTable:
    """Read a file from `write_text`."""
    text = path.read_text(encoding="utf-8-sig")
    if not text.endswith("\n"):
        raise ValueError("its last line has no end")
    options = {"converters": {"*": [int, float, bool, str]}} if suffix == ".csv" else {}
    table = Table.read(text.split("\n"), format="ascii" + suffix, guess=False, **options)
    if len(table) < (rows := table.meta.pop("rows", 0)):
        raise ValueError(f"it has {len(table)} of its {rows} rows; if you removed them, use astropy's QTable.read")
    if suffix == ".csv":
        if len(table.columns) == 1 or any(re.fullmatch(r"col\d+|_\d+", heading) for heading in table.colnames):
            raise ValueError("its first line must name every column, with commas between")
        for heading in table.colnames:
            if np.ma.getmaskarray(table[heading]).all() and heading == "flags":
                table[heading] = np.full(len(table), "")
            if parts := _WITH_UNIT.fullmatch(heading):
                if table[heading].dtype.kind == "U":
                    raise ValueError(f"the column {heading!r} holds something other than plain numbers")
                table[heading].unit = u.Unit(parts[2])
                table.rename_column(heading, parts[1])
    return _restore(table)


def write_fits(table: Table, path: Path) -> None:
    """Write a binary table, and its metadata as JSON in an extension of bytes named ``META``."""
    table = plain(table)
    areas = [name for name, column in table.columns.items() if column.unit and column.unit == uSH]
    record = json.dumps({"meta": table.meta, "in_uSH": areas}, default=str)
    table.meta = {}
    for name in table.colnames:
        if name in areas:
            table[name] = table[name].astype(float)
            table[name].convert_unit_to(_FITS_AREA)
        elif table[name].dtype.kind == "U":
            table[name] = np.char.encode(np.ma.filled(table[name], ""), "utf-8")
    rows = fits.table_to_hdu(table, character_as_bytes=True)
    rows.name = "CATALOGUE"
    meta = fits.ImageHDU(np.frombuffer(record.encode(), np.uint8), name="META")
    fits.HDUList([fits.PrimaryHDU(), rows, meta]).writeto(path, checksum=True)


def read_fits(path: Path) -> QTable:
    """Read a file from `write_fits`."""
    # astropy only warns of a short file, or of a wrong checksum.
    if path.stat().st_size % 2880:
        raise ValueError("it is not a whole number of FITS blocks")
    with fits.open(path, memmap=False, character_as_bytes=True) as hdus:
        if any(hdus[name].verify_datasum() == 0 for name in ("CATALOGUE", "META")):
            raise ValueError("its checksum is wrong")
        record = json.loads(hdus["META"].data.tobytes())
        table = Table.read(hdus["CATALOGUE"], mask_invalid=False)
    table = Table(table.as_array(), units={name: column.unit for name, column in table.columns.items()})
    table.convert_bytestring_to_unicode()
    for name in record["in_uSH"]:
        table[name].convert_unit_to(uSH)
    table.meta = record["meta"]
    return _restore(table)


def _restore(table: Table) -> QTable:
    """Undo `plain`, and the readers' masking of empty text."""
    for name, column in list(table.columns.items()):
        if name in _TIME_COLUMNS and (column.dtype.kind == "U" or len(column) == 0):
            text = np.ma.filled(column.astype(str), "")
            table[name] = Time(np.ma.masked_equal(text, "") if "" in text else np.asarray(text), format="isot")
        elif column.dtype.kind == "U":
            table[name] = np.ma.filled(column, "")
    return QTable(table)

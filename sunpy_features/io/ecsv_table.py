"""Tables as ECSV files that any reader of that format understands."""

import re
from io import StringIO
from pathlib import Path

from astropy.io import ascii
from astropy.table import MaskedColumn, QTable, Table

from sunpy_features.io.tables import plain, restore, text_rows, time_columns

# A line of the header, or a whole row. Given lines, astropy would drop those of a cell that are blank or start with #.
_RECORD = re.compile(r'#[^\r\n]*|(?:[^"\r\n]++|"[^"]*+"?)++')


def to_ecsv(table: Table, rows: int | None = None) -> str:
    """
    The text of an ECSV file.

    Parameters
    ----------
    table : `~astropy.table.Table`
    rows : `int`, optional
        How many rows the file will have, if more are to follow the table's own. The header records it, so that a loss
        of whole lines shows.
    """
    stored = plain(table)
    stored.meta["rows"] = len(table) if rows is None else rows
    stored.meta["time_columns"] = time_columns(table)
    masked = [name for name, column in stored.columns.items() if isinstance(column, MaskedColumn)]
    if masked_text := [name for name in masked if stored[name].dtype.kind == "U"]:
        stored.meta["masked_text"] = masked_text
    text = StringIO()
    stored[:0].write(text, format="ascii.ecsv")
    # astropy's own rows are slow to make, and it takes one that starts with # for a comment.
    return text.getvalue().replace("\r\n", "\n") + "".join(row + "\n" for row in text_rows(stored, " "))


def write_ecsv(table: Table, path: Path) -> None:
    """Write ``table`` to ``path``."""
    path.write_text(to_ecsv(table), encoding="utf-8", newline="")


def read_ecsv(path: Path) -> QTable:
    """Read the file that `write_ecsv` wrote to ``path``."""
    text = path.read_bytes().decode("utf-8-sig")
    if not text.endswith(("\n", "\r")):
        raise ValueError("its last line has no end")
    reader = ascii.get_reader(ascii.Ecsv, fill_values=[("", "0")])
    reader.data.splitter.process_val = None  # which would strip the spaces around a text
    table = reader.read(_RECORD.findall(text))
    if len(table) < (rows := table.meta.pop("rows", 0)):
        raise ValueError(f"it has {len(table)} of its {rows} rows; if you removed them, use astropy's QTable.read")
    return restore(table, table.meta.pop("time_columns", None), table.meta.pop("masked_text", ()))

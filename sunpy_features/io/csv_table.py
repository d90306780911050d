"""
Tables as CSV files, with headings such as ``area [uSH]``.

A CSV has no metadata, so two last columns carry, as JSON, what scores and statistics need of it. ``empty_frames`` has
the frames that have no rows, each on the first row of the next frame. ``view`` has the outlines of the row's frame, or
``disc``.
"""

import bisect
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, QTable, Table

from sunpy_features.core.errors import InputError
from sunpy_features.io import frames
from sunpy_features.io.spreadsheet import read_columns
from sunpy_features.io.tables import plain, quoted, text_rows, units_of

_WHOLE_DISC = "disc"


def write_csv(table: Table, path: Path) -> None:
    """Write ``table`` to ``path``."""
    times = frames.row_stamps(table)
    rows = zip(times, text_rows(plain(table), ","), strict=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(csv_lines(table, rows, times))


def csv_lines(table: Table, rows: Iterable[tuple[str, str]], times: Iterable[str]) -> Iterator[str]:
    """
    The lines of a CSV file.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Gives the headings and the metadata. Its rows are not used.
    rows : iterable of (`str`, `str`)
        Each row's time, and its text from `~sunpy_features.io.tables.text_rows`.
    times : iterable of `str`
        The times that occur in ``rows``.
    """
    units, views = units_of(table), table.meta.get("views")
    empty = _place_empty_frames(table.meta, times)
    has_empty_frames = bool(empty)
    headings = [f"{name} [{units[name]}]" if name in units else name for name in table.colnames]
    if has_empty_frames:
        headings.append("empty_frames")
    if views is not None:
        headings.append("view")
    yield ",".join(quoted(heading, ",") for heading in headings) + "\n"
    for time, text in rows:
        cells = [text]
        if has_empty_frames:
            cells.append(quoted(json.dumps(empty.pop(time)), ",") if time in empty else "")
        if views is not None:
            cells.append(quoted(json.dumps(views[time]), ",") if time in views else _WHOLE_DISC)
        yield ",".join(cells) + "\n"


def _place_empty_frames(meta: Mapping[str, Any], times: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The empty frames' times and outlines, by the time of the rows that are to carry them."""
    carriers = sorted(set(times) - {""})
    placed: dict[str, dict[str, Any]] = {}
    # A selection of rows empties further frames, which still count in a statistic.
    for time in sorted(set(meta.get("frames", [])) - set(carriers)) if carriers else []:
        carrier = carriers[min(bisect.bisect(carriers, time), len(carriers) - 1)]
        placed.setdefault(carrier, {})[time] = meta.get("views", {}).get(time, [])
    return placed


def read_csv(path: Path) -> QTable:
    """Read the file that `write_csv` wrote to ``path``, also after a spreadsheet has saved it again."""
    table = QTable()
    for heading, column in read_columns(path).items():
        name, bracket, unit = heading.removesuffix("]").rpartition(" [")
        if bracket and heading.endswith("]"):
            if isinstance(u.Unit(unit, parse_strict="silent"), u.UnrecognizedUnit):
                raise InputError(f"{path} has the heading {heading!r}, but {unit!r} is no unit. Mind its capitals.")
            table[name] = (MaskedColumn if np.ma.is_masked(column) else Column)(column, unit=unit)
        else:
            table[heading] = column
    if "time" in table.colnames:
        try:
            _restore_frames(table)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path} has {error.doc[:30]!r} under 'view' or 'empty_frames', which is not what was written there. "
                "Write the table again, or delete those columns."
            ) from error
    return table


def _restore_frames(table: QTable) -> None:
    """Move the two last columns back into the metadata."""
    empty = {}
    if "empty_frames" in table.colnames:
        for cell in filter(None, table["empty_frames"]):
            empty.update(json.loads(cell))
        table.remove_column("empty_frames")
    if "view" in table.colnames:
        cells = dict(zip(frames.row_stamps(table), table["view"].tolist(), strict=True))
        views = empty | {time: json.loads(cell) for time, cell in cells.items() if cell != _WHOLE_DISC}
        table.meta["views"] = {time: outlines for time, outlines in views.items() if outlines}
        table.remove_column("view")
    table.meta.update(frames.record_frames(list(empty), frames.row_times(table, missing_ok=True)))

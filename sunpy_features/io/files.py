"""Write and read results, in the format that a file's ending names."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import asdf
from asdf.tagged import get_tag
from astropy.table import QTable, Table, vstack

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.tracks import Tracks
from sunpy_features.io import frames, tables
from sunpy_features.io.atomic import atomic_path
from sunpy_features.io.csv_table import read_csv, write_csv
from sunpy_features.io.ecsv_table import read_ecsv, write_ecsv
from sunpy_features.io.extension import URI
from sunpy_features.io.fits_table import read_fits, write_fits

__all__ = ["concatenate", "read", "to_pandas", "write"]

TABLE_FORMATS = (".ecsv", ".fits", ".csv")
ASDF_KEY = "sunpy_features"

_TABLE_WRITERS = {".ecsv": write_ecsv, ".fits": write_fits, ".csv": write_csv}
_TABLE_READERS = {".ecsv": read_ecsv, ".fits": read_fits, ".csv": read_csv}

type Result = Catalogue | Tracks | Table | Sequence[Catalogue | Table]


def concatenate(results: Iterable[Catalogue | Table]) -> QTable:
    """
    Join catalogues, or their tables, into one table.

    Parameters
    ----------
    results : iterable of catalogues or `~astropy.table.Table`
        Such as one for each frame, or the tables of several archives.

    Returns
    -------
    `~astropy.table.QTable`
        Every row with its ``time``. A column that some lack is masked in their rows. ``meta`` lists all the frames,
        the empty ones too; see :doc:`/formats`.
    """
    parts, metas = [], []
    for result in [results] if isinstance(results, Catalogue | Table) else results:
        if not isinstance(result, Catalogue | Table):
            raise InputError(f"Expected catalogues or their tables, not {type(result).__name__}.")
        table = QTable(result, copy=False)
        metas.append(table.meta)
        table.meta = {}
        parts.append(table)
    if not parts:
        raise InputError("There are no catalogues, so there is no table. Give at least one, which may be empty.")
    joined = vstack(parts) if len(parts) > 1 else parts[0].copy()
    joined.meta = frames.merge_meta(metas)
    return joined


def write(result: Result, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """
    Write a result. The file appears whole or not at all.

    Parameters
    ----------
    result : catalogue, tracks, list of catalogues or `~astropy.table.Table`
    path : path-like
        Ending in ``.asdf``, which keeps everything; ``.ecsv``, ``.fits`` or ``.csv`` for the table, which for a list
        is that of `concatenate`;
        or ``.reg`` for a catalogue's outlines as DS9 regions, in the pixels of its own map.
    overwrite : `bool`, optional
        Whether to replace a file that exists.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (formats := _formats(result)):
        raise InputError(f"{type(result).__name__} can't be written as {path.name}. Use {' or '.join(formats)}.")
    with atomic_path(path, overwrite=overwrite) as draft:
        write_as(result, draft, suffix)


def write_as(result: Any, path: Path, suffix: str) -> None:
    """Write ``result`` straight to ``path``, in the format that ``suffix`` names."""
    if suffix == ".asdf":
        asdf.AsdfFile({ASDF_KEY: list(result) if isinstance(result, tuple) else result}).write_to(path)
    elif suffix == ".reg":
        path.write_text(_to_ds9(result), encoding="utf-8")
    else:
        _TABLE_WRITERS[suffix](_table_of(result), path)


def read(path: str | os.PathLike[str]) -> Any:
    """
    Read a result that this package wrote.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    catalogue, tracks, list of catalogues or `~astropy.table.QTable`
        From ``.asdf``, an object equal to the one written. From ``.ecsv``, ``.fits`` or ``.csv``, its table.

    Raises
    ------
    `~sunpy_features.InputError`
        If the file is damaged, comes from another program, or needs a newer version of this package.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".asdf", *TABLE_FORMATS):
        raise InputError(f"Can't read {path.name}. Give an .asdf, .ecsv, .fits or .csv file that this package wrote.")
    path.open("rb").close()  # a missing or forbidden file keeps its own error
    try:
        if suffix == ".asdf":
            return _read_asdf(path)
        return frames.upgrade(_TABLE_READERS[suffix](path))
    except InputError, MemoryError:
        raise
    except Exception as error:  # the parsers have no common base class for a bad file
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{path} is damaged, cut short, or not from sunpy-features ({cause}). Copy it or write it again."
        ) from error


def to_pandas(result: Result) -> Any:
    """
    Return a result's table as a `pandas.DataFrame`.

    Parameters
    ----------
    result : catalogue, tracks, list of catalogues or `~astropy.table.Table`

    Returns
    -------
    `pandas.DataFrame`
        With times in UTC. pandas has no units, so they are in ``attrs["units"]``, beside ``attrs["meta"]``.
    """
    table = _table_of(result)
    columns = tables.plain(table)
    frame = columns.to_pandas()
    frame = frame.astype(dict.fromkeys(tables.time_columns(table), "datetime64[ms]"))
    frame.attrs = {"units": tables.units_of(table), "meta": columns.meta}
    return frame


def _table_of(result: Result) -> Table:
    if isinstance(result, Table):
        return result
    return result.to_table() if isinstance(result, Catalogue | Tracks) else concatenate(result)


def _formats(result: object) -> tuple[str, ...]:
    if isinstance(result, Catalogue):
        return ".asdf", *TABLE_FORMATS, ".reg"
    if isinstance(result, Tracks):
        return ".asdf", *TABLE_FORMATS
    if isinstance(result, Table):
        return TABLE_FORMATS
    if isinstance(result, list | tuple) and all(isinstance(item, Catalogue) for item in result):
        return ".asdf", *TABLE_FORMATS
    if isinstance(result, list | tuple) and all(isinstance(item, Catalogue | Table) for item in result):
        return TABLE_FORMATS
    raise InputError(f"Expected a catalogue, a list of them, tracks or a table, not {type(result).__name__}.")


def _to_ds9(catalogue: Catalogue) -> str:
    return catalogue.to_pixel().serialize(format="ds9", precision=3) or "# Region file format: DS9\nimage\n"


def _read_asdf(path: Path) -> Any:
    options = {"ignore_unrecognized_tag": True, "ignore_missing_extensions": True, "validate_checksums": True}
    with asdf.open(path, memmap=False, lazy_tree=False, **options) as file:
        result = file.tree.get(ASDF_KEY)
    if result is None:
        raise InputError(
            f"{path} was not written by sunpy-features. If a result is inside a tree of your own, use asdf.open."
        )
    for item in result if isinstance(result, list) else [result]:
        if (get_tag(item) or "").startswith(URI):
            raise InputError(f"{path} has a newer format ({get_tag(item)}). Upgrade sunpy-features to read it.")
        if not isinstance(item, Catalogue | Tracks):
            raise ValueError(f"it holds a {type(item).__name__}")
    return result

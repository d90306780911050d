"""What NOAA's daily text products share: how they are distributed, and how they number regions."""

import datetime
import gzip
import os
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from sunpy_features.core.errors import InputError

type Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

#: The reports' own names. `datetime`'s follow the user's locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def report_texts(source: Paths, product: str) -> Iterator[tuple[str, str, bool]]:
    """
    Yield the name and text of each report in files, folders and tar archives, and whether an archive shows it whole.

    Parameters
    ----------
    source : path-like or list of path-like
    product : `str`
        Inside folders and archives, only files with this in their name are taken.
    """
    for item in [source] if isinstance(source, str | os.PathLike) else source:
        if not isinstance(item, str | os.PathLike):
            raise InputError(
                f"Expected file names or one table, not {type(item).__name__}s. Of Fido's, give one table."
            )
        path = Path(item).expanduser()
        if path.is_dir():
            found = [file for file in _files_below(path) if _is_product(file.name, product)]
            if not found:
                raise InputError(f"The folder {path} has no file with {product!r} in its name.")
            yield from report_texts(found, product)
        elif path.name.endswith((".tar", ".tar.gz", ".tgz")):
            yield from _archive_texts(path, product)
        else:
            yield str(path), _decode(path.read_bytes()), False


def full_number(number: int, day: datetime.date) -> int:
    """
    Restore the digit that the reports drop. Region 10000 came in June 2002, beside the last 99xx.

    Parameters
    ----------
    number : `int`
        A region's number, with four digits or five.
    day : `datetime.date`
        The date of the report.
    """
    number %= 10_000
    wrapped = day.year > 2002 or (day.year == 2002 and number < 5_000)
    return number + 10_000 * wrapped


def header_time(text: str, keyword: str) -> datetime.datetime | None:
    """
    Read a line such as ``:Created: 2011 Feb 18 0332 UT``.

    Parameters
    ----------
    text : `str`
    keyword : `str`
        The word between the colons.

    Returns
    -------
    `datetime.datetime` or `None`
        `None` if the text has no such line with a valid time.
    """
    line = re.search(rf":{keyword}:\s*(\d{{4}})\s+([a-z]{{3}})\s+(\d+)\s+(\d\d)(\d\d)", text, re.I)
    if line is None:
        return None
    year, month, day, hour, minute = line.groups()
    try:
        return datetime.datetime(int(year), MONTHS.index(month.title()) + 1, int(day), int(hour), int(minute))
    except ValueError:
        return None


def _archive_texts(path: Path, product: str) -> list[tuple[str, str, bool]]:
    try:
        with tarfile.open(path) as archive:
            texts = [
                (f"{path}:{member.name}", _decode(file.read()), True)
                for member in archive
                if _is_product(Path(member.name).name, product) and (file := archive.extractfile(member))
            ]
            if archive.fileobj:
                archive.fileobj.read(-1)  # gzip checks its checksum only at the very end
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The archive {path} is damaged or cut short. Download it again.") from error
    if not texts:
        raise InputError(f"The archive {path} has no file with {product!r} in its name.")
    return texts


def _files_below(folder: Path) -> list[Path]:
    """Linked folders are searched too, each once. An unreadable one raises, as its days would go missing."""

    def refuse(error: OSError) -> None:
        raise error

    files, searched = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        searched.add(Path(parent).resolve())
        folders[:] = [name for name in folders if Path(parent, name).resolve() not in searched]
        files += [Path(parent, name) for name in names]
    return sorted(files)


def _is_product(name: str, product: str) -> bool:
    return product.lower() in name.lower() and not name.startswith(".")


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")

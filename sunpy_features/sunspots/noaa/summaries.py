"""Read NOAA's Solar Region Summaries."""

import datetime
import re
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, QTable, Table

from sunpy_features.core.errors import InputError
from sunpy_features.core.units import uSH
from sunpy_features.io.frames import record_frames, row_times, time_column
from sunpy_features.sunspots.frame_tables import distinct_rows, frame_times
from sunpy_features.sunspots.noaa.files import MONTHS, Paths, full_number, header_time, report_texts

__all__ = ["read_srs"]

# The ":Issued:" line is when a copy was sent, which can be another day. This line has the summary's own date.
_DATE = re.compile(r"SRS\s+Number\s+\d+\s+Issued\s+at\s+\d+Z\s+on\s+(\d+)\s+([a-z]{3})[a-z]*\s+(\d{4})", re.I)
_SPOTTED = re.compile(r"Mag\s*Type(.*?)\bIA\.", re.I | re.S)
_ROW = re.compile(
    r"(?P<number>\d{4,5}) (?P<ns>[NS])(?P<lat>\d\d)(?P<ew>[EW])(?P<lon>\d{2,3}) (?P<lo>-?\d+) (?P<area>\d+)"
    r" (?P<z>[a-z]{1,3}) (?P<ll>\d+)(?: (?P<nn>\d+))?"
    r"(?: (?P<hale>alpha|beta(?:-gamma)?(?:-delta)?|gamma(?:-delta)?|delta))?",
    re.I,
)


class _Region(NamedTuple):
    number: int
    latitude: float
    longitude: float
    carrington_longitude: float
    area: float
    hale_class: str
    mcintosh: str
    length: float
    spot_count: int  # -1 where the summary has none


def read_srs(source: Paths | Table) -> QTable:
    """
    Read the spotted regions of NOAA's Solar Region Summaries.

    Parameters
    ----------
    source : path-like, list of path-like or `~astropy.table.Table`
        Text files, yearly ``.tar.gz`` archives or folders of either; or the table from
        `sunpy.io.special.srs.read_srs`. A table from this function is taken too: saved in any format,
        cut down, or stacked with others that overlap it.

    Returns
    -------
    `~astropy.table.QTable`
        A row for each region and day, in time order: ``time`` (00:00 UTC, when the position is valid),
        ``number`` (with all five digits), Stonyhurst ``latitude`` and ``longitude``, ``carrington_longitude``,
        ``area``, ``hale_class`` (such as ``"beta-gamma"``; empty where NOAA gave none), ``mcintosh``, ``length``
        and ``spot_count``. ``meta["days"]`` lists the date of every summary, spotless days included.
        Of two copies of one day's summary, the one sent later is kept.
    """
    if isinstance(source, Table):
        return _from_ours(source) if {"time", *_Region._fields} <= set(source.colnames) else _from_sunpy(source)
    days = {}
    for name, text, _ in sorted(report_texts(source, "SRS"), key=lambda report: _time_sent(report[1])):
        days.update(_parse(name, text))
    return _to_table(days)


def _time_sent(text: str) -> datetime.datetime:
    return header_time(text, "Issued") or datetime.datetime.min


def _date(name: str, heading: re.Match[str]) -> datetime.date:
    try:
        return datetime.date(int(heading[3]), MONTHS.index(heading[2].title()) + 1, int(heading[1]))
    except ValueError:
        raise InputError(f"{name}: {heading[0]!r} has no valid date. Correct the line.") from None


def _parse(name: str, text: str) -> dict[datetime.date, list[_Region]]:
    """The regions of each summary in a text, which may be several files joined."""
    headings = list(_DATE.finditer(text))
    if not headings:
        raise InputError(
            f"{name} is not a Solar Region Summary in plain text: it has no 'SRS Number ... Issued at ...' line. "
            "Give the file as NOAA distributes it, such as 20110215SRS.txt."
        )
    days = {}
    for heading, end in zip(headings, [other.start() for other in headings[1:]] + [len(text)], strict=True):
        day = _date(name, heading)
        section = _SPOTTED.search(text, heading.end(), end)
        if section is None:
            raise InputError(f"{name} is cut short: the list of regions of {day} has no end. Download it again.")
        lines = (" ".join(line.split()) for line in section[1].splitlines())
        days[day] = [_parse_row(name, line, day) for line in lines if line.lower() not in ("", "none")]
    return days


def _parse_row(name: str, line: str, day: datetime.date) -> _Region:
    row = _ROW.fullmatch(line)
    if row is None:
        raise InputError(
            f"{name}: can't read the region {line!r} of {day}. "
            "Correct the line to the form '1158 S21W14 036 0450 Ekc 12 36 Beta-Gamma'."
        )
    return _Region(
        number=full_number(int(row["number"]), day),
        latitude=int(row["lat"]) * (1 if row["ns"].upper() == "N" else -1),
        longitude=int(row["lon"]) * (1 if row["ew"].upper() == "W" else -1),
        carrington_longitude=int(row["lo"]) % 360,
        area=int(row["area"]),
        hale_class=(row["hale"] or "").lower(),
        mcintosh=row["z"].capitalize(),
        length=int(row["ll"]),
        spot_count=int(row["nn"] or -1),
    )


def _from_ours(table: Table) -> QTable:
    table = QTable(distinct_rows(table), copy=False)
    times = row_times(table)
    days = np.unique(frame_times(table).astype("datetime64[D]"))
    if table.meta.get("days") != days.astype(str).tolist():
        table.meta = table.meta | _record_days(days, times)
    return table[np.argsort(times, kind="stable")]


def _record_days(days: np.ndarray, times: np.ndarray) -> dict[str, list]:
    return {"days": days.astype(str).tolist(), **record_frames(days, times)}


def _from_sunpy(table: Table) -> QTable:
    heading = _DATE.search("\n".join(table.meta.get("header", [])))
    if heading is None or "Mag Type" not in table.colnames:
        raise InputError(
            "This table lacks columns of sunpy's read_srs and of ours. Give the summary's file name instead."
        )
    if len(_DATE.findall("\n".join(table.meta["header"]))) > 1:
        raise InputError("Stacked tables from sunpy don't say which day each row is from. Give the file names instead.")
    day = _date("The table", heading)
    regions = [
        _Region(
            number=full_number(int(row["Number"]), day),
            latitude=float(row["Latitude"].value),
            longitude=float(row["Longitude"].value),
            carrington_longitude=float(row["Carrington Longitude"].value) % 360,
            area=float(row["Area"].value),
            hale_class=row["Mag Type"].lower(),
            mcintosh=row["Z"].capitalize(),
            length=float(row["Longitudinal Extent"].value),
            spot_count=int(row["Number of Sunspots"]),
        )
        for row in QTable(table)
        if row["ID"] == "I"
    ]
    return _to_table({day: regions})


def _to_table(days: dict[datetime.date, list[_Region]]) -> QTable:
    dates = sorted(days)
    regions = [region for day in dates for region in days[day]]
    times = np.repeat(np.array(dates, dtype="datetime64[s]"), [len(days[day]) for day in dates])
    table = QTable({"time": time_column(times)}, meta=_record_days(np.array(dates, dtype="datetime64[D]"), times))
    for name, kind in _Region.__annotations__.items():
        table[name] = np.array([getattr(region, name) for region in regions], dtype=kind)
        if kind is float:
            table[name] = table[name] * (uSH if name == "area" else u.deg)
    table["spot_count"] = MaskedColumn(table["spot_count"], mask=table["spot_count"] < 0)
    return table

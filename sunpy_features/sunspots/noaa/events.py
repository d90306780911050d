"""Read X-ray flares from NOAA's event lists and from HEK results."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from sunpy.time import TimeRange, parse_time

import sunpy_features.core.masks  # noqa: F401  (a flare may lack its peak time)
from sunpy_features.core.errors import InputError
from sunpy_features.io.frames import time_column, utc_times
from sunpy_features.sunspots.noaa.files import Paths, full_number, header_time, report_texts

__all__ = ["read_flares"]

# SWPC multiplied the 1-8 Å flux of the satellites before GOES-16 by this factor, and stopped with GOES-16.
_OLD_SCALE = 0.7
# SWPC's lists have their last GOES-15 flare on 2 December 2019, and their first from GOES-16 on this day.
_FIRST_UNSCALED_DAY = np.datetime64("2019-12-13")
_FIRST_UNSCALED_SATELLITE = 16
_SCALE_NAME = "before GOES-16"
_CLASS_FLUX_EXPONENT = {"A": -8, "B": -7, "C": -6, "M": -5, "X": -4}  # W/m²

# SWPC pads every row to this width, so a shorter one with no line end has been cut.
_ROW_WIDTH = 80
_LIST_START = re.compile(r"(?=:Product:)", re.I)
_DATE = re.compile(r":Date:\s*(\d{4})\s+(\d\d)\s+(\d\d)", re.I)
_CLASS = re.compile(r"([ABCMX])(\d+(?:\.\d*)?)")
# A, B or U before a time means after, before or uncertain. The "+" marks the best of an event's reports.
_XRAY = re.compile(
    r"\d+ ?(?P<best>\+)? [ABU]?(?P<start>\d{4}) [ABU]?(?P<peak>\d{4}|/+) [ABU]?(?P<end>\d{4}|/+)"
    r" (?:G(?P<satellite>\d\d)|\S+) \S+ XRA 1-8A"
    rf" (?P<goes>{_CLASS.pattern})(?: \d\.\d+E[-+]?\d+| /+)?(?: (?P<number>\d{{4,5}}))?"
)
_EVENT = re.compile(r"^[ \t]*(\d+)[ \t+]+[ABU]?(\d{4})\s", re.M | re.I)
# Events are numbered in steps of 10, on from one day to the next, and the editors drop a few.
_SERIALS, _LONGEST_STEP = 10_000, 20
# How unlikely its silence must be for a list to count as cut, with a gap in those numbers and with no later list.
_LEAST_CHANCE, _LEAST_CHANCE_ALONE = 0.1, 0.003
_COLUMNS = ("start", "peak", "end", "goes_class", "flux", "number")
_HEK_COLUMNS = ("event_starttime", "fl_goescls", "ar_noaanum")
_DAY, _MINUTE = np.timedelta64(1, "D"), np.timedelta64(1, "m")


_Span = tuple[np.datetime64, np.datetime64]


class _List(NamedTuple):
    midnight: np.datetime64
    end: np.datetime64
    #: The serial number and the start, as HHMM, of every report of any kind of event.
    events: list[tuple[str, str]]
    #: Whether it is known to have all its rows.
    is_whole: bool


class _Flare(NamedTuple):
    start: np.datetime64
    peak: np.datetime64
    end: np.datetime64
    goes_class: str
    number: int  # 0 where no region is named
    satellite: int = 0  # which GOES, or 0 where the report doesn't say


def read_flares(source: Paths | Table, *, searched: TimeRange | None = None) -> QTable:
    """
    Read GOES X-ray flares.

    Parameters
    ----------
    source : path-like, list of path-like or `~astropy.table.Table`
        SWPC's edited event lists, as text files, yearly ``.tar.gz`` archives or folders of either; or the
        table of a HEK search for flares. A table from this function is taken too: saved in any format,
        cut down, or stacked with others that overlap it.
    searched : `~sunpy.time.TimeRange`, optional
        The time that a HEK search or a CSV file covers, which neither records. By default, a search covers the days
        from its first flare to its last, and a CSV file only the days that have a flare.

    Returns
    -------
    `~astropy.table.QTable`
        A row for each flare, in time order: ``start``, ``peak``, ``end``, ``goes_class``, peak ``flux``, and the
        five-digit ``number`` of its region. What a report lacks is masked. A flare reported twice appears once.
        ``meta["days"]`` lists the days that the reports cover whole, quiet ones included, and
        ``meta["partial_days"]`` the start and end of what they cover of others.

    Notes
    -----
    Before GOES-16, which took over in December 2019, SWPC multiplied the flux by 0.7. ``goes_class`` is as reported,
    and ``flux`` is always on that older scale: an M1.0 of 2024 has 7e-6 W/m².

    References
    ----------
    NOAA's readme for the GOES 13-15 X-ray data, as given by https://github.com/sunpy/sunpy/issues/4376.
    """
    if isinstance(source, Table):
        is_ours = set(_COLUMNS) <= set(source.colnames)
        return _distinct(_from_ours(source, searched) if is_ours else _from_hek(source, searched))
    flares: list[_Flare] = []
    lists: list[_List] = []
    for name, text, is_whole in report_texts(source, "events"):
        for day, created, body in _daily_lists(name, text):
            flares += _parse_day(name, day, body)
            # The list of the current day grows until midnight.
            midnight = np.datetime64(day, "s")
            end = min(midnight + _DAY, np.datetime64(created or datetime.datetime.max, "s"))
            lists.append(_List(midnight, end, _EVENT.findall(body), is_whole))
    by_day = {each.midnight: each for each in lists}
    return _distinct(_to_table(flares, _coverage([(each.midnight, _covered_until(each, by_day)) for each in lists])))


def _covered_until(today: _List, by_day: dict[np.datetime64, _List]) -> np.datetime64:
    """The end of the day, or the last event of a list that seems to have lost rows. Lists have no closing line."""
    midnight, end, events, is_whole = today
    serials = {int(serial) for serial, _ in events}
    if is_whole or len(serials) < 2 or end <= midnight:  # one event shows no rate
        return end
    last = min(end, _clock(midnight, max(start for _, start in events)))
    # If events came at random, this is the chance that all of them would be so early.
    chance = ((last + _MINUTE - midnight) / (end - midnight)) ** len(serials)
    following = by_day.get(midnight + _DAY)
    while following is not None and not following.events:
        following = by_day.get(following.midnight + _DAY)
    if following is None:
        return last if chance < _LEAST_CHANCE_ALONE else end
    step = min((int(later) - serial) % _SERIALS for later, _ in following.events for serial in serials)
    return last if chance < _LEAST_CHANCE and step > _LONGEST_STEP else end


def _daily_lists(name: str, text: str) -> Iterator[tuple[datetime.date, datetime.datetime | None, str]]:
    """The date, the time of writing and the rows of each list in a text, which may be several files joined."""
    for file in _LIST_START.split(text):
        if not _DATE.search(file) and (file == text or _LIST_START.match(file)):
            raise InputError(
                f"{name} is not an SWPC event list in plain text, or is cut short: it has no ':Date: YYYY MM DD' "
                "line. Give the file as NOAA distributes it, such as 20110215events.txt."
            )
        header, *parts = _DATE.split(file)
        for start in range(0, len(parts), 4):
            year, month, day, body = parts[start : start + 4]
            try:
                date = datetime.date(int(year), int(month), int(day))
            except ValueError:
                raise InputError(f"{name}: ':Date: {year} {month} {day}' is not a date. Correct the line.") from None
            yield date, header_time(header, "Created") if start == 0 else None, body


def _parse_day(name: str, day: datetime.date, body: str) -> list[_Flare]:
    lines = [" ".join(line.split()) for line in body.upper().splitlines()]
    rows = [line for line in lines if line and not line.startswith(("#", ":"))]
    # A list has no closing line, but even a quiet day has one row, which says so.
    unended = re.split("[\r\n]", body)[-1]
    if not rows or (0 < len(unended) < _ROW_WIDTH and unended.strip().upper() != "NO EVENT REPORTS."):
        raise InputError(f"{name} is cut short in the events of {day}, so flares may be missing. Download it again.")
    flares = []
    for line in sorted((line for line in rows if "XRA" in line), key=lambda line: "+" not in line[:7]):
        row = _XRAY.fullmatch(line)
        if row is None:
            raise InputError(
                f"{name}: can't read the flare {line!r} of {day}. "
                "Correct the line to the form '6880 + 0144 0156 0206 G15 5 XRA 1-8A X2.2 1.6E-01 1158'."
            )
        start, peak, end = (_clock(day, row[key]) for key in ("start", "peak", "end"))
        # A list's day is that of the start, so a clock time far before the start is past midnight.
        peak, end = (time + _DAY if start - time > np.timedelta64(1, "h") else time for time in (peak, end))
        number = _region(int(row["number"] or 0), day)
        flares.append(_Flare(start, peak, end, row["goes"], number, int(row["satellite"] or 0)))
    return flares


def _clock(day: datetime.date | np.datetime64, hhmm: str) -> np.datetime64:
    if not hhmm.isdigit():
        return np.datetime64("NaT", "s")
    return np.datetime64(str(day), "s") + np.timedelta64(60 * int(hhmm[:2]) + int(hhmm[2:]), "m")


def _region(number: int, day: datetime.date) -> int:
    return full_number(number, day) if number > 0 else 0


def _from_ours(table: Table, searched: TimeRange | None) -> QTable:
    table = QTable(table)
    start = utc_times(table["start"])
    if searched is not None:
        table.meta |= _coverage([_span(searched)])
    elif "days" not in table.meta:
        table.meta["days"] = start.astype("datetime64[D]").astype(str).tolist()
    table.meta["days"] = sorted(set(table.meta["days"]))
    if "flux_scale" not in table.meta:
        table["flux"] = [_flux(*flare) for flare in zip(table["goes_class"], start, strict=True)] * (u.W / u.m**2)
        table.meta["flux_scale"] = _SCALE_NAME
    return table


def _from_hek(table: Table, searched: TimeRange | None) -> QTable:
    # From version 7.1, Fido gives an empty table for a search that failed. Copies keep the error in their metadata.
    if errors := getattr(table, "errors", None) or table.meta.get("__attributes__", {}).get("errors"):
        raise InputError(f"The HEK search failed ({errors}), so its table lacks flares. Search again.")
    if (len(table) or table.colnames) and (missing := [name for name in _HEK_COLUMNS if name not in table.colnames]):
        raise InputError(f"This is neither read_flares' table nor the HEK's of flares: it lacks {', '.join(missing)}.")
    rows = [row for row in table if _CLASS.fullmatch(str(row["fl_goescls"]).strip().upper())]
    # The HEK holds each flare once for every method that saw it, with times that differ by minutes.
    methods = {str(row["frm_name"]) for row in rows} if "frm_name" in table.colnames else set()
    if "SWPC" in methods:
        rows = [row for row in rows if row["frm_name"] == "SWPC"]
    elif len(methods) > 1:
        raise InputError(
            f"This HEK table lists the same flares by several methods ({', '.join(sorted(methods))}). "
            "Keep the rows of one 'frm_name'."
        )
    if len(table) and not rows:
        raise InputError("No flare in this HEK table has a GOES class. Search with a.hek.FRM.Name == 'SWPC'.")
    flares = []
    for row in rows:
        start, peak, end = (_hek_time(row.get(f"event_{key}time")) for key in ("start", "peak", "end"))
        number = row["ar_noaanum"]
        number = 0 if number is None or np.ma.is_masked(number) or np.isnan(float(number)) else int(number)
        if np.isnat(start):
            raise InputError(f"A {row['fl_goescls']} flare in this HEK table has no start time. Remove its row.")
        goes_class = str(row["fl_goescls"]).strip().upper()
        flares.append(_Flare(start, peak, end, goes_class, _region(number, start.astype(datetime.datetime).date())))
    if searched is not None:
        return _to_table(flares, _coverage([_span(searched)]))
    days = [flare.start.astype("datetime64[D]") for flare in flares]
    return _to_table(flares, _coverage([(min(days), max(days) + _DAY)] if days else []))


def _hek_time(value: object) -> np.datetime64:
    if value is None or np.any(getattr(value, "mask", False)) or str(value) == "":
        return np.datetime64("NaT", "s")
    return parse_time(value).utc.datetime64.astype("datetime64[s]")


def _span(searched: TimeRange) -> _Span:
    """Flares are timed to the minute, so a search that ends at 23:59 covers its last day whole."""
    first, last = utc_times(Time([searched.start, searched.end])).astype("datetime64[m]")
    return first, last + _MINUTE


def _coverage(spans: list[_Span]) -> dict[str, list]:
    """Divide the times that the reports cover into whole days and parts of days."""
    days, partial = set(), []
    for begin, end in spans:
        for day in np.arange(begin.astype("datetime64[D]"), end.astype("datetime64[D]") + _DAY, _DAY):
            first, last = max(begin, day), min(end, day + _DAY)
            if last - first == _DAY:
                days.add(str(day))
            elif last > first:
                partial.append([str(time.astype("datetime64[s]")) for time in (first, last)])
    return {"days": sorted(days), "partial_days": partial}


def _flux(goes_class: str, start: np.datetime64, satellite: int = 0) -> float:
    """A class as W/m², on the scale of the satellites before GOES-16."""
    flux = float(f"{goes_class[1:]}e{_CLASS_FLUX_EXPONENT[goes_class[0]]}")
    unscaled = satellite >= _FIRST_UNSCALED_SATELLITE if satellite else start >= _FIRST_UNSCALED_DAY
    return flux * _OLD_SCALE if unscaled else flux


def _to_table(flares: list[_Flare], coverage: dict[str, list]) -> QTable:
    table = QTable(meta=coverage | {"flux_scale": _SCALE_NAME})
    for name in ("start", "peak", "end"):
        table[name] = time_column(np.array([getattr(flare, name) for flare in flares], dtype="datetime64[s]"))
    table["goes_class"] = np.array([flare.goes_class for flare in flares], dtype=str)
    table["flux"] = [_flux(flare.goes_class, flare.start, flare.satellite) for flare in flares] * (u.W / u.m**2)
    table["number"] = np.array([flare.number for flare in flares], dtype=int)
    return table


def _distinct(reports: QTable) -> QTable:
    """Keep the first report of each flare, in time order, with the region that any of its reports names."""
    keys = np.stack([utc_times(reports[name]).astype(np.int64) for name in ("start", "peak")], axis=1)
    _, first, flare = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    reported = np.asarray(np.ma.filled(reports["number"], 0), dtype=int)
    named = np.zeros(len(first), dtype=int)
    np.maximum.at(named, flare.ravel(), reported)
    numbers = np.where(reported[first] > 0, reported[first], named)
    table = reports[first]
    table["number"] = MaskedColumn(numbers, mask=numbers == 0)
    return table

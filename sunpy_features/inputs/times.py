"""The time of an observation, from wherever its header keeps it."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import astropy.units as u
from astropy.time import Time
from sunpy.map.sources import GONGMagnetogramMap
from sunpy.time import is_time, parse_time

from sunpy_features.core.geometry.grid import assumptions
from sunpy_features.inputs.keywords import Header, assuming, source_class

__all__ = [
    "NOMINAL_DATE",
    "at_time",
    "has_date",
    "header_time",
    "is_whole",
    "settle_dates",
    "time_on_axis",
    "time_stamp",
    "without_dates",
]

#: What stands in for the date of an image that has none.
NOMINAL_DATE = "2000-01-01T12:00:00"

_DATE_KEYS = re.compile(r"date([-_].*|ref)|time[-_](obs|beg|end)|timesys|t_(obs|rec)|m?jd(-\w+|ref[if]?)")
#: In the order in which sunpy prefers them. Its classes for SDO put T_OBS first, and the others ignore it.
_READ_BY_SUNPY = ("date-avg", "date-obs", "date_obs", "date-beg", "date-end")
# DRMS, JSOC's database, spells a hyphen as two underscores.
_OTHER_DATES = ("date__obs", "date_d$obs", "date_avg", "date_beg", "t_obs", "t_rec")
_STANDARD = re.compile(r"(19|20)\d\d(-\d\d-\d\dT|\.\d\d\.\d\d_)\d\d:\d\d:[0-5]\d(\.\d+)?(_TAI)?")
_CLOCK = re.compile(r"(?i)(?!.*[ap]m)\d\d?:\d\d(:\d\d(\.\d+)?)?")  # of 24 hours
# Earlier dates are the zeros of clocks: 1858 for the modified Julian date, and -4712 for JSOC's missing time.
_FIRST_YEAR = 1870
_UNIX_EPOCH = "1970-01-01T00:00:00"
_MILLENNIUM = re.compile(r"^2000-01-01T00:00:00\.?0*$")  # a real day, but at a time that software makes up
_GPS_BEHIND_TAI = 19 * u.s
_LONGEST_EXPOSURE = 60 * u.s
_LEAST_SINCE_MIDNIGHT = 1 * u.hour  # an axis that starts sooner is likelier to count from its first frame


def is_whole(stamp: str) -> bool:
    """Whether a date has its time of day."""
    return bool(re.search(r":|\dT\d", stamp))


def has_date(header: Header) -> bool:
    """Whether a header from `settle_dates` has a date. It is far quicker than to parse one."""
    return any(key in header for key in _READ_BY_SUNPY)


def without_dates(header: Header) -> Header:
    """A copy of a header that says nothing of when it was taken."""
    return {key: value for key, value in header.items() if not _DATE_KEYS.fullmatch(key)}


def at_time(header: Header, time: Time) -> Header:
    """A copy of a header, with another time in place of all its own."""
    return without_dates(header) | {"date-obs": Time(time.utc, precision=6).isot}


def settle_dates(header: Header) -> Header:
    """
    Leave a header with only such dates as sunpy reads rightly.

    Parameters
    ----------
    header : `dict`

    Returns
    -------
    `dict`
        A copy. If only the day is known, its time of day is listed as assumed. If not even that, it has no date.
    """
    if "time-obs" in header and "date-obs" in header and source_class(header) is GONGMagnetogramMap:
        return header  # the class puts the two together, and knows that they are by the GPS clock
    clock = str(header.get("timesys", "utc")).lower()
    scale = "tai" if clock == "gps" else clock if clock in Time.SCALES else "utc"
    stamps = {key: _read(header.get(key), scale, iso=key in _READ_BY_SUNPY) for key in (*_READ_BY_SUNPY, *_OTHER_DATES)}
    found = {key: stamp for key, stamp in stamps.items() if stamp}
    of_day = _CLOCK.match(str(header.get("time-obs", header.get("time_obs", header.get("ut")))).strip())
    if of_day or header.get("mjd-obs", 0) % 1:  # a program that tidies dates gives a bare day the time 00:00
        found = {key: re.sub(r"T00:00:00\.?0*$", "", stamp) for key, stamp in found.items()}
    days = [stamp for stamp in found.values() if not is_whole(stamp)]
    found = {key: stamp for key, stamp in found.items() if is_whole(stamp)}
    dates = {key: found[key] for key in _READ_BY_SUNPY if key in found}

    if not dates:
        others = [_read(f"{day}T{of_day[0]}", scale) for day in days if of_day]
        others += [_read(found[key], scale, iso=True) for key in _OTHER_DATES if key in found]
        others += [_from_mjd(header[key], scale) for key in ("mjd-avg", "mjd-obs", "mjd-beg") if key in header]
        best = max(filter(None, [*others, *days]), key=is_whole, default=None)
        if best is not None and not is_whole(best):
            header, best = assuming(header, "time of day"), f"{best}T00:00:00"
        dates = {} if best is None else {"date-obs": best}
    elif _starts_data_set(dates):
        del dates["date-obs"]
    if clock == "gps":
        dates = {key: (Time(stamp, scale="tai") + _GPS_BEHIND_TAI).isot for key, stamp in dates.items()}
    if scale != "utc":  # not all of sunpy's classes heed TIMESYS
        dates = {key: Time(stamp, scale=scale).utc.isot for key, stamp in dates.items()}
        found = {key: stamp for key, stamp in found.items() if "TAI" in stamp}
    return without_dates(header) | dates | {key: header[key] for key in ("t_obs", "t_rec") if key in found}


def _starts_data_set(dates: dict[str, str]) -> bool:
    """Whether DATE-OBS, which sunpy would take, is the start of a whole run, as the SST's pipeline writes it."""
    if "date-avg" in dates or not {"date-obs", "date-beg"} <= dates.keys():
        return False
    return bool(Time(dates["date-beg"]) - Time(dates["date-obs"]) > _LONGEST_EXPOSURE)


def _read(value: object, scale: str, iso: bool = False) -> str | None:
    """A date in ISO form, or in JSOC's unless ``iso`` is set; `None` if it is no date, or a clock's zero."""
    if not isinstance(value, str) or value.startswith(_UNIX_EPOCH):
        return None
    text = _MILLENNIUM.sub(NOMINAL_DATE[:10], value.strip().removesuffix("Z"))
    if _STANDARD.fullmatch(text):
        try:
            datetime(*map(int, re.findall(r"\d+", text)[:6]))  # type: ignore[arg-type]
        except ValueError:
            return None
        if not (iso and "_" in text):
            return text
    # SolarSoft writes a day with no time in this form. One such GONG image of 2014 has its spots as they were at noon.
    text = re.sub(r"^(\d\d-[A-Za-z]{3}-\d{4}) 00:00:00\.0+$", r"\1", text)
    if old := re.fullmatch(r"(\d\d)/(\d\d)/([7-9]\d)", text):  # the FITS standard's form, used until 1999
        text = f"19{old[3]}-{old[2]}-{old[1]}"
    elif re.fullmatch(r"\d{4}-\d\d-\d\d[T ][\d:.]+[+-]\d\d:\d\d", text):
        text = datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None).isoformat()
    year = re.search(r"-?\d{4}" if text[:1] == "-" else r"\d{4}", text)
    if year is None or int(year[0]) < _FIRST_YEAR or not is_time(text):
        return None
    time = getattr(parse_time(text, scale="tai" if "TAI" in text else scale), scale)
    return time.isot if is_whole(text) else time.isot[:10]


def _from_mjd(mjd: float, scale: str) -> str | None:
    if mjd < Time(f"{_FIRST_YEAR}-01-01", scale="tai").mjd:
        return None
    stamp = Time(mjd, format="mjd", scale=scale).isot
    return stamp if mjd % 1 else stamp[:10]  # wcslib makes a whole number from a date with no time


def header_time(header: Header, order: tuple[str, ...] = _READ_BY_SUNPY) -> Time | None:
    """
    The time in a header, to within an exposure.

    Parameters
    ----------
    header : `dict`
        From `settle_dates`.
    order : `tuple` of `str`, optional
        The keywords to try.
    """
    stamp = next((header[key] for key in order if key in header), None)
    return None if stamp is None else _parse(stamp)


@lru_cache(maxsize=16)  # several checks of one header ask for its time
def _parse(stamp: str) -> Time:
    return parse_time(stamp, scale="tai" if "TAI" in stamp else "utc").utc


def time_stamp(header: Header) -> str | None:
    """The time in a file's own ``header`` as ISO text, by which images are compared; `None` if it has none."""
    time = header_time(settle_dates(header))
    return None if time is None else time.isot


def time_on_axis(header: Header, axis: int, offset: u.Quantity) -> tuple[Time, list[str]]:
    """
    The time that a coordinate on a FITS time axis stands for.

    Parameters
    ----------
    header : `dict`
    axis : `int`
        The number of the axis, from 1.
    offset : `~astropy.units.Quantity`
        The coordinate.

    Returns
    -------
    time : `~astropy.time.Time`
    assumed : `list` of `str`
        ``"date"`` or ``"time of day"``, if the header doesn't give it. The intervals between frames are still right.

    References
    ----------
    Rots et al. (2015), the FITS standard for time, as given by `astropy.wcs`.
    """
    name = str(header[f"ctype{axis}"]).split("-")[0].lower()
    clock = {"timesys": name if name in (*Time.SCALES, "gps") else header.get("timesys", "utc")}
    mjd = header.get("mjdref", header.get("mjdrefi", 0) + header.get("mjdreff", 0))
    stated = {"date-obs": header.get("dateref"), "mjd-obs": mjd or header.get("jdref", 0) - 2_400_000.5}
    if (origin := header_time(settle_dates(stated | clock))) is not None:
        return origin + offset, []
    if stamp := _from_mjd(offset.to_value(u.day), "utc"):  # the standard's default origin, which is seldom meant
        return Time(stamp), []
    header = settle_dates(header)
    start = header_time(header, ("date-beg", "date-obs", "date_obs", "date-avg"))
    if start is None:
        return Time(NOMINAL_DATE) + offset, ["date"]
    # With no origin, an axis counts either from the first frame or from midnight.
    is_tabulated = str(header[f"ctype{axis}"]).endswith("-TAB")
    reference = offset if is_tabulated else header.get(f"crval{axis}", 0) * offset.unit
    if "time of day" in assumptions(header):
        return start + offset, ["time of day"] if reference < _LEAST_SINCE_MIDNIGHT else []
    midnight = Time(start.isot[:10])
    return (midnight if abs(midnight + reference - start) < abs(reference) else start) + offset, []

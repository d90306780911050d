"""One frame of a region report, as text in the layout of NOAA's Solar Region Summary."""

import datetime
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from sunpy.time import parse_time

from sunpy_features.core.errors import InputError
from sunpy_features.core.units import uSH
from sunpy_features.io.frames import row_times, utc_times
from sunpy_features.sunspots.frame_tables import distinct_rows, selected_frames
from sunpy_features.sunspots.noaa.files import MONTHS
from sunpy_features.sunspots.report.table import NOTICE

__all__ = ["region_listing"]


def region_listing(report: Table, time: Any = None) -> str:
    """
    List one frame's groups in the layout of NOAA's Solar Region Summary, under a heading that says it is not NOAA's.

    Parameters
    ----------
    report : `~astropy.table.Table`
        From `region_report`.
    time : time-like, optional
        The last frame at or before this time is listed. By default, the last of all.

    Returns
    -------
    `str`
        Dashes stand for what a group lacks. The areas are ours, which are larger than NOAA's would be.
    """
    frame, rows = one_frame(report, time)
    when = frame.astype(datetime.datetime)
    lines = [
        ":Product: sunpy-features region listing",
        f":Observed: {when.year} {MONTHS[when.month - 1]} {when:%d %H%M} UTC",
        "# This is not NOAA's Solar Region Summary; it only follows that layout.",
        f"# {NOTICE}",
        "#",
        f"I.  Regions with Sunspots.  Locations Valid at {when:%d/%H%M}Z",
        "Nmbr Location  Lo  Area  Z   LL   NN Mag Type",
        *([_line(row) for row in rows] or ["None"]),
    ]
    return "\n".join(lines) + "\n"


def one_frame(report: Table, time: Any) -> tuple[np.datetime64, QTable]:
    """
    One frame's time, and its rows: those with a number in order, then the rest from the largest down.

    Parameters
    ----------
    report, time
        As in `region_listing`.
    """
    if missing := {"number", "track", "location", "flare_c"} - set(getattr(report, "colnames", ())):
        raise InputError(f"The table lacks {sorted(missing)}. Give one from region_report.")
    frames = selected_frames(report)[0]
    frames = frames[frames <= as_limit(time)]
    if len(frames) == 0:
        raise InputError(f"The report has no frame at or before {time}. Give a later time.")
    rows = QTable(distinct_rows(report[row_times(report) == frames[-1]]))
    numbers = np.ma.filled(rows["number"], 0)
    return frames[-1], rows[np.lexsort((-rows["area"].value, numbers, numbers == 0))]


def as_limit(time: Any) -> np.datetime64:
    """
    The latest time that a frame may have to be shown.

    Parameters
    ----------
    time : time-like or `None`
        As in `region_listing`.
    """
    if time is None:
        return np.datetime64("9999", "ms")
    try:
        return utc_times(parse_time(time)).flat[0]
    except ValueError:
        raise InputError(f"{time!r} is not a time. Write it like 2014-10-22T12:00.") from None


def _line(row: Any) -> str:
    number = "----" if np.ma.is_masked(row["number"]) else f"{row['number'] % 10_000:04}"
    longitude = round(row["carrington_lon"].to_value(u.deg)) % 360
    mcintosh, hale_class = row.get("mcintosh") or "---", str(row.get("hale_class") or "---").title()
    spots = f"{row['spot_count']:02}"
    return (
        f"{number} {row['location']}   {longitude:03}  {row['area'].to_value(uSH):04.0f} {mcintosh}  "
        f"{row['length'].to_value(u.deg):02.0f}  {spots:>3} {hale_class}"
    )

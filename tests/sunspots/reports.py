"""Made-up reports in NOAA's layouts, and made-up tables of groups."""

import astropy.units as u
import numpy as np
from astropy.table import QTable

from sunpy_features import uSH
from sunpy_features.io.frames import record_frames, time_column

ROWS = ("2001 N19W43   065  0040 Dso  08   09 Beta", "2002 S21E14   036  0450 Ekc  12   36 Beta-Gamma")


def summary(rows=ROWS, date="02 Jan 2014", sent="0030"):
    """A made-up summary in NOAA's layout."""
    day, month, year = date.split()
    return "\n".join(
        [
            ":Product: SRS.txt",
            f":Issued: {year} {month} {day} {sent} UTC",
            f"SRS Number 2 Issued at 0030Z on {date}",
            "I.  Regions with Sunspots.  Locations Valid at 01/2400Z",
            "Nmbr Location  Lo  Area  Z   LL   NN Mag Type",
            *(rows or ["None"]),
            "IA. H-alpha Plages without Spots.  Locations Valid at 01/2400Z Jan",
            "Nmbr  Location  Lo",
            "1999  S21W49   072",
            "II. Regions Due to Return 02 Jan to 04 Jan",
            "Nmbr Lat    Lo",
            "None\n",
        ]
    )


def groups_table(*rows, start="2014-01-02"):
    """A table of groups, each (hours after the start, lon, lat, area, length, Mount Wilson class), on full discs."""
    hours, lon, lat, area, length, classes = map(np.array, zip(*rows, strict=True))
    times = np.datetime64(start, "ms") + (hours * 3_600_000).astype("timedelta64[ms]")
    columns = {
        "time": time_column(times),
        "id": np.arange(len(rows)) + 1,
        "hale_class": classes,
        "lon": lon * u.deg,
        "lat": lat * u.deg,
        "area": area * uSH,
        "length": length * u.deg,
        "spot_count": np.full(len(rows), 3),
        "flags": np.where(np.abs(lon) > 70, "near_limb", ""),
    }
    return QTable(columns, meta=record_frames(np.unique(times), times) | {"views": {}})

"""NOAA's regions in the data folder that models are fitted on and scored against."""

import datetime
import re
from collections.abc import Iterable
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table

from sunpy_features.core.units import uSH
from sunpy_features.io.frames import time_column
from sunpy_features.sunspots.noaa.files import full_number
from sunpy_features.sunspots.noaa.summaries import read_srs

__all__ = ["read_region_list"]

_LOCATION = re.compile(r"([NS])(\d+)([EW])(\d+)")


def read_region_list(data: Path, years: Iterable[int]) -> QTable:
    """
    Read whole years of NOAA's summaries.

    Parameters
    ----------
    data : `pathlib.Path`
        The data folder. It holds the list ``noaa/regions_1996_2026.csv`` or, in its place, NOAA's own archive of each
        year, ``noaa/YYYY_SRS.tar.gz``.
    years : iterable of `int`

    Returns
    -------
    `~astropy.table.QTable`
        As from `~sunpy_features.sunspots.read_srs`.
    """
    years, listed = list(years), data / "noaa" / "regions_1996_2026.csv"
    if not listed.exists():
        return read_srs([data / "noaa" / f"{year}_SRS.tar.gz" for year in years])
    rows = Table.read(listed, format="ascii.csv", encoding="utf-8-sig").filled()
    rows = rows[np.isin(np.array(rows["date"], dtype="U4").astype(int), years)]
    places = np.array([_LOCATION.findall(text)[0] for text in rows["location"]])
    days = np.concatenate([np.arange(f"{year}", f"{year + 1}", dtype="datetime64[D]") for year in years])
    dates = map(datetime.date.fromisoformat, rows["date"].tolist())
    columns = {
        "time": time_column(np.array(rows["date"], dtype="datetime64[s]")),
        "number": list(map(full_number, rows["noaa_number"].tolist(), dates, strict=True)),
        "latitude": np.where(places[:, 0] == "N", 1, -1) * places[:, 1].astype(float) * u.deg,
        "longitude": np.where(places[:, 2] == "W", 1, -1) * places[:, 3].astype(float) * u.deg,
        "carrington_longitude": np.array(rows["lo"], dtype=float) * u.deg,
        "area": np.array(rows["area"], dtype=float) * uSH,
        "hale_class": [name.lower() for name in rows["mag_type_raw"]],
        "mcintosh": [name.capitalize() for name in rows["z_class"]],
        "length": np.array(rows["ll"], dtype=float) * u.deg,
        "spot_count": rows["nn"],
    }
    return QTable(columns, meta={"days": days.astype(str).tolist(), "row_counts": [len(rows)]})

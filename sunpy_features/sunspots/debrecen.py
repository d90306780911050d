"""
The spot lists of the Debrecen Photoheliographic Data, with NOAA's classes, and the years that may be trained on.

The lists give real layouts of sunspot groups, without pixels or polarities. They are read from the data folder that
:doc:`/sources` describes. Angles are in degrees, and areas in millionths of the hemisphere, corrected for
foreshortening.

References
----------
Baranyi, Győri and Ludmány (2016), and Győri et al. (2017), as given by the notes that come with the lists.
"""

import datetime
import string
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.io.frames import row_times
from sunpy_features.sunspots.noaa.region_list import read_region_list

__all__ = [
    "TRAINING_YEARS",
    "UNSEEN_YEARS",
    "Group",
    "NoaaRegion",
    "Observation",
    "is_training_day",
    "read_noaa_regions",
    "read_observations",
    "training_observations",
    "unseen_observations",
]

#: The years on which models are fitted, less the weeks around October 2014.
TRAINING_YEARS = (1999, 2000, 2011, 2012, 2013, 2014)
#: The years that are kept for scoring, one from each cycle. Real images of both are scored too.
UNSEEN_YEARS = (2002, 2015)
# The package is scored on October 2014. Two weeks on each side take out the whole passage of that month's regions.
_SCORED_FROM, _SCORED_TO = datetime.date(2014, 9, 17), datetime.date(2014, 11, 14)

_COLUMNS = [
    ("code", "U1"),
    *((name, int) for name in ("year", "month", "day", "hour", "minute", "second")),
    ("group", "U8"),
    ("spot", int),
    *((name, float) for name in ("projected_umbra", "projected_area", "umbra_area", "area")),
    *((name, float) for name in ("lat", "carrington_lon", "lon", "position_angle", "centre_distance")),
]
# No penumbra is this wide, in degrees: a row that claims to share one from further off is misnumbered.
_WIDEST_SPOT = 20


class NoaaRegion(NamedTuple):
    """NOAA's summary of a region on one day: its Mount Wilson and McIntosh classes, area, length and spot count."""

    hale_class: str
    mcintosh: str
    area: float
    length: float
    n_spots: int


@dataclass(frozen=True)
class Group:
    """
    A group at one time. Each array has one element for each row of the list, which is an umbra or a spot without one.

    Attributes
    ----------
    name : `str`
        NOAA's number, with a letter if NOAA didn't number the group or Debrecen split it off: ``"12190m"``.
    lon, lat : `numpy.ndarray`
        The Stonyhurst position of the umbra, or of the spot if it has none.
    area, umbra_area : `numpy.ndarray`
        The whole spot's area and the umbra's. A shared one stands in one row, and is 0 in the others, so both can be
        summed. They are rounded to whole numbers, so the faintest pores have 0 too.
    penumbra, umbra : `numpy.ndarray`
        The index of the row that holds this row's ``area`` and ``umbra_area``. Rows of one ``penumbra`` are one spot.
    noaa : `NoaaRegion` or `None`
        The summary of the next day, which was compiled from this day's observations. A lettered group has none.
    """

    name: str
    lon: np.ndarray
    lat: np.ndarray
    area: np.ndarray
    umbra_area: np.ndarray
    penumbra: np.ndarray
    umbra: np.ndarray
    noaa: NoaaRegion | None

    @property
    def number(self) -> int:
        """The name without its letter."""
        return int(self.name.rstrip(string.ascii_lowercase))

    @property
    def lettered(self) -> bool:
        """Whether the name ends in a letter."""
        return not self.name.isdigit()

    def whole_spots(self) -> np.ndarray:
        """
        Join the rows that share a penumbra.

        Returns
        -------
        `numpy.ndarray`
            Four rows: each spot's longitude, latitude, area and umbral area. A spot lies at the mean of its umbrae.
        """
        spot = np.unique(self.penumbra, return_inverse=True)[1]
        weight = self.umbra_area + 0.5  # the rounding of the areas, so that a spot without umbra has a place
        total = np.bincount(spot, weight)
        lon, lat = np.bincount(spot, weight * self.lon) / total, np.bincount(spot, weight * self.lat) / total
        return np.stack([lon, lat, np.bincount(spot, self.area), np.bincount(spot, self.umbra_area)])


class Observation(NamedTuple):
    """The groups on the disc at one time, in UTC, and the latitude ``b0`` of the disc's centre."""

    time: datetime.datetime
    b0: float
    groups: list[Group]


def is_training_day(day: datetime.date) -> bool:
    """
    Whether a day's observations, from any source, may be fitted on.

    Parameters
    ----------
    day : `datetime.date`
        The day of the observation.
    """
    return day.year in TRAINING_YEARS and not _SCORED_FROM <= day <= _SCORED_TO


def read_noaa_regions(data: Path, years: Iterable[int]) -> dict[tuple[datetime.date, int], NoaaRegion]:
    """
    Read NOAA's spotted regions, by the date of the summary and the region's number modulo 10,000.

    Parameters
    ----------
    data : `pathlib.Path`
        The data folder.
    years : iterable of `int`
        Each is read with the next, whose first summary is of its last day.
    """
    rows = read_region_list(data, sorted({year + step for year in years for step in (0, 1)}))
    keys = zip(row_times(rows).astype("datetime64[D]").tolist(), (rows["number"] % 10_000).tolist(), strict=True)
    columns = (np.asarray(rows[name]).tolist() for name in ("hale_class", "mcintosh", "area", "length", "spot_count"))
    return dict(zip(keys, map(NoaaRegion, *columns, strict=True), strict=True))


def _read_rows(folder: Path, year: int) -> np.ndarray:
    """A year's rows for spots, from Debrecen's own table or from a copy of those rows with commas and a heading."""
    own, copy = folder / f"DPD{year}.txt", folder / f"spots_{year}.csv.gz"
    path = own if own.exists() else copy
    try:
        if path == copy:
            return np.loadtxt(path, _COLUMNS, delimiter=",", skiprows=1, encoding="utf-8-sig", ndmin=1)
        # Its other rows are for days and groups.
        spots = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.startswith("s")]
        return np.loadtxt(spots, _COLUMNS, ndmin=1)
    except ValueError as error:
        raise InputError(f"{path} is not a Debrecen spot list: {error}. Mend or remove that row.") from error


def _disc_centre_latitude(rows: np.ndarray) -> float:
    """The tilt of the Sun's axis, from each row's place on the Sun and its place on the disc."""
    x, _, z = sphere.to_vectors(rows["lon"], rows["lat"]).T
    distance = rows["centre_distance"]
    north, toward = distance * np.cos(np.radians(rows["position_angle"])), np.sqrt(np.maximum(1 - distance**2, 0))
    return float(np.degrees(np.median(np.arctan2(z, x) - np.arctan2(north, toward))))


def _holders(rows: np.ndarray, column: str) -> np.ndarray:
    """The index of the row that holds each row's area. An area of -n points to spot n, if that is there and near."""
    holders = np.arange(len(rows))
    index_of = dict(zip(rows["spot"].tolist(), holders.tolist(), strict=True))
    for row in np.flatnonzero(rows[column] < 0).tolist():
        holders[row] = index_of.get(-int(rows[column][row]), row)
    distance = np.hypot(rows["lon"] - rows["lon"][holders], rows["lat"] - rows["lat"][holders])
    return np.where(distance < _WIDEST_SPOT, holders, np.arange(len(rows)))


def _group(rows: np.ndarray, noaa: NoaaRegion | None) -> Group:
    return Group(
        name=str(rows["group"][0]),
        lon=rows["lon"],
        lat=rows["lat"],
        area=np.maximum(rows["area"], 0),
        umbra_area=np.maximum(rows["umbra_area"], 0),
        penumbra=_holders(rows, "area"),
        umbra=_holders(rows, "umbra_area"),
        noaa=noaa,
    )


def _split(rows: np.ndarray, keys: np.ndarray) -> list[np.ndarray]:
    """The rows of each key, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    return np.split(rows[order], np.unique(keys[order], return_index=True)[1][1:])


def read_observations(data: str | Path, years: Iterable[int]) -> list[Observation]:
    """
    Read whole years of spot lists.

    Parameters
    ----------
    data : path-like
        The data folder.
    years : iterable of `int`
        The years to read.
    """
    data, years = Path(data), list(years)
    regions = read_noaa_regions(data, years)
    observations = []
    for year in years:
        table = _read_rows(data / "debrecen", year)
        # Counted as an offset from midnight, because some times end in 60 seconds.
        seconds = 3600 * table["hour"] + 60 * table["minute"] + table["second"]
        for rows in _split(table, (100 * table["month"] + table["day"]) * 100_000 + seconds):
            first = rows[0]
            time = datetime.datetime(first["year"], first["month"], first["day"]) + datetime.timedelta(
                hours=int(first["hour"]), minutes=int(first["minute"]), seconds=int(first["second"])
            )
            next_day = time.date() + datetime.timedelta(days=1)
            groups = []
            for members in _split(rows, rows["group"]):
                name = members["group"][0]
                groups.append(_group(members, regions.get((next_day, int(name) % 10_000)) if name.isdigit() else None))
            observations.append(Observation(time, _disc_centre_latitude(rows), groups))
    return observations


def training_observations(data: str | Path) -> list[Observation]:
    """
    Read the observations that may be fitted on.

    Parameters
    ----------
    data : path-like
        The data folder.
    """
    return [one for one in read_observations(data, TRAINING_YEARS) if is_training_day(one.time.date())]


def unseen_observations(data: str | Path) -> list[Observation]:
    """
    Read the observations that are kept for scoring.

    Parameters
    ----------
    data : path-like
        The data folder.
    """
    return read_observations(data, UNSEEN_YEARS)

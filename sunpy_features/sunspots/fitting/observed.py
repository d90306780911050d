"""The real images that the models are fitted on and scored against, and which of them are held out."""

from pathlib import Path
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable
from astropy.time import Time

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.linking import assign
from sunpy_features.inputs.files import find_images
from sunpy_features.sunspots.debrecen import Group
from sunpy_features.sunspots.measure.groups import Groups
from sunpy_features.sunspots.noaa.matching import regions_at
from sunpy_features.sunspots.noaa.numbering import MAX_SEPARATION
from sunpy_features.sunspots.prepare.plan import plan_pairs

__all__ = [
    "DEGREES_A_DAY",
    "DEVELOPMENT_YEARS",
    "HELD_OUT_YEARS",
    "PAIRS_A_DAY",
    "PAIRS_YEAR",
    "Labels",
    "continuum_files",
    "find_pairs",
    "is_held_out",
    "label_groups",
    "nearest_group",
    "nearest_region",
    "pair_files",
]

#: The years of the days with only a continuum. Each set has 29 days.
DEVELOPMENT_YEARS, HELD_OUT_YEARS = (2016, 2017, 2020, 2023), (2015, 2021, 2022)
#: The Sun's rotation as seen from the Earth, at the latitudes of spots.
DEGREES_A_DAY = 13.2
#: The year of the pairs.
PAIRS_YEAR = 2014
#: The pairs of one day share a summary, and so have the weight of one observation between them.
PAIRS_A_DAY = 4
_MAX_LONGITUDE = 70  # degrees, as in the scores
_PASSAGE_DAYS = 7  # half a region's passage across the disc
_PORE_AREA = 5  # millionths of the hemisphere


class Labels(NamedTuple):
    """What NOAA says of each group that was found in one frame."""

    #: Whether the group may be fitted on.
    usable: np.ndarray
    #: The region's number; 0 if NOAA has none there, and the classes are then empty.
    number: np.ndarray
    hale_class: np.ndarray
    mcintosh: np.ndarray


def pair_files(data: Path) -> list[tuple[Path, Path]]:
    """
    The continua and magnetograms of October 2014, in order of time.

    Parameters
    ----------
    data : `pathlib.Path`
        The data folder.
    """
    return find_pairs(data / "sunspots" / "hmi_pairs")


def find_pairs(folder: Path) -> list[tuple[Path, Path]]:
    """
    Pair a folder's continua and magnetograms by their headers. A file without a partner is an error.

    Parameters
    ----------
    folder : `pathlib.Path`
    """
    plan = plan_pairs(find_images([folder]))
    if plan.failed:
        path, reason = next(iter(plan.failed.items()))
        raise InputError(f"{len(plan.failed)} files make no pair. Complete or remove them. {path}: {reason}")
    return plan.jobs


def continuum_files(data: Path, years: tuple[int, ...]) -> list[Path]:
    """
    The days with only a continuum, by the dates in their names, which are as JSOC gives them.

    Parameters
    ----------
    data : `pathlib.Path`
        The data folder.
    years : `tuple` of `int`
    """
    folder = data / "sunspots" / "hmi_continuum_only"
    return sorted(path for year in years for path in folder.glob(f"*.{year}[01][0-9][0-3][0-9]_*.fits"))


def is_held_out(numbers: np.ndarray) -> np.ndarray:
    """
    The regions of October 2014 with even numbers take no part in fitting.

    Parameters
    ----------
    numbers : `numpy.ndarray`
        NOAA's.
    """
    return numbers % 2 == 0


def nearest_region(vectors: np.ndarray, time: Time, summaries: QTable) -> np.ndarray:
    """
    The number of the region of that fortnight that is nearest to each place, whether or not it has spots that day.

    Parameters
    ----------
    vectors : `numpy.ndarray`
        Stonyhurst unit vectors.
    time : `~astropy.time.Time`
    summaries : `~astropy.table.QTable`
    """
    days = time.jd - summaries["time"].jd
    near = np.abs(days) < _PASSAGE_DAYS
    lon = summaries["longitude"].to_value(u.deg)[near] + DEGREES_A_DAY * days[near]
    places = sphere.to_vectors(lon, summaries["latitude"].to_value(u.deg)[near])
    return np.asarray(summaries["number"])[near][np.argmax(vectors @ places.T, axis=-1)]


def label_groups(groups: Groups, time: Time, summaries: QTable) -> Labels:
    """
    Match every group that was found, however faint, to NOAA's regions.

    Parameters
    ----------
    groups : `~sunpy_features.sunspots.measure.groups.Groups`
    time : `~astropy.time.Time`
    summaries : `~astropy.table.QTable`
    """
    regions = regions_at(summaries, time)
    lon, lat = (groups.columns[name].to_value(u.deg) for name in ("lon", "lat"))
    ours = sphere.to_vectors(lon, lat)
    theirs = sphere.to_vectors(regions["longitude"].to_value(u.deg), regions["latitude"].to_value(u.deg))
    distance = sphere.separation(ours[:, None], theirs) / MAX_SEPARATION
    group, region = np.nonzero(distance <= 1)
    # A stray pore must not take the number of the real group beside it.
    faintness = _PORE_AREA / (_PORE_AREA + groups.columns["area"].value)
    chosen = assign(group, region, (distance[group, region] + faintness[group]) / 2)
    match = np.full(len(ours), -1)  # picks the blank that is appended to each column
    match[group[chosen]] = region[chosen]

    number = np.append(regions["number"], 0)[match]
    usable = np.abs(lon) <= _MAX_LONGITUDE
    if time.ymdhms.year == PAIRS_YEAR:
        usable &= ~is_held_out(np.where(number > 0, number, nearest_region(ours, time, summaries)))
    return Labels(
        usable, number, np.append(regions["hale_class"], "")[match], np.append(regions["mcintosh"], "")[match]
    )


def nearest_group(vectors: np.ndarray, groups: list[Group], rotation: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """
    Find the group of Debrecen's that each place belongs to.

    Parameters
    ----------
    vectors : `numpy.ndarray`
        Stonyhurst unit vectors.
    groups : `list` of `~sunpy_features.sunspots.debrecen.Group`
    rotation : `float`, optional
        The degrees by which the Sun has turned since Debrecen's observation.

    Returns
    -------
    index, distance : `numpy.ndarray`
        The group that has the nearest umbra or pore, and the degrees to that.
    """
    rows = np.concatenate([sphere.to_vectors(group.lon + rotation, group.lat) for group in groups])
    owner = np.repeat(np.arange(len(groups)), [len(group.lon) for group in groups])
    distance = sphere.separation(vectors[:, None], rows)
    return owner[distance.argmin(axis=1)], distance.min(axis=1)

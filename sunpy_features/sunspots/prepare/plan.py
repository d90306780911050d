"""Pair continua with magnetograms by their headers."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.inputs.content import Content, content_of
from sunpy_features.inputs.files import FileFrame
from sunpy_features.inputs.formats import JPEG_2000, open_images
from sunpy_features.inputs.frame import grid_of, keywords_of
from sunpy_features.inputs.header import grid_from_header
from sunpy_features.inputs.keywords import Header, patch_number
from sunpy_features.inputs.observables import read_observable
from sunpy_features.inputs.survey import fingerprint, survey_files
from sunpy_features.sunspots.prepare.register import MAX_GAP, source_pixels

__all__ = ["Exposure", "Plan", "choose_field", "describe", "pair_up", "plan_pairs"]

_MAX_GAP = np.timedelta64(int(MAX_GAP.to_value(u.ms)), "ms")
_SAME_TIME = np.timedelta64(1, "s")  # archives round one exposure's time differently
_ROTATION_DEGREES = 4  # in MAX_GAP
# One image holds another if it has this share of the other's Sun. Two projections of one patch have other corners, so
# they need only the second share.
_SAME_PLACE, _SAME_PATCH = 0.95, 0.5
_SAME_PIXEL = 1.1  # the ratio of two sizes; a CEA patch's pixels are within 3% of its disc's
_PLACE_POINTS = 16  # along each side


class Exposure(NamedTuple):
    """What a header says of an image."""

    #: A Map, an NDCube, a path or a `~sunpy_features.inputs.files.FileFrame`.
    source: Any
    time: np.datetime64
    #: Only images of one series make a pair: the same telescope and, for cutouts, the same patch.
    series: tuple[str, int | None]
    content: Content
    #: The Stonyhurst unit vector at the image's centre, and about how many degrees from there its corners lie.
    center: np.ndarray
    radius: float
    degrees_per_pixel: float
    is_heliographic: bool
    wavelength: float | None
    #: Whether the time of day or the pointing is made up, so that only pixels can show two images to be one.
    is_nominal: bool = False


#: A continuum and its magnetogram, or a continuum alone.
Observation = tuple[Exposure, ...]


class Plan(NamedTuple):
    """The pairs in a set of files, and the files that are in none."""

    #: A continuum and its magnetogram, or a continuum alone. Each is a path, or a frame of a cube.
    jobs: list[tuple[Any, ...]]
    failed: dict[Path, str]
    #: Magnetograms that were not needed, other observables, and second copies or cutouts of an observation.
    unused: list[Path]
    #: Whether any file is known to hold a magnetogram.
    has_field: bool = False


def describe(source: Any) -> Exposure:
    """Read what pairing needs from a Map, an NDCube, or the header of a file or a frame of one."""
    return _exposure(source, *_header_and_grid(source))


def _header_and_grid(source: Any) -> tuple[Header, Grid]:
    if not isinstance(source, str | os.PathLike | FileFrame):
        return keywords_of(source), grid_of(source)
    frame = source if isinstance(source, FileFrame) else FileFrame(Path(source))
    with open_images(frame.path) as images:
        if len(images) > 1 and frame.number is None:
            raise InputError(f"{source} holds {len(images)} frames. Pass load_image(file) as the series.")
        image = images[frame.number or 0]
        header = image.header()
    return header, grid_from_header(header, image.shape)


def _exposure(source: Any, header: Header, grid: Grid) -> Exposure:
    if not grid.dated:
        raise InputError(f"{_name(source)} has no date, so it can't be paired. Set its DATE-OBS.")
    series = str(header.get("telescop", "")).upper().removesuffix("/HMI"), patch_number(header)
    center = grid.locate(grid.shape[1] / 2, grid.shape[0] / 2).vectors
    radius = np.hypot(*grid.shape) / 2 * grid.degrees_per_pixel
    time = grid.time.datetime64.astype("datetime64[ms]")
    wavelength = header.get("wavelnth")
    place = center, radius, grid.degrees_per_pixel, grid.is_heliographic
    return Exposure(source, time, series, content_of(header), *place, wavelength, grid.nominal)


def _path(source: Any) -> Path | None:
    if isinstance(source, FileFrame):
        return source.path
    return Path(source) if isinstance(source, str | os.PathLike) else None


def _name(source: Any) -> str:
    path = _path(source)
    return "A map" if path is None else path.name


def pair_up(images: list[Exposure], others: list[Exposure]) -> list[list[Exposure]]:
    """
    For each image, find the others of its series and its place that are nearest in time.

    Parameters
    ----------
    images, others : `list` of `Exposure`

    Returns
    -------
    `list`
        A list for each image: of several if they tie, and empty if all are too far.
    """
    others = sorted(others, key=lambda other: other.time)
    members: dict[Any, list[Exposure]] = defaultdict(list)
    for other in others:
        members[other.series].append(other)
    # An instrument that has none of the other kind may borrow: GONG's continuum with HMI's field, say.
    members[None] = [other for other in others if other.series[1] is None]
    times = {key: np.array([other.time for other in group], "datetime64[ms]") for key, group in members.items()}
    pairs = []
    for image in images:
        key = image.series if image.series in members else None
        start = times[key].searchsorted(image.time - _MAX_GAP)
        gaps = np.abs(times[key][start : times[key].searchsorted(image.time + _MAX_GAP, "right")] - image.time)
        nearest: list[Exposure] = []
        for other in (members[key][start + index] for index in gaps.argsort(kind="stable")):
            if nearest and abs(other.time - image.time) > abs(nearest[0].time - image.time) + _SAME_TIME:
                break
            is_tied = not nearest or abs(other.time - nearest[0].time) <= _SAME_TIME
            if is_tied and _overlap(image, other):
                nearest.append(other)
        if len(nearest) > 1:
            shares = [min(_share_within(image, other), _share_within(other, image)) for other in nearest]
            nearest = [
                other for other, share in zip(nearest, shares, strict=True) if share >= _SAME_PLACE * max(shares)
            ]
        pairs.append([other for other in nearest if other.is_heliographic == image.is_heliographic] or nearest)
    return pairs


def _overlap(a: Exposure, b: Exposure) -> bool:
    reach = 2 * (a.radius + b.radius) + _ROTATION_DEGREES  # twice, for foreshortening
    return bool(sphere.separation(a.center, b.center) < reach)


def _share_within(part: Exposure, whole: Exposure) -> float:
    """How much of the Sun in one image also lies in another, from 0 to 1."""
    if part.radius == whole.radius and np.array_equal(part.center, whole.center):
        return 1
    if not _overlap(part, whole):
        return 0
    grid, other = _grid(part), _grid(whole)
    y, x = np.meshgrid(*((np.arange(_PLACE_POINTS) + 0.5) / _PLACE_POINTS * size - 0.5 for size in grid.shape))
    on_disc = grid.locate(x, y).mu > 0
    there = np.transpose(source_pixels(other, grid, x[on_disc], y[on_disc])) + 0.5
    share = float(np.all((there > 0) & (there < other.shape[::-1]), axis=1).sum() / max(on_disc.sum(), 1))
    is_one_patch = part.series[1] is not None and part.series == whole.series
    return 1 if is_one_patch and part.is_heliographic != whole.is_heliographic and share > _SAME_PATCH else share


def _grid(exposure: Exposure) -> Grid:
    path = _path(exposure.source)
    return grid_of(exposure.source) if path is None else _file_grid(exposure.source, path.stat().st_mtime_ns)


@lru_cache(maxsize=128)  # each cutout of one time is held against all the others
def _file_grid(source: Any, version: int) -> Grid:
    return _header_and_grid(source)[1]


def _preference(exposure: Exposure) -> tuple[bool, int]:
    """Lower is better: numbers before a picture, and the observed field before one that was derived from it."""
    is_picture = _name(exposure.source).lower().endswith(JPEG_2000)
    return is_picture, ["line-of-sight", "radial", None].index(exposure.content.component)


def choose_field(nearest: list[Exposure]) -> Exposure:
    """The one magnetogram to use, of those that `pair_up` found for a continuum."""
    if not nearest:
        raise InputError(f"No magnetogram of the same place is within {MAX_GAP:.0f} of this continuum.")
    usable = [each for each in nearest if each.content.kind != "other"] or nearest
    best = [each for each in usable if _preference(each) == min(map(_preference, usable))]
    # Files that are known to hold one component are copies. Others might be a vector's three, whose headers agree.
    is_settled = best[0].content.component is not None and not any(each.is_nominal for each in best)
    if len(best) > 1 and not is_settled and len(set(map(_identity, best))) > 1:
        names = ", ".join(_name(each.source) for each in best)
        raise InputError(f"Several magnetograms have the same time ({names}). Give only one of them.")
    return min(best, key=lambda each: len(_name(each.source)))


def _identity(exposure: Exposure) -> Any:
    """What only copies of one image share."""
    source, path = exposure.source, _path(exposure.source)
    if path is None:
        return id(source)
    return _fingerprint(path, path.stat().st_mtime_ns), source.number if isinstance(source, FileFrame) else None


@lru_cache(maxsize=1024)  # each of a day's images is held against all the others
def _fingerprint(path: Path, version: int) -> str:
    return fingerprint(path)


def _exposures(path: Path) -> list[Exposure] | Content:
    """The continua or magnetograms in a file, or else what it shows."""
    with open_images(path) as images:
        headers = [images[0].header()]
        if (content := content_of(headers[0])).kind == "other":
            return content
        headers += [image.header() for image in images[1:]]
        shape = images[0].shape
    sources = [path] if len(headers) == 1 else [FileFrame(path, number) for number in range(len(headers))]
    found = [_exposure(*each, grid_from_header(each[1], shape)) for each in zip(sources, headers, strict=True)]
    if content.kind is None:
        content = read_observable(sources[0], "image").content._replace(component=None)
    return [each._replace(content=content) if each.content.kind is None else each for each in found]


def _holds(whole: Observation, part: Observation) -> bool:
    """Whether one observation shows all that another of the same time does: it is a copy, or the other is a cutout."""
    light, other = whole[0], part[0]
    # Each patch is a record of its own, though its box may lie in a neighbour's.
    if light.series not in (other.series, (other.series[0], None)):
        return False
    if light.wavelength and other.wavelength and light.wavelength != other.wavelength:
        return False
    if (light.is_nominal or other.is_nominal) and _identity(light) != _identity(other):
        return False
    has_field = all(any(_share_within(each, field) >= _SAME_PLACE for each in part) for field in whole[1:])
    return has_field and _share_within(other, light) >= _SAME_PLACE


def _is_better(one: Observation, other: Observation) -> bool:
    """Whether the first makes the second needless: it is the better copy, or holds it and is in no way worse."""
    if not _holds(one, other):
        return False
    light, rival = one[0], other[0]
    is_coarser = light.degrees_per_pixel > _SAME_PIXEL * rival.degrees_per_pixel
    if _holds(other, one):
        is_finer = rival.degrees_per_pixel > _SAME_PIXEL * light.degrees_per_pixel
        ours = _preference(light), is_coarser, len(_name(light.source))
        return ours <= (_preference(rival), is_finer, len(_name(rival.source)))
    is_staler = abs(one[-1].time - light.time) > abs(other[-1].time - rival.time) + _SAME_TIME
    return not (is_coarser or is_staler or _preference(light) > _preference(rival))


def _each_once(observations: list[Observation]) -> list[Observation]:
    """The observations in order of time, less second copies and cutouts."""
    kept: list[Observation] = []
    for new in sorted(observations, key=lambda each: each[0].time):
        start = bisect_left(kept, new[0].time - _SAME_TIME, key=lambda each: each[0].time)
        if not any(_is_better(old, new) for old in kept[start:]):
            kept[start:] = [*(old for old in kept[start:] if not _is_better(new, old)), new]
    return kept


def plan_pairs(files: Iterable[Path], *, white_light: bool = False, mapper: Callable[..., Any] = map) -> Plan:
    """
    Pair each continuum with the magnetogram nearest in time. An observation counts once, however many files hold it.

    Parameters
    ----------
    files : iterable of `pathlib.Path`
    white_light : `bool`, optional
        Whether each continuum is a job alone, and magnetograms are passed over.
    mapper : callable, optional
        Takes the place of `map` in reading the headers: an executor's, say, to read them in parallel.
    """
    found, unreadable, others = survey_files(_exposures, files, mapper, "Pass continua and magnetograms.")
    failed: dict[Any, str] = dict(unreadable)
    exposures = [exposure for in_file in found.values() for exposure in in_file]
    lights = [each for each in exposures if each.content.kind == "intensity"]
    fields = [each for each in exposures if each.content.kind == "field"]

    pairs: list[Observation] = []
    for light, nearest in zip(lights, pair_up(lights, fields), strict=True):
        try:
            pairs.append((light,) if white_light else (light, choose_field(nearest)))
        except InputError as error:
            failed[_path(light.source)] = str(error)
    jobs = [tuple(each.source for each in pair) for pair in _each_once(pairs)]
    used = {_path(source) for job in jobs for source in job}
    spare = [field for field in fields if _path(field.source) not in used]
    for field, nearest in zip(spare, pair_up(spare, lights), strict=True):
        if not nearest and not (white_light and lights):
            failed[_path(field.source)] = f"No continuum is within {MAX_GAP:.0f} of this magnetogram."
    if not exposures:
        return Plan([], failed | others, [])
    unused = {*others, *filter(None, (_path(each.source) for each in exposures))} - used - failed.keys()
    return Plan(jobs, failed, sorted(unused), bool(fields))

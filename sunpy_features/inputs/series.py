"""Series of images, in files or in memory, taken one frame at a time."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.time import Time
from astropy.wcs import WCS
from sunpy.map import GenericMap, MapSequence

from sunpy_features.core.errors import InputError
from sunpy_features.core.images import lattice
from sunpy_features.inputs.content import Content, content_of
from sunpy_features.inputs.files import FileFrame, ImageFile, explain, find_images, to_pixels
from sunpy_features.inputs.formats import cube_planes, open_images
from sunpy_features.inputs.frame import Frame, refuse_mosaic, time_of
from sunpy_features.inputs.keywords import plain_keywords
from sunpy_features.inputs.observables import read_intensity
from sunpy_features.inputs.times import header_time, settle_dates

__all__ = ["FramePlan", "fingerprint", "iter_frames", "list_frames", "plan_frames", "survey_files"]

_UNLIKE_ANY = "unlike any other:"
# Of an image's standard deviation. By default fpack moves a float by up to an eighth of the noise.
_MOST_ROUNDING = 0.05


class FramePlan(NamedTuple):
    """The intensity images in a set of files, and the files that gave none."""

    frames: list[FileFrame]
    #: The reason for each file that can't be read.
    failed: dict[Path, str]
    #: Masks, fields and the like, and second copies of an observation.
    unused: list[Path]


def list_frames(path: Path) -> list[FileFrame]:
    """The images in a file, from its headers."""
    with open_images(path) as images:
        return _file_frames(path, len(images))


def _file_frames(path: Path, count: int) -> list[FileFrame]:
    return [FileFrame(path)] if count == 1 else [FileFrame(path, number) for number in range(count)]


def survey_files(
    read: Callable[[Path], Any], files: Iterable[Path], mapper: Callable[..., Any], remedy: str
) -> tuple[dict[Path, Any], dict[Path, str], dict[Path, str]]:
    """
    Sort files by what their headers say.

    Parameters
    ----------
    read : callable
        Gives what is wanted of one file, or a `~sunpy_features.inputs.content.Content` if it shows something else.
    files : iterable of `pathlib.Path`
    mapper : callable
        `map`, or something that does the same in parallel.
    remedy : `str`
        What to say of a file that shows something else.

    Returns
    -------
    found, failed, others : `dict`
        By file: what ``read`` gave, why it can't be read, and what else it shows.
    """
    found, failed, others = {}, {}, {}
    files = list(files)
    for path, result in zip(files, mapper(partial(_or_reason, read), files), strict=True):
        if isinstance(result, str):
            failed[path] = result
        elif isinstance(result, Content):
            others[path] = f"The image is {result.name}. {remedy}"
        else:
            found[path] = result
    return found, failed, others


def _or_reason(read: Callable[[Path], Any], path: Path) -> Any:
    try:
        return read(path)
    except Exception as error:  # whatever a bad file makes its reader raise
        return explain(error)


def plan_frames(files: Iterable[Path], *, mapper: Callable[..., Any] = map) -> FramePlan:
    """
    List the intensity images in some files, each observation once. Pixels are read only where headers are alike.

    Parameters
    ----------
    files : iterable of `pathlib.Path`
    mapper : callable, optional
        Takes the place of `map` in reading the files: an executor's, say, to read them in parallel.
    """
    found, failed, others = survey_files(_survey, files, mapper, "Pass intensity images.")
    if not found:
        return FramePlan([], failed | others, [])
    alike: dict[_Survey, list[Path]] = defaultdict(list)
    for path, survey in found.items():
        alike[survey].append(path)
    groups = [sorted(paths, key=lambda path: len(path.name)) for paths in alike.values() if len(paths) > 1]
    suspects = [path for paths in groups for path in paths]
    prints = dict(zip(suspects, mapper(fingerprint, suspects), strict=True)) if suspects else {}
    copies = {copy for paths in groups for copy in _second_copies(paths, prints, found[paths[0]].time is not None)}
    frames = [frame for path in found if path not in copies for frame in _file_frames(path, found[path].frames)]
    return FramePlan(frames, failed, sorted({*others, *copies}))


class _Survey(NamedTuple):
    """What two files of one observation have in common."""

    shape: tuple[int, ...]
    frames: int
    time: str | None


def _survey(path: Path) -> _Survey | Content:
    """What a file holds: intensity images, or something else."""
    with open_images(path) as images:
        header = images[0].header()
    time, content = header_time(settle_dates(header)), content_of(header)
    if content.kind not in (None, "intensity"):
        return content
    return _Survey(images[0].shape, len(images), None if time is None else time.isot)


def _second_copies(paths: list[Path], prints: dict[Path, str], is_dated: bool) -> Iterator[Path]:
    """Those of some files that are an earlier one packed, or have the same pixels as an earlier one."""
    paths = [path for path in paths if not prints[path].startswith(_UNLIKE_ANY)]  # a damaged file has no second copy
    seen: set[Path | str] = set()
    for path in paths:
        unpacked = path.with_suffix("") if path.suffix.lower() in (".gz", ".fz", ".bz2") else path
        marks: set[Path | str] = {unpacked, prints[path]}
        if marks & seen or (is_dated and _is_rounded_copy(path, paths[0])):
            yield path
        seen |= marks


def _is_rounded_copy(path: Path, original: Path) -> bool:
    """Whether two files differ only as tile compression rounds floats, which also changes a file's size."""
    if path.stat().st_size == original.stat().st_size:
        return False
    sample, other = _sample(path), _sample(original)
    return bool(np.abs(sample - other).max() < _MOST_ROUNDING * sample.std())


def _sample(path: Path) -> np.ndarray:
    """Pixels from all over a file's first and last images."""
    with open_images(path) as images:
        ends = [image.read()[lattice(image.shape)] for image in images[:: max(1, len(images) - 1)]]
    return np.nan_to_num(np.concatenate(ends).astype(np.float32))


def fingerprint(path: Path) -> str:
    """
    A digest of a sample of the pixels in a file's first and last images.

    A file that can't be read is like no other, and so is a blank one: it holds a dropped exposure's place in a series.
    """
    try:
        sample = _sample(path)
    except Exception:  # it fails again when its turn comes, and is reported then
        return f"{_UNLIKE_ANY} {path}"
    return hashlib.sha256(sample.tobytes()).hexdigest() if np.ptp(sample) else f"{_UNLIKE_ANY} {path}"


def iter_frames(series: Any, *, scale: u.Quantity | None = None, sort: bool = True) -> Iterator[Frame]:
    """
    Read a series of intensity images, one at a time.

    Parameters
    ----------
    series
        A `~sunpy.map.MapSequence` or an `~ndcube.NDCubeSequence`; an `~ndcube.NDCube` or an array with more than two
        axes; a file, a folder or a glob pattern; or an iterable of Maps, arrays, file names or `FileFrame`.
    scale : `~astropy.units.Quantity`, optional
        As in `~sunpy_features.inputs.frame.as_frame`.
    sort : `bool`, optional
        Whether to put a list in order of time, if all its frames have one. A cube or a generator keeps its order.
    """
    for image in _images(series, sort):
        yield read_intensity(image, scale=scale)


def _images(series: Any, sort: bool) -> Iterator[Any]:
    from ndcube import NDCubeSequence  # which a batch run would import for nothing

    refuse_mosaic(series)
    if isinstance(series, MapSequence | NDCubeSequence):
        series = series.maps if isinstance(series, MapSequence) else series.data
    elif isinstance(series, str | os.PathLike):
        series = [series]
    elif isinstance(series, GenericMap) or hasattr(series, "wcs") or hasattr(series, "ndim"):
        yield from _cube_frames(series)
        return
    elif not isinstance(series, Iterable):
        raise InputError(f"Expected a series of images, not {type(series).__name__}.")

    if isinstance(series, ImageFile):
        series = iter(series)
    elif isinstance(series, Sequence) and len(series):
        if all(isinstance(item, str | os.PathLike) for item in series):
            series = _frames_in_files(series)
        series = [frame for item in series for frame in _unread_frames(item)]
        if sort:
            series = _in_time_order(series)
        if all(isinstance(item, FileFrame) for item in series):
            for path, frames in groupby(series, key=lambda frame: frame.path):
                with open_images(path) as images:
                    yield from (to_pixels(images[frame.number or 0]) for frame in frames)
            return
    for item in series:
        yield from _unread_frames(item)


def _unread_frames(item: Any) -> list[Any]:
    if isinstance(item, str | os.PathLike | ImageFile):
        return list_frames(item.path if isinstance(item, ImageFile) else Path(item))
    return [item]


def _frames_in_files(inputs: Sequence[Any]) -> list[FileFrame]:
    plan = plan_frames(find_images(inputs, pictures=True))
    for path, reason in plan.failed.items():
        raise InputError(f"{path}: {reason}")
    return plan.frames


def _in_time_order(frames: Sequence[Any]) -> Sequence[Any]:
    times: list[Time | None] = []
    for path, group in groupby(frames, key=lambda frame: frame.path if isinstance(frame, FileFrame) else None):
        if path is None:
            times += [time_of(frame) for frame in group]
        else:
            with open_images(path) as images:
                times += [header_time(settle_dates(images[frame.number or 0].header())) for frame in group]
    if any(time is None for time in times):
        return frames
    return [frames[index] for index in Time(times).argsort(kind="stable")]


def _cube_frames(cube: Any) -> Iterator[Any]:
    """The images along a cube's time axis. Any other axis must have only one."""
    shape = () if isinstance(cube, GenericMap) else tuple(cube.shape)
    if len(shape) < 3:
        raise InputError("Expected a series of images: a MapSequence, a list of Maps or a three-dimensional cube.")
    if len(shape) > 3 and isinstance(getattr(cube, "wcs", None), WCS):  # as its file would be read
        header = plain_keywords(cube.wcs.to_header(relax=True))
        yield from (cube[index] for index in cube_planes(header, shape, cube.data.__getitem__)[0])
        return
    types = [" ".join(map(str, names)) for names in getattr(cube, "array_axis_physical_types", [])]
    # Where the pointing varies, the coordinates depend on the time axis too.
    further = [axis for axis, names in enumerate(types) if "pos." not in names]
    if len(further) != len(shape) - 2:
        further = sorted({*further, *(axis for axis, names in enumerate(types) if "time" in names)})
    if len(further) != len(shape) - 2:
        further = list(range(len(shape) - 2))
    long = [axis for axis in further if shape[axis] > 1]
    if len(long) > 1:
        raise InputError(
            f"The cube of shape {shape} has more than one image at each time. Slice out one wavelength and "
            "polarisation, or read its file with sunpy_features.core.load_image, which takes the continuum's."
        )
    for number in range(shape[long[0]] if long else 1):
        yield cube[
            tuple(number if axis in long else 0 if axis in further else slice(None) for axis in range(len(shape)))
        ]

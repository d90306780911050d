"""Series of images, in files or in memory, taken one frame at a time."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import astropy.units as u
from astropy.time import Time
from astropy.wcs import WCS
from sunpy.map import GenericMap, MapSequence

from sunpy_features.core.errors import InputError
from sunpy_features.inputs.files import FileFrame, ImageFile, find_images, to_pixels
from sunpy_features.inputs.formats import cube_planes, open_images
from sunpy_features.inputs.frame import Frame, refuse_mosaic, time_of
from sunpy_features.inputs.keywords import plain_keywords
from sunpy_features.inputs.observables import read_intensity
from sunpy_features.inputs.survey import list_frames, plan_frames
from sunpy_features.inputs.times import header_time, settle_dates

__all__ = ["iter_frames"]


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
    if isinstance(getattr(cube, "wcs", None), WCS):  # as its file would be read
        header = plain_keywords(cube.wcs.to_header(relax=True))
        indices, chosen = cube_planes(header, shape, cube.data.__getitem__)
        for index in indices:
            frame = cube[index]
            frame.meta = {**frame.meta, **chosen}
            yield frame
        return
    types = [" ".join(map(str, names)) for names in getattr(cube, "array_axis_physical_types", [])]
    # Where the pointing varies, the coordinates depend on the time axis too.
    further = [axis for axis, names in enumerate(types) if "pos." not in names]
    if len(further) != len(shape) - 2:
        further = sorted({*further, *(axis for axis, names in enumerate(types) if "time" in names)})
    if len(further) != len(shape) - 2:
        further = list(range(len(shape) - 2))
    long = [axis for axis in further if shape[axis] > 1]
    scanned = [axis for axis, names in enumerate(types) if re.search(r"em\.|stokes", names) and "time" not in names]
    if len(long) > 1 or set(long) & set(scanned):
        raise InputError(
            f"The cube of shape {shape} has more than one image at each time. Slice out one wavelength and "
            "polarisation, or read its file with sunpy_features.core.load_image, which takes the continuum's."
        )
    for number in range(shape[long[0]] if long else 1):
        yield cube[
            tuple(number if axis in long else 0 if axis in further else slice(None) for axis in range(len(shape)))
        ]

"""Turn what `~sunpy_features.track_mbps` is given into one catalogue after another, each with its time."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table
from astropy.time import Time

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.tracks import read_catalogues
from sunpy_features.inputs.frame import Frame
from sunpy_features.inputs.series import iter_frames
from sunpy_features.inputs.times import at_time
from sunpy_features.mbp.catalogue import BrightPoints
from sunpy_features.mbp.detect import detect_mbps

__all__ = ["detections"]


def detections(
    series: Any, cadence: u.Quantity | None, scale: u.Quantity | None, options: dict[str, Any]
) -> Iterator[tuple[float, BrightPoints | None]]:
    """
    Yield each frame's seconds since the first, and its bright points, or `None` if it is blank.

    Parameters
    ----------
    series, cadence, scale, options
        As in `~sunpy_features.track_mbps`.
    """
    start, last = None, -np.inf
    for index, item in enumerate(_frames_or_catalogues(series, cadence is None, scale, options)):
        start = item.grid.time if start is None else start
        elapsed = float((item.grid.time - start if cadence is None else index * cadence).to_value(u.s))
        elapsed = round(elapsed, 6)  # to a microsecond, as in the headers
        if elapsed <= last:
            raise InputError(
                f"Frame {index} is not later than the one before it. Give the frames in order, each once; "
                "if they have no times of their own, give cadence=, such as 15 * u.s."
            )
        last = elapsed
        grid = item.grid if cadence is None else _dated(item.grid, start + elapsed * u.s)
        if isinstance(item, BrightPoints):
            yield elapsed, item if cadence is None else item.replace(grid=grid, time=None)
        elif np.fmax.reduce(item.data, axis=None) > np.fmin.reduce(item.data, axis=None):
            yield elapsed, detect_mbps(item._replace(grid=grid), **options)
        else:
            yield elapsed, None  # how a cube holds a dropped exposure


def _frames_or_catalogues(
    series: Any, sort: bool, scale: u.Quantity | None, options: dict[str, Any]
) -> Iterable[Frame | BrightPoints]:
    if isinstance(series, Table):
        raise InputError("A table lacks the points' pixels, which tracking needs. Save the catalogues as .asdf.")
    if isinstance(series, Catalogue):
        raise InputError("Expected a series, not one catalogue. Give a list with one for each frame.")
    lazy = isinstance(series, Iterator)
    if lazy:
        first = list(itertools.islice(series, 1))
        series = itertools.chain(first, series)
    else:
        first = list(series[:1]) if isinstance(series, list | tuple) else [series]
    if not any(map(_is_catalogue, first)):
        return iter_frames(series, scale=scale, sort=sort)

    if options or scale is not None:
        raise InputError(f"Catalogues are detected already. Drop {next(iter(options), 'scale')}=, or give the images.")
    catalogues = read_catalogues(series, BrightPoints)
    return sorted(catalogues, key=lambda found: found.grid.time) if sort and not lazy else catalogues


def _is_catalogue(item: Any) -> bool:
    return isinstance(item, Catalogue) or (isinstance(item, str | os.PathLike) and Path(item).suffix.lower() == ".asdf")


def _dated(grid: Grid, time: Time) -> Grid:
    return Grid(at_time(grid.header, time), grid.shape, grid.nominal).noting(**grid.corrections)

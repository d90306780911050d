"""Pair continua with magnetograms by their headers."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from sunpy.map import GenericMap

from sunpy_features.core.errors import InputError
from sunpy_features.core.files import load_image, read_header
from sunpy_features.core.frame import as_frame
from sunpy_features.core.header import grid_from_header
from sunpy_features.sunspots.align import MAX_GAP
from sunpy_features.sunspots.observables import read_observable


class Exposure(NamedTuple):
    """What a header says of an image."""

    source: Any  # a Map, an NDCube or a path
    time: np.datetime64
    #: Only images of one series make a pair: the same telescope and, for cutouts, the same patch.
    series: tuple[str, str]
    keywords: str  # those that may say what was observed


def describe(source: Any) -> Exposure:
    """Read what pairing needs from a Map, an NDCube or a file's header."""
    is_file = isinstance(source, str | os.PathLike)
    header, shape = read_header(Path(source)) if is_file else (source.meta, source.data.shape)
    meta = {str(key).lower(): value for key, value in header.items()}
    grid = grid_from_header(meta, shape[-2:]) if is_file or isinstance(source, GenericMap) else as_frame(source).grid
    if grid.nominal:
        raise InputError(f"{source if is_file else 'A map'} has no date, so it can't be paired. Set its DATE-OBS.")
    series = str(meta.get("telescop", "")).upper()[:3], str(meta.get("harpnum", meta.get("tarpnum", "")))
    keywords = " ".join(str(meta.get(key, "")) for key in ("content", "dpc_obsr", "bunit")).lower()
    return Exposure(source, grid.time.utc.datetime64.astype("datetime64[ms]"), series, keywords)


def load_map(source: Any) -> Any:
    """Open a path, and pass anything else through."""
    return load_image(source) if isinstance(source, str | os.PathLike) else source


def is_magnetogram(exposure: Exposure) -> bool:
    """By the header where it tells, and by the pixels otherwise. Any other observable is refused."""
    if re.search(r"magnetogram|gauss|mx/cm", exposure.keywords):
        return True
    if "continuum" in exposure.keywords:
        return False
    return read_observable(load_map(exposure.source), "image").is_field


def pair_up(images: list[Exposure], others: list[Exposure]) -> list[list[Exposure]]:
    """For each image, the others of its series that are nearest in time: several if they tie, none if too far."""
    members = defaultdict(list)
    for other in others:
        members[other.series].append(other)
    # An instrument that has none of the other kind may borrow: GONG's continuum with HMI's field, say.
    members[("", "")] = [other for other in others if not other.series[1]]
    times = {key: np.array([other.time for other in group], "datetime64[ms]") for key, group in members.items()}
    limit = np.timedelta64(int(MAX_GAP.to_value(u.ms)), "ms")
    pairs = []
    for image in images:
        key = image.series if image.series in members else ("", "")
        gaps = np.abs(times[key] - image.time)
        nearest = np.flatnonzero(gaps <= limit)
        if nearest.size:
            nearest = np.flatnonzero(times[key] == times[key][gaps.argmin()])
        pairs.append([members[key][index] for index in nearest])
    return pairs

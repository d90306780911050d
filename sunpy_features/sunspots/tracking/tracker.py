"""Follow sunspot groups across the disc."""

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table
from sunpy.map import GenericMap, MapSequence

from sunpy_features.core.errors import InputError, SunpyFeaturesWarning
from sunpy_features.core.tracks import read_catalogues, without_images
from sunpy_features.inputs.files import find_images
from sunpy_features.io.frames import time_column, utc_times
from sunpy_features.sunspots.catalogue import SunspotGroups
from sunpy_features.sunspots.classify import classify_sunspot_groups, detect_sunspot_groups
from sunpy_features.sunspots.frame_tables import in_view
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.prepare.plan import choose_field, describe, pair_up
from sunpy_features.sunspots.prepare.register import MAX_GAP
from sunpy_features.sunspots.tracking import links
from sunpy_features.sunspots.tracking.sightings import Sightings, sightings_of
from sunpy_features.sunspots.tracking.steady import steady_columns
from sunpy_features.sunspots.tracking.tracks import SunspotTracks

__all__ = ["track_sunspot_groups"]

# Further from disc centre than this, where the near_limb flag begins, a small group may be there and not be seen.
_LIMB_MU = np.cos(np.radians(70))


def track_sunspot_groups(
    continua: Any,
    magnetograms: Any = None,
    *,
    summaries: Paths | Table | None = None,
    **options: Any,
) -> SunspotTracks:
    """
    Find the sunspot groups in each frame of a series, and link them into tracks by differential rotation.

    A track survives 50 hours without its group. One frame's images are worked on at a time.

    Parameters
    ----------
    continua : `~sunpy.map.MapSequence`; list of Maps, of file names or of `SunspotGroups`; or a folder or pattern
        In any order. Groups that have been found already, which may be in ``.asdf`` files, are only linked.
    magnetograms : `~sunpy.map.MapSequence`; list of Maps or of file names; or a folder or pattern, optional
        Not necessarily one for each continuum. A continuum takes the magnetogram nearest in time; one with none
        within six hours is left out with a warning, and listed in ``meta["unpaired"]``.
        Without any, the groups are found in white light, and have no magnetic columns.
    summaries : path-like or `~astropy.table.Table`, optional
        NOAA's, as `~sunpy_features.sunspots.read_srs` takes them. The tracks then have a ``number``.
    **options
        Those of `classify_sunspot_groups`, such as ``method`` and ``field``; or, without magnetograms, those of
        `detect_sunspot_groups`.

    Returns
    -------
    `SunspotTracks`
    """
    summaries = None if summaries is None else read_srs(summaries)  # so that a bad file fails before the long part
    unpaired: list[str] = []
    continua = _listed(read_catalogues(continua, SunspotGroups) if _are_saved(continua) else continua)
    found: Iterable[SunspotGroups]
    if any(isinstance(item, SunspotGroups) for item in continua):
        if magnetograms is not None or options or not all(isinstance(item, SunspotGroups) for item in continua):
            raise InputError("Give images, or a list of SunspotGroups with no images and no options.")
        found = continua
    elif magnetograms is None:
        found = _detect(continua, options)
    else:
        found = _classify(continua, _listed(magnetograms), unpaired, options)
    catalogues = sorted(map(without_images, found), key=lambda groups: groups.time)
    if not catalogues:
        cause = f"no continuum has a magnetogram within {MAX_GAP:.0f}" if continua else "the list is empty"
        raise InputError(f"There is nothing to track: {cause}.")
    if unpaired:
        message = f"{len(unpaired)} continua have no magnetogram within {MAX_GAP:.0f}, the first at {unpaired[0]}."
        warnings.warn(message, SunpyFeaturesWarning, stacklevel=2)
    tracks = _link(catalogues)
    tracks.meta["unpaired"] = unpaired
    return tracks if summaries is None else tracks.with_numbers(summaries)


def _are_saved(series: Any) -> bool:
    names = series if isinstance(series, list | tuple) else [series]
    return all(isinstance(name, str | os.PathLike) and Path(name).suffix.lower() == ".asdf" for name in names)


def _listed(series: Any) -> list[Any]:
    if isinstance(series, Table):
        raise InputError("A table lacks the groups' pixels, which tracks keep. Save the groups as .asdf instead.")
    if isinstance(series, str | os.PathLike):
        return find_images(series)
    if isinstance(series, GenericMap | SunspotGroups) or not isinstance(series, MapSequence | Iterable):
        raise InputError(f"Expected a MapSequence or a list, not one {type(series).__name__}.")
    return list(series.maps if isinstance(series, MapSequence) else series)


def _detect(continua: list[Any], options: dict[str, Any]) -> Iterator[SunspotGroups]:
    if needs_field := sorted(set(options) - {"threshold"}):
        raise InputError(f"White light alone takes no `{needs_field[0]}`. Drop it, or give magnetograms.")
    for light in [describe(item) for item in continua]:
        try:
            yield detect_sunspot_groups(light.source, **options)
        except InputError as error:
            raise InputError(f"The image of {light.time}: {error}") from error


def _classify(
    continua: list[Any], magnetograms: list[Any], unpaired: list[str], options: dict[str, Any]
) -> Iterator[SunspotGroups]:
    lights, fields = [describe(item) for item in continua], [describe(item) for item in magnetograms]
    for light, nearest in zip(lights, pair_up(lights, fields), strict=True):
        if not nearest:
            unpaired.append(str(light.time))
            continue
        try:
            yield classify_sunspot_groups(light.source, choose_field(nearest).source, **options)
        except InputError as error:
            raise InputError(f"The pair of {light.time}: {error}") from error


def _link(catalogues: list[SunspotGroups]) -> SunspotTracks:
    sightings = sightings_of(catalogues)
    if len(sightings.frames) < len(catalogues):
        repeated = next(a for a, b in pairwise(catalogues) if utc_times(a.time) == utc_times(b.time))
        raise InputError(
            f"Two frames have the same time, {repeated.time.utc.isot}. "
            "Give each time once, and track cutouts of different regions separately."
        )
    track, events = links.link_sightings(sightings)
    by_frame = [track[rows] for rows in sightings.rows]
    tracks = SunspotTracks._from_links(catalogues, time_column(sightings.frames), by_frame, events)
    in_history = np.argsort(track, kind="stable")
    for name, column in steady_columns(sightings, track).items():
        tracks.history[name] = column[in_history]
    last = np.cumsum(tracks.frames) - 1
    first = last - tracks.frames + 1
    tracks.columns["truncated"] = np.array(
        [
            _may_go_on(catalogues, sightings, start, -1) or _may_go_on(catalogues, sightings, end, 1)
            for start, end in zip(in_history[first], in_history[last], strict=True)
        ],
        dtype=bool,
    )
    tracks.columns |= _summarise(tracks)
    return tracks


def _may_go_on(catalogues: list[SunspotGroups], sightings: Sightings, row: int, step: int) -> bool:
    """Whether a group would have been missed in the frame before (-1) or after (1) a sighting."""
    frame = int(np.searchsorted(sightings.frames, sightings.times[row])) + step
    if not 0 <= frame < len(catalogues):
        return True
    elapsed = sightings.frames[frame] - sightings.times[row]
    place = links.rotate(sightings.centers[[row]], elapsed / np.timedelta64(1, "s"))
    mu = np.sum(place * catalogues[frame].grid.sight_lines(place))
    views = sightings.views[frame] if sightings.views else []
    outside_cutout = bool(views) and not in_view(place, views)[0]
    at_edge = any(flag in sightings.table["flags"][row] for flag in ("near_limb", "frame_edge"))
    return bool(abs(elapsed) > links.MAX_GAP or mu < _LIMB_MU or outside_cutout or at_edge)


def _summarise(tracks: SunspotTracks) -> dict[str, Any]:
    history = tracks.history
    owner = np.asarray(history["track"]) - 1
    peak = np.lexsort((history["area"].value, owner))[np.cumsum(tracks.frames) - 1]
    columns = {"lifetime": tracks.lifetime.to(u.day), "peak_area": history["area"][peak]}
    if "hale_class" in history.colnames:
        classes = np.asarray(history["hale_class"])
        changed = (owner[1:] == owner[:-1]) & (classes[1:] != classes[:-1])
        flickered = changed[1:] & changed[:-1] & (classes[2:] == classes[:-2])
        columns["peak_class"] = classes[peak]
        columns["class_changes"] = np.bincount(owner[1:][changed], minlength=len(tracks))
        columns["flickers"] = np.bincount(owner[2:][flickered], minlength=len(tracks))
    if "mcintosh" in history.colnames:
        columns["peak_mcintosh"] = np.asarray(history["mcintosh"])[peak]
    return columns

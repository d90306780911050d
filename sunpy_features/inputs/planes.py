"""The header of one image, from a cube's header or from a WCS of any kind."""

import re
import warnings
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.time import Time
from astropy.utils.exceptions import AstropyWarning
from astropy.wcs import WCS
from sunpy.coordinates import Helioprojective

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry.grid import AXIS_KEYS, observer_keywords
from sunpy_features.core.geometry.sphere import wrap_degrees
from sunpy_features.inputs.keywords import Header, assuming, parse_unit, plain_keywords, unread_roll
from sunpy_features.inputs.observer import OBSERVER_KEYS
from sunpy_features.inputs.times import at_time, header_time, is_whole, settle_dates, time_on_axis, without_dates

__all__ = ["axis_kind", "cube_header", "plane_header", "world_value"]

_AXIS_KINDS = {
    "space": r"(HP|HG|CR)L[NT].*|SOLAR.?[XY]|GONG[XY]",
    "time": r"(TIME|UTC|UT1?|TAI|TT|TDB|GPS|MJD)(-.*)?",
    "spectral": r"(WAVE|AWAV|FREQ|WAVN|ENER|VELO|VRAD|VOPT|LAMBDA).*",
    "stokes": r"STOKES.*",
}
_COUPLING = re.compile(r"(pc|cd)[12]_[3-9]")
_FURTHER_AXES = re.compile(
    rf"(naxis|ctype|cunit|cdelt|crpix|crval|crota|cname)[3-9]|(pc|cd|pv|ps)[3-9]_\d+|wcsaxes|{_COUPLING.pattern}"
)
# Pixels by which a linear header may miss the true WCS: less than an outline's own uncertainty.
_MOST_DISTORTION = 0.5
_FIT_POINTS = 7  # along each side


def axis_kind(header: Header, axis: int) -> str | None:
    """Whether the FITS axis with a number is ``"space"``, ``"time"``, ``"spectral"`` or ``"stokes"``; or `None`."""
    name = str(header.get(f"ctype{axis}", "")).strip().upper()
    return next((kind for kind, pattern in _AXIS_KINDS.items() if re.fullmatch(pattern, name)), None)


def world_value(header: Header, axis: int, index: Any) -> Any:
    """The coordinate of the pixel ``index``, from 0, on a linear FITS axis that depends on no other."""
    step = header.get(f"cd{axis}_{axis}", header.get(f"cdelt{axis}", 1) * header.get(f"pc{axis}_{axis}", 1))
    return header.get(f"crval{axis}", 0) + step * (index + 1 - header.get(f"crpix{axis}", 0))


def plane_header(
    header: Header, shape: tuple[int, ...], place: Mapping[int, int] | None = None, tables: Any = None
) -> Header:
    """
    Reduce a FITS header to two plain axes and the time of one image.

    Parameters
    ----------
    header : `dict`
    shape : `tuple` of `int`
        The image's rows and columns.
    place : mapping, optional
        The image's index along each of the other FITS axes, by their numbers. Without it, an image whose header
        describes a series could be any of its frames.
    tables : `~astropy.io.fits.HDUList` or `~astropy.wcs.WCS`, optional
        What holds the look-up tables that the header refers to.

    Returns
    -------
    `dict`
    """
    count = max((int(key[-1]) for key in header if key[:5] in ("ctype", "naxis") and key[5:].isdigit()), default=2)
    is_known = place is not None
    place = dict.fromkeys(range(3, count + 1), 0) if place is None else dict(place)
    count = max([count, *place])
    image_axes = [axis for axis in range(1, count + 1) if axis not in place][:2]
    place |= {axis: 0 for axis in range(1, count + 1) if axis not in (*place, *image_axes)}

    def evaluate(x: np.ndarray, y: np.ndarray, axis: int) -> u.Quantity:
        pixels = [(place | dict(zip(image_axes, (x, y), strict=True)))[each] for each in range(1, count + 1)]
        unit = wcs.wcs.cunit[axis - 1]
        return wcs.pixel_to_world_values(*pixels)[axis - 1] * (u.s if unit == u.one else unit)

    time_axis = next((axis for axis in place if axis_kind(header, axis) == "time"), None)
    is_tabulated = str(header.get(f"ctype{time_axis}")).endswith("-TAB")
    is_plain = image_axes == [1, 2] and _has_plain_axes(header)
    if is_tabulated or not is_plain:
        wcs = tables if isinstance(tables, WCS) else _astropy_wcs(header, count, tables)

    if is_plain:
        plane = {key: value for key, value in header.items() if not _FURTHER_AXES.fullmatch(key)}
    else:
        names = [name[:4] for name in wcs.wcs.ctype]
        if "HPLN" not in names or "HPLT" not in names:
            raise InputError(f"The axes are {list(wcs.wcs.ctype)}. Reproject the image to HPLN-TAN and HPLT-TAN.")
        lon, lat = (names.index(name) + 1 for name in ("HPLN", "HPLT"))
        plane = _without_axes(header) | _fit_header(lambda x, y: (evaluate(x, y, lon), evaluate(x, y, lat)), shape)
    if "naxis" in header:
        plane |= {"naxis": 2, "naxis1": shape[1], "naxis2": shape[0]}

    series_axes = [axis for axis in place if axis_kind(header, axis) in ("time", None)]
    is_series = any(header.get(f"naxis{axis}", 1) > 1 for axis in series_axes)
    if time_axis is not None and ((is_known and _has_step(header, time_axis)) or not is_series):
        if is_tabulated:
            offset = evaluate(np.array(shape[1] / 2), np.array(shape[0] / 2), time_axis)
        else:
            unit = parse_unit(str(header.get(f"cunit{time_axis}", header.get("timeunit", "s"))))
            offset = world_value(header, time_axis, place[time_axis]) * unit
        if offset.unit.is_equivalent(u.s):
            time, assumed = time_on_axis(header, time_axis, offset)
            return assuming(at_time(plane, time), *assumed) if assumed else at_time(plane, time)
    return assuming(plane, "time of day") if is_series else plane


def _has_step(header: Header, axis: int) -> bool:
    """Whether a header says how far apart the pixels of a FITS axis lie."""
    keys = {f"cdelt{axis}", f"cd{axis}_{axis}", f"pc{axis}_{axis}"}
    return str(header.get(f"ctype{axis}")).endswith("-TAB") or bool(keys & header.keys())


def _has_plain_axes(header: Header) -> bool:
    """Whether sunpy would read the first two axes as astropy does."""
    name = str(header.get("ctype1", ""))
    is_turned = name.startswith("HPLN") and header.get("lonpole", 180) != 180
    is_coupled = any(value for key, value in header.items() if _COUPLING.fullmatch(key))
    return not (name.endswith(("-TAB", "-SIP")) or name.startswith("HPLT") or is_turned or is_coupled)


def _without_axes(header: Header) -> Header:
    return {key: value for key, value in header.items() if not AXIS_KEYS.fullmatch(key) and key[:5] != "naxis"}


def _astropy_wcs(header: Header, count: int, tables: fits.HDUList | None) -> WCS:
    if tables is None and any(str(header.get(f"ctype{axis + 1}")).endswith("-TAB") for axis in range(count)):
        raise InputError(
            "The coordinates are in a look-up table, which a Map doesn't hold. "
            "Read the file with sunpy_features.core.load_image."
        )
    cards = {key.upper(): value for key, value in header.items() if AXIS_KEYS.fullmatch(key) and key != "wcsaxes"}
    cards |= {key: str(parse_unit(str(value))) for key, value in cards.items() if key.startswith("CUNIT")}
    try:
        with warnings.catch_warnings(action="ignore", category=AstropyWarning):
            return WCS(fits.Header({"WCSAXES": count} | cards), tables)
    except (ValueError, KeyError, MemoryError) as error:  # wcslib reports a missing table as a lack of memory
        cause = " ".join(str(error).split())
        raise InputError(f"The WCS can't be evaluated ({cause}). Pass the pixels alone, with scale=.") from error


def cube_header(wcs: Any, shape: tuple[int, ...], meta: Header, time: Callable[[], Time | None]) -> Header:
    """
    Make a header from a two-dimensional WCS of any kind, as a result needs one for its Maps and its files.

    Parameters
    ----------
    wcs
        A high-level WCS, which may have been sliced from a larger one.
    shape : `tuple` of `int`
    meta : `dict`
        The cube's own keywords. The WCS overrules them.
    time : callable
        Gives the time that the cube keeps outside a FITS WCS, if any.
    """
    from ndcube.wcs.tools import unwrap_wcs_to_fitswcs

    try:
        whole, is_dropped = unwrap_wcs_to_fitswcs(wcs)
    except TypeError:  # not a FITS WCS
        whole = None
    if not isinstance(whole, WCS):
        header = _overruled(meta, _sampled_header(wcs, shape))
    else:
        own = plain_keywords(whole.to_header(relax=True))
        place = {int(axis) + 1: 0 for axis in np.flatnonzero(is_dropped[::-1])}
        # How long a dropped axis was is lost, so any that has no name may have been time.
        own |= {f"naxis{axis}": meta.get(f"naxis{axis}", 2) for axis in place}
        for axis in place:  # wcslib gives a step of 1 to an axis that has none
            if f"ctype{axis}" in meta and not _has_step(meta, axis) and own.get(f"cdelt{axis}") == 1:
                del own[f"cdelt{axis}"]
        if whole.has_distortion:
            own["ctype1"] += "-SIP"  # which is enough to have it fitted
        header = plane_header(_overruled(meta, own), shape, place, whole)
        if any(axis_kind(own, axis) == "time" for axis in place):
            return header
    if (known := time()) is None:
        return header
    assumed = header.get("assumed", "").replace("time of day", "")
    return at_time(header, known) | {"assumed": assumed}


def _overruled(meta: Header, own: Header) -> Header:
    """A cube's keywords, less those that its WCS gives anew."""
    own = _without_defaults(own, meta)
    has_old_roll = bool(unread_roll(meta)) and "pc1_1" not in own
    # IMTYPE would bring in sunpy's classes for GONG, which ignore the WCS.
    stale = {"imtype", *(OBSERVER_KEYS if "dsun_obs" in own else ())}
    kept = {key: value for key, value in _without_axes(meta).items() if key not in stale}
    if not has_old_roll:
        kept.pop("solar_p", None)
    if "date-avg" in own:
        kept = without_dates(kept)
    return kept | own


def _without_defaults(own: Header, meta: Header) -> Header:
    """The keywords of a WCS, less those that sunpy made up for it, if ``meta`` is the header that it came from."""
    if "cdelt1" not in meta:
        return own
    zeros = {key for key in ("crval1", "crval2", "crpix1", "crpix2") if key not in meta and not own.get(key)}
    own = {key: value for key, value in own.items() if key not in zeros}
    if "crln_obs" in meta and "hgln_obs" not in meta and np.isclose(own.get("hglt_obs", 90), meta.get("crlt_obs", -90)):
        own = {key: value for key, value in own.items() if key not in OBSERVER_KEYS}  # sunpy only converted them
    if "date-avg" not in own or "ctype3" in own:
        return own
    stamp = own["date-avg"]
    if _is_today(stamp) and header_time(settle_dates(meta)) is None:  # and so is the observer that it assumed
        return without_dates({key: value for key, value in own.items() if key not in OBSERVER_KEYS})
    # sunpy takes DATE-OBS as it stands, though other keywords may complete it or show it to be a run's start.
    stated = str(meta.get("date-obs", stamp))
    is_repeated = stamp.startswith(stated) if is_whole(stated) else stamp.endswith("T00:00:00.000")
    return without_dates(own) if is_repeated and "date-obs" in meta and "date-avg" not in meta else own


def _is_today(stamp: str) -> bool:
    return abs(datetime.now(UTC) - datetime.fromisoformat(stamp).replace(tzinfo=UTC)) < timedelta(days=1)


def _sampled_header(wcs: Any, shape: tuple[int, ...]) -> Header:
    """The header of a WCS that isn't a FITS one, such as DKIST's."""

    def sky(x: np.ndarray, y: np.ndarray) -> Helioprojective:
        world = wcs.pixel_to_world(x, y)
        frames = [getattr(item, "frame", None) for item in (world if isinstance(world, list | tuple) else [world])]
        frame = next((frame for frame in frames if isinstance(frame, Helioprojective)), None)
        if frame is None:
            raise InputError("The cube's two axes are not helioprojective. Slice it down to its two spatial axes.")
        return frame

    def angles(x: np.ndarray, y: np.ndarray) -> tuple[u.Quantity, u.Quantity]:
        frame = sky(x, y)
        return frame.Tx, frame.Ty

    frame = sky(np.array(shape[1] / 2), np.array(shape[0] / 2))
    header = _fit_header(angles, shape) | {"rsun_ref": float(frame.rsun.to_value(u.m))}
    if frame.obstime is not None:
        header["date-avg"] = header["date-obs"] = frame.obstime.utc.isot
    if frame.observer is not None and not isinstance(frame.observer, str):
        header |= observer_keywords(frame.observer)
    return header


def _fit_header(
    angles: Callable[[np.ndarray, np.ndarray], tuple[u.Quantity, u.Quantity]], shape: tuple[int, ...]
) -> Header:
    """The gnomonic axes that best match a function from pixels to helioprojective longitude and latitude."""
    y, x = np.reshape(np.meshgrid(*(np.linspace(0, size - 1, _FIT_POINTS) for size in shape), indexing="ij"), (2, -1))
    lon, lat = (angle.to_value(u.deg) for angle in angles(x, y))
    if not np.isfinite([lon, lat]).all():
        raise InputError("The WCS doesn't cover the whole image. Crop the image, or pass its pixels with scale=.")
    center = wrap_degrees(lon[len(x) // 2]), lat[len(x) // 2]
    tangent = WCS(naxis=2)
    tangent.wcs.ctype, tangent.wcs.crval = ["HPLN-TAN", "HPLT-TAN"], center
    plane = np.transpose(tangent.wcs_world2pix(lon, lat, 1))
    design = np.stack([x, y, np.ones_like(x)], axis=-1)
    solution = np.linalg.lstsq(design, plane)[0]
    matrix, inverse = solution[:2].T, np.linalg.pinv(solution[:2].T)
    if not np.abs((design @ solution - plane) @ inverse.T).max() < _MOST_DISTORTION:
        raise InputError("The WCS is too distorted for a FITS header. Reproject the image with NDCube.reproject_to.")
    origin, steps = 1 - inverse @ solution[2], np.linalg.norm(matrix, axis=1)
    header: Header = {"ctype1": "HPLN-TAN", "ctype2": "HPLT-TAN", "cunit1": "arcsec", "cunit2": "arcsec"}
    # Rounded past the fit's own noise, so that a plain WCS comes back as it was.
    for i in (0, 1):
        header |= {f"crpix{i + 1}": origin[i].round(6), f"crval{i + 1}": center[i] * 3600}
        header |= {f"cdelt{i + 1}": float(f"{steps[i] * 3600:.9g}")}
        header |= {f"pc{i + 1}_{j + 1}": (matrix[i, j] / steps[i]).round(10) for j in (0, 1)}
    return plain_keywords(header)

"""Turn a header into a `Grid`, and list whatever had to be assumed."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import astropy.units as u
import numpy as np

from sunpy_features.core.errors import InputError, SunpyFeaturesWarning
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.ephemeris import AU, SOLAR_RADIUS
from sunpy_features.core.geometry.grid import AXIS_KEYS, Grid, assumptions
from sunpy_features.inputs.keywords import (
    HMI_ARCSEC,
    Header,
    assuming,
    has_pixel_scale,
    has_unit_pixels,
    is_from,
    modernise,
    parse_unit,
    plain_keywords,
    unread_roll,
)
from sunpy_features.inputs.observer import OBSERVER_KEYS, settle_observer
from sunpy_features.inputs.planes import plane_header
from sunpy_features.inputs.times import NOMINAL_DATE, has_date, settle_dates

__all__ = ["doubts_of_position", "grid_from_header", "readable_header"]

# These describe the pixel values, and would be false on a label or probability map.
_VALUE_KEYS = re.compile(r"bunit|btype|blank|bscale|bzero|bitpix|data[a-z_2]+|checksum|segment|drms_id|extname")
_NOMINAL_VIEW = {"date-obs": NOMINAL_DATE, "hgln_obs": 0.0, "hglt_obs": 0.0, "dsun_obs": AU}
_SAME_SCALE = 0.02  # published plate scales are rounded by about this much
_HMI_SPREAD = 0.001  # arcseconds: its two cameras differ by less
_STALE_CENTER = 30  # arcseconds; to centre a full disc moves it by less, and leaves XCEN as it was
_LEAST_ROLL = 0.5  # degrees; MDI's usual SOLAR_P is within this of 0 or 180


def readable_header(header: Header, shape: tuple[int, ...]) -> Header:
    """
    Put what a header says of one image in the terms that sunpy reads. No date, pointing or observer is made up.

    Parameters
    ----------
    header : `dict`
        From `~sunpy_features.inputs.keywords.plain_keywords`.
    shape : `tuple` of `int`
        The image's rows and columns.
    """
    return _with_field_center(settle_dates(modernise(plane_header(header, shape))), shape)


def grid_from_header(meta: Mapping[str, Any], shape: tuple[int, ...], scale: u.Quantity | None = None) -> Grid:
    """
    Make a grid from a header, however old or incomplete.

    Parameters
    ----------
    meta : mapping
    shape : `tuple` of `int`
        Rows and columns.
    scale : `~astropy.units.Quantity`, optional
        The size of a pixel, or a pair ``(x, y)``, as angles or as lengths on the Sun. It is used if the header has
        no scale, or a placeholder. Otherwise the two must agree.

    Returns
    -------
    `~sunpy_features.core.geometry.grid.Grid`
    """
    header = plain_keywords(meta)
    _check_roll(header)
    header = {key: value for key, value in readable_header(header, shape).items() if not _VALUE_KEYS.fullmatch(key)}
    if not has_date(header) or "date" in assumptions(header):
        # A Carrington longitude means nothing without its date.
        header = {key: value for key, value in header.items() if key not in OBSERVER_KEYS - {"dsun_obs"}}
        header = assuming(_NOMINAL_VIEW | header, "date")
    header, corrections = settle_observer(header)
    if "tuning" in header:
        corrections["tuning"] = header["tuning"]

    if scale is None and {"km_pix1", "km_pix2"} <= header.keys() and not has_pixel_scale(header):
        scale = [header["km_pix1"], header["km_pix2"]] * u.km
    arcsec = None if scale is None else _arcsec_per_pixel(scale, header.get("dsun_obs", AU))
    if arcsec is not None and (not has_pixel_scale(header) or has_unit_pixels(header)):
        header = _with_scale(header, arcsec)
        corrections["scale"] = arcsec.tolist()
    elif not has_pixel_scale(header):
        raise InputError(
            "The image has no WCS, and so no pixel scale. Set CDELT1, CDELT2 and their CUNIT in its header; JSOC adds "
            "them if you export with protocol='fits'. "
            "For bright points you can give scale=0.034 * u.arcsec / u.pix, or --scale, instead."
        )
    header = _with_pointing(header, shape)
    if _lacks_hmis_roll(header):
        header = assuming(header, "roll")
    grid = Grid(header, shape, bool(doubts_of_position(header)))
    if arcsec is not None:
        _check_scale(grid, arcsec)
    return grid.noting(**corrections)


def doubts_of_position(header: Header) -> set[str]:
    """What was assumed that leaves positions, or their time, in doubt."""
    return {"date", "time of day", "pointing", "roll", "viewpoint"} & set(assumptions(header))


def _check_roll(header: Header) -> None:
    if abs(sphere.wrap_degrees(unread_roll(header))) < _LEAST_ROLL:
        return
    cause = f"The header gives a roll only as SOLAR_P = {header['solar_p']}, which sunpy ignores."
    remedy = "Read the file with sunpy_features.core.load_image, which sets CROTA2."
    if not {"pc1_1", "cd1_1"} & header.keys():
        effect = "The result allows for it, but the map's own WCS and axes don't."
        warnings.warn(f"{cause} {effect} {remedy}", SunpyFeaturesWarning, stacklevel=2)
    elif str(header.get("ctype1")).lower().startswith("solar"):
        raise InputError(f"{cause} The map has been rotated since, so its north is unknown. {remedy}")


def _lacks_hmis_roll(header: Header) -> bool:
    """Whether HMI's own pixels, which are nearly always upside down, have a header that was made without CROTA2."""
    is_own = header.get("cunit1") == "arcsec" and abs(header.get("cdelt1", 0) - HMI_ARCSEC) < _HMI_SPREAD
    return is_from(header, "HMI") and is_own and not {"crota2", "pc1_1", "pc1_2", "hv_rotation"} & header.keys()


def _is_centered(header: Header, shape: tuple[int, ...]) -> bool:
    """Whether the reference pixel is the image's middle, or isn't given."""
    middles = {"crpix1": (shape[1] + 1) / 2, "crpix2": (shape[0] + 1) / 2}
    return all(abs(header.get(key, middle) - middle) <= 1 for key, middle in middles.items())


def _with_field_center(header: Header, shape: tuple[int, ...]) -> Header:
    """Take the pointing from SolarSoft's XCEN and YCEN, which sunpy ignores, if there is no other."""
    if not any(header.get(key) for key in ("crpix1", "crpix2", "crval1", "crval2")):  # the FITS standard's defaults
        header = {key: value for key, value in header.items() if not key.startswith(("crpix", "crval"))}
    if "crval1" in header or not {"xcen", "ycen"} <= header.keys() or not _is_centered(header, shape):
        return header
    if "crpix1" in header and is_from(header, "MDI"):
        return header
    per_arcsec = u.arcsec.to(parse_unit(header.get("cunit1", "arcsec")))
    header = header | {"crpix1": (shape[1] + 1) / 2, "crpix2": (shape[0] + 1) / 2}
    return header | {"crval1": header["xcen"] * per_arcsec, "crval2": header["ycen"] * per_arcsec}


def _with_pointing(header: Header, shape: tuple[int, ...]) -> Header:
    """Put the image at disc centre if the header doesn't say where it is."""
    if {"crpix1", "crpix2"} <= header.keys() and not _belies_disc_center(header, shape):
        # Old headers have no CRVAL, as their reference pixel is the Sun's centre.
        is_outside = not (0 <= header["crpix1"] <= shape[1] and 0 <= header["crpix2"] <= shape[0])
        if {"crval1", "crval2"} <= header.keys() or is_outside or is_from(header, "MDI"):
            return header
    center = {"crpix1": (shape[1] + 1) / 2, "crpix2": (shape[0] + 1) / 2, "crval1": 0.0, "crval2": 0.0}
    return assuming(center | header, "pointing")


def _belies_disc_center(header: Header, shape: tuple[int, ...]) -> bool:
    """Whether XCEN and YCEN show that a WCS at disc centre is only a default."""
    is_default = header.get("crval1") == header.get("crval2") == 0 and _is_centered(header, shape)
    return is_default and np.hypot(header.get("xcen", 0), header.get("ycen", 0)) > _STALE_CENTER


def _arcsec_per_pixel(scale: u.Quantity, distance: float) -> np.ndarray:
    size = u.Quantity(scale)
    if u.pix in size.unit.bases:
        size = size * u.pix
    if size.unit.is_equivalent(u.km):
        size = (size / ((distance - SOLAR_RADIUS) * u.m)).to(u.arcsec, u.dimensionless_angles())
    if not (size.unit.is_equivalent(u.arcsec) and size.size in (1, 2) and np.all(np.isfinite(size) & (size > 0))):
        raise InputError(f"scale={scale!r} is not a pixel size. Give it a unit, as in scale=0.034 * u.arcsec / u.pix.")
    return np.broadcast_to(size.to_value(u.arcsec), 2)


def _with_scale(header: Header, arcsec: np.ndarray) -> Header:
    """A header whose scale is the caller's. It keeps its roll, and its pointing if that has a unit."""
    kept = {key: value for key, value in header.items() if key.startswith(("pc", "crota")) or not AXIS_KEYS.match(key)}
    for axis, name in ((1, "HPLN-TAN"), (2, "HPLT-TAN")):
        kept |= {f"ctype{axis}": name, f"cunit{axis}": "arcsec", f"cdelt{axis}": float(arcsec[axis - 1])}
        has_unit = f"cunit{axis}" in header or "xcen" in header
        if has_unit and header.get(f"crval{axis}") and f"crpix{axis}" in header:
            unit = parse_unit(header.get(f"cunit{axis}", "arcsec"))
            kept |= {f"crval{axis}": unit.to(u.arcsec, header[f"crval{axis}"]), f"crpix{axis}": header[f"crpix{axis}"]}
    return kept


def _check_scale(grid: Grid, arcsec: np.ndarray) -> None:
    distance = (np.linalg.norm(grid.observer_vector) - 1) * grid.rsun.value
    own = np.degrees(np.array(grid.km_per_pixel[::-1]) / distance) * 3600
    if np.abs(own / arcsec - 1).max() > _SAME_SCALE:
        raise InputError(
            f"The image's WCS has {own[0]:.4g}″ to a pixel, but the scale given is {arcsec[0]:.4g}″. "
            "Drop scale= (--scale), or if the header is wrong, correct its CDELT or pass the image's .data alone."
        )

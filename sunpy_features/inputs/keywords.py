"""A header's keywords as plain values, in the spellings that sunpy reads."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import astropy.units as u
import numpy as np
import sunpy.map
from sunpy.util import MetaDict

from sunpy_features.core.geometry.grid import assumptions

__all__ = [
    "HMI_ARCSEC",
    "Header",
    "assuming",
    "has_pixel_scale",
    "has_unit_pixels",
    "is_from",
    "modernise",
    "parse_unit",
    "patch_number",
    "plain_keywords",
    "source_class",
    "unread_roll",
]

#: Keywords in lower case, with their values.
Header = dict[str, Any]

#: The size of HMI's own pixels.
HMI_ARCSEC = 0.5043

# Queries to JSOC, and the XML in a JPEG 2000 file, give these as text.
_NUMBERS = re.compile(
    r"(cdelt|crpix|crval|crota|naxis)\d?|(pc|cd)\d_\d|(hgl[nt]|crl[nt]|[dr]sun)_obs|rsun_ref|[xy]cen|solar_[pr]"
    r"|obs_(l0|b0|dist)|data(min|max)|blank|bscale|bzero|wavelnth|linewav|cadence|trecstep|[ht]arpnum|quality"
    r"|mjd-\w+"
)
# Matched in any case.
_UNIT_SPELLINGS = {
    r"arc[ -]?sec(ond)?s?": "arcsec",
    r"deg(ree)?s?": "deg",
    r"rad(ian)?s?": "rad",
    r"gauss": "G",
    r"kilogauss|kgauss": "kG",
    r"tesla": "T",
    r"maxwells?|mx": "Mx",
    r"cm(?=\^|2|-2)": "cm",
    r"sec(ond)?s?": "s",
    r"counts?": "ct",
    r"cm/s": "cm/s",
    r"km/s": "km/s",
    r"m/s|met(er|re)s?( per |/)s": "m/s",
}
# SolarSoft's and GONG's names for the helioprojective axes, and the names of axes that say nothing.
_OLD_AXIS = re.compile(r"(?i)solar[-_ ]?[xy]|gong[xy]|arcsec")
_UNNAMED_AXIS = re.compile(r"(?i)[xy]|pixels?|linear|")
# With no CUNIT, a smaller step is in degrees (under 11") and a larger in arcseconds (DKIST's finest is 0.01").
_FINEST_ARCSEC = 0.003


def plain_keywords(meta: Mapping[str, Any] | None) -> Header:
    """The keywords that any file format can hold, less those that are blank or NaN."""
    header = {}
    for name, value in (meta or {}).items():
        key = str(name).lower()
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str) and _NUMBERS.fullmatch(key):
            value = _number(value)
        is_blank = value == "" if isinstance(value, str) else isinstance(value, float) and math.isnan(value)
        if isinstance(value, str | int | float) and not is_blank and key not in ("", "comment", "history"):
            header[key] = value
    return header


def _number(text: str) -> float | None:
    try:
        return int(text, 0) if re.fullmatch(r"(?i)\s*(0x[\da-f]+|-?[1-9]\d*|0)\s*", text) else float(text)
    except ValueError:
        return None


@lru_cache(maxsize=256)
def parse_unit(name: str) -> u.UnitBase:
    """A unit as headers spell it. Text that names none gives an `~astropy.units.UnrecognizedUnit`."""
    text = re.sub(r" \([A-Za-z ]+\)$", "", name.strip().strip("[]"))  # less a remark, such as "(LOS)"
    for spelling, standard in _UNIT_SPELLINGS.items():
        text = re.sub(rf"(?i)\b({spelling})\b", standard, text)
    return u.Unit(text, parse_strict="silent")


def is_from(header: Header, instrument: str) -> bool:
    """Whether a header names an instrument, such as ``"HMI"``, in any of the usual places."""
    return any(instrument in str(header.get(key, "")).upper() for key in ("instrume", "telescop", "camera", "detector"))


def patch_number(header: Header) -> int | None:
    """The number of a SHARP's or a SMARP's patch."""
    number = header.get("harpnum", header.get("tarpnum"))
    return None if number is None else int(number)


def assuming(header: Header, *names: str) -> Header:
    """A copy of a header that lists more things as assumed."""
    return header | {"assumed": ",".join(sorted({*assumptions(header), *names}))}


def source_class(header: Header) -> type[sunpy.map.GenericMap]:
    """The class that sunpy would give a Map with this header."""
    meta = MetaDict(header)
    matches = (source for source, recognises in sunpy.map.Map.registry.items() if recognises(None, meta))
    return next(matches, sunpy.map.GenericMap)


def has_unit_pixels(header: Header) -> bool:
    """Whether the scale is exactly 1, which is what software writes when it knows none."""
    if "cdelt1" not in header:
        return (header.get("cd1_1"), header.get("cd2_2")) == (1, 1)
    length = math.hypot(header.get("pc1_1", 1), header.get("pc1_2", 0))
    return header["cdelt1"] == header.get("cdelt2", 1) == 1 and math.isclose(length, 1, rel_tol=1e-4)


def has_pixel_scale(header: Header) -> bool:
    """Whether a header that has been through `modernise` gives the size of its pixels as an angle."""
    if "cunit1" in header and any(header.get(key) for key in ("cdelt1", "cd1_1", "cd1_2")):
        return True
    return source_class(header).scale is not sunpy.map.GenericMap.scale  # GONG's work it out from the disc's radius


def unread_roll(header: Header) -> float:
    """The roll in degrees that an old MDI header gives only as a position angle, which sunpy doesn't read."""
    # Helioviewer's pictures keep the keyword, though they are already turned north up.
    return 0.0 if {"crota2", "hv_rotation"} & header.keys() else -float(header.get("solar_p") or 0)


def modernise(header: Header) -> Header:
    """
    Put the keywords of an image's two axes in the terms that sunpy reads.

    Parameters
    ----------
    header : `dict`
        From `plain_keywords`.

    Returns
    -------
    `dict`
        A copy. It has ``cunit1`` and ``cunit2`` only if they are known to be angles. A pixel's size as a length, which
        simulations give, is moved to ``km_pix1`` and ``km_pix2``.
    """
    header = dict(header)
    if "cdelt1" not in header and {"semidiam", "fndlmbmi", "fndlmbma"} <= header.keys():
        radius = math.degrees(header["semidiam"]) * 3600  # GONG's intensities, for which sunpy has no class
        header |= {"cdelt1": radius / header["fndlmbmi"], "cdelt2": radius / header["fndlmbma"]}
    if "cdelt1" in header:
        header.setdefault("cdelt2", header["cdelt1"])
    header = _with_axis_units(header)
    for axis, name in ((1, "HPLN-TAN"), (2, "HPLT-TAN")):
        given = str(header.get(f"ctype{axis}", ""))
        if _OLD_AXIS.fullmatch(given) or _UNNAMED_AXIS.fullmatch(given) or given.upper() == name[:4]:
            header[f"ctype{axis}"] = name
    if not any(key.startswith(("pc1_", "cd1_")) for key in header):
        if roll := header.get("crota") or header.get("crota1") or unread_roll(header):
            header.setdefault("crota2", roll)
    elif "cd1_1" in header or "cd1_2" in header:
        header = dict.fromkeys(("cd1_1", "cd1_2", "cd2_1", "cd2_2"), 0.0) | header  # sunpy needs all four
    # wcslib keeps one latitude for both of the observer's frames.
    if "crln_obs" in header and "hglt_obs" in header:
        header.setdefault("crlt_obs", header["hglt_obs"])
    return header


def _with_axis_units(header: Header) -> Header:
    name = str(header.get("ctype1", ""))
    given = [header.pop(f"cunit{axis}", None) for axis in (1, 2)]
    if given[1] == "Sine Latitude":  # a synoptic chart, which sunpy's classes know by this unit
        return header | {"cunit1": given[0] or "deg", "cunit2": given[1]}
    units = [parse_unit(re.sub(r"(?i) ?/ ?pix(el)?$", "", str(each or given[0] or ""))) for each in given]
    if all(unit.is_equivalent(u.deg) for unit in units):
        return header | {"cunit1": str(units[0]), "cunit2": str(units[1])}
    if all(unit.is_equivalent((u.km, u.pix)) for unit in units):
        for axis, unit in enumerate(units, 1):
            if unit.is_equivalent(u.km) and header.get(f"cdelt{axis}"):
                header[f"km_pix{axis}"] = float(unit.to(u.km, abs(header[f"cdelt{axis}"])))
        return {key: value for key, value in header.items() if not key.startswith(("cdelt", "cd1_", "cd2_", "crval"))}

    step = abs(header.get("cdelt1") or math.hypot(header.get("cd1_1", 0), header.get("cd1_2", 0)))
    if _OLD_AXIS.fullmatch(name):
        usual = "arcsec"
    elif name.startswith(("CRLN", "HGLN")):
        usual = "deg"
    elif step and not has_unit_pixels(header):
        usual = "deg" if step < _FINEST_ARCSEC else "arcsec"
        header = assuming(header, f"axes in {usual}")
    else:
        return header
    return header | {"cunit1": usual, "cunit2": usual}

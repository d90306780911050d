"""What an image shows, as far as its header and its file's name tell."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import astropy.units as u

from sunpy_features.inputs.keywords import Header, is_from, parse_unit, patch_number

__all__ = [
    "ANGLE",
    "FIELD",
    "INTENSITY",
    "LINE_OF_SIGHT",
    "MASK",
    "RADIAL",
    "UNSIGNED",
    "Content",
    "content_of",
    "segment_name",
    "unit_of",
]


class Content(NamedTuple):
    """An observable."""

    #: A ``"field"`` is signed, and shows polarity. `None` leaves it to the pixels.
    kind: Literal["intensity", "field", "other"] | None
    #: As it reads in "The image is ...".
    name: str = ""
    #: Of a field: ``"line-of-sight"``, ``"radial"``, or `None` if it isn't known.
    component: str | None = None


INTENSITY = Content("intensity", "an intensity image")
FIELD = Content("field", "a magnetogram")
LINE_OF_SIGHT, RADIAL = (FIELD._replace(component=name) for name in ("line-of-sight", "radial"))
ANGLE = Content("other", "an angle")
_VELOCITY = Content("other", "a Dopplergram")
UNSIGNED = Content("other", "the field's strength, which has one sign only")
_TRANSVERSE = Content("other", "a transverse component of the field")
MASK = Content("other", "a mask")
_BY_PRODUCT = Content("other", "a by-product of an inversion")
_ULTRAVIOLET = Content("other", "an ultraviolet image")
_CHROMOSPHERE = Content("other", "of the chromosphere, in a line of hydrogen or calcium")

# The segments of JSOC's series, and Solar Orbiter PHI's data products.
_SEGMENTS = {
    r"\w+_err|src_(continuum|grad)|dop_width|eta_0|damping|alpha_mag|chisq|chi2|(conf_)?disambig|bamb": _BY_PRODUCT,
    r"bitmap|masks?|labels|conv_flag|info_map|confid_map": MASK,
    r"dopplergram|vlos(_mag)?": _VELOCITY,
    r"inclination|azimuth|binc|bazi": ANGLE,
    r"field|bmag": UNSIGNED,
    r"bp|bt|bx|by": _TRANSVERSE,
    r"linewidth|linedepth": Content("other", "a spectral line's width or depth"),
    r"stokes": Content("other", "a set of Stokes parameters"),
    r"continuum|icnt": INTENSITY,
    r"magnetogram|blos": LINE_OF_SIGHT,
    r"br|bz": RADIAL,
}
# Anyone's file may end in one of these. The rest, such as "field" and "bp", have other meanings in users' names.
_UNMISTAKABLE = r"masks?|labels|dopplergram|continuum|magnetogram|blos|br|bz"
# Words in BTYPE, CONTENT and the like. The first that matches counts.
_WORDS = {
    r"doppler|veloc|\bv_?los\b": _VELOCITY,
    r"inclination|azimuth": ANGLE,
    r"transverse|horizontal|\bb_?(trans|hor|perp)": _TRANSVERSE,
    r"unsigned|^(magnetic )?field strength": UNSIGNED,
    r"line ?(width|depth)": _SEGMENTS["linewidth|linedepth"],
    r"h-alpha|h i 6563|ca ii h line": _CHROMOSPHERE,
    r"v/i|stokes[ _]?[quv]\b": Content("other", "a polarisation signal, not calibrated as a field"),
    r"\bi and v\b|\biquv\b": _SEGMENTS["stokes"],
    r"(\blos|line.of.sight|longitudinal).*(magnet|field)|\bb_?(los|long)\b": LINE_OF_SIGHT,
    r"radial.*(magnet|field)": RADIAL,
    r"magnet(?!ic (bright|element))|magfield": FIELD,
    r"continuum|intensity|white": INTENSITY,
}
_DESCRIBING_KEYS = ("btype", "content", "dpc_obsr", "hv_measurement", "imtype", "obs_type", "wave")
# In Å. Between these two ranges, a wavelength is likelier to be visible light's, in nm under the wrong unit.
_ULTRAVIOLET_RANGES = (1, 350), (1200, 2000)
# In nm: DKIST VBI's narrow filters for Ca II K, Hβ and Hα. Other instruments give these to wide bands too.
_VBI_LINES = 393, 486, 656


def segment_name(file_name: str, header: Header) -> str | None:
    """
    What a file's name says that it holds, in lower case. A SHARP's segments share one header, so nothing else tells.

    Parameters
    ----------
    file_name : `str`
    header : `dict`
        The file's keywords.
    """
    stem = re.sub(r"\.(fits?|fts|jp2|png|jpe?g|tiff?)(\.\w+)?$", "", file_name.lower())
    if product := re.search(r"phi-(fdt|hrt)-([a-z0-9]+)", stem):
        return product[2]
    is_jsoc = "_tai" in stem
    is_patch = is_jsoc or patch_number(header) is not None
    stem = re.sub(r"(\.\d| ?\(\d+\))$", "", stem)  # as parfive and browsers number a second download
    # Underscores part a name's words too, so its last word is tried only after its longer endings.
    words = stem.rsplit(".", 1)[-1].replace("-", "_").split("_")
    parts = ["_".join(words[start:]) for start in range(len(words))]
    if is_patch:  # whose segments would otherwise pass for each other, so users' own names must count too
        words = re.split(r"[-_.]", stem)
        parts += ["_".join(words[:stop]) for stop in range(len(words), 0, -1)]
    known = "|".join(_SEGMENTS) if is_patch else _UNMISTAKABLE
    segment = next((part for part in parts if re.fullmatch(known, part)), None)
    return None if segment == "field" and not is_jsoc else segment


def unit_of(header: Header) -> u.UnitBase:
    """The pixels' unit; dimensionless if the header names none. A flux density is given in multiples of gauss."""
    return _pixel_unit(str(header.get("bunit", "")))


@lru_cache(maxsize=256)
def _pixel_unit(name: str) -> u.UnitBase:
    unit = parse_unit(name)
    if isinstance(unit, u.UnrecognizedUnit):
        return u.one
    # Mx/cm² is the same number as gauss, though astropy won't convert it.
    return u.Unit(unit.to(u.Mx / u.cm**2) * u.G) if unit.is_equivalent(u.Mx / u.cm**2) else unit


def content_of(header: Header) -> Content:
    """What a header says that its image shows, by its unit first, and then by its words and its segment's name."""
    unit = unit_of(header)
    if unit.is_equivalent(u.deg):
        return ANGLE
    if unit.is_equivalent(u.m / u.s):
        return _VELOCITY
    in_angstrom = str(header.get("waveunit")).lower() in ("angstrom", "-10")
    if in_angstrom and any(low < header.get("wavelnth", 0) < high for low, high in _ULTRAVIOLET_RANGES):
        return _ULTRAVIOLET
    if is_from(header, "VBI") and int(header.get("linewav") or header.get("wavelnth", 0)) in _VBI_LINES:
        return _CHROMOSPHERE

    segments = [header.get("segment", str(header.get("drms_id")).rpartition(":")[2]), header.get("btype")]
    said = [_look_up(_SEGMENTS, segment, re.fullmatch) for segment in segments]
    said += [_look_up(_WORDS, header.get(key), re.search) for key in _DESCRIBING_KEYS]
    claims = [claim for claim in said if claim is not None]
    if other := next((claim for claim in claims if claim.kind == "other"), None):
        return other
    fields = [claim for claim in claims if claim.kind == "field"]
    field = next((claim for claim in fields if claim.component), FIELD)
    if unit.is_equivalent(u.G):
        return field
    is_intensity = INTENSITY in claims or bool({u.DN, u.ct, u.adu, u.W} & set(unit.bases))
    if is_intensity == bool(fields):
        return Content(None)
    return INTENSITY if is_intensity else field


def _look_up(table: dict[str, Content], text: object, match: Callable[[str, str], object]) -> Content | None:
    if not isinstance(text, str):
        return None
    return next((content for pattern, content in table.items() if match(pattern, text.strip().lower())), None)

"""Read an image as what it shows: an intensity, a field in gauss, or anything else with its unit."""

from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from sunpy.map import GenericMap

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.images import lattice
from sunpy_features.inputs.appearance import (
    LEAST_MINORITY,
    LEAST_SAMPLE,
    closeup_content,
    disc_content,
    may_be_unsigned,
)
from sunpy_features.inputs.calibration import LEAST_SAMPLED_MU, bytes_to_gauss, is_too_noisy, to_gauss
from sunpy_features.inputs.content import (
    FIELD,
    LINE_OF_SIGHT,
    UNSIGNED,
    Content,
    content_of,
    unit_of,
)
from sunpy_features.inputs.files import read_source
from sunpy_features.inputs.frame import Frame, as_frame, keywords_of, pixels_of
from sunpy_features.inputs.keywords import Header, assuming, is_from, patch_number
from sunpy_features.inputs.limb import Limb, find_limb, fit_to_limb

__all__ = ["Observable", "read_intensity", "read_observable", "read_values"]

_FULL_DISC = 1.8  # solar radii across

# HMI's QUALITY, from JSOC's HMI_observables.c and HMI_IQUV_averaging.c. Its other bits are ordinary.
_POOR_QUALITY, _OPEN_STABILISATION, _NO_IMAGE = 0x20, 0x4000, 0x80000000
_ECLIPSE_BY_CADENCE = {45: 0x100, 720: 0x200}


class Observable(NamedTuple):
    """A continuum or a magnetogram, checked against the Sun. A magnetogram's pixels are in gauss."""

    frame: Frame
    content: Content
    #: Whether it is a picture, or a field that may be a sum or have lost its sign.
    is_uncalibrated: bool
    #: Whether the instrument's own record of quality warns against it.
    is_poor: bool
    #: Where a continuum's limb was found, if its header had it elsewhere.
    limb: Limb | None
    #: The geometry that its header gave.
    stated_grid: Grid


def read_intensity(source: Any, *, scale: u.Quantity | None = None) -> Frame:
    """
    Read a high-resolution image that must show the intensity of the photosphere. Its gain and offset are free.

    Parameters
    ----------
    source : `~sunpy.map.GenericMap`, `~ndcube.NDCube`, array or path-like
        A `~sunpy_features.inputs.frame.Frame` is taken as checked already.
    scale : `~astropy.units.Quantity`, optional
        As in `~sunpy_features.inputs.frame.as_frame`.
    """
    if isinstance(source, Frame):
        return source
    source = read_source(source)
    content = content_of(keywords_of(source))
    if content.kind in (None, "intensity"):
        frame = as_frame(source, scale=scale)
        content = closeup_content(frame.data) if content.kind is None else content
    if content.kind is None:
        return frame._replace(grid=frame.grid.assuming("intensity"))
    if content.kind != "intensity":
        raise InputError(f"The image is {content.name}. Pass an intensity image, in a continuum or a molecular band.")
    return frame


def read_values(source: Any) -> tuple[Frame, u.UnitBase]:
    """Read a Map, an NDCube or a file of any observable, with its unit. A field comes in gauss."""
    source = read_source(source)
    frame, header = as_frame(source), keywords_of(source)
    unit = unit_of(header)
    if _is_picture(source, frame, header):
        return (bytes_to_gauss(frame, header), u.G) if content_of(header).kind == "field" else (frame, u.one)
    sample = _disc_sample(frame) if unit.is_equivalent(u.G) else np.zeros(0)
    if not sample.any():
        return frame, unit
    return to_gauss(frame, header, sample, "map"), u.G


def read_observable(source: Any, role: str) -> Observable:
    """
    Read a continuum or a magnetogram, whichever it is, and refuse anything else.

    Parameters
    ----------
    source : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or path-like
    role : `str`
        What to call the input in an error.
    """
    source = read_source(source)
    frame, header = as_frame(source), keywords_of(source)
    if not frame.grid.dated:
        raise InputError(f"The {role} has no date, so it can't be placed on the Sun. Set DATE-OBS in its header.")
    if _is_cropped_unnoted(source, header):
        frame = frame._replace(grid=Grid(assuming(frame.grid.header, "pointing"), frame.grid.shape, nominal=True))
    content, stated_grid = content_of(header), frame.grid
    is_named_unsigned = content == UNSIGNED
    if is_named_unsigned:
        content = FIELD  # whose pixels are checked for both signs: users keep this header for what they derive
    if content.kind == "other":
        raise InputError(
            f"The {role} is {content.name}. Pass a continuum (hmi.Ic_720s) and a magnetogram (hmi.M_720s)."
        )
    is_picture = _is_picture(source, frame, header)
    limb = None if content.kind == "field" else find_limb(frame)
    if limb is not None:
        frame = frame._replace(grid=fit_to_limb(frame.grid, limb))

    sample = _disc_sample(frame)
    is_off_disc = sample.size < LEAST_SAMPLE
    if is_off_disc:  # a magnetogram's pointing may yet be corrected, by its continuum's limb
        sample = frame.data[lattice(frame.data.shape)]
        sample = sample[np.isfinite(sample)]
    if sample.size >= LEAST_SAMPLE:
        if sample.min() == sample.max():
            raise InputError(f"The {role} is constant, so it isn't an image of the Sun. Check the file.")
        content = disc_content(content, sample, is_picture, role)
    if sample.size < LEAST_SAMPLE or (is_off_disc and content.kind != "field"):
        raise InputError(f"The {role} has almost no valid pixels on the solar disc. Check its pointing and its data.")
    is_uncalibrated = is_picture
    if content.kind == "field":
        if content.component is None and _is_as_observed(frame.grid, header):
            content = LINE_OF_SIGHT
        if is_picture:
            frame = bytes_to_gauss(frame, header)
        else:
            is_uncalibrated = may_be_unsigned(frame, sample, role, is_named_unsigned)
            frame = to_gauss(frame, header, sample, role)
            is_uncalibrated |= content == LINE_OF_SIGHT and is_too_noisy(frame, header)
    return Observable(frame, content, is_uncalibrated, _hmi_warns(header), limb, stated_grid)


def _is_cropped_unnoted(source: Any, header: Header) -> bool:
    """Whether a Map's array was cut down under its old header, whose reference pixel is the old frame's middle."""
    if not isinstance(source, GenericMap):
        return False
    stated = [(header.get(f"naxis{axis}", size), size) for axis, size in enumerate(source.data.shape[::-1], 1)]
    return any(
        old != size and header.get(f"crpix{axis}") == (old + 1) / 2 for axis, (old, size) in enumerate(stated, 1)
    )


def _is_picture(source: Any, frame: Frame, header: Header) -> bool:
    """Whether the pixels are bytes, or were: Helioviewer's keywords outlast a rotation, and also a calibration."""
    if pixels_of(source).dtype == np.uint8:
        return True
    is_helioviewer = "hv_jp2gen_version" in header or "hv_source_program" in header
    return is_helioviewer and not np.mean(frame.data[lattice(frame.data.shape)] < -1) > LEAST_MINORITY


def _disc_sample(frame: Frame) -> np.ndarray:
    where = lattice(frame.data.shape)
    sample = frame.data[where][frame.grid.mu_image(*where) > LEAST_SAMPLED_MU]
    return sample[np.isfinite(sample)]


def _is_as_observed(grid: Grid, header: Header) -> bool:
    """Whether a field on the sky is an instrument's own magnetogram or a full disc, and so along the line of sight."""
    if grid.is_heliographic:
        return False
    is_magnetogram = content_of(header | {"bunit": ""}).kind == "field" or patch_number(header) is not None
    return is_magnetogram or min(np.multiply(grid.shape, grid.km_per_pixel)) > _FULL_DISC * grid.rsun.value


def _hmi_warns(header: Header) -> bool:
    if not is_from(header, "HMI"):
        return False
    # With no cadence in the header, the camera tells: only the front one makes the 45 s series.
    camera = {"HMI_FRONT2": 45, "HMI_SIDE1": 720, "HMI_COMBINED": 720}.get(header.get("instrume", ""))
    cadence = header.get("cadence") or header.get("trecstep") or camera or 0
    eclipse = _ECLIPSE_BY_CADENCE.get(cadence, sum(_ECLIPSE_BY_CADENCE.values()))
    return bool(int(header.get("quality", 0)) & (_POOR_QUALITY | _OPEN_STABILISATION | _NO_IMAGE | eclipse))

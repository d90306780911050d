"""Tell a continuum from a magnetogram and from everything else, and put the field in gauss."""

import re
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.frame import Frame, as_frame

__all__ = ["Observable", "lattice", "read_observable"]

_STRONGEST_GAUSS = 8000  # no photospheric field is stronger, so more is a fault
_PICTURE_GAUSS_PER_LEVEL = 500 / 255  # Helioviewer's bytes span ±250 G


class Observable(NamedTuple):
    """An input whose kind is known. A magnetogram's pixels are in gauss."""

    frame: Frame
    is_field: bool
    is_picture: bool


def lattice(shape: tuple[int, ...], count: int = 256) -> tuple[slice, slice]:
    """Slices that pick about ``count**2`` evenly spread pixels."""
    step = max(1, round(np.sqrt(shape[0] * shape[1]) / count))
    return slice(min(step, shape[0]) // 2, None, step), slice(min(step, shape[1]) // 2, None, step)


def read_observable(source: Any, role: str) -> Observable:
    """
    Read one input of a pair. Headers don't reliably say which is which, so the pixels decide.

    Parameters
    ----------
    source : `~sunpy.map.GenericMap` or `~ndcube.NDCube`
    role : `str`
        What to call the input in an error.
    """
    frame = as_frame(source)
    if frame.grid.nominal:
        raise InputError(f"The {role} has no date, so it can't be placed on the Sun. Set DATE-OBS in its header.")
    meta = {str(key).lower(): value for key, value in source.meta.items()}
    unit = _unit(meta.get("bunit") or (None if hasattr(source, "measurement") else source.unit))
    _refuse_other_observables(meta, unit, role)

    where = lattice(frame.data.shape)
    values = frame.data[where][frame.grid.mu_image(*where) > 0.2]
    is_picture = source.data.dtype == np.uint8 or "hv_jp2gen_version" in meta
    values = values[np.isfinite(values) & (values != 0)]
    if values.size < 25:
        raise InputError(f"The {role} has almost no valid pixels on the solar disc. Check its pointing and its data.")
    low, middle, high = np.percentile(values, [2, 50, 98])
    if values.min() == values.max():
        raise InputError(f"The {role} is constant, so it isn't an image of the Sun. Check the file.")

    says_field = unit.is_equivalent(u.G) or "magnetogram" in str(meta.get("content", "")).lower()
    if is_picture:
        is_field = says_field or 120 < middle < 135 > np.percentile(values, 75)
    else:
        is_field = low < 0.05 * high and values.min() < -0.02 * high
        if says_field and values.min() > 0:
            raise InputError(
                f"The {role} is labelled as a magnetic field but has one sign only. "
                "Pass the signed line-of-sight or radial field, with its zero at 0."
            )
        is_field |= says_field
    if is_field:
        frame = frame._replace(data=_to_gauss(frame.data, values, unit, is_picture, role))
    return Observable(frame, bool(is_field), is_picture)


def _unit(name: Any) -> u.UnitBase:
    text = re.sub(r"(?i)^\s*(gauss|tesla)\s*$", lambda match: match[1][0].upper(), str(name or ""))
    unit = u.Unit(text, parse_strict="silent")
    # Flux density in Mx/cm² is the same number as in gauss, though astropy won't convert it.
    return u.Unit(unit.to(u.Mx / u.cm**2) * u.G) if unit.is_equivalent(u.Mx / u.cm**2) else unit


def _refuse_other_observables(meta: dict[str, Any], unit: u.UnitBase, role: str) -> None:
    wavelength = meta.get("wavelnth")
    in_angstrom = str(meta.get("waveunit", "angstrom")).lower() == "angstrom"
    if unit.is_equivalent(u.m / u.s) or "doppler" in f"{meta.get('content')}{meta.get('dpc_obsr')}".lower():
        what = "a Dopplergram"
    elif "waveunit" in meta and in_angstrom and isinstance(wavelength, int | float) and 0 < wavelength < 3000:
        what = f"an ultraviolet image, at {wavelength:g} Å"
    else:
        return
    raise InputError(f"The {role} is {what}. Pass a continuum (hmi.Ic_720s) and a magnetogram (hmi.M_720s).")


def _to_gauss(data: np.ndarray, sample: np.ndarray, unit: u.UnitBase, is_picture: bool, role: str) -> np.ndarray:
    if is_picture:
        return (data - np.float32(np.median(sample))) * np.float32(_PICTURE_GAUSS_PER_LEVEL)
    if unit.is_equivalent(u.G):
        factor = unit.to(u.G)
    elif np.abs(sample).max() > 5:
        factor = 1
    else:
        raise InputError(
            f"The {role} has no unit, and its values are too small to be gauss. Set BUNIT, to 'T' perhaps."
        )
    # Most of the Sun has no field to speak of, where velocities are hundreds of metres a second everywhere.
    if not unit.is_equivalent(u.G) and np.percentile(np.abs(sample), 10) > 50 and sample.size > 20_000:
        raise InputError(f"The {role} has no unit and looks like a Dopplergram. If it is a field, set BUNIT to 'G'.")
    if factor != 1:
        data = data * np.float32(factor)
    if max(np.fmax.reduce(data, axis=None), -np.fmin.reduce(data, axis=None)) > _STRONGEST_GAUSS:
        data = np.where(np.abs(data) > _STRONGEST_GAUSS, np.float32(np.nan), data)
    return data

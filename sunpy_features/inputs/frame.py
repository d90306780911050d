"""A Map, an NDCube or an array becomes pixels and their geometry."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.time import Time
from astropy.utils.exceptions import AstropyWarning
from astropy.wcs import WCS
from astropy.wcs.wcsapi import HighLevelWCSWrapper
from sunpy.map import GenericMap

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.images import value_range
from sunpy_features.inputs.header import grid_from_header
from sunpy_features.inputs.keywords import Header, plain_keywords
from sunpy_features.inputs.planes import cube_header, plane_header
from sunpy_features.inputs.times import header_time, settle_dates

__all__ = [
    "MAX_PIXELS",
    "Frame",
    "as_frame",
    "check_size",
    "fits_wcs",
    "grid_of",
    "keywords_of",
    "pixels_of",
    "refuse_mosaic",
    "time_of",
]

#: The largest image that is accepted.
MAX_PIXELS = 20_000**2
_LEAST_INT16 = -(2**15 - 1)  # with the least int16 itself, the usual BLANK


class Frame(NamedTuple):
    """An image, ready for a detector."""

    #: Read-only float32 pixels, with NaN wherever one is missing. They may share memory with the input.
    data: np.ndarray
    grid: Grid


def as_frame(source: Any, *, scale: u.Quantity | None = None) -> Frame:
    """
    Read an image and its geometry, without changing the input.

    Parameters
    ----------
    source : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or array
        A two-dimensional image.
    scale : `~astropy.units.Quantity`, optional
        The size of a pixel, as an angle or a length. An image that has a scale of its own must agree with it.

    Returns
    -------
    `Frame`
    """
    if isinstance(source, Frame):
        return source
    refuse_mosaic(source)
    pixels = pixels_of(source)
    _check_pixels(pixels, source)
    grid = grid_of(source, scale)
    return Frame(_read_pixels(pixels, getattr(source, "mask", None), keywords_of(source)), grid)


def pixels_of(source: Any) -> Any:
    """An input's array, as it was given."""
    return source.data if _has_wcs(source) else source


def _has_wcs(source: Any) -> bool:
    return isinstance(source, GenericMap) or hasattr(source, "wcs")  # to look at a Map's would be to build it


def keywords_of(source: Any) -> Header:
    """An input's metadata, with keys in lower case. A cube's or a Quantity's own unit is given as ``bunit``."""
    keywords = plain_keywords(getattr(source, "meta", None))
    if not isinstance(source, GenericMap) and getattr(source, "unit", None) is not None:
        keywords["bunit"] = str(source.unit)
    return keywords


def grid_of(source: Any, scale: u.Quantity | None = None) -> Grid:
    """
    The geometry of an image, without reading its pixels.

    Parameters
    ----------
    source, scale
        As in `as_frame`.
    """
    return grid_from_header(_image_header(source), np.shape(pixels_of(source)), scale)


def time_of(source: Any) -> Time | None:
    """When an image was taken, to within an exposure, or `None`. It is quicker than to make its grid."""
    if isinstance(source, Frame):
        return source.grid.time if source.grid.dated else None
    return header_time(settle_dates(plane_header(plain_keywords(_image_header(source)), np.shape(pixels_of(source)))))


def _image_header(source: Any) -> Mapping[str, Any]:
    if isinstance(source, GenericMap):
        return source.meta
    if not _has_wcs(source):
        return keywords_of(source)
    return cube_header(source.wcs, source.data.shape, keywords_of(source), lambda: _global_time(source))


def _global_time(cube: Any) -> Time | None:
    with warnings.catch_warnings(action="ignore", category=AstropyWarning):  # of a spectral axis's frame of rest
        values = list(getattr(cube, "global_coords", {}).values())
    return next((value for value in values if isinstance(value, Time)), None)


def refuse_mosaic(source: Any) -> None:
    """Refuse DKIST's ``TiledDataset``, whose tiles overlap and were taken one after another."""
    if any(kind.__name__ == "TiledDataset" for kind in type(source).__mro__) or hasattr(source, "slice_tiles"):
        raise InputError(
            "This is a mosaic, whose tiles each have their own WCS and times. Take the tiles one at a time, as in "
            "`for tile in dataset.flat`: tile[0] is an image, and tile is a series to track."
        )


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse an image with more than `MAX_PIXELS`, given its rows and columns."""
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(f"The image is {shape[1]} × {shape[0]}, past the limit of {MAX_PIXELS:,} pixels. Use submaps.")


def _check_pixels(pixels: Any, source: Any) -> None:
    if not hasattr(pixels, "dtype") or not hasattr(pixels, "shape"):
        if hasattr(source, "__len__") and not isinstance(source, str):
            raise InputError(
                f"Expected one image, not a {type(source).__name__} of {len(source)}. Take a single frame, as in "
                "frames[0]. The trackers and process_archive take every frame of a series."
            )
        raise InputError(
            f"Expected a sunpy Map, an NDCube or an array, not {type(source).__name__}. "
            "Open a file with sunpy_features.core.load_image or sunpy.map.Map."
        )
    shape = tuple(pixels.shape)
    if len(shape) == 3 and shape[-1] in (3, 4):
        raise InputError(f"The shape {shape} is that of a colour picture. Pass one channel, such as image[..., 0].")
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"Expected one two-dimensional image, not the shape {shape}. Slice out a single frame.")
    check_size(shape)
    if pixels.dtype.kind not in "iuf":
        raise InputError(f"The pixels are of type {pixels.dtype}. Pass intensities as integers or floats.")


def _read_pixels(pixels: Any, mask: Any, header: Header) -> np.ndarray:
    with np.errstate(over="ignore"):  # overflow gives inf, which is dropped below
        data = np.asarray(pixels, dtype=np.float32, order="C")
    low, high = value_range(data)  # which spares most images the tests of each pixel
    gaps = [] if mask is None else [np.asarray(mask, dtype=bool)]
    if np.isinf([low, high]).any():
        gaps.append(np.isinf(data))
    blank, kind = header.get("blank"), pixels.dtype.kind
    # BLANK is a stored integer. Some readers scale it along with the data, and leave it in the image.
    if blank is not None and (kind != "f" or abs(blank) >= -_LEAST_INT16):
        fill = np.float32(blank if kind == "i" else blank * header.get("bscale", 1) + header.get("bzero", 0))
        is_least = blank <= _LEAST_INT16 and fill < 0  # the type's least value, which rounding may have moved
        if low <= (limit := fill * (1 - 1e-6) if is_least else fill):
            gaps.append(data <= limit if is_least else data == fill)
    missing = np.any(gaps, axis=0)
    data = np.where(missing, np.float32(np.nan), data) if missing.any() else data.view()
    data.flags.writeable = False
    return data


def fits_wcs(target: Any) -> WCS:
    """The FITS WCS of a Map, an NDCube, or a WCS of any kind."""
    if isinstance(target, WCS) and target.naxis == 2 and not target.wcs.ctype[0].endswith("-TAB"):
        return target
    if hasattr(target, "data"):
        return grid_of(target).wcs
    low_level = getattr(target, "low_level_wcs", target)
    shape = low_level.array_shape or (1000, 1000)  # with no shape, only where the fit is sampled is arbitrary
    return grid_from_header(cube_header(HighLevelWCSWrapper(low_level), shape, {}, lambda: None), shape).wcs

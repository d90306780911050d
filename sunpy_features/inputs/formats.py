"""The images that a file holds, in each format."""

import bz2
import gzip
import html
import mmap
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sunpy.map
from astropy.io import fits
from PIL import Image

from sunpy_features.core.errors import InputError
from sunpy_features.inputs.content import content_of, segment_name
from sunpy_features.inputs.keywords import Header, plain_keywords
from sunpy_features.inputs.planes import axis_kind, plane_header, world_value
from sunpy_features.inputs.times import header_time, settle_dates, time_stamp, without_dates

__all__ = ["FITS", "JPEG_2000", "PICTURES", "StoredImage", "cube_planes", "open_images"]

#: How the files' names end.
FITS = tuple(stem + packed for stem in (".fits", ".fit", ".fts") for packed in ("", ".gz", ".fz", ".bz2"))
JPEG_2000 = (".jp2",)
PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")

# What an extension doesn't inherit from the primary HDU.
_OWN_KEYS = re.compile(r"simple|extend|bitpix|naxis\d?|bscale|bzero|blank|extname|checksum|datasum|data(min|max)")
# By their first two bytes, as browsers unpack a file and keep its name.
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_STOKES_I = 1  # in the FITS standard
_MOST_CHANNELS = 4  # red, green, blue and alpha
_TUNING_ROWS = 16  # enough of an image to tell how bright its tuning is


class StoredImage(NamedTuple):
    """One image in an open file. Nothing is worked out or read until it is called for."""

    shape: tuple[int, ...]
    header: Callable[[], Header]
    read: Callable[[], np.ndarray]


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    """Open a file, and list its images in order. A file with no known ending is taken for FITS."""
    name = path.name.lower()
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is a folder that can't be read, or isn't an image. Check its permissions.")
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path} links to {path.readlink()}, which isn't there. Mount it, or remove the link.")
    if name.endswith((*PICTURES, *JPEG_2000)):
        with Image.open(path) as picture:
            yield _picture_images(picture, path)
    elif name.endswith((".asdf", ".asdf.gz")):
        yield _saved_maps(path)
    else:
        with _open_unpacked(path) as file, fits.open(file, memmap=False, do_not_scale_image_data=True) as hdus:
            yield _fits_images(hdus, path)


class _Reader(mmap.mmap):
    """A view of a file with a position of its own, so that threads and forked workers can share the file."""

    def seek(self, position: int, whence: Any = os.SEEK_SET) -> Any:
        # astropy seeks past the end of a file that lacks its last padding.
        return super().seek(min(position, len(self)), whence)


class _Unpacked:
    """A packed file's content, in a temporary file. astropy would unpack it from its start for every frame."""

    def __init__(self, path: Path, unpacker: Callable[..., Any]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        with unpacker(path) as packed, _reading(path):
            shutil.copyfileobj(packed, self._file)
        self._file.flush()

    def open(self) -> _Reader:
        return _Reader(self._file.fileno(), 0, access=mmap.ACCESS_READ)


@lru_cache(maxsize=2)  # a cube of continua, and one of magnetograms
def _unpack(path: Path, unpacker: Callable[..., Any], version: tuple[int, ...]) -> _Unpacked:
    return _Unpacked(path, unpacker)


def _open_unpacked(path: Path) -> Any:
    with path.open("rb") as file:
        unpacker = _UNPACKERS.get(file.read(2))
    if unpacker is None:
        return path.open("rb")
    status = path.stat()
    return _unpack(path.absolute(), unpacker, (status.st_ino, status.st_size, status.st_mtime_ns)).open()


def _named(header: Header, path: Path) -> Header:
    segment = segment_name(path.name, header)
    return header if segment is None else header | {"segment": segment}


def _picture_images(picture: Image.Image, path: Path) -> list[StoredImage]:
    is_jpeg_2000 = picture.format == "JPEG2000"
    header = _named(_xml_keywords(path) if is_jpeg_2000 else {}, path)

    def read(page: int) -> np.ndarray:
        picture.seek(page)
        return np.asarray(picture if is_jpeg_2000 and picture.mode == "L" else picture.convert("F"))[::-1]

    pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1  # a JPEG's second is a thumbnail
    return [StoredImage(picture.size[::-1], header.copy, partial(read, page)) for page in range(pages)]


def _xml_keywords(path: Path) -> Header:
    """The FITS header that Helioviewer and sunpy keep in a JPEG 2000 file. It isn't always well-formed XML."""
    box = re.search(rb"(?s)<meta>.*</meta>", path.read_bytes())
    text = "" if box is None else box[0].decode(errors="replace")
    header: Header = {}
    for key, value in re.findall(r"<([\w-]+)(?: [^>]*)?>([^<]*)</\1>", text):
        value = html.unescape(value).strip()
        is_number = re.fullmatch(r"[-+]?\d+\.?\d*([eE][-+]?\d+)?", value)
        header[key] = value if not is_number else int(value) if value.lstrip("+-").isdigit() else float(value)
    return plain_keywords(header)


def _saved_maps(path: Path) -> list[StoredImage]:
    try:
        maps = sunpy.map.Map(path)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{path} holds no Map. If it is a DKIST data set, give its FITS files, or open it with "
            "dkist.load_dataset and pass that, or each of its tiles, to detect_mbps or track_mbps."
        ) from error
    maps = maps if isinstance(maps, list) else [maps]
    return [StoredImage(each.data.shape, partial(plain_keywords, each.meta), each.data.view) for each in maps]


def _fits_images(hdus: fits.HDUList, path: Path) -> list[StoredImage]:
    images = (hdu for hdu in hdus if hdu.is_image and len(hdu.shape) >= 2 and 0 not in hdu.shape)
    first = next(images, None)
    if first is None:
        raise InputError(f"{path} holds no image.")
    header = _keywords(first, hdus, path)
    if len(first.shape) > 2:
        return _cube_images(first, header, hdus, path)

    def is_frame(hdu: Any) -> bool:
        """Whether a later image continues the series, and is no mask or map of errors."""
        if first is not hdus[0] and re.sub(r"\d", "", hdu.name) == re.sub(r"\d", "", first.name):
            return True
        keywords = _keywords(hdu, hdus, path)
        return time_stamp(keywords) != time_stamp(header) and content_of(keywords) == content_of(header)

    def describe(hdu: Any) -> Header:
        return plane_header(header if hdu is first else _keywords(hdu, hdus, path), hdu.shape, {}, hdus)

    frames = [first, *(hdu for hdu in images if hdu.shape == first.shape and is_frame(hdu))]
    return [StoredImage(hdu.shape, partial(describe, hdu), partial(_read, hdu, path)) for hdu in frames]


def _keywords(hdu: Any, hdus: fits.HDUList, path: Path) -> Header:
    """An HDU's keywords, with those that it inherits."""
    header = _own_keywords(hdu)
    if hdu is not hdus[0]:
        primary = {key: value for key, value in _own_keywords(hdus[0]).items() if not _OWN_KEYS.fullmatch(key)}
        if primary != without_dates(primary):
            own = settle_dates(header)
            if header_time(own) is not None and "assumed" not in own:
                primary = without_dates(primary)  # they are the whole file's
        header = primary | header
    return _named(header, path)


def _own_keywords(hdu: Any) -> Header:
    try:
        return plain_keywords(hdu.header)
    except fits.VerifyError:  # such as JSOC's unquoted nan. To verify every header would double the cost of reading it
        hdu.verify("silentfix+ignore")
        return plain_keywords(hdu.header)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Download it again.") from error


def _read(hdu: Any, path: Path, index: tuple[Any, ...] | None = None) -> np.ndarray:
    with _reading(path):
        if index is not None:
            return _physical_values(hdu.section[index], hdu.header)
        stored = hdu.data
        del hdu.data  # or a file of many frames would end up in memory
        return _physical_values(stored, hdu.header)


def _physical_values(stored: np.ndarray, header: fits.Header) -> np.ndarray:
    """Apply BSCALE, BZERO and BLANK. astropy gives the same numbers, but spends a third of its reading on them."""
    scale, zero, blank = header.get("BSCALE", 1), header.get("BZERO", 0), header.get("BLANK")
    has_blank = stored.dtype.kind != "f" and isinstance(blank, int)
    values = stored
    if stored.dtype.kind == "i" and (scale, -zero) == (1, np.iinfo(stored.dtype).min):
        # This is how FITS stores unsigned integers. A float can't hold those of 64 bits beside their offset.
        values, zero = stored.astype(f"u{stored.itemsize}") + int(zero), 0
    if (scale, zero, has_blank) == (1, 0, False):
        return values
    values = np.multiply(values, scale, dtype=np.result_type(stored, np.float32))
    if zero:
        values += zero
    if has_blank:
        values[stored == blank] = np.nan
    return values


def _cube_images(hdu: Any, header: Header, hdus: fits.HDUList, path: Path) -> list[StoredImage]:
    indices, chosen = cube_planes(header, hdu.shape, partial(_read, hdu, path))
    shape = tuple(length for length, item in zip(hdu.shape, indices[0], strict=True) if isinstance(item, slice))
    if min(shape) <= _MOST_CHANNELS and content_of(header).kind != "other":
        raise InputError(f"{path} has the shape {hdu.shape}. Put the image's axes last, or pass one colour channel.")

    def describe(index: tuple[Any, ...]) -> Header:
        place = {axis: item for axis, item in enumerate(index[::-1], 1) if not isinstance(item, slice)}
        return plane_header(header | chosen, shape, place, hdus)

    return [StoredImage(shape, partial(describe, index), partial(_read, hdu, path, index)) for index in indices]


def cube_planes(
    header: Header, shape: tuple[int, ...], read: Callable[[tuple[Any, ...]], Any]
) -> tuple[list[tuple[Any, ...]], Header]:
    """
    Choose a cube's frames. Of a scan through a spectral line, that is Stokes I at the tuning nearest the continuum.

    Parameters
    ----------
    header : `dict`
    shape : `tuple` of `int`
        The shape of the cube's array.
    read : callable
        Gives the pixels at an index into that array.

    Returns
    -------
    indices : `list` of `tuple`
        Each frame's index into the array.
    chosen : `dict`
        Has ``tuning``, if one was chosen.
    """
    lengths = dict(enumerate(shape[::-1], 1))
    kinds = {axis: axis_kind(header, axis) for axis in lengths}
    spatial = [axis for axis in lengths if kinds[axis] == "space"]
    columns, rows = spatial if len(spatial) == 2 else (1, 2)
    choices: dict[int, Any] = {axis: range(lengths[axis]) for axis in reversed(lengths) if axis not in (columns, rows)}

    def index(place: dict[int, Any]) -> tuple[Any, ...]:
        return tuple(place.get(axis, slice(None)) for axis in reversed(lengths))

    chosen = {}
    for axis in (axis for axis in choices if kinds[axis] == "stokes" and lengths[axis] > 1):
        choices[axis] = [int(np.argmin(np.abs(world_value(header, axis, np.arange(lengths[axis])) - _STOKES_I)))]
    for axis in (axis for axis in choices if kinds[axis] == "spectral" and lengths[axis] > 1):
        place = {other: choices[other][0] for other in choices}
        place[rows] = slice(lengths[rows] // 2, lengths[rows] // 2 + _TUNING_ROWS)
        strips = [read(index(place | {axis: tuning})) for tuning in choices[axis]]
        chosen["tuning"] = int(np.argmax([np.nansum(np.asarray(strip), dtype=float) for strip in strips]))
        choices[axis] = [chosen["tuning"]]
    return [index(dict(zip(choices, numbers, strict=True))) for numbers in product(*choices.values())], chosen

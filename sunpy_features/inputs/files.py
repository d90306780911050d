"""Find the image files that the batch call and the command line are given, and open them."""

import glob
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
import sunpy.map
from sunpy.util.exceptions import SunpyMetadataWarning

from sunpy_features.core.errors import InputError
from sunpy_features.inputs.formats import FITS, JPEG_2000, PICTURES, StoredImage, open_images
from sunpy_features.inputs.frame import check_size
from sunpy_features.inputs.header import readable_header
from sunpy_features.inputs.keywords import Header, has_pixel_scale, parse_unit

__all__ = ["FileFrame", "ImageFile", "Pixels", "explain", "find_images", "load_image", "read_source", "to_pixels"]


def find_images(
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, pictures: bool = False
) -> list[Path]:
    """
    Expand files, glob patterns and folders into a list in which each file comes once.

    Parameters
    ----------
    inputs : path-like or list of path-like
        A folder gives its FITS and JP2 files at any depth, and links are followed.
    pictures : `bool`, optional
        Whether a folder also gives its PNG, JPEG and TIFF files.

    Returns
    -------
    `list` of `pathlib.Path`
        A folder that can't be read, or a link to nothing, is in the list too, so that opening it reports it.
    """
    endings = (*FITS, *JPEG_2000, *(PICTURES if pictures else ()))
    found: dict[str, Path] = {}
    for item in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        given = Path(item).expanduser()
        files = [file for match in _matches(given) for file in _images_in(match, endings)]
        if not files:
            raise InputError(f"No image matches {given}. Give files, folders of FITS or JP2 files, or glob patterns.")
        for file in sorted(files, key=_natural_order):
            found.setdefault(os.path.realpath(file), file.absolute())
    return list(found.values())


def _natural_order(path: Path) -> list[list[int | str]]:
    """A key that puts frame_2 before frame_10."""
    return [[int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", part)] for part in path.parts]


def _matches(pattern: Path) -> list[Path]:
    """What a pattern names, and the folders that it couldn't look in."""
    # As much of it as exists is no pattern, though a folder's name may have brackets.
    root = next(path for path in (pattern, *pattern.parents) if os.path.lexists(path))
    if root == pattern:
        return [pattern]
    rest = pattern.relative_to(root)

    def search(part: Path) -> list[Path]:
        return [root / name for name in glob.glob(str(part), root_dir=root, recursive=True)]  # noqa: PTH207

    folders = [root, *(folder for part in rest.parents[:-1] for folder in search(part) if os.path.isdir(folder))]  # noqa: PTH112
    return search(rest) + [folder for folder in folders if not os.access(folder, os.R_OK | os.X_OK)]


def _images_in(top: Path, endings: tuple[str, ...]) -> list[Path]:
    if not os.path.isdir(top):  # noqa: PTH112, as Path.is_dir raises in a folder that can't be read
        return [top]
    found: list[Path] = []
    visited = set()
    for folder, subfolders, names in os.walk(
        top, followlinks=True, onerror=lambda error: found.append(Path(error.filename))
    ):
        if os.path.realpath(folder) in visited:  # a link may lead back up
            subfolders.clear()
            continue
        visited.add(os.path.realpath(folder))
        subfolders.sort()
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.name.lower().endswith(endings) or (not path.suffix and not os.path.exists(path)):  # noqa: PTH110
                found.append(path)
    return found


class Pixels(np.ndarray):
    """An image from a file. Its ``meta`` has what the file said, such as its date and its unit."""

    meta: Header

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic gives plain arrays, as the header may no longer be true of them."""
        return np.asarray(array)[()] if return_scalar else np.asarray(array)


class FileFrame(NamedTuple):
    """One image in a file."""

    path: Path
    #: Its place in a cube, from 0; `None` if it is the file's only image.
    number: int | None = None

    def load(self) -> Any:
        """Read it, as a Map or, if it has no pixel scale, as an array."""
        with open_images(self.path) as images:
            return _to_image(images[self.number or 0])

    def __str__(self) -> str:
        return str(self.path) if self.number is None else f"{self.path}[{self.number}]"


class ImageFile(Sequence[Any]):
    """The frames of a cube or a multi-page picture. Each is read when it is asked for."""

    def __init__(self, path: Path, count: int) -> None:
        self.path, self._count = path, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, item: Any) -> Any:
        numbers = range(self._count)[item]
        with open_images(self.path) as images:
            return _to_image(images[numbers]) if isinstance(numbers, int) else [_to_image(images[n]) for n in numbers]

    def __iter__(self) -> Iterator[Any]:
        with open_images(self.path) as images:
            yield from map(_to_image, images)

    def __repr__(self) -> str:
        return f"<{self._count} frames in {self.path}>"


def load_image(path: str | os.PathLike[str]) -> Any:
    """
    Open an image file as the command line does, whatever the age or the state of its header.

    Parameters
    ----------
    path : path-like
        A FITS, JPEG 2000, PNG, JPEG or TIFF file, or Maps saved as ASDF.

    Returns
    -------
    `~sunpy.map.GenericMap`, array, or a sequence of either
        An array if there is no pixel scale; a picture's top row comes last, as in FITS. A cube or a multi-page TIFF
        gives a sequence of its frames, which are read as they are needed.
    """
    path = Path(path).expanduser()
    with open_images(path) as images:
        return _to_image(images[0]) if len(images) == 1 else ImageFile(path.absolute(), len(images))


def read_source(source: Any) -> Any:
    """Read ``source`` if it is a path or a `FileFrame`, and pass anything else through. No time is spent on a Map."""
    if not isinstance(source, str | os.PathLike | FileFrame):
        return source
    path, number = source if isinstance(source, FileFrame) else (Path(source).expanduser(), None)
    with open_images(path) as images:
        return ImageFile(path, len(images)) if number is None and len(images) > 1 else to_pixels(images[number or 0])


def to_pixels(stored: StoredImage) -> Pixels:
    """Read an image of an open file."""
    check_size(stored.shape)
    header = readable_header(stored.header(), stored.shape)
    pixels = np.asarray(stored.read()).view(Pixels)
    pixels.meta = header
    return pixels


def _to_image(stored: StoredImage) -> Any:
    """Read an image of an open file, as a Map if it has a pixel scale."""
    pixels = to_pixels(stored)
    header = pixels.meta
    if not has_pixel_scale(header):
        return pixels
    if "bunit" in header and str(header.get("instrume")).startswith("HMI"):
        unit = parse_unit(str(header["bunit"]))  # sunpy's class raises for a unit that astropy doesn't know
        if not _is_standard(str(header["bunit"])):
            header |= {"bunit": str(unit) if _is_standard(str(unit)) else "", "oldbunit": header["bunit"]}
    # sunpy warns of units that are read here, and overflows in choosing colours for a field in bytes.
    with warnings.catch_warnings(action="ignore", category=SunpyMetadataWarning), np.errstate(over="ignore"):
        return sunpy.map.Map(np.asarray(pixels), header)


def _is_standard(unit: str) -> bool:
    return not isinstance(u.Unit(unit, parse_strict="silent"), u.UnrecognizedUnit)


def explain(error: BaseException) -> str:
    """What went wrong with a file, as one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"

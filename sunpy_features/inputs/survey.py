"""Sort files by their headers, so that each observation counts once."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.images import lattice
from sunpy_features.inputs.content import Content, content_of
from sunpy_features.inputs.files import FileFrame, explain
from sunpy_features.inputs.formats import StoredImage, open_images
from sunpy_features.inputs.times import time_stamp

__all__ = ["FramePlan", "fingerprint", "list_frames", "plan_frames", "survey_files"]

_UNLIKE_ANY = "unlike any other:"
# Of an image's standard deviation. By default fpack moves a float by up to an eighth of the noise.
_MOST_ROUNDING = 0.05
_MOST_BANDS = 4  # images of one shape and time; more are a series whose headers all give its start


class FramePlan(NamedTuple):
    """The intensity images in a set of files, and the files that gave none."""

    frames: list[FileFrame]
    #: The reason for each file that can't be read.
    failed: dict[Path, str]
    #: Masks, fields and the like, and second copies of an observation.
    unused: list[Path]


def list_frames(path: Path) -> list[FileFrame]:
    """The images in a file, from its headers."""
    with open_images(path) as images:
        return _file_frames(path, len(images))


def _file_frames(path: Path, count: int) -> list[FileFrame]:
    return [FileFrame(path)] if count == 1 else [FileFrame(path, number) for number in range(count)]


def survey_files(
    read: Callable[[Path], Any], files: Iterable[Path], mapper: Callable[..., Any], remedy: str
) -> tuple[dict[Path, Any], dict[Path, str], dict[Path, str]]:
    """
    Sort files by what their headers say.

    Parameters
    ----------
    read : callable
        Gives what is wanted of one file, or a `~sunpy_features.inputs.content.Content` if it shows something else.
    files : iterable of `pathlib.Path`
    mapper : callable
        `map`, or something that does the same in parallel.
    remedy : `str`
        What to say of a file that shows something else.

    Returns
    -------
    found, failed, others : `dict`
        By file: what ``read`` gave, why it can't be read, and what else it shows.
    """
    found, failed, others = {}, {}, {}
    files = list(files)
    for path, result in zip(files, mapper(partial(_or_reason, read), files), strict=True):
        if isinstance(result, str):
            failed[path] = result
        elif isinstance(result, Content):
            others[path] = f"The image is {result.name}. {remedy}"
        else:
            found[path] = result
    return found, failed, others


def _or_reason(read: Callable[[Path], Any], path: Path) -> Any:
    try:
        return read(path)
    except Exception as error:  # whatever a bad file makes its reader raise
        return explain(error)


def plan_frames(files: Iterable[Path], *, mapper: Callable[..., Any] = map) -> FramePlan:
    """
    List the intensity images in some files, each observation once. Pixels are read only where headers are alike.

    Parameters
    ----------
    files : iterable of `pathlib.Path`
    mapper : callable, optional
        Takes the place of `map` in reading the files: an executor's, say, to read them in parallel.
    """
    found, failed, others = survey_files(_survey, files, mapper, "Pass intensity images.")
    if not found:
        return FramePlan([], failed | others, [])
    alike: dict[_Survey, list[Path]] = defaultdict(list)
    for path, survey in found.items():
        alike[survey].append(path)
    groups = [sorted(paths, key=lambda path: len(path.name)) for paths in alike.values() if len(paths) > 1]
    suspects = [path for paths in groups for path in paths]
    prints = dict(zip(suspects, mapper(fingerprint, suspects), strict=True)) if suspects else {}
    copies = {copy for paths in groups for copy in _second_copies(paths, prints, found[paths[0]].time is not None)}
    copies |= _extracted_frames(alike)
    frames = [frame for path in found if path not in copies for frame in _file_frames(path, found[path].frames)]
    return FramePlan(frames, failed, sorted({*others, *copies}))


class _Survey(NamedTuple):
    """What two files of one observation have in common."""

    shape: tuple[int, ...]
    frames: int
    time: str | None


def _survey(path: Path) -> _Survey | Content:
    """What a file holds: intensity images, or something else."""
    with open_images(path) as images:
        header = images[0].header()
    content = content_of(header)
    if content.kind not in (None, "intensity"):
        return content
    return _Survey(images[0].shape, len(images), time_stamp(header))


def _second_copies(paths: list[Path], prints: dict[Path, str], is_dated: bool) -> Iterator[Path]:
    """Those of some files that are an earlier one packed, or have the same pixels as an earlier one."""
    paths = [path for path in paths if not prints[path].startswith(_UNLIKE_ANY)]  # a damaged file has no second copy
    seen: set[Path | str] = set()
    originals: list[Path] = []
    sample = lru_cache(2 * _MOST_BANDS)(_sample)  # the originals stay in it while the other files pass through
    for path in paths:
        unpacked = path.with_suffix("") if path.suffix.lower() in (".gz", ".fz", ".bz2") else path
        marks: set[Path | str] = {unpacked, prints[path]}
        if marks & seen or (is_dated and any(_is_rounded_copy(path, each, sample) for each in originals[:_MOST_BANDS])):
            yield path
        else:
            originals.append(path)
        seen |= marks


def _is_rounded_copy(path: Path, original: Path, sample: Callable[[Path], np.ndarray]) -> bool:
    """Whether two files differ only as tile compression rounds floats, which also changes a file's size."""
    if path.stat().st_size == original.stat().st_size:
        return False
    return _agree(sample(path), sample(original))


def _agree(sample: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.abs(sample - other).max() < _MOST_ROUNDING * sample.std())


def _extracted_frames(alike: dict[_Survey, list[Path]]) -> set[Path]:
    """The files that hold one frame of a cube which is also there."""
    shapes = {survey.shape for survey in alike if survey.frames == 1 and survey.time is not None}
    copies: set[Path] = set()
    for cube in (path for survey in alike if survey.frames > 1 and survey.shape in shapes for path in alike[survey]):
        # A damaged file fails again when its turn comes, and is reported then.
        with suppress(InputError, OSError), open_images(cube) as images:
            for image in images:
                singles = alike.get(_Survey(image.shape, 1, time_stamp(image.header())), [])[:_MOST_BANDS]
                if singles:
                    pixels = _pixels([image])
                    copies |= {single for single in singles if _agree(_sample(single), pixels)}
    return copies


def _sample(path: Path) -> np.ndarray:
    """Pixels from all over a file's first and last images."""
    with open_images(path) as images:
        return _pixels(images[:: max(1, len(images) - 1)])


def _pixels(images: list[StoredImage]) -> np.ndarray:
    return np.nan_to_num(np.concatenate([image.read()[lattice(image.shape)] for image in images]).astype(np.float32))


def fingerprint(path: Path) -> str:
    """
    A digest of a sample of the pixels in a file's first and last images.

    A file that can't be read is like no other, and so is a blank one: it holds a dropped exposure's place in a series.
    """
    try:
        sample = _sample(path)
    except Exception:  # it fails again when its turn comes, and is reported then
        return f"{_UNLIKE_ANY} {path}"
    return hashlib.sha256(sample.tobytes()).hexdigest() if np.ptp(sample) else f"{_UNLIKE_ANY} {path}"

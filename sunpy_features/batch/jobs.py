"""One frame's work in a batch run."""

import inspect
import io
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from astropy.io import fits

import sunpy_features
from sunpy_features.batch.parts import make_part
from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.options import check_options
from sunpy_features.inputs.files import FileFrame, explain

#: One image, or a continuum and its magnetogram.
Job = tuple[Path | FileFrame, ...]

_DETECTORS = {"mbps": "detect_mbps", "sunspots": "classify_sunspot_groups", "white light": "detect_sunspot_groups"}
_CLASSICAL = {"mbps": "laplacian", "sunspots": "rules"}
_DRAWING = threading.Lock()  # matplotlib's fonts are shared between a Dask worker's threads
_OVERLAY_DPI = 130  # about 1,000 pixels across a panel


class Outcome(NamedTuple):
    """What a worker sends back. Only the caller writes, so a worker that outlives it can do no harm."""

    part: bytes = b""
    #: The content of the frame's own files, in the order that they were asked for.
    extras: tuple[bytes, ...] = ()
    error: str = ""
    #: Whether the error was a lack of memory, which other workers may have been using.
    out_of_memory: bool = False


def path_of(image: Path | FileFrame) -> Path:
    """The file that holds ``image``."""
    return image.path if isinstance(image, FileFrame) else image


def frame_number(image: Path | FileFrame) -> int | None:
    """The place of ``image`` in its cube; `None` if it is its file's only one."""
    return image.number if isinstance(image, FileFrame) else None


def _detector(kind: str) -> Callable[..., Catalogue]:
    return getattr(sunpy_features, _DETECTORS[kind])


def unknown_options(kind: str, options: Collection[str]) -> list[str]:
    """Those of ``options`` that the detector of a ``kind`` of job doesn't take."""
    parameters = inspect.signature(_detector(kind)).parameters.values()
    return sorted(set(options) - {each.name for each in parameters if each.kind == each.KEYWORD_ONLY})


def check_call(kind: str, options: dict[str, Any]) -> None:
    """
    Refuse at once what would fail every job.

    Parameters
    ----------
    kind : {"mbps", "sunspots", "white light"}
    options : `dict`
        The keywords for its detector.
    """
    if unknown := unknown_options(kind, options):
        raise InputError(f"{_DETECTORS[kind]} has no option `{unknown[0]}`. Drop it.")
    if kind in _CLASSICAL:
        method = inspect.signature(_detector(kind)).parameters["method"]
        others = map(options.get, ("threshold", "weights", "device"))
        check_options(options.get("method", method.default), get_args(method.annotation), _CLASSICAL[kind], *others)


def runs_network(kind: str, options: dict[str, Any]) -> bool:
    """Whether jobs of a ``kind`` need torch, given the ``options`` for their detector."""
    return kind in _CLASSICAL and options.get("method") != _CLASSICAL[kind]


def run_job(job: Job, kind: str, options: dict[str, Any], suffix: str, extras: tuple[str, ...]) -> Outcome:
    """
    Run the detector on one job's files. The networks' weights are cached, so a worker loads them once.

    Parameters
    ----------
    job : `tuple`
    kind, options
        As in `check_call`.
    suffix : `str`
        The ending of the output's name.
    extras : `tuple` of {"overlay", "mask"}
        The files to make of the frame.
    """
    try:
        found = _detector(kind)(*job, **options)
        found.meta["files"] = [str(image) for image in job]
        makers = {"overlay": _overlay, "mask": _mask}
        return Outcome(make_part(found, suffix), tuple(makers[name](found) for name in extras))
    except Exception as error:  # one bad file must not end a run of thousands
        return Outcome(error=explain(error), out_of_memory=isinstance(error, MemoryError))


def _overlay(found: Catalogue) -> bytes:
    buffer = io.BytesIO()
    with _DRAWING:
        found.figure().savefig(buffer, format="png", dpi=_OVERLAY_DPI)
    return buffer.getvalue()


def _mask(found: Catalogue) -> bytes:
    """A FITS image with each feature's ``id`` on its pixels."""
    labels = found.segmentation
    # A made-up pointing or date would pass for a real one in a file.
    header = fits.Header({"BTYPE": labels.meta["btype"]}) if found.grid.nominal else labels.fits_header
    ids = np.append(0, found.id)
    ids = ids.astype(np.int16 if ids.max() <= np.iinfo(np.int16).max else np.int32)
    buffer = io.BytesIO()
    fits.PrimaryHDU(ids[labels.data], header).writeto(buffer, output_verify="silentfix+ignore")
    return buffer.getvalue()

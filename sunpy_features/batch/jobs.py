"""What there is to do for a set of files, and doing one piece of it."""

import inspect
import io
import re
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

import asdf
import numpy as np
from astropy.table import QTable

import sunpy_features
from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.files import load_image
from sunpy_features.io.files import ASDF_KEY
from sunpy_features.io.tables import to_text
from sunpy_features.sunspots.align import MAX_GAP
from sunpy_features.sunspots.track_pairing import Exposure, describe, is_magnetogram, pair_up

#: One image, or a continuum and its magnetogram.
Job = tuple[Path, ...]

_DRAWING = threading.Lock()  # matplotlib's fonts are shared between a Dask worker's threads


class Plan(NamedTuple):
    """The jobs for a set of files, and the files that are in none."""

    jobs: list[Job]
    failed: dict[Path, str]
    unused: list[Path]


class Outcome(NamedTuple):
    """What a worker sends back. Only the caller writes, so a worker that outlives it can do no harm."""

    part: bytes = b""
    overlay: bytes = b""
    error: str = ""


def _detector(kind: str) -> Any:
    return {"mbps": sunpy_features.detect_mbps, "sunspots": sunpy_features.classify_sunspot_groups}[kind]


def check_options(kind: str, options: dict[str, Any]) -> None:
    """Refuse at once a misspelling that would fail every job."""
    if kind not in ("mbps", "sunspots"):
        raise InputError(f"There is no kind {kind!r}. Choose 'mbps' or 'sunspots'.")
    signature = inspect.signature(_detector(kind))
    signature.bind_partial(**options)
    methods = get_args(signature.parameters["method"].annotation)
    if options.get("method", methods[0]) not in methods:
        raise InputError(f"There is no method {options['method']!r} for {kind}. Choose from {', '.join(methods)}.")


def plan_pairs(files: Iterable[Path]) -> Plan:
    """Pair each continuum with the magnetogram nearest in time."""
    failed = {}
    lights: list[Exposure] = []
    fields: list[Exposure] = []
    for path in files:
        try:
            exposure = describe(path)
            (fields if is_magnetogram(exposure) else lights).append(exposure)
        except Exception as error:  # whatever a bad file makes its reader raise
            failed[path] = explain(error)
    lights.sort(key=lambda exposure: exposure.time)
    jobs: list[Job] = []
    for light, nearest in zip(lights, pair_up(lights, fields), strict=True):
        choices = _line_of_sight([field.source for field in nearest])
        if len(choices) == 1:
            jobs.append((light.source, choices[0]))
        elif choices:
            names = ", ".join(path.name for path in choices)
            failed[light.source] = f"Several magnetograms have the same time ({names}). Give only one of them."
        else:
            failed[light.source] = f"No magnetogram is within {MAX_GAP:.0f} of this continuum."
    used = {job[1] for job in jobs}
    spare = [field for field in fields if field.source not in used]
    for field, nearest in zip(spare, pair_up(spare, lights), strict=True):
        if not nearest:
            failed[field.source] = f"No continuum is within {MAX_GAP:.0f} of this magnetogram."
    return Plan(jobs, failed, [field.source for field in spare if field.source not in failed])


def _line_of_sight(paths: list[Path]) -> list[Path]:
    """A SHARP's segments (magnetogram, Br, Bp, Bt, their errors) share one header: only their names differ."""
    for segment in ("magnetogram", "br"):
        named = [path for path in paths if re.search(rf"[._]{segment}\.", path.name.lower())]
        if named:
            return named
    return paths


def run_job(job: Job, kind: str, options: dict[str, Any], as_asdf: bool, with_overlay: bool) -> Outcome:
    """Run the detector on one job's files. The networks' weights are cached, so a worker loads them once."""
    try:
        images = [load_image(path) for path in job]
        found = _detector(kind)(*images, **options)
        found.meta["files"] = [str(path) for path in job]
        return Outcome(_as_asdf(found) if as_asdf else _as_ecsv(found), _overlay(found) if with_overlay else b"")
    except Exception as error:  # one bad file must not end a run of thousands
        return Outcome(error=explain(error))


def explain(error: BaseException) -> str:
    """An error as one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def _as_asdf(found: Catalogue) -> bytes:
    buffer = io.BytesIO()
    asdf.AsdfFile({ASDF_KEY: found.replace(layers={})}).write_to(buffer)
    return buffer.getvalue()


def _as_ecsv(found: Catalogue) -> bytes:
    table: QTable = found.to_table()
    table.add_column(np.full(len(table), table.meta["time"]), 0, "time")
    table["file"] = np.full(len(table), found.meta["files"][0])
    return to_text(table, ".ecsv").encode()


def _overlay(found: Catalogue) -> bytes:
    buffer = io.BytesIO()
    with _DRAWING:
        found.figure().savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()

"""The batch call."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import sunpy_features
from sunpy_features.batch.jobs import (
    Job,
    Outcome,
    check_call,
    frame_number,
    path_of,
    run_job,
    runs_network,
    unknown_options,
)
from sunpy_features.batch.names import output_names
from sunpy_features.batch.store import Store
from sunpy_features.batch.workers import Progress, Workers
from sunpy_features.core.errors import InputError
from sunpy_features.data.weight_files import resolve_weights
from sunpy_features.inputs.files import explain, find_images
from sunpy_features.inputs.survey import plan_frames
from sunpy_features.io.atomic import atomic_path, file_hash, refuse_existing
from sunpy_features.io.files import TABLE_FORMATS
from sunpy_features.sunspots.prepare.plan import Plan, plan_pairs

__all__ = ["ArchiveReport", "process_archive"]


@dataclass(frozen=True)
class ArchiveReport:
    """
    What `process_archive` did.

    Attributes
    ----------
    output : `pathlib.Path` or `None`
        The catalogue, for `sunpy_features.read`. `None` if no frame succeeded.
    frames, features : `int`
        How many it holds.
    resumed : `int`
        How many of those frames an earlier run had finished.
    failed : `dict`
        The reason for each file that gave no result.
    unused : `list`
        Files that were not needed: spare magnetograms, other observables, masks, and an observation's second copies
        and cutouts.
    white_light : `bool`
        Whether sunspots were found in the continua alone, so that they have no magnetic columns.
    """

    output: Path | None
    frames: int
    features: int
    resumed: int
    failed: dict[Path, str]
    unused: list[Path]
    white_light: bool = False


def process_archive(
    kind: Literal["mbps", "sunspots"],
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    overlays: str | os.PathLike[str] | None = None,
    masks: str | os.PathLike[str] | None = None,
    white_light: bool | None = None,
    workers: int | None = None,
    client: Any = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> ArchiveReport:
    """
    Run a detector over many files, and write one catalogue.

    A bad file is reported and passed over. After a failure or a kill, the same call does only what is left.

    Parameters
    ----------
    kind : {"mbps", "sunspots"}
        For sunspots, each continuum is paired by its header with the magnetogram nearest in time.
    inputs : path-like or list of path-like
        Files, glob patterns, or folders of FITS and JP2 files. Each frame of a cube counts as an image.
    output : path-like
        Ending in ``.ecsv``, ``.csv`` or ``.fits`` for one table with ``time`` and ``file`` columns, or in ``.asdf``
        for a list of catalogues with their regions. The first two are written in constant memory.
    overlays : path-like, optional
        A folder for a picture of each frame with its outlines.
    masks : path-like, optional
        A folder for a FITS image of each frame, with each feature's ``id`` on its pixels and 0 elsewhere.
    white_light : `bool`, optional
        Whether to find sunspots in the continua alone, with `detect_sunspot_groups`. By default that is done only if
        the inputs hold no magnetogram, and no option needs one.
    workers : `int`, optional
        How many local processes to use; by default one for each core, up to 8. 1 runs in this process.
    client : `distributed.Client` or `str`, optional
        A Dask client or a scheduler's address, to run on a cluster whose workers see the inputs at the same paths.
    overwrite : `bool`, optional
        Whether to replace a finished catalogue, its pictures and its masks.
    progress : `bool`, optional
        Whether to show a progress bar.
    **options
        As in `detect_mbps` or `classify_sunspot_groups`. A file whose own pixel scale contradicts ``scale`` fails.

    Returns
    -------
    `ArchiveReport`
        Check its ``failed``.
    """
    output = Path(output).expanduser().absolute()
    _check_request(kind, output, white_light)
    task: str = "white light" if white_light else kind
    crew = Workers(workers, client, progress, runs_network(task, options))
    check_call(task, options)
    settings = {"version": sunpy_features.__version__} | _pin_weights(options) | {"device": None}
    if not overwrite and not Store(output, settings).folder.is_dir():
        refuse_existing(output)

    own = output.resolve()
    files = [path for path in find_images(inputs) if path.name != own.name or path.resolve() != own]
    plan = _plan(task, files, crew)
    if task == "sunspots" and white_light is None and not (plan.has_field or unknown_options("white light", options)):
        alone = _plan("white light", files, crew)
        if not alone.failed:  # a file that can't be read may be a magnetogram
            task, plan = "white light", alone
    jobs, failed, unused, _ = plan

    store = Store(output, settings | {"kind": task})
    parts = {}
    for job in jobs:
        try:
            parts[job] = store.part(job)
        except OSError as error:
            _note_failure(failed, job, explain(error))
    folders = {name: folder for name, folder in (("overlay", overlays), ("mask", masks)) if folder is not None}
    extras = _extra_paths(list(parts), folders)
    if not overwrite:
        store.check_output(list(parts.values()))
        for job in (job for job, part in parts.items() if not part.exists()):
            for path in extras[job]:
                refuse_existing(path)

    with store.opened():
        todo = [job for job, part in parts.items() if not all(path.exists() for path in (part, *extras[job]))]
        resumed = len(parts) - len(todo)
        work = partial(run_job, kind=task, options=options, suffix=store.suffix, extras=tuple(folders))
        with (
            closing(crew.run(work, todo)) as outcomes,
            Progress(total=len(parts), initial=resumed, unit="frame", disable=not progress) as bar,
        ):
            for job, outcome in outcomes:
                if outcome.error:
                    _note_failure(failed, job, outcome.error)
                else:
                    _keep(outcome, parts[job], extras[job], overwrite)
                bar.update()
        done = [part for part in parts.values() if part.exists()]
        failed = dict(sorted(failed.items()))
        features = store.join(done, failed) if done else 0
    if not failed:
        store.discard()
    return ArchiveReport(output if done else None, len(done), features, resumed, failed, unused, task == "white light")


def _check_request(kind: str, output: Path, white_light: bool | None) -> None:
    if kind not in ("mbps", "sunspots"):
        raise InputError(f"There is no kind {kind!r}. Choose 'mbps' or 'sunspots'.")
    if output.suffix.lower() not in (*TABLE_FORMATS, ".asdf"):
        raise InputError(f"Can't write {output.name}. End its name in .ecsv, .csv, .fits or .asdf.")
    if white_light and kind == "mbps":
        raise InputError("`white_light` is for sunspots. Drop it.")


def _plan(task: str, files: list[Path], workers: Workers) -> Plan:
    if task != "mbps":
        return plan_pairs(files, white_light=task == "white light", mapper=workers.read_files)
    frames, failed, unused = plan_frames(files, mapper=workers.read_files)
    return Plan([(frame,) for frame in frames], failed, unused)


def _note_failure(failed: dict[Path, str], job: Job, reason: str) -> None:
    """Add a job's reason under its first file. A cube may have several frames that fail."""
    path, number = path_of(job[0]), frame_number(job[0])
    reason += "".join(f" (Paired with {image}.)" for image in job[1:])
    if number is None:
        failed[path] = reason
    elif path in failed and reason in failed[path]:
        failed[path] += f" So did frame {number}."
    else:
        failed[path] = f"{failed.get(path, '')} Frame {number} failed: {reason}".strip()


def _pin_weights(options: dict[str, Any]) -> dict[str, Any]:
    """The options with the weights as their hash. Workers may have another working folder, so a path is made whole."""
    if options.get("weights") is None:
        return options
    path = resolve_weights(options["weights"], default="")
    if Path(options["weights"]).expanduser() == path:
        options["weights"] = path.absolute()
    return options | {"weights": file_hash(path)}


def _extra_paths(jobs: list[Job], folders: dict[str, Any]) -> dict[Job, list[Path]]:
    """Each job's overlay and mask, as far as ``folders`` asks for them. They are named after its first image."""
    paths: dict[Job, list[Path]] = {job: [] for job in jobs}
    for extra, folder in folders.items():
        # A mask is named as `train` and `evaluate` look for it.
        names = output_names((path_of(job[0]) for job in jobs), keep_ending=extra == "overlay")
        ending = ".png" if extra == "overlay" else ".mask.fits"
        for job in jobs:
            number = frame_number(job[0])
            frame = "" if number is None else f".{number:04}"
            paths[job].append(Path(folder).expanduser() / f"{names[path_of(job[0])]}{frame}{ending}")
    return paths


def _keep(outcome: Outcome, part: Path, extras: list[Path], overwrite: bool) -> None:
    """Save a worker's result. The part goes first: an overlay or a mask without one is somebody else's."""
    for path, content in zip([part, *extras], [outcome.part, *outcome.extras], strict=True):
        if overwrite or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(path, overwrite=True) as draft:
                draft.write_bytes(content)

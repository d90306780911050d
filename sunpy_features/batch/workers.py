"""Who does the work of a batch run, and the progress that it shows."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from sunpy_features.batch import pool
from sunpy_features.batch.jobs import Job, Outcome
from sunpy_features.core.errors import InputError

_MOST_BY_DEFAULT = 8  # each may need a gigabyte
_LEAST_FILES_TO_SHARE = 32  # fewer headers are read sooner than a pool starts
_HEADER_BACKLOG = 256  # files for each worker: enough to keep it busy while torch is imported
_DIED = Outcome(error="The worker died on this frame, perhaps for lack of memory. Try fewer workers.")


class Progress(tqdm):
    """A progress bar without tqdm's monitor, which is a thread and so would keep workers from forking."""

    monitor_interval = 0


class Workers:
    """
    This process, local processes or a Dask cluster.

    Parameters
    ----------
    count, client, progress
        The ``workers``, ``client`` and ``progress`` of `~sunpy_features.process_archive`.
    needs_torch : `bool`, optional
        Whether the jobs will run a network.
    """

    def __init__(self, count: int | None, client: Any, progress: bool, needs_torch: bool = False) -> None:
        if count is not None and (count < 1 or client is not None):
            raise InputError("Give `workers` as 1 or more, or give a Dask `client`, but not both.")
        self._count, self._client, self._progress = count, client, progress
        self._needs_torch = needs_torch
        self._fork = client is None and pool.can_fork()

    def _size(self, items: Sequence[Any]) -> int:
        return self._count or min(os.process_cpu_count() or 1, _MOST_BY_DEFAULT, max(len(items), 1))

    def read_files(self, read: Callable[[Path], Any], files: Sequence[Path]) -> list[Any]:
        """What ``read`` gives for each of ``files``. The work is shared out where workers cost nothing to start."""
        size = self._size(files)
        results: pool.Results = ((path, read(path)) for path in files)
        is_shared = self._fork and size > 1 and len(files) >= _LEAST_FILES_TO_SHARE
        if is_shared:
            results = pool.run_locally(read, files, size, lost=_DIED, fork=True, backlog=_HEADER_BACKLOG)
        with closing(results):
            started = list(islice(results, 1))
            if is_shared and self._needs_torch:
                # This process would only wait, and the jobs' workers inherit it. Importing touches no GPU.
                pool.import_for_good("torch")
            each = chain(started, results)
            found = dict(Progress(each, "Headers", len(files), leave=False, unit="file", disable=not self._progress))
        return [f"Reading {path} ended the process." if found[path] is _DIED else found[path] for path in files]

    def run(self, work: Callable[[Job], Outcome], jobs: list[Job]) -> pool.Results:
        """Do ``work`` on ``jobs``. Workers share memory, a GPU's too, so a job that finds none is rerun alone."""
        if self._client is None and self._size(jobs) == 1:
            yield from ((job, work(job)) for job in jobs)
            return
        crowded_out = []
        with closing(self._start(work, jobs)) as outcomes:
            for job, outcome in outcomes:
                if outcome.out_of_memory:
                    crowded_out.append(job)
                else:
                    yield job, outcome
        if self._client is None:
            yield from pool.run_locally(work, crowded_out, 1, lost=_DIED, fork=self._fork)
        else:
            for job in crowded_out:
                yield from self._start(work, [job])

    def _start(self, work: Callable[[Job], Outcome], jobs: list[Job]) -> pool.Results:
        if self._client is None:
            return pool.run_locally(work, jobs, self._size(jobs), lost=_DIED, fork=self._fork)
        return pool.run_on_dask(work, jobs, self._client, lost=_DIED)

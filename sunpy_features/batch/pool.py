"""Run jobs here, on local processes or on a Dask cluster, with few enough in flight that memory stays flat."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import types
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sunpy_features.core.errors import InputError

#: Each item with its result, or with ``lost`` if the worker that ran it died.
type Results = Generator[tuple[Any, Any]]

_REUSED_BYTES = 30 * 2**20  # just under the most that glibc's mmap threshold rises to; see mallopt(3)
_LEAST_QUEUED_ON_DASK = 64  # a cluster that scales by its load grows only if work is waiting


def can_fork() -> bool:
    """
    Whether workers can start as copies of this process, which spares each the import of sunpy.

    A copy can hang on a lock that another thread held, and can't use a GPU that torch has touched. Only Linux lists
    the threads of compiled libraries too.
    """
    return sys.platform == "linux" and "torch" not in sys.modules and len(list(Path("/proc/self/task").glob("*"))) == 1


def import_for_good(module: str) -> None:
    """Import a large ``module``. The garbage collector would add a sixth to the time, and scan it again at exit."""
    if module not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(module)
        finally:
            gc.freeze()
            gc.enable()


def run_locally[Item](
    work: Callable[[Item], Any], items: Sequence[Item], workers: int, lost: Any, fork: bool = False, backlog: int = 2
) -> Results:
    """
    Run on a pool of processes.

    Parameters
    ----------
    work : callable
        Takes one item. It must be picklable.
    items : sequence
    workers : `int`
    lost : object
        The result of an item that kills its worker.
    fork : `bool`, optional
        Whether the workers start as copies of this process; see `can_fork`.
    backlog : `int`, optional
        How many items are in flight for each worker.
    """
    waiting = deque(items)
    suspects: deque[Item] = deque()
    while waiting or suspects:
        # A death breaks the whole pool. What was in flight then runs singly, to find the item that did it.
        queue, size = (suspects, 1) if suspects else (waiting, min(workers, len(waiting)))
        with _start_pool(size, fork) as pool:
            broken = []
            limit = 1 if suspects else backlog * size
            for item, future in _in_flight(pool, partial(_run_in_worker, work), queue, limit):
                if isinstance(future.exception(), BrokenProcessPool):
                    broken.append(item)
                else:
                    yield item, future.result()
        if queue is suspects:
            yield from ((item, lost) for item in broken)
        else:
            suspects.extend(broken)


def run_on_dask[Item](work: Callable[[Item], Any], items: Sequence[Item], client: Any, lost: Any) -> Results:
    """
    Run on a cluster. Dask itself reruns a dead worker's jobs.

    Parameters
    ----------
    work, items, lost
        As in `run_locally`.
    client : `distributed.Client` or `str`
        The cluster's client, or its scheduler's address.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("Running on a cluster needs Dask: pip install 'sunpy-features[dask]'.") from error
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(Client(client, set_as_default=False))
        limit = max(4 * sum(client.nthreads().values()), _LEAST_QUEUED_ON_DASK)
        for item, future in _in_flight(client.get_executor(pure=False), work, deque(items), limit):
            yield item, lost if isinstance(future.exception(), KilledWorker) else future.result()


def _in_flight[Item](
    executor: Executor, work: Callable[[Item], Any], queue: deque[Item], limit: int
) -> Iterator[tuple[Item, Future]]:
    """Take items off the queue and yield them as they finish, until it is empty or the pool breaks."""
    running: dict[Future, Item] = {}
    try:
        while True:
            try:
                for item in list(islice(queue, limit - len(running))):
                    running[executor.submit(work, item)] = item
                    queue.popleft()
            except BrokenProcessPool:
                limit = len(running)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future
    finally:
        for future in running:
            future.cancel()


def _start_pool(size: int, fork: bool) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("fork" if fork else "spawn")
    pool = ProcessPoolExecutor(size, context, _start_worker, (max(1, (os.process_cpu_count() or 1) // size),))
    # A spawned worker would first rerun the caller's script, of which it needs nothing. So that is hidden while
    # one idle task each starts them all.
    script, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    try:
        greetings = [pool.submit(os.getpid) for _ in range(size)]
    finally:
        sys.modules["__main__"] = script
    if any(future.exception() for future in greetings):
        pool.shutdown()
        raise OSError("The worker processes could not start. Pass workers=1 (--workers 1) to run without them.")
    return pool


def _start_worker(threads: int) -> None:
    if "torch" in sys.modules and "OMP_NUM_THREADS" not in os.environ:  # it read that before the fork
        sys.modules["torch"].set_num_threads(threads)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, str(threads))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()
    bytes(_REUSED_BYTES)  # once glibc has freed so large a block, it reuses smaller ones without faulting them in again


def _run_in_worker[Item](work: Callable[[Item], Any], item: Item) -> Any:
    """Run one item. A worker's first imports modules that stay for good, so the collector need never scan them."""
    try:
        return work(item)
    finally:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()


def _exit_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their caller is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

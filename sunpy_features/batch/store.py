"""The finished pieces of a run, kept beside its output until they are joined into it."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from astropy.table import QTable, vstack
from filelock import FileLock, Timeout

from sunpy_features.batch.jobs import Job
from sunpy_features.core.errors import InputError
from sunpy_features.data.download import file_hash
from sunpy_features.io import tables
from sunpy_features.io.atomic import atomic_path, refuse_existing
from sunpy_features.io.files import read, write_as

_PER_FRAME = ("time", "inputs", "files", "views")


class Store:
    """
    One file for each finished job, in the folder ``<output>.parts``.

    A part is named by a hash of its job's files, their sizes and dates, and the settings. So a rerun finds
    exactly the parts that are still right, and can neither repeat one nor mix two settings.
    """

    def __init__(self, output: Path, settings: dict[str, Any]) -> None:
        self.output = output
        self.folder = output.with_name(output.name + ".parts")
        self.suffix = output.suffix.lower()
        self._part_suffix = ".asdf" if self.suffix == ".asdf" else ".ecsv"
        self._settings = settings

    def part(self, job: Job) -> Path:
        """Where a job's result is kept. Ask before the job runs, in case its files change meanwhile."""
        files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in job]
        digest = hashlib.sha256(json.dumps([files, self._settings], sort_keys=True, default=str).encode()).hexdigest()
        return self.folder / (digest[:32] + self._part_suffix)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the folder against any other run. It is removed afterwards if no job has finished."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another run is writing {self.output}. Wait for it, or choose another name.") from None
        try:
            with lock:
                yield
        finally:
            if not any(self.folder.glob("*" + self._part_suffix)):
                self.discard()

    def check_output(self, parts: list[Path]) -> None:
        """Refuse to replace the output, unless this store wrote it and all its frames will be in the new one."""
        if self.output.exists():
            receipt = self.folder / f"{file_hash(self.output)}.receipt" if self.folder.is_dir() else None
            if not (receipt and receipt.exists() and set(receipt.read_text().split()) <= {p.name for p in parts}):
                refuse_existing(self.output)

    def join(self, parts: list[Path], failed: dict[Path, str]) -> int:
        """Write the output from the parts, and return how many features it has."""
        with atomic_path(self.output, overwrite=True) as draft:
            if self.suffix == ".asdf":
                catalogues = [read(part) for part in parts]
                write_as(catalogues, draft, self.suffix)
                count = sum(map(len, catalogues))
            else:
                meta = {
                    "empty": [],
                    "row_counts": [0],
                    "failed": {str(path): reason for path, reason in failed.items()},
                }
                frames = _frames(parts, meta)
                count = (
                    _join_fits(frames, meta, draft) if self.suffix == ".fits" else self._join_text(frames, meta, draft)
                )
            (self.folder / f"{file_hash(draft)}.receipt").write_text("\n".join(part.name for part in parts))
        return count

    def discard(self) -> None:
        """Remove the folder."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def _join_text(self, frames: Iterator[QTable], meta: dict[str, Any], path: Path) -> int:
        """One frame at a time. The header is known only at the end, so the rows wait in a scratch file."""
        count = 0
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=self.folder) as rows:
            for frame in frames:
                rows.write(tables.without_header(tables.to_text(frame, self.suffix)))
                count += len(frame)
            rows.seek(0)
            with path.open("w", encoding="utf-8", newline="") as file:
                file.write(tables.to_text(QTable(frame[:0], meta=meta), self.suffix, rows=count))
                shutil.copyfileobj(rows, file)
        return count


def _frames(parts: list[Path], meta: dict[str, Any]) -> Iterator[QTable]:
    """Each part's table, whose metadata is moved into ``meta``."""
    for part in parts:
        frame = read(part)
        meta["empty"] += [] if len(frame) else [frame.meta["time"]]
        meta["row_counts"][0] += len(frame)
        if "views" in frame.meta:
            views = meta.setdefault("views", {})
            views |= {time: views.get(time, []) + more for time, more in frame.meta["views"].items()}
        meta |= {key: value for key, value in frame.meta.items() if key not in _PER_FRAME}
        frame.meta = {}
        yield frame


def _join_fits(frames: Iterator[QTable], meta: dict[str, Any], path: Path) -> int:
    table = vstack([tables.plain(frame) for frame in frames])
    table.meta = meta
    tables.write_fits(table, path)
    return len(table)

"""The package's one way to the network."""

import asyncio
import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import parfive
import platformdirs
from filelock import FileLock

from sunpy_features.core.errors import InputError
from sunpy_features.data.registry import REGISTRY

__all__ = ["DownloadError", "cache_dir", "fetch"]

_PINNED_URL = re.compile(r"(?P<url>https?://[^#]+)#sha256=(?P<sha256>[0-9a-fA-F]{64})")


class DownloadError(OSError):
    """A file could not be downloaded, or came with the wrong hash."""


def cache_dir() -> Path:
    """The folder of downloads: ``SUNPY_FEATURES_CACHE`` if that is set, else the system's usual place."""
    folder = os.environ.get("SUNPY_FEATURES_CACHE") or platformdirs.user_cache_dir("sunpy-features")
    return Path(folder).expanduser()


def fetch(name: str, *, progress: bool = True) -> Path:
    """
    Return a file from the cache, downloading it first unless a copy with the right hash is there.

    Parameters
    ----------
    name : `str`
        A name in `REGISTRY`, or a URL followed by ``#sha256=`` and the file's hash.
    progress : `bool`, optional
        Show a progress bar while downloading.

    Returns
    -------
    `pathlib.Path`
        The verified file. Several processes may ask for it at once; one downloads it.

    Raises
    ------
    DownloadError
        If the download fails. The message says where to put a copy got some other way.
    """
    if name in REGISTRY:
        url, sha256 = REGISTRY[name]
        path = cache_dir() / name
    elif pinned := _PINNED_URL.fullmatch(name):
        url, sha256 = pinned["url"], pinned["sha256"].lower()
        # Named by content, as two URLs often end in the same name.
        path = cache_dir() / (sha256[:16] + PurePosixPath(urlsplit(url).path).suffix)
    elif "://" in name:
        raise InputError(f"Give {name} as an http or https URL that ends in '#sha256=' and the file's 64-digit hash.")
    else:
        raise InputError(f"{name!r} is not in the registry, which has: {', '.join(REGISTRY)}.")

    # parfive would ask the server even for a good copy. This also spares a read-only cache the lock.
    if not _has_hash(path, sha256):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(path.name + ".lock")):
            if not _has_hash(path, sha256):
                _download(url, sha256, path, progress)
    return path


def file_hash(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _has_hash(path: Path, sha256: str) -> bool:
    return path.is_file() and file_hash(path) == sha256


def _download(url: str, sha256: str, path: Path, progress: bool) -> None:
    partial = path.with_name(path.name + ".part")
    downloader = parfive.Downloader(progress=progress, overwrite=True, max_splits=1)
    # No checksum here: parfive would hold our hexadecimal one against a server's base64 Repr-Digest.
    downloader.enqueue_file(url, path=partial.parent, filename=partial.name)
    results = _run(downloader)
    if not results.errors and _has_hash(partial, sha256):
        partial.replace(path)
        return
    partial.unlink(missing_ok=True)
    cause = _describe(results.errors[0].exception) if results.errors else f"its SHA-256 is not {sha256}"
    raise DownloadError(f"Can't download {url}: {cause}. Try again, or get the file another way and save it as {path}.")


def _run(downloader: parfive.Downloader) -> parfive.Results:
    """Run on a loop of our own: ``Downloader.download`` leaves its loop open, with Ctrl-C still bound to it."""

    async def download() -> parfive.Results:
        results = await downloader.run_download()
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError  # parfive swallowed a Ctrl-C
        return results

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook's own loop holds this thread
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, download()).result()
    return asyncio.run(download())


def _describe(error: object) -> str:
    while isinstance(error, parfive.utils.FailedDownload):
        error = error.exception
    if status := getattr(getattr(error, "response", error), "status", None):
        return f"the server answered {status}"
    return str(error) or type(error).__name__

from .download import DownloadError, cache_dir, fetch
from .registry import REGISTRY, RemoteFile
from .weight_files import resolve_weights

__all__ = ["REGISTRY", "DownloadError", "RemoteFile", "cache_dir", "fetch", "resolve_weights"]

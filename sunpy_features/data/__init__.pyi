from .download import DownloadError, cache_dir, fetch
from .registry import REGISTRY

__all__ = ["REGISTRY", "DownloadError", "cache_dir", "fetch"]

"""Run a detector over a whole archive."""

import lazy_loader

__version__ = "0.1.0"

# Names load on first use, so that importing the package costs neither sunpy's time nor torch's.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

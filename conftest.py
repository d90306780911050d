"""Keep the tests and the doctests away from the user's settings, caches and screen."""

import atexit
import os
import tempfile

_home = tempfile.TemporaryDirectory()
atexit.register(_home.cleanup)
os.environ.update(SUNPY_CONFIGDIR=_home.name, SUNPY_FEATURES_CACHE=_home.name, MPLBACKEND="agg")

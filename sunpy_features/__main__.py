"""``python -m sunpy_features``, the same as the ``sunpy-features`` command."""

import sys

from sunpy_features.cli import main

if __name__ == "__main__":
    sys.exit(main())

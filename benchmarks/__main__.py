"""Print the figures in the docs: ``python -m benchmarks [NAME ...] [--data FOLDER]``."""

import argparse
import importlib
from pathlib import Path

USUAL = ["sunspots", "cornernet", "mbps", "tracking", "flares", "archives", "speed"]
ON_REQUEST = ["mbps_training", "picture"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default {', '.join(USUAL)}; also {', '.join(ON_REQUEST)}")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"the observations are not in {options.data}; give their folder with --data")
    if unknown := set(options.names) - {*USUAL, *ON_REQUEST}:
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name in options.names or USUAL:
        print(f"\n==== {name} ====", flush=True)
        importlib.import_module(f"benchmarks.{name}").main(options.data)

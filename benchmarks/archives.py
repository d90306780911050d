"""The peak memory of a batch run and of tracking, as the number of frames grows. Needs Linux."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import astropy.units as u
from astropy.io import fits

from sunpy_features import process_archive, track_mbps
from sunpy_features.mbp import simulate_granulation

_SHAPE = (256, 256)


def measure(task: str, count: int) -> None:
    """Do one task in this process, and print its peak resident memory."""
    maps = simulate_granulation(_SHAPE, frames=10).maps
    if task == "track_mbps":
        # Forth and back, so that the series never jumps.
        frames = (maps[abs(index % 18 - 9)].data.copy() for index in range(count))
        tracks = track_mbps(frames, scale=0.034 * u.arcsec / u.pix, cadence=15 * u.s, method="laplacian")
        features = len(tracks.history)
    else:
        with tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                # Each has a time of its own, as copies of one observation count once.
                header = maps[0].fits_header
                header.update({key: (maps[0].date + index * u.s).isot for key in header if key.startswith("DATE")})
                fits.writeto(Path(folder, f"{index}.fits"), maps[index % len(maps)].data, header)
            output = Path(folder, "all.ecsv")
            features = process_archive("mbps", folder, output, method="laplacian", workers=1, progress=False).features
    # Not getrusage, whose peak a process inherits from the one that started it.
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10
    print(f"  {task:<16}{count:>5} frames {features:>6} features {peak:>5.0f} MiB")


def main(data: Path) -> None:
    """Print the peaks. Each is from a fresh process."""
    if sys.platform != "linux":
        print("Skipped: the peak memory is read from Linux's /proc.")
        return
    print(f"Peak memory, SIMULATED frames of {_SHAPE[0]} pixels a side", flush=True)
    for task in ("process_archive", "track_mbps"):
        for count in (10, 1000):
            subprocess.run([sys.executable, __file__, task, str(count)], check=True)


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2]))

"""Time every interface beside sunkit-image, warm, in one run. Nothing else should be running."""

import io
import os
import pickle
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sunpy.map
import torch
from ndcube import NDCube
from sunkit_image import granule
from sunkit_image.stara import stara

import sunpy_features as sf
from benchmarks.pairs import read_pairs
from sunpy_features.mbp import simulate_granulation
from sunpy_features.sunspots import simulate_sunspots

_MEMORY = """
import pickle, re, sys, sunpy_features as sf
from pathlib import Path
def kilobytes(name): return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
small, large = pickle.loads(Path(sys.argv[2]).read_bytes())
getattr(sf, sys.argv[1])(*small)
Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
before = kilobytes("VmRSS")
getattr(sf, sys.argv[1])(*large)
print((kilobytes("VmHWM") - before) / 1000)
"""


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    """The median time of some runs, after one that warms up unless there is only one."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[-repeats:]))


def report(name: str, work: Callable[[], Any], peer: float | None = None, repeats: int = 5) -> float:
    """Time some work and print it, with its gain on a peer's time."""
    taken = seconds(work, repeats)
    print(f"{name:<58}{taken:8.3f} s" + (f"{peer / taken:7.1f}× the peer" if peer else ""), flush=True)
    return taken


def report_memory(function: str, small: tuple, large: tuple) -> None:
    """Print the resident memory that a call adds to its inputs, in a fresh process. It needs Linux."""
    if sys.platform == "linux":
        with tempfile.NamedTemporaryFile() as file:
            pickle.dump((small, large), file)
            file.flush()
            megabytes = float(subprocess.check_output([sys.executable, "-c", _MEMORY, function, file.name]))
        print(f"{'  peak memory above the input':<58}{megabytes:8.0f} MB")


def tiled(frames: list[sunpy.map.GenericMap], size: int) -> sunpy.map.GenericMap:
    """A large frame, made of real ones."""
    count = -(-size // 640)
    data = np.block([[frames[(3 * i + j) % len(frames)].data for j in range(count)] for i in range(count)])
    return sunpy.map.Map(data[:size, :size].astype("f4"), {**frames[0].meta, "crpix1": size / 2, "crpix2": size / 2})


def time_sunspots(data: Path) -> None:
    """Real discs at 1024 px, and a crowded simulated one at 4096 px."""
    pairs = list(read_pairs(data, 11))
    small, large = pairs[0], simulate_sunspots(16, size=4096, seed=20_000)[:2]
    peer = report("stara, 1024² continuum", partial(stara, small[0]), repeats=3)
    for method in ("combined", "rules", "cornernet"):
        for name, pair in (("1024² real, 10 groups", small), ("4096² simulated, 16 groups", large)):
            report(f"sunspots, {method}, {name}", partial(sf.classify_sunspot_groups, *pair, method=method), peer)
    report_memory("classify_sunspot_groups", small, large)
    cubes = [NDCube(each.data, each.wcs) for each in small]
    report("sunspots, 1024² NDCubes", partial(sf.classify_sunspot_groups, *cubes), peer)
    shifted = sunpy.map.Map(large[1].data, {**large[1].meta, "crpix1": large[1].meta["crpix1"] + 1})
    report(
        "sunspots, 4096², magnetogram on another grid", partial(sf.classify_sunspot_groups, large[0], shifted), peer, 2
    )
    sharp = [sunpy.map.Map(data / f"samples/hmi_ar11158_{kind}.fits") for kind in ("continuum", "magnetogram")]
    report("sunspots, SHARP of AR 11158", partial(sf.classify_sunspot_groups, *sharp))
    report(
        f"track_sunspot_groups, {len(pairs)} pairs",
        partial(sf.track_sunspot_groups, *zip(*pairs, strict=True)),
        repeats=2,
    )


def time_mbps(frames: list[sunpy.map.GenericMap]) -> None:
    """Real GST frames, alone and tiled."""
    for size in (640, 2048):
        image = tiled(frames, size)
        peer = report(f"granule.segment, {size}²", partial(granule.segment, image), repeats=3 if size == 640 else 1)
        for method in ("transcnn", "laplacian"):
            report(f"MBPs, {method}, {size}²", partial(sf.detect_mbps, image, method=method), peer)
        report(f"MBPs, {size}² NDCube", partial(sf.detect_mbps, NDCube(image.data, image.wcs)), peer)
    for size in (4096, 8192):
        image = tiled(frames, size)
        report(f"MBPs, transcnn, {size}²", partial(sf.detect_mbps, image), repeats=1)
        report_memory("detect_mbps", (frames[0],), (image,))
    series = simulate_granulation((640, 640), frames=10).maps
    report("track_mbps, 10 simulated frames of 640²", partial(sf.track_mbps, series), repeats=2)


def time_results(frames: list[sunpy.map.GenericMap], folder: Path) -> None:
    """A large catalogue, taken afresh for each run so that nothing is cached."""
    found = sf.detect_mbps(tiled(frames, 7360))[:5000]
    name, path = f"{len(found)} MBPs", folder / "mbps.asdf"
    report(f"{name}: table", lambda: found[:].to_table())
    report(f"{name}: every region's vertices", lambda: [region.vertices for region in found[:]])
    report(f"{name}: every region's centre and area", lambda: [(region.center, region.area) for region in found[:]])
    report(f"{name}: all in pixels", lambda: found[:].to_pixel())
    report(f"{name}: plot, saved as PNG", lambda: found[:].figure().savefig(io.BytesIO(), format="png"), repeats=2)
    report(f"{name}: ASDF write", lambda: found[:].write(path, overwrite=True), repeats=2)
    report(f"{name}: ASDF read", partial(sf.read, path), repeats=2)


def time_commands(data: Path, folder: Path) -> None:
    """Whole processes, start-up included."""

    def run(*arguments: Any) -> Callable[[], Any]:
        return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)

    report("import sunpy_features", run("-c", "import sunpy_features"))
    report("sunpy-features --help", run("-m", "sunpy_features", "--help"))
    batch = "-m", "sunpy_features", "sunspots", data / "sunspots/hmi_pairs", "--overwrite", "-o", folder / "groups.ecsv"
    for method in ("combined", "rules"):
        name, command = f"sunpy-features sunspots, {method}, 88 pairs", (*batch, "--method", method, "--workers")
        one = report(f"{name}, one worker", run(*command, 1), repeats=1)
        report(f"{name}, two workers", run(*command, 2), one, repeats=1)


def main(data: Path) -> None:
    """Print every timing."""
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"{platform.machine()}, {os.cpu_count()} cores, {device}, torch {torch.__version__}")
    frames = sunpy.map.Map(sorted((data / "photosphere/gst_tio").glob("*.fits")))
    time_sunspots(data)
    time_mbps(frames)
    with tempfile.TemporaryDirectory() as folder:
        time_results(frames, Path(folder))
        time_commands(data, Path(folder))

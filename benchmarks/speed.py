"""Time every interface beside sunkit-image, warm, in one run. Nothing else should be running."""

import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
import sunpy.map
import torch
from astropy.io import fits
from astropy.time import Time
from ndcube import NDCube
from sunkit_image import granule
from sunkit_image.stara import stara

import sunpy_features as sf
from benchmarks.pairs import read_pairs
from benchmarks.timing import report, report_memory, tiled
from benchmarks.variants import like_jsoc
from sunpy_features.mbp import simulate_granulation
from sunpy_features.sunspots import simulate_sunspots

Unit = tuple[str, float]
LONG_ARCHIVE = 500  # pairs


def save_floats(image: sunpy.map.GenericMap, path: Path) -> None:
    """Tile-compressed, as sunpy does it."""
    image.save(path, hdu_type=fits.CompImageHDU, overwrite=True)


def save_like_jsoc(image: sunpy.map.GenericMap, path: Path) -> None:
    """Tile-compressed integers of 32 bits: tenths of a gauss, or whole counts."""
    step, blank = 1.0 if image.meta["bunit"] == "DN/s" else 0.1, np.iinfo(np.int32).min
    hdu = fits.CompImageHDU(np.nan_to_num(np.rint(image.data / step), nan=blank).astype(np.int32), image.fits_header)
    hdu.header.update(BSCALE=step, BZERO=0, BLANK=blank)
    hdu.writeto(path, overwrite=True, output_verify="ignore")


def time_sunspots(data: Path, folder: Path) -> Unit:
    """Real discs at 1024 px, and a crowded simulated one at 4096 px."""
    small, large = next(read_pairs(data)), simulate_sunspots(16, size=4096, seed=20_000)[:2]
    peer = report("stara", partial(stara, small[0]), repeats=3)
    for method in ("combined", "rules", "cornernet"):
        for name, pair in (("1024² real", small), ("4096² simulated", large)):
            report(f"sunspots, {method}, {name}", partial(sf.classify_sunspot_groups, *pair, method=method), peer)
    report_memory("classify_sunspot_groups", small, large)
    report("sunspots, white light, 1024² real", partial(sf.detect_sunspot_groups, small[0]), peer)
    cubes = [NDCube(each.data, each.wcs) for each in small]
    report("sunspots, 1024² NDCubes", partial(sf.classify_sunspot_groups, *cubes), peer)
    shifted = sunpy.map.Map(large[1].data, {**large[1].meta, "crpix1": large[1].meta["crpix1"] + 1})
    report("sunspots, 4096², on two grids", partial(sf.classify_sunspot_groups, large[0], shifted), peer, 2)
    sharp = [sunpy.map.Map(data / f"samples/hmi_ar11158_{kind}.fits") for kind in ("continuum", "magnetogram")]
    report("sunspots, SHARP of AR 11158", partial(sf.classify_sunspot_groups, *sharp))

    files = [folder / name for name in ("continuum.fits", "magnetogram.fits")]
    for name, pair, save in (("simulated", large, save_floats), ("real, enlarged", like_jsoc(*small), save_like_jsoc)):
        for image, path in zip(pair, files, strict=True):
            save(image, path)
        reading = report(f"reading 4096² {name}", lambda: [sunpy.map.Map(path) for path in files])
        report(f"sunspots, 4096² {name}, from those files", partial(sf.classify_sunspot_groups, *files), reading)
    return peer


def time_mbps(data: Path) -> None:
    """Real GST frames, alone and tiled, and a real IBIS frame for Hinode's pixel scale."""
    frames = sunpy.map.Map(sorted((data / "photosphere/gst_tio").glob("*.fits")))
    peer = report("granule.segment at 640²", partial(granule.segment, tiled(frames, 640, 640)))
    coarse = tiled([sunpy.map.Map(data / "photosphere/ibis_quiet_sun.fits")], 1024, 2048)
    coarse = sunpy.map.Map(coarse.data, {**coarse.meta, "cdelt1": 0.109, "cdelt2": 0.109})
    for name, image in (("640²", tiled(frames, 640, 640)), ("2048²", tiled(frames, 2048, 2048)), ("0.109″", coarse)):
        for method in ("transcnn", "laplacian"):
            report(f"MBPs, {method}, {name}", partial(sf.detect_mbps, image, method=method), peer)
        report(f"MBPs, NDCube, {name}", partial(sf.detect_mbps, NDCube(image.data, image.wcs)), peer)
    for size in (4096, 8192):
        image = tiled(frames, size, size)
        report(f"MBPs, transcnn, {size}²", partial(sf.detect_mbps, image), repeats=1)
        report_memory("detect_mbps", (frames[0],), (image,))
    series = simulate_granulation((640, 640), frames=100).maps
    detecting = report("detecting", lambda: [sf.detect_mbps(frame) for frame in series], repeats=1)
    report("track_mbps, 100 simulated frames of 640²", partial(sf.track_mbps, series), detecting, repeats=1)


def long_archive(pairs: Path, folder: Path) -> Path:
    """The real pairs again and again, each round dated a year later so that none is a second copy."""
    folder.mkdir()
    files = sorted(pairs.glob("*.fits"))
    for index in range(2 * LONG_ARCHIVE):
        years, path = index // len(files), files[index % len(files)]
        with fits.open(path, disable_image_compression=True) as hdus:
            header = hdus[-1].header
            header["DATE-OBS"] = (Time(header["DATE-OBS"]) + years * u.year).isot
            for key in ("T_OBS", "T_REC", "CRLN_OBS", "CRLT_OBS"):
                header.remove(key, ignore_missing=True)
            hdus.writeto(folder / f"{years}.{path.name}")
    return folder


def time_commands(data: Path, folder: Path, peer: Unit) -> None:
    """Whole processes, start-up included."""

    def run(*arguments: Any) -> Callable[[], Any]:
        return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)

    report("import sunpy_features", run("-c", "import sunpy_features"))
    report("sunpy-features --help", run("-m", "sunpy_features", "--help"))
    command, pairs = (
        ("-m", "sunpy_features", "sunspots", "--overwrite", "-o", folder / "groups.ecsv"),
        data / "sunspots/hmi_pairs",
    )
    report("sunpy-features sunspots, 88 pairs", run(*command, pairs), peer, repeats=1)
    archive = long_archive(pairs, folder / "archive")
    two = report(f"two workers on {LONG_ARCHIVE} pairs", run(*command, archive, "--workers", 2), repeats=1)
    report("one worker", run(*command, archive, "--workers", 1), two, repeats=1)


def main(data: Path) -> None:
    """Print every timing."""
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"{platform.machine()}, {os.cpu_count()} cores, {device}, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        peer = time_sunspots(data, Path(folder))
        time_mbps(data)
        time_commands(data, Path(folder), peer)

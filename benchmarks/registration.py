"""How often real pairs are left alone, put back in register, or refused. None of them was used to set the limits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
import sunpy.map
from scipy import ndimage

from sunpy_features import Flag, InputError
from sunpy_features.core import load_image
from sunpy_features.sunspots.fitting.observed import pair_files
from sunpy_features.sunspots.prepare.pair import Pair, prepare_pair

FIRST_HELD_OUT, HELD_OUT_HOURS = "hmi.20141012", ("_06", "_18")
OFFSETS_ARCSEC = 0, 6, 10, 20, 40
WIDTHS_ARCSEC = 40, 80, 160
LEAST_SPOT_ARCSEC2 = 100
TOLERANCE_ARCSEC = 3
CUTOUTS_OF_A_DISC, CUTOUTS_OF_A_SHARP = 8, 50

Box = tuple[slice, slice]


def held_out_pairs(data: Path) -> Iterator[tuple[Path, Path]]:
    for light, magnetogram in pair_files(data):
        if light.name >= FIRST_HELD_OUT and any(hour in light.name for hour in HELD_OUT_HOURS):
            yield light, magnetogram
    for field in ("magnetogram", "br"):
        yield data / "samples/hmi_ar11158_continuum.fits", data / f"samples/hmi_ar11158_{field}.fits"


def boxes(pair: Pair, pixel_arcsec: float, count: int, rng: np.random.Generator) -> Iterator[Box]:
    """Squares that each hold a random pixel of a spot, anywhere in them, and so often cut that spot."""
    labels = ndimage.label((pair.intensity < 0.85) & (pair.grid.mu_image() > 0.4))[0]
    dark = np.argwhere(labels)
    area = np.bincount(labels.ravel())[labels[labels > 0]] * pixel_arcsec**2
    chance = (area > LEAST_SPOT_ARCSEC2) / np.sqrt(area)
    for pixel in rng.choice(dark, count, p=chance / chance.sum()) if chance.any() else []:
        width = round(rng.choice(WIDTHS_ARCSEC) / pixel_arcsec)
        y, x = np.clip(pixel - rng.integers(width, size=2), 0, np.subtract(labels.shape, width))
        yield slice(y, y + width), slice(x, x + width)


def outcome(light: Any, field: Any, pixels: np.ndarray, offset: np.ndarray) -> str:
    """What becomes of a pair whose magnetogram has other pixels, ``offset`` arcseconds out, under its own header."""
    try:
        pair = prepare_pair(light, sunpy.map.Map(pixels, field.meta))
    except InputError:
        return "refused"
    shift = pair.field_grid.corrections.get("shift_arcsec")
    doubt = " and flagged" if Flag.DOUBTFUL_REGISTRATION in pair.flags else ""
    if shift is None:
        return f"left alone{doubt}"
    return ("put back" if np.hypot(*(shift + offset)) < TOLERANCE_ARCSEC else "moved elsewhere") + doubt


def trials(maps: list[Any], box: Box, pixel_arcsec: float, angle: float) -> Iterator[tuple[str, str]]:
    """Each way of spoiling a part of a pair, and its outcome."""
    corners = [[each.start for each in box[::-1]], [each.stop - 1 for each in box[::-1]]] * u.pix
    light, field = (each.submap(corners[0], top_right=corners[1]) for each in maps)
    for arcsec in OFFSETS_ARCSEC:
        shift = np.rint(arcsec / pixel_arcsec * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        pixels = np.roll(maps[1].data, shift, axis=(1, 0))[box]
        yield f"{arcsec}″ out", outcome(light, field, pixels, shift * pixel_arcsec)
    yield "upside down", outcome(light, field, field.data[::-1, ::-1], np.full(2, np.inf))


def main(data: Path) -> None:
    rng = np.random.default_rng(0)
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for paths in held_out_pairs(data):
        maps = [load_image(path) for path in paths]
        pair = prepare_pair(*maps)
        grid = pair.grid
        pixel_arcsec = grid.degrees_per_pixel * 3600 / (np.linalg.norm(grid.observer_vector) - 1)
        kind, count = ("SHARP", CUTOUTS_OF_A_SHARP) if grid.is_heliographic else ("disc", CUTOUTS_OF_A_DISC)
        parts = [("whole", (slice(0, grid.shape[0]), slice(0, grid.shape[1])))]
        parts += [(f"cut from a {kind}", box) for box in boxes(pair, pixel_arcsec, count, rng)]
        for part, box in parts:
            for name, result in trials(maps, box, pixel_arcsec, rng.uniform(0, 2 * np.pi)):
                counts[part, name][result] += 1
    for (part, name), tally in counts.items():
        print(f"{part:18}{name:12}", ", ".join(f"{number} {what}" for what, number in sorted(tally.items())))

"""How steady the groups' fluxes are, and how flux and R compare with JSOC's for the same SHARPs."""

from pathlib import Path

import astropy.units as u
import numpy as np

from benchmarks.pairs import is_held_out, read_pairs, read_summaries, region_of
from sunpy_features import SunspotTracks, classify_sunspot_groups, track_sunspot_groups
from sunpy_features.core import load_image
from sunpy_features.core.images import block_means
from sunpy_features.core.tracks import without_images
from sunpy_features.inputs.observables import read_values
from sunpy_features.sunspots import Rate, match_noaa
from sunpy_features.sunspots.measure.field_map import FieldMap
from sunpy_features.sunspots.measure.inversion_lines import schrijver_r
from sunpy_features.sunspots.measure.magnetic import radial_flux
from sunpy_features.sunspots.prepare.resolution import search_factor

STEADY_AREA, JUMP = 0.1, 0.2  # as shares of the value six hours before
MAX_LONGITUDE = 70 * u.deg


def flux_jumps(tracks: SunspotTracks, data: Path) -> None:
    """Count the six-hour steps in which a group's area holds and its flux doesn't."""
    history, summaries = tracks.history, read_summaries(data)
    matches = match_noaa(tracks.catalogues, summaries)
    rows = zip(matches["time"].isot, matches["group"].filled(0), strict=True)
    held_out_of = dict(zip(rows, is_held_out(region_of(matches, summaries)), strict=True))
    held_out = np.array([held_out_of[row] for row in zip(history["time"].isot, history["id"], strict=True)])[1:]

    def change(name: str) -> np.ndarray:
        return np.abs(history[name].value[1:] / np.maximum(history[name].value[:-1], 1e-9) - 1)

    steady = (np.diff(history["track"]) == 0) & (np.diff(history["frame"]) == 1) & (change("area") < STEADY_AREA)
    central = np.maximum(abs(history["lon"][1:]), abs(history["lon"][:-1])) <= MAX_LONGITUDE
    print(
        f"Six-hour steps (real) with area within {STEADY_AREA:.0%}, in which unsigned_flux changes by over {JUMP:.0%}"
    )
    for side, chosen in (("held out", held_out), ("tuned on", ~held_out)):
        for place, within in ((f"within {MAX_LONGITUDE:.0f}", central), ("nearer the limb", ~central)):
            jumps = change("unsigned_flux")[steady & chosen & within] > JUMP
            print(f"  {side}, {place}: {Rate(int(jumps.sum()), len(jumps))}")


def sharp_keywords(data: Path) -> None:
    """These cutouts have no continuum, so each is measured whole, as JSOC measures R."""
    print("SHARP cutouts (real): HARP, longitude, radial flux / USFLUX, R, R_VALUE")
    for path in sorted((data / "sunspots/sharp_magnetograms").glob("*.fits")):
        sharp = load_image(path)
        frame, _ = read_values(sharp)
        field = FieldMap(block_means(frame.data, search_factor(frame.grid)), frame.grid, "line-of-sight")
        pixels, meta = field.magnetised(), sharp.meta
        r_value = schrijver_r(field, pixels.vectors, lambda vectors: np.ones(len(vectors), dtype=bool))
        ratio = radial_flux(pixels, field.kind) / meta["usflux"]
        print(f"  {meta['harpnum']} {meta['lon_fwt']:+4.0f}° {ratio:5.2f} {r_value:5.2f} {meta['r_value']:5.2f}")
    continuum = load_image(data / "samples/hmi_ar11158_continuum.fits")
    for name, kind in (("br", "radial"), ("magnetogram", "line-of-sight")):
        sharp = load_image(data / f"samples/hmi_ar11158_{name}.fits")
        (group,) = classify_sunspot_groups(continuum, sharp, field=kind)
        print(f"AR 11158 (real), {kind}: radial_flux / USFLUX {group.radial_flux.value / sharp.meta['usflux']:.2f}")


def main(data: Path) -> None:
    sharp_keywords(data)
    flux_jumps(
        track_sunspot_groups([without_images(classify_sunspot_groups(*pair)) for pair in read_pairs(data)]), data
    )

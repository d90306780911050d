"""How well bright points are found, on scenes that no method was trained on."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.io import fits
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.registration import phase_cross_correlation
from skimage.transform import resize

from sunpy_features import detect_mbps
from sunpy_features.core.images import EIGHT_NEIGHBOURS
from sunpy_features.inputs.frame import as_frame
from sunpy_features.mbp import score_mbps
from sunpy_features.mbp.training.magnetic import MURAM_ARCSEC, MURAM_WAVELENGTH_M, observe


class Found(NamedTuple):
    """What a method found: its pixels, and each feature's centre as a row of ``(y, x)``."""

    mask: np.ndarray
    centres: np.ndarray


#: From an image and its arcseconds per pixel.
Finder = Callable[[np.ndarray, float], Found]

# Arcseconds a pixel.
GST, SST, ROSA, MIHI, HINODE, DKIST_PLAGE, SIMULATION = 0.034, 0.059, 0.09, 0.066, 0.109, 0.0264, 0.013788
SUNSPOTS = {"samples/sst_sunspot": SST, "photosphere/gregor_sunspot": 0.033, "photosphere/chromis_sunspot": 0.0453}


def find(image: np.ndarray, arcsec: float, **options: Any) -> Found:
    mbps = detect_mbps(image, scale=arcsec * u.arcsec / u.pix, **options)
    return Found(mbps.segmentation.data > 0, np.column_stack([mbps.y.value, mbps.x.value]))


def granule_segment(image: np.ndarray, arcsec: float) -> Found:
    from sunkit_image import granule

    frame = as_frame(image, scale=arcsec * u.arcsec / u.pix)
    mask = granule.segment(frame.grid.to_map(frame.data.copy())).data == 2
    parts, count = ndimage.label(mask, EIGHT_NEIGHBOURS)
    return Found(mask, np.reshape(ndimage.center_of_mass(mask, parts, range(1, count + 1)), (-1, 2)))


def read(data: Path, name: str) -> np.ndarray:
    return fits.getdata(data / f"{name}.fits").astype(np.float32)


def share(chosen: np.ndarray) -> str:
    return f"{chosen.mean():.2f} of {chosen.size}" if chosen.size else "none of 0"


def squares(shape: tuple[int, ...], side: int) -> list[tuple[slice, slice]]:
    """The whole squares that tile an image from its origin."""
    corners = product(*(range(0, length - side + 1, side) for length in shape))
    return [np.s_[y : y + side, x : x + side] for y, x in corners]


def strip(data: Path, finder: Finder) -> str:
    image, truth = (read(data, f"photosphere/gst_tio_strip{end}") for end in ("", ".mask"))
    scores = score_mbps(finder(image, GST).mask, truth)
    return ", ".join(f"{name} {value:.3g}" for name, value in scores._asdict().items())


def muram(data: Path, finder: Finder, aperture_m: float, arcsec: float) -> str:
    """A patch is kilogauss field that is brighter than the mean, over at least the PSF's area at half maximum."""
    image = observe(read(data, "photosphere/muram_100G"), aperture_m, np.random.default_rng(0))
    kilogauss = np.abs(read(data, "photosphere/muram_100G.bz")) >= 1000
    psf_pixels = np.pi / 4 * (1.03 * np.degrees(MURAM_WAVELENGTH_M / aperture_m) * 3600 / MURAM_ARCSEC) ** 2

    def resolved(mask: np.ndarray) -> np.ndarray:
        parts, _ = ndimage.label(mask, EIGHT_NEIGHBOURS)
        return mask & (np.bincount(parts.ravel()) >= psf_pixels)[parts]

    sampled = resize(image, [round(n * MURAM_ARCSEC / arcsec) for n in image.shape], order=1, anti_aliasing=False)
    mask = resize(finder(sampled, arcsec).mask, image.shape, order=0)
    on_field = score_mbps(mask, kilogauss)
    bright, every = (score_mbps(mask, resolved(part)) for part in (kilogauss & (image > image.mean()), kilogauss))
    return (
        f"{on_field.object_precision:.2f} of {on_field.found_objects} detections touch kilogauss field; found are "
        f"{bright.object_recall:.2f} of {bright.true_objects} bright patches, and "
        f"{every.object_recall:.2f} of {every.true_objects} patches, bright or dark"
    )


def mihi(data: Path, finder: Finder) -> str:
    """Bright is above the median."""
    image, field = read(data, "photosphere/mihi_plage"), np.abs(read(data, "photosphere/mihi_plage.bz"))
    mask = finder(image, MIHI).mask
    return (
        f"{share(field[mask] > 500)} marked pixels lie on over 500 G, "
        f"{share(mask[(field > 700) & (image > np.median(image))])} bright pixels over 700 G are marked"
    )


def dkist_plage(data: Path, finder: Finder) -> str:
    gband, tio = (finder(read(data, f"photosphere/dkist_plage_{band}"), DKIST_PLAGE) for band in ("gband", "tio"))
    return f"{len(gband.centres)} features in the G band, {len(tio.centres)} in TiO"


def half_metre(data: Path, finder: Finder) -> str:
    image = read(data, "samples/sst_quiet_sun")
    sharp, soft = (finder(ndimage.gaussian_filter(image, sigma), SST) for sigma in (0, 1.5))
    agreeing = score_mbps(soft.mask, sharp.mask).object_precision
    return f"{len(sharp.centres)} features, and {len(soft.centres)} when blurred, of which {agreeing:.2f} touch those"


def recurrence(data: Path, finder: Finder, band: str) -> str:
    """The centres of each frame that have one of the other's within two pixels, less the frames' mean shift."""
    frames = [read(data, f"photosphere/rosa_{band}_{number}") for number in (1, 2)]
    first, second = (finder(frame, ROSA).centres for frame in frames)
    second = second + phase_cross_correlation(*frames, upsample_factor=10, normalization=None)[0]
    distances = np.concatenate([KDTree(one).query(other)[0] for one, other in [(first, second), (second, first)]])
    return f"{len(first)} and {len(second)} features; {share(distances <= 2)} recur"


def origin(data: Path, finder: Finder) -> str:
    """Pixel F1 between a frame and its crops, on the pixels that they share: three crops from each corner."""
    figures, crops = [], [np.s_[1:, 1:], np.s_[5:, 3:], np.s_[22:, 39:]]
    for name, arcsec in [("rosa_gband_1", ROSA), ("rosa_4170_1", ROSA), ("gst_tio/frame_04", GST)]:
        frame, scores = read(data, f"photosphere/{name}"), []
        for turns in range(4):
            image = np.rot90(frame, turns)
            whole = finder(image, arcsec).mask
            scores += [score_mbps(finder(image[crop], arcsec).mask, whole[crop]).f1 for crop in crops]
        steady = f"{sum(f1 >= 0.98 for f1 in scores)} of {len(scores)}"
        figures.append(f"{name} mean {np.mean(scores):.3f}, least {min(scores):.3f}, {steady} reach 0.98")
    return "; ".join(figures)


def cutouts(data: Path, finder: Finder) -> str:
    """Squares of 5″, each searched as if it were the whole frame, against the whole frame's mask."""
    figures = []
    for name, arcsec in [("photosphere/gst_tio/frame_04", GST), ("samples/sst_quiet_sun", SST)]:
        image, side = read(data, name), round(5 / arcsec)
        boxes, mask = squares(image.shape, side), finder(image, arcsec).mask
        alone, whole = np.vstack([finder(image[b], arcsec).mask for b in boxes]), np.vstack([mask[b] for b in boxes])
        f1 = score_mbps(alone, whole).f1
        figures.append(f"{Path(name).name}, {len(boxes)} cutouts: {alone.sum()} pixels for {whole.sum()}, F1 {f1:.2f}")
    return "; ".join(figures)


def steadiness(data: Path, finder: Finder) -> str:
    """Pixel F1 against the finder's own mask of the untouched image."""
    image = read(data, "photosphere/gst_tio_strip")
    own = finder(image, GST).mask

    def turned(turns: int, mirrored: bool) -> float:
        mask = np.rot90(finder(np.rot90(image.T if mirrored else image, turns), GST).mask, -turns)
        return score_mbps(mask.T if mirrored else mask, own).f1

    def rescaled(zoom: float) -> float:
        # Whole multiples of 20 pixels keep the pixels square. Both masks are compared on the coarser grid.
        part = image[: len(image) // 20 * 20, : image.shape[1] // 20 * 20]
        other = resize(part, np.rint(np.multiply(part.shape, zoom)), order=3, anti_aliasing=False)
        fine, coarse = sorted([finder(part, GST).mask, finder(other, GST / zoom).mask], key=np.size, reverse=True)
        return score_mbps(resize(fine.astype(float), coarse.shape, order=1, anti_aliasing=False) > 0.5, coarse).f1

    figures = {
        f"blur {sigma} px": score_mbps(finder(ndimage.gaussian_filter(image, sigma), GST).mask, own).f1
        for sigma in (1, 2)
    }
    figures["worst flip or turn"] = min(turned(turns, mirrored) for turns in range(4) for mirrored in (False, True))
    figures |= {f'{GST / zoom:.3f}"/px': rescaled(zoom) for zoom in (2, 0.6)}
    return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())


def granulation(data: Path, finder: Finder) -> str:
    found = finder(read(data, "photosphere/simulated_granulation"), SIMULATION)
    return f"{len(found.centres)} detections, on {found.mask.mean():.3%} of the pixels"


def spot_of(image: np.ndarray, arcsec: float) -> np.ndarray:
    """The largest area that is darker, at 1″, than 0.85 of the frame's border."""
    broad = ndimage.gaussian_filter(image, 1 / arcsec)
    parts, _ = ndimage.label(broad < 0.85 * np.median(np.concatenate([*broad[[0, -1]], *broad.T[[0, -1]]])))
    return ndimage.binary_fill_holes(parts == 1 + np.bincount(parts.ravel())[1:].argmax())


def sunspots(data: Path, finder: Finder) -> str:
    figures = []
    for name, arcsec in SUNSPOTS.items():
        image = read(data, name)
        inside = spot_of(image, arcsec)[tuple(np.rint(finder(image, arcsec).centres).astype(int).T)]
        figures.append(f"{Path(name).name} {inside.sum()} in the spot, {(~inside).sum()} outside")
    return "; ".join(figures)


def spot_cutouts(data: Path, finder: Finder) -> str:
    """Squares of 6″ that lie wholly in a spot, each searched as if it were the whole frame."""
    counts = []
    for name in ("samples/sst_sunspot", "photosphere/gregor_sunspot"):
        image, arcsec = read(data, name), SUNSPOTS[name]
        side, spot = round(6 / arcsec), spot_of(image, arcsec)
        counts += [len(finder(image[box], arcsec).centres) for box in squares(image.shape, side) if spot[box].all()]
    return f"{sum(counts)} detections, in {np.count_nonzero(counts)} of {len(counts)} cutouts"


def densities(data: Path) -> None:
    print("Single points on each Mm², and their median diameter, by threshold (real)")
    for name, arcsec in [("photosphere/gst_tio/frame_04", GST), ("samples/sst_quiet_sun", SST)]:
        mbps = detect_mbps(read(data, name), scale=arcsec * u.arcsec / u.pix, threshold=0.05)
        print(f"  {name}, resolution {mbps.meta['resolution_km']:.0f} km")
        for threshold in (0.5, 0.2, 0.1, 0.05):
            points = mbps[mbps.score >= threshold].split()
            print(f"    {threshold}: {len(points)}, {points.number_density:.2f}, {np.median(points.diameter):.0f}")


TESTS: dict[str, Callable[[Path, Finder], str]] = {
    "GST strip (real), against the mask of the paper's network": strip,
    "MiHI plage (real), against its field": mihi,
    "DKIST plage (real)": dkist_plage,
    "SST quiet Sun (real), blurred by 1.5 px to about half a metre": half_metre,
    "MURaM 100 G (simulated), through 1.6 m": partial(muram, aperture_m=1.6, arcsec=MURAM_ARCSEC),
    "MURaM 100 G (simulated), through 0.5 m": partial(muram, aperture_m=0.5, arcsec=HINODE),
    "ROSA G band (real), 2 s apart": partial(recurrence, band="gband"),
    "ROSA 417 nm (real), 2 s apart": partial(recurrence, band="4170"),
    "Moving the origin (real)": origin,
    "Small cutouts (real)": cutouts,
    "Steadiness on the GST strip (real)": steadiness,
    "Granulation without bright points (simulated)": granulation,
    "Sunspots (real)": sunspots,
    "Cutouts within sunspots (real)": spot_cutouts,
}


def main(data: Path) -> None:
    finders: dict[str, Finder] = {method: partial(find, method=method) for method in ("transcnn", "laplacian")}
    if find_spec("sunkit_image"):
        finders["granule.segment"] = granule_segment
    for title, test in TESTS.items():
        print(title)
        for name, finder in finders.items():
            print(f"  {name:16}{test(data, finder)}", flush=True)
    densities(data)

"""Real granulation with made-up features: implanted bright points, crowded plage and sunspots."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, special
from skimage.feature import hessian_matrix
from skimage.measure import label, regionprops

from sunpy_features.core.images import smooth_over_gaps
from sunpy_features.mbp.simulate.granulation import smooth_noise
from sunpy_features.mbp.training.scenes import Scene, graded, ramp, working_image

__all__ = ["add_sunspot", "crowd", "implant", "read_shapes", "repaint"]

# Lengths are in working pixels, and brightness in standard deviations of the granulation. The ranges that are drawn
# from in this module are not fitted: they are judgements, checked by eye against the real training frames.
STAMP = 48
LANE_SMOOTHING, LANE_CURVATURE, LANE_BRIGHTNESS = 3.5, 0.015, -0.5
PIXELS_PER_IMPLANT = 6000  # 3.6 Mm²
PLAGE_PATCH, PLAGE_PIXELS_PER_STAMP = 45, 800


def read_shapes(folder: Path) -> list[np.ndarray]:
    """Each object of the masks in ``folder``, on a stamp of its own, turned so that it lies along the columns."""
    shapes = []
    for path in sorted(folder.glob("*.png")):
        with Image.open(path) as picture:
            regions = regionprops(label(np.array(picture.convert("L")) > 127))
        for region in regions:
            if region.area >= 8:
                stamp = np.pad(
                    region.image.astype(np.float32),
                    [((STAMP - n) // 2, (STAMP - n + 1) // 2) for n in region.image.shape],
                )
                shapes.append(ndimage.rotate(stamp, -np.degrees(region.orientation), reshape=False, order=1))
    return shapes


def _lanes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The floors of the dark lanes, and everywhere the direction along them in degrees."""
    yy, xy, xx = hessian_matrix(image, LANE_SMOOTHING, order="rc", use_gaussian_derivatives=False)
    valley = (yy + xx) / 2 + np.hypot((yy - xx) / 2, xy)
    floors = (valley > 0.9 * ndimage.maximum_filter(valley, 5)) & (valley > LANE_CURVATURE)
    dark = ndimage.gaussian_filter(image, 1.5) < LANE_BRIGHTNESS
    return floors & dark, np.degrees(0.5 * np.arctan2(2 * xy, yy - xx)) + 90


def _with_light(scene: Scene, light: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> Scene:
    """Add points to a scene, with the dark ring that image restoration leaves around them."""
    image = scene.image + light - np.float32(rng.uniform(0, 0.6)) * ndimage.gaussian_filter(light, 3.5)
    return Scene(image, np.maximum(scene.target, graded(image, mask)), scene.weight)


def implant(scene: Scene, shapes: list[np.ndarray], rng: np.random.Generator) -> Scene:
    """
    Add bright points of real shapes along a scene's dark lanes, singly and in chains.

    Parameters
    ----------
    scene : `Scene`
        It is not changed.
    shapes : list of `numpy.ndarray`
        From `read_shapes`.
    rng : `numpy.random.Generator`
        Places and varies the points.
    """
    lanes, along = _lanes(scene.image)
    sites = np.argwhere(lanes & ~ndimage.maximum_filter((scene.target > 0) | (scene.weight < 1), 15))
    light, mask = np.zeros((2, *np.add(lanes.shape, STAMP)), np.float32)
    for site in sites[rng.integers(len(sites), size=lanes.size // PIXELS_PER_IMPLANT)]:
        neighbours = sites[np.hypot(*(sites - site).T) < 24]
        brightness = np.exp(rng.uniform(np.log(1.8), np.log(7.5)))
        for y, x in [site, *rng.permutation(neighbours)[: rng.choice([0, 0, 0, 2, 5, 9])]]:
            shape = ndimage.rotate(shapes[rng.integers(len(shapes))], along[y, x], reshape=False, order=1)
            # A mask reaches half the peak, so the light that fills it comes from a narrower core.
            stamp = ndimage.gaussian_filter(ndimage.gaussian_filter(shape, 0.8) ** 2, rng.uniform(0.4, 1.6))
            stamp /= stamp.max()
            box = np.s_[y : y + STAMP, x : x + STAMP]
            light[box] = np.maximum(light[box], brightness * rng.uniform(0.75, 1.1) * stamp)
            mask[box] = np.maximum(mask[box], ramp(stamp, 0.3, 0.6))
    inner = np.s_[STAMP // 2 : -STAMP // 2, STAMP // 2 : -STAMP // 2]
    return _with_light(scene, light[inner], mask[inner], rng)


def repaint(picture: np.ndarray, paint: np.ndarray, arcsec: float, rng: np.random.Generator) -> Scene:
    """
    Replace the white paint with which a picture's bright points were marked by points of random brightness.

    The intensity under the paint is lost, but its places and sizes are those of real points, mostly faint ones.

    Parameters
    ----------
    picture : `numpy.ndarray`
        Its pixels must be of the working scale.
    paint : `numpy.ndarray`
        True where it is painted.
    arcsec : float
        The size of the pixels.
    rng : `numpy.random.Generator`
        Draws each point's brightness.
    """
    lost = ndimage.binary_dilation(paint, iterations=3)  # Compression has spoilt the pixels beside the paint.
    filled = smooth_over_gaps(picture.astype(np.float32), ~lost, lambda part: ndimage.gaussian_filter(part, 2))
    image = working_image(ndimage.gaussian_filter(np.where(lost, filled, picture), 0.7), arcsec)
    points, count = ndimage.label(paint)
    log_brightness = rng.uniform(0, np.log(6), count)
    brightness = np.append(0, np.exp(log_brightness)).astype(np.float32)
    mask = ramp(ndimage.gaussian_filter(paint.astype(np.float32), 0.8), 0.2, 0.5)
    blank = Scene(image, np.zeros_like(image), np.ones_like(image))
    return _with_light(blank, ndimage.gaussian_filter(brightness[points], 1.2), mask, rng)


def crowd(scene: Scene, donor: Scene, rng: np.random.Generator) -> Scene:
    """
    Make plage: fill patches of a scene's lanes with another scene's bright points, each with its dark surroundings.

    Parameters
    ----------
    scene, donor : `Scene`
        Neither is changed.
    rng : `numpy.random.Generator`
        Places and varies the points.
    """
    half = STAMP // 2
    plage = ramp(smooth_noise(scene.image.shape, PLAGE_PATCH, rng), -0.3, 0.5).astype(np.float32)
    # Granules in plage have less contrast.
    image = scene.image * (1 - np.float32(rng.uniform(0, 0.4)) * plage)
    layers = np.pad(np.stack([image, scene.target, scene.weight]), [(0, 0), (half, half), (half, half)])
    around = ndimage.gaussian_filter(ndimage.binary_dilation(donor.target > 0.3, iterations=4).astype(np.float32), 1.5)
    donated = np.stack([donor.image, donor.target, donor.weight, around])
    origins = np.argwhere(donor.target[half:-half, half:-half] > 0.7)
    sites = np.argwhere(_lanes(scene.image)[0] & (plage > 0.5))
    disc = ramp(np.hypot(*np.mgrid[-half:half, -half:half]), half - 4, half - 10)
    gain, lift = rng.uniform(0.6, 1.2), rng.uniform(-0.3, 0.7)
    count = round(rng.uniform(0.3, 1) * plage.sum() / PLAGE_PIXELS_PER_STAMP)
    for y, x in rng.permutation(sites)[:count]:
        top, left = origins[rng.integers(len(origins))]
        stamp = np.rot90(donated[:, top : top + STAMP, left : left + STAMP], int(rng.integers(4)), (1, 2)).copy()
        stamp[0] = gain * stamp[0] + lift
        view = layers[:, y : y + STAMP, x : x + STAMP]
        view += stamp[3] * disc * (stamp[:3] - view)
    return Scene(*layers[:, half:-half, half:-half])


def add_sunspot(scene: Scene, rng: np.random.Generator) -> Scene:
    """
    Paint a spot or a pore over a scene, with penumbral grains, umbral dots and a light bridge as hard negatives.

    Parameters
    ----------
    scene : `Scene`
        It is not changed.
    rng : `numpy.random.Generator`
        Places and varies the spot.
    """
    shape = (scene.image.shape[0], scene.image.shape[1])
    dy, dx = np.indices(shape) - (rng.uniform(0.2, 0.8, 2) * shape)[:, None, None]
    dy, dx = dy + 4 * smooth_noise(shape, 25, rng), dx + 4 * smooth_noise(shape, 25, rng)
    radius, angle = np.hypot(dy, dx), np.arctan2(dy, dx)
    outer = rng.uniform(0.3, 0.55) * min(shape)

    def radial(length: float, width: float) -> np.ndarray:
        """Noise in streaks that point at the spot's centre."""
        around = round(2 * np.pi * 0.7 * outer)
        polar = ndimage.gaussian_filter(rng.standard_normal((2 * max(shape), around)), (length, width), mode="wrap")
        places = [radius, (angle / (2 * np.pi) + 0.5) * around]
        return ndimage.map_coordinates(polar / polar.std(), places, order=1, mode="grid-wrap")

    filaments = radial(rng.uniform(15, 40), rng.uniform(1.5, 3.5))
    grains = np.clip(radial(rng.uniform(4, 9), rng.uniform(2, 3.5)) + 0.5 * filaments - 1, 0, 2)
    depth = rng.uniform(1.5, 4)
    penumbra = -depth + rng.uniform(0.5, 1.1) * filaments + rng.uniform(1, 1.5 + depth / 2) * grains
    dots = np.clip(smooth_noise(shape, rng.uniform(2.5, 4.5), rng) - 1, 0, 2) * rng.uniform(1, 2.5)
    bridge = np.exp(-(((dy - rng.uniform(-20, 20)) / rng.uniform(4, 12)) ** 2)) * rng.integers(2)
    umbra = -depth - 3.5 + dots + bridge * (depth + 2.5 + smooth_noise(shape, 3.5, rng))
    is_pore = rng.random() < 0.25
    edge = outer * (0.25 if is_pore else 1) + (0 if is_pore else 7) * filaments + 5 * smooth_noise(shape, 10, rng)
    in_umbra = 1 if is_pore else special.expit((0.42 * outer - 6 * filaments - radius) / 5)
    in_spot = special.expit((edge - radius) / 3)
    image = scene.image * (1 - in_spot) + in_spot * (penumbra * (1 - in_umbra) + umbra * in_umbra)
    # A field that is all spot is normalised to the spot's own mean.
    image += depth * (rng.random() < 0.3) * special.expit((0.85 * edge - radius) / 20) * (not is_pore)
    weight = np.where(in_spot > 0.6, 1, np.where((in_spot > 0.1) & (scene.target > 0), 0, scene.weight))
    return Scene(np.clip(image, -8, 16).astype(np.float32), scene.target * (in_spot < 0.1), weight.astype(np.float32))

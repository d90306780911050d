"""The columns of a catalogue of bright points."""

from collections.abc import Mapping
from typing import Any

import astropy.units as u
import numpy as np

from sunpy_features.core.flags import Flag
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.measure import base_columns, place
from sunpy_features.inputs.frame import Frame
from sunpy_features.mbp.outlines import brightest
from sunpy_features.mbp.prepare.frame import LIMB_MU
from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.shapes import measure_shapes

__all__ = ["PIXEL_VALUES", "measure_bright_points", "read_pixels"]

#: What a catalogue keeps of each pixel: its excess over the granulation's mean in standard deviations, its intensity
#: over that mean, and its score.
PIXEL_VALUES = ("height", "intensity", "score")
LEAST_LEVEL = 2  # A mean within this many standard deviations of zero shows that the data's zero isn't darkness.
# The weight of a feature's dimmest pixel in its centre, in standard deviations of the granulation. It is near zero,
# so that a pixel can cross the outline without moving the centre.
OUTLINE_WEIGHT = 0.1


def read_pixels(photosphere: Photosphere, features: Footprints, scores: np.ndarray | None) -> dict[str, np.ndarray]:
    """
    Read the `PIXEL_VALUES` of some features.

    Parameters
    ----------
    photosphere : `~sunpy_features.mbp.prepare.photosphere.Photosphere`
        The image.
    features : `~sunpy_features.core.footprints.Footprints`
        On its grid.
    scores : `numpy.ndarray` or None
        One for each of their pixels, if the network ran.
    """
    level = photosphere.sample(photosphere.level, features.y, features.x)
    observed = (features.values(photosphere.data) - level) / np.float32(photosphere.contrast)
    height = np.where(features.values(photosphere.missing), features.values(photosphere.pixels[0]), observed)
    level = np.where(level > LEAST_LEVEL * photosphere.contrast, level, np.nan)
    return {
        "height": height,
        "intensity": 1 + height * (np.float32(photosphere.contrast) / level),
        "score": np.full_like(height, np.nan) if scores is None else scores,
    }


def measure_bright_points(
    frame: Frame, features: Footprints, pixels: Mapping[str, np.ndarray], resolution_km: float
) -> dict[str, Any]:
    """
    Measure the columns of `~sunpy_features.BrightPoints`.

    Parameters
    ----------
    frame : `~sunpy_features.inputs.frame.Frame`
        Gives the grid, and the missing pixels.
    features : `~sunpy_features.core.footprints.Footprints`
        On its grid.
    pixels : mapping
        From `read_pixels`.
    resolution_km : float
        The image's effective resolution.
    """
    height, intensity, score = (pixels[name].astype(float) for name in PIXEL_VALUES)
    surface, areas = placed = place(frame.grid, features)
    above_outline = height - features.reduce(np.minimum, height)[features.owner] + OUTLINE_WEIGHT
    columns = base_columns(frame, features, above_outline, placed)
    columns["flags"][columns["mu"] < LIMB_MU] |= int(Flag.NEAR_LIMB)
    peak = brightest(features, height)
    return columns | {
        "diameter": 2 * np.sqrt(columns["area"] / np.pi),
        **measure_shapes(features, surface.vectors, areas, frame.grid.rsun.to_value(u.km), resolution_km),
        "peak_x": features.x[peak] * u.pix,
        "peak_y": features.y[peak] * u.pix,
        "contrast": intensity[peak] - 1,
        "mean_intensity": features.mean(intensity),
        "prominence": height[peak],
        "score": features.reduce(np.maximum, score),
    }

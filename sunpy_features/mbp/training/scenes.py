"""A labelled scene, and the convention by which its labels are drawn and graded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from sunpy_features.mbp.methods.laplacian import curvature
from sunpy_features.mbp.prepare.normalise import normalise
from sunpy_features.mbp.prepare.photosphere import Photosphere

__all__ = ["Scene", "graded", "locally_bright", "ramp", "working_image", "working_photosphere"]

KM_PER_ARCSEC = 725.27  # at 1 au

# A point is clear if it is sharply peaked. On the GST frames, nine tenths of the accepted points peak above a
# curvature of 1.2, and the doubtful ones near 1.1. A softer frame, whose rms curvature is less, is allowed for.
FAINT_PEAK, CLEAR_PEAK, GST_CURVATURE = 0.8, 1.5, 0.19
# It is also clear if it is large, or lies in a chain or in plage. Its flux is the curvature summed over it and its
# neighbours within 300 km: 28 for the median accepted point, and 13 for the median doubtful one.
FAINT_FLUX, CLEAR_FLUX, NEIGHBOURHOOD_PIXELS = 10.0, 32.0, 12
FAINT_SCORE = 0.25
# Checked on overlays of MURaM, so that the flat inside of a flux sheet counts as bright and a micropore does not.
BRIGHTNESS_LIFT, BRIGHT_FROM, BRIGHT_TO = 0.15, 0.05, 0.4


@dataclass(frozen=True)
class Scene:
    """A normalised image at the working scale, with each pixel's target score (0 to 1) and its weight in the loss."""

    image: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def __getitem__(self, part: tuple[slice, slice]) -> Scene:
        return Scene(self.image[part], self.target[part], self.weight[part])


def ramp(values: Any, low: float, high: float) -> Any:
    """Map an array or a tensor of ``values`` from 0 at ``low`` to 1 at ``high``, and hold them beyond."""
    return ((values - low) / (high - low)).clip(0, 1)


def working_photosphere(data: np.ndarray, arcsec: float) -> Photosphere:
    """
    Normalise a frame that has no header.

    Parameters
    ----------
    data : `numpy.ndarray`
        The intensity.
    arcsec : float
        The size of its pixels.
    """
    return normalise(data.astype(np.float32), (arcsec * KM_PER_ARCSEC,) * 2)


def working_image(data: np.ndarray, arcsec: float) -> np.ndarray:
    """The whole of `working_photosphere`, with the same parameters, at the working scale."""
    return working_photosphere(data, arcsec).working_image()


def locally_bright(image: np.ndarray) -> np.ndarray:
    """How far each pixel of a normalised ``image`` stands out from its surroundings, from 0 to 1."""
    return ramp(curvature(image) + BRIGHTNESS_LIFT * image, BRIGHT_FROM, BRIGHT_TO)


def graded(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """
    Turn a mask of bright points into target scores: 1 on clear points, and under a half on faint, lone ones.

    Parameters
    ----------
    image : `numpy.ndarray`
        A normalised image at the working scale.
    mask : `numpy.ndarray`
        From 0 to 1.
    """
    strength = np.maximum(curvature(image), 0)
    strength *= mask * max(1, GST_CURVATURE / float(curvature(image).std()))
    peak = ndimage.maximum_filter(strength, 7)
    flux = 2 * np.pi * NEIGHBOURHOOD_PIXELS**2 * ndimage.gaussian_filter(strength, NEIGHBOURHOOD_PIXELS, truncate=2.5)
    clarity = np.maximum(ramp(peak, FAINT_PEAK, CLEAR_PEAK), ramp(flux, FAINT_FLUX, CLEAR_FLUX))
    return (mask * (FAINT_SCORE + (1 - FAINT_SCORE) * clarity)).astype(np.float32)

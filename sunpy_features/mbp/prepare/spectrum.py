"""What the granulation's power spectrum says of a frame: its resolution, and whether its pixel scale is right."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from sunpy_features.mbp.prepare.photosphere import Photosphere

__all__ = ["Texture", "measure_texture"]

SEGMENT_KM = 5000  # the length of the pieces of rows, and of columns, whose spectra are averaged
LEAST_SEGMENTS, LEAST_PIXELS = 2000, 400_000  # of each kind; with fewer, a crop changes the resolution by over 1%
OVERLAP = 3  # how many pieces of a row hold each pixel
GRANULE_BAND = (0.5e-3, 1.5e-3)  # cycles per km
NOISE_BAND = 0.85  # the share of the Nyquist frequency above which the power is taken as noise
# Detail ends at the period where the power has fallen to this share of the granules'. For the 30 G and 200 G MURaM
# snapshots through apertures of 0.25 to 4 m, the diffraction limit is this straight line in that period, to 25 km.
DETAIL_POWER = 3e-3
LIMIT_SLOPE, LIMIT_OFFSET_KM = 0.95, 80
ACROSS_A_GRANULE_KM = 600


class Texture(NamedTuple):
    """Two lengths in km, by the pixel size that the frame was normalised with."""

    #: The diffraction limit, λ/D, of the perfect telescope that shows as much detail. At least two pixels.
    resolution: float
    #: The distance over which the squared difference, less noise, is half that across a granule. NaN in noise.
    correlation: float


def measure_texture(photosphere: Photosphere) -> Texture:
    """
    Measure the finest detail in a frame's granulation, and the size of its granules.

    Parameters
    ----------
    photosphere : `~sunpy_features.mbp.prepare.photosphere.Photosphere`
        Its spots and gaps are avoided.
    """
    image, searched = photosphere.pixels
    height, width = photosphere.km_per_pixel
    spectra = [(_power(image, searched, width), width), (_power(image.T, searched.T, height), height)]
    resolution = np.mean([_resolution(power, km) for power, km in spectra])
    # Foreshortening shrinks the granules along one axis only.
    return Texture(float(resolution), float(np.max([_correlation(power, km) for power, km in spectra])))


def _power(image: np.ndarray, searched: np.ndarray, km: float) -> np.ndarray:
    """The mean power spectrum of pieces of the rows, from frequency 0 to Nyquist's."""
    length = min(image.shape[1], round(SEGMENT_KM / km)) // 2 * 2
    # The pieces overlap, so that their tapers weigh all columns alike wherever the frame starts.
    starts = np.linspace(0, image.shape[1] - length, 1 + OVERLAP * (image.shape[1] - length) // length).astype(int)
    step = max(1, len(image) * len(starts) // max(LEAST_SEGMENTS, LEAST_PIXELS // length))
    pieces, usable = (
        sliding_window_view(layer[::step], length, axis=1)[:, starts].reshape(-1, length) for layer in (image, searched)
    )
    share = usable.mean(axis=1)
    pieces = pieces[share >= min(1, np.quantile(share, 0.9))]
    pieces = (pieces - pieces.mean(axis=1, keepdims=True)) * np.hanning(length).astype(np.float32)
    return np.mean(np.abs(fft.rfft(pieces)) ** 2, axis=0, dtype=float)


def _resolution(power: np.ndarray, km: float) -> float:
    frequency = np.linspace(0, 0.5 / km, len(power))
    granules = np.interp(np.linspace(*GRANULE_BAND, 9), frequency, power).mean()
    noise = power[int(NOISE_BAND * len(power)) :].mean()
    # Detail is lost where it fades, or where it sinks into the noise. Fringes beyond that don't bring it back.
    floor = noise + max(DETAIL_POWER * granules, noise)
    logs = ndimage.uniform_filter1d(np.log(np.maximum(power, np.finfo(float).tiny)), 3)
    beyond = frequency >= GRANULE_BAND[0]
    falling = np.minimum.accumulate(logs[beyond])
    last = np.interp(np.log(max(floor, np.finfo(float).tiny)), falling[::-1], frequency[beyond][::-1])
    return max(LIMIT_SLOPE * (1 / last - LIMIT_OFFSET_KM), 2 * km)


def _correlation(power: np.ndarray, km: float) -> float:
    covariance = fft.irfft(power)
    lags = np.arange(1, min(round(ACROSS_A_GRANULE_KM / km), len(power) - 1) + 1)
    difference = np.maximum.accumulate(covariance[0] - covariance[lags])
    if difference[-1] <= 2 * difference[0]:
        return np.nan
    return km * float(np.interp((difference[0] + difference[-1]) / 2, difference, lags))

"""Scenes that are labelled by their magnetic field: MURaM's own, or a spectral line's brightness as its proxy."""

from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.stats import mad_std
from scipy import ndimage, special

from sunpy_features.mbp.prepare.resampling import WORKING_KM, resize
from sunpy_features.mbp.training.scenes import Scene, graded, locally_bright, ramp, working_image, working_photosphere
from sunpy_features.mbp.training.telescopes import aperture_transfer

__all__ = ["MURAM_ARCSEC", "muram_scene", "observe", "proxy_scene"]

MURAM_ARCSEC = 0.028724
MURAM_WAVELENGTH_M = 617.3e-9
PHOTON_NOISE = 0.004  # of the mean intensity
SHARPEST_APERTURE_M = 4.0  # DKIST's. The batches soften the scenes further.
# Flux concentrations have 1 to 1.7 kG, and the field falls through this range at their edges.
FIELD_EDGE_G = (500, 800)
DARK_TUBE = 0.75  # the intensity of the lanes, below which a flux tube is a micropore and is not brightened
# A proxy's brightness, in its own robust standard deviations. Reversed granulation reaches the lower one.
# Both were checked on overlays of the training frames.
SURELY_QUIET, SURELY_MAGNETIC = 1.0, 2.0
PROXY_BACKGROUND_KM = 6000
SPOT_MARGIN_PIXELS = 24  # 600 km to each side of a spot's edge, where penumbral grains and bright points mix


def observe(intensity: np.ndarray, aperture_m: float, rng: np.random.Generator) -> np.ndarray:
    """
    See a MURaM snapshot through a perfect circular aperture, with noise.

    Parameters
    ----------
    intensity : `numpy.ndarray`
        With a mean of 1.
    aperture_m : float
        The telescope's diameter.
    rng : `numpy.random.Generator`
        Draws the noise.
    """
    margin = 32
    intensity = np.pad(intensity, margin, "reflect")
    frequency = np.hypot(*np.meshgrid(*(np.fft.fftfreq(n, MURAM_ARCSEC) for n in intensity.shape), indexing="ij"))
    transfer = aperture_transfer(frequency * np.degrees(MURAM_WAVELENGTH_M / aperture_m) * 3600)
    image = np.fft.ifft2(np.fft.fft2(intensity) * transfer).real[margin:-margin, margin:-margin]
    return (image + rng.normal(0, PHOTON_NOISE, image.shape)).astype(np.float32)


def muram_scene(data: Path, name: str, rng: np.random.Generator) -> Scene:
    """
    Label a MURaM snapshot: a bright point is strong field that is also bright.

    Parameters
    ----------
    data : `pathlib.Path`
        The folder of observations.
    name : str
        Such as ``"muram_200G"``.
    rng : `numpy.random.Generator`
        Varies the brightness of the flux tubes.
    """
    intensity, field = (fits.getdata(data / f"photosphere/{name}{end}.fits") for end in ("", ".bz"))
    field = np.abs(field).astype(np.float32)
    # In the G band and in TiO, flux tubes are brighter than in this continuum.
    tubes = special.expit((field - 800) / 120) * np.maximum(intensity - DARK_TUBE, 0)
    intensity = intensity + tubes * max(0, rng.uniform(-0.7, 1))
    image = working_image(observe(intensity, SHARPEST_APERTURE_M, rng), MURAM_ARCSEC)
    magnetic = ramp(resize(ndimage.gaussian_filter(field, 0.8), image.shape), *FIELD_EDGE_G)
    return Scene(image, graded(image, np.minimum(magnetic, locally_bright(image))), np.ones_like(image))


def proxy_scene(intensity: np.ndarray, proxies: list[np.ndarray], arcsec: float) -> Scene:
    """
    Label a real frame: a bright point is bright in the frame, and in every proxy. Nothing in a sunspot is one.

    Parameters
    ----------
    intensity : `numpy.ndarray`
        A continuum image.
    proxies : list of `numpy.ndarray`
        Aligned images from higher up, such as in the wing of Ca II K, where magnetic field is bright.
    arcsec : float
        The size of the pixels.
    """
    photosphere = working_photosphere(intensity, arcsec)
    image = photosphere.working_image()
    spot = resize(photosphere.pixels[1].astype(np.float32), image.shape) < 0.5
    excess = np.min([_excess(resize(proxy.astype(np.float32), image.shape), ~spot) for proxy in proxies], axis=0)
    bright = locally_bright(image)
    magnetic = ramp(excess, (SURELY_QUIET + SURELY_MAGNETIC) / 2, SURELY_MAGNETIC)
    target = graded(image, np.minimum(magnetic, bright) * ~spot)
    unsure = (excess > SURELY_QUIET) & (excess < SURELY_MAGNETIC) & (bright > 0) & ~spot
    edge = ndimage.morphological_gradient(spot.astype(np.uint8), 2 * SPOT_MARGIN_PIXELS) > 0
    return Scene(image, target, (~unsure & ~edge).astype(np.float32))


def _excess(proxy: np.ndarray, quiet: np.ndarray) -> np.ndarray:
    """A proxy's brightness over that of the quiet Sun around it."""
    typical = np.median(proxy[quiet])
    capped = np.where(quiet, np.minimum(proxy, typical + mad_std(proxy[quiet])), typical)
    excess = proxy - ndimage.uniform_filter(capped, round(PROXY_BACKGROUND_KM / WORKING_KM))
    return excess / mad_std(excess[quiet])

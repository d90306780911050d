"""Crops as other instruments would record them, from 4 m telescopes down to half a metre."""

import math

import numpy as np
import torch

from sunpy_features.mbp.prepare.resampling import WORKING_KM
from sunpy_features.mbp.training.scenes import ramp
from sunpy_features.nn.augmentation import uniform

__all__ = ["add_faculae", "aperture_transfer", "observe_twice", "stretch_response"]

# Frequencies are in cycles for each of the network's pixels. A telescope's passband is where it transmits 1/e.
# A perfect 0.5 m one has 0.069 at 617 nm and at the GST's scale. The ranges below bracket the training frames.
NARROWEST_PASSBAND, WIDEST_PASSBAND = 0.062, 0.7
AS_OBSERVED = 0.25  # the share of the fine crops that keep their own resolution
COARSE_NYQUIST = 0.25  # Coarse frames are enlarged twofold for the network.
ROLL_OFF = (1.2, 4.0)  # 1.4 is like a bare aperture, 2 a Gaussian blur, and 4 a restored image.
HALO, HALO_FREQUENCY = (-0.5, 0.35), 0.04  # the share of the light in seeing's halo; negative if over-restored
# A telescope in space, whose images are not restored: its λ/D, its passband over D/λ, and its share of the usual noise.
DIFFRACTION_KM, APERTURE_PASSBAND, BARE_NOISE = (120, 220), 0.52, 1 / 3
CELL_FREQUENCY = 0.077  # the passband of the cells on which a frame's contrast is measured
SEEING_CHANGE = 0.1  # in the passband's logarithm, between two exposures
MOST_NOISE = 0.35  # in standard deviations of the granulation
LOG_GAIN, LEVEL = (-0.3, 0.35), (-0.3, 0.4)  # errors of normalisation, as in plage and in cutouts
BEND, BEND_FROM = (-0.55, 0.25), 2.5  # how a picture's response curve compresses or stretches what is bright
SATURATED, SATURATION = 0.12, (2.0, 5.0)  # the share of the crops that are clipped, and where
# A blurred point's target is widened to stay a little beyond its half height. Checked on overlays.
LEAST_TARGET_BLUR, TARGET_GAIN, TARGET_GAIN_PER_PIXEL = 0.8, 1.3, 0.5
# The share of the crops whose response is bent throughout, and its curvature: from a gamma of 2 to a logarithm.
STRETCHED, STRETCH = 0.3, (-0.15, 0.5)
# Away from the disc's centre, a flux tube shows the hot wall of the granule behind it. The share of the crops that are
# given such faculae, and their offset from the tube in pixels, their passband and their brightness.
FACULAR, FACULA_OFFSET, FACULA_PASSBAND, FACULA_BRIGHTNESS = 0.12, (2, 5), (0.06, 0.1), (0.8, 2.2)


def _frequencies(size: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.fft.fftfreq(size)[:, None], torch.fft.rfftfreq(size)


def aperture_transfer(frequency: np.ndarray) -> np.ndarray:
    """The modulation transfer function of a perfect circular aperture, at a ``frequency`` in units of D/λ."""
    ratio = np.minimum(frequency, 1)
    return 2 / np.pi * (np.arccos(ratio) - ratio * np.sqrt(1 - ratio**2))


def add_faculae(image: torch.Tensor, target: torch.Tensor, rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
    """
    In some crops, light up one side of every bright point, and mark that too.

    Parameters
    ----------
    image, target : `torch.Tensor`
        Square crops.
    rng : `numpy.random.Generator`
        Picks the crops, and the direction of the limb.
    """
    count, size = len(image), image.shape[-1]
    fy, fx = _frequencies(size)
    angle, offset = uniform(rng, 0, 2 * math.pi, count), uniform(rng, *FACULA_OFFSET, count)
    blur = torch.exp(-((fy**2 + fx**2) / uniform(rng, *FACULA_PASSBAND, count) ** 2).clamp(max=30))
    smear = torch.polar(blur, 2 * math.pi * offset * (fy * angle.sin() + fx * angle.cos()))
    # Blurring leaves a point with about a third of its height.
    wall = torch.tanh(3 * torch.fft.irfft2(torch.fft.rfft2(target) * smear, (size, size)))
    wall = wall * (uniform(rng, 0, 1, count) < FACULAR)
    lit = image + wall * (uniform(rng, *FACULA_BRIGHTNESS, count) - image.clamp(max=0) / 2)
    return lit, torch.maximum(target, ramp(wall, 0.5, 0.8))


def stretch_response(image: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """
    Bend the response of some crops as a picture's display curve does, keeping their mean and their contrast.

    Parameters
    ----------
    image : `torch.Tensor`
        Normalised crops.
    rng : `numpy.random.Generator`
        Picks the crops and the curves.
    """
    curvature = uniform(rng, *STRETCH, len(image))
    # The bend stops below the darkest lanes, or an umbra would swamp all else.
    bent = -torch.expm1(-curvature * image.clamp(min=-3)) / curvature + (image + 3).clamp(max=0)
    (spread, mean), (old_spread, old_mean) = (torch.std_mean(part, (2, 3), keepdim=True) for part in (bent, image))
    bent = old_mean + (bent - mean) * old_spread / (spread + 1e-6)
    return torch.where(uniform(rng, 0, 1, len(image)) < STRETCHED, bent, image)


def observe_twice(
    image: torch.Tensor,
    target: torch.Tensor,
    ceiling: torch.Tensor,
    coarseness: np.ndarray,
    rng: np.random.Generator,
    bare_share: float = 0,
) -> tuple[torch.Tensor, ...]:
    """
    Record each crop twice through one random instrument, with other noise and slightly other seeing.

    Parameters
    ----------
    image, target, ceiling : `torch.Tensor`
        From `~sunpy_features.mbp.training.batches.Crops.draw`.
    coarseness : `numpy.ndarray`
        The size of each crop's pixels over the GST's.
    rng : `numpy.random.Generator`
        Draws the instruments.
    bare_share : float, optional
        The share of them that are bare apertures of about half a metre.

    Returns
    -------
    first, second, widened : `torch.Tensor`
        The last is the target, a little wider than the points now are.
    """
    count, size = len(image), image.shape[-1]
    frequency = torch.hypot(*_frequencies(size)).clamp(min=1e-6)
    zoom = torch.tensor(coarseness.tolist()).view(-1, 1, 1, 1)

    def gaussian(passband: torch.Tensor | float) -> torch.Tensor:
        return torch.exp(-((frequency / passband) ** 2).clamp(max=30))

    narrowest, widest = NARROWEST_PASSBAND * zoom, torch.where(zoom > 1, 1.5 * COARSE_NYQUIST, WIDEST_PASSBAND)
    passband = narrowest * (widest / narrowest) ** uniform(rng, 0, 1, count)
    passband = torch.where((zoom == 1) & (uniform(rng, 0, 1, count) < AS_OBSERVED), 2.0, passband)
    is_bare = uniform(rng, 0, 1, count) < bare_share
    cutoff = WORKING_KM * zoom / uniform(rng, *DIFFRACTION_KM, count)
    passband = torch.where(is_bare, APERTURE_PASSBAND * cutoff, passband)
    detector = torch.where(zoom > 1, torch.sigmoid(50 * (COARSE_NYQUIST - frequency)), 1)
    halo, roll_off = uniform(rng, *HALO, count) * uniform(rng, 0, 1, count), uniform(rng, *ROLL_OFF, count)
    optics = detector * (1 - halo + halo * gaussian(HALO_FREQUENCY * zoom))
    aperture = detector * torch.from_numpy(aperture_transfer((frequency / cutoff).numpy()))
    # Restoration filters the noise along with the image, which leaves grains of a point's size.
    grain = detector * gaussian(passband * uniform(rng, 0, 2, count).exp())
    noise_level = MOST_NOISE * uniform(rng, 0, 1, count) ** torch.where(zoom > 1, 1.5, 3)
    noise_level = torch.where(is_bare, BARE_NOISE * noise_level, noise_level)
    grain = grain * noise_level / grain.square().mean((2, 3), keepdim=True).sqrt()
    gain, level = uniform(rng, *LOG_GAIN, count).exp(), uniform(rng, *LEVEL, count)
    bend = uniform(rng, *BEND, count) * uniform(rng, 0, 1, count)
    white = torch.where(uniform(rng, 0, 1, count) < SATURATED, uniform(rng, *SATURATION, count), math.inf)

    spectrum = torch.fft.rfft2(image)
    cell_power = (spectrum.real**2 + spectrum.imag**2) * gaussian(CELL_FREQUENCY * zoom) ** 2 + 1e-9

    def expose() -> torch.Tensor:
        seeing = passband * uniform(rng, -SEEING_CHANGE, SEEING_CHANGE, count).exp()
        transfer = optics * torch.exp(-torch.exp(roll_off * torch.log(frequency / seeing)).clamp(max=30))
        transfer = torch.where(is_bare, aperture, transfer)
        # Normalising a blurred frame restores the granulation's contrast.
        kept = (cell_power * transfer**2).sum((2, 3), keepdim=True) / cell_power.sum((2, 3), keepdim=True)
        noise = torch.view_as_complex(torch.from_numpy(rng.standard_normal((*spectrum.shape, 2), dtype=np.float32)))
        view = torch.fft.irfft2(spectrum * (transfer / kept.sqrt()) + noise * (grain * size / 2**0.5), (size, size))
        view = view + bend * (view - BEND_FROM * torch.tanh(view / BEND_FROM))
        return torch.minimum(gain * view + level, white)

    blur = torch.sqrt(1 / (2 * (math.pi * passband) ** 2) + LEAST_TARGET_BLUR**2)
    spread = torch.fft.irfft2(torch.fft.rfft2(target) * gaussian(1 / (2**0.5 * math.pi * blur)), (size, size))
    spread = spread * (TARGET_GAIN + TARGET_GAIN_PER_PIXEL * blur * zoom)
    return expose(), expose(), torch.minimum(spread, ceiling).clamp(0, 1)

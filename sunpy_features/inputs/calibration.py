"""Put a magnetogram in gauss, by its header and never by what it happens to show."""

import astropy.units as u
import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.images import block_means, lattice, long_runs, value_range
from sunpy_features.inputs.content import unit_of
from sunpy_features.inputs.frame import Frame
from sunpy_features.inputs.keywords import HMI_ARCSEC, Header, is_from

__all__ = ["LEAST_SAMPLED_MU", "bytes_to_gauss", "is_too_noisy", "to_gauss"]

#: Nearer the limb than this, a small error in the pointing would have the sky sampled.
LEAST_SAMPLED_MU = 0.2

# The limits in Helioviewer's JP2Gen: hvs_default_hmi.pro and hv_mdi_mag_write_hvs2.pro.
_BYTE_GAUSS, _MDI_BYTE_GAUSS = 250, 1000
_MIDDLE_BYTE = 127.5
_BRIGHTEST_BYTE = 330  # 255, and what cubic interpolation can add at a sharp edge
_STRONGEST_GAUSS = 8000  # no photospheric field is stronger, so more is a fault
_USUAL_GAUSS = 3500  # hardly any binned HMI or MDI field is stronger
_STRONGEST_BINNED_GAUSS = 5000  # nor is any at all
_LEAST_PEAK_GAUSS = 5  # the quietest magnetogram has more, and one in tesla never does
_QUIET_GAUSS = 50  # a tenth of any wide field is weaker than this
_WIDE_SAMPLE = 20_000  # pixels: more than a cutout of one spot has
# The size of an instrument's own pixels in degrees: on the sky, and in JSOC's heliographic patches.
_NATIVE_PIXELS = {"HMI": (HMI_ARCSEC / 3600, 0.03), "MDI": (1.984 / 3600, 0.12)}
# A mean is no stronger than the strongest pixel that it was made from, and keeps much of that pixel's strength.
_LEAST_MEAN, _MOST_MEAN = 0.6, 1.1
_LEAST_CUTOUT = 0.4  # a cutout keeps DATAMAX, but may have lost the strongest spot
_MOST_RECALIBRATION = 1.6  # users multiply MDI's field by 1.4 and so on, and leave DATAMAX as it was
_BINNED_DEGREES = 0.05  # pixels over 0.8" average the strongest fields away
_MOST_FILLS = 3  # distinct values that a map uses to mark bad pixels
# The mean strength in the quietest twentieth of a binned map's patches. Of 270 cutouts of HMI's binned by two, 98% had
# under 5.5 G, and so their sums four times as much. MDI is over twice as noisy.
_MOST_QUIET_GAUSS = {"HMI": 8, "MDI": 18}
_PATCH, _LEAST_PATCHES = 6, 110  # samples to a side; a map with fewer patches may have no quiet one
_RUN = 24  # more zeros in a row than rounding or compression leave


def bytes_to_gauss(frame: Frame, header: Header) -> Frame:
    """
    Calibrate an 8-bit picture of a magnetogram, as Helioviewer scales them.

    Parameters
    ----------
    frame : `~sunpy_features.inputs.frame.Frame`
    header : `dict`
    """
    if np.nanmax(frame.data) > _BRIGHTEST_BYTE:
        raise InputError("The magnetogram is a picture with values over 255. Bin it with func=np.mean, not a sum.")
    limit = _MDI_BYTE_GAUSS if is_from(header, "MDI") else _BYTE_GAUSS
    gauss = (frame.data - np.float32(_MIDDLE_BYTE)) * np.float32(limit / _MIDDLE_BYTE)
    return Frame(gauss, frame.grid.noting(byte_range_gauss=limit))


def to_gauss(frame: Frame, header: Header, sample: np.ndarray, role: str) -> Frame:
    """
    Put a magnetogram's numbers in gauss, and make NaN of its fill values.

    Parameters
    ----------
    frame : `~sunpy_features.inputs.frame.Frame`
    header : `dict`
    sample : `numpy.ndarray`
        Valid pixels from all over the disc.
    role : `str`
        What to call the input in an error.
    """
    grid, values = frame.grid, sample[sample != 0]
    factor = _gauss_per_unit(values, unit_of(header), role)
    if not unit_of(header).is_equivalent(u.G):
        grid = grid.assuming("gauss")
    if (summed := _pixels_summed(frame, header, factor, role)) > 1:
        grid, factor = grid.noting(summed_pixels=summed), factor / summed
    data = frame.data if factor == 1 else frame.data * np.float32(factor)
    # A field that is zero nearly everywhere is a model's, and its zeros are real.
    return Frame(_drop_fills(data, zeros=values.size > sample.size / 10), grid)


def _gauss_per_unit(values: np.ndarray, unit: u.UnitBase, role: str) -> float:
    if unit.is_equivalent(u.G):
        return unit.to(u.G)
    if unit != u.one:
        raise InputError(f"The {role} has both signs, but is in {unit}. Calibrate it, and set BUNIT to 'G'.")
    if np.abs(values).max() <= _LEAST_PEAK_GAUSS:
        raise InputError(
            f"The {role} has no unit, and its values are too small to be gauss. Set BUNIT, to 'T' perhaps."
        )
    # Most of the Sun has no field to speak of, where velocities are hundreds of metres a second everywhere.
    if np.percentile(np.abs(values), 10) > _QUIET_GAUSS and values.size > _WIDE_SAMPLE:
        raise InputError(f"The {role} has no unit and looks like a Dopplergram. If it is a field, set BUNIT to 'G'.")
    return 1


def _pixels_summed(frame: Frame, header: Header, gauss: float, role: str) -> int:
    """How many pixels were added to make each one. ``Map.superpixel`` sums by default, and keeps the unit."""
    stated = max(abs(header.get(key, 0)) for key in ("datamin", "datamax")) * gauss
    is_stated = _BYTE_GAUSS < stated < _USUAL_GAUSS  # some headers give another segment's extremes, or a spike's
    expected = stated if is_stated else _USUAL_GAUSS
    every = lattice(frame.data.shape)[0]
    rows = np.abs(frame.data[every])
    if not np.any(rows > expected * _MOST_MEAN / gauss):
        return 1
    rows *= gauss * (frame.grid.mu_image(every) > LEAST_SAMPLED_MU)
    strength = np.minimum(rows[:, :-1:2], rows[:, 1::2])  # a spike is one pixel wide
    # A fill value stands alone, where real fields take every strength up to their peak.
    levels = np.unique(strength[(strength > _BYTE_GAUSS)])
    peak = levels[-_MOST_FILLS - 1] if len(levels) > _MOST_FILLS else 0

    binning = _binning(frame, header)
    least = _LEAST_CUTOUT if peak > _STRONGEST_BINNED_GAUSS else _LEAST_MEAN  # a possible field needs closer proof
    if binning > 1 and peak > _MOST_MEAN * expected and least < peak / binning / expected < _MOST_MEAN:
        return binning
    impossible = _STRONGEST_GAUSS
    if binning > 1 and is_stated:
        impossible = _MOST_RECALIBRATION * stated
    elif binning > 1 or frame.grid.degrees_per_pixel > _BINNED_DEGREES:
        impossible = _STRONGEST_BINNED_GAUSS
    if np.sum((levels > impossible) & (levels < 2 * impossible)) > _MOST_FILLS:
        raise InputError(
            f"The {role} has fields far stronger than the Sun's, or than its header allows. "
            "Check its unit, and if it was binned, bin it with func=np.mean."
        )
    return 1


def is_too_noisy(frame: Frame, header: Header) -> bool:
    """
    Whether a binned line-of-sight field is noisier than its instrument's own pixels, as a sum is and a mean never is.

    A sum that is weak, or was clipped first, shows in nothing else. The noise doesn't tell what to divide by.

    Parameters
    ----------
    frame : `~sunpy_features.inputs.frame.Frame`
        In gauss.
    header : `dict`
    """
    if _binning(frame, header) == 1:
        return False
    patches = block_means(np.abs(frame.data[lattice(frame.data.shape, 128)]), _PATCH)
    patches = patches[np.isfinite(patches)]
    quietest = np.percentile(patches, 5) if patches.size >= _LEAST_PATCHES else 0
    return any(quietest > limit for instrument, limit in _MOST_QUIET_GAUSS.items() if is_from(header, instrument))


def _binning(frame: Frame, header: Header) -> int:
    """How many of the instrument's own pixels one covers, if that is known and is a whole number."""
    for instrument, sizes in _NATIVE_PIXELS.items():
        if is_from(header, instrument):
            steps = np.linalg.norm(frame.grid.projection.pixel_scale_matrix, axis=0) / sizes[frame.grid.is_heliographic]
            if np.allclose(steps, np.rint(steps), rtol=0.01):
                return round(np.prod(np.rint(steps)))
    return 1


def _drop_fills(data: np.ndarray, zeros: bool) -> np.ndarray:
    """Make NaN of impossible values, and of the runs of exact zeros that pad a map or stand for lost rows."""
    if np.abs(value_range(data)).max() > _STRONGEST_GAUSS:
        data = np.where(np.abs(data) > _STRONGEST_GAUSS, np.float32(np.nan), data)
    zero = data == 0
    if zeros and zero.any():
        for fill in (long_runs(zero, _RUN), long_runs(zero.T, _RUN).T):
            data = np.where(fill, np.float32(np.nan), data) if fill.any() else data
    return data

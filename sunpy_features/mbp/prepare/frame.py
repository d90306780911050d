"""From a checked frame to normalised pixels, with what its granulation says of its quality."""

from typing import NamedTuple

import numpy as np

from sunpy_features.core.flags import Flag
from sunpy_features.core.images import lattice
from sunpy_features.inputs.frame import Frame
from sunpy_features.mbp.prepare.defects import blank_margins
from sunpy_features.mbp.prepare.normalise import COARSEST_KM, normalise
from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.prepare.spectrum import measure_texture

__all__ = ["LIMB_MU", "Prepared", "prepare"]

#: The network is trained on foreshortening down to this μ. Beyond it, points also give way to faculae.
LIMB_MU = 0.5
# A half-metre telescope resolves 200 km in the red. At 1.3 times that, a typical point is half as wide as the blur.
SOFTEST_KM = 260
# The correlation length (see `Texture`) of 14 real and simulated frames is 150 to 280 km, and 116 km in DKIST's plage.
LEAST_CORRELATION_KM, QUIET_CORRELATION_KM, USUAL_CORRELATION_KM = 105, 140, 200
# Unblurred simulations measure 42 km. A frame that seems much finer can't owe its small granules to plage.
FINEST_RESOLUTION_KM = 35


class Prepared(NamedTuple):
    """A frame that is ready to be searched."""

    #: The frame less its margins, at the scale of the search.
    photosphere: Photosphere
    #: The blank lines at each end of each axis, as `numpy.pad` counts them.
    margins: list[tuple[int, int]]
    #: The effective resolution, by the header's scale.
    resolution_km: float
    #: The scale of the search over the header's: 1, unless the granules contradict the header.
    scale_factor: float
    #: The doubts about the frame as a whole.
    flags: Flag


def prepare(frame: Frame) -> Prepared:
    """
    Normalise a frame, and check its scale and its sharpness.

    Frames are often binned with their headers left as they were. Reducing one by its header would wipe out its bright
    points, so a frame whose granules are smaller than the Sun's is searched at the scale that they suggest.

    Parameters
    ----------
    frame : `~sunpy_features.inputs.frame.Frame`
        An intensity image.
    """
    # Without its margins, a padded frame meets the same tiles and cells as the bare one, and gives the same result.
    (top, bottom), (left, right) = margins = blank_margins(frame.data)
    data = frame.data[top : -bottom or None, left : -right or None]
    height, width = frame.grid.km_per_pixel

    def mu(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return frame.grid.locate(x + left, y + top).mu

    photosphere = normalise(data, (height, width), mu)
    texture = measure_texture(photosphere)
    central_mu = float(mu(*np.array(data.shape[::-1]) / 2))
    flags, factor = Flag(0), 1.0
    least = QUIET_CORRELATION_KM if texture.resolution < FINEST_RESOLUTION_KM else LEAST_CORRELATION_KM
    if texture.correlation < least * central_mu:
        flags |= Flag.DOUBTFUL_SCALE
        factor = min(USUAL_CORRELATION_KM / texture.correlation, (COARSEST_KM - 1) / max(height, width))
        photosphere = normalise(data, (factor * height, factor * width), mu)
        texture = measure_texture(photosphere)
    if texture.resolution > SOFTEST_KM:
        flags |= Flag.LOW_RESOLUTION
    if central_mu < LIMB_MU:
        flags |= Flag.NEAR_LIMB
    sample = data[lattice(data.shape, 64)]
    is_assumed = "intensity" in frame.grid.corrections.get("assumed", [])
    if is_assumed or np.isin(sample[np.isfinite(sample)], np.arange(256)).all():
        flags |= Flag.UNCALIBRATED
    return Prepared(photosphere, margins, texture.resolution / factor, factor, flags)

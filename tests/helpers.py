"""What tests of several packages need, and a fixture can't give to a property-based test."""

import numpy as np

from sunpy_features.core.footprints import Footprints
from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.prepare.resampling import WORKING_KM


def footprints_of(labels):
    """The features of a label image, in the order of their labels."""
    return Footprints.from_pixels(np.flatnonzero(labels), labels[labels != 0], labels.shape)


def photosphere_of(normalised, km=WORKING_KM):
    """A frame whose pixels are already normalised, with no gap and no spot."""
    cells = np.zeros([length // 10 for length in normalised.shape])
    return Photosphere(normalised, np.zeros(normalised.shape, bool), (km, km), (10, 10), cells, cells > 0, 1)

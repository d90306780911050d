"""What an image shows, as far as its pixels tell."""

import numpy as np
from scipy import ndimage

from sunpy_features.core.errors import InputError
from sunpy_features.core.images import EIGHT_NEIGHBOURS, lattice
from sunpy_features.inputs.content import (
    ANGLE,
    FIELD,
    INTENSITY,
    MASK,
    Content,
)
from sunpy_features.inputs.frame import Frame

__all__ = ["LEAST_MINORITY", "LEAST_SAMPLE", "closeup_content", "disc_content", "may_be_unsigned"]

#: Fewer pixels tell nothing.
LEAST_SAMPLE = 25
_MOST_MASK_LEVELS = 4
# A field's strongest 0.5% is this many times its median strength. Granulation about its mean has 3 to 6. A sunspot's
# darkness adds a long tail to an intensity too, but only below the mean.
_FIELD_TAIL, _DARK_TAIL = 10, 60
_SPARSE_TAIL = 3  # an unsigned field's strongest 0.5% is this many times its strongest tenth
#: Noise gives even a field of one polarity this share of the other sign.
LEAST_MINORITY = 0.05
# As parts of the quiet Sun's intensity. No umbra is so dark over 2% of an image, and no noise goes so far below zero.
_DARKEST_UMBRA, _MOST_NOISE, _BRIGHTEST_FACULAE = 0.05, 0.02, 1.3
_ANGLE_RANGES = (0, 180), (0, 360), (-90, 90), (-180, 180)
_RANGE_SLACK = 0.02  # of such a range: how near each end an angle's thousands of samples come
_MOST_PATCHES = 5  # a mosaic or a drawn model has no more
_MOSTLY = 0.9  # of the pixels that are set: what the one patch of a padded image holds
_WIDEST_UNIPOLAR = 3  # degrees: a wider cutout reaches past any spot and its moat, and has noise of both signs
_GREY = 120, 135  # the bytes that most of a magnetogram's picture lies between


def closeup_content(data: np.ndarray) -> Content:
    """What an unlabelled image shows. It stays open if a velocity or an angle could have the same pixels."""
    sample = data[lattice(data.shape, 128)]
    values = sample[np.isfinite(sample)]
    if values.size < LEAST_SAMPLE:
        return INTENSITY
    if values.min() == 0 and 1 < len(np.unique(values)) <= _MOST_MASK_LEVELS:
        return MASK
    if _patches_among_zeros(sample) > _MOST_PATCHES:
        return FIELD._replace(name="zero but for scattered patches, as a field is when its noise is cut away")
    values = values[values != 0]  # less any padding
    if values.size < LEAST_SAMPLE:
        return INTENSITY
    if _fills_range_of_angles(values):
        return ANGLE._replace(name="an angle, by the range of its pixels")
    low, usual, high = np.percentile(values, [0.5, 90, 99.5]) / np.median(np.abs(values))
    if is_signed := LEAST_MINORITY < np.mean(values < 0) < 1 - LEAST_MINORITY:
        is_field = high > _FIELD_TAIL or -low > _DARK_TAIL
    else:  # a disc in a dark sky has a long tail too, but no sparse one
        is_field = low > 0 and high > _FIELD_TAIL and high > _SPARSE_TAIL * usual
    if is_field:
        return FIELD._replace(name="a magnetogram, by the look of its pixels")
    return Content(None) if is_signed or _is_inclination(values) else INTENSITY


def disc_content(content: Content, sample: np.ndarray, is_picture: bool, role: str) -> Content:
    """
    Settle by the pixels what the header left open, and refuse an angle.

    Parameters
    ----------
    content : `~sunpy_features.inputs.content.Content`
        What the header says.
    sample : `numpy.ndarray`
        Valid pixels from all over the disc.
    is_picture : `bool`
    role : `str`
        What to call the input in an error.
    """
    values = sample[sample != 0]  # less any padding
    if is_picture:
        middle, upper = np.percentile(values, [50, 75])
        return content if content.kind else FIELD if middle > _GREY[0] and upper < _GREY[1] else INTENSITY
    low, high = np.percentile(values, [2, 98])
    # An intensity that was rotated rings below zero along its edges, so a label is overruled only by more than that.
    least_negative = LEAST_MINORITY if content.kind == "intensity" else 0
    is_signed = low < _DARKEST_UMBRA * high and np.mean(values < -_MOST_NOISE * high) > least_negative
    if content.kind is None and (_is_inclination(values) or _fills_range_of_angles(values)):
        raise InputError(f"The {role} looks like an inclination or an azimuth. Pass a continuum and a magnetogram.")
    return content if content.kind == "field" else FIELD if is_signed else INTENSITY


def may_be_unsigned(frame: Frame, sample: np.ndarray, role: str, is_named_so: bool) -> bool:
    """
    Refuse a field that has lost its sign. A small cutout, or a few patches among zeros, may truly have one polarity.

    Parameters
    ----------
    frame : `~sunpy_features.inputs.frame.Frame`
    sample, role
        As in `disc_content`.
    is_named_so : `bool`
        Whether the header calls it a field strength.
    """
    if sample.min() < 0:
        return False
    patches = _patches_among_zeros(frame.data)
    is_filled = np.count_nonzero(sample) > sample.size / 2
    is_wide = min(frame.grid.shape) * frame.grid.degrees_per_pixel > _WIDEST_UNIPOLAR
    if is_named_so or (is_filled and is_wide) or patches > _MOST_PATCHES:
        raise InputError(
            f"The {role} is labelled as a magnetic field but has one sign only. "
            "Pass the signed line-of-sight or radial field, with its zero at 0."
        )
    return bool(is_filled) or patches > 1


def _patches_among_zeros(image: np.ndarray) -> int:
    """How many separate patches there are in an image that is mostly zero; 0 if one has most, as inside padding."""
    is_set = np.nan_to_num(image) != 0
    if is_set.sum() > np.sum(image == 0):
        return 0
    sizes = np.bincount(ndimage.label(is_set, EIGHT_NEIGHBOURS)[0].ravel())[1:]
    return len(sizes) if sizes.max(initial=0) < _MOSTLY * sizes.sum() else 0


def _fills_range_of_angles(values: np.ndarray) -> bool:
    """Whether pixels reach both ends of an inclination's or an azimuth's range. Whole numbers are a picture's."""
    ranges = np.concatenate([_ANGLE_RANGES, np.radians(_ANGLE_RANGES)])
    inside = (np.array([values.min(), values.max()]) - ranges) * [1, -1] / np.ptp(ranges, axis=1, keepdims=True)
    return bool(np.any(np.all((inside > -1e-6) & (inside < _RANGE_SLACK), axis=1)) and np.any(values % 1))


def _is_inclination(values: np.ndarray) -> bool:
    """Whether pixels lie about 90°, and reach further above it than faculae do above the quiet Sun."""
    middle, top = np.percentile(values, [50, 99.9])
    return bool(
        values.min() >= 0 and values.max() <= 180 and abs(middle - 90) < 5 and top > _BRIGHTEST_FACULAE * middle
    )

"""Measure how one frame is displaced from another: on its granules or, without an image, on its bright points."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft, ndimage
from scipy.signal.windows import tukey
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from sunpy_features.core.images import smooth_over_gaps

__all__ = [
    "Displacement",
    "Texture",
    "match_points",
    "match_textures",
    "rescaling",
    "texture_of",
    "transform",
    "translation",
]

# The scales were chosen on simulated series with seeds under 100, and on shifted and warped GST frames.
_SAMPLE_KM = 125
_SMOOTHING_KM, _BACKGROUND_KM = 75, 350
_NODE_KM = 600  # the spacing of the points at which the distortion is measured
_WINDOW_NODES = 0.7  # the width of the Gaussian window about each
_DAMPING = 0.03  # of a usual window's gradients, so that one with no granules stays where it is
_MOST_SAMPLES = 256  # along each side of the part in which the whole frame's shift is first sought
_TAPER = 0.3
# Unrelated GST frames correlate by chance at about 8 / sqrt(samples), and frames two minutes apart at over 0.5.
_SIGNIFICANT_CORRELATION = 14
_CORRELATION_LIMITS = (0.2, 0.6)

_MOST_SHIFT_KM = 3000  # 4″
_MOST_POINTS = 300
_AGREEMENT_KM = 100  # how far most points move in a minute
# With fewer matches, their mean would take away much of the points' own motion.
_LEAST_MATCHES, _LEAST_MATCHED_SHARE = 5, 0.25


class Texture(NamedTuple):
    """A frame's granulation, coarsely sampled, without what is fixed to the camera: gradients, borders and gaps."""

    detail: np.ndarray
    valid: np.ndarray
    #: The affine matrix from its samples to the frame's pixels.
    to_pixels: np.ndarray


class Displacement(NamedTuple):
    """What to add to a frame's ``(row, column)`` to reach the same part of the Sun in another frame."""

    shift: np.ndarray
    #: What is left at nodes that tile the frame, with the shape ``(2, rows, columns)``; `None` if not measured.
    local: np.ndarray | None


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply an affine 3 × 3 ``matrix`` to ``points``, whose last axis is ``(row, column)``."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def translation(shift: np.ndarray) -> np.ndarray:
    """The affine matrix that adds a ``shift`` to ``(row, column)``."""
    matrix = np.eye(3)
    matrix[:2, 2] = shift
    return matrix


def rescaling(source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
    """The affine matrix from an array of the shape ``source`` to one of the shape ``target`` on the same field."""
    zoom = np.divide(target, source)
    matrix = np.diag([*zoom, 1])
    matrix[:2, 2] = (zoom - 1) / 2
    return matrix


def texture_of(image: np.ndarray, km_per_pixel: tuple[float, float]) -> Texture:
    """
    Reduce an image to its granulation.

    Parameters
    ----------
    image : `numpy.ndarray`
        In float32. NaN and 0 are missing.
    km_per_pixel : tuple of float
    """
    shape = tuple(max(2, round(size * km / _SAMPLE_KM)) for size, km in zip(image.shape, km_per_pixel, strict=True))
    reduce = partial(_resize, shape=shape)
    known = np.isfinite(image) & (image != 0)
    if known.all():
        samples, valid = reduce(image), np.ones(shape, bool)
    else:
        samples, valid = smooth_over_gaps(image, known, reduce), reduce(known) > 0.5
    if not valid.any():
        return Texture(np.zeros(shape, np.float32), valid, rescaling(shape, image.shape))
    samples = samples - np.mean(samples[valid])
    smoothed, background = (_blur(samples, valid, km / _SAMPLE_KM) for km in (_SMOOTHING_KM, _BACKGROUND_KM))
    detail = (smoothed - background) * valid
    # Saturated, so that the alignment follows the granules and not the bright points whose motion is wanted.
    usual = 3 * np.mean(np.abs(detail[valid]))
    return Texture(np.tanh(detail / usual) if usual > 0 else detail, valid, rescaling(shape, image.shape))


def _blur(image: np.ndarray, valid: np.ndarray, sigma: float) -> np.ndarray:
    blur = partial(ndimage.gaussian_filter, sigma=sigma, truncate=3)
    return blur(image) if valid.all() else smooth_over_gaps(image, valid, blur)


def match_textures(frame: Texture, reference: Texture, guess: np.ndarray) -> Displacement | None:
    """
    Find a frame's shift by cross-correlation, and then its distortion by least squares in overlapping windows.

    Parameters
    ----------
    frame, reference : `Texture`
    guess : `numpy.ndarray`
        The affine matrix from the frame's pixels to the reference's. The displacement comes before it.

    Returns
    -------
    `Displacement` or `None`
        `None` if the two don't look alike.
    """
    to_reference = np.linalg.inv(reference.to_pixels) @ guess @ frame.to_pixels
    shape = frame.detail.shape

    middle = tuple(slice(max(0, size - _MOST_SAMPLES) // 2, (size + _MOST_SAMPLES) // 2) for size in shape)
    shift = _correlation_peak(frame.detail[middle], _warp(reference.detail, to_reference, shape)[middle])
    if shift is None:
        return None

    to_reference = to_reference @ translation(shift)
    shared = frame.valid & (_warp(reference.valid, to_reference, shape) > 0.5)
    # The filters are one-sided next to an edge or a gap.
    windows = _Windows(frame.detail, ndimage.minimum_filter(shared, 5, mode="constant"))
    if not windows.weights.any():
        return None
    local = windows.solve(_warp(reference.detail, to_reference, shape))
    # Linear interpolation favours whole samples, so the last pass is cubic.
    samples = np.indices(shape, np.float32) + [_resize(part, shape) for part in local]
    places = np.einsum("ij,jyx->iyx", to_reference[:2, :2], samples) + to_reference[:2, 2, None, None]
    local += windows.solve(ndimage.map_coordinates(reference.detail, places, order=3))

    mean = np.sum(local * windows.weights, axis=(1, 2)) / windows.weights.sum()
    pixels = np.diag(frame.to_pixels)[:2]
    return Displacement((shift + mean) * pixels, ((local.T - mean) * pixels).T.astype(np.float32))


class _Windows:
    """The least-squares shift of an image in each window, to first order in its gradients."""

    def __init__(self, image: np.ndarray, valid: np.ndarray) -> None:
        self._image, self._valid = image, valid
        self._down, self._across = map(_window_weights, image.shape)
        # Five-point differences: three points would lose a fifth of the slope of the lanes.
        slope = np.array([1, -8, 0, 8, -1]) / 12
        self._dy, self._dx = (ndimage.correlate1d(image, slope, axis) * valid for axis in (0, 1))
        yy, self._xy, xx = (self._mean(product) for product in (self._dy**2, self._dy * self._dx, self._dx**2))
        self.weights = yy + xx
        damping = _DAMPING * self.weights.mean()
        self._yy, self._xx = yy + damping, xx + damping

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return (self._across @ (self._down @ values).T).T

    def solve(self, other: np.ndarray) -> np.ndarray:
        # Blur lowers a frame's contrast, which must not pass for motion.
        gain = self._image[self._valid].std() / other[self._valid].std()
        difference = self._image - gain * other
        y, x = self._mean(self._dy * difference), self._mean(self._dx * difference)
        determinant = self._yy * self._xx - self._xy**2
        return np.array([self._xx * y - self._xy * x, self._yy * x - self._xy * y]) / determinant


@lru_cache(maxsize=4)
def _window_weights(size: int) -> csr_array:
    """The weight of each of ``size`` samples along an axis, in each window."""
    nodes = max(1, round(size * _SAMPLE_KM / _NODE_KM))
    triangles = _resize(np.eye(size, dtype=np.float32), (nodes, size))
    return csr_array(ndimage.gaussian_filter1d(triangles, _WINDOW_NODES, axis=0, mode="constant"))


def _warp(image: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate linearly where an affine ``matrix`` puts the samples of a ``shape``; 0 outside the ``image``."""
    # Pillow is several times faster than scipy at this. It has x first, and a pixel's centre at one half.
    half = np.full(2, 0.5)
    coefficients = (translation(half) @ matrix @ translation(-half))[np.ix_([1, 0], [1, 0, 2])].ravel().tolist()
    picture = Image.fromarray(image.astype(np.float32, copy=False))
    size = shape[1], shape[0]
    return np.asarray(picture.transform(size, Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR))


def _resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate linearly or, to a smaller shape, average under a triangle."""
    picture = Image.fromarray(image.astype(np.float32, copy=False))
    return np.asarray(picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def _correlation_peak(image: np.ndarray, reference: np.ndarray) -> np.ndarray | None:
    """The shift at which two images correlate best, if that is better than chance."""
    window = np.outer(*(tukey(size, _TAPER) for size in image.shape)).astype(np.float32)
    image, reference = image * window, reference * window
    shape = [fft.next_fast_len(size, real=True) for size in image.shape]
    correlation = fft.irfft2(fft.rfft2(reference, shape) * fft.rfft2(image, shape).conj(), shape)
    least = np.clip(_SIGNIFICANT_CORRELATION / np.sqrt(image.size), *_CORRELATION_LIMITS)
    if not correlation.max() > least * np.sqrt(np.sum(image**2) * np.sum(reference**2)):
        return None
    row, column = np.unravel_index(correlation.argmax(), shape)
    shift = []
    for peak, line in ((row, correlation[:, column]), (column, correlation[row])):
        before, top, after = np.take(line, [peak - 1, peak, peak + 1], mode="wrap")
        vertex = peak + (after - before) / (2 * (2 * top - before - after))
        shift.append(vertex - len(line) if vertex > len(line) / 2 else vertex)
    return np.array(shift)


def match_points(points: np.ndarray, reference: np.ndarray, km_per_pixel: tuple[float, float]) -> Displacement | None:
    """
    Find the shift that most bright points share.

    Parameters
    ----------
    points, reference : `numpy.ndarray`
        The centres in two frames, as rows of ``(row, column)`` in the first one's pixels.
    km_per_pixel : tuple of float

    Returns
    -------
    `Displacement` or `None`
        `None` if too few points agree.
    """
    if min(len(points), len(reference)) < _LEAST_MATCHES:
        return None
    points, reference = points * km_per_pixel, reference * km_per_pixel
    sample = points[:: int(np.ceil(len(points) / _MOST_POINTS))]
    tree = KDTree(reference)
    pairs = KDTree(sample).sparse_distance_matrix(tree, _MOST_SHIFT_KM, output_type="ndarray")
    if len(pairs) == 0:
        return None
    offsets = reference[pairs["j"]] - sample[pairs["i"]]
    shift = offsets[KDTree(offsets).query_ball_point(offsets, _AGREEMENT_KM, return_length=True).argmax()]
    for _ in range(3):
        distance, nearest = tree.query(points + shift)
        matched = distance < 2 * _AGREEMENT_KM
        # The farthest are mostly chains that gained or lost a part.
        kept = distance <= 3 * np.median(distance[matched])
        shift = np.mean(reference[nearest[kept]] - points[kept], axis=0)
    if matched.sum() < max(_LEAST_MATCHES, _LEAST_MATCHED_SHARE * min(len(points), len(reference))):
        return None
    return Displacement(shift / km_per_pixel, None)

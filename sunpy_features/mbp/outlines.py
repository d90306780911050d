"""
From the network's scores to features that are outlined at half height.

The network says where bright points are and how clear each is. Their outlines come from the image, so they depend
neither on the threshold nor on the frame's origin. Only pixels that the network has marked are visited.
"""

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from sunpy_features.core.footprints import Footprints
from sunpy_features.core.images import EIGHT_NEIGHBOURS

__all__ = ["CLEAR_SCORE", "brightest", "connected_features", "half_height_features", "lane_level", "split_at_saddles"]

#: Points of this score or more join their neighbours in chains. It is the default threshold.
CLEAR_SCORE = 0.5
LEAST_SCORE = 0.008  # Below this, the network's scores cover whole lanes.
SMALLEST_KM2 = 3000  # five pixels of the GST, under which the paper's masks have only specks
# The next four are set on the GST frames, by their labels and by the sizes in nine masks of the paper's network.
EDGE_SCORE = 0.5  # A point ends where the score falls to this share of its peak, even if a bright granule adjoins it.
PEAK_SPACING_KM = 50  # Peaks that are closer than this are one.
LANE_KM = np.array([50, 80, 110, 150, 200, 250])  # where the lane's floor is sought around a peak
LANE_QUANTILE = 0.4  # of the floors in all directions, some of which lie on the point's own chain
DIRECTIONS = 16
# In standard deviations of the granulation. Pictures saturate near this level, and the paper's masks take in the flanks
# of brighter points. It gives the best match to the GST frames' labels, as observed and sharpened.
HIGHEST_PEAK = 5
SMOOTHING_KM, FINE_KM = 12, 20  # On pixels finer than the second, this blur removes noise and hardly widens a point.

# Staying put comes first, so that it wins a tie. The last four reach each pair of neighbours once.
_STEPS = np.array([(0, 0), (-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])


def connected_features(mask: np.ndarray, km_per_pixel: tuple[float, float]) -> Footprints:
    """
    Collect the connected parts of a mask, less specks.

    Parameters
    ----------
    mask : `numpy.ndarray`
        Booleans.
    km_per_pixel : tuple of float
        A pixel's height and width.
    """
    return _connect(np.flatnonzero(mask), mask.shape, km_per_pixel)


def half_height_features(
    image: np.ndarray | None, scores: np.ndarray, km_per_pixel: tuple[float, float], threshold: float = CLEAR_SCORE
) -> Footprints:
    """
    Outline the features that the network has marked.

    A pixel is inside if it lies above half the height of its own peak over that peak's lane. A peak counts up to five
    standard deviations of the granulation. Clear points that touch form a chain, which a faint point never joins.

    Parameters
    ----------
    image : `numpy.ndarray` or None
        The normalised intensity, without gaps. With `None`, outlines lie at half the height of the scores, for a
        network that has learnt to draw them.
    scores : `numpy.ndarray`
        The network's score for each pixel.
    km_per_pixel : tuple of float
        A pixel's height and width.
    threshold : float, optional
        Features whose highest score is less than this are dropped, once all are outlined.
    """
    km = np.array(km_per_pixel)
    stride = np.maximum(1, np.rint(PEAK_SPACING_KM / km)).astype(int)
    clear_only = threshold >= CLEAR_SCORE
    pixels = np.flatnonzero(scores > (EDGE_SCORE * CLEAR_SCORE if clear_only else LEAST_SCORE))
    own_scores = scores.ravel()[pixels]
    peak_scores = own_scores[_climb(pixels, own_scores, scores.shape, stride)]
    marked = own_scores > EDGE_SCORE * peak_scores
    if image is not None and km.min() < FINE_KM:
        image = ndimage.gaussian_filter(image, SMOOTHING_KM / km, truncate=2.5)

    def outlined(kind: np.ndarray) -> Footprints:
        inside = pixels[marked & kind]
        if image is not None:
            inside = inside[_above_half_height(image, inside, km, stride)]
        return _connect(inside, scores.shape, km_per_pixel)

    features = outlined(peak_scores >= CLEAR_SCORE)
    if not clear_only:
        features += outlined(peak_scores < CLEAR_SCORE)
        features = features.take(np.argsort(features.pixels[features.offsets[:-1]]))
    return features.take(features.reduce(np.maximum, features.values(scores)) >= threshold)


def split_at_saddles(features: Footprints, heights: np.ndarray, least_dip: float) -> Footprints:
    """
    Cut features along the valleys between their peaks.

    Parameters
    ----------
    features : `~sunpy_features.core.footprints.Footprints`
        Those that touch each other stay apart.
    heights : `numpy.ndarray`
        One for each of their pixels.
    least_dip : float
        A peak stands alone if every path to a higher one dips by at least this much.

    Returns
    -------
    `~sunpy_features.core.footprints.Footprints`
        The parts, feature after feature.
    """
    labels, count = np.zeros(len(heights), int), 0
    for index in range(len(features)):
        own = features.span(index)
        y, x = (axis[own] - axis[own].min() + 1 for axis in (features.y, features.x))
        relief = np.zeros((y.max() + 2, x.max() + 2))
        relief[y, x] = heights[own] - heights[own].min() + 2 * least_dip
        # Flooding from just under each peak leaves one plateau for each group of peaks that no deep dip divides.
        peaks, found = ndimage.label(local_maxima(reconstruction(relief - least_dip, relief)), EIGHT_NEIGHBOURS)
        labels[own] = count + watershed(-relief, peaks, connectivity=2, mask=relief > 0)[y, x]
        count += found
    return Footprints.from_pixels(features.pixels, labels, features.shape)


def lane_level(image: np.ndarray, peaks: np.ndarray, km: np.ndarray) -> np.ndarray:
    """
    The typical intensity to which an image falls around each of some peaks.

    Parameters
    ----------
    image : `numpy.ndarray`
        Without gaps.
    peaks : `numpy.ndarray`
        Flat indices into it.
    km : `numpy.ndarray`
        A pixel's height and width.
    """
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    y, x = (
        np.clip(centre[:, None] + np.rint(LANE_KM[:, None, None] * part(angles) / size).astype(int), 0, length - 1)
        for centre, part, size, length in zip(
            divmod(peaks, image.shape[1]), (np.sin, np.cos), km, image.shape, strict=True
        )
    )
    return np.quantile(image[y, x].min(axis=0), LANE_QUANTILE, axis=1)


def brightest(features: Footprints, heights: np.ndarray) -> np.ndarray:
    """The index, among the pixels of some ``features``, of the one in each that has the greatest of ``heights``."""
    return np.lexsort((-heights, features.owner))[features.offsets[:-1]]


def _above_half_height(image: np.ndarray, pixels: np.ndarray, km: np.ndarray, stride: np.ndarray) -> np.ndarray:
    """Which of some flat pixels lie above the level halfway between their own peak and its lane."""
    intensity = image.ravel()[pixels]
    peaks, peak_of = np.unique(_climb(pixels, intensity, image.shape, stride), return_inverse=True)
    half_height = (np.minimum(intensity[peaks], HIGHEST_PEAK) + lane_level(image, pixels[peaks], km)) / 2
    return intensity > half_height[peak_of]


def _neighbours(pixels: np.ndarray, starts: np.ndarray, shape: tuple[int, ...], steps: np.ndarray) -> np.ndarray:
    """Where each step ``(dy, dx)`` leads from some places in a sorted list of flat pixels. None leaves the list."""
    # In wider rows, no step wraps round from one side of the frame to the other.
    margin = np.abs(steps).max()
    places = pixels + pixels // shape[1] * margin
    sought = places[starts] + (steps @ (shape[1] + margin, 1))[:, None]
    found = np.searchsorted(places, sought)
    return np.where(places.take(found, mode="clip") == sought, found, starts).T


def _climb(pixels: np.ndarray, heights: np.ndarray, shape: tuple[int, ...], stride: np.ndarray) -> np.ndarray:
    """The index of the peak that each pixel reaches by steepest ascent. Strides carry it over the least bumps."""
    peak, climbers = np.arange(len(pixels)), np.arange(len(pixels), dtype=np.int32)
    for steps in (_STEPS, _STEPS * stride):
        options = _neighbours(pixels, climbers, shape, steps)
        peak[climbers] = options[np.arange(len(climbers)), heights.take(options).argmax(axis=1)]
        climbers = climbers[peak[climbers] == climbers]
    while not np.array_equal(higher := peak[peak], peak):
        peak = higher
    return peak


def _connect(pixels: np.ndarray, shape: tuple[int, ...], km_per_pixel: tuple[float, float]) -> Footprints:
    """Join touching pixels into features, in the order of their first pixels, and drop specks."""
    count = len(pixels)
    ends = _neighbours(pixels, np.arange(count, dtype=np.int32), shape, _STEPS[-4:]).ravel()
    links = csr_array((np.ones(len(ends)), ends, np.arange(0, len(ends) + 1, 4, dtype=np.int32)), shape=(count, count))
    features = Footprints.from_pixels(pixels, connected_components(links, directed=False)[1], shape)
    return features.take(features.counts * np.prod(km_per_pixel) >= SMALLEST_KM2)

"""Outlines, with scores that are given, so that no network's taste enters."""

import numpy as np
import pytest
from scipy import ndimage

from sunpy_features.mbp.outlines import connected_features, half_height_features, split_at_saddles
from tests.helpers import footprints_of

KM = (25.0, 25.0)


def point(x, fwhm, y=40, shape=(80, 120)):
    rows, columns = np.indices(shape)
    return 0.5 ** (((rows - y) ** 2 + (columns - x) ** 2) / (fwhm / 2) ** 2)


@pytest.mark.parametrize("km", [8.0, 25.0, 40.0])
@pytest.mark.parametrize(("fwhm_km", "height", "lane", "score"), [(150, 1, -2, 0.1), (150, 5, 0, 1), (250, 3, -1, 0.6)])
def test_the_outline_is_at_half_height_whatever_the_size_brightness_and_score(km, fwhm_km, height, lane, score):
    light = point(60.3, fwhm_km / km, 40.2)
    features = half_height_features(lane + height * light, score * light**0.5, (km, km), threshold=0.05)
    assert 2 * km * np.sqrt(features.counts / np.pi) == pytest.approx([fwhm_km], rel=0.1)


def test_a_very_bright_point_is_outlined_as_in_a_saturated_picture():
    light = point(60.3, 7, 40.2)
    whole, clipped = (
        half_height_features(image, light**0.2, KM) for image in (11 * light - 2, (11 * light - 2).clip(max=5))
    )
    assert whole == clipped
    np.testing.assert_array_equal(whole.to_labels(), 11 * light - 2 > 1.5)


def test_each_point_of_a_chain_has_its_own_half_height():
    light = point(50, 6) + point(62, 6)
    features = half_height_features(5 * point(50, 6) + 1.25 * point(62, 6), light**0.5 / 1.1, KM)
    assert features.counts[0] == pytest.approx(features.counts[1], abs=4)


def test_an_outline_stays_out_of_a_granule():
    granule = np.indices((80, 120))[1] > 62
    features = half_height_features(np.maximum(3 * point(60, 6), 2.5 * granule), point(60, 8), KM)
    assert len(features) == 1
    assert features.x.max() <= 66


@pytest.mark.parametrize(("second_score", "counts"), [(0.9, (1, 1)), (0.45, (1, 2))])
def test_only_clear_points_join_a_chain(second_score, counts):
    image = point(50, 7) + point(58, 7)
    scores = np.maximum(0.9 * point(50, 9), second_score * point(58, 9))
    assert tuple(len(half_height_features(image, scores, KM, threshold)) for threshold in (0.5, 0.1)) == counts


def test_without_an_image_the_scores_give_the_outline():
    scores = 0.8 * point(60, 11)
    np.testing.assert_array_equal(half_height_features(None, scores, KM).to_labels(), scores > 0.4)


@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_connected_features_are_scipys(density):
    mask = np.random.default_rng(0).random((30, 41)) < density
    np.testing.assert_array_equal(
        connected_features(mask, (80, 80)).to_labels(), ndimage.label(mask, np.ones((3, 3)))[0]
    )


def test_features_are_cut_at_deep_saddles_only():
    features = footprints_of(np.array([[1] * 9 + [2] * 3]))
    heights = np.array([1, 3, 2.9, 3, 1, 1.5, 2, 1, 1.1, 5, 5, 5])
    labels = split_at_saddles(features, heights, 0.2).to_labels()
    np.testing.assert_array_equal(labels, [[1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3]])

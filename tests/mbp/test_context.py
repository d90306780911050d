"""Scores, from probabilities that are given, so that no network's taste enters."""

import numpy as np
import pytest

from sunpy_features.mbp.methods.context import scored_features
from tests.helpers import photosphere_of

SHAPE = (400, 400)


def points(spacing):
    """A lattice of points that are 1 high and six pixels wide."""
    dy, dx = np.indices(SHAPE) % spacing - spacing // 2
    return (0.5 ** ((dy**2 + dx**2) / 9)).astype("f4")


def scores(height, spacing=400, resolution_km=90, threshold=0.001, draws_outlines=False):
    light = points(spacing)
    photosphere = photosphere_of(height * light, km=25)
    features, values = scored_features(0.9 * light**0.5, photosphere, resolution_km, threshold, draws_outlines)
    return features.reduce(np.maximum, values)


def test_a_lone_point_in_a_sharp_frame_must_stand_high():
    assert scores(2) < 0.5 < scores(5) < scores(7) == scores(9)
    assert len(scores(2, threshold=0.5)) == 0


def test_less_height_is_asked_of_a_blurred_point():
    assert scores(3) < 0.5 < scores(3, resolution_km=135)


@pytest.mark.parametrize("options", [{"spacing": 20}, {"resolution_km": 200}, {"draws_outlines": True}])
def test_height_does_not_count_in_plage_in_soft_frames_or_for_a_users_masks(options):
    low, high = (scores(height, **options) for height in (1, 5))
    assert low.min() > 0.5
    np.testing.assert_allclose(low, high)

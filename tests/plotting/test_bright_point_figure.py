import pickle

import numpy as np
import pytest
import sunpy.map

from sunpy_features import detect_mbps
from sunpy_features.mbp import simulate_granulation


@pytest.fixture(scope="module")
def points():
    image = simulate_granulation((320, 320)).maps[0]
    data = image.data.copy()
    data[:60, :80] = np.nan
    return detect_mbps(sunpy.map.Map(data, image.meta), method="laplacian")


def test_close_ups_hold_points_and_the_gap_is_shaded(points):
    frame, *close_ups = points.figure().axes
    assert frame.get_title().startswith(f"{len(points)} bright points")
    shade = frame.images[1].get_array()
    assert (shade.mask[30, 40], shade.mask[200, 200]) == (False, True)
    assert len(close_ups) == 3
    for ax in close_ups:
        (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
        x, y = points.x.value, points.y.value
        assert np.any((x > left) & (x < right) & (y > bottom) & (y < top))


def test_zoom_narrows_the_close_ups(points):
    usual, zoomed = (np.ptp(points.figure(zoom=zoom).axes[1].get_xlim()) for zoom in (1, 2))
    assert zoomed == pytest.approx(usual / 2, abs=1)


def test_a_small_frame_still_gets_close_ups():
    frame, close_up, *_ = detect_mbps(simulate_granulation((100, 100)).maps[0], method="laplacian").figure().axes
    assert np.ptp(close_up.get_xlim()) == pytest.approx(np.ptp(frame.get_xlim()) / 3, abs=1)


def test_empty_and_saved_catalogues_are_drawn(points):
    assert points[:0].figure().axes[0].get_title().startswith("0 bright points")
    saved = pickle.loads(pickle.dumps(points)).figure().axes[0].images[0].get_array()
    assert saved.sum() == np.count_nonzero(points.segmentation.data)

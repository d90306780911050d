"""The shortcuts around missing pixels give what filtering the whole frame does."""

from functools import partial

import numpy as np
import pytest
from scipy import ndimage

from sunpy_features.core.images import smooth_over_gaps
from sunpy_features.mbp.prepare.defects import GAP_SMOOTHING, STRIP_ROWS, WIDE_GAP, fill_gaps
from sunpy_features.mbp.prepare.resampling import cell_means


@pytest.fixture(params=range(4))
def holed(request):
    rng = np.random.default_rng(request.param)
    image = rng.normal(size=(3 * STRIP_ROWS + 6, 210)).astype("f4")
    for y in [0, STRIP_ROWS - 4, 2 * STRIP_ROWS - 1, len(image) - 3, *rng.integers(len(image), size=12)]:
        x, high, wide = rng.integers(210), *rng.integers(1, 10, 2)
        image[y : y + high, x : x + wide] = np.nan
    return image


def test_gaps_are_filled_alike_across_strips(holed):
    missing = np.isnan(holed)
    blur = partial(ndimage.gaussian_filter, sigma=GAP_SMOOTHING, radius=2)
    expected = np.where(missing, smooth_over_gaps(holed, ~missing, blur, 1e-20), holed)
    np.testing.assert_array_equal(fill_gaps(holed), ndimage.grey_opening(missing, size=WIDE_GAP, mode="nearest"))
    np.testing.assert_array_equal(holed, expected)


def test_a_cell_needs_half_its_pixels(holed):
    cells = np.ma.masked_invalid(holed).reshape(-1, 3, 42, 5)
    expected = np.where(cells.count((1, 3)) > 7, cells.mean((1, 3)).filled(np.nan), np.nan)
    np.testing.assert_allclose(cell_means(holed, (3, 5)), expected, atol=1e-6)

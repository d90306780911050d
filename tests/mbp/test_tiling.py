"""Tiles, with a score that hands its input back."""

import numpy as np
import pytest

from sunpy_features.mbp.methods.tiling import score_in_tiles
from tests.helpers import photosphere_of


@pytest.mark.parametrize("border", [0, 48])
def test_blended_tiles_add_up_to_the_frame(border):
    image, shapes = np.random.default_rng(0).random((700, 900), "f4"), []
    photosphere = photosphere_of(image)

    def unchanged(tile):
        shapes.append(tile.shape)
        return tile

    np.testing.assert_allclose(score_in_tiles(photosphere, unchanged, side=448, border=border), image, atol=1e-6)
    assert len(shapes) == 2 * 3
    assert np.ptp(shapes, axis=0).max() <= 16  # one stride

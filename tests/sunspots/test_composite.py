import numpy as np

from sunpy_features.sunspots import composite_image, simulate_sunspots

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def test_umbrae_take_their_polaritys_colour_inside_a_green_outline():
    continuum, magnetogram, _ = simulate_sunspots(["beta-gamma-delta"] * 3, seed=2)
    picture = composite_image(continuum, magnetogram)
    assert picture.shape == (1024, 1024, 3)
    red, green, blue = (np.all(picture == colour, axis=-1) for colour in (RED, GREEN, BLUE))
    assert min(red.sum(), blue.sum(), green.sum()) > 30
    assert np.mean(magnetogram.data[red] > 0) > 0.95
    assert np.mean(magnetogram.data[blue] < 0) > 0.95
    assert np.median(continuum.data[red | blue]) < 0.7 * np.median(continuum.data[green])


def test_a_spotless_disc_is_flat_grey_on_black():
    picture = composite_image(*simulate_sunspots(0, size=512)[:2]).astype(int)
    assert np.all(picture == picture[..., :1])
    assert not picture[0, 0].any()
    assert abs(np.median(picture[256, 30:50]) - np.median(picture[256, 246:266])) < 4

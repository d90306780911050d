from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
import torch
from astropy.coordinates import SkyCoord

from sunpy_features.core.geometry.grid import Grid
from sunpy_features.data.weight_files import resolve_weights
from sunpy_features.sunspots import simulate_sunspots
from sunpy_features.sunspots.methods.chart import Chart, crop
from sunpy_features.sunspots.methods.saccade import Saccade
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.prepare.pair import Pair, prepare_pair
from sunpy_features.sunspots.simulate.camera import Camera
from sunpy_features.sunspots.simulate.layout import Layout, Plage
from sunpy_features.sunspots.simulate.render import render
from sunpy_features.sunspots.simulate.spot_list import SpotList

NAMES = ["alpha", "alpha", "beta", "beta", "beta-gamma", "beta-gamma-delta"]


def classes(found):
    return [list(HaleClass)[index] for index in found.probabilities.argmax(axis=1)]


@pytest.fixture(scope="module")
def sun():
    return simulate_sunspots(NAMES, seed=4)


@pytest.fixture(scope="module")
def pair(sun):
    return prepare_pair(*sun[:2])


@pytest.fixture(scope="module")
def found(pair):
    return Saccade(pair).detect()


def test_the_shipped_weights_are_small():
    assert resolve_weights(None, default="cornernet-compact").stat().st_size < 5e6


@pytest.mark.parametrize(("lon", "lat"), [(10, -20), (-65, 30)])
def test_the_chart_puts_a_mark_where_sunpy_does(sun, pair, lon, lat):
    x, y = sun.continuum.wcs.world_to_pixel(SkyCoord(lon, lat, unit="deg", frame=sun.truth["center"].frame))
    rows, columns = np.indices(pair.grid.shape)
    mark = 0.5 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4)
    chart = Chart(replace(pair, intensity=1 - mark))
    darkness = chart.image[0].numpy()
    centre = [np.average(axis, weights=darkness) for axis in np.indices(darkness.shape)]
    assert chart.to_lonlat(*centre) == pytest.approx((lon, lat), abs=0.1)  # under a pixel at disc centre


@pytest.mark.parametrize("size", [512, 2048])
def test_crops_that_are_charted_alone_equal_those_of_the_whole_chart(size):
    pair = prepare_pair(*simulate_sunspots(3, size=size)[:2])
    centres, sides = np.array([[0, 0], [-300, 120], [540, -370], [-2000, 0]]), [96, 192, 384, 96]
    lazy, whole = Chart(pair), Chart(pair).image
    for centre, side, alone in zip(centres, sides, lazy.crops(centres, sides), strict=True):
        np.testing.assert_allclose(alone[0], crop(whole, centre, side)[0], atol=1e-3)
        np.testing.assert_allclose(alone[1], crop(whole, centre, side)[1], atol=0.5)
    assert "image" not in vars(lazy)


def test_each_group_is_found_once_with_its_class(sun, found):
    truth = sun.truth[np.argsort(sun.truth["extent"][:, 0])]
    assert classes(found) == truth["hale_class"].tolist()
    np.testing.assert_array_equal(found.contains(truth["center"].lon.deg, truth["center"].lat.deg), np.eye(len(NAMES)))
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1, rtol=1e-5)


def test_judging_tells_groups_from_quiet_sun_and_keeps_the_order(sun, pair):
    judged = Saccade(pair).score_extents([*sun.truth["extent"].value, [0, 50, 4, 52]])
    assert classes(judged)[:-1] == NAMES
    assert (judged.scores > 0.5).tolist() == [True] * len(NAMES) + [False]
    assert Saccade(pair).score_extents([]).probabilities.shape == (0, 8)


def test_reversing_and_mirroring_change_nothing(pair, found):
    reversed_ = Saccade(replace(pair, field=-pair.field)).detect()
    np.testing.assert_array_equal(reversed_.probabilities, found.probabilities)
    mirrored = Saccade(replace(pair, intensity=pair.intensity[:, ::-1], field=pair.field[:, ::-1])).detect()
    order = np.argsort(-mirrored.extents[:, 2])
    np.testing.assert_allclose(mirrored.probabilities[order], found.probabilities, atol=0.02)


def test_roll_resolution_and_saturation_keep_the_classes(sun, pair, found):
    rolled = [each.rotate(35 * u.deg, order=1) for each in sun[:2]]
    finer = simulate_sunspots(NAMES, seed=4, size=2048)[:2]
    for other in (prepare_pair(*rolled), prepare_pair(*finer), replace(pair, field=pair.field.clip(-271, 271))):
        assert classes(Saccade(other).detect()) == classes(found)


def test_a_submap_keeps_its_group(sun, found):
    index = classes(found).index("beta-gamma-delta")
    corners = SkyCoord(
        *found.extents[index][[[0, 2, 2, 0], [1, 1, 3, 3]],], unit="deg", frame=sun.truth["center"].frame
    )
    pixels = np.array(sun.continuum.wcs.world_to_pixel(corners))
    low, high = (pixels.min(axis=1) - 25) * u.pix, (pixels.max(axis=1) + 25) * u.pix
    cutout = prepare_pair(*(each.submap(low, top_right=high) for each in sun[:2]))
    assert classes(Saccade(cutout).detect()) == ["beta-gamma-delta"]


@pytest.mark.parametrize("seed", range(3))
def test_a_spotless_disc_is_empty(seed):
    assert Saccade(prepare_pair(*simulate_sunspots(0, seed=seed)[:2])).detect().extents.shape == (0, 4)


def test_lone_round_spots_near_the_limb_are_alpha():
    places = [(-74, 20, 400), (-66, 0, 150), (-60, -25, 600), (62, 25, 60), (70, 0, 300), (76, -20, 200)]
    layouts = [
        Layout(lon, lat, SpotList(*np.array([[0], [area], [area // 6], [0], [1]])), (Plage(0, 2, 1),))
        for lon, lat, area in places
    ]
    camera = Camera(1024, "2014-01-01")
    intensity, field, _ = render(np.random.default_rng(0), layouts, camera)
    grid = Grid(camera.to_map(field, "MAGNETOGRAM", "Gauss", roll=0).meta, field.shape)
    assert classes(Saccade(Pair(grid, intensity, field)).detect()) == ["alpha"] * len(places)


@pytest.mark.parametrize("field", ["magnetogram", "br"])
def test_ar_11158_is_one_beta_gamma_delta_group(samples, field):
    maps = [sunpy.map.Map(samples / f"hmi_ar11158_{name}.fits") for name in ("continuum", field)]
    found = Saccade(prepare_pair(*maps)).detect()
    assert classes(found) == ["beta-gamma-delta"]
    assert found.contains(13, -20).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_agrees_with_the_cpu(pair):
    assert classes(Saccade(pair, device="cuda").detect()) == classes(Saccade(pair, device="cpu").detect())

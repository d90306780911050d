import json

import astropy.units as u
import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree

from sunpy_features.core.errors import InputError
from sunpy_features.sunspots import debrecen, simulate_sunspots
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.simulate.camera import Camera
from sunpy_features.sunspots.simulate.fit import fit_layouts
from sunpy_features.sunspots.simulate.layout import Layout
from sunpy_features.sunspots.simulate.model import PARAMETERS_FILE, draw_group
from sunpy_features.sunspots.simulate.polarity import give_polarities
from sunpy_features.sunspots.simulate.real import list_spots, polarities_for_report
from sunpy_features.sunspots.simulate.render import render
from sunpy_features.sunspots.simulate.spot_list import SpotList, radius_of


def in_a_row(spots, area=50.0):
    """Spots from (x, polarity, penumbra), a sixth of each being umbra."""
    x, polarity, penumbra = np.transpose(spots)
    area = np.broadcast_to(area, x.shape)
    return SpotList(x + 0j, area, area / 6, penumbra.astype(int), polarity.astype(int))


@pytest.fixture(scope="module")
def unseen_groups(shared_data):
    days = debrecen.unseen_observations(shared_data)
    return [group for day in days for group in day.groups if group.noaa and np.abs(group.lon).max() < 60]


@pytest.mark.parametrize(
    ("spots", "name"),
    [
        ([(0, 1, 0), (3, 1, 1)], "alpha"),
        ([(0, 1, 0), (3, 1, 1), (6, -1, 2)], "beta"),
        ([(0, 1, 0), (2, 1, 1), (4, -1, 2), (6, -1, 3), (8, 1, 4)], "beta-gamma"),
        ([(x, (-1) ** x, x) for x in range(10)], "gamma"),
        ([(0, 1, 0), (1, -1, 0)], "beta-delta"),
        ([(0, 1, 0), (1, -1, 0), (6, -1, 1)], "beta-delta"),
        ([(0, 1, 0), (2.1, -1, 0), (6, -1, 1)], "beta"),
        ([(0, 1, 0), (1, -1, 1), (6, -1, 2)], "beta"),
        ([(0, -1, 0), (1, 1, 0), (3, 1, 1), (6, -1, 2), (8, -1, 3)], "beta-gamma-delta"),
    ],
)
def test_the_definition(spots, name):
    assert in_a_row(spots).hale_class == name


def test_every_class_can_be_asked_for():
    classes = ["beta-delta" if name == "delta" else name for name in HaleClass]  # δ is never reported alone
    assert simulate_sunspots(list(HaleClass), size=256).truth["hale_class"].tolist() == classes


@pytest.mark.parametrize(("cycle", "lat", "leader"), [(24, 20, -1), (24, -20, 1), (25, 20, 1), (25, -20, -1)])
def test_the_laws_of_hale_and_joy(cycle, lat, leader):
    rng = np.random.default_rng(0)
    poles = [draw_group(rng, "beta", 0, lat, cycle).plage for _ in range(200)]
    assert np.mean([west.polarity == leader for west, _ in poles]) > 0.9
    axis = np.mean([west.place - east.place for west, east in poles])
    assert axis.real > 0
    assert axis.imag * lat < 0


def test_the_parameters_are_those_that_the_command_fits(shared_data):
    stored, fitted = json.loads(PARAMETERS_FILE.read_text()), fit_layouts(shared_data)
    assert stored["frequency"] == pytest.approx(fitted["frequency"], abs=1e-4)
    for name, model in fitted["classes"].items():
        for key, value in model.items():
            np.testing.assert_allclose(stored["classes"][name][key], value, atol=1e-3)


@pytest.mark.parametrize("name", ["alpha", "beta", "beta-gamma"])
def test_modelled_groups_have_the_areas_of_years_that_were_not_fitted(unseen_groups, name):
    rng = np.random.default_rng(0)
    real = [list_spots(group)[0] for group in unseen_groups if group.noaa.hale_class == name and group.area.sum() >= 10]
    drawn = [draw_group(rng, name, 20, 15, 24).spots for _ in range(60)]
    real_area, drawn_area = (np.median([spots.area.sum() for spots in groups]) for groups in (real, drawn))
    assert drawn_area == pytest.approx(real_area, rel=0.4)  # the median of 60 draws scatters by a sixth


@pytest.mark.parametrize("name", ["alpha", "beta", "beta-gamma", "beta-gamma-delta"])
def test_most_real_layouts_can_carry_the_class_that_noaa_gave(unseen_groups, name):
    rng = np.random.default_rng(0)
    groups = [group for group in unseen_groups if group.noaa.hale_class == name][:60]
    assert np.mean([give_polarities(rng, list_spots(group)[0], name).hale_class == name for group in groups]) > 0.85


def test_shared_areas_are_divided_and_not_repeated(unseen_groups):
    group = max(unseen_groups, key=lambda group: np.sum(group.umbra != np.arange(len(group.umbra))))
    spots, lon, lat = list_spots(group)
    assert spots.umbra_area.sum() / spots.area.sum() == pytest.approx(group.umbra_area.sum() / group.area.sum(), 0.03)
    np.testing.assert_allclose(Layout(lon, lat, spots, ()).to_lonlat(spots.place), (group.lon, group.lat))


def test_a_reported_alpha_may_hide_distant_followers_but_not_close_ones():
    rng = np.random.default_rng(0)
    far, close = (in_a_row([(0, 1, 0), (x, 1, 1)], area=[200, 2]) for x in (-8, -2))
    assert np.mean([polarities_for_report(rng, far, "alpha").hale_class == "beta" for _ in range(50)]) > 0.7
    assert all(polarities_for_report(rng, close, "alpha").hale_class == "alpha" for _ in range(50))


@pytest.mark.parametrize(("name", "widest"), [("beta", 7), ("beta-gamma", 4)])
def test_no_gap_in_a_plain_group_is_as_wide_as_those_between_groups(name, widest):
    rng = np.random.default_rng(0)
    for _ in range(40):
        place, area, _ = draw_group(rng, name, 0, 15, 24).spots.whole_spots()
        gaps = np.abs(place[:, None] - place) - radius_of(area)[:, None] - radius_of(area)
        assert minimum_spanning_tree(gaps).max() < widest


def test_forty_groups_fit():
    assert len(simulate_sunspots(40, size=256).truth) == 40


def test_the_maps_are_like_jsocs_and_sunpy_finds_each_spot_where_the_truth_says():
    continuum, magnetogram, truth = simulate_sunspots(["alpha"] * 25, time="2014-09-08", seed=1)
    assert continuum.meta["crota2"] == 180
    assert magnetogram.unit == u.G
    assert np.isnan(continuum.data[0, 0])
    assert np.median(continuum.data[512, 45:55]) < 0.7 * np.median(continuum.data[512, 500:520])
    assert np.nanmax(np.abs(magnetogram.data)) > 1000
    lone = truth[(truth["n_spots"] == 1) & (truth["area"].value > 20) & (abs(truth["center"].lon) < 60 * u.deg)]
    assert len(lone) >= 3
    for group in lone:
        x, y = (round(float(value)) for value in continuum.wcs.world_to_pixel(group["center"]))
        assert continuum.data[y, x] < 0.75 * np.median(continuum.data[y - 20 : y + 20, x - 20 : x + 20])
        assert np.sign(magnetogram.data[y, x]) == group["leading_polarity"]


@pytest.mark.parametrize("lon", [0, 65])
def test_a_round_spot_has_its_area_and_a_false_polarity_only_on_its_limb_side(lon):
    layout = Layout(lon, 0, in_a_row([(0, 1, 0)], area=400.0), ())
    camera = Camera(1024, "2014-06-06")
    intensity, field, mu = render(np.random.default_rng(0), [layout], camera)
    spot = intensity < 0.88
    assert np.sum(np.radians(camera.degrees_per_pixel) ** 2 / mu[spot]) / 2e-6 / np.pi == pytest.approx(400, rel=0.15)
    false = np.nonzero(spot & (field < -100))[1]
    assert (false.size > 10) == (lon > 0)
    assert lon == 0 or false.mean() > np.nonzero(spot)[1].mean() + 1


def test_the_seed_fixes_the_images_and_the_size_does_not_change_the_groups():
    first, again, larger = (simulate_sunspots(4, size=size, seed=5) for size in (256, 256, 512))
    np.testing.assert_array_equal(first.magnetogram.data, again.magnetogram.data)
    np.testing.assert_array_equal(first.truth["extent"], larger.truth["extent"])
    assert np.all(first.truth["extent"] != simulate_sunspots(4, size=256, seed=6).truth["extent"])


@pytest.mark.parametrize(
    ("groups", "size", "message"), [(3, 8192, "4096"), (41, 512, "40"), (-1, 512, "40"), (["omega"], 512, "omega")]
)
def test_impossible_requests_are_refused(groups, size, message):
    with pytest.raises(InputError, match=message):
        simulate_sunspots(groups, size=size)

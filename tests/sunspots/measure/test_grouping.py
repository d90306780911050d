from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots import debrecen
from sunpy_features.sunspots.fitting.layouts import list_spots
from sunpy_features.sunspots.measure.clusters import SpotList, merge_clusters
from sunpy_features.sunspots.measure.grouping import field_between, layout_log_odds
from sunpy_features.sunspots.measure.spots import find_spots
from sunpy_features.sunspots.methods.rules import find_groups
from sunpy_features.sunspots.models import load_model
from sunpy_features.sunspots.prepare.pair import prepare_continuum, prepare_pair

BIPOLE = [(3, 14, 150, 1), (1, 14.5, 5, 1), (-1.5, 15, 8, -1), (-3, 15.5, 60, -1)]


def group(spots):
    labels = merge_clusters(SpotList(*np.array(spots, dtype=float).T), layout_log_odds)
    return [labels.tolist().index(label) for label in labels]


def moved(spots, west=0, north=0, sign=1):
    return [(lon + west, lat + north, area, sign * polarity) for lon, lat, area, polarity in spots]


@pytest.mark.parametrize("sign", [1, -1, 0])
def test_bipoles_are_whole_and_apart_whatever_their_sign(sign):
    spots = moved(BIPOLE + moved(BIPOLE, west=16) + moved(BIPOLE, north=7), sign=sign)
    assert group(spots) == [0] * 4 + [4] * 4 + [8] * 4


def test_polarity_decides_a_wide_pair():
    assert group([(4.5, 15, 120, 1), (-4.5, 16, 100, -1)]) == [0, 0]
    assert group([(4.5, 15, 120, 1), (-4.5, 16, 100, 1)]) == [0, 1]


def test_far_spots_and_their_order_change_nothing():
    rng = np.random.default_rng(0)
    spots = np.transpose(
        [rng.uniform(-20, 20, 40), rng.uniform(8, 25, 40), rng.lognormal(2, 1.5, 40), rng.choice([-1, 1], 40)]
    )
    alone = np.array(group(spots))
    assert 1 < len(set(alone)) < 20
    assert group([*spots, *moved(spots, north=-45)])[:40] == alone.tolist()
    backward = np.array(group(spots[::-1]))[::-1]
    np.testing.assert_array_equal(backward[:, None] == backward, alone[:, None] == alone)


def test_real_layouts_of_an_unseen_year_come_back_whole(shared_data):
    rng, whole = np.random.default_rng(0), []
    for day in debrecen.read_observations(shared_data, [2015])[::3]:
        spots, true = list_spots(rng, day, 2, magnetic=True)
        found = merge_clusters(spots, layout_log_odds) if len(true) else true
        for index in np.flatnonzero(np.bincount(true, spots.area) > 30):
            own = true == index
            ours = found == np.bincount(found[own], spots.area[own]).argmax()
            whole.append(spots.area[own & ours].sum() > 0.9 * spots.area[own | ours].sum())
    assert len(whole) > 300
    assert np.mean(whole) > 0.9


def test_unbroken_plage_joins_and_a_bare_stretch_parts(draw_spots):
    pair = prepare_pair(*draw_spots(), field="line-of-sight")
    ends = sphere.to_vectors([[-6], [6]], [[0], [0]])
    west = np.abs(np.arange(1024) - 512)
    odds, dark = {}, {"faintness": [0], "faintness_by_gap": [0]}
    for name, plage in {"none": west < 0, "unbroken": west < 60, "broken": (west > 20) & (west < 60)}.items():
        features = field_between(replace(pair, field=pair.field + 200 * plage), *ends)
        odds[name] = load_model("grouping_plage").log_odds(features | dark).item()
    assert odds["unbroken"] > 1
    assert odds["broken"] < -0.3
    assert odds["none"] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(("radius", "count"), [(0.08, 2), (0.25, 1)])
def test_a_distant_speck_is_left_out_where_a_pore_joins(draw_spots, radius, count):
    pair = prepare_pair(*draw_spots((4, 15, 1, 1), (-5, 16, radius, 1)), field="line-of-sight")
    assert len(find_groups(pair).poles) == count


@pytest.mark.parametrize("noise", [0.01, 0.025])
def test_granulation_is_no_spot_in_white_light(draw_spots, noise):
    pair = prepare_continuum(draw_spots((10, 10, 0.4, 1))[0])
    granules = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal(pair.grid.shape, "f4"), 1)
    spots = find_spots(replace(pair, intensity=pair.intensity + noise * granules / granules.std()))
    assert len(spots.footprints) == 1
    np.testing.assert_array_equal(spots.pole, spots.core)

import datetime
import shutil

import numpy as np
import pytest
from scipy.special import expit, softmax

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots import debrecen, models, read_srs
from sunpy_features.sunspots.fitting import observed, optimise
from sunpy_features.sunspots.fitting.layouts import list_layouts
from sunpy_features.sunspots.fitting.optimise import Cases, fit_model
from sunpy_features.sunspots.fitting.reports import read_observer_reports, reports_near
from sunpy_features.sunspots.methods.priors import group_layouts
from sunpy_features.sunspots.methods.rules import find_groups
from sunpy_features.sunspots.noaa.region_list import read_region_list
from sunpy_features.sunspots.prepare.pair import prepare_continuum, prepare_pair

RNG = np.random.default_rng(0)
FEATURES = {"a": RNG.normal(50, 10, 400), "b": RNG.normal(0, 0.1, 400)}


def test_logistic_fit_finds_the_coefficients_and_is_stored_whole(tmp_path, monkeypatch):
    truth = expit(0.1 * FEATURES["a"] - 8 * FEATURES["b"] - 5 + 1.5)
    model = fit_model("Test", Cases(FEATURES, truth, np.ones(400), offset=1.5), penalty=1e-4)
    assert [*model.linear[:, 0], *model.bias] == pytest.approx([0.1, -8, -5], rel=0.01)
    for module in (models, optimise):
        monkeypatch.setattr(module, "PARAMETERS", tmp_path)
    optimise.save_model("test", model)
    np.testing.assert_allclose(models.load_model("test").log_odds(FEATURES), model.log_odds(FEATURES), atol=1e-3)
    far, edge = (model.log_odds({"a": [a], "b": [0]}) for a in (1e6, FEATURES["a"].max()))
    assert far == edge


def test_hidden_layer_learns_classes_that_no_line_divides(monkeypatch):
    monkeypatch.setattr(optimise, "_STEPS", 500)
    classes = np.digitize(np.abs(FEATURES["a"] - 50), [4, 10])
    cases = Cases(FEATURES, np.eye(3)[classes], np.ones(400))
    first, again = (fit_model("", cases, penalty=0.01, hidden_units=8, parts=np.tri(3)) for _ in range(2))
    assert np.mean(softmax(first.log_odds(FEATURES), axis=1).argmax(axis=1) == classes) > 0.9
    np.testing.assert_array_equal(first.hidden, again.hidden)


def test_a_list_and_its_image_have_the_same_layout(draw_spots):
    lon, lat, radius = np.array([[24, 14, 1.3], [19, 15, 0.5], [15, 16.5, 0.9]]).T
    area = 1e6 * (1 - np.cos(np.radians(radius)))
    group = debrecen.Group("1", lon, lat, area, 0.2 * area, np.arange(3), np.arange(3), None)
    listed, _ = list_layouts(np.random.default_rng(0), [debrecen.Observation(None, 0, [group])])
    seen = group_layouts(find_groups(prepare_continuum(draw_spots(*zip(lon, lat, radius, [1] * 3, strict=True))[0])))
    for name, value in listed.items():
        # A pixel is 0.12°, and the drawn umbrae have a fifth of the area only roughly.
        assert seen[name] == pytest.approx(value, abs=0.25), name


def test_region_list_is_noaas_summary(shared_data):
    tables = read_region_list(shared_data, [2014]), read_srs(shared_data / "noaa/2014_SRS.tar.gz")
    listed, summary = (table[table["time"].isot == "2014-10-06T00:00:00.000"] for table in tables)
    assert len(summary) > 3
    for name in ("number", "latitude", "longitude", "area", "hale_class", "mcintosh"):
        assert list(listed[name]) == list(summary[name])


def test_observers_reports_come_once_each(shared_data):
    reports = read_observer_reports(shared_data, [2014])
    (report,) = reports_near(reports, 12192, datetime.datetime(2014, 10, 23, 18), hours=3)
    assert report == (datetime.datetime(2014, 10, 23, 17, 11), "HOLL", "beta-gamma-delta", "Fkc")
    assert all(len(set(each)) == len(each) for each in reports.values())


def test_held_out_regions_and_days_are_not_fitted_on(shared_data):
    pair = prepare_pair(*observed.pair_files(shared_data)[-1], field="line-of-sight")
    groups = find_groups(pair)
    labels = observed.label_groups(groups, pair.grid.time, read_region_list(shared_data, [2014]))
    assert labels.number[groups.columns["area"].argmax()] == 12192
    assert 12193 in labels.number[labels.usable]
    places = sphere.to_vectors(groups.columns["lon"].value, groups.columns["lat"].value)
    assert not labels.usable[sphere.separation(places, places[groups.columns["area"].argmax()]) < 10].any()
    years = observed.DEVELOPMENT_YEARS, observed.HELD_OUT_YEARS
    development, held_out = (set(observed.continuum_files(shared_data, each)) for each in years)
    assert len(development - held_out) == len(held_out) == 29


def test_files_may_have_jsocs_names(shared_data, tmp_path):
    pairs, days = (tmp_path / "sunspots" / name for name in ("hmi_pairs", "hmi_continuum_only"))
    light = pairs / "hmi.ic_720s.20141001_000000_TAI.3.continuum.fits"
    field = pairs / "hmi.m_720s.20141001_000000_TAI.3.magnetogram.fits"
    day = days / "hmi.ic_720s.20160204_201700_TAI.3.continuum.fits"
    for path, kind in ((light, "continuum"), (field, "magnetogram"), (day, "continuum")):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(shared_data / f"sunspots/hmi_pairs/hmi.20141001_000000.{kind}.fits", path)
    assert observed.pair_files(tmp_path) == [(light, field)]
    assert observed.continuum_files(tmp_path, (2016,)) == [day]
    assert observed.continuum_files(tmp_path, (2017,)) == []

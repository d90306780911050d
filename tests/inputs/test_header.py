"""Time, pointing, observer and scale come from the header whole, or the grid says what was assumed."""

import pickle
import warnings

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.io import fits
from astropy.time import Time
from astropy.wcs import WCS
from ndcube import NDCube
from sunpy.data.test import get_test_filepath

from sunpy_features import InputError
from sunpy_features.core import load_image
from sunpy_features.core.geometry import sphere
from sunpy_features.inputs.frame import as_frame, grid_of
from sunpy_features.inputs.header import grid_from_header

SHAPE = 40, 60
AXES = {"ctype1": "HPLN-TAN", "ctype2": "HPLT-TAN", "cunit1": "arcsec", "cunit2": "arcsec", "cdelt1": 0.5}
AXES |= {"cdelt2": 0.5, "crpix1": 30.5, "crpix2": 20.5, "crval1": 300.0, "crval2": -200.0}
WHEN = "2014-10-22T11:59:25"
OBSERVER = {"hgln_obs": 0.0, "hglt_obs": 5.29, "dsun_obs": 1.48886e11, "rsun_ref": 696e6}
WHOLE = AXES | OBSERVER | {"date-obs": WHEN}


def grid(changes, base=WHOLE, **options):
    return grid_from_header(
        {key: value for key, value in (base | changes).items() if value is not None}, SHAPE, **options
    )


def apart(a, b):
    """Heliographic degrees, at the frame's corners."""
    x, y = [0, 0, a.shape[1], a.shape[1]], [0, a.shape[0], 0, a.shape[0]]
    return sphere.separation(a.locate(x, y).vectors, b.locate(x, y).vectors).max()


def as_cube(header):
    with warnings.catch_warnings(action="ignore"):
        header = fits.Header({key.upper(): value for key, value in header.items() if value is not None})
        return NDCube(np.zeros(SHAPE), WCS(header), meta=header)


@pytest.mark.parametrize(
    "dates",
    [
        {"date-obs": "2014-10-22", "time-obs": "11:59:25"},
        {"date-obs": "2014-10-22T00:00:00.000", "time-obs": "11:59:25"},
        {"date-obs": "2014-10-22", "time-obs": "11:59:25 UT"},
        {"date-obs": "2014-10-22T00:00:00", "mjd-obs": Time(WHEN).mjd},
        {"date-obs": "2014/10/22", "time_obs": "11:59:25.00"},
        {"date-obs": "2014-10-22", "date_obs": "2014-10-22T11:59:25Z"},
        {"date-obs": "2014-10-22", "date-beg": WHEN},
        {"date-obs": "2014-10-22", "t_obs": "2014.10.22_12:00:00_TAI"},
        {"date__obs": "2014-10-22T11:59:25.00Z"},
        {"date-obs": "22-Oct-2014 11:59:25.000"},
        {"date-obs": "2014-10-22T13:59:25+02:00"},
        {"date-obs": "2014-10-22T12:00:00", "timesys": "TAI"},
        {"date-obs": "2014-10-22T11:59:41", "timesys": "GPS"},
        {"date-obs": WHEN, "timesys": "UT"},
        {"mjd-obs": Time(WHEN).mjd},
        {"date-obs": "2014-10-22T09:00:00", "date-beg": WHEN},
        {"date-obs": WHEN, "date-avg": "1858-11-17T00:00:00"},
        {"date-obs": WHEN, "instrume": "HMI_FRONT2", "t_obs": "-4712.01.01_12:00:00_TAI"},
        {"date-obs": "2014-10-22T11:58:00", "instrume": "HMI_FRONT2", "t_obs": "2014.10.22_12:00:00_TAI"},
        {"date-obs": "2014/10/22", "time-obs": "11:59:25", "instrume": "MDI"},
        {"date-obs": "2014/10/22", "time-obs": "11:59:25", "instrume": "LASCO", "detector": "C3"},
    ],
    ids=str,
)
def test_time_is_whole(dates):
    header = AXES | OBSERVER | dates
    for found in (grid({}, header), grid_of(as_cube(header))):
        assert (found.time.isot, found.nominal) == (f"{WHEN}.000", False)


@pytest.mark.parametrize(
    ("dates", "time"),
    [
        ({"date-obs": "2014-10-22T09:00:00", "date-beg": WHEN}, WHEN),
        ({"date-obs": "2014-10-22T00:00:00", "time-obs": "11:59:25"}, WHEN),
        ({"date-obs": "unknown"}, None),
    ],
    ids=str,
)
def test_cube_with_a_maps_wcs_has_the_headers_time(dates, time):
    with warnings.catch_warnings(action="ignore"):
        smap = sunpy.map.Map(np.zeros(SHAPE), AXES | OBSERVER | dates)
        cube = NDCube(smap.data, smap.wcs, meta=smap.meta)
    found = grid_of(cube)
    assert (found.time.isot[:19] if found.dated else None) == time


@pytest.mark.parametrize(
    "date",
    [
        None,
        "",
        "MISSING",
        "05/06/19",
        "1858-11-17T00:00:00",
        "1970-01-01T00:00:00",
        "0000-00-00",
        "2014-02-30T12:00:00",
    ],
)
def test_no_date_is_no_data(date):
    found = grid({"date-obs": date, "date": "2024-01-01T10:00:00"})
    assert found.nominal
    assert not found.dated


@pytest.mark.parametrize(
    ("changes", "assumed"),
    [
        ({"date-obs": "2014-10-22"}, "time of day"),
        ({"date-obs": "22/10/98"}, "time of day"),
        ({"date-obs": "22-OCT-2014 00:00:00.000"}, "time of day"),
        ({"date-obs": "2014-10-22", "time-obs": "25:61:00"}, "time of day"),
        ({"date-obs": "2014-10-22", "time-obs": "05:20:30 PM"}, "time of day"),
        ({"date-obs": "2000-01-01T00:00:00.000"}, "time of day"),
        ({"crval1": 0.0, "crval2": 0.0, "xcen": 300.0, "ycen": -200.0}, "pointing"),
        ({"naxis3": 50}, "time of day"),
        ({"instrume": "HMI_FRONT2", "cdelt1": 0.5042, "cdelt2": 0.5042}, "roll"),
        ({"crval1": None, "crval2": None}, "pointing"),
        ({"crpix1": None, "crpix2": None}, "pointing"),
        (dict.fromkeys(["crpix1", "crpix2", "crval1", "crval2"], 0.0), "pointing"),
        ({"hgln_obs": None, "hglt_obs": None, "dsun_obs": 0.5e11}, "viewpoint"),
    ],
    ids=str,
)
def test_default_is_listed_and_flagged(changes, assumed):
    found = grid(changes)
    assert (found.nominal, found.dated, found.corrections["assumed"]) == (True, True, [assumed])
    assert grid_of(found.to_map(np.zeros(SHAPE))).nominal
    assert pickle.loads(pickle.dumps(found)).corrections == found.corrections


@pytest.mark.parametrize(
    "changes",
    [
        dict.fromkeys(["crpix1", "crpix2", "crval1", "crval2"]) | {"xcen": 300, "ycen": -200},
        {"crval1": None, "crval2": None, "crpix1": 30.5 - 600, "crpix2": 20.5 + 400},
        {"cunit1": None, "cunit2": None},
        {"cunit1": "ARCSECS", "cunit2": "arc-sec", "ctype1": "Solar_X", "ctype2": "solar-y"},
        {"cunit1": "arcsec/pixel", "cunit2": "arcsec/pixel"},
        {"rsun_ref": 7.6e8},
        {"cdelt1": "0.5", "cdelt2": None, "hglt_obs": "5.29"},
        {"cdelt1": None, "cdelt2": None, "cd1_1": 0.5, "cd2_2": 0.5},
        {"dsun_obs": 1.48886e8, "rsun_ref": 696e3},
        {"dsun_obs": 0.99524, "rsun_ref": 696},
        {"dsun_obs": 1.496e11 * 1.016, "rsun_obs": 963.83},
        {"dsun_obs": 0.03, "instrume": "HMI_FRONT2", "rsun_obs": 0},
        {"hgln_obs": np.nan, "crln_obs": 261.0327},
        dict.fromkeys(OBSERVER) | {"radius": 0.0047},
    ],
    ids=str,
)
def test_same_place(changes):
    found = grid(changes)
    assert apart(found, grid({})) < 0.03  # the published solar radii differ by 0.02° here
    assert not found.nominal


@pytest.mark.parametrize(("unit", "step"), [("km", 25.0), ("Mm", 0.025)])
def test_axes_in_lengths_give_the_pixels_size(unit, step, tmp_path):
    header = WHOLE | {"ctype1": "X", "ctype2": "Y", "cunit1": unit, "cunit2": unit, "cdelt1": step, "cdelt2": step}
    fits.writeto(tmp_path / "box.fits", np.zeros(SHAPE), fits.Header(header))
    for found in (grid_of(load_image(tmp_path / "box.fits")), grid_of(as_cube(header))):
        assert found.km_per_pixel == pytest.approx((25, 25), rel=1e-3)
        assert found.nominal


def test_pixels_with_no_area():
    with pytest.raises(InputError, match="CDELT2"):
        grid({"cdelt2": 0.0})


def test_mdis_distance_in_the_wrong_unit():
    mdi = AXES | {"date-obs": WHEN, "instrume": "MDI", "obs_l0": 261.03, "obs_b0": 5.29}
    assert apart(grid({"obs_dist": 214.0}, mdi), grid({"obs_dist": 0.9952}, mdi)) < 0.1


@pytest.mark.filterwarnings("ignore:Missing metadata")
@pytest.mark.parametrize("wrong", [{"crln_obs": 0.0}, {"crln_obs": 247.8}, {"crlt_obs": 0.0}], ids=str)
def test_carrington_position_that_contradicts_the_date(wrong):
    header = WHOLE | {"hgln_obs": None, "hglt_obs": None, "crln_obs": 261.03, "crlt_obs": 5.29, "instrume": "HMI_SIDE1"}
    assert grid({}, header).corrections == {}
    smap = sunpy.map.Map(np.zeros(SHAPE), {key: value for key, value in (header | wrong).items() if value is not None})
    for found in (grid_of(smap), grid_of(NDCube(smap.data, smap.wcs, meta=smap.meta))):
        assert found.nominal
        assert apart(found, grid({})) < 0.03
        assert all(found.corrections[key][0] == value for key, value in wrong.items())
    unknown = grid(wrong | {"instrume": "other"}, header)
    assert (unknown.nominal, unknown.header | wrong) == (True, unknown.header)
    assert not grid(wrong | {"instrume": "PHI"}, header).nominal


def test_corrected_distance_is_recorded():
    assert grid({"dsun_obs": 1.48886e8}).corrections == {"dsun_obs": [1.48886e8, 1.48886e11]}


def test_distance_that_the_radius_contradicts():
    with pytest.raises(InputError, match="DSUN_OBS or RSUN_OBS"):
        grid({"dsun_obs": 0.5e11, "rsun_obs": 1900})


@pytest.mark.parametrize("roll", [{"crota": 30}, {"crota1": 30}, {"lonpole": 150}])
def test_roll_that_sunpy_ignores(roll):
    assert apart(grid(roll), grid({"crota2": 30})) < 1e-5


@pytest.mark.filterwarnings("ignore:Missing metadata")
@pytest.mark.parametrize(
    "changes",
    [
        {"date-obs": "2014-10-22"},
        {"date-obs": "2014-10-22", "time-obs": "11:59:25"},
        {"date-obs": None},
        {"crval1": None, "crval2": None},
    ],
    ids=str,
)
def test_cube_does_not_take_sunpys_defaults_for_data(changes):
    smap = sunpy.map.Map(np.zeros(SHAPE), {key: value for key, value in (WHOLE | changes).items() if value is not None})
    ours, theirs = grid_of(NDCube(smap.data, smap.wcs, meta=smap.meta)), grid_of(smap)
    assert (ours.time, ours.corrections) == (theirs.time, theirs.corrections)


def test_cube_keeps_an_observer_far_from_the_earth():
    header = AXES | {"date-obs": WHEN, "crln_obs": 100.0, "crlt_obs": -4.0, "dsun_obs": 0.6e11}
    cube = as_cube(header)
    assert apart(grid_of(NDCube(cube.data, cube.wcs)), grid({}, header)) < 1e-6


@pytest.mark.parametrize(
    "axis",
    [
        {"crval3": 0.0},
        {"crval3": 43165.0},
        {"crval3": 25.0, "dateref": "2014-10-22T11:59:00"},
        {"crval3": 43165.0, "mjdref": 56952.0},
        {"crval3": Time(WHEN).mjd, "cunit3": "d", "cdelt3": 10 / 86400},
        {"crval3": 0.0, "cunit3": "min", "cdelt3": 1 / 6},
    ],
    ids=["from the start", "from midnight", "DATEREF", "MJDREF", "MJD", "minutes"],
)
def test_origin_of_a_time_axis(axis, tmp_path):
    keywords = WHOLE | {"ctype3": "TIME", "cunit3": "s", "cdelt3": 10.0, "crpix3": 1.0} | axis
    header = fits.Header({key.upper(): value for key, value in keywords.items()})
    fits.writeto(tmp_path / "cube.fits", np.zeros((3, *SHAPE)), header)
    with warnings.catch_warnings(action="ignore"):
        cube = NDCube(np.zeros((3, *SHAPE)), WCS(header), meta=header)
    for frames in (cube, load_image(tmp_path / "cube.fits")):
        assert grid_of(frames[2]).time.isclose(Time(WHEN) + 20 * u.s, 2 * u.ms)
        assert not grid_of(frames[2]).nominal


@pytest.mark.parametrize("placeholder", [{"cdelt1": 1.0, "cdelt2": 1.0}, {"cdelt1": None, "cdelt2": None}])
def test_scale_fills_a_placeholder_and_keeps_the_rest(placeholder):
    found = grid(placeholder, scale=0.5 * u.arcsec / u.pix)
    assert apart(found, grid({})) < 1e-9
    assert (found.nominal, found.corrections) == (False, {"scale": [0.5, 0.5]})


def test_scale_is_never_ignored():
    assert grid({}, scale=0.504 * u.arcsec) == grid({})
    with pytest.raises(InputError, match=r"0\.5″ to a pixel.*0\.6″"):
        grid({}, scale=0.6 * u.arcsec)


@pytest.mark.parametrize(
    "name",
    [
        "gong_magnetogram",
        "hmi_cea_sharp_magnetogram",
        "hmi_sharp_magnetogram",
        "HinodeSOT",
        "mdi.fd_Ic.20101015_230100_TAI.data",
        "solo_L1_eui-fsi304-image_20201021T145510206_V03",
    ],
)
@pytest.mark.filterwarnings("ignore")  # sunpy's, about its own test headers
def test_real_headers_agree_with_sunpy_by_every_way_in(name, tmp_path):
    header = fits.Header.fromtextfile(get_test_filepath(f"{name}.header"))
    for key in ("BLANK", "BSCALE", "BZERO"):
        header.remove(key, ignore_missing=True)
    data = np.ones((header["NAXIS2"], header["NAXIS1"]), "f4")
    fits.writeto(tmp_path / "a.fits", data, header, output_verify="ignore")
    smap = sunpy.map.Map(tmp_path / "a.fits")
    x, y = np.array(data.shape[::-1]) / 2 + 3
    expected = sphere.coordinate_vectors(smap.wcs.pixel_to_world(x, y))
    for image in (smap, load_image(tmp_path / "a.fits"), NDCube(data, smap.wcs, meta=smap.meta)):
        found = as_frame(image).grid
        assert found.time.isclose(smap.reference_date, 1 * u.ms)
        assert sphere.separation(found.locate(x, y).vectors, expected) < 1e-4
        assert not found.nominal

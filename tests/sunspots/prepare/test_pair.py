"""Pairs as users bring them give the clean pair's result, or an error that says what to do."""

from concurrent.futures import ThreadPoolExecutor

import astropy.units as u
import dask.array
import numpy as np
import pytest
import sunpy.map
from hypothesis import given, settings
from hypothesis import strategies as st
from ndcube import NDCube
from regions import PixCoord

from sunpy_features import Flag, InputError, SunpyFeaturesWarning, classify_sunspot_groups, detect_sunspot_groups
from sunpy_features.core import load_image
from sunpy_features.core.geometry import sphere

SPOTS = (24, 14, 1.5, 1), (17, 16, 1, -1), (-35, -12, 1.2, -1), (-10, 25, 1.4, 1), (-8.4, 25, 1.2, -1)


@pytest.fixture(scope="module")
def maps(draw_spots):
    return draw_spots(*SPOTS)


@pytest.fixture(scope="module")
def clean(maps):
    groups = classify_sunspot_groups(*maps)
    assert groups.hale_class.tolist() == ["alpha", "beta-delta", "beta"]
    return groups


def assert_same(groups, clean, area=0.05):
    assert groups.hale_class.tolist() == clean.hale_class.tolist()
    assert sphere.separation(*map(sphere.coordinate_vectors, (groups.center, clean.center))).max() < 0.1
    np.testing.assert_allclose(groups.area.value, clean.area.value, rtol=area)


def edit(smap, data=None, **meta):
    header = {key: value for key, value in {**smap.meta, **meta}.items() if value is not None}
    return sunpy.map.Map(smap.data if data is None else data, header)


def fill(smap, where, value):
    data = smap.data.copy()
    data[where] = value
    return edit(smap, data)


def crop(smap, left, bottom, right, top):
    return smap.submap([left, bottom] * u.pix, top_right=[right, top] * u.pix)


def as_picture(smap, low, high):
    return edit(smap, np.nan_to_num(np.clip((smap.data - low) / (high - low), 0, 1) * 255).round().astype("u1"))


def eclipse(smap):
    return edit(smap, smap.data * np.clip((np.arange(1024)[:, None] - 150) / 120, 0.005, 1))


SPIKES = tuple(np.random.default_rng(0).integers(0, 1024, (2, 3000)))
FORMS = {
    "swapped": lambda c, m: (m, c),
    "tesla": lambda c, m: (c, edit(m, m.data / 1e4, bunit="T")),
    "maxwell": lambda c, m: (c, edit(m, bunit="Mx/cm^2")),
    "no units": lambda c, m: (edit(c, bunit=None), edit(m, bunit=None)),
    "cubes": lambda c, m: (NDCube(c.data, c.wcs), NDCube(m.data / 1e4, m.wcs, unit=u.T)),
    "rotated field": lambda c, m: (c, m.rotate(37 * u.deg, order=1)),
    "zero padded": lambda c, m: (edit(c, np.nan_to_num(c.data)).rotate(20 * u.deg, order=1, missing=0), m),
    "resampled": lambda c, m: (c.resample([1500, 1300] * u.pix), m),
    "binned field": lambda c, m: (c, m.superpixel([2, 2] * u.pix, func=np.mean)),
    "different crops": lambda c, m: (crop(c, 0, 300, 800, 800), crop(m, 150, 350, 1023, 1023)),
    "other radius": lambda c, m: (c, edit(m, rsun_ref=696e6)),
    "lost rows": lambda c, m: (fill(c, np.s_[[628, 715, 716]], 0), fill(m, np.s_[[412, 629]], np.nan)),
    "spikes": lambda c, m: (fill(c, SPIKES, 1e6), fill(m, SPIKES[::-1], 9e4)),
    "dead pixels": lambda c, m: (fill(c, SPIKES, 5e3), fill(m, SPIKES[::-1], np.inf)),
    "eclipse": lambda c, m: (eclipse(c), fill(m, np.s_[:200], np.random.default_rng(0).normal(0, 900, (200, 1024)))),
    "integers": lambda c, m: tuple(
        edit(x, np.nan_to_num(x.data, nan=-32768).astype(">i4"), blank=-32768) for x in (c, m)
    ),
    "dask": lambda c, m: tuple(edit(x, dask.array.from_array(x.data)) for x in (c, m)),
    "pictures": lambda c, m: (as_picture(c, 0, 65000), as_picture(m, -250, 250)),
    "uneven flat field": lambda c, m: (edit(c, c.data * np.linspace(0.75, 1.2, 1024)), m),
    "zeroed rows": lambda c, m: (c, fill(m, np.s_[[412, 413]], 0)),
    "small BLANK": lambda c, m: (c, edit(m, np.nan_to_num(m.data, nan=-999).astype("i2"), blank=-999)),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(maps, clean, form):
    groups = classify_sunspot_groups(*FORMS[form](*maps))
    assert_same(groups, clean)
    if form == "pictures":
        assert Flag.UNCALIBRATED | Flag.SATURATED_FIELD in groups[0].flags
    else:
        np.testing.assert_allclose(groups.negative_flux.value, clean.negative_flux.value, rtol=0.06)
        assert Flag.SATURATED_FIELD not in groups[0].flags


def test_old_mdi_roll(maps, clean, tmp_path):
    old = dict.fromkeys(["pc1_1", "pc1_2", "pc2_1", "pc2_2"]) | {"solar_p": 180}
    rolled = [edit(each, each.data[::-1, ::-1], **old) for each in maps]
    with pytest.warns(SunpyFeaturesWarning, match="load_image"):
        assert_same(classify_sunspot_groups(*rolled), clean)
    for index, each in enumerate(rolled):
        each.save(tmp_path / f"{index}.fits")
    loaded = [load_image(tmp_path / f"{index}.fits").rotate(order=1) for index in range(2)]
    assert_same(classify_sunspot_groups(*loaded), clean)
    turned = rolled[0].rotate(order=1)
    turned.meta["ctype1"] = "solar-x"
    with pytest.raises(InputError, match="north is unknown"):
        classify_sunspot_groups(turned, rolled[1])


def test_poor_quality_is_flagged(maps, clean):
    assert not clean.flagged().any()
    assert classify_sunspot_groups(eclipse(maps[0]), maps[1]).flagged("poor_quality").all()
    for quality, poor in ((0x400, False), (0x220, True)):
        groups = classify_sunspot_groups(edit(maps[0], instrume="HMI_FRONT2", quality=quality), maps[1])
        assert groups.flagged(Flag.POOR_QUALITY).tolist() == [poor] * 3


def test_zero_padding_of_the_field_is_missing_data(maps, clean):
    groups = classify_sunspot_groups(maps[0], fill(maps[1], np.s_[:, 660:], 0))
    assert groups.flagged("missing_pixels").tolist() == [False, False, True]
    np.testing.assert_allclose(groups.area.value, clean.area.value, rtol=0.02)


def test_hours_apart(maps, clean, draw_spots):
    later = maps[0].date + 4 * u.hour
    moved = [(lon + sphere.rotation_angle(lat, maps[0].date, later), lat, *rest) for lon, lat, *rest in SPOTS]
    assert_same(classify_sunspot_groups(maps[0], edit(draw_spots(*moved)[1], **{"date-obs": later.isot})), clean)


def test_submap_that_is_mostly_sunspot(maps, clean):
    x, y = clean[0].x.value, clean[0].y.value
    (group,) = classify_sunspot_groups(*(crop(each, x - 10, y - 11, x + 10, y + 11) for each in maps))
    assert group.hale_class == "alpha"
    assert group.area.value == pytest.approx(clean[0].area.value, rel=0.05)


@pytest.mark.parametrize("cut", [0, 1])
def test_group_cut_by_either_crop_is_flagged(maps, cut):
    pair = list(maps)
    pair[cut] = crop(maps[cut], 645, 500, 900, 800)
    (group,) = classify_sunspot_groups(*pair)
    assert group.flags & (Flag.FRAME_EDGE | Flag.MISSING_PIXELS)


@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(angle=st.floats(0, 360), scale=st.floats(0.8, 1.4))
def test_a_change_of_grid_moves_nothing(maps, clean, angle, scale):
    groups = classify_sunspot_groups(*(each.rotate(angle * u.deg, scale=scale, order=1) for each in maps))
    assert_same(groups, clean)
    for label, group in enumerate(groups, 1):
        y, x = np.nonzero(groups.segmentation.data == label)
        assert group.to_pixel().contains(PixCoord(x, y)).all()


def test_threads_agree_and_inputs_are_kept(maps, clean):
    single = [edit(each, each.data.astype("f4")) for each in maps]
    before = [(each.data.copy(), dict(each.meta)) for each in single]
    with ThreadPoolExecutor(3) as pool:
        assert all(found == clean for found in pool.map(lambda _: classify_sunspot_groups(*single), range(3)))
    for each, (data, meta) in zip(single, before, strict=True):
        np.testing.assert_array_equal(each.data, data)
        assert dict(each.meta) == meta


NOISE = np.random.default_rng(1).standard_normal((1024, 1024))
DOPPLER = np.linspace(-2000, 2000, 1024) + 300 * NOISE
REFUSED = {
    "Both maps are intensity": lambda c, m: (c, c),
    "Both maps are magnetograms": lambda c, m: (m, m),
    "is a Dopplergram": lambda c, m: (c, edit(m, DOPPLER, bunit="m/s")),
    "looks like a Dopplergram": lambda c, m: (c, edit(m, DOPPLER, bunit=None)),
    "ultraviolet": lambda c, m: (edit(c, wavelnth=171, waveunit="angstrom"), m),
    "varies too much": lambda c, m: (edit(c, np.exp(NOISE)), m),
    "maps are noise": lambda c, m: (edit(c, 1 + 0.12 * NOISE), edit(m, 500 * NOISE.T)),
    "48.0 h apart": lambda c, m: (c, edit(m, **{"date-obs": "2020-06-08T00:00:00"})),
    "viewpoints": lambda c, m: (c, edit(m, hgln_obs=40)),
    "don't overlap": lambda c, m: (crop(c, 200, 200, 400, 400), crop(m, 600, 600, 800, 800)),
    "far stronger": lambda c, m: (c, edit(m, 16 * m.data)),
    "bin it with": lambda c, m: (c.superpixel([2, 2] * u.pix), m.superpixel([2, 2] * u.pix)),
    "Set BUNIT": lambda c, m: (c, edit(m, m.data / 1e4, bunit=None)),
    "one sign only": lambda c, m: (c, edit(m, np.abs(m.data))),
    "constant": lambda c, m: (edit(c, np.ones((1024, 1024))), m),
    "no valid pixels": lambda c, m: (crop(c, 500, 500, 502, 502), m),
    "no date": lambda c, m: (edit(c, **{"date-obs": None}), m),
    "full size": lambda c, m: (c.resample([32, 32] * u.pix), m),
    "no WCS": lambda c, m: (c.data, m.data),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(maps, message):
    with pytest.raises(InputError, match=message):
        classify_sunspot_groups(*REFUSED[message](*maps))


@pytest.mark.parametrize("line", [np.s_[800, :], np.s_[:, 300]], ids=["row", "column"])
@pytest.mark.parametrize(("darkest", "run"), [(0.03, 50), (0, 20)])
def test_line_that_is_dim_and_not_lost_is_no_spot(maps, line, darkest, run):
    data = maps[0].data.copy()
    data[line] *= np.resize(np.repeat([darkest, 0.8], run), len(data))
    found, clean = (detect_sunspot_groups(each) for each in (sunpy.map.Map(data, maps[0].meta), maps[0]))
    assert found.area.value == pytest.approx(clean.area.value, rel=0.01)


@pytest.mark.parametrize("clip", [True, False])
def test_ripples_in_the_padding_of_a_rotated_cutout_are_no_eclipse(samples, clip):
    maps = [load_image(samples / f"hmi_ar11158_{kind}.fits") for kind in ("continuum", "magnetogram")]
    (group,) = classify_sunspot_groups(*(each.rotate(20 * u.deg, missing=0, clip=clip) for each in maps))
    assert (group.hale_class, group.flags) == ("beta-gamma-delta", Flag(0))

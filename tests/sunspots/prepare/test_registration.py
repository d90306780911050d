"""A pair's spots lie on its field, are put there, or the pair is refused."""

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from scipy import ndimage

from sunpy_features import Flag, InputError, classify_sunspot_groups
from sunpy_features.core import load_image
from sunpy_features.inputs.frame import as_frame
from sunpy_features.sunspots.prepare.pair import prepare_continuum, prepare_pair
from sunpy_features.sunspots.prepare.register import align_field

SPOTS = (24, 14, 1.5, 1), (17, 16, 1, -1), (-35, -12, 1.2, -1), (-10, 25, 1.4, 1)
DELTA = (45, 0, 2.2, -1), (47.2, 0, 0.8, 1)


@pytest.fixture(scope="module")
def maps(draw_spots):
    return draw_spots(*SPOTS)


def edit(smap, data=None, **meta):
    return sunpy.map.Map(smap.data if data is None else data, {**smap.meta, **meta})


@pytest.mark.parametrize(
    ("spots", "options"), [(SPOTS, {}), (SPOTS, {"clip": 250}), ([(55, 10, 2.5, 1)], {}), (DELTA, {"clip": 1400})]
)
@pytest.mark.parametrize("field", ["line-of-sight", "radial"])
def test_aligned_pair_stays_as_it_is(draw_spots, spots, options, field):
    light, magnetogram = draw_spots(*spots, radial=field == "radial", **options)
    pair = prepare_pair(light, magnetogram, field)
    np.testing.assert_array_equal(pair.field, magnetogram.data.astype("f4"))
    assert (pair.field_grid.corrections, pair.field_kind) == ({}, field)
    assert Flag.DOUBTFUL_REGISTRATION not in pair.flags


@pytest.mark.parametrize("shift", [(3, 0), (-2, 4), (0, -10)])
def test_offset_is_undone_and_recorded(maps, shift):
    light, field = maps
    by_header = edit(field, crpix1=field.meta["crpix1"] - shift[0], crpix2=field.meta["crpix2"] - shift[1])
    by_pixels = edit(field, np.roll(field.data, shift, axis=(1, 0)))
    for wrong in (by_header, by_pixels):
        pair = prepare_pair(light, wrong)
        np.testing.assert_array_equal(pair.field[200:800, 200:800], field.data[200:800, 200:800].astype("f4"))
        assert pair.field_grid.corrections["shift_arcsec"] == pytest.approx(-2 * np.array(shift), abs=1)
        assert Flag.DOUBTFUL_REGISTRATION not in pair.flags


def test_shift_that_rests_on_one_spot_is_flagged(draw_spots):
    light, field = draw_spots(SPOTS[0])
    groups = classify_sunspot_groups(light, edit(field, np.roll(field.data, 5, axis=0)), method="rules")
    assert groups.meta["inputs"]["magnetogram"]["corrections"]["shift_arcsec"] == pytest.approx([0, -10], abs=2)
    assert groups.flagged("doubtful_registration").tolist() == [True]


@pytest.mark.parametrize("seed", range(6))
def test_offset_in_a_clipped_cutout_is_undone_or_flagged(shared_data, seed):
    """A clipped field is strong well beyond its spot, so a spot that has slipped may still lie on it."""
    light, field = (
        load_image(shared_data / f"sunspots/hmi_pairs/hmi.20141002_120000.{kind}.fits")
        for kind in ("continuum", "magnetogram")
    )
    rng = np.random.default_rng(seed)
    corner = rng.choice(np.argwhere(light.data[200:800, 200:800] < 0.5))[::-1] + 200 - rng.integers(5, 25, size=2)
    maps = light, edit(field, np.roll(field.data, 5, axis=1))
    pair = prepare_pair(*(each.submap(corner * u.pix, top_right=(corner + 30) * u.pix) for each in maps))
    shift = pair.field_grid.corrections.get("shift_arcsec", [0, 0])
    assert Flag.DOUBTFUL_REGISTRATION in pair.flags or shift == pytest.approx([-10, 0], abs=3)


@pytest.mark.parametrize(
    "wrong", [{"cdelt1": 2.2, "cdelt2": 2.2}, {"pc1_1": -1, "pc2_2": -1}, {"crpix1": 470}], ids=["scale", "roll", "far"]
)
def test_twin_with_a_wrong_header_is_matched_pixel_for_pixel(maps, wrong):
    pair = prepare_pair(maps[0], edit(maps[1], **wrong))
    np.testing.assert_array_equal(pair.field, maps[1].data.astype("f4"))
    assert pair.field_grid.corrections["matched_pixel_for_pixel"]
    assert (Flag.NOMINAL_POSITION in pair.flags) == ("pc1_1" in wrong)  # no limb can tell which roll is right


def test_offset_reaches_the_catalogue(maps):
    light, field = (each.submap([300, 350] * u.pix, top_right=[800, 760] * u.pix) for each in maps)
    field = edit(field, crval1=field.meta["crval1"] + 12).superpixel([2, 2] * u.pix, func=np.mean)
    groups = classify_sunspot_groups(light, field, method="rules")
    assert groups.meta["inputs"]["magnetogram"]["corrections"]["shift_arcsec"] == pytest.approx([-12, 0], abs=2)
    assert groups.hale_class.tolist() == ["alpha", "beta"]


@pytest.mark.parametrize(
    "spoil", [np.flip, np.fliplr, lambda data: np.roll(data, 40, 0), lambda data: data / 1000], ids=range(4)
)
def test_spots_on_no_field(maps, spoil):
    with pytest.raises(InputError, match="no strong field"):
        prepare_pair(maps[0], edit(maps[1], spoil(maps[1].data)))


def test_planet_on_a_spotless_sun_is_no_reason_to_refuse(draw_spots):
    light, field = draw_spots()
    y, x = np.indices(light.data.shape)
    shadow = ndimage.gaussian_filter(np.where(np.hypot(x - 600, y - 700) < 15, 0.04, 1), 1)
    assert prepare_pair(edit(light, light.data * shadow), field).field_grid.corrections == {}


def test_transverse_component_with_no_name(draw_spots):
    light, field = draw_spots(*SPOTS, radial=True)
    westward = -np.gradient(ndimage.gaussian_filter(np.nan_to_num(field.data), 2), axis=1)
    with pytest.raises(InputError, match="transverse"):
        prepare_pair(light, edit(field, westward * 1500 / np.abs(westward).max()))


def test_transverse_component_toward_the_limb(draw_spots):
    light, field = draw_spots((48, 10, 2.5, 1), radial=True)
    northward = -np.gradient(ndimage.gaussian_filter(np.nan_to_num(field.data), 3), axis=0)
    transverse = edit(field, northward * 1500 / np.abs(northward).max())
    light, field, transverse = (
        each.submap([760, 500] * u.pix, top_right=[960, 700] * u.pix) for each in (light, field, transverse)
    )
    assert Flag.UNCALIBRATED in prepare_pair(light, transverse).flags
    assert Flag.UNCALIBRATED not in prepare_pair(light, field).flags
    with pytest.raises(InputError, match="transverse"):
        prepare_pair(light, transverse, "radial")


@pytest.mark.parametrize(("x", "y", "width"), [(206, 205, 40), (413, 118, 160), (388, 147, 80)])
def test_aligned_cutout_through_a_spot_stays_as_it_is(samples, x, y, width):
    light, field = (
        load_image(samples / f"hmi_ar11158_{kind}.fits").submap(
            [x, y] * u.pix, top_right=[x + width - 1, y + width - 1] * u.pix
        )
        for kind in ("continuum", "magnetogram")
    )
    assert prepare_pair(light, field).field_grid.corrections == {}


@pytest.mark.parametrize(("x", "y", "width"), [(200, 190, 80), (413, 118, 160), (388, 147, 80)])
def test_offset_in_a_cutout_through_a_spot(samples, x, y, width):
    light, field = (load_image(samples / f"hmi_ar11158_{kind}.fits") for kind in ("continuum", "magnetogram"))
    field = edit(field, np.roll(field.data, (12, -16), axis=(1, 0)))
    cut = [each.submap([x, y] * u.pix, top_right=[x + width - 1, y + width - 1] * u.pix) for each in (light, field)]
    assert prepare_pair(*cut).field_grid.corrections["shift_arcsec"] == pytest.approx([-6, 8], abs=2)


def test_roll_that_both_maps_share_shows_as_spots_near_a_pole(draw_spots):
    maps = draw_spots((58, 10, 2, 1), (-10, 15, 1.5, -1))
    assert Flag.NOMINAL_POSITION not in prepare_pair(*maps).flags
    assert Flag.NOMINAL_POSITION in prepare_pair(*(edit(each, np.rot90(each.data)) for each in maps)).flags


def test_field_kind(maps, samples):
    assert prepare_pair(*maps).field_kind == "line-of-sight"
    assert prepare_continuum(maps[0]).field is None
    light, br, los = (samples / f"hmi_ar11158_{name}.fits" for name in ("continuum", "br", "magnetogram"))
    kinds = [prepare_pair(light, each).field_kind for each in (br, los, sunpy.map.Map(br))]
    assert kinds == ["radial", "line-of-sight", None]
    assert prepare_pair(light, br, "line-of-sight").field_kind == "line-of-sight"
    with pytest.raises(InputError, match="Choose"):
        prepare_pair(*maps, "vertical")


@pytest.mark.parametrize("day", ["20141002_120000", "20141011_120000", "20141022_120000"])
def test_real_pairs(shared_data, day):
    """The second has one large spot near the limb, whose line-of-sight field lies well off its centre."""
    light, field = (
        load_image(shared_data / f"sunspots/hmi_pairs/hmi.{day}.{kind}.fits") for kind in ("continuum", "magnetogram")
    )
    aligned = prepare_pair(light, field)
    assert aligned.field_grid.corrections == {}
    shifted = prepare_pair(light, edit(field, crpix1=field.meta["crpix1"] + 5))
    np.testing.assert_array_equal(shifted.field, aligned.field)


def test_fine_magnetogram_half_a_pixel_out_keeps_all_its_pixels(maps):
    light = edit(maps[0], maps[0].data[:64, :64], cdelt1=0.5, cdelt2=0.5, crpix1=32, crpix2=32, crota2=0)
    numbers = np.arange(70 * 70, dtype="f4").reshape(70, 70)
    aligned = align_field(as_frame(edit(light, numbers, crpix1=34.5, crpix2=34.5)), as_frame(light).grid)
    assert len(np.unique(aligned)) == aligned.size

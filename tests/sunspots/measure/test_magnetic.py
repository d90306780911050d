"""The magnetic measurements, on drawn spots whose answers can be worked out by hand, and against JSOC's."""

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.coordinates import SkyCoord

import sunpy_features as sf
from sunpy_features import InputError, classify_sunspot_groups, detect_sunspot_groups
from sunpy_features.core import load_image
from sunpy_features.core.geometry import sphere
from sunpy_features.core.images import block_means
from sunpy_features.inputs.frame import as_frame, grid_of
from sunpy_features.sunspots.measure.field_map import FieldMap
from sunpy_features.sunspots.measure.inversion_lines import schrijver_r
from sunpy_features.sunspots.measure.polarity import find_poles
from sunpy_features.sunspots.measure.spots import find_spots
from sunpy_features.sunspots.prepare.pair import prepare_pair
from sunpy_features.sunspots.prepare.resolution import search_factor

TOUCHING = (0, 0, 2, 1), (3, 0, 2, -1)


def rules(maps, **options):
    return classify_sunspot_groups(*maps, method="rules", **options)


def with_plage(maps, *patches):
    """Add vertical field with no spot: each patch is (lon, lat, radius in degrees, gauss)."""
    light, field = maps
    grid, data = grid_of(field), field.data.copy()
    for lon, lat, radius, gauss in patches:
        x, y = np.rint(grid.to_pixels(sphere.to_vectors(lon, lat))).astype(int)
        rows, columns = np.mgrid[y - 40 : y + 40, x - 40 : x + 40]
        surface = grid.locate(columns, rows)
        data[rows, columns] += (
            gauss * surface.mu * (sphere.separation(surface.vectors, sphere.to_vectors(lon, lat)) < radius)
        )
    return light, sunpy.map.Map(data, field.meta)


def flux_of(radius, gauss):
    return np.pi * (np.radians(radius) * 6.957e10) ** 2 * gauss


@pytest.mark.parametrize("lon", [0, 50])
def test_the_following_plage_counts_and_gives_the_tilt(draw_spots, lon):
    spot = draw_spots((lon, 14, 1, 1))
    (bare,), (group,) = rules(spot), rules(with_plage(spot, (lon - 5, 16, 1.5, -200), (lon - 25, 14, 2, 200)))
    assert (group.radial_flux - bare.radial_flux).value == pytest.approx(flux_of(1.5, 200), rel=0.05)
    assert group.positive_flux.value == pytest.approx(bare.positive_flux.value, rel=0.01)  # not the distant plage
    assert group.unsigned_flux == group.positive_flux - group.negative_flux
    assert np.isnan(bare.tilt)
    assert group.tilt.value == pytest.approx(np.degrees(np.arctan2(2, 5 * np.cos(np.radians(15)))), abs=1.5)
    assert group.leading_polarity == 1


def test_noise_near_the_limb_gives_no_axis(draw_spots):
    light, field = draw_spots((68, 7, 0.5, 1))
    noise = 27 * np.random.default_rng(1).standard_normal(field.data.shape)  # MDI's, in one minute
    (group,) = rules((light, sunpy.map.Map(field.data + noise, field.meta)))
    assert group.leading_polarity == 1
    assert np.isnan(group.tilt)


@pytest.mark.parametrize("place", [(-4, 16), (-5.5, 17), (3, 13)])
def test_a_faint_pore_moves_nothing_much(draw_spots, place):
    plage = (-4.5, 16, 2, -150), (0.5, 14, 2.5, 100)
    before = rules(with_plage(draw_spots((0, 14, 1, 1)), *plage))[0]
    groups = rules(with_plage(draw_spots((0, 14, 1, 1), (*place, 0.09, np.sign(place[0]))), *plage), threshold=0.001)
    assert len(groups.spots) == 2
    after = groups[int(groups.area.argmax())]
    assert after.unsigned_flux.value == pytest.approx(before.unsigned_flux.value, rel=0.1)
    assert after.tilt.value == pytest.approx(before.tilt.value, abs=2)
    assert after.length.value == pytest.approx(before.length.value, abs=0.8)


def test_a_crop_through_the_plage_is_flagged(draw_spots):
    maps = with_plage(draw_spots((0, 0, 1, 1)), (-5, 0, 1.5, -400))
    for left, is_cut in ((430, False), (470, True)):
        (group,) = rules(each.submap([left, 430] * u.pix, top_right=[600, 600] * u.pix) for each in maps)
        assert ("frame_edge" in group.flags) == is_cut


def test_neighbours_share_no_flux(draw_spots):
    maps = with_plage(draw_spots((0, 5, 1, 1), (-4, 5, 1, -1), (0, 14, 1, 1), (-4, 14, 1, -1)), (-2, 9.5, 3, 150))
    groups = rules(maps)
    assert len(groups) == 2
    labels, grid = groups.magnetic_segmentation.data, groups.grid
    for label, group in enumerate(groups, 1):
        y, x = np.nonzero((labels == label) & (np.abs(maps[1].data) > 50))
        flux = np.abs(maps[1].data[y, x]) @ grid.pixel_area(x, y, grid.locate(x, y)) * 1e10
        assert group.unsigned_flux.value == pytest.approx(flux, rel=0.01)
    assert np.all(labels[groups.segmentation.data > 0] == groups.segmentation.data[groups.segmentation.data > 0])


@pytest.mark.parametrize("lon", [0, 55])
def test_inversion_line_and_its_gradient(draw_spots, lon):
    light, field = draw_spots((lon, 0, 1, 1), radial=True)
    grid = grid_of(field)
    west, lat = sphere.to_lonlat(grid.locate(*np.meshgrid(np.arange(1024), np.arange(1024))).vectors)
    # A straight line, aslant and 5° long, across which the field changes by 2,000 G in a degree. Its ends fade.
    across, along = (west - lon - 4 + lat) / np.sqrt(2), (west - lon - 4 - lat) / np.sqrt(2)
    ramp = np.clip(2000 * across, -800, 800) * (np.abs(across) < 0.8) * np.clip(2.5 - np.abs(along), 0, 1)
    (group,) = rules((light, sunpy.map.Map(field.data + ramp, field.meta)), field="radial")
    line = max(group.inversion_lines, key=len)
    assert isinstance(line, SkyCoord)
    assert np.median(np.abs(line.lon.deg - lon - 4 + line.lat.deg)) < 0.03
    assert group.pil_length.to_value(u.Mm) == pytest.approx(4.8 * 12.14, rel=0.15)  # its ends are too weak to count
    assert group.weighted_pil_length.to_value(u.G) == pytest.approx(4 * 2000, rel=0.1)


def test_delta_pair_lies_where_the_umbrae_face_each_other(draw_spots):
    (group,) = rules(draw_spots(*TOUCHING))
    (pair,) = group.delta_pairs
    assert (pair["lon"].value, pair["lat"].value) == pytest.approx((1.5, 0), abs=0.15)


def test_umbrae_across_quiet_sun_are_no_delta_pair(draw_spots):
    light, field = draw_spots((0, 0, 0.8, 1), (2.3, 0, 0.8, -1))
    grid, data = grid_of(light), light.data.copy()
    x, y = np.rint(grid.to_pixels(sphere.to_vectors(0, 0))).astype(int)
    # A horseshoe of penumbra joins the two spots, well to the north of the gap between them.
    for rows, columns in (
        np.s_[y + 4 : y + 18, x - 2 : x + 2],
        np.s_[y + 4 : y + 18, x + 17 : x + 21],
        np.s_[y + 14 : y + 18, x : x + 20],
    ):
        data[rows, columns] = 0.78 * data[y + 40, x]
    (group,) = rules((sunpy.map.Map(data, light.meta), field))
    assert len(set(group.spots["penumbra"])) == 1
    assert len(group.delta_pairs) == 0


@pytest.mark.parametrize("kind", ["radial", None])
@pytest.mark.parametrize("lon", [45, 60, 70])
def test_a_strong_umbra_on_the_limb_side_keeps_its_sign(draw_spots, kind, lon):
    pair = prepare_pair(*draw_spots((lon, 0, 2.2, -1), (lon + 2.2, 0, 0.8, 1), radial=True, clip=1400))
    poles = find_poles(find_spots(pair), pair.grid, kind)
    strong = np.abs(poles.field) > 800
    assert sorted(poles.polarity[strong]) == [-1, 1]
    assert np.array_equal(poles.polarity[strong], np.sign(poles.field[strong]))


def test_flux_follows_jsocs_and_is_nan_for_an_unknown_component(read_map, samples):
    names = [f"samples/hmi_ar11158_{kind}.fits" for kind in ("continuum", "br")]
    light, field = (load_image(samples / name.removeprefix("samples/")) for name in names)
    (group,) = groups = rules((light, field))
    assert groups.meta["field"] == "radial"
    assert group.radial_flux.value == pytest.approx(field.meta["usflux"], rel=0.1)
    assert 2000 * u.G < group.peak_field < 3200 * u.G
    assert group.harpnum == 377
    (unknown,) = rules(map(read_map, names))
    assert np.isnan(unknown.radial_flux)
    assert unknown.unsigned_flux.value == pytest.approx(group.unsigned_flux.value, rel=0.01)


@pytest.mark.parametrize("harp", [1447, 1449, 1455])
def test_r_follows_jsocs(shared_data, harp):
    sharp = load_image(next(shared_data.glob(f"sunspots/sharp_magnetograms/*.{harp}.*")))
    gauss, grid = as_frame(sharp)
    field = FieldMap(block_means(gauss, search_factor(grid)), grid, "line-of-sight")
    r_value = schrijver_r(field, field.magnetised().vectors, lambda vectors: np.ones(len(vectors), dtype=bool))
    assert r_value == pytest.approx(sharp.meta["r_value"], abs=0.3)


def test_masks_and_lines_survive_slicing_saving_and_rotation(draw_spots, tmp_path):
    groups = rules(draw_spots((-30, 10, 1, 1), *TOUCHING))
    groups[::-1].write(tmp_path / "groups.asdf")
    saved = sf.read(tmp_path / "groups.asdf")
    assert np.array_equal(saved.mcintosh_probabilities[::-1], groups.mcintosh_probabilities)
    assert sum(saved[0].mcintosh_probabilities.values()) == pytest.approx(1)
    assert [len(lines) > 0 for lines in saved.inversion_lines] == [True, False]
    mask = saved[:1].spot_mask.data
    assert np.sum(mask == 2) / np.sum(mask > 0) == pytest.approx(
        float(groups[1].umbral_area / groups[1].area), rel=0.02
    )
    later = saved[0].rotate_to("2020-06-07")
    assert later.inversion_lines[0].lon.deg.mean() == pytest.approx(1.5 + 13.4, abs=0.3)
    assert later.magnetic_footprint[0].obstime == later.center.obstime


def test_white_light_gives_the_same_spots_and_no_magnetic_column(draw_spots):
    maps = draw_spots((4, 14, 1.2, 1), (-3, 16, 1, -1), (40, -10, 1, 1))
    groups, both = detect_sunspot_groups(maps[0]), rules(maps)
    assert u.allclose(groups.area, both.area, rtol=0.02)
    assert [name[0] for name in groups.mcintosh] == ["D", "H"]
    assert not {"hale_class", "unsigned_flux", "tilt", "p_alpha"} & set(groups.to_table().colnames)
    assert groups[0].mcintosh in repr(groups)
    assert groups[0].explain().startswith(groups[0].mcintosh)
    with pytest.raises(InputError, match="without a magnetogram"):
        groups[0].inversion_lines  # noqa: B018
    with pytest.raises(InputError, match="magnet"):
        detect_sunspot_groups(maps[1])


def test_inversion_lines_are_the_same_in_a_reversed_field(samples):
    light, field = (load_image(samples / f"mdi_20020331_{kind}.fits") for kind in ("continuum", "magnetogram"))
    one, other = (rules((light, sunpy.map.Map(sign * field.data, field.meta))) for sign in (1, -1))
    assert one.pil_length.max() > 50 * u.Mm
    for name in ("pil_length", "weighted_pil_length"):
        assert u.allclose(one.columns[name], other.columns[name], rtol=1e-3)

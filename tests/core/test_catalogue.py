import pickle

import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
import pytest
import sunpy.map
from astropy.coordinates import SkyCoord
from astropy.table import QTable, vstack
from ndcube import NDCube
from regions import CirclePixelRegion, PixCoord, PolygonPixelRegion, PolygonSkyRegion, Regions
from scipy import ndimage
from sunpy.coordinates import HeliographicStonyhurst, propagate_with_solar_surface
from sunpy.map.header_helper import make_heliographic_header

from sunpy_features import Flag, InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.outline import trace_pixels
from tests.helpers import footprints_of


@pytest.fixture(scope="module")
def smap(make_map):
    return make_map(roll=30)


@pytest.fixture(scope="module")
def found(make_catalogue, smap):
    return make_catalogue(smap)


def test_indexing(found):
    assert [region.id for region in found] == [1, 2, 3]
    assert found[-1].id == 3
    assert found[::-1].id.tolist() == [3, 2, 1]
    assert found[found.area == found.area.max()].id.tolist() == [1]
    assert len(found[[]]) == 0
    assert found[1:].segmentation.data[130, 60] == 1
    with pytest.raises(IndexError):
        found[3]
    with pytest.raises(AttributeError, match="colour"):
        _ = found[0].colour


def test_region_is_a_heliographic_polygon(found, smap):
    region = found[1]
    assert isinstance(region, PolygonSkyRegion)
    assert isinstance(region.vertices.frame, HeliographicStonyhurst)
    assert region.vertices.obstime == smap.reference_date
    assert region.vertices.rsun == smap.rsun_meters
    assert region.copy() == region
    assert region != found[0]
    assert region.to_carrington().vertices.frame.name == "heliographic_carrington"
    expected = smap.wcs.pixel_to_world(region.x.value, region.y.value).transform_to(region.carrington.frame)
    assert abs(region.carrington.lon - expected.lon) < 1e-5 * u.deg
    assert "image" in region.to_carrington().serialize("ds9").splitlines()


def test_outlines_hold_exactly_their_own_pixels(found, smap):
    y, x = np.indices(smap.data.shape)
    labels = found.segmentation.data
    on_sun = found.contains(smap.wcs.pixel_to_world(x, y))
    for label, region in enumerate(found, 1):
        np.testing.assert_array_equal(region.to_pixel(smap.wcs).contains(PixCoord(x, y)), labels == label)
        np.testing.assert_array_equal(on_sun[label - 1], labels == label)


@pytest.mark.parametrize("seed", range(3))
def test_ragged_features_are_outlined_with_their_holes_filled(seed):
    labels = ndimage.label(np.random.default_rng(seed).random((60, 60)) < 0.38, np.ones((3, 3)))[0]
    y, x = np.indices(labels.shape)
    for label, ring in enumerate(trace_pixels(footprints_of(labels)), 1):
        inside = PolygonPixelRegion(PixCoord(*ring.T)).contains(PixCoord(x, y))
        np.testing.assert_array_equal(inside, ndimage.binary_fill_holes(labels == label))


def test_far_side_is_not_inside(found, make_map):
    region = found[0]
    behind = SkyCoord(180 * u.deg - region.lon, -region.lat, frame=HeliographicStonyhurst, obstime=found.time)
    assert region.contains(region.center)
    assert not region.contains(behind)
    with pytest.raises(InputError, match="far side"):
        region.to_pixel(make_map(observer_lon=180).wcs)
    assert len(found.to_pixel(make_map(observer_lon=-85))) == 2


def test_rotation_agrees_with_sunpy(found):
    moved = found.rotate_to("2020-03-08")
    with propagate_with_solar_surface():
        expected = found.center.transform_to(HeliographicStonyhurst(obstime="2020-03-08"))
    assert sphere.separation(*map(sphere.coordinate_vectors, (moved.center, expected))).max() < 1e-4
    assert moved[0].vertices.obstime == moved.time
    assert found[0].rotate_to("2020-03-08") == moved[0]


def test_region_follows_the_sun_to_another_time(found, make_map):
    later = make_map(time="2020-03-07T12:00")
    moved = found[0].rotate_to(later.date)
    assert found[0].contains(moved.center)
    assert found[0].to_pixel(later.wcs).contains(PixCoord(*later.wcs.world_to_pixel(moved.center)))


def test_cutout(found, smap):
    assert found[0].cutout(smap).data.shape == (19, 19)
    assert found[0].cutout(smap, margin=36 * u.Mm).data.shape > (25, 25)
    with pytest.raises(InputError, match="outside"):
        found[0].cutout(smap.submap([0, 0] * u.pix, top_right=[20, 20] * u.pix))


def test_cubes_can_be_drawn_on_and_cut(found, smap):
    cube = NDCube(smap.data, smap.wcs)[10:, 20:]
    np.testing.assert_array_equal(found[0].cutout(cube).data, found[0].cutout(smap).data)
    assert found.plot(cube.plot()).get_paths()[0].contains_point((80, 90))
    plt.close("all")


def test_outline_across_a_seam_stays_whole(found, smap):
    areas = []
    for shift in (0, 180):
        middle = found[0].carrington.lon + shift * u.deg
        header = make_heliographic_header(
            smap.date, smap.observer_coordinate, (180, 360), frame="carrington", map_center_longitude=middle
        )
        areas.append(found[0].to_pixel(sunpy.map.Map(np.zeros((180, 360)), header)).area)
    assert areas[1] == pytest.approx(areas[0])


def test_rotation_is_not_followed_for_years(found, make_map):
    later = make_map(time="2022-03-05")
    assert not found[0].contains(found[0].rotate_to(later.date).center)
    with pytest.raises(InputError, match="over 60 d"):
        found[0].cutout(later)


def test_flags(make_catalogue, make_map):
    smap = make_map().submap([60, 0] * u.pix, top_right=[199, 199] * u.pix)
    smap.data[100, 45] = np.nan
    found = make_catalogue(smap, [(100, 40, 5), (70, 1, 4), (100, 127, 2), (130, 40, 3)])
    assert [region.flags for region in found] == [Flag.MISSING_PIXELS, Flag.FRAME_EDGE, Flag.NEAR_LIMB, 0]
    assert found.to_table()["flags"].tolist() == ["missing_pixels", "frame_edge", "near_limb", ""]
    assert found[found.flagged("near_limb", Flag.FRAME_EDGE)].id.tolist() == [2, 3]
    with pytest.raises(InputError, match="Choose from near_limb, "):
        found.flagged("nearlimb")


def test_segmentation_keeps_the_wcs(found, smap):
    assert found.segmentation.wcs.wcs.compare(smap.wcs.wcs)


def test_displays(found, make_catalogue):
    for owner in (found, found[0]):
        with pytest.raises(AttributeError, match=r"no 'aera'\. Its columns are: id, .*area"):
            _ = owner.aera
    assert repr(found).startswith("3 regions, <b>, 2020-03-05 12:00:00")
    assert "<b>" not in found._repr_html_()
    assert repr(found[0]).startswith("<Region id=1, lon=")
    bare = make_catalogue(np.zeros((200, 200)), scale=0.03 * u.arcsec)
    assert "not real positions" in repr(bare)
    assert Flag.NOMINAL_POSITION in bare[0].flags
    assert bare.to_table()["time"].mask.all()
    assert len(bare.figure().axes[0].collections[0].get_paths()) == 3


def test_plot_on_another_map(found, make_map):
    other = make_map(size=100)
    ax = plt.figure().add_subplot(projection=other)
    other.plot(axes=ax)
    drawn = found.plot(ax, color="red").get_paths()[0]
    assert drawn.contains_point(other.wcs.world_to_pixel(found[0].center))
    found.peek()
    assert plt.gca().get_title().startswith("3 features")
    plt.close("all")


def test_empty_catalogue_does_everything(make_catalogue, smap, found):
    empty = make_catalogue(smap, [])
    assert list(empty) == []
    assert empty.to_table().colnames == found.to_table().colnames
    assert empty.rotate_to("2020-03-08").center.shape == (0,)
    assert empty.contains(found.center).shape == (0, 3)
    assert not empty.segmentation.data.any()
    assert repr(empty).startswith("0 ")
    assert len(empty.to_pixel()) == 0
    assert empty.figure().axes


def test_pickle(found):
    assert pickle.loads(pickle.dumps(found)) == found
    assert pickle.loads(pickle.dumps(found[1])) == found[1]
    assert found != found[:2]


@pytest.mark.parametrize(
    ("kind", "margin", "pixels"),
    [("disc", 21 * u.arcsec, 2), ("disc", 3 * u.pix, 3), ("disc", 5 * u.deg, 8), ("chart", 1 * u.deg, 5)],
)
def test_cutout_margins(make_map, make_catalogue, kind, margin, pixels):
    # The disc has 10.5″, or 0.62°, to a pixel, and the chart 0.2°.
    image = make_map(kind=kind)
    region = make_catalogue(image)[0]
    assert region.cutout(image, margin=margin).data.shape[0] == pytest.approx(19 + 2 * pixels, abs=2)
    with pytest.raises(InputError, match="have a unit"):
        region.cutout(image, margin=5)


def test_labels_and_ids_lead_to_rows_after_slicing(found):
    part = found[[2, 1]]
    y, x = 130, 60
    assert part.by_label(part.segmentation.data[y, x]) == found[1]
    assert part.by_id(found.segmentation.data[y, x]) == found[1]
    assert (part.by_label([1]).id.tolist(), part.by_id([2, 3]).id.tolist()) == ([3], [2, 3])
    with pytest.raises(KeyError, match="background"):
        part.by_label(0)
    with pytest.raises(KeyError, match="the id 1"):
        part.by_id(1)


def test_added_columns(found):
    seen = found.time + [1, 2, 3] * u.s
    mine = found.with_columns(field=[1 * u.G, 2 * u.G, 3 * u.kG], note="ok", seen=seen)
    assert "field" not in found.columns
    assert (mine[::-1].field[0], mine[1].note, mine[1:].seen[0]) == (3000 * u.G, "ok", seen[1])
    assert "3000" in repr(mine)
    assert "note=ok" in repr(mine[0])
    again = mine.with_columns(field=np.ma.masked_equal([1, 0, 1], 0))
    np.testing.assert_array_equal(again.field, [1, np.nan, 1])
    for name in ("area", "center", "time", "vertices", "track"):
        with pytest.raises(InputError, match="own use"):
            found.with_columns(**{name: 1})
    for values, message in (([1, 2], "Give 3 values"), ([None] * 3, "holds object")):
        with pytest.raises(InputError, match=message):
            found.with_columns(odd=values)


def test_selections_add_up_with_their_tables(found, make_catalogue, make_map):
    parts = QTable({"id": [1, 2, 2, 3], "size": [1, 2, 3, 4] * u.km, "pair": np.arange(8).reshape(4, 2)})
    whole = found.replace(tables={"parts": parts})
    assert whole[:2] + whole[1:] == whole
    assert whole[:0] + whole == whole
    np.testing.assert_array_equal((whole[:1] + whole[2:].with_columns(mine=5)).mine, [np.nan, 5])
    with pytest.raises(InputError, match="concatenate"):
        found + make_catalogue(make_map(time="2020-03-06"))


def test_stacked_tables_keep_their_frames(found):
    catalogues = [found, found[:0].rotate_to("2020-03-06"), found[:1].rotate_to("2020-03-07")]
    table = vstack([QTable(each) for each in catalogues], metadata_conflicts="silent")
    assert [time[8:10] for time in table["time"].isot] == ["05", "05", "05", "07"]
    assert [time[8:10] for time in table[:1].meta["frames"]] == ["05", "06", "07"]
    assert table.meta["row_counts"] == [3, 0, 1]


def test_the_tables_carrington_longitudes_are_sunpys(found):
    for catalogue in (found, found.rotate_to("2020-03-20")):
        assert u.allclose(catalogue.to_table()["carrington_lon"], catalogue.carrington.lon, rtol=0, atol=1e-4 * u.deg)


def test_covers_takes_in_the_outline_and_follows_the_sun(found):
    region = found[1]
    assert region.covers(region.vertices).all()
    assert region.covers(region.rotate_to(found.time + 2 * u.day).center)
    assert found[0].covers(found.center).tolist() == [True, False, False]


def test_compound_regions(found, smap):
    assert (found[0] | found[1]).contains(found.center, smap.wcs).tolist() == [True, True, False]
    assert (found[0] ^ found[1]).covers(found.center, smap.wcs).tolist() == [True, True, False]
    assert not (found[0] & found[1]).to_pixel(smap.wcs).contains(PixCoord(100, 100))


def test_every_inherited_method_is_accounted_for(found, tmp_path):
    """A method that a later release of regions adds must be tried on the Sun, and then listed here."""
    inherited = {name for name in dir(PolygonSkyRegion) if name[0] != "_" and name not in vars(type(found[0]))}
    assert inherited <= {"intersection", "symmetric_difference", "union", "meta", "visual"}
    region = found[1]
    for name in region.get_formats()["Format"]:
        path = tmp_path / f"a.{name}"
        region.write(path, format=name)
        assert Regions.read(path, format=name)[0].area == pytest.approx(region.to_pixel().area)
    for refused in (
        region.to_spherical_sky,
        lambda: region.serialize("crtf"),
        lambda: region.write(tmp_path / "a.crtf"),
    ):
        with pytest.raises(InputError, match=r"to_spherical_sky|CRTF"):
            refused()


def test_a_list_of_regions_is_written_in_pixels(found, tmp_path):
    circle = CirclePixelRegion(PixCoord(3, 4), 2)
    listed, areas = Regions([*found, circle]), [each.area for each in (*found.to_pixel(), circle)]
    assert [each.area for each in Regions.parse(listed.serialize("ds9"), "ds9")] == pytest.approx(areas)
    assert len(listed.serialize("fits")) == len(areas)
    listed.write(str(tmp_path / "a.reg"))
    assert [each.area for each in Regions.read(tmp_path / "a.reg")] == pytest.approx(areas)
    with pytest.raises(InputError, match="CRTF"):
        listed.serialize("crtf")
    elsewhere = found.replace(grid=found.grid.rescaled(2))
    with pytest.raises(InputError, match="several"):
        Regions([found[0], elsewhere[1]]).serialize("ds9")


def test_an_array_is_cut_on_the_regions_own_grid(found, smap):
    np.testing.assert_array_equal(found[1].cutout(smap.data), found[1].cutout(smap).data)
    with pytest.raises(InputError, match="shape"):
        found[1].cutout(smap.data[1:])


def test_neighbouring_small_regions_differ(make_catalogue):
    small = make_catalogue(np.zeros((50, 50)), [(20, 20, 2), (20, 25, 2)], scale=0.01 * u.arcsec)
    assert small[0] != small[1]

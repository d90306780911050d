import runpy
import weakref
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.modeling import models
from astropy.wcs import WCS
from matplotlib.figure import Figure
from ndcube import NDCube
from scipy import ndimage

from sunpy_features import InputError, SunpyFeaturesWarning, detect_mbps, read, track_mbps
from sunpy_features.mbp import simulate_granulation, step_velocities
from sunpy_features.mbp.simulate.granulation import smooth_noise

SCALE = 0.034 * u.arcsec / u.pix


def track(frames, **options):
    return track_mbps(frames, method="laplacian", **options)


@pytest.fixture(scope="module")
def maps():
    return simulate_granulation((192, 192), frames=5, seed=3).maps


@pytest.fixture(scope="module")
def tracks(maps):
    return track(maps)


def assert_same_motion(ours, theirs, tolerance=1e-3):
    assert ours.frames.tolist() == theirs.frames.tolist()
    assert u.allclose(ours.lifetime, theirs.lifetime, atol=1 * u.ms)
    assert u.allclose(ours.speed, theirs.speed, atol=tolerance * u.km / u.s, equal_nan=True)


def test_the_harder_simulation_is_tracked_truly():
    benchmark = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "tracking.py")
    series = simulate_granulation((224, 224), frames=24, n_points=20, interacting=True, seeing=1, seed=7)
    tracks = track(series.maps)
    counts = benchmark["count_links"](tracks, series)
    assert counts["possible links"] > 150
    assert counts["right links"] >= 0.97 * counts["links"]
    assert counts["possible links made"] >= 0.97 * counts["possible links"]
    assert set(series.bad_frames) == {4} <= set(tracks.meta["bad_seeing_frames"])
    assert len(tracks.meta["bad_seeing_frames"]) <= 3  # The softest of the usual frames may be listed too.
    measured, true = benchmark["measured_statistics"](tracks), benchmark["true_statistics"](series, 15)
    for name in ("speed", "speed column", "index"):
        assert measured[name] == pytest.approx(true[name], rel=0.1)


def scenes(*offsets):
    """Still granulation with a dark patch, on which each frame has points at the given columns from the middle."""
    y, x = np.indices((200, 200)) - 100
    patch = np.exp(-(((x / 22) ** 2 + (y / 10) ** 2) ** 2))
    ground = simulate_granulation((200, 200), n_points=0).maps[0].data * (1 - patch) + 0.8 * patch
    return [ground + 0.8 * np.max([np.exp(-((x - at) ** 2 + y**2) / 8) for at in places], axis=0) for places in offsets]


APART, JOINED = [-14, -1, 12], [-14, 3, 7]


def track_scenes(*offsets, **options):
    return track(np.array(scenes(*offsets)), scale=SCALE, cadence=15 * u.s, **options)


@pytest.mark.parametrize("kind", ["merge", "split"])
def test_points_that_merge_or_split_are_not_isolated(kind):
    offsets = [APART, APART, APART, [-14, 1, 10], JOINED, JOINED, JOINED, JOINED]
    tracks = track_scenes(*(offsets if kind == "merge" else offsets[::-1]))
    assert tracks.events["kind"].tolist() == [kind]
    assert len(tracks) == 3
    assert [point.history["x"].value.mean() < 92 for point in tracks] == tracks.isolated.tolist()


def test_a_merge_or_split_must_last():
    near = [-14, 1, 10]
    touching = track_scenes(near, near, near, JOINED, near, near, near)
    assert len(touching.events) == 0
    assert touching.lifetime.to_value(u.s).tolist() == [90] * 3
    assert np.all(touching.speed < 0.1 * u.km / u.s)  # the jump of the blend's centre is no motion
    parting = track_scenes(JOINED, JOINED, JOINED, near, JOINED, JOINED, JOINED)
    assert len(parting.events) == 0
    assert parting.lifetime.to_value(u.s).tolist() == [90] * 2


def test_flicker_is_bridged_up_to_max_gap():
    both, one = [-12, 12], [-12]
    offsets = both, both, one, one, one, both, both
    assert sorted(track_scenes(*offsets).frames) == [4, 7]
    for max_gap in (45, 0) * u.s:
        cut = track_scenes(*offsets, max_gap=max_gap)
        assert sorted(zip(cut.frames, cut.birth_seen, cut.death_seen, strict=True)) == [
            (2, False, True),
            (2, True, False),
            (7, False, False),
        ]


def test_a_lone_sighting_that_both_neighbours_deny_is_no_track():
    tracks = track_scenes([-12], [-12, 12], [-12])
    assert (len(tracks), len(tracks.catalogues[1])) == (1, 2)


def test_a_marginal_feature_needs_to_be_seen_in_most_frames():
    offsets = [[-12, 12] if frame in (2, 7) else [-12] for frame in range(10)]
    found = [detect_mbps(image, scale=SCALE, method="laplacian") for image in scenes(*offsets)]
    for score, frames in ((0.6, [10]), (0.9, [10, 2])):
        scored = [
            each.replace(columns=each.columns | {"score": np.full(len(each), score)}, meta={"threshold": 0.5})
            for each in found
        ]
        assert track_mbps(scored, cadence=15 * u.s).frames.tolist() == frames


def test_each_frame_keeps_its_density(maps, tracks):
    assert tracks.catalogues[1].layers == {}
    assert u.isclose(tracks.catalogues[1].number_density, detect_mbps(maps[1], method="laplacian").number_density)


def test_max_speed():
    offsets = [[-10], [-5], [0], [5]]  # 8 km/s
    assert len(track_scenes(*offsets, max_speed=10 * u.km / u.s)) == 1
    assert track_scenes(*offsets, max_speed=1 * u.km / u.s).frames.max() == 1


def test_a_long_gap_truncates_the_tracks_beside_it(maps):
    later = [sunpy.map.Map(m.data, m.meta | {"date-obs": (m.date + 4 * u.min).isot}) for m in maps[3:]]
    tracks = track([*maps[:3], *later])
    last = np.array([point.history["frame"][-1] for point in tracks])
    assert tracks.lifetime.max() == 30 * u.s
    assert np.sum(last == 2) > 2
    assert not tracks.death_seen[last == 2].any()


def test_blurred_frames_are_listed_and_bridged():
    frames = np.array([simulate_granulation((192, 192), n_points=12, seed=3).maps[0].data] * 8)
    sharp = track(frames, scale=SCALE, cadence=20 * u.s)
    frames[[0, 3, 4]] = ndimage.gaussian_filter(frames[0], 5)
    tracks = track(frames, scale=SCALE, cadence=20 * u.s)
    assert tracks.meta["bad_seeing_frames"] == [0, 3, 4]
    assert sharp.meta["bad_seeing_frames"] == []
    assert tracks.lifetime.to_value(u.s).tolist() == [120] * len(sharp)
    assert tracks.truncated.all()


def test_distortion_is_removed():
    image = simulate_granulation((256, 256), n_points=14, seed=4).maps[0].data
    rng = np.random.default_rng(0)
    warps = [np.indices(image.shape) + np.array([smooth_noise(image.shape, 50, rng) for _ in "yx"]) for _ in range(8)]
    found = [
        detect_mbps(ndimage.map_coordinates(image, warp, mode="nearest"), scale=SCALE, method="laplacian")
        for warp in warps
    ]
    full, shift, none = (
        np.median(step_velocities(track_mbps(found, cadence=10 * u.s, align=align)).steps["speed"])
        for align in (True, "shift", False)
    )
    assert 3 * full < shift < none


def test_align_wcs_trusts_the_headers(maps, tracks):
    cut = [
        frame.submap([k, 0] * u.pix, top_right=[191, 191] * u.pix) for k, frame in zip((0, 9, 2), maps, strict=False)
    ]
    assert np.nanmedian(track(cut, align="wcs").speed) < 2.5 * u.km / u.s  # 9 pixels in 15 s are 15 km/s
    with pytest.raises(InputError, match="align='wcs'"):
        track(cut, align=False)


def test_catalogues_with_their_images_give_the_same_tracks(maps, tracks):
    assert track_mbps([detect_mbps(frame, method="laplacian") for frame in maps[::-1]]) == tracks


def test_saved_catalogues_are_aligned_on_their_points(tmp_path):
    maps = simulate_granulation((224, 224), frames=4, n_points=16, seed=5).maps
    rolled = [sunpy.map.Map(np.roll(m.data, k, 1), m.meta) for m, k in zip(maps, (0, 12, -6, 8), strict=True)]
    paths = [tmp_path / f"{index}.asdf" for index in range(4)]
    for frame, path in zip(rolled, paths, strict=True):
        detect_mbps(frame, method="laplacian").write(path)
    tracks = track_mbps(paths)
    assert tracks.meta["unaligned_frames"] == []
    assert np.sum(tracks.frames == 4) >= 10
    assert u.isclose(np.nanmean(tracks.speed), np.nanmean(track(maps).speed), rtol=0.25)
    assert track_mbps(map(read, paths)) == track_mbps(tracks.catalogues) == tracks


def test_catalogues_may_differ_in_their_columns(maps):
    found = [detect_mbps(frame, method="laplacian") for frame in maps[:3]]
    count = len(found[1])
    found[1] = found[1].replace(columns=found[1].columns | {"field": np.ones(count) * u.G, "note": np.full(count, "a")})
    history = track_mbps(found).history
    assert np.array_equal(history["field"] == 1 * u.G, history["frame"] == 1)
    assert np.isnan(history["field"][history["frame"] != 1]).all()
    assert np.array_equal(history["note"], np.where(history["frame"] == 1, "a", ""))
    found[1] = found[1].replace(columns=found[1].columns | {"segment": np.ones(count)})
    with pytest.raises(InputError, match="'segment'"):
        track_mbps(found)


def test_a_real_scene_that_stands_still(shared_data):
    image = sunpy.map.Map(shared_data / "photosphere/gst_tio/frame_08.fits").data[300:, 100:440].astype(float)
    rng = np.random.default_rng(0)
    frames = [ndimage.shift(image, rng.uniform(-3, 3, 2))[4:-4, 4:-4] for _ in range(12)]
    tracks = track_mbps(np.array(frames) + rng.normal(0, 0.5, np.shape(frames)), scale=SCALE, cadence=8 * u.s)
    assert len(tracks) <= 1.2 * np.median([len(found) for found in tracks.catalogues])
    assert len(tracks.events) <= 1
    assert np.nanmean(tracks.speed) < 0.15 * u.km / u.s


def test_speed_of_a_known_motion_is_free_of_jitter():
    frames = scenes([-1], [-0.5], [0], [0.5], [1])
    shaken = [np.roll(frame, shift, (0, 1)) for frame, shift in zip(frames, [0, 9, -7, 4, -8], strict=True)]
    tracks = track(np.array(shaken), scale=SCALE, cadence=10 * u.s)
    assert [round((found.time - tracks.start[0]).sec, 3) for found in tracks.catalogues] == [0, 10, 20, 30, 40]
    assert set(tracks.history["flags"]) >= {"nominal_position"}
    point = max(tracks, key=lambda each: each.history["contrast"].max())
    assert (point.lifetime, point.isolated, point.truncated) == (40 * u.s, True, True)
    # Half of a 24.5 km pixel in 10 s. The centre of a dozen whole pixels is good to a fifth of one.
    assert u.isclose(point.displacement / point.lifetime, 1.23 * u.km / u.s, rtol=0.25)
    assert u.isclose(point.path[0].separation_3d(point.path[-1]), point.displacement, atol=10 * u.m)


def test_sequence_shuffled_list_and_generator_agree(maps, tracks):
    assert track(sunpy.map.Map(maps, sequence=True)) == track(maps[::-1]) == track(iter(maps)) == tracks


@pytest.mark.parametrize("time_first", [True, False])
def test_cube(maps, tracks, time_first):
    wcs = maps[0].wcs.sub([1, 2, 0] if time_first else [0, 1, 2])
    axis = 2 if time_first else 0
    wcs.wcs.ctype[axis], wcs.wcs.cunit[axis], wcs.wcs.cdelt[axis], wcs.wcs.crpix[axis] = "UTC", "s", 15, 1
    wcs.wcs.mjdref, wcs.wcs.dateref = [maps[0].date.mjd, 0], maps[0].date.isot
    data = np.stack([frame.data for frame in maps], axis=2 - axis)
    assert_same_motion(track(NDCube(data, WCS(wcs.to_header()))), tracks)


def test_cube_with_a_gwcs(maps, tracks):
    gwcs = pytest.importorskip("gwcs")
    frames = gwcs.coordinate_frames
    sky = frames.CelestialFrame(
        axes_order=(0, 1),
        reference_frame=maps[0].coordinate_frame,
        unit=(u.arcsec, u.arcsec),
        axis_physical_types=("custom:pos.helioprojective.lon", "custom:pos.helioprojective.lat"),
    )
    clock = frames.TemporalFrame(maps[0].date, unit=(u.s,), axes_order=(2,))
    pixels = frames.CoordinateFrame(3, ["PIXEL"] * 3, (0, 1, 2), unit=[u.pix] * 3)
    transform = models.Linear1D(0.034, 1) & models.Linear1D(0.034, 1) & models.Scale(15)
    wcs = gwcs.WCS(transform, input_frame=pixels, output_frame=frames.CompositeFrame([sky, clock]))
    assert_same_motion(track(NDCube(np.stack([frame.data for frame in maps]), wcs)), tracks)


def test_frames_on_different_grids(maps, tracks):
    turned = track([maps[0], maps[1].rotate(90 * u.deg, order=0), *maps[2:]])
    assert turned.meta["unaligned_frames"] == []
    assert_same_motion(turned, tracks, tolerance=0.3)


def test_a_ruined_frame_is_bridged(maps, tracks):
    cloud = sunpy.map.Map(
        1 + ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(192, 192)), 20), maps[2].meta
    )
    bridged = track([*maps[:2], cloud, *maps[3:]])
    assert bridged.meta["unaligned_frames"] == bridged.meta["bad_seeing_frames"] == [2]
    assert np.sum(bridged.lifetime == 60 * u.s) == np.sum(tracks.lifetime == 60 * u.s) > 2


@pytest.mark.parametrize("fill", [0, np.nan])
def test_a_blank_frame_is_a_missing_one(maps, fill):
    blank = sunpy.map.Map(np.full((192, 192), fill), maps[2].meta)
    tracks = track([*maps[:2], blank, *maps[3:]])
    assert tracks.meta["blank_inputs"] == [2]
    assert_same_motion(tracks, track([*maps[:2], *maps[3:]]))


def test_only_the_last_frames_are_kept(maps):
    alive = []

    def frames():
        for smap in maps * 2:
            data = smap.data.copy()
            alive.append(weakref.ref(data))
            assert sum(ref() is not None for ref in alive) <= 3
            yield data

    assert len(track(frames(), scale=SCALE, cadence=15 * u.s).catalogues) == 10


def test_selection_regions_and_plot(tracks):
    long = tracks[tracks.frames > 2][::-1]
    assert [region.area for region in long[0].regions] == list(long[0].history["area"])
    assert len(long.history) == long.frames.sum()
    assert [len(path) for path in long.plot(Figure().add_subplot()).get_segments()] == long.frames.tolist()
    assert f"{len(long)} bright point tracks over 5 frames" in repr(long)
    assert len(long[0].plot(Figure().add_subplot()).get_segments()) == 1
    assert "<table" in long._repr_html_()


def test_nothing_found():
    tracks = track(simulate_granulation((128, 128), frames=2, n_points=0).maps)
    assert len(tracks) == len(tracks.to_table()) == 0


def test_unrelated_frames_are_pointed_out():
    scenes = [simulate_granulation((256, 256), seed=seed).maps[0] for seed in range(3)]
    with pytest.warns(SunpyFeaturesWarning, match="2 of 3 frames"):
        track(scenes, cadence=15 * u.s)


def test_refusals(maps):
    far = simulate_granulation((128, 128), frames=2, cadence=10 * u.min).maps
    for frames, message in (([], "no frames"), (maps[0], "a series"), (maps[:1] * 2, "cadence="), (far, "too far")):
        with pytest.raises(InputError, match=message):
            track(frames)
    for options in ({"max_gap": 3}, {"max_speed": -1 * u.km / u.s}, {"cadence": 0 * u.s}, {"align": "yes"}):
        with pytest.raises(InputError, match=next(iter(options))):
            track(maps, **options)
    found = detect_mbps(maps[0], method="laplacian")
    for series, message in ((found, "one catalogue"), (found.to_table(), ".asdf"), ([found, maps[1]], "throughout")):
        with pytest.raises(InputError, match=message):
            track_mbps(series)
    with pytest.raises(InputError, match="Drop method="):
        track([found])

import json
import pickle
import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from safetensors.torch import save_file
from scipy import ndimage
from skimage.draw import disk, ellipse, line
from skimage.morphology import isotropic_dilation

import sunpy_features
from sunpy_features import BrightPoint, Flag, InputError, detect_mbps
from sunpy_features.core.measure import place
from sunpy_features.data.download import file_hash
from sunpy_features.data.weight_files import resolve_weights
from sunpy_features.inputs.frame import as_frame
from sunpy_features.mbp import score_mbps, simulate_granulation
from sunpy_features.mbp.shapes import measure_shapes
from sunpy_features.nn import TransCNN, TransCNNConfig
from tests.helpers import footprints_of


@pytest.fixture(scope="module")
def series():
    return simulate_granulation(frames=8, seed=1)


@pytest.fixture(scope="module")
def mbps(series):
    return detect_mbps(series.maps[0])


@pytest.mark.parametrize("method", ["transcnn", "laplacian"])
def test_finds_the_simulated_points(series, method):
    scores = score_mbps(detect_mbps(series.maps[-1], method=method), series.labels[-1])
    assert scores.f1 > 0.8
    assert min(scores.object_precision, scores.object_recall) > 0.9
    empty = detect_mbps(simulate_granulation(n_points=0).maps[0], method=method)
    assert len(empty) == len(empty.to_table()) == 0


def test_measurements(series, mbps):
    image, labels = series.maps[0], mbps.segmentation.data
    assert isinstance(mbps[0], BrightPoint)
    assert u.allclose(mbps.area, np.bincount(labels.ravel())[1:] * (24.63 * u.km) ** 2, rtol=0.01)
    assert u.allclose(np.pi * mbps.diameter**2 / 4, mbps.area)
    peaks = np.array([image.data[labels == number].max() for number in mbps.id])
    # The catalogue's mean is a local one.
    np.testing.assert_allclose(mbps.contrast, peaks / image.data.mean() - 1, atol=0.04)
    np.testing.assert_allclose(
        mbps.mean_intensity, ndimage.mean(image.data, labels, mbps.id) / image.data.mean(), atol=0.04
    )
    np.testing.assert_array_equal(image.data[mbps.peak_y.value.astype(int), mbps.peak_x.value.astype(int)], peaks)
    np.testing.assert_allclose(image.wcs.world_to_pixel(mbps.peak)[0], mbps.peak_x.value, atol=0.01)
    assert (mbps.score >= 0.5).all()
    assert (mbps.score <= ndimage.maximum(mbps.probability.data, labels, mbps.id) + 1e-6).all()
    assert mbps.meta["weights_sha256"] == file_hash(resolve_weights(None, default="mbp-transcnn-compact"))


def test_a_bare_array_has_real_sizes_and_no_real_position(series, mbps):
    data = series.maps[0].data
    bare = detect_mbps((data - data.mean()) * 7, scale=0.034 * u.arcsec / u.pix)
    assert all(Flag.NOMINAL_POSITION in mbp.flags for mbp in bare)
    assert u.allclose(bare.area, mbps.area, rtol=0.02)
    np.testing.assert_allclose(bare.prominence, mbps.prominence, rtol=1e-3)
    assert np.isnan(bare.contrast).all()


def test_probability_survives_slices_pickles_and_files(series, mbps, tmp_path):
    mbps.write(tmp_path / "mbps.asdf")
    assert mbps.probability.wcs.wcs.compare(series.maps[0].wcs.wcs)
    for copy in [mbps[1:3], pickle.loads(pickle.dumps(mbps)), sunpy_features.read(tmp_path / "mbps.asdf")]:
        np.testing.assert_array_equal(copy.probability.data, mbps.probability.data)
    with pytest.raises(ValueError, match="gives no probability"):
        _ = detect_mbps(series.maps[0], method="laplacian").probability


def test_the_threshold_only_selects(series):
    soft = ndimage.gaussian_filter(series.maps[0].data, 2.5)
    loose, *others = (detect_mbps(soft, scale=0.034 * u.arcsec, threshold=value) for value in (0.05, 0.5, 0.8))
    for strict in others:
        assert 0 < len(strict) < len(loose)
        assert loose[loose.score >= strict.meta["threshold"]].footprints == strict.footprints


def test_weights_of_the_first_release_still_work(series, tmp_path):
    """Their files have none of the later options, and such a network draws its own outlines."""
    config = {"widths": [8, 8, 8, 8], "blocks": [1, 1, 1], "bottleneck": False, "hidden": 8, "depth": 1, "heads": 1}
    config |= {"window": 8, "decoder": [8, 8, 8, 8], "edge_width": 8, "vit_branch": True, "edge_module": True}
    tensors = TransCNN(TransCNNConfig(**config)).state_dict()
    assert {
        "upsampler.2.1.0.weight",
        "head.0.bias",
        "hybrid_vit.pos_embed",
        "resnet.stages.1.0.downsample.0.weight",
    } < set(tensors)
    assert len(tensors) == 137  # as release 0.1.0 builds it
    header = {"format": 1, "network": "TransCNN", "config": config, "provenance": {}}
    save_file(tensors, tmp_path / "old.safetensors", {"sunpy_features": json.dumps(header)})
    found = detect_mbps(series.maps[0], weights=tmp_path / "old.safetensors")
    assert 0 < found.probability.data.mean() < 0.1  # as an untrained network's bias has it


def test_options(series):
    for options, message in [
        ({"method": "otsu"}, "no method"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"method": "laplacian", "threshold": 0.3}, "the network's"),
        ({"weights": "absent.safetensors"}, "no weights"),
    ]:
        with pytest.raises(InputError, match=message):
            detect_mbps(series.maps[0], **options)


def test_the_laplacian_does_without_torch():
    code = (
        "import sys; from sunpy_features.mbp import detect_mbps, simulate_granulation;"
        "detect_mbps(simulate_granulation().maps[0], method='laplacian'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_shapes_and_lengths():
    labels = np.zeros((100, 100), int)
    labels[disk((10, 10), 3.5)] = 1
    labels[ellipse(30, 30, 10, 2.5, rotation=0.6)] = 2
    knee = np.zeros(labels.shape, bool)
    knee[line(60, 10, 72, 10)] = knee[line(72, 10, 72, 22)] = True
    labels[isotropic_dilation(knee, 1.5)] = 3
    labels[disk((70, 70), 8)] = 4
    labels[2, 90] = 5
    grid = as_frame(labels, scale=25 * u.km / u.pix).grid
    footprints = footprints_of(labels)
    surface, areas = place(grid, footprints)
    sharp, soft = (measure_shapes(footprints, surface.vectors, areas, grid.rsun.to_value(u.km), km) for km in (70, 350))
    assert list(sharp["shape"]) == ["point", "elongated", "knee", "flower", "unresolved"]
    assert list(soft["shape"]) == ["unresolved", "elongated", "elongated", "unresolved", "unresolved"]
    np.testing.assert_allclose(sharp["length"].value / 25, [7, 20, 28, 16, 1], rtol=0.12)
    np.testing.assert_allclose(sharp["width"].value[[0, 1, 3]] / 25, [7, 5, 16], rtol=0.12)
    # The ellipse is drawn along the columns, which point north, and then turned by 0.6 rad towards the west.
    assert sharp["orientation"][1].to_value(u.deg) == pytest.approx(90 - np.degrees(0.6), abs=2)
    assert np.isnan(sharp["orientation"][4])


def test_scores():
    truth = np.array([[1, 1, 0, 0, 0, 0, 0, 1], [1, 1, 0, 0, 0, 0, 0, 0]])
    found = np.array([[0, 1, 1, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 0]])
    assert score_mbps(found, truth) == pytest.approx((1 / 3, 1 / 5, 1 / 4, 10 / 16, 1 / 7, 1 / 2, 1 / 2, 2, 2))
    assert np.isnan(score_mbps(0 * found, truth).precision)
    with pytest.raises(InputError, match="one grid"):
        score_mbps(found.T, truth)


def test_the_simulation_is_seeded_and_keeps_identities(series):
    again = simulate_granulation(frames=2, seed=1)
    np.testing.assert_array_equal(again.maps[1].data, series.maps[1].data)
    assert u.isclose((series.maps[1].date - series.maps[0].date).to(u.s), 15 * u.s)
    first, second, last = (set(np.unique(series.labels[index])) - {0} for index in (0, 1, -1))
    assert len(first & second) >= 0.8 * len(first)
    assert last - first
    moves = [np.subtract(*(np.argwhere(frame == n).mean(0) for frame in series.labels[:2])) for n in first & second]
    assert 0.3 < np.linalg.norm(moves, axis=1).max() < 2.5  # 3 km/s is 1.8 pixels a frame


@pytest.mark.parametrize(("method", "least"), [("transcnn", 0.82), ("laplacian", 0.8)])
def test_agrees_with_the_papers_mask(shared_data, method, least):
    image, truth = (fits.getdata(shared_data / f"photosphere/gst_tio_strip{end}.fits") for end in ("", ".mask"))
    assert score_mbps(detect_mbps(image, scale=0.034 * u.arcsec, method=method), truth).f1 >= least


@pytest.mark.parametrize("method", ["transcnn", "laplacian"])
def test_a_real_sunspot_is_left_out_and_its_plage_is_not(samples, method):
    image = fits.getdata(samples / "sst_sunspot.fits")
    mbps = detect_mbps(image, scale=0.059 * u.arcsec, method=method)
    assert len(mbps) > 100
    assert np.hypot(mbps.x.value - 560, mbps.y.value - 440).min() > 180


def test_a_cutout_of_a_spot_holds_no_dot_or_grain(samples):
    image = fits.getdata(samples / "sst_sunspot.fits")
    for y, x in [(390, 510), (390, 400), (500, 510)]:
        mbps = detect_mbps(image[y : y + 100, x : x + 100], scale=0.059 * u.arcsec)
        # The umbra's cutout has dozens of dots. A sliver in its corner passes, flagged as cut by the edge.
        assert len(mbps) <= 1
        assert mbps.flagged("frame_edge").all()


def test_a_penumbras_rim_and_corners_are_not_searched(shared_data):
    chromis, gregor = (fits.getdata(shared_data / f"photosphere/{name}_sunspot.fits") for name in ("chromis", "gregor"))
    assert not detect_mbps(chromis, scale=0.0453 * u.arcsec).searched.data[587, 351]  # a grain at the filaments' ends
    assert not detect_mbps(gregor[182:364, 546:728], scale=0.033 * u.arcsec).searched.data.any()


def test_the_resolution_does_not_depend_on_the_origin(shared_data):
    image = fits.getdata(shared_data / "photosphere/gst_tio/frame_05.fits")
    whole, cropped = (
        detect_mbps(part, scale=0.034 * u.arcsec, method="laplacian") for part in (image, image[22:, 39:])
    )
    assert cropped.meta["resolution_km"] == pytest.approx(whole.meta["resolution_km"], rel=0.02)


def test_a_real_frame_depends_little_on_its_origin_and_its_sharpness(samples):
    image = fits.getdata(samples / "sst_quiet_sun.fits")[:500, :500].astype("f4")
    whole, cropped, soft = (
        detect_mbps(part, scale=0.059 * u.arcsec)
        for part in (image, image[3:, 6:], ndimage.gaussian_filter(image, 1.5))
    )
    assert score_mbps(cropped, whole.segmentation.data[3:, 6:]).f1 > 0.96
    assert len(soft) == pytest.approx(len(whole), rel=0.3)


def test_plage_is_marked_where_its_field_is(shared_data):
    image, field = (fits.getdata(shared_data / f"photosphere/mihi_plage{end}.fits") for end in ("", ".bz"))
    marked = detect_mbps(image, scale=0.066 * u.arcsec).segmentation.data > 0
    assert np.mean(np.abs(field[marked]) > 500) > 0.88
    assert marked[(np.abs(field) > 700) & (image > np.median(image))].mean() > 0.65


def test_smaller_tiles_are_tried_when_memory_runs_out(monkeypatch):
    image = simulate_granulation((512, 512), n_points=20).maps[0]
    whole, forward, sizes = detect_mbps(image), TransCNN.forward, []

    def cramped(network, tile, coarseness):
        sizes.append(tile.shape[-1])
        if sizes[-1] > 500:
            raise RuntimeError("CUDA out of memory")
        return forward(network, tile, coarseness)

    monkeypatch.setattr(TransCNN, "forward", cramped)
    assert score_mbps(detect_mbps(image), whole).f1 > 0.98
    assert sizes[0] > 500 > sizes[-1]


@pytest.mark.parametrize(("name", "arcsec"), [("rosa_gband_2", 0.09), ("gst_tio/frame_10", 0.034)])
def test_a_blur_does_not_turn_granules_into_points(shared_data, name, arcsec):
    """The blur is 65 km, which makes either frame about as soft as Hinode's."""
    image = fits.getdata(shared_data / f"photosphere/{name}.fits").astype("f4")
    frames = image, ndimage.gaussian_filter(image, 0.09 / arcsec)
    sharp, soft = (len(detect_mbps(frame, scale=arcsec * u.arcsec / u.pix)) for frame in frames)
    assert 0.75 * sharp < soft < 1.5 * sharp

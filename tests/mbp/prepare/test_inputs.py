"""Images as they really come give the clean image's result, or an error that says why not."""

from concurrent.futures import ThreadPoolExecutor

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.io import fits
from scipy import ndimage, signal
from skimage.transform import resize

from sunpy_features import Flag, InputError, detect_mbps
from sunpy_features.mbp import score_mbps, simulate_granulation
from sunpy_features.mbp.methods import tiling
from sunpy_features.mbp.training.magnetic import MURAM_ARCSEC, observe
from sunpy_features.mbp.training.scenes import Scene
from sunpy_features.mbp.training.synthetic import add_sunspot

SCALE = 0.034 * u.arcsec / u.pix


@pytest.fixture(scope="module")
def series():
    return simulate_granulation((384, 384), seed=3)


@pytest.fixture
def image(series):
    return series.maps[0].data.copy()


@pytest.fixture(scope="module", params=["transcnn", "laplacian"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def find(method):
    return lambda data, scale=SCALE: detect_mbps(data, scale=scale, method=method).segmentation.data > 0


@pytest.fixture(scope="module")
def clean(find, series):
    mask = find(series.maps[0].data)
    assert score_mbps(mask, series.labels[0]).object_recall > 0.9
    return mask


def assert_alike(mask, reference, f1=0.95):
    scores = score_mbps(mask, reference)
    assert scores.f1 >= f1, scores
    assert min(scores.object_precision, scores.object_recall) >= 0.95, scores


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data * 1e-9,
        lambda data: data * 3e4 - 1e5,
        lambda data: (data * 2e4).astype(">u2"),
        lambda data: np.rint((data - data.min()) / np.ptp(data) * 255).astype("u1"),
    ],
)
def test_gain_offset_and_dtype(find, image, clean, change):
    assert_alike(find(change(image)), clean, 0.98)


@pytest.mark.parametrize("fill", [0, np.nan, 1.0, 65535])
def test_padding_changes_nothing(method, image, fill):
    margins = ((150, 0), (3, 260))
    bare = detect_mbps(image, scale=SCALE, method=method)
    padded = detect_mbps(np.pad(image, margins, constant_values=fill), scale=SCALE, method=method)
    np.testing.assert_array_equal(padded.segmentation.data, np.pad(bare.segmentation.data, margins))
    np.testing.assert_allclose(padded.contrast, bare.contrast)


@pytest.mark.parametrize("fill", [0, np.nan])
def test_missing_rows_are_bridged_and_flagged(method, image, clean, fill):
    row = clean.sum(axis=1).argmax()
    image[[row, 300]] = image[100, 50:200] = image[:, 77] = fill
    mbps = detect_mbps(image, scale=SCALE, method=method)
    assert_alike(mbps, clean)
    assert len(mbps) == score_mbps(clean, clean).true_objects
    assert all(Flag.MISSING_PIXELS in mbps[label - 1].flags for label in set(mbps.segmentation.data[row]) - {0})


@pytest.mark.parametrize("fill", [0, np.nan, 65535])
def test_a_hole_hides_only_what_is_in_it(find, image, clean, fill):
    expected = clean.copy()
    image[100:220, 150:300], expected[100:220, 150:300] = fill, False
    mask = find(image)
    assert not mask[100:220, 150:300].any()
    assert score_mbps(mask, expected).f1 > 0.93


@pytest.mark.parametrize("height", [0.7, 5, 1e6, -0.9])
def test_spikes(find, image, clean, height):
    rng = np.random.default_rng(0)
    image[tuple(rng.integers(384, size=(2, 150)))] += height
    image[50, 60:66] += height
    image[200:202, 210:212] += height
    image[0, 100] += height
    before = image.copy()
    assert_alike(find(image), clean)
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize("towards", [0, 1])
def test_apodised_border(find, series, image, clean, towards):
    taper = signal.windows.tukey(384, 0.15)
    mask = find(towards + (image - towards) * np.outer(taper, taper))
    assert score_mbps(mask, series.labels[0]).object_precision == 1
    assert_alike(mask[56:-56, 56:-56], clean[56:-56, 56:-56], 0.9)


def test_vignetting_is_no_sunspot(find, image, clean):
    assert_alike(find(image * np.linspace(0.93, 1.07, 384)), clean, 0.93)


@pytest.mark.parametrize("shape", [(1280, 1280), (220, 220), (384, 192), (150, 600)])
def test_pixel_scale_and_shape(method, image, clean, series, shape):
    scale = SCALE * 384 / np.array(shape[::-1])
    mbps = detect_mbps(resize(image, shape, order=3, anti_aliasing=False), scale=scale, method=method)
    reference = detect_mbps(image, scale=SCALE, method=method)
    assert mbps.segmentation.data.shape == shape
    # One point in this frame scores near the threshold, so the outlines are compared without what only one grid has.
    labels = resize(mbps.segmentation.data, clean.shape, order=0)
    assert abs(len(mbps) - len(reference)) <= 1
    is_shared = np.isin(mbps.id, labels[clean])
    assert_alike(np.isin(labels, mbps.id[is_shared]), clean, 0.8)
    assert u.allclose(mbps.area[is_shared].sum(), reference.area.sum(), rtol=0.1)


@pytest.mark.parametrize("side", [560, 220])
def test_a_header_left_from_before_binning(method, image, side):
    binned = resize(image, (side, side), order=3)
    right, wrong = (detect_mbps(binned, scale=SCALE * 384 / side / error, method=method) for error in (1, 2))
    assert_alike(wrong, right, 0.8)
    assert wrong.flagged("doubtful_scale").all()
    assert wrong.meta["scale_factor"] == pytest.approx(2, rel=0.25)
    assert "contradict the pixel scale" in repr(wrong)
    assert (right.meta["scale_factor"], right.meta["flags"]) == (1, [])


def test_a_soft_frame_is_flagged_even_if_nothing_is_found(image):
    results = [
        detect_mbps(ndimage.gaussian_filter(image, sigma), scale=SCALE, method="laplacian") for sigma in (0, 2, 6)
    ]
    assert np.all(np.diff([mbps.meta["resolution_km"] for mbps in results]) > 30)
    assert [mbps.meta["flags"] for mbps in results] == [[], [], ["low_resolution"]]
    assert "too soft" in repr(results[-1])


@pytest.mark.parametrize("aperture_m", [0.25, 0.5, 1.0])
def test_the_resolution_is_the_diffraction_limit(shared_data, aperture_m):
    """On the snapshot that the measure was not calibrated on."""
    seen = observe(fits.getdata(shared_data / "photosphere/muram_100G.fits"), aperture_m, np.random.default_rng(0))
    meta = detect_mbps(seen, scale=MURAM_ARCSEC * u.arcsec, method="laplacian").meta
    assert meta["resolution_km"] == pytest.approx(617.3e-9 / aperture_m * 1.496e8, rel=0.15)


def test_an_eight_bit_picture_says_so(image):
    picture = np.rint((image - image.min()) / np.ptp(image) * 255)
    assert detect_mbps(picture, scale=SCALE, method="laplacian").meta["flags"] == ["uncalibrated"]


def test_a_rotated_map_keeps_its_positions(method, series):
    upright = detect_mbps(series.maps[0], method=method)
    turned = detect_mbps(series.maps[0].rotate(30 * u.deg, missing=0), method=method)
    inner = upright[upright.flags == 0]
    assert turned.contains(inner.center).any(axis=0).all()
    assert len(turned) <= len(upright)


def test_tiles_leave_no_seam(find, image, clean, monkeypatch):
    spans, counts = tiling._spans, []

    def short_spans(length, zoom, side, border):
        counts.append(len(found := spans(length, zoom, 2 * tiling.OVERLAP, border)))
        return found

    monkeypatch.setattr(tiling, "_spans", short_spans)
    assert_alike(find(image), clean, 0.97)
    assert counts == [2, 2]


def test_across_the_limb(method, series, image):
    view = series.maps[0]
    meta = view.meta | {"crval1": (view.rsun_obs - 3 * u.arcsec).to_value(view.spatial_units[0])}
    mu = detect_mbps(sunpy.map.Map(image, meta), method=method).grid.mu_image()
    sky = np.random.default_rng(0).normal(0.02, 0.004, image.shape)
    mbps = detect_mbps(sunpy.map.Map(np.where(mu > 0, image * (0.35 + 0.65 * mu), sky), meta), method=method)
    truth = series.labels[0] * (mu > 0.1)
    scores = score_mbps(mbps, truth)
    assert scores.object_precision == 1
    assert scores.object_recall > 0.8
    assert all(Flag.NEAR_LIMB in mbp.flags for mbp in mbps)
    assert np.isfinite(mbps.area).all()
    assert "near_limb" in mbps.meta["flags"]
    assert u.isclose(mbps.searched_area, (1 / mu[mu > 0.1]).sum() * (24.7 * u.km) ** 2, rtol=0.03)
    with pytest.raises(InputError, match="off the solar disc"):
        detect_mbps(sunpy.map.Map(image, meta | {"crval1": 1.1 * meta["crval1"]}), method=method)


@pytest.mark.parametrize("seed", [1, 3])
def test_sunspots_are_left_out_even_when_they_fill_most_of_the_field(find, seed):
    series = simulate_granulation((560, 560), seed=seed)
    quiet = (series.maps[0].data - 1) / 0.12
    scene = add_sunspot(Scene(quiet, np.ones_like(quiet), np.ones_like(quiet)), np.random.default_rng(seed))
    outside = scene.target > 0
    deep = ndimage.distance_transform_edt(~outside) > 70
    mask = find(scene.image)
    assert not mask[deep].any()
    assert score_mbps(mask, series.labels[0] * ndimage.binary_erosion(outside, iterations=30)).object_recall > 0.85
    box = ndimage.find_objects(deep.astype(int))[0]
    assert outside[box].mean() < 0.15
    assert not find(scene.image[box])[deep[box]].any()


def test_noise_holds_no_bright_points(find):
    assert not find(np.random.default_rng(0).normal(size=(900, 900))).any()


@pytest.mark.parametrize(
    ("data", "scale", "message"),
    [
        (np.ones((100, 100)), SCALE, "constant or missing"),
        (np.full((100, 100), np.nan), SCALE, "constant or missing"),
        (np.arange(9).reshape(3, 3), SCALE, "smaller than a granule"),
        (np.random.default_rng(0).random((100, 100)), 0.504 * u.arcsec / u.pix, "can't resolve"),
        (np.random.default_rng(0).random((100, 100)), 0.034 * u.mas / u.pix, "finer than any"),
    ],
)
def test_refusals(find, data, scale, message):
    with pytest.raises(InputError, match=message):
        find(data, scale)


def test_threads_agree(method, series):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: detect_mbps(series.maps[0], method=method), range(4)))
    assert all(result == detect_mbps(series.maps[0], method=method) for result in results)

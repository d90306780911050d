"""What an image shows, its calibration, and its header against its limb."""

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.io import fits
from ndcube import NDCube
from scipy import ndimage

from sunpy_features import Flag, InputError, detect_mbps
from sunpy_features.core import load_image
from sunpy_features.core.geometry import sphere
from sunpy_features.inputs.content import content_of, segment_name
from sunpy_features.inputs.frame import as_frame
from sunpy_features.inputs.observables import read_intensity, read_observable, read_values
from sunpy_features.mbp import simulate_granulation
from sunpy_features.sunspots.prepare.pair import prepare_continuum, prepare_pair


@pytest.fixture(scope="module")
def maps(draw_spots):
    return draw_spots((24, 14, 2, 1), (15, 16, 1.5, -1), (-35, -12, 1.5, -1), size=512)


def edit(smap, data=None, **meta):
    header = {key: value for key, value in {**smap.meta, **meta}.items() if value is not None}
    return sunpy.map.Map(smap.data if data is None else data, header)


SHARP = "hmi.sharp_cea_720s.377.20110215_020000_TAI"


@pytest.mark.parametrize(
    ("name", "header", "kind", "component"),
    [
        (f"{SHARP}.continuum.fits", {"bunit": "DN/s"}, "intensity", None),
        (f"{SHARP}.magnetogram.fits", {"bunit": "Mx/cm^2"}, "field", "line-of-sight"),
        (f"{SHARP}.Br.fits.gz", {"bunit": "Mx/cm^2"}, "field", "radial"),
        (f"{SHARP}.Bt.1.fits", {"bunit": "Mx/cm^2"}, "other", None),
        (f"{SHARP}.src_grad (1).fits", {"bunit": "DN/s"}, "other", None),
        ("Bp_20110215.fits", {"bunit": "Mx/cm^2", "harpnum": 377}, "other", None),
        ("Br_err_20110215.fits", {"bunit": "Mx/cm^2", "harpnum": 377}, "other", None),
        ("bp_20110215.fits", {"bunit": "DN"}, "intensity", None),
        ("a.fits", {"bunit": "MX/CM^2", "btype": "B_LOS"}, "field", "line-of-sight"),
        ("a.fits", {"bunit": "Gauss (LOS)"}, "field", None),
        ("a.fits", {"btype": "phys.magField"}, "field", None),
        ("a.fits", {"bunit": "G", "btype": "Btrans"}, "other", None),
        ("a.fits", {"btype": "phys.veloc"}, "other", None),
        ("a.fits", {"bunit": "metres per second"}, "other", None),
        (f"{SHARP}.Br_err.fits", {"bunit": "Mx/cm^2"}, "other", None),
        (f"{SHARP}.Bp.fits", {"bunit": "Mx/cm^2"}, "other", None),
        (f"{SHARP}.field.fits", {"bunit": "Mx/cm^2"}, "other", None),
        (f"{SHARP}.src_continuum.fits", {"bunit": "DN/s"}, "other", None),
        (f"{SHARP}.conf_disambig.fits", {}, "other", None),
        ("Bt.fits", {"bunit": "Mx/cm^2", "harpnum": 377}, "other", None),
        ("field.fits", {"bunit": "Mx/cm^2", "harpnum": 377}, "field", None),
        ("a.fits", {"bunit": "Mx/cm^2", "drms_id": "hmi.sharp_cea_720s:1:Br"}, "field", "radial"),
        ("hmi_ic_45s_2014_10_22_12_01_30_tai_continuum.fits", {}, "intensity", None),
        ("solo_L2_phi-hrt-bmag_20220307T000009_V01.fits", {"bunit": "Gauss"}, "other", None),
        ("a.fits", {"btype": "BLOS", "bunit": "Gauss"}, "field", "line-of-sight"),
        ("a.fits", {"btype": "LOS Magnetic Field Strength", "bunit": "G"}, "field", "line-of-sight"),
        ("a.fits", {"btype": "Magnetic Field Strength", "bunit": "G"}, "other", None),
        ("a.fits", {"btype": "Intensity", "bunit": "Normalized"}, "intensity", None),
        ("a.fits", {"btype": "STOKES", "bunit": "I_CONT"}, "other", None),
        ("a.fits", {"bunit": "Degrees"}, "other", None),
        ("a.fits", {"bunit": "CM/S"}, "other", None),
        ("a.fits", {"obs_type": "FG MG4 V/I"}, "other", None),
        ("a.fits", {"obs_type": "FG (simple)", "wave": "Ca II H line"}, "other", None),
        ("a.fits", {"obs_type": "FG (simple)", "wave": "TF H I 6563 base"}, "other", None),
        ("a.fits", {"obs_type": "FG (simple)", "wave": "G band 4305"}, None, None),
        ("a.fits", {"instrume": "VBI", "linewav": 393.327}, "other", None),
        ("a.fits", {"instrume": "VBI", "wavelnth": 430.52}, None, None),
        ("a.fits", {"instrume": "CRISP", "wavelnth": 656.3}, None, None),
        ("a.fits", {"obs_type": "FG shuttered I and V"}, "other", None),
        ("a.fits", {"content": "G-band magnetic bright points"}, None, None),
        ("a.fits", {"content": "LINEWIDTH", "bunit": "mA"}, "other", None),
        ("a.fits", {"wavelnth": 430.5, "waveunit": "angstrom"}, None, None),
        ("gband_bp.fits", {}, None, None),
        ("flat_field.fits", {}, None, None),
        ("frame_01_mask.png", {}, "other", None),
    ],
)
def test_content(name, header, kind, component):
    segment = segment_name(name, header)
    content = content_of(header | ({"segment": segment} if segment else {}))
    assert (content.kind, content.component) == (kind, component)


@pytest.mark.parametrize(
    "keywords",
    [{"bunit": "degree"}, {"bunit": "km/s"}, {"bunit": "G", "segment": "bt"}, {"bunit": "G", "btype": "BMAG"}],
)
def test_neither_detector_takes_other_observables(maps, keywords):
    other = edit(maps[1], np.abs(maps[1].data), **keywords)
    with pytest.raises(InputError, match="Pass an intensity"):
        read_intensity(other)
    for pair in ((other, maps[1]), (maps[0], other)):
        with pytest.raises(InputError, match=r"angle|Dopplergram|transverse|one sign"):
            prepare_pair(*pair)
    assert read_values(other)[1] in (u.deg, u.km / u.s, u.G)


def test_pixels_tell_a_field_or_a_mask_with_no_header():
    noise = np.random.default_rng(0).standard_normal((100, 100))
    for data, message in ((noise**5, "magnetogram"), (noise**4, "magnetogram"), (1.0 * (noise > 2), "mask")):
        with pytest.raises(InputError, match=message):
            read_intensity(data, scale=25 * u.km)
    noise[:30, :30] -= 15  # an intensity about its mean, with a sunspot
    assert read_intensity(noise, scale=25 * u.km).data.shape == (100, 100)


@pytest.mark.parametrize("span", [(0, 180), (0, np.pi), (-90, 90), (0, 360), (-np.pi, np.pi)])
def test_an_angle_is_known_by_its_range(span):
    angle = np.random.default_rng(0).uniform(*span, (100, 100))
    with pytest.raises(InputError, match="angle"):
        read_intensity(angle, scale=25 * u.km)
    assert "intensity" not in read_intensity(angle + 500, scale=25 * u.km).grid.corrections["assumed"]


def test_pixels_that_could_be_a_velocity_are_flagged_unless_labelled():
    light = simulate_granulation((160, 160), n_points=4).maps[0]
    about_zero = edit(light, 3000 * (light.data - light.data.mean()), bunit=None, btype=None)
    found = detect_mbps(about_zero, method="laplacian").meta
    assert found["flags"] == ["uncalibrated"]
    assert "intensity" in found["inputs"]["image"]["corrections"]["assumed"]
    for known in (edit(about_zero, btype="Intensity"), edit(about_zero, light.data)):
        assert detect_mbps(known, method="laplacian").meta["flags"] == []


def test_unsigned_field_that_is_mostly_zeros(maps):
    blobs = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(maps[1].data.shape), 4)
    strength = np.where(np.abs(blobs) > 2 * blobs.std(), 500 * np.abs(blobs) / blobs.std(), 0)
    with pytest.raises(InputError, match="scattered patches"):
        read_intensity(strength, scale=25 * u.km)
    with pytest.raises(InputError, match="one sign"):
        read_observable(edit(maps[1], strength), "map")
    spots = np.where(np.abs(maps[1].data) > 300, maps[1].data, 0)
    assert read_observable(edit(maps[1], np.abs(spots)), "map").is_uncalibrated
    assert not read_observable(edit(maps[1], spots), "map").is_uncalibrated
    read_intensity(np.pad(1 + blobs[:100, :100], 150), scale=25 * u.km)  # padding is no such field


def test_small_cutout_of_one_polarity_is_doubted_but_not_refused(maps):
    x, y = np.rint(as_frame(maps[1]).grid.to_pixels(sphere.to_vectors(24, 14)))
    inside = maps[1].submap([x - 3, y - 3] * u.pix, top_right=[x + 3, y + 3] * u.pix)
    assert inside.data.min() > 0
    assert read_observable(inside, "map").is_uncalibrated
    with pytest.raises(InputError, match="one sign"):
        read_observable(edit(inside, btype="BMAG"), "map")


@pytest.mark.parametrize("clip", [250, 600])
def test_weak_or_clipped_sum_is_flagged_by_its_noise(samples, clip):
    field = load_image(samples / "hmi_ar11158_magnetogram.fits")
    field = edit(field, field.data.clip(-clip, clip), datamin=None, datamax=None)
    for func in (np.mean, np.sum):
        assert read_observable(field.superpixel([2, 2] * u.pix, func=func), "map").is_uncalibrated == (func is np.sum)


def test_array_cut_down_under_its_old_header(samples):
    light = load_image(samples / "hmi_ar11158_continuum.fits")
    assert prepare_continuum(edit(light, light.data[50:, 100:])).grid.nominal
    assert not prepare_continuum(light.submap([100, 50] * u.pix, top_right=[600, 350] * u.pix)).grid.nominal


def test_inclination_with_no_unit(maps):
    with pytest.raises(InputError, match="inclination"):
        read_observable(edit(maps[0], np.degrees(np.arctan2(200, maps[1].data)), bunit=None), "map")


def test_cube_unit_outranks_its_old_header(maps):
    cube = NDCube(maps[1].data / 1e4, maps[1].wcs, unit=u.T, meta=maps[1].meta)
    frame, unit = read_values(cube)
    assert unit == u.G
    np.testing.assert_allclose(frame.data, maps[1].data, rtol=1e-6)


@pytest.mark.parametrize(("instrument", "limit"), [("HMI_FRONT2", 250), ("MDI", 1000)])
def test_bytes_are_calibrated_by_the_instrument_and_not_the_scene(maps, instrument, limit, tmp_path):
    x, y = np.rint(as_frame(maps[1]).grid.to_pixels(sphere.to_vectors(24, 14)))
    spot = maps[1].submap([x - 8, y - 8] * u.pix, top_right=[x + 8, y + 8] * u.pix)
    levels = np.clip(127.5 + spot.data * 127.5 / limit, 0, 255).round()
    expected = np.clip(spot.data, -limit, limit)
    keywords = {"instrume": instrument, "hv_jp2gen_version": 0.8}
    fits.writeto(tmp_path / "bytes.fits", levels.astype("u1"), edit(spot, instrume=instrument).fits_header)
    # As read, as after rotate(), and as calibrated by its user.
    for image in (tmp_path / "bytes.fits", edit(spot, levels, **keywords), edit(spot, expected, **keywords)):
        found = read_observable(image, "map")
        np.testing.assert_allclose(found.frame.data, expected, atol=limit / 250)
    with pytest.raises(InputError, match=r"np\.mean"):
        read_observable(edit(spot, levels, **keywords).superpixel([2, 2] * u.pix), "map")


def test_sum_is_undone_only_where_header_and_pixels_prove_it(draw_spots):
    field = draw_spots((24, 14, 2.5, 1))[1]
    field = edit(field, field.data / 3, instrume="MDI", cdelt1=1.99, cdelt2=1.99, datamax=800)
    mean, total = (edit(field.superpixel([2, 2] * u.pix, func=func)) for func in (np.mean, np.sum))
    assert read_observable(mean, "map").frame.grid.corrections == {}
    found = read_observable(total, "map").frame
    assert found.grid.corrections == {"summed_pixels": 4}
    np.testing.assert_allclose(found.data, mean.data, atol=1e-3)
    with pytest.raises(InputError, match=r"np\.mean"):  # a sum of sixteen by its pixel size, but too weak for that
        read_observable(edit(mean.superpixel([2, 2] * u.pix)), "map")


@pytest.mark.parametrize(
    ("instrument", "quality", "is_poor"),
    [
        ("HMI_FRONT2", 0x100, True),
        ("HMI_FRONT2", 0x200, False),
        ("HMI_SIDE1", 0x100, False),
        ("HMI_COMBINED", "0x00000200", True),
        ("HMI_SIDE1", 0x4000, True),
        ("HMI_SIDE1", 0x20, True),
        ("HMI_SIDE1", 0x10400, False),
        ("MDI", 0x220, False),
    ],
)
def test_quality(maps, instrument, quality, is_poor):
    assert read_observable(edit(maps[1], instrume=instrument, quality=quality), "map").is_poor == is_poor


def flat(light):
    return edit(light, light.data / (0.4 + 0.6 * as_frame(light).grid.mu_image()))


def misplacement(grid, right):
    x, y = np.meshgrid([150, 256, 350], [150, 256, 350])
    return sphere.separation(grid.locate(x, y).vectors, as_frame(right).grid.locate(x, y).vectors).max()


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.parametrize(
    "wrong",
    [
        {"cdelt1": 4.4, "cdelt2": 4.4},
        {"cdelt1": 3.6, "cdelt2": 3.6},
        {"cdelt1": 1.001, "cdelt2": 1.001},
        {"cunit1": "deg", "cunit2": "deg"},
        {"crpix1": 262},
        {"crpix1": -1458560, "crpix2": 911151},
        dict.fromkeys(["crpix1", "crpix2", "crval1", "crval2"]) | {"crval1": 40, "crval2": 0},
    ],
    ids=str,
)
def test_limb_corrects_the_header_of_both_maps(maps, wrong, is_flat):
    pair = prepare_pair(edit(flat(maps[0]) if is_flat else maps[0], **wrong), edit(maps[1], **wrong))
    assert misplacement(pair.grid, maps[0]) < 0.1  # under half a pixel
    np.testing.assert_array_equal(pair.field, maps[1].data.astype("f4"))
    assert "limb_shift_pixels" in pair.grid.corrections
    assert (pair.flags, pair.grid.nominal) == (Flag(0), False)


def test_limb_leaves_a_magnetogram_whose_header_is_right(maps):
    pair = prepare_pair(edit(maps[0], cdelt1=4.4, cdelt2=4.4), maps[1])
    assert pair.grid.corrections["scale_factor"] == pytest.approx(1 / 1.1, rel=0.003)
    assert pair.field_grid.corrections == {}


@pytest.mark.parametrize("stale", [1, 2])
def test_gongs_own_headers(maps, tmp_path, stale):
    """They give the scale by the disc's radius, which binning leaves as it was."""
    radius = maps[0].meta["rsun_obs"]
    header = {"TELESCOP": "NSO-GONG", "DTYPE": "OBSERVE", "DATE-OBS": "2020/06/06", "TIME-OBS": "00:00:18"}
    header |= {"LAT": 0.5, "LON": -0.3, "ELEV": 2400.0, "SEMIDIAM": np.radians(radius / 3600), "RADIUS": 0.0047}
    header |= {"FNDLMBMI": stale * radius / 4, "FNDLMBMA": stale * radius / 4, "CTYPE1": "GONGX", "CTYPE2": "GONGY"}
    header |= {"CRPIX1": 256.5, "CRPIX2": 256.5, "CRVAL1": 0.0, "CRVAL2": 0.0}
    for smap, kind in zip(maps, ("INTENSITY", "MAGNETIC"), strict=True):
        fits.writeto(tmp_path / f"{kind}.fits", smap.data, fits.Header(header | {"IMTYPE": kind}))
    pair = prepare_pair(tmp_path / "INTENSITY.fits", tmp_path / "MAGNETIC.fits")
    assert misplacement(pair.grid, maps[0]) < 0.2  # the Earth's latitude is -0.1°, and the drawing's 0
    assert misplacement(pair.field_grid, maps[0]) < 0.2
    assert pair.field_kind == "line-of-sight"


def test_edges_that_are_no_limb(maps):
    light = maps[0]
    y, x = np.indices(light.data.shape)
    assert prepare_continuum(light).grid.corrections == {}
    for hidden in (np.hypot(x - 300, y - 280) > 20, np.hypot(x - 480, y - 300) < 250, x + y < 400):
        found = read_observable(edit(light, np.where(hidden, 0, light.data)), "map")
        assert found.frame.grid.corrections == {}


@pytest.mark.parametrize("is_flat", [False, True])
def test_masked_rim_is_doubted_and_not_stretched(maps, is_flat):
    light = flat(maps[0]) if is_flat else maps[0]
    pair = prepare_continuum(edit(light, np.where(as_frame(light).grid.mu_image() > 0.4, light.data, np.nan)))
    assert misplacement(pair.grid, light) == 0
    assert pair.flags == Flag.DOUBTFUL_SCALE


@pytest.mark.parametrize(
    "name",
    [
        "2005_01_11__23_59_32_227__SOHO_MDI_MDI_continuum.jp2",
        "gong_igram_fd_20140731_000000.fts.gz",  # its CRPIX is a million pixels out, and its CDELT 7%
        "mdi.fd_Ic.20101015_230100_TAI.data.fits",
    ],
)
def test_real_discs_come_out_flat(shared_data, name):
    pair = prepare_continuum(shared_data / "odd" / name)
    rim = pair.intensity[(pair.grid.mu_image() > 0.25) & (pair.grid.mu_image() < 0.35)]
    assert np.mean(np.abs(rim - 1) < 0.05) > 0.9


def test_round_disc_under_oblong_pixels_is_refused(maps):
    with pytest.raises(InputError, match="round in pixels"):
        prepare_continuum(edit(maps[0], cdelt1=1.05 * maps[0].meta["cdelt1"]))
    assert prepare_continuum(maps[0].resample([480, 512] * u.pix)).grid.corrections == {}


def test_recalibrated_mean_is_not_taken_for_a_sum(maps):
    field = edit(maps[1], 2.3 * maps[1].data, instrume="MDI", datamax=np.nanmax(np.abs(maps[1].data)))
    with pytest.raises(InputError, match="far stronger"):
        read_values(field)

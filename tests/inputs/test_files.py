"""Finding files, and reading every frame that they hold."""

import gzip
import os
import warnings

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.io import fits
from astropy.wcs import WCS
from ndcube import NDCube
from PIL import Image
from scipy import ndimage
from sunpy.data.test import get_test_filepath

from sunpy_features import InputError, detect_mbps, track_mbps
from sunpy_features.core import load_image
from sunpy_features.inputs.files import find_images
from sunpy_features.inputs.frame import as_frame, grid_of
from sunpy_features.inputs.observables import read_intensity
from sunpy_features.inputs.series import iter_frames
from sunpy_features.inputs.survey import list_frames, plan_frames
from sunpy_features.mbp import simulate_granulation

SCALE = 0.034 * u.arcsec / u.pix
AXES = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec", "CDELT1": 0.034}
AXES |= {"CDELT2": 0.034, "CRPIX1": 5.0, "CRPIX2": 5.0, "CRVAL1": 10.0, "CRVAL2": 20.0}
FRAMES = np.random.default_rng(0).uniform(1, 2, (3, 20, 30)).astype("f4")


def write(path, data=FRAMES[0], **keywords):
    path.parent.mkdir(parents=True, exist_ok=True)
    fits.writeto(path, data, fits.Header(AXES | {"DATE-OBS": "2020-04-15T12:00:00"} | keywords))
    return path


def names(paths):
    return sorted(path.name for path in paths)


def test_links_are_followed_once(tmp_path):
    write(tmp_path / "archive/a.fits")
    write(tmp_path / "disk/b.fits")
    (tmp_path / "archive/2015").symlink_to(tmp_path / "disk")
    (tmp_path / "archive/again").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/loop").symlink_to(tmp_path / "archive")
    assert names(find_images(tmp_path / "archive")) == ["a.fits", "b.fits"]


@pytest.mark.parametrize("pattern", ["", "*.fits", "**/*.fits", "[a].fits"])
def test_folder_with_brackets(tmp_path, pattern):
    write(tmp_path / "run [1]/a.fits")
    write(tmp_path / "run 1/b.fits")
    assert names(find_images(tmp_path / "run [1]" / pattern)) == ["a.fits"]


@pytest.mark.parametrize("pattern", ["", "*/*.fits"])
def test_unreadable_folder_is_reported(tmp_path, monkeypatch, pattern):
    write(tmp_path / "open/a.fits")
    locked = write(tmp_path / "locked/b.fits").parent
    scandir, access = os.scandir, os.access

    def guarded(path):  # permissions don't bind the superuser, whom tests may run as
        if os.path.realpath(path) == str(locked):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        patch.setattr(os, "access", lambda path, mode: path != locked and access(path, mode))
        plan = plan_frames(find_images(tmp_path / pattern))
    assert len(plan.frames) == 1
    assert "can't be read" in plan.failed[locked]


def test_numbers_in_names_sort_as_numbers(tmp_path):
    paths = [write(tmp_path / f"frame_{number}.fits") for number in (1, 2, 10)]
    assert find_images(tmp_path) == paths


def test_link_to_an_unmounted_disk_is_reported(tmp_path):
    write(tmp_path / "a.fits")
    (tmp_path / "2015").symlink_to(tmp_path / "nowhere")
    assert "isn't there" in plan_frames(find_images(tmp_path)).failed[tmp_path / "2015"]


def test_each_observation_once_and_no_masks_or_fields(tmp_path):
    first = write(tmp_path / "a.fits")
    write(tmp_path / "b.fits", FRAMES[1])  # the same header, as frames with nominal dates have
    write(tmp_path / "copy/renamed.fits", FRAMES[0].astype("f8"))
    (tmp_path / "a.fits.gz").write_bytes(gzip.compress(first.read_bytes()))
    fits.CompImageHDU(FRAMES[0], fits.getheader(first)).writeto(tmp_path / "a.fits.fz")
    others = [write(tmp_path / "a.mask.fits"), write(tmp_path / "a.bz.fits"), write(tmp_path / "v.fits", BUNIT="km/s")]
    plan = plan_frames(find_images(tmp_path))
    assert names(frame.path for frame in plan.frames) == ["a.fits", "b.fits"]
    assert (len(plan.unused), plan.failed) == (6, {})
    assert plan_frames(others).failed.keys() == set(others)


@pytest.mark.parametrize("name", ["cube.fits", "cube.fits.gz", "packed.fits", "extensions.fits", "pages.tif"])
def test_every_frame_of_a_file(tmp_path, name):
    path = tmp_path / name
    if name == "pages.tif":
        first, *rest = (Image.fromarray(frame[::-1]) for frame in FRAMES)
        first.save(path, save_all=True, append_images=rest)
    elif name == "extensions.fits":
        extensions = [fits.ImageHDU(frame) for frame in FRAMES]
        fits.HDUList([fits.PrimaryHDU(), *extensions, fits.ImageHDU(FRAMES[0], name="ERRORS")]).writeto(path)
    elif name == "packed.fits":
        fits.CompImageHDU(FRAMES, compression_type="GZIP_1", quantize_level=0).writeto(path)
    else:
        write(path, FRAMES)
    for series in (
        path,
        load_image(path),
        [load_image(path)],
        iter([path]),
        list_frames(path),
        [frame.load() for frame in list_frames(path)],
    ):
        frames = list(iter_frames(series, scale=SCALE))
        np.testing.assert_array_equal([frame.data for frame in frames], FRAMES)
        assert all(frame.grid.nominal for frame in frames)  # none has a time of its own
    with pytest.raises(InputError, match="single frame"):
        detect_mbps(load_image(path), scale=SCALE)


def test_scaled_integer_cube(tmp_path):
    hdu = fits.PrimaryHDU(np.full((2, 20, 30), 7, "i2"))
    hdu.data[1, 0, 0] = -32768
    hdu.header.update(BSCALE=0.5, BZERO=100, BLANK=-32768)
    hdu.writeto(tmp_path / "cube.fits")
    data = as_frame(load_image(tmp_path / "cube.fits")[1], scale=SCALE).data
    assert np.isnan(data[0, 0])
    assert np.all(data[1:] == 103.5)


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
@pytest.mark.parametrize(
    "cards", [{}, {"BSCALE": 0.1}, {"BZERO": 32768}, {"BLANK": 7}, {"BSCALE": 0.004, "BZERO": -1.3, "BLANK": 0}]
)
@pytest.mark.filterwarnings("ignore:.*BLANK")
def test_stored_numbers_are_scaled_as_astropy_scales_them(tmp_path, kind, dtype, cards):
    hdu = kind(np.arange(240).reshape(12, 20).astype(dtype))
    hdu.header.update(cards)
    hdu.writeto(tmp_path / "image.fits", output_verify="ignore")
    np.testing.assert_array_equal(load_image(tmp_path / "image.fits"), fits.getdata(tmp_path / "image.fits"))


@pytest.mark.parametrize("dtype", ["u2", "u4", "u8"])
def test_unsigned_integers_come_back_exactly(tmp_path, dtype):
    pixels = np.arange(240, dtype=dtype).reshape(12, 20)
    pixels[0, 0] = np.iinfo(dtype).max
    fits.writeto(tmp_path / "image.fits", pixels)
    np.testing.assert_array_equal(load_image(tmp_path / "image.fits"), pixels, strict=True)


def test_files_are_put_in_order_of_time(tmp_path):
    for name, second, data in zip("cab", (0, 10, 20), FRAMES, strict=True):
        write(tmp_path / f"{name}.fits", data, **{"DATE-OBS": f"2020-04-15T12:00:{second:02}"})
    np.testing.assert_array_equal([frame.data for frame in iter_frames(tmp_path)], FRAMES)


def test_keywords_in_the_primary_hdu(tmp_path):
    primary = fits.PrimaryHDU(header=fits.Header(AXES | {"DATE-AVG": "2020-04-15T12:30:00"}))
    own = fits.Header({"DATE-OBS": "2020-04-15T12:00:00"})
    for name, header, time in (("a.fits", None, "12:30"), ("b.fits", own, "12:00")):
        fits.HDUList([primary, fits.ImageHDU(FRAMES[0], header)]).writeto(tmp_path / name)
        grid = grid_of(load_image(tmp_path / name))
        assert (grid.time.isot[11:16], grid.nominal) == (time, False)


def test_file_with_no_scale_keeps_its_date_and_unit(tmp_path):
    fits.writeto(tmp_path / "a.fits", FRAMES[0], fits.Header({"DATE-OBS": "2020-04-15T12:00:00", "BUNIT": "G"}))
    pixels = load_image(tmp_path / "a.fits")
    assert (type(pixels + 1), type(pixels.mean())) == (np.ndarray, np.float32)
    assert as_frame(pixels, scale=SCALE).grid.time.isot == "2020-04-15T12:00:00.000"
    with pytest.raises(InputError, match="magnetogram"):
        read_intensity(pixels, scale=SCALE)


@pytest.mark.parametrize("unit", ["Enumerated", "Degrees", "Maxwell/cm^2"])
def test_hmi_unit_that_sunpy_raises_for(tmp_path, unit):
    assert load_image(write(tmp_path / "a.fits", INSTRUME="HMI_SIDE1", BUNIT=unit)).data.shape == (20, 30)


def test_sst_cube_gives_the_continuum_of_each_scan(tmp_path, write_sst_cube):
    data = np.zeros((3, 4, 5, 20, 30), "f4")
    data[:, 0] = FRAMES[:, None] * np.array([0.8, 0.5, 0.3, 0.6, 1], "f4")[:, None, None]
    path = write_sst_cube(tmp_path / "nb_im.fits", data)
    with fits.open(path) as hdus, warnings.catch_warnings(action="ignore"):
        cube = NDCube(data, WCS(hdus[0].header, hdus), meta=hdus[0].header)
        with pytest.raises(InputError, match="look-up table"):
            as_frame(sunpy.map.Map(FRAMES[0], {**hdus[0].header, "WAVEUNIT": "nm"}))
    for series in (path, cube[:, 0, 4], cube[:, :1, 4:]):
        frames = list(iter_frames(series))
        np.testing.assert_array_equal([frame.data for frame in frames], FRAMES)
        assert [frame.grid.time.isot[11:19] for frame in frames] == ["08:20:04", "08:20:24", "08:20:44"]
        corner = np.multiply(frames[2].grid.projection.pixel_to_world_values(29, 0), 3600)
        assert corner == pytest.approx([100.02 + 29 * 0.059, -200], abs=1e-3)
    assert next(iter_frames(path)).grid.corrections["tuning"] == 4


def test_sst_cube_is_searched_and_tracked(tmp_path, write_sst_cube):
    maps = simulate_granulation((128, 128), frames=3, seed=3).maps
    data = np.array([each.data for each in maps], "f4")[:, None, None]
    single = load_image(write_sst_cube(tmp_path / "one.fits", data[:1], arcsec=0.034))
    assert len(detect_mbps(single, method="laplacian")) == len(detect_mbps(maps[0], method="laplacian")) > 0
    series = load_image(write_sst_cube(tmp_path / "all.fits", data, arcsec=0.034, cadence=15))
    assert u.isclose(track_mbps(series, method="laplacian").lifetime.max(), 30 * u.s)


@pytest.mark.filterwarnings("ignore")  # sunpy's, about its own test file
def test_jpeg_2000_is_read_as_sunpy_reads_it():
    pytest.importorskip("glymur")
    path = get_test_filepath("2023_01_31__03_39_23_200__SDO_HMI_HMI_continuum.jp2")
    ours, theirs = as_frame(load_image(path)), as_frame(sunpy.map.Map(path))
    np.testing.assert_array_equal(ours.data, theirs.data)
    assert ours.grid.time == theirs.grid.time
    np.testing.assert_array_equal(ours.grid.locate(10, 20).vectors, theirs.grid.locate(10, 20).vectors)


def test_mosaic_is_refused_by_its_tiles():
    mosaic = type("TiledDataset", (), {"shape": (3, 3)})()
    for function in (detect_mbps, lambda series: list(iter_frames(series))):
        with pytest.raises(InputError, match="tiles"):
            function(mosaic)


@pytest.mark.filterwarnings("ignore:File may have been truncated")
@pytest.mark.parametrize("data", [FRAMES[0], FRAMES])
def test_file_cut_short(tmp_path, data):
    path = write(tmp_path / "a.fits", data)
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(InputError, match="cut short"):
        list(iter_frames(path))


TIME_AXIS = {"CTYPE3": "TIME", "CUNIT3": "s", "CDELT3": 10.0, "CRPIX3": 1.0, "CRVAL3": 0.0}


@pytest.mark.parametrize(
    ("changes", "assumed"),
    [
        ({"DATE-OBS": "2020-04-15"}, {"time of day"}),
        ({"DATE-OBS": "2020-04-15", "CRVAL3": 43200.0}, set()),
        ({"DATE-OBS": ""}, {"date"}),
    ],
    ids=str,
)
def test_time_axis_with_no_whole_start_keeps_its_intervals(tmp_path, changes, assumed):
    grids = [frame.grid for frame in iter_frames(write(tmp_path / "a.fits", FRAMES, **TIME_AXIS | changes))]
    assert (grids[2].time - grids[0].time).sec == pytest.approx(20)
    assert set(grids[2].corrections["assumed"]) - {"observer"} == assumed


def test_five_axes_in_memory_are_read_as_their_file_is(tmp_path, write_sst_cube):
    data = FRAMES[:, None, None] * np.float32([[1, 3, 2], [0.1, 0.1, 0.1]])[:, :, None, None]
    path = write_sst_cube(tmp_path / "sst.fits", data)
    with fits.open(path, memmap=False) as hdus, warnings.catch_warnings(action="ignore"):
        cube = NDCube(hdus[0].data, WCS(hdus[0].header, hdus), meta=hdus[0].header)
    for ours, files in zip(iter_frames(cube), iter_frames(path), strict=True):
        np.testing.assert_array_equal(ours.data, files.data)
        assert ours.grid.time == files.grid.time


def test_gzipped_cube_is_unpacked_once_until_it_changes(tmp_path, monkeypatch):
    path, opened = write(tmp_path / "a.fits.gz", FRAMES, **TIME_AXIS), []
    start = gzip.GzipFile.__init__
    monkeypatch.setattr(gzip.GzipFile, "__init__", lambda *args, **kwargs: opened.append(start(*args, **kwargs)))
    np.testing.assert_array_equal([frame.load().data for frame in list_frames(path)], FRAMES)
    assert len(opened) == 1
    path.unlink()
    np.testing.assert_array_equal(load_image(write(path, FRAMES[1])).data, FRAMES[1])


def test_file_that_a_browser_unpacked(tmp_path):
    path = write(tmp_path / "a.fits").rename(tmp_path / "a.fits.gz")
    np.testing.assert_array_equal(load_image(path).data, FRAMES[0])


def test_gzipped_file_with_no_last_padding(tmp_path):
    whole = write(tmp_path / "a.fits").read_bytes()
    (tmp_path / "b.fits.gz").write_bytes(gzip.compress(whole[: 2880 + FRAMES[0].nbytes]))
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(load_image(tmp_path / "b.fits.gz").data, FRAMES[0])


def test_gzipped_file_cut_short(tmp_path):
    whole = write(tmp_path / "a.fits").read_bytes()
    for name, content in {"b": gzip.compress(whole)[:-500], "c": gzip.compress(whole[:-2000])}.items():
        (tmp_path / f"{name}.fits.gz").write_bytes(content)
        with pytest.raises(InputError, match="cut short"), warnings.catch_warnings(action="ignore"):
            load_image(tmp_path / f"{name}.fits.gz")


def test_copy_whose_floats_were_rounded_counts_once(tmp_path):
    pixels = ndimage.zoom(FRAMES[0], 10)
    header = fits.getheader(write(tmp_path / "a.fits", pixels))
    fits.CompImageHDU(pixels, header).writeto(tmp_path / "a_rice.fits")
    fits.CompImageHDU(pixels[::-1], header).writeto(tmp_path / "other.fits")
    assert not np.array_equal(fits.getdata(tmp_path / "a_rice.fits"), pixels)
    assert names(plan_frames(find_images(tmp_path)).unused) == ["a_rice.fits"]


def test_each_of_two_bands_has_its_rounded_copy(tmp_path):
    for name, frame in zip("ab", FRAMES, strict=False):
        header = fits.getheader(write(tmp_path / f"{name}.fits", ndimage.zoom(frame, 10)))
        fits.CompImageHDU(ndimage.zoom(frame, 10), header).writeto(tmp_path / f"{name}_rice.fits")
    assert names(plan_frames(find_images(tmp_path)).unused) == ["a_rice.fits", "b_rice.fits"]


def test_frame_that_was_taken_from_a_cube_counts_once(tmp_path):
    cube = write(tmp_path / "cube.fits", FRAMES, CTYPE3="TIME", CUNIT3="s", CDELT3=10, CRPIX3=1)
    when = {"DATE-OBS": load_image(cube)[1].date.isot}
    write(tmp_path / "extracted.fits", FRAMES[1], **when)
    write(tmp_path / "other_band.fits", FRAMES[0], **when)
    plan = plan_frames(find_images(tmp_path))
    assert (len(plan.frames), names(plan.unused)) == (len(FRAMES) + 1, ["extracted.fits"])


def cube_frames(path, entry):
    header = fits.getheader(path)
    with warnings.catch_warnings(action="ignore"):
        cube = NDCube(fits.getdata(path), WCS(header), meta=dict(header))
    return list(iter_frames({"file": path, "loaded": load_image(path), "cube": cube}[entry]))


@pytest.mark.parametrize("entry", ["file", "loaded", "cube"])
@pytest.mark.parametrize(("step", "times"), [({}, 1), ({"CDELT3": 1}, 3), ({"PC3_3": 20}, 3)])
def test_time_axis_gives_a_cadence_only_if_it_has_a_step(tmp_path, entry, step, times):
    frames = cube_frames(write(tmp_path / "cube.fits", FRAMES, CTYPE3="TIME", CUNIT3="s", **step), entry)
    assert len({frame.grid.time.isot for frame in frames}) == times
    assert [frame.grid.nominal for frame in frames] == [not step] * 3


@pytest.mark.parametrize("entry", ["file", "cube"])
def test_one_spectral_scan_is_one_frame(tmp_path, entry):
    scan = FRAMES * np.float32([0.5, 1, 0.8])[:, None, None]
    axis = {"CTYPE3": "WAVE", "CUNIT3": "nm", "CDELT3": 0.01, "CRVAL3": 630.1}
    (frame,) = cube_frames(write(tmp_path / "scan.fits", scan, **axis), entry)
    np.testing.assert_array_equal(frame.data, scan[1])
    assert frame.grid.corrections["tuning"] == 1


@pytest.mark.parametrize("axis", [{"CTYPE3": "WAVE", "CUNIT3": "nm"}, {"CTYPE3": "STOKES"}])
def test_cropped_scan_is_no_series(tmp_path, axis):
    with warnings.catch_warnings(action="ignore"):
        cube = NDCube(FRAMES, WCS(fits.getheader(write(tmp_path / "scan.fits", FRAMES, **axis))))
    with pytest.raises(InputError, match="Slice out one wavelength"):
        list(iter_frames(cube[:, 2:, 2:]))

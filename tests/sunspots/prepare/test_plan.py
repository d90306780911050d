"""A folder gives one job for each observation, whatever else lies in it."""

import numpy as np
import pytest
from astropy.io import fits

from sunpy_features.inputs.files import find_images
from sunpy_features.sunspots.prepare.plan import plan_pairs

AXES = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec", "CDELT1": 5.0}
AXES |= {"CDELT2": 5.0, "CRPIX1": 5.0, "CRPIX2": 5.0, "CRVAL1": 10.0, "CRVAL2": 20.0}
SHARP = {"continuum": "DN/s", "magnetogram": "Mx/cm^2", "bitmap": "Enumerated", "Dopplergram": "cm/s"}
SHARP |= dict.fromkeys(["Br", "Bp", "Bt", "Br_err", "Bp_err", "field", "field_err"], "Mx/cm^2")
SHARP |= dict.fromkeys(["src_continuum", "src_grad"], "DN/s") | {"inclination": "degree", "vlos_mag": "cm/s"}
SHARP |= dict.fromkeys(["conf_disambig", "eta_0", "chisq", "info_map", "field_az_err", "inclin_azimuth_err"], "")
PHI = {"icnt": "Normalised Intensity", "blos": "Gauss", "bmag": "Gauss", "binc": "Degrees", "vlos": "km/s"}


def write(path, hour=0, data=None, **keywords):
    header = fits.Header(AXES | {"DATE-OBS": f"2014-01-01T{hour:02}:00:00"} | keywords)
    fits.writeto(path, np.ones((10, 10)) if data is None else data, header)


def jobs(folder, **options):
    plan = plan_pairs(find_images(folder), **options)
    assert plan.failed == {}
    assert len({path for job in plan.jobs for path in job}) + len(plan.unused) == len(list(folder.iterdir()))
    return [[path.name for path in job] for job in plan.jobs]


def test_all_of_a_sharps_segments(tmp_path):
    stems = [f"hmi.sharp_720s.{patch}.20140101_{hour:02}0000_TAI" for hour in (0, 1) for patch in (1, 2)]
    for stem in stems:
        for segment, unit in SHARP.items():
            keywords = {"HARPNUM": int(stem[15]), "INSTRUME": "HMI_SIDE1", "CONTENT": "HMI observable", "BUNIT": unit}
            write(tmp_path / f"{stem}.{segment}.fits", int(stem[26:28]), **keywords)
    assert jobs(tmp_path) == [[f"{stem}.continuum.fits", f"{stem}.magnetogram.fits"] for stem in stems]
    assert jobs(tmp_path, white_light=True) == [[f"{stem}.continuum.fits"] for stem in stems]


@pytest.mark.parametrize("pattern", ["solo_L2_phi-hrt-{}_20140101T000000_V01.fits", "{}_renamed.fits"])
def test_all_of_phis_products(tmp_path, pattern):
    for product, unit in PHI.items():
        write(tmp_path / pattern.format(product), BTYPE=product.upper(), BUNIT=unit, TELESCOP="SOLO/PHI/HRT")
    assert jobs(tmp_path) == [[pattern.format("icnt"), pattern.format("blos")]]


def test_one_observation_in_two_files_counts_once(tmp_path):
    for name in ("c.fits", "c.fits.gz", "c_noLimbDark.fits"):
        write(tmp_path / name, BUNIT="DN/s")
    for name in ("m.fits", "m.fits.gz"):
        write(tmp_path / name, data=-np.eye(10), BUNIT="G")
    assert jobs(tmp_path) == [["c.fits", "m.fits"]]
    write(tmp_path / "n.fits", data=np.eye(10), BUNIT="G")
    assert "Several magnetograms" in plan_pairs(find_images(tmp_path)).failed[tmp_path / "c.fits"]


def test_cutouts_of_one_time_pair_by_place(tmp_path):
    for name, x in (("east", -400), ("middle", -340), ("west", 500)):
        write(tmp_path / f"{name}_c.fits", BUNIT="DN/s", CRVAL1=x)
        write(tmp_path / f"{name}_m.fits", hour=int(name == "west"), BUNIT="G", CRVAL1=x)
    assert sorted(jobs(tmp_path)) == [[f"{name}_c.fits", f"{name}_m.fits"] for name in ("east", "middle", "west")]


def test_cubes_pair_frame_by_frame(tmp_path):
    axis = {"CTYPE3": "TIME", "CUNIT3": "s", "CDELT3": 720, "CRPIX3": 1, "CRVAL3": 0}
    for name, unit in (("c.fits", "DN/s"), ("m.fits", "G")):
        write(tmp_path / name, data=np.ones((3, 10, 10)), BUNIT=unit, **axis)
    plan = plan_pairs(find_images(tmp_path))
    assert [[frame.number for frame in job] for job in plan.jobs] == [[0, 0], [1, 1], [2, 2]]
    assert plan.jobs[2][1].load().date.isot == "2014-01-01T00:24:00.000"


def test_other_observables_alone_are_failures(tmp_path):
    write(tmp_path / "v.fits", BUNIT="m/s")
    assert "Dopplergram" in plan_pairs(find_images(tmp_path)).failed[tmp_path / "v.fits"]


def test_two_images_of_one_day_with_no_times_are_not_copies(tmp_path):
    pixels = np.random.default_rng(0).uniform(1, 2, (2, 10, 10))
    for name, data in {"a": pixels[0], "a_copy": pixels[0], "b": pixels[1]}.items():
        write(tmp_path / f"{name}.fits", data=data, BUNIT="DN", **{"DATE-OBS": "2014-01-01"})
    assert jobs(tmp_path, white_light=True) == [["a.fits"], ["b.fits"]]


def test_pair_in_one_file(tmp_path):
    headers = [fits.Header(AXES | {"DATE-OBS": "2014-01-01T10:00:00", "BUNIT": unit}) for unit in ("G", "DN")]
    images = [fits.ImageHDU(np.ones((10, 10)), header) for header in headers]
    fits.HDUList([fits.PrimaryHDU(), *images]).writeto(tmp_path / "pair.fits")
    assert [[frame.number for frame in job] for job in plan_pairs(find_images(tmp_path)).jobs] == [[1, 0]]


@pytest.mark.parametrize("patch", [{}, {"HARPNUM": 377}])
@pytest.mark.parametrize("apart", [15, 50])
def test_strips_side_by_side_are_not_copies(tmp_path, patch, apart):
    for name, y in (("north", apart), ("south", 0)):
        for kind, unit in (("continuum", "DN/s"), ("magnetogram", "G")):
            write(tmp_path / f"{name}.{kind}.fits", data=np.ones((10, 200)), BUNIT=unit, CRPIX1=100, CRVAL2=y, **patch)
    assert jobs(tmp_path) == [[f"{name}.continuum.fits", f"{name}.magnetogram.fits"] for name in ("north", "south")]


def write_disc_and_cutouts(folder, **patch):
    for kind, unit in (("continuum", "DN/s"), ("magnetogram", "G")):
        write(folder / f"whole_disc.{kind}.fits", data=np.ones((400, 400)), BUNIT=unit, CRPIX1=200, CRPIX2=200)
        for name, x in (("east", -400), ("z", 500)):
            write(folder / f"{name}.{kind}.fits", BUNIT=unit, CRVAL1=x, **patch)
        write(folder / f"later.{kind}.fits", hour=1, BUNIT=unit, **patch)


@pytest.mark.parametrize("patch", [{}, {"HARPNUM": 377}])
@pytest.mark.parametrize("white_light", [False, True])
def test_cutouts_of_a_disc_that_is_there_count_once(tmp_path, patch, white_light):
    write_disc_and_cutouts(tmp_path, **patch)
    found = jobs(tmp_path, white_light=white_light)
    assert [job[0] for job in found] == ["whole_disc.continuum.fits", "later.continuum.fits"]


def test_cutout_stays_if_the_discs_magnetogram_does_not_reach_it(tmp_path):
    write_disc_and_cutouts(tmp_path)
    (tmp_path / "whole_disc.magnetogram.fits").unlink()
    write(tmp_path / "east_half.magnetogram.fits", data=np.ones((400, 200)), BUNIT="G", CRPIX1=200, CRPIX2=200)
    assert [job[0].split(".")[0] for job in jobs(tmp_path)] == ["whole_disc", "z", "later"]


@pytest.mark.parametrize(("cutout", "hour"), [({"CDELT1": 1.0, "CDELT2": 1.0}, 0), ({}, 3)], ids=["finer", "nearer"])
def test_cutout_stays_if_it_is_better_than_its_disc(tmp_path, cutout, hour):
    for kind, unit, late in (("continuum", "DN/s", 0), ("magnetogram", "G", hour)):
        write(tmp_path / f"disc.{kind}.fits", late, np.ones((400, 400)), BUNIT=unit, CRPIX1=200, CRPIX2=200)
        write(tmp_path / f"patch.{kind}.fits", BUNIT=unit, HARPNUM=377, **cutout)
    assert [job[0] for job in jobs(tmp_path)] == ["disc.continuum.fits", "patch.continuum.fits"]


def test_finer_copy_is_kept_though_only_one_gives_its_wavelength(tmp_path):
    write(tmp_path / "a.fits", BUNIT="DN/s", CRPIX1=5.5, CRPIX2=5.5)
    finer = {"CDELT1": 2.5, "CDELT2": 2.5, "CRPIX1": 10.5, "CRPIX2": 10.5, "WAVELNTH": 6768}
    write(tmp_path / "finer.fits", data=np.ones((20, 20)), BUNIT="DN/s", **finer)
    assert jobs(tmp_path, white_light=True) == [["finer.fits"]]

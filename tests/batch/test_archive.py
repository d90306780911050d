import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath, PureWindowsPath

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.io import fits

from sunpy_features import InputError, detect_mbps, process_archive, read
from sunpy_features.batch import archive, pool
from sunpy_features.batch.jobs import Outcome
from sunpy_features.batch.names import output_names
from sunpy_features.batch.workers import Workers
from sunpy_features.data.weight_files import resolve_weights
from sunpy_features.inputs.files import find_images, load_image
from sunpy_features.io import concatenate
from sunpy_features.mbp import simulate_granulation
from sunpy_features.sunspots import monthly_counts, simulate_sunspots
from sunpy_features.sunspots.prepare.plan import plan_pairs

FRAMES = 24


def run(inputs, output, **options):
    options = {"workers": None if "client" in options else 1, "method": "laplacian"} | options
    return process_archive("mbps", inputs, output, progress=False, **options)


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for index, smap in enumerate(simulate_granulation((96, 96), frames=FRAMES, n_points=3).maps):
        smap.save(folder / f"{index:02}.fits")
    return folder


@pytest.fixture(scope="module")
def expected(frames, tmp_path_factory):
    return run(frames, tmp_path_factory.mktemp("out") / "all.ecsv").output.read_bytes()


@pytest.fixture
def few(frames, tmp_path):
    return shutil.copytree(frames, tmp_path / "few", ignore=lambda _, names: sorted(names)[3:])


def wait_for_parts(output, count):
    deadline = time.monotonic() + 120
    while len(parts := list(output.parent.glob(f"{output.name}.parts/*.part"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return parts


@pytest.mark.parametrize("suffix", [".ecsv", ".csv", ".fits", ".asdf"])
def test_one_catalogue_equals_the_single_calls(few, tmp_path, suffix):
    simulate_granulation((96, 96), n_points=0, frames=4).maps[3].save(few / "03.fits")
    singles = [detect_mbps(load_image(path), method="laplacian") for path in sorted(few.iterdir())]
    report = run([few, few / "00.fits", str(few / "0*")], tmp_path / f"out{suffix}")
    assert (report.frames, report.features, report.failed) == (4, sum(map(len, singles)), {})
    saved = read(report.output)
    if suffix == ".asdf":
        assert [found.replace(meta={}) for found in saved] == [found.replace(meta={}) for found in singles]
    else:
        table = concatenate(singles)
        assert saved.colnames == [*table.colnames, "file"]
        assert np.all(saved["area"] == table["area"])
        assert saved["time"].isot.tolist() == table["time"].isot.tolist()
        assert (saved.meta["frames"], saved.meta["row_counts"]) == (table.meta["frames"], table.meta["row_counts"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["few", f"out{suffix}"]
    with pytest.raises(FileExistsError):
        run(few, report.output)


def test_a_bad_file_is_listed_and_alone_is_tried_again(few, tmp_path):
    whole = (few / "01.fits").read_bytes()
    (few / "01.fits").write_bytes(whole[:9000])
    report = run(few, tmp_path / "out.ecsv", overlays=tmp_path / "pictures")
    assert (report.frames, list(report.failed)) == (2, [few / "01.fits"])
    assert "truncated" in read(report.output).meta["failed"][str(few / "01.fits")]
    # Neither other inputs nor other settings may take the place of what is there.
    with pytest.raises(FileExistsError):
        run(few / "00.fits", report.output)
    with pytest.raises(FileExistsError):
        run(few, report.output, method="transcnn")

    (few / "01.fits").write_bytes(whole)
    report = run(few, tmp_path / "out.ecsv", overlays=tmp_path / "pictures")
    assert (report.frames, report.resumed, report.failed) == (3, 2, {})
    assert [path.read_bytes()[:4] for path in (tmp_path / "pictures").iterdir()] == [b"\x89PNG"] * 3
    with pytest.raises(FileExistsError, match=r"00\.fits\.png"):
        run(few, tmp_path / "other.ecsv", overlays=tmp_path / "pictures")


def test_the_network_is_loaded_once(few, tmp_path, mocker):
    from sunpy_features.nn import weights

    copy = shutil.copy(resolve_weights(None, default="mbp-transcnn-compact"), tmp_path)
    reads = mocker.spy(weights, "read_tensors")
    assert run(few, tmp_path / "out.ecsv", method="transcnn", weights=copy).frames == 3
    assert reads.call_count == 1


def test_scale_is_never_ignored(few, tmp_path):
    fits.writeto(few / "bare.fits", fits.getdata(few / "00.fits")[::-1])
    table = read(run(few, tmp_path / "out.ecsv", scale=0.034 * u.arcsec / u.pix).output)
    assert set(table["file"][table["time"].mask]) == {str(few / "bare.fits")}
    assert len(set(table["file"])) == 4
    report = run(few, tmp_path / "other.ecsv", scale=0.04 * u.arcsec / u.pix)
    assert [path.name for path in report.failed] == ["00.fits", "01.fits", "02.fits"]


def test_each_frame_of_a_cube_has_its_rows_and_its_mask(few, tmp_path):
    cube = np.stack([fits.getdata(path) for path in sorted(few.iterdir())])
    cube[1] = 0
    fits.writeto(tmp_path / "cube.fits", cube)
    report = run(tmp_path / "cube.fits", tmp_path / "out.fits", scale=0.034 * u.arcsec / u.pix, masks=tmp_path / "m")
    assert report.frames == 2
    assert report.failed[tmp_path / "cube.fits"].startswith("Frame 1 failed")
    assert {PurePath(name).name for name in read(report.output)["file"]} == {"cube.fits[0]", "cube.fits[2]"}
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == ["cube.0000.mask.fits", "cube.0002.mask.fits"]


def test_masks_hold_the_ids_on_the_frames_own_wcs(few, tmp_path):
    run(few, tmp_path / "out.ecsv", masks=few)
    frame, mask = (sunpy.map.Map(few / name) for name in ("01.fits", "01.mask.fits"))
    np.testing.assert_array_equal(mask.data, detect_mbps(frame, method="laplacian").segmentation.data)
    assert mask.wcs.wcs.compare(frame.wcs.wcs, tolerance=1e-9)
    again = run(few, tmp_path / "again.ecsv")
    assert (again.frames, len(again.unused), again.failed) == (3, 3, {})
    with pytest.raises(FileExistsError, match=r"00\.mask\.fits"):
        run(few, tmp_path / "third.ecsv", masks=few)


def test_namesakes_get_names_of_their_own_across_drives():
    paths = [
        "C:/sun/a.fits",
        "D:/sun/a.fits",
        "D:/x/1/b.fits",
        "D:/x/2/B.fits",
        "D:/c.fits",
        "D:/c.png",
        "D:/d.fits.gz",
    ]
    names = output_names(map(PureWindowsPath, paths), keep_ending=False)
    assert [name.as_posix() for name in names.values()] == ["C/sun/a", "D/sun/a", "1/b", "2/B", "c.fits", "c.png", "d"]


def test_a_run_deletes_only_what_it_wrote(few, tmp_path):
    folder = tmp_path / "out.ecsv.parts"
    (folder / "deeper").mkdir(parents=True)
    mine = [folder / name for name in ("lock", "notes.part", "table.ecsv", "deeper/a.txt")]
    for path in mine:
        path.write_text("mine")
    assert run(few, tmp_path / "out.ecsv").frames == 3
    assert {path: path.read_text() for path in folder.rglob("*") if path.is_file()} == dict.fromkeys(mine, "mine")


def test_a_frame_that_finds_no_memory_beside_others_is_run_alone(monkeypatch):
    def run_locally(work, jobs, workers, lost, fork):
        for job in jobs:
            crowded = job == "large" and workers > 1
            yield job, Outcome(error="full", out_of_memory=True) if crowded else Outcome(part=b"done")

    monkeypatch.setattr(pool, "run_locally", run_locally)
    outcomes = Workers(2, None, progress=False).run(print, ["large", "small"])
    assert [(job, outcome.part) for job, outcome in outcomes] == [("small", b"done"), ("large", b"done")]


def test_a_second_run_on_the_same_output_is_refused(few, tmp_path, monkeypatch):
    def intrude(*args):
        run(few, tmp_path / "out.ecsv")

    monkeypatch.setattr(archive, "_keep", intrude)
    with pytest.raises(InputError, match="Another run"):
        run(few, tmp_path / "out.ecsv")


def test_mistakes_are_refused_before_any_work(few, tmp_path):
    for inputs, name, options, message in [
        (few, "a.txt", {}, "End its name"),
        (few / "*.jp2", "a.csv", {}, "No image matches"),
        (few, "a.csv", {"method": "rules"}, "no method"),
        (few, "a.csv", {"field": "radial"}, "no option `field`"),
        (few, "a.csv", {"method": "transcnn", "threshold": 5}, "between 0 and 1"),
        (few, "a.csv", {"method": "transcnn", "weights": "none.safetensors"}, "no weights"),
    ]:
        with pytest.raises(InputError, match=message):
            run(inputs, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == [few]


def test_resumes_after_a_kill_with_nothing_lost_or_doubled(frames, expected, tmp_path):
    output = tmp_path / "out.ecsv"
    script = tmp_path / "script.py"  # as people write them, with no test of __name__
    script.write_text(
        "import sys, sunpy_features\n"
        "sunpy_features.process_archive('mbps', *sys.argv[1:], method='laplacian', workers=2)"
    )
    command = [sys.executable, script, frames, output]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_for_parts(output, 3)
        process.kill()
        process.communicate(timeout=60)  # the pipe closes only when the orphaned workers have gone too
    report = run(frames, output)
    assert 3 <= report.resumed < FRAMES
    assert output.read_bytes() == expected


def test_a_job_that_kills_its_worker_fails_alone():
    # SIGWINCH is ignored, and so stands for a good job.
    jobs = [signal.SIGWINCH, signal.SIGKILL, signal.SIGURG, signal.SIGCHLD]
    results = dict(pool.run_locally(signal.raise_signal, jobs, workers=2, lost="died"))
    assert results == dict.fromkeys(jobs) | {signal.SIGKILL: "died"}


def test_dask_cluster_survives_a_killed_worker(frames, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor() as side,
    ):
        victim = next(iter(client.run(os.getpid).values()))
        running = side.submit(run, frames, tmp_path / "out.ecsv", client=cluster.scheduler_address)
        assert len(wait_for_parts(tmp_path / "out.ecsv", 2)) < FRAMES
        os.kill(victim, signal.SIGKILL)
        assert running.result().output.read_bytes() == expected
        assert run(frames / "00.fits", tmp_path / "one.ecsv", client=client).frames == 1
        client.wait_for_workers(2)


def test_sunspot_files_are_paired_by_their_headers(tmp_path):
    days = [
        simulate_sunspots(count, size=384, time=f"2014-01-0{day}")
        for day, count in ((1, ["beta"]), (2, 0), (3, 0), (4, 0))
    ]
    files = {"d": days[0].continuum, "a": days[0].magnetogram, "b": days[1].continuum, "c": days[1].magnetogram}
    for name, smap in (files | {"e": days[2].continuum, "f": days[3].magnetogram}).items():
        smap.save(tmp_path / f"{name}.fits")
    report = process_archive("sunspots", tmp_path, tmp_path / "out.fits", method="rules", workers=1, progress=False)
    assert {path.stem: reason[:14] for path, reason in report.failed.items()} == {
        "e": "No magnetogram",
        "f": "No continuum i",
    }
    table = read(report.output)
    assert table["file"].tolist() == [str(tmp_path / "d.fits")]
    assert table["magnetogram_file"].tolist() == [str(tmp_path / "a.fits")]
    assert table["magnetogram_gap"].value.tolist() == [0]
    assert monthly_counts(table)["days"].tolist() == [2]


def test_white_light_alone(tmp_path):
    sun = simulate_sunspots(["beta"], size=384)
    sun.continuum.save(tmp_path / "a.fits")
    sun.continuum.save(tmp_path / "a_copy.fits")

    def groups(name, **options):
        return process_archive("sunspots", tmp_path, tmp_path / name, workers=1, progress=False, **options)

    alone = groups("alone.ecsv")
    assert (alone.white_light, alone.features) == (True, 1)
    assert {"mcintosh", "hale_class", "magnetogram_file"} & set(read(alone.output).colnames) == {"mcintosh"}
    for options in ({"method": "rules"}, {"white_light": False}):
        assert "No magnetogram" in groups("none.ecsv", **options).failed[tmp_path / "a.fits"]
    (tmp_path / "b.fits").write_text("a failed download")
    assert groups("none.ecsv").output is None
    sun.magnetogram.save(tmp_path / "b.fits", overwrite=True)
    asked = groups("asked.ecsv", white_light=True)
    assert (asked.features, asked.unused) == (1, [tmp_path / "a_copy.fits", tmp_path / "b.fits"])


def test_sharps_pair_within_a_patch_and_take_the_line_of_sight_segment(tmp_path):
    for patch in (1, 2):
        for segment, unit in (("continuum", "DN/s"), ("Bp", "Mx/cm^2"), ("magnetogram", "Mx/cm^2"), ("Br", "Mx/cm^2")):
            header = {"date-obs": "2014-01-01T00:00:00", "harpnum": patch, "bunit": unit, "content": segment}
            header |= {"cunit1": "arcsec", "cunit2": "arcsec", "cdelt1": 1, "cdelt2": 1}
            fits.writeto(tmp_path / f"{patch}.{segment}.fits", np.ones((2, 2)), fits.Header(header))
    plan = plan_pairs(find_images(tmp_path))
    assert [[path.stem for path in job] for job in plan.jobs] == [
        [f"{k}.continuum", f"{k}.magnetogram"] for k in (1, 2)
    ]
    assert (len(plan.unused), plan.failed) == (4, {})


def test_real_samples_pair_up(shared_data):
    plan = plan_pairs(find_images([shared_data / "samples" / "[hm]*.fits", shared_data / "odd" / "mdi.fd_*20101015*"]))
    assert [job[1].name[:21] for job in plan.jobs] == [
        "mdi_20020331_magnetog",
        "mdi.fd_M_96m_lev182.2",
        "hmi_ar11158_magnetogr",
    ]
    assert plan.failed == {}

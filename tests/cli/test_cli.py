import io
import shutil
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

import sunpy_features
from sunpy_features.cli import main
from sunpy_features.cli.console import spell_out_symbols
from sunpy_features.cli.options import METHODS
from sunpy_features.mbp import simulate_granulation


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def labelled(tmp_path):
    series = simulate_granulation((128, 128), frames=2, n_points=3)
    for name, smap, labels in zip("ab", series.maps, series.labels, strict=True):
        smap.save(tmp_path / f"{name}.fits")
        fits.writeto(tmp_path / f"{name}.mask.fits", labels)
    return series


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sunpy_features", "sunspots", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--scheduler" in run.stdout
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "astropy", "sunpy", "torch"}


def test_the_methods_on_offer_are_the_detectors_own():
    for kind, detect in (("mbps", sunpy_features.detect_mbps), ("sunspots", sunpy_features.classify_sunspot_groups)):
        assert METHODS[kind] == list(get_args(detect.__annotations__["method"]))
        assert METHODS[kind][0] == detect.__kwdefaults__["method"]


def test_exit_status_tells_of_bad_files(labelled, tmp_path, capsys):
    (tmp_path / "c.fits").write_text("<html>")
    command = ["mbps", "?.fits", "-o", "out.csv", "--method=laplacian", "-j1"]
    assert main(command) == 1
    printed = capsys.readouterr()
    assert "6 features from 2 frames" in printed.out
    assert "c.fits: " in printed.err
    assert "2/2" in printed.err
    (tmp_path / "c.fits").unlink()
    assert main(command) == 0
    assert "2 from an earlier run" in capsys.readouterr().out
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_a_picture_needs_a_scale(labelled, capsys):
    Image.fromarray(np.uint8(labelled.maps[0].data[::-1] * 120)).save("a.png")
    command = ["mbps", "a.png", "-o", "out.ecsv", "--method=laplacian", "-q"]
    assert main(command) == 2
    assert "scale" in capsys.readouterr().err
    assert main([*command, "--scale=0.034"]) == 0
    table = sunpy_features.read("out.ecsv")
    assert labelled.labels[0][table["y"].value.round().astype(int), table["x"].value.round().astype(int)].all()


def test_train_then_evaluate_bright_points(labelled, tmp_path, capsys):
    data = ["--images", ".", "--masks", "*.mask.fits"]
    train = ["train", "mbps", "-o", "tuned.safetensors", "--steps=1", "-q", "--masks", "."]
    validation = ["--validation-images", "b.fits", "--validation-masks", "b.mask.fits"]
    assert main([*train, "--images", ".", *validation]) == 2
    assert "for training and for validation" in capsys.readouterr().err
    assert main([*train, "--images", "a.fits", *validation]) == 0
    assert "f1 " in capsys.readouterr().out
    assert main(["evaluate", "mbps", *data, "--weights=tuned.safetensors"]) == 0
    found = sunpy_features.detect_mbps(labelled.maps[1], weights="tuned.safetensors")
    f1 = sunpy_features.mbp.score_mbps(found, labelled.labels[1]).f1
    assert capsys.readouterr().out.splitlines()[-1].split()[0:4:3] == ["b.fits", f"{f1:.3f}"]
    shutil.copy("a.fits", "c.fits")
    assert main(["evaluate", "mbps", *data]) == 2
    assert "c.fits has 0 masks" in capsys.readouterr().err


def test_evaluate_sunspots_from_images_or_their_catalogue(shared_data, capsys):
    images = str(shared_data / "sunspots" / "hmi_pairs" / "hmi.20141017_120000.*")
    summaries = ["--summaries", str(shared_data / "noaa" / "2014_SRS.tar.gz")]
    assert main(["sunspots", images, "-o", "groups.csv", "--method=rules", "--field=line-of-sight"]) == 0
    capsys.readouterr()
    assert main(["evaluate", "sunspots", "groups.csv", *summaries]) == 0
    report = capsys.readouterr().out
    assert main(["evaluate", "sunspots", images, "--method=rules", *summaries]) == 0
    assert capsys.readouterr().out == report
    assert "recall_large  1.000" in report


def test_train_sunspots_passes_on_only_what_was_given(mocker, capsys):
    train = mocker.patch("sunpy_features.sunspots.train_sunspot_network", autospec=True)
    train.return_value = [{"step": 5, "loss": 0.25}]
    assert main(["train", "sunspots", "--folder=pairs", "--summaries", "a", "b", "-o", "w", "--steps=5", "-q"]) == 0
    train.assert_called_once_with(output="w", folder="pairs", summaries=["a", "b"], steps=5, progress=False)
    assert "loss 0.25" in capsys.readouterr().out


def test_a_console_without_greek_gets_the_letters_names(monkeypatch):
    streams = {name: io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n") for name in ("stdout", "stderr")}
    for name, stream in streams.items():
        monkeypatch.setattr(sys, name, stream)
    spell_out_symbols()
    for stream in streams.values():
        print("βγδ: 5 μSH at 2°, ☀", file=stream, flush=True)
        assert stream.buffer.getvalue().decode("cp1252") == "beta-gamma-delta: 5 uSH at 2°, \\u2600\n"


@pytest.mark.parametrize("method", ["laplacian", "transcnn"])
def test_workers_that_are_forked_give_the_same_file(labelled, tmp_path, method):
    """Only a fresh process forks them, as this one has threads."""
    for number in range(40):  # enough for the workers to share the headers
        shutil.copy("a.fits", f"copy{number}.fits")
    options = ["mbps", ".", f"--method={method}", "-q"]
    subprocess.run([sys.executable, "-m", "sunpy_features", *options, "-j2", "-o", "two.csv"], check=True)
    assert main([*options, "-j1", "-o", "one.csv"]) == 0
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()

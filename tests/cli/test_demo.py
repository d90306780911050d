import pytest

from sunpy_features import classify_sunspot_groups
from sunpy_features.cli import main
from sunpy_features.cli.demo_scenes import simulated_disc


def test_offline_demo_says_simulated_gets_it_right_and_keeps_earlier_results(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUNPY_FEATURES_CACHE", str(tmp_path / "empty"))
    (tmp_path / "sunpy-features-demo").mkdir()
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert (printed.count("== SIMULATED"), printed.count("== ")) == (3, 3)
    assert "5 of 5 groups came back" in printed
    assert sorted(path.suffix for path in tmp_path.glob("sunpy-features-demo-2/*")) == [".html", *[".png"] * 4]
    assert main(["demo", "-o", "sunpy-features-demo-2"]) == 2


@pytest.mark.parametrize("seed", range(1, 6))
def test_other_seeds_come_back_with_their_classes(seed):
    continuum, magnetogram, truth = simulated_disc(seed)
    assert sorted(classify_sunspot_groups(continuum, magnetogram).hale_class) == sorted(truth["hale_class"])


def test_demo_takes_the_real_samples_from_the_cache(samples, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SUNPY_FEATURES_CACHE", str(samples))
    assert main(["demo", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert printed.count("== Real data") == 3
    assert "2002-03-31" in printed
    assert "11158" in (tmp_path / "report.html").read_text(encoding="utf-8")

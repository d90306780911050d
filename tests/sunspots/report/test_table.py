import pickle

import astropy.units as u
import numpy as np
import pytest
from astropy.table import vstack
from astropy.time import Time
from sunpy.time import TimeRange

import sunpy_features
from sunpy_features import InputError, SunpyFeaturesWarning, classify_sunspot_groups, io, sunspots, uSH
from sunpy_features.io.frames import record_frames, row_times
from sunpy_features.sunspots import daily_totals, read_flares, read_srs, region_listing, region_report
from tests.sunspots.reports import groups_table


def assert_same_rows(first, second):
    assert first.colnames == second.colnames
    for name in first.colnames:
        a, b = (table[name].isot if name == "time" else np.ma.filled(table[name].value, 0) for table in (first, second))
        if a.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-9, err_msg=name)
        else:
            assert a.tolist() == b.tolist(), name


def test_values(groups, noaa):
    report = region_report(groups, **noaa, labels=24 * u.h)
    large, small = report[::2], report[1::2]
    assert (set(large["track"]), set(small["track"])) == ({1}, {2})
    assert large["number"].tolist() == [12001] * 7
    assert small["number"].tolist() == [None] * 4 + [12002] * 3
    assert report["location"][:2].tolist() == ["S13W07", "N20E27"]
    # The central meridian was at 189° on 1 January 2014 at 00:00, by NOAA's summary, and falls 13.2° a day.
    assert large["carrington_lon"][0].value == pytest.approx(189 - 1.25 * 13.17 + 7.3, abs=0.7)
    np.testing.assert_allclose(large["area_growth"].to_value(uSH / u.day), [np.nan] * 3 + [120] * 4)
    assert set(large["steady_class"]) == {"beta-gamma"}
    # The M flare is still going on at 12:00.
    assert large["past_24h_index"].tolist() == [2, 2, 32, 32, 130, 130, 100]
    assert large["past_24h_m"].tolist() == [0, 0, 1, 1, 2, 2, 1]
    assert large["label_next_24h_x"].tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert np.isnan(small["past_24h_c"][:4]).all()
    assert small["label_next_24h_c"].tolist() == [1, 1, 1, 0, 0, 0, 0]
    assert np.all((report["flare_c"] > report["flare_m"]) & (report["flare_m"] > report["flare_x"]))
    assert large["flare_m"][4] > 2 * large["flare_m"][1] > 2 * small["flare_m"].max()
    assert not [name for name in region_report(groups, **noaa).colnames if "label" in name]


@pytest.mark.parametrize("hours", [6, 12, 24, 30, 42])
def test_no_row_changes_when_the_future_is_cut_off(groups, noaa, hours):
    cut = Time("2014-01-02") + hours * u.h
    summaries, flares = read_srs(noaa["summaries"]), read_flares(noaa["flares"])
    earlier = (
        groups[groups["time"] <= cut + 1 * u.s],
        summaries[summaries["time"] + 30 * u.min <= cut],
        flares[flares["end"] <= cut],
    )
    assert_same_rows(region_report(*earlier), region_report(groups, summaries, flares)[: len(earlier[0])])


def test_real_rows_do_not_change_when_the_future_is_cut_off(shared_data):
    folder = shared_data / "sunspots" / "hmi_pairs"
    files = (sorted(folder.glob(f"hmi.2014101[789]_[01][02]*.{kind}.fits")) for kind in ("continuum", "magnetogram"))
    tracks = sunpy_features.track_sunspot_groups(*files, method="rules")
    summaries = read_srs(shared_data / "noaa/2014_SRS.tar.gz")
    flares = read_flares(shared_data / "noaa/2014_events.tar.gz")
    whole = region_report(tracks, summaries, flares)
    assert whole["number"][whole["area"] > 2000 * uSH].tolist()[-3:] == [12192] * 3
    for count in (2, 4):
        cut = tracks.catalogues[count - 1].time
        part = region_report(
            tracks.catalogues[:count], summaries[summaries["time"] <= cut], flares[flares["end"] <= cut]
        )
        assert_same_rows(part, whole[: len(part)])
    giant = tracks[int(tracks.peak_area.argmax())]
    assert_same_rows(region_report(giant, summaries, flares), whole[whole["track"] == giant.id])


def test_the_steadied_class_follows_a_change_and_holds_at_the_limb():
    classes = ["alpha"] * 2 + ["beta"] * 9 + ["alpha", "beta", "beta"] + ["beta-gamma"] * 30 + ["alpha"] * 4
    lon = -76 + 3.34 * np.arange(len(classes))
    report = region_report(groups_table(*[(6 * k, lon[k], 0, 200, 5, name) for k, name in enumerate(classes)]))
    assert report["steady_class"].tolist() == ["alpha"] * 2 + ["beta"] * 14 + ["beta-gamma"] * 32
    assert np.isnan(report["area_growth"][np.abs(lon) > 70]).all()


@pytest.mark.parametrize("suffix", [".ecsv", ".fits", ".csv"])
def test_saved_tables_give_the_same_report(groups, noaa, tmp_path, suffix):
    def saved(table, name):
        io.write(table, tmp_path / f"{name}{suffix}")
        return pickle.loads(pickle.dumps(io.read(tmp_path / f"{name}{suffix}")))

    report = region_report(groups, **noaa)
    text = noaa["flares"].read_text()
    noaa["flares"].write_text(text.replace("0410", "////"))
    flares = saved(read_flares(noaa["flares"]), "flares")
    assert flares["peak"].mask.tolist() == [True, False, False, False]
    flares = read_flares(flares, searched=TimeRange("2014-01-01", "2014-01-05") if suffix == ".csv" else None)
    inputs = saved(vstack([groups, groups[4:]]), "groups"), saved(read_srs(noaa["summaries"]), "summaries"), flares
    assert_same_rows(region_report(*inputs), report)
    assert_same_rows(saved(report, "report"), report)


def test_white_light_old_catalogues_and_empty_frames():
    sun = sunspots.simulate_sunspots(["alpha", "beta"], size=384)
    white = sunpy_features.detect_sunspot_groups(sun.continuum)
    magnetic = classify_sunspot_groups(*sun[:2], method="rules").rotate_to(white.time + 1 * u.day)
    new = ("mcintosh", "harpnum", "unsigned_flux", "radial_flux", "r_value")
    old = magnetic.replace(columns={name: column for name, column in magnetic.columns.items() if name not in new})
    for groups in (white, old, [white, old]):
        report = region_report(groups)
        assert np.all((report["flare_x"] > 0) & (report["flare_c"] < 1))
        assert report["location"][-1] in region_listing(report)
    assert report["track"].tolist() == [1, 2, 1, 2]
    assert u.allclose(region_report(white)["carrington_lon"], white.to_table()["carrington_lon"], atol=0.01 * u.deg)
    assert "hale_class" not in region_report(white).colnames
    assert region_listing(region_report(white[:0])).endswith("Mag Type\nNone\n")


def test_cutouts_of_one_time_keep_their_harps():
    sun = sunspots.simulate_sunspots(["alpha", "beta"], size=384)
    cutouts = []
    for harpnum, group in enumerate(sunpy_features.detect_sunspot_groups(sun.continuum), 377):
        image = group.cutout(sun.continuum, margin=25 * u.pix)
        image.meta["harpnum"] = harpnum
        cutouts.append(sunpy_features.detect_sunspot_groups(image))
    assert region_report(cutouts + cutouts)["harpnum"].tolist() == [377, 378]
    with pytest.raises(InputError, match="all cutouts"):
        daily_totals(cutouts)


def test_refusals(groups, noaa):
    for wrong, message in (([groups, groups], "concatenate"), (3, "not int"), (read_srs(noaa["summaries"]), "lacks")):
        with pytest.raises(InputError, match=message):
            region_report(wrong)
    with pytest.raises(InputError, match="summaries too"):
        region_report(groups, flares=noaa["flares"])
    with pytest.raises(InputError, match="flare lists too"):
        region_report(groups, noaa["summaries"], labels=24 * u.h)
    with pytest.raises(InputError, match="positive duration"):
        region_report(groups, **noaa, labels=24)
    noaa["flares"].write_text(":Date: 2015 01 01\nNO EVENT REPORTS.\n")
    with pytest.warns(SunpyFeaturesWarning, match="not used"):
        report = region_report(groups, **noaa)
    assert report["flare_c"].tolist() == region_report(groups)["flare_c"].tolist()


def test_daily_totals(groups, noaa):
    spotless = np.datetime64("2014-01-02T01:00", "ms")
    groups.meta |= record_frames(np.union1d(row_times(groups), [spotless]), row_times(groups))
    first, second = daily_totals(groups, noaa["summaries"])
    assert (first["day"], first["frames"], first["group_count"], first["wolf_number"]) == ("2014-01-02", 4, 1.5, 19.5)
    assert second["area"] == (30 + 400 + 5 * 33) * uSH
    assert (first["noaa_wolf_number"], first["noaa_area"]) == (49, 420 * uSH)
    assert np.isnan(second["noaa_group_count"])
    assert daily_totals(region_report(groups))["area"].value.tolist() == daily_totals(groups)["area"].value.tolist()


def test_listing_is_laid_out_like_noaas_but_cannot_pass_for_it(groups, noaa, tmp_path):
    groups["mcintosh"] = "Eki"
    report = region_report(groups, noaa["summaries"])
    text = region_listing(report, "2014-01-02 07:00")
    assert text.splitlines()[-3:] == [
        "Nmbr Location  Lo  Area  Z   LL   NN Mag Type",
        "2001 S13W07   180  0430 Eki  12   03 Beta-Gamma",
        "---- N20E27   146  0030 Eki  03   03 Beta",
    ]
    assert "not NOAA's" in text
    (tmp_path / "listing.txt").write_text(text)
    with pytest.raises(InputError, match="not a Solar Region Summary"):
        read_srs(tmp_path / "listing.txt")
    with pytest.raises(InputError, match="no frame at or before"):
        region_listing(report, "2013-01-01")

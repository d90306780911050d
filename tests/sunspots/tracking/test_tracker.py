import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from matplotlib.figure import Figure

from sunpy_features import Flag, InputError, SunpyFeaturesWarning, classify_sunspot_groups, read, track_sunspot_groups
from sunpy_features.cli import main
from sunpy_features.sunspots import match_noaa, simulate_sunspots
from tests.sunspots.reports import summary


@pytest.fixture(scope="module")
def suns():
    """The simulated Sun doesn't rotate, which over an hour is within the linker's reach."""
    return [simulate_sunspots(["alpha", "beta"], size=384, time=f"2014-01-01T0{hour}:00") for hour in (0, 1, 9)]


@pytest.fixture(scope="module")
def groups():
    found = classify_sunspot_groups(*simulate_sunspots(8, size=512, seed=1)[:2], method="rules")
    assert len(found) > 4
    return found


def test_inputs_are_paired_by_time_not_order(suns, tmp_path):
    suns[1].magnetogram.save(tmp_path / "field.fits")
    continua = sunpy.map.Map([sun.continuum for sun in suns], sequence=True)
    with pytest.warns(SunpyFeaturesWarning, match="1 continua have no magnetogram"):
        tracks = track_sunspot_groups(continua, [tmp_path / "field.fits", suns[0].magnetogram], method="rules")
    assert tracks.meta["unpaired"] == ["2014-01-01T09:00:00.000"]
    assert all(len({role["time"] for role in found.meta["inputs"].values()}) == 1 for found in tracks.catalogues)
    assert tracks.frames.tolist() == [2, 2]


def test_patterns_stand_for_lists(suns, tmp_path):
    for hour, sun in enumerate(suns[:2]):
        sun.continuum.save(tmp_path / f"{hour}.light.fits")
        sun.magnetogram.save(tmp_path / f"{hour}.field.fits")
    tracks = track_sunspot_groups(str(tmp_path / "*.light.fits"), tmp_path / "*.field.fits", method="rules")
    assert tracks.frames.tolist() == [2, 2]


def test_rotation_a_missed_day_and_flicker(groups):
    days = [groups.rotate_to(groups.time + day * u.day) for day in range(5)]
    days[1] = days[1][1:]
    days[3] = days[3].replace(columns=days[3].columns | {"hale_class": np.full(len(groups), "gamma")})
    tracks = track_sunspot_groups(days[::-1])
    assert tracks.frames.tolist() == [4] + [5] * (len(groups) - 1)
    assert (set(tracks.class_changes), set(tracks.flickers), len(tracks.events)) == ({2}, {1}, 0)
    assert u.allclose(tracks.peak_area, groups.area)
    assert tracks[1].lifetime == 4 * u.day
    assert u.allclose(np.diff(tracks[1].path.lon), 13 * u.deg, atol=1 * u.deg)
    class_axes, area_axes, _ = tracks[1].plot(Figure()).axes
    assert area_axes.lines[0].get_ydata().tolist() == tracks[1].history["area"].value.tolist()
    assert len(tracks.plot(Figure()).axes[0].lines) == 2 * len(groups)
    assert "γ" in [label.get_text() for label in class_axes.get_yticklabels()]
    assert "2014-01-01T00:00" in repr(tracks) + repr(tracks[0])


def test_white_light_alone_and_the_kind_of_field(suns):
    tracks = track_sunspot_groups([sun.continuum for sun in suns[:2]])
    assert tracks.frames.tolist() == [2, 2]
    assert "hale_class" not in tracks.history.colnames
    assert tracks.peak_mcintosh[0] in repr(tracks)
    assert [ax.get_ylabel() for ax in tracks[0].plot(Figure()).axes] == ["Zurich class", "Area [μSH]"]
    with pytest.raises(InputError, match="takes no `field`"):
        track_sunspot_groups([suns[0].continuum], field="radial")
    with pytest.raises(InputError, match="The image of 2014"):
        track_sunspot_groups([suns[0].magnetogram])
    radial, plain = (
        track_sunspot_groups([suns[0].continuum], [suns[0].magnetogram], method="rules", field=field).history
        for field in ("radial", "line-of-sight")
    )
    assert not u.allclose(radial["radial_flux"], plain["radial_flux"])


def test_a_track_is_truncated_only_if_an_end_was_not_seen(groups):
    one = groups[[np.argmin(np.hypot(groups.lon, groups.lat))]]
    noon = one.time - one.lon[0] / (13.3 * u.deg / u.day)

    def truncated(seen, days=range(-8, 9)):
        frames = [one.rotate_to(noon + day * u.day)[: int(day in seen)] for day in days]
        return track_sunspot_groups(frames).truncated.tolist()

    assert truncated(range(-3, 4)) == [False]
    assert truncated(range(-5, 4)) == truncated(range(-3, 6)) == [True]
    assert truncated([0, 1], days=[-1, 0, 1, 4]) == truncated([0, 1], days=[0, 1, 2]) == [True]


@pytest.fixture
def reports(groups, tmp_path):
    """NOAA's summary and an event list for the largest group."""
    group = groups[int(groups.area.argmax())]
    lat, lon = round(group.lat.value), round(group.lon.value)
    row = f"2001 {'NS'[lat < 0]}{abs(lat):02}{'WE'[lon < 0]}{abs(lon):02} 0 {group.area.value:.0f} Dso 8 9 Gamma-Delta"
    (tmp_path / "SRS.txt").write_text(summary([row], "01 Jan 2014"))
    (tmp_path / "events.txt").write_text(":Date: 2014 01 01\n10 0500 0513 0517 G15 5 XRA 1-8A M2.0 1.7E-03 2001\n")
    return {"summaries": tmp_path / "SRS.txt", "flares": tmp_path / "events.txt"}


def test_tracks_get_their_number(groups, reports, tmp_path):
    frames = [groups, groups.rotate_to(groups.time + 6 * u.h)]
    track_sunspot_groups(frames, summaries=reports["summaries"]).write(tmp_path / "tracks.asdf")
    tracks = read(tmp_path / "tracks.asdf")
    assert tracks.by_number(12001).peak_area == groups.area.max()
    assert tracks.by_number(12001).history["number"].tolist() == [12001, 12001]
    assert np.count_nonzero(tracks.number) == 1
    assert tracks.by_number("12001").number == 12001
    options = ["--summaries", str(reports["summaries"]), "-o", str(tmp_path / "again.asdf")]
    assert main(["track", "sunspots", str(tmp_path / "tracks.asdf"), *options]) == 0
    assert read(tmp_path / "again.asdf").number.tolist() == tracks.number.tolist()
    plain = track_sunspot_groups(tmp_path / "tracks.asdf")
    assert plain[::-2].with_numbers(reports["summaries"]).number.tolist() == tracks.number[::-2].tolist()
    with pytest.raises(InputError, match="with_numbers"):
        plain.by_number(12001)
    with pytest.raises(KeyError, match="five digits"):
        tracks.by_number(2001)


def test_plot_shows_noaas_reports_and_doubts_the_limb(groups, reports):
    later = groups.rotate_to(groups.time + 6 * u.h)
    later = later.replace(columns=later.columns | {"flags": np.full(len(later), int(Flag.NEAR_LIMB))})
    track = track_sunspot_groups([groups, later])[int(groups.area.argmax())]
    axes = Figure().subplots(4)
    track.plot(axes=axes, **reports)
    assert axes[0].get_title("left") == "AR 12001"
    assert "γδ" in [label.get_text() for label in axes[0].get_yticklabels()]
    hollow, filled, _ = (line.get_ydata() for line in axes[1].lines)
    assert (np.isfinite(hollow).tolist(), np.isfinite(filled).tolist()) == ([True, True], [True, False])
    assert axes[3].lines[0].get_ydata().tolist() == [2e-5]
    with pytest.raises(InputError, match="Give 3 axes"):
        track.plot(axes=axes)
    with pytest.raises(InputError, match="summaries"):
        track.plot(flares=reports["flares"])


def test_spotless_days(groups):
    tracks = track_sunspot_groups([groups[:0], groups[:0].rotate_to("2014-01-02")])
    assert len(tracks) == len(tracks.plot(Figure()).axes[0].lines) == 0


def test_refusals(groups, suns):
    with pytest.raises(InputError, match="same time"):
        track_sunspot_groups([groups, groups])
    with pytest.raises(InputError, match="nothing to track"):
        track_sunspot_groups([suns[0].continuum], [suns[2].magnetogram])
    with pytest.raises(InputError, match="Several magnetograms"):
        track_sunspot_groups([suns[0].continuum], [suns[0].magnetogram, -suns[0].magnetogram])
    with pytest.raises(InputError, match=r"\.asdf"):
        track_sunspot_groups(groups.to_table())
    with pytest.raises(InputError, match="not one"):
        track_sunspot_groups(suns[0].continuum, suns[0].magnetogram)


def test_a_viewpoint_that_was_put_right_is_tracked_but_a_made_up_time_is_not(suns):
    light = suns[0].continuum
    header = {key: value for key, value in light.meta.items() if not key.startswith(("hgln", "hglt"))}
    header |= {"telescop": "SDO/HMI", "crln_obs": light.carrington_longitude.deg + 40, "crlt_obs": -3}
    tracks = track_sunspot_groups([sunpy.map.Map(light.data, header)])
    assert u.allclose(tracks.history["lon"], track_sunspot_groups([light]).history["lon"], atol=0.1 * u.deg)
    assert all("nominal_position" in flags for flags in tracks.history["flags"])
    with pytest.raises(InputError, match="time of day had to be assumed"):
        track_sunspot_groups([sunpy.map.Map(light.data, {**light.meta, "date-obs": "2014-01-01"})])


def test_a_real_region_is_one_track(shared_data):
    folder = shared_data / "sunspots" / "hmi_pairs"
    files = (sorted(folder.glob(f"hmi.2014101[4-8]_120000.{kind}.fits")) for kind in ("continuum", "magnetogram"))
    tracks = track_sunspot_groups(*files, method="rules")
    matches = match_noaa(tracks.catalogues, shared_data / "noaa" / "2014_SRS.tar.gz")
    ids = matches["group"][matches["number"] == 12187].tolist()
    assert len(ids) == 5
    assert ids in [track.history["id"].tolist() for track in tracks]

import astropy.units as u
import numpy as np
import pytest
from astropy.table import QTable
from astropy.time import Time
from matplotlib.figure import Figure

from sunpy_features import BrightPointTracks, InputError, detect_mbps, mbp, track_mbps

KM_S = u.km / u.s
CADENCE = 10.0


def tracks_of(paths, noise=0.0, seed=0):
    """Tracks from true positions of shape (tracks, frames, 2), with noise added and one sighting in ten missed."""
    rng = np.random.default_rng(seed)
    track, frame = np.nonzero(rng.random(paths.shape[:2]) > 0.1)
    west, north = (paths[track, frame] + rng.normal(0, noise, (len(track), 2))).T * u.km
    history = QTable({"track": track + 1, "frame": frame, "time": Time("2020-01-01") + frame * CADENCE * u.s})
    history["segment"], history["west"], history["north"] = track + 1, west, north
    history["position_error"] = np.full(len(track), noise) * u.km
    columns = {"id": np.arange(len(paths)) + 1}
    return BrightPointTracks([None] * paths.shape[1], columns, history, QTable(), {"cadence_s": CADENCE})


def random_walks(seed=0, count=200):
    """Steps of 10 km on each axis: 1 km/s, and a diffusion coefficient of 10² / (2 × 10 s) = 5 km²/s."""
    return np.cumsum(np.random.default_rng(seed + 1000).normal(0, 10, (count, 40, 2)), axis=1)


def assert_agrees(estimate, truth, most_error):
    assert np.all(abs(estimate.value - truth) < 3.5 * estimate.error)
    assert np.all(estimate.error < most_error * truth)


def test_speeds_allow_for_noise():
    result = mbp.step_velocities(tracks_of(random_walks(), noise=6))
    assert_agrees(result.rms_speed, np.sqrt(2) * KM_S, 0.07)
    assert_agrees(result.mean_speed, np.sqrt(np.pi / 2) * KM_S, 0.07)
    assert u.isclose(result.noise, 1.2 * KM_S)
    assert result.steps["speed"].mean() > 1.2 * result.mean_speed.value


def test_each_step_has_its_velocity():
    paths = np.arange(12)[None, :, None] * np.array([[[10.0, -20]], [[0, 5]]])
    steps = mbp.step_velocities(tracks_of(paths)).steps
    assert steps["duration"].max() > CADENCE * u.s
    assert u.allclose(steps["west"], np.where(steps["track"] == 1, 1, 0) * KM_S)
    assert u.allclose(steps["north"], np.where(steps["track"] == 1, -2, 0.5) * KM_S)


def test_a_still_scene_has_an_upper_limit_and_no_index():
    tracks = tracks_of(np.zeros((100, 30, 2)), noise=5)
    speed = mbp.step_velocities(tracks).mean_speed
    assert speed.value < 2 * speed.error < 1 * KM_S
    assert np.isnan(mbp.mean_squared_displacement(tracks).index.value)


def test_diffusion_of_a_random_walk_and_of_straight_motion():
    walk = mbp.mean_squared_displacement(tracks_of(random_walks(), noise=6))
    assert_agrees(walk.index, 1, 0.05)
    assert_agrees(walk.coefficient, 5 * u.km**2 / u.s, 0.08)
    straight = np.arange(30)[None, :, None] * CADENCE * np.array([[[0.6, 0.8]]] * 50)
    result = mbp.mean_squared_displacement(tracks_of(straight), reference_lag=100 * u.s)
    assert u.isclose(result.index.value, 2)
    assert u.isclose(result.coefficient.value, 50 * u.km**2 / u.s)  # a quarter of 2 v² τ


def test_errors_match_the_scatter_between_series():
    results = [mbp.mean_squared_displacement(tracks_of(random_walks(seed, 40), 4, seed)).index for seed in range(25)]
    values, errors = np.array(results).T
    assert errors.mean() == pytest.approx(values.std(), rel=0.35)


def test_the_spectrum_of_a_random_walk_is_flat_despite_noise():
    spectrum = mbp.velocity_spectrum(tracks_of(random_walks(), noise=6), max_lag=100 * u.s)
    assert spectrum.frequency[-1] == 50 * u.mHz
    assert_agrees(spectrum.power, 2 * KM_S**2 / (50 * u.mHz), 0.15)


def test_the_spectrum_finds_an_oscillation():
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (30, 1, 2))
    tracks = tracks_of(20 * np.sin(2 * np.pi * 0.02 * CADENCE * np.arange(60)[:, None] + phases))
    spectrum = mbp.velocity_spectrum(tracks)
    assert u.isclose(spectrum.frequency[spectrum.power.value.argmax()], 20 * u.mHz, atol=1 * u.mHz)
    total = np.trapezoid(spectrum.power.value, spectrum.frequency)
    assert u.isclose(total, mbp.step_velocities(tracks).rms_speed.value ** 2)


def test_lifetimes_allow_for_truncation():
    rng = np.random.default_rng(0)
    births, lives = rng.uniform(-3000, 600, 12_000), rng.gamma(2, 150, 12_000)
    first, last = np.ceil(births / CADENCE).clip(0), np.floor((births + lives) / CADENCE).clip(None, 60)
    first, last = first[last >= first], last[last >= first]
    columns = {"id": np.arange(len(first)), "lifetime": (last - first) * CADENCE * u.s}
    columns |= {"birth_seen": first > 0, "death_seen": last < 60}
    columns["time_at_risk"] = columns["lifetime"] + CADENCE / 2 * (1.0 * (first > 0) + (last < 60)) * u.s
    tracks = BrightPointTracks([None] * 61, columns, QTable(), QTable(), {"cadence_s": CADENCE})
    result = mbp.lifetime_distribution(tracks)
    assert tracks.lifetime.mean() < 220 * u.s
    assert_agrees(result.mean, 300 * u.s, 0.03)
    assert_agrees(result.median, 251.8 * u.s, 0.05)


@pytest.fixture(scope="module")
def tracks():
    return track_mbps(mbp.simulate_granulation((192, 192), frames=12, n_points=12, seed=1).maps, method="laplacian")


def test_log_normal_sizes_above_a_cut(tracks):
    found = tracks.catalogues[0]
    found = found[np.full(4000, np.flatnonzero(found.flags == 0)[0])]
    found.columns["diameter"] = np.random.default_rng(0).lognormal(np.log(150), 0.3, 4000) * u.km
    for minimum in (None, 1 * u.km, 0.13 * u.Mm):
        result = mbp.size_distribution(found, minimum=minimum)
        assert_agrees(result.median, 150 * u.km, 0.03)
        assert_agrees(result.sigma, 0.3, 0.05)
        assert_agrees(result.mean, 150 * np.exp(0.045) * u.km, 0.03)
        assert_agrees(result.mode, 150 * np.exp(-0.09) * u.km, 0.04)


def test_sightings_of_one_point_are_not_independent_sizes(tracks):
    by_track, by_sighting = mbp.size_distribution(tracks, "area"), mbp.size_distribution(tracks.catalogues, "area")
    assert u.isclose(by_track.median.value, by_sighting.median.value, rtol=0.05)
    assert by_track.median.error > 1.5 * by_sighting.median.error


def test_selecting_tracks_keeps_their_steps(tracks):
    steps, chosen = mbp.step_velocities(tracks).steps, tracks[::-2]
    kept = steps[np.isin(steps["track"], chosen.id)]
    for name in ("speed", "error"):
        assert u.allclose(mbp.step_velocities(chosen).steps[name], kept[name])


STATISTICS = [
    mbp.step_velocities,
    mbp.velocity_spectrum,
    mbp.mean_squared_displacement,
    mbp.lifetime_distribution,
    mbp.size_distribution,
]


@pytest.mark.parametrize("statistic", STATISTICS)
def test_each_plots_and_refuses_no_tracks(tracks, statistic):
    ax = statistic(tracks).plot(Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert ax.lines
    assert "[" in ax.get_xlabel()
    with pytest.raises(InputError):
        statistic(tracks[:0])


def test_flicker_between_two_close_frames_gives_no_lifetime():
    found = detect_mbps(mbp.simulate_granulation((192, 192)).maps[0], method="laplacian")
    with pytest.raises(InputError, match="flicker"):
        mbp.lifetime_distribution(track_mbps([found, found[::2]], cadence=2 * u.s, align=False))


def test_refusals(tracks):
    found = detect_mbps(mbp.simulate_granulation((128, 128)).maps[0], method="laplacian")
    old = tracks[:]
    del old.meta["cadence_s"]
    for argument, message in ((found, "track_mbps"), (track_mbps([found]), "two frames"), (old, "Link them again")):
        with pytest.raises(InputError, match=message):
            mbp.step_velocities(argument)
    with pytest.raises(InputError, match="max_lag"):
        mbp.mean_squared_displacement(tracks, max_lag=10 * u.s)
    with pytest.raises(InputError, match="no column"):
        mbp.size_distribution(tracks, "girth")


def test_an_estimate_prints_to_its_error():
    assert str(mbp.Estimate(1.23456 * KM_S, 0.0456 * KM_S)) == "1.235 ± 0.046 km / s"
    assert f"{mbp.Estimate(1.23456 * u.one, 0.2 * u.one):.1f}" == "1.2 ± 0.2"

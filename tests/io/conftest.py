import pytest

from sunpy_features import classify_sunspot_groups, detect_mbps, track_mbps, track_sunspot_groups
from sunpy_features.mbp import simulate_granulation
from sunpy_features.sunspots import simulate_sunspots


@pytest.fixture(scope="session")
def results():
    """One small result of each kind, all from simulated data."""
    frames = simulate_granulation((128, 128), frames=2, n_points=3).maps
    mbps = detect_mbps(frames[0], method="laplacian")
    groups = classify_sunspot_groups(*simulate_sunspots(["alpha", "beta-gamma-delta"], size=512)[:2], method="rules")
    found = {
        "mbps": mbps,
        "groups": groups,
        "mbp_tracks": track_mbps(frames, method="laplacian"),
        "group_tracks": track_sunspot_groups([groups, groups.rotate_to("2014-01-02")]),
    }
    assert all(len(result) > 1 for result in found.values())
    return found | {f"no_{name}": result[:0] for name, result in found.items()}


@pytest.fixture(
    params=[f"{no}{name}" for name in ("mbps", "groups", "mbp_tracks", "group_tracks") for no in ("", "no_")]
)
def result(request, results):
    return results[request.param]

"""What the default method adds to the rules."""

import numpy as np

from benchmarks.sunspot_layouts import classify
from sunpy_features import HaleClass, classify_sunspot_groups
from sunpy_features.sunspots import simulate_sunspots
from sunpy_features.sunspots.mount_wilson import level_probabilities

BIPOLE = (3, 14, 1.2, 1), (-3, 16, 1, -1)


def test_limb_makes_a_class_less_sure(draw_spots):
    mixed = (*BIPOLE, (1, 15, 0.5, -1), (-5, 16.5, 0.6, 1))
    groups = classify_sunspot_groups(*draw_spots(*mixed, *((lon + 73, *rest) for lon, *rest in mixed)))
    central, limb = level_probabilities(groups.probabilities)[:, 1]
    assert central > max(limb + 0.03, 0.5)


def test_probabilities_are_never_certain_and_delta_is_never_alone(draw_spots):
    groups = classify_sunspot_groups(*draw_spots(*BIPOLE, (30, -10, 1, 1)))
    assert groups.hale_class.tolist() == ["beta", "alpha"]
    np.testing.assert_allclose(groups.probabilities.sum(axis=1), 1)
    assert groups.probabilities.max() < 0.99
    assert groups[0].probabilities[HaleClass.DELTA] == 0


def test_score_rises_from_a_faint_pore_to_a_spot(draw_spots):
    spots = [(lon, 10, radius, 1) for lon, radius in ((-30, 0.1), (0, 0.2), (30, 1))]
    scores = classify_sunspot_groups(*draw_spots(*spots), method="rules", threshold=0.01).score
    assert scores[0] < 0.5 < 0.9 < scores[2]
    assert scores.tolist() == sorted(scores)


def test_network_corrects_the_measurements():
    """A δ spot lengthens the inversion line and mixes the field, so the measurements alone often add γ."""
    right = dict.fromkeys(["combined", "combined, without the network"], 0)
    for seed in range(3):
        sun = simulate_sunspots(["beta-delta"] * 8, seed=seed)
        for method in right:
            right[method] += np.sum(classify(*sun[:2], method=method).hale_class == "beta-delta")
    assert right["combined"] >= 17  # of 24
    assert right["combined"] > right["combined, without the network"]


def test_two_large_spots_of_one_polarity_are_unipolar(draw_spots):
    (group,) = classify_sunspot_groups(*draw_spots((3, 15, 1.5, 1), (-3, 15, 1.5, 1), radial=True), field="radial")
    assert (group.hale_class, group.mcintosh[0]) == ("alpha", "H")

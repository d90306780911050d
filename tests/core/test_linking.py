import numpy as np
from scipy.optimize import linear_sum_assignment

from sunpy_features.core.linking import Event, Linker, assign


def link(*frames, **options):
    """Each frame is a list of features, and each feature a range of places on a line."""
    linker = Linker(lambda seconds: 4, **options)
    tracks = []
    for time, features in enumerate(frames):
        points = np.array([[x, 0.0] for feature in features for x in feature]).reshape(-1, 2)
        owner = np.repeat(np.arange(len(features)), [len(feature) for feature in features])
        tracks.append(linker.add(time, points, owner, len(features)).tolist())
    return tracks, linker.events


def test_order_within_a_frame_does_not_matter():
    assert link([range(5), range(8, 13)], [range(30, 33), range(9, 14), range(1, 6)]) == ([[0, 1], [2, 1, 0]], [])


def test_one_missed_frame_is_bridged_but_not_two_nor_a_long_gap():
    assert link([range(5)], [], [range(5)], [], [], [range(5)])[0] == [[0], [], [0], [], [], [1]]
    assert link([range(5)], [], [range(5)], max_gap=1.5)[0] == [[0], [], [1]]


def test_prediction_is_followed():
    frames = [range(5), range(20, 25)], [range(20, 25), range(40, 45)]
    assert link(*frames, move=lambda points, seconds: points + np.array([20 * seconds, 0]))[0][1] == [0, 1]


def test_the_larger_part_keeps_the_track_through_a_merge_and_a_split():
    apart, joined = [range(3), range(5, 12)], [range(12)]
    assert link(apart, joined) == ([[0, 1], [1]], [Event(1, "merge", 0, 1)])
    assert link(joined, apart) == ([[0], [1, 0]], [Event(1, "split", 1, 0)])
    assert link(apart, joined, apart) == ([[0, 1], [1], [0, 1]], [Event(1, "merge", 0, 1), Event(2, "split", 0, 1)])


def test_fading_beside_a_neighbour_is_no_merge():
    assert link([range(3), range(5, 12)], [range(5, 12)])[1] == []


def test_assignment_equals_the_dense_solvers():
    rng = np.random.default_rng(0)
    for _ in range(30):
        costs = np.where(rng.random((7, 5)) < 0.4, rng.random((7, 5)), 1)
        rows, columns = np.nonzero(costs < 1)
        chosen = assign(rows, columns, costs[rows, columns])
        saved = np.sum(1 - costs[rows[chosen], columns[chosen]])
        assert np.isclose(saved, np.sum(1 - costs[linear_sum_assignment(costs)]))

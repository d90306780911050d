"""Link features from frame to frame, by how well their pixels coincide once moved to one time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

__all__ = ["Event", "Linker", "Overlaps", "assign", "find_overlaps"]

# A feature has merged into another, or split from it, when most of it lies on the other.
_JOINED_SHARE = 0.5
# An older sighting counts for less, so that a track that has ended doesn't steal a live one's feature.
_OLDER_WEIGHT = 0.5


class Event(NamedTuple):
    """In ``frame``, ``track`` merged into ``other`` or split from it."""

    frame: int
    kind: str
    track: int
    other: int


@dataclass(frozen=True)
class _Cloud:
    """Some features of one frame, as points."""

    frame: int
    time: float
    points: np.ndarray
    owner: np.ndarray  # each point's feature
    tracks: np.ndarray  # each feature's track

    def only(self, keep: np.ndarray) -> _Cloud:
        kept = keep[self.owner]
        return _Cloud(self.frame, self.time, self.points[kept], self.owner[kept], self.tracks)


class Overlaps(NamedTuple):
    """Pairs of an old and a new feature, with the share of each that lies on the other, and their Dice score."""

    old: np.ndarray
    new: np.ndarray
    old_share: np.ndarray
    new_share: np.ndarray
    score: np.ndarray


class Linker:
    """
    Give track numbers to the features of one frame after another, keeping only the last few frames.

    Parameters
    ----------
    reach : callable
        How far a point may stray from its predicted place in a given number of seconds.
    move : callable, optional
        Predicts where points will be after a given number of seconds. By default they stay.
    max_missed : `int`, optional
        A track outlives this many frames without its feature.
    max_gap : `float`, optional
        But never this many seconds.
    """

    def __init__(
        self,
        reach: Callable[[float], float],
        *,
        move: Callable[[np.ndarray, float], np.ndarray] = lambda points, seconds: points,
        max_missed: int = 1,
        max_gap: float = np.inf,
    ) -> None:
        self._reach, self._move, self._max_missed, self._max_gap = reach, move, max_missed, max_gap
        self._open: list[_Cloud] = []  # the last sighting of every live track, newest frame first
        self._merged_into: dict[int, int] = {}
        self._frames = self._tracks = 0
        self.events: list[Event] = []

    def add(self, time: float, points: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
        """
        Link the next frame's features, and return the track of each.

        Parameters
        ----------
        time : `float`
            In seconds.
        points, owner : `numpy.ndarray`
            Rows of coordinates that fill the features, and the feature of each.
        count : `int`
            The number of features.
        """
        new = _Cloud(self._frames, time, points, owner, np.full(count, -1))
        self._frames += 1
        recent = [
            old
            for old in self._open
            if new.frame - old.frame <= self._max_missed + 1 and time - old.time <= self._max_gap
        ]
        overlaps = [self._overlaps(old, new) for old in recent]
        self._continue_tracks(recent, overlaps, new)

        born = new.tracks < 0
        new.tracks[born] = self._tracks + np.arange(born.sum())
        self._tracks += int(born.sum())
        lost = [~np.isin(old.tracks, new.tracks) for old in recent]
        if recent:
            self._record_events(recent[0], overlaps[0], lost[0], born, new)
        self._open = [cloud for cloud in (new, *map(_Cloud.only, recent, lost, strict=True)) if len(cloud.points)]
        return new.tracks

    def _overlaps(self, old: _Cloud, new: _Cloud) -> Overlaps:
        elapsed = new.time - old.time
        reach = np.full(len(old.tracks), self._reach(elapsed))
        return find_overlaps(self._move(old.points, elapsed), old.owner, new.points, new.owner, reach)

    def _continue_tracks(self, recent: list[_Cloud], overlaps: list[Overlaps], new: _Cloud) -> None:
        if not recent:
            return
        tracks = np.concatenate([old.tracks[pairs.old] for old, pairs in zip(recent, overlaps, strict=True)])
        features = np.concatenate([pairs.new for pairs in overlaps])
        scores = np.concatenate([overlaps[0].score, *(pairs.score * _OLDER_WEIGHT for pairs in overlaps[1:])])
        chosen = assign(tracks, features, 1 - scores)
        new.tracks[features[chosen]] = tracks[chosen]
        for track in tracks[chosen].tolist():
            if (other := self._merged_into.pop(track, None)) is not None:
                self.events.append(Event(new.frame, "split", track, other))

    def _record_events(self, old: _Cloud, pairs: Overlaps, lost: np.ndarray, born: np.ndarray, new: _Cloud) -> None:
        before, after = old.tracks[pairs.old], new.tracks[pairs.new]
        for k in np.flatnonzero(lost[pairs.old] & (pairs.old_share > _JOINED_SHARE)):
            if int(before[k]) not in self._merged_into:
                self._merged_into[int(before[k])] = int(after[k])
                self.events.append(Event(new.frame, "merge", int(before[k]), int(after[k])))
        for k in np.flatnonzero(born[pairs.new] & (pairs.new_share > _JOINED_SHARE)):
            self.events.append(Event(new.frame, "split", int(after[k]), int(before[k])))


def find_overlaps(
    old_points: np.ndarray, old_owner: np.ndarray, new_points: np.ndarray, new_owner: np.ndarray, reach: np.ndarray
) -> Overlaps:
    """
    Find how much of each old feature lies on each new one, and the reverse.

    Each point votes for the feature of the nearest point in the other set: 1 if they coincide, falling to 0 at the
    reach. A feature's share is its votes over its number of points.

    Parameters
    ----------
    old_points, old_owner, new_points, new_owner : `numpy.ndarray`
        Rows of coordinates that fill the features, and the feature of each.
    reach : `numpy.ndarray`
        One distance for each old feature.
    """
    if len(old_points) == 0 or len(new_points) == 0:
        return Overlaps(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(0))
    voters, targets, forward = _nearest(old_points, new_points, reach.max())
    new_voters, old_targets, backward = _nearest(new_points, old_points, reach.max())
    old = old_owner[np.concatenate([voters, old_targets])]
    new = new_owner[np.concatenate([targets, new_voters])]
    votes = 1 - np.concatenate([forward, backward]) / reach[old]
    is_forward = np.arange(len(votes)) < len(forward)
    counted = votes > 0

    old_sizes, new_sizes = np.bincount(old_owner), np.bincount(new_owner)
    pairs, pair_of = np.unique(old[counted] * len(new_sizes) + new[counted], return_inverse=True)
    old, new = np.divmod(pairs, len(new_sizes))
    old_votes = np.bincount(pair_of, (votes * is_forward)[counted])
    new_votes = np.bincount(pair_of, (votes * ~is_forward)[counted])
    dice = (old_votes + new_votes) / (old_sizes[old] + new_sizes[new])
    return Overlaps(old, new, old_votes / old_sizes[old], new_votes / new_sizes[new], dice)


def _nearest(points: np.ndarray, targets: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points that have a target within reach, the nearest target of each, and its distance."""
    distance, nearest = KDTree(targets, balanced_tree=False).query(points, distance_upper_bound=reach)
    near = np.flatnonzero(distance < reach)
    return near, nearest[near], distance[near]


def assign(rows: np.ndarray, columns: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """
    Choose among candidate pairs, one to one, for the least total cost. Returns the chosen pairs' indices.

    The problem stays sparse, so thousands of features take milliseconds.

    Parameters
    ----------
    rows, columns : `numpy.ndarray`
        The two members of each pair, as integers from 0.
    costs : `numpy.ndarray`
        From 0 to 1. A row left without a column costs just over 1.
    """
    if len(rows) == 0:
        return np.zeros(0, dtype=int)
    rows = np.unique(rows, return_inverse=True)[1]
    n_rows, n_columns = rows.max() + 1, columns.max() + 1
    spare = np.arange(n_rows)
    # The solver reads a zero as no edge, hence the added 1.
    weights = np.concatenate([costs, np.full(n_rows, 1 + 1e-9)]) + 1
    edges = np.concatenate([rows, spare]), np.concatenate([columns, n_columns + spare])
    graph = csr_array((weights, (edges[0].astype(np.int32), edges[1].astype(np.int32))))
    partner = min_weight_full_bipartite_matching(graph)[1]
    return np.flatnonzero(partner[rows] == columns)

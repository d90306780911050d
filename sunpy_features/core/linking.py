"""Link features from frame to frame, by how well their pixels coincide once moved to one time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

# A feature has merged into another, or split from it, when this share of it lies on the other.
_JOINED_SHARE = 0.5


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

    def only(self, keep: np.ndarray) -> "_Cloud":
        kept = keep[self.owner]
        return _Cloud(self.frame, self.time, self.points[kept], self.owner[kept], self.tracks)


class _Overlaps(NamedTuple):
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
        """Link a frame's ``count`` features, given their ``points`` and each one's ``owner``, to tracks."""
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
        self._open = [cloud for cloud in (new, *map(_Cloud.only, recent, lost)) if len(cloud.points)]
        return new.tracks

    def _overlaps(self, old: _Cloud, new: _Cloud) -> _Overlaps:
        elapsed = new.time - old.time
        moved, reach = self._move(old.points, elapsed), self._reach(elapsed)
        shape = len(old.tracks), len(new.tracks)
        forward = _votes(moved, old.owner, new.points, new.owner, reach, shape)
        backward = _votes(new.points, new.owner, moved, old.owner, reach, shape[::-1]).T.tocsr()
        both = (forward + backward).tocoo()
        i, j = both.coords
        if both.nnz == 0:
            return _Overlaps(i, j, both.data, both.data, both.data)
        old_size, new_size = np.bincount(old.owner)[i], np.bincount(new.owner)[j]
        return _Overlaps(i, j, forward[i, j] / old_size, backward[i, j] / new_size, both.data / (old_size + new_size))

    def _continue_tracks(self, recent: list[_Cloud], overlaps: list[_Overlaps], new: _Cloud) -> None:
        if not recent:
            return
        tracks = np.concatenate([old.tracks[pairs.old] for old, pairs in zip(recent, overlaps, strict=True)])
        features = np.concatenate([pairs.new for pairs in overlaps])
        # An older sighting counts for less, so that a track that has ended doesn't steal a live one's feature.
        scores = np.concatenate([pairs.score * 0.5 ** (age > 0) for age, pairs in enumerate(overlaps)])
        chosen = assign(np.unique(tracks, return_inverse=True)[1], features, 1 - scores)
        new.tracks[features[chosen]] = tracks[chosen]
        for track in tracks[chosen].tolist():
            if (other := self._merged_into.pop(track, None)) is not None:
                self.events.append(Event(new.frame, "split", track, other))

    def _record_events(self, old: _Cloud, pairs: _Overlaps, lost: np.ndarray, born: np.ndarray, new: _Cloud) -> None:
        before, after = old.tracks[pairs.old], new.tracks[pairs.new]
        for k in np.flatnonzero(lost[pairs.old] & (pairs.old_share > _JOINED_SHARE)):
            if int(before[k]) not in self._merged_into:
                self._merged_into[int(before[k])] = int(after[k])
                self.events.append(Event(new.frame, "merge", int(before[k]), int(after[k])))
        for k in np.flatnonzero(born[pairs.new] & (pairs.new_share > _JOINED_SHARE)):
            self.events.append(Event(new.frame, "split", int(after[k]), int(before[k])))


def _votes(
    points: np.ndarray,
    owner: np.ndarray,
    targets: np.ndarray,
    target_owner: np.ndarray,
    reach: float,
    shape: tuple[int, int],
) -> csr_array:
    """Each point votes for the feature of its nearest target: 1 if they coincide, falling to 0 at ``reach``."""
    distance, nearest = KDTree(targets).query(points, distance_upper_bound=reach)
    near = distance < reach
    return csr_array((1 - distance[near] / reach, (owner[near], target_owner[nearest[near]])), shape=shape)


def assign(rows: np.ndarray, columns: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """
    Choose among candidate pairs, one to one, for the least total cost. Returns the chosen pairs' indices.

    Costs run from 0 to 1, and a row left without a column costs just over 1. The problem stays sparse,
    so thousands of features take milliseconds.
    """
    if len(rows) == 0:
        return np.zeros(0, dtype=int)
    n_rows, n_columns = rows.max() + 1, columns.max() + 1
    spare = np.arange(n_rows)
    # The solver reads a zero as no edge, hence the added 1.
    weights = np.concatenate([costs, np.full(n_rows, 1 + 1e-9)]) + 1
    edges = np.concatenate([rows, spare]), np.concatenate([columns, n_columns + spare])
    graph = csr_array((weights, (edges[0].astype(np.int32), edges[1].astype(np.int32))))
    partner = min_weight_full_bipartite_matching(graph)[1]
    return np.flatnonzero(partner[rows] == columns)

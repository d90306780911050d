"""Link bright points into tracks, across flicker and bad seeing, and keep the merges and splits that last."""

from bisect import bisect, bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sunpy_features.core.linking import Event, Overlaps, assign, find_overlaps
from sunpy_features.mbp.catalogue import BrightPoints
from sunpy_features.mbp.tracking.alignment import Placement, centres_of

__all__ = ["BrightPointLinker"]

# All were chosen on simulated series with seeds under 100, and on GST frames under jitter and noise.
_SAMPLE_KM = 40  # the spacing of the points that stand for a feature
_WOBBLE_KM = 60  # of an outline from frame to frame, or one pixel if that is more
_STRAIGHT_S = 15  # A hidden point is taken to keep its direction for this long, and then to wander.
_HIDDEN_WEIGHT = 0.5  # so that a track that has ended doesn't steal a live one's feature
_PIECE_WEIGHT = 0.6  # so that a piece that has just broken off doesn't steal its parent's
# The score that resumes a track rises with the time for which good frames have denied it: a new point grows likelier.
_HIDDEN_S, _LEAST_HIDDEN_SCORE = (0, 150), (0.3, 0.85)
_LEAST_BLURRED_SCORE = 0.5  # to continue one in a frame of bad seeing
_JOINED_SHARE = 0.4  # of a feature, lying on the one that it merges into or splits from
#: A merge or a split counts if the states before and after it each last this long.
LASTING_S = 30
_STEADY_SHARE = 0.7  # of the frames in its life that a point is seen in, or else it is a flickering part of a chain
_CLEAR_MARGIN = 0.5  # of the way from the threshold to 1: a lower score can be a faint feature lifted by noise


@dataclass(eq=False)
class _Track:
    #: The frame and the feature of each sighting.
    sightings: list[tuple[int, int]] = field(default_factory=list)
    #: What it looked like when last seen, in km.
    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    centre: np.ndarray = field(default_factory=lambda: np.zeros(2))
    length: float = 0.0
    #: The good frames that have not shown it, in all and since its last sighting.
    missed: int = 0
    missing: int = 0
    #: The seconds that the latter stand for.
    hidden_for: float = 0.0
    #: Whether its score was ever well above the threshold.
    clear: bool = False
    #: The track that it lay on when it appeared.
    parent: _Track | None = None
    #: The frame in which it vanished into another track, and that track. A later sighting undoes this.
    merge: tuple[int, _Track] | None = None


class _Features(NamedTuple):
    """One frame's features, in km on the first frame."""

    points: np.ndarray
    owner: np.ndarray
    offsets: np.ndarray
    centres: np.ndarray
    lengths: np.ndarray


class BrightPointLinker:
    """
    Links one frame after another.

    Parameters
    ----------
    km_per_pixel : tuple of float
        The first frame's.
    max_gap : float
        The most seconds between two sightings of a track.
    max_speed : float
        In km/s.

    References
    ----------
    Links are chosen by linear assignment, as in Jaqaman et al. (2008), Nature Methods 5, 695.
    """

    def __init__(self, km_per_pixel: tuple[float, float], max_gap: float, max_speed: float) -> None:
        self._km_per_pixel, self._max_gap, self._max_speed = km_per_pixel, max_gap, max_speed
        self._wobble = max(_WOBBLE_KM, *km_per_pixel)
        self._tracks: list[_Track] = []
        self._open: list[_Track] = []
        self._seconds: list[float] = []
        self._counts: list[int] = []
        self._good_seconds: list[float] = []

    def add(self, found: BrightPoints, placement: Placement, seconds: float, bad_seeing: bool) -> None:
        """
        Link the next frame.

        Parameters
        ----------
        found : `~sunpy_features.BrightPoints`
        placement : `~sunpy_features.mbp.tracking.alignment.Placement`
        seconds : float
        bad_seeing : bool
            Such a frame can continue a track, but neither starts nor ends one.
        """
        frame = len(self._seconds)
        self._seconds.append(seconds)
        self._counts.append(len(found))
        self._open = [track for track in self._open if self._unseen_for(track) <= self._max_gap]
        features = self._features(found, placement)
        pairs = self._overlaps(features)
        chosen = self._choose(pairs, features, bad_seeing)
        owners = {int(pairs.new[k]): self._open[pairs.old[k]] for k in chosen}
        if not bad_seeing:
            self._good_seconds.append(seconds)
            owners |= self._start_and_end_tracks(frame, pairs, owners, len(found))
        threshold = found.meta.get("threshold") or 0
        marginal = found.score < threshold + _CLEAR_MARGIN * (1 - threshold)  # False for a method with no scores
        for feature, track in owners.items():
            track.sightings.append((frame, feature))
            track.points = features.points[features.offsets[feature] : features.offsets[feature + 1]]
            track.centre, track.length = features.centres[feature], features.lengths[feature]
            track.clear = track.clear or not marginal[feature]
            track.missed += track.missing
            track.missing, track.hidden_for, track.merge = 0, 0.0, None

    def _unseen_for(self, track: _Track) -> float:
        return self._seconds[-1] - self._seconds[track.sightings[-1][0]]

    def _features(self, found: BrightPoints, placement: Placement) -> _Features:
        footprints = found.footprints
        stride = max(1, round(_SAMPLE_KM**2 / np.prod(found.grid.km_per_pixel)))
        owner = np.repeat(np.arange(len(found)), np.diff(footprints.offsets))
        kept = (np.arange(len(owner)) - footprints.offsets[owner]) % stride == 0
        pixels = np.stack(np.unravel_index(footprints.pixels[kept], footprints.shape), axis=-1)
        return _Features(
            placement.place(pixels) * self._km_per_pixel,
            owner[kept],
            np.searchsorted(owner[kept], np.arange(len(found) + 1)),
            placement.place(centres_of(found)) * self._km_per_pixel,
            found.length.to_value("km"),
        )

    def _overlaps(self, features: _Features) -> Overlaps:
        """The overlaps of the open tracks. Hidden ones are scored apart, so that they take no votes from the others."""
        elapsed = np.array([self._unseen_for(track) for track in self._open])
        straight = max([_STRAIGHT_S, *np.diff(self._seconds[-2:])])
        reach = self._wobble + self._max_speed * np.sqrt(elapsed * np.minimum(elapsed, straight))
        parts = []
        for hidden in (False, True):
            members = [index for index, track in enumerate(self._open) if (track.missing > 0) == hidden]
            clouds = [self._open[index].points for index in members]
            points = np.concatenate([np.zeros((0, 2)), *clouds])
            owner = np.repeat(members, [len(cloud) for cloud in clouds]).astype(int)
            parts.append(find_overlaps(points, owner, features.points, features.owner, reach))
        return Overlaps(*map(np.concatenate, zip(*parts, strict=True)))

    def _choose(self, pairs: Overlaps, features: _Features, bad_seeing: bool) -> np.ndarray:
        """The pairs that continue tracks."""
        tracks = [self._open[index] for index in pairs.old]
        hidden = np.array([track.missing > 0 for track in tracks], bool)
        is_piece = np.array([track.parent is not None and not self._lasts(track) for track in tracks], bool)
        moved = np.hypot(*(np.reshape([track.centre for track in tracks], (-1, 2)) - features.centres[pairs.new]).T)
        # The centre of a chain jumps when it gains or loses a part.
        jump = np.abs([track.length for track in tracks] - features.lengths[pairs.new]) / 2
        farthest = self._wobble + jump + self._max_speed * np.array([self._unseen_for(track) for track in tracks])
        least_score = hidden * np.interp([track.hidden_for for track in tracks], _HIDDEN_S, _LEAST_HIDDEN_SCORE)
        if bad_seeing:
            least_score = np.maximum(least_score, _LEAST_BLURRED_SCORE)
        allowed = np.flatnonzero((moved <= farthest) & (pairs.score > least_score))
        scores = pairs.score * np.where(hidden, _HIDDEN_WEIGHT, 1) * np.where(is_piece, _PIECE_WEIGHT, 1)
        return allowed[assign(pairs.old[allowed], pairs.new[allowed], 1 - scores[allowed])]

    def _start_and_end_tracks(
        self, frame: int, pairs: Overlaps, owners: dict[int, _Track], count: int
    ) -> dict[int, _Track]:
        """Note what became of the tracks that were not continued, and return new ones for the features left over."""
        continued = set(owners.values())
        born = {feature: _Track() for feature in range(count) if feature not in owners}
        # In rising order of share, so that the greatest has the last word.
        for k in np.argsort(np.maximum(pairs.old_share, pairs.new_share)):
            track, feature = self._open[pairs.old[k]], int(pairs.new[k])
            if track.missing:
                continue
            if track not in continued and feature in owners and pairs.old_share[k] > _JOINED_SHARE:
                track.merge = frame, owners[feature]
            if track in continued and feature in born and pairs.new_share[k] > _JOINED_SHARE:
                born[feature].parent = track
        for track in self._open:
            if track not in continued:
                track.missing += 1
                track.hidden_for += self._seconds[-1] - self._seconds[-2]
        self._tracks.extend(born.values())
        self._open.extend(born.values())
        return born

    def _lasts(self, track: _Track) -> bool:
        return self._span(track.sightings[0][0], track.sightings[-1][0]) >= LASTING_S

    def _span(self, first: int, last: int) -> float:
        return round(self._seconds[last] - self._seconds[first])

    def _is_confirmed(self, track: _Track) -> bool:
        """False for a marginal feature that is mostly missed, a brief piece, and a sighting that close frames deny."""
        if not track.clear:
            start, end = self._seconds[track.sightings[0][0]], self._seconds[track.sightings[-1][0]]
            chances = bisect_left(self._good_seconds, end + LASTING_S) - bisect(self._good_seconds, start - LASTING_S)
            if len(track.sightings) < chances / 2:
                return False
        if track.parent is not None:
            return self._lasts(track) and len(track.sightings) > track.missed
        frame = track.sightings[0][0]
        if len(track.sightings) > 1 or frame in (0, len(self._seconds) - 1):
            return True
        return self._span(frame - 1, frame + 1) > LASTING_S

    def _is_steady(self, track: _Track) -> bool:
        return self._lasts(track) and len(track.sightings) >= _STEADY_SHARE * (len(track.sightings) + track.missed)

    def result(self) -> tuple[list[np.ndarray], list[Event]]:
        """For each frame, each feature's track, from 0, or -1 for none; and the merges and splits that lasted."""
        confirmed = [track for track in self._tracks if self._is_confirmed(track)]
        numbers = {track: number for number, track in enumerate(confirmed)}
        links = [np.full(count, -1) for count in self._counts]
        events = []
        for track, number in numbers.items():
            for frame, feature in track.sightings:
                links[frame][feature] = number
            if not self._is_steady(track):
                continue
            birth = track.sightings[0][0]
            if track.parent in numbers and self._span(track.parent.sightings[0][0], birth) >= LASTING_S:
                events.append(Event(birth, "split", number, numbers[track.parent]))
            if track.merge is not None:
                frame, host = track.merge
                if host in numbers and self._span(frame, host.sightings[-1][0]) >= LASTING_S:
                    events.append(Event(frame, "merge", number, numbers[host]))
        return links, sorted(events)

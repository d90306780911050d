"""How long bright points live."""

from dataclasses import dataclass, field

import astropy.units as u
import numpy as np
from matplotlib.axes import Axes

from sunpy_features.core.errors import InputError
from sunpy_features.mbp.statistics.estimates import Estimate, group_sums, groups_of, jackknife
from sunpy_features.mbp.statistics.sightings import cadence_of
from sunpy_features.mbp.tracking.links import LASTING_S
from sunpy_features.mbp.tracking.tracks import BrightPointTracks

__all__ = ["Lifetimes", "lifetime_distribution"]

_SHORTEST_SERIES_S = 2 * LASTING_S  # for a point to be there, and then to stay away


@dataclass(frozen=True)
class Lifetimes:
    """
    The result of `lifetime_distribution`.

    Attributes
    ----------
    mean : `Estimate`
    median : `Estimate`
        NaN if most points outlive the series.
    age : `~astropy.units.Quantity`
        The ages at which tracks ended, from zero.
    survival : `Estimate`
        The share of points that outlive each ``age``.
    complete, truncated : int
        The numbers of tracks that were seen from birth to death, and that were not.
    """

    mean: Estimate
    median: Estimate
    age: u.Quantity = field(repr=False)
    survival: Estimate = field(repr=False)
    complete: int
    truncated: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the share that survives against age, on ``ax`` or the current axes."""
        from sunpy_features.plotting.bright_point_statistics import plot_lifetimes

        return plot_lifetimes(self, ax)


def lifetime_distribution(tracks: BrightPointTracks) -> Lifetimes:
    """
    Estimate the distribution of lifetimes, allowing for the tracks that the series or the field cuts short.

    A life runs from half a cadence before the first sighting to half a cadence after the last. A split starts one,
    and a merge ends one. The survival curve is Kaplan and Meier's, from the tracks whose birth was seen, with
    Greenwood's error. The mean is the sum of all the tracks' ``time_at_risk``, over the mean of the numbers of births
    and deaths seen. That holds for any distribution, even in a series shorter than the longest lives, provided that
    the number of points is steady.

    Parameters
    ----------
    tracks : `~sunpy_features.BrightPointTracks`
        Leave the truncated ones in: without them, long lives are missed.

    Returns
    -------
    `Lifetimes`

    References
    ----------
    Kaplan & Meier (1958), J. Am. Stat. Assoc. 53, 457, and Greenwood's formula, as given by the NAG Library's manual.
    """
    cadence = cadence_of(tracks)
    born, died = np.asarray(tracks.birth_seen), np.asarray(tracks.death_seen)
    ends_seen = (born.astype(float) + died) / 2
    if not ends_seen.any():
        raise InputError("No point was seen to appear or to fade, so the series is too short to give lifetimes.")
    if cadence * (len(tracks.catalogues) - 1) < _SHORTEST_SERIES_S:
        raise InputError(f"In a series of under {_SHORTEST_SERIES_S} s, flicker passes for death. Track a longer one.")
    sums = group_sums(groups_of(tracks.id), [tracks.time_at_risk.to_value(u.s), ends_seen])[..., 0]
    mean = jackknife(sums, lambda total: total[0] / total[1], u.s)

    followed = tracks.lifetime.to_value(u.s) + cadence * ends_seen
    lives = np.sort(followed[born])
    age, deaths = np.unique(followed[born & died], return_counts=True)
    at_risk = len(lives) - np.searchsorted(lives, age)
    survival = np.append(1, np.cumprod(1 - deaths / at_risk))
    variances = deaths / (at_risk * np.maximum(at_risk - deaths, 1))
    error = survival * np.sqrt(np.append(0, variances.cumsum()))
    age = np.append(0, age)

    early, median, late = (_first_age(age, survival + sign * error <= 0.5) for sign in (-1, 0, 1))
    # The series may end before the upper edge of the curve's error falls to a half.
    median_error = median - early if np.isnan(late) else (late - early) / 2
    return Lifetimes(
        mean,
        Estimate(median * u.s, np.maximum(median_error, cadence / 2) * u.s),
        age * u.s,
        Estimate(survival * u.one, error * u.one),
        int(np.sum(born & died)),
        int(np.sum(~(born & died))),
    )


def _first_age(age: np.ndarray, reached: np.ndarray) -> float:
    return float(age[reached.argmax()]) if reached.any() else np.nan

"""Score flare chances against the flares that followed."""

from dataclasses import dataclass

import numpy as np
from astropy.table import QTable, Table

from sunpy_features.core.errors import InputError
from sunpy_features.io.frames import row_times
from sunpy_features.sunspots.frame_tables import distinct_rows
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.flares import FlareRecord, share_interval
from sunpy_features.sunspots.report.chances import FLARE_CLASSES

__all__ = ["FlareSkill", "score_flare_chances"]

# Finer towards zero, where most chances of M and X lie.
_BIN_EDGES = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1])
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class FlareSkill:
    """
    How well the chances of one class of flare came true. Print it for a summary.

    The Brier score is the mean squared error of the chances. The true skill statistic is the hit rate less the
    false-alarm rate.
    """

    #: The rows that were scored, their distinct regions, and the rows that a flare followed.
    samples: int
    regions: int
    flaring: int
    #: The mean of the chances. Calibrated ones give ``flaring / samples``.
    mean_chance: float
    #: One less the Brier score over that of always giving the sample's own rate. NaN if all rows flared, or none.
    brier_skill: float
    #: For a warning whenever the chance is over the sample's rate, which is the best threshold for calibrated chances.
    true_skill: float
    #: A row for each range of chances: their mean ``chance``, the ``samples``, and the ``observed`` rate with its 95%
    #: interval from ``low`` to ``high``.
    reliability: QTable

    def __str__(self) -> str:
        return (
            f"Brier skill {self.brier_skill:.3f}, true skill {self.true_skill:.3f}; {self.flaring} of {self.samples} "
            f"rows flared, and {self.mean_chance * self.samples:.1f} were expected to ({self.regions} regions)"
        )


def score_flare_chances(report: Table, flares: Paths | Table) -> dict[str, FlareSkill]:
    """
    Score flare chances against the next 24 hours' flares.

    Parameters
    ----------
    report : `~astropy.table.Table`
        From `region_report` or `flare_chances`, or some of its rows. A row is scored if it has a ``number`` and the
        lists cover its 24 hours.
    flares : path-like or `~astropy.table.Table`
        Anything that `read_flares` takes.

    Returns
    -------
    `dict`
        A `FlareSkill` for each of ``"C"``, ``"M"`` and ``"X"``.
    """
    if missing := {"time", "number", "flare_c", "flare_m", "flare_x"} - set(getattr(report, "colnames", ())):
        raise InputError(f"The table lacks {sorted(missing)}. Give one from region_report or flare_chances.")
    report, record = distinct_rows(report), FlareRecord(flares)
    times, numbers = row_times(report), np.asarray(np.ma.filled(report["number"], 0))
    skills = {}
    for name in FLARE_CLASSES:
        counts = record.count(name, numbers, times, times + np.timedelta64(1, "D"))
        scored = np.isfinite(counts)
        if not scored.any():
            raise InputError("No row has both a NOAA number and flare lists for its next 24 hours. Add them.")
        chances = np.asarray(report[f"flare_{name.lower()}"])
        skills[name] = _skill(chances[scored], counts[scored] > 0, numbers[scored])
    return skills


def _skill(chances: np.ndarray, flared: np.ndarray, numbers: np.ndarray) -> FlareSkill:
    brier_skill = true_skill = np.nan
    if flared.any() and not flared.all():
        warned = chances > flared.mean()
        brier_skill = 1 - np.mean((chances - flared) ** 2) / flared.var()
        true_skill = warned[flared].mean() - warned[~flared].mean()
    bins = np.digitize(chances, _BIN_EDGES[1:-1])
    rows = []
    for own in bins == np.unique(bins)[:, None]:
        interval = share_interval(flared[own], numbers[own], _CONFIDENCE)
        rows.append((chances[own].mean(), own.sum(), flared[own].mean(), *interval))
    reliability = QTable(rows=rows, names=("chance", "samples", "observed", "low", "high"))
    for name in ("chance", "observed", "low", "high"):
        reliability[name].format = ".3f"
    return FlareSkill(
        samples=len(chances),
        regions=len(np.unique(numbers)),
        flaring=int(flared.sum()),
        mean_chance=float(chances.mean()),
        brier_skill=float(brier_skill),
        true_skill=float(true_skill),
        reliability=reliability,
    )

"""The total flare index of a region, and the flare productivity of a class."""

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from scipy import stats

from sunpy_features.core.errors import InputError
from sunpy_features.io.frames import row_times, utc_times
from sunpy_features.sunspots.frame_tables import distinct_rows
from sunpy_features.sunspots.noaa.events import read_flares
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.statistics import class_column, classes_in

__all__ = ["flare_index", "flare_productivity"]

_C1 = 1e-6 * u.W / u.m**2
# The least strength of each class, in units of C1.0.
_LEAST_STRENGTH = {"B": 0.1, "C": 1, "M": 10, "X": 100}
_DAY = np.timedelta64(1, "D")
# More milliseconds than any time has, so that region and time make one key to sort by.
_KEY_STEP = 10**13


class FlareRecord:
    """
    The flares of each region, ready to be summed over many windows of time.

    Parameters
    ----------
    flares : path-like or `~astropy.table.Table`
        Anything that `read_flares` takes.
    timed_by : {"start", "end"}, optional
        Which of its times puts a flare in a window. A flare's class is known only once it has ended.
    """

    def __init__(self, flares: Paths | Table, timed_by: str = "start") -> None:
        table = read_flares(flares)
        times = utc_times(table["start"])
        if timed_by == "end":
            times = np.fmax(np.fmax(times, utc_times(table["peak"])), utc_times(table["end"]))
        keys = _keys(np.ma.filled(table["number"], 0), times)
        self._keys = np.sort(keys)
        # Rounded, so that an M1.0 flare is 10 exactly.
        self._strength = np.round((table["flux"] / _C1).to_value(u.one), 6)[np.argsort(keys)]
        self._times = times[np.argsort(keys)]
        days = np.array(table.meta["days"], dtype="datetime64[ms]")
        partial = np.array(table.meta.get("partial_days", []), dtype="datetime64[ms]").reshape(-1, 2)
        self._spans = _join_spans(np.concatenate([np.stack([days, days + _DAY], axis=1), partial]))

    def covers(self, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
        """
        Whether the lists cover each window whole.

        Parameters
        ----------
        begin, end : `numpy.ndarray`
            The windows' limits, as ``datetime64``.
        """
        span = np.searchsorted(self._spans[:, 0], begin, side="right") - 1
        return (span >= 0) & (end <= np.append(self._spans[:, 1], np.datetime64("NaT", "ms"))[span])

    def index(self, numbers: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
        """
        The total flare index in each window: NaN if it has no region, or the lists don't cover it.

        Parameters
        ----------
        numbers : `numpy.ndarray`
            NOAA's number for each window, or 0.
        begin, end : `numpy.ndarray`
            The windows' limits, as ``datetime64``. The end is not included.
        """
        return self._sum(np.where(self._strength >= _LEAST_STRENGTH["B"], self._strength, 0), numbers, begin, end)

    def count(self, least_class: str, numbers: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
        """
        The number of flares in each window, or NaN as in `index`.

        Parameters
        ----------
        least_class : {"B", "C", "M", "X"}
            Weaker flares are not counted.
        numbers, begin, end
            As in `index`.
        """
        return self._sum(self._strength >= _LEAST_STRENGTH[least_class], numbers, begin, end)

    def count_anywhere(self, least_class: str, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
        """
        The number of flares on the whole Sun in each window, or NaN if the lists don't cover it.

        Parameters
        ----------
        least_class, begin, end
            As in `count`.
        """
        times = np.sort(self._times[self._strength >= _LEAST_STRENGTH[least_class]])
        return np.where(self.covers(begin, end), np.searchsorted(times, end) - np.searchsorted(times, begin), np.nan)

    def _sum(self, weights: np.ndarray, numbers: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
        """With the flares sorted by region and time, each window is a difference of two running totals."""
        total = np.concatenate([[0], np.cumsum(weights)])
        low, high = (np.searchsorted(self._keys, _keys(numbers, edge)) for edge in (begin, end))
        return np.where(self.covers(begin, end) & (numbers > 0), np.round(total[high] - total[low], 4), np.nan)


def _keys(numbers: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.asarray(numbers, dtype=np.int64) * _KEY_STEP + times.astype("datetime64[ms]").astype(np.int64)


def _join_spans(spans: np.ndarray) -> np.ndarray:
    """Join the rows of start and end that touch or overlap."""
    joined: list[list[np.datetime64]] = []
    for begin, end in spans[np.argsort(spans[:, 0])]:
        if joined and begin <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([begin, end])
    return np.array(joined, dtype="datetime64[ms]").reshape(-1, 2)


def as_duration(window: u.Quantity) -> np.timedelta64:
    """
    Check a window's length, and give it as numpy's type.

    Parameters
    ----------
    window : `~astropy.units.Quantity`
    """
    if not (u.Quantity(window).unit.is_equivalent(u.h) and window > 0):
        raise InputError(f"The window must be a positive duration, such as 48 * u.h, not {window}.")
    return np.timedelta64(round(window.to_value(u.ms)), "ms")


def flare_index(regions: Table, flares: Paths | Table, *, window: u.Quantity = 48 * u.h) -> np.ndarray:
    """
    Return the total flare index, 0.1 ΣB + ΣC + 10 ΣM + 100 ΣX, that follows each row.

    Parameters
    ----------
    regions : `~astropy.table.Table`
        With ``time`` and NOAA ``number`` columns, as from `read_srs` or `match_noaa`.
    flares : path-like or `~astropy.table.Table`
        Anything that `read_flares` takes.
    window : `~astropy.units.Quantity`, optional
        A flare counts if it is in the row's region and starts within this long from the row's time.

    Returns
    -------
    `numpy.ndarray`
        NaN where the index is unknown: the row has no number, or the flare lists miss a day of its window.

    References
    ----------
    He et al. (2021), "Research on Mount Wilson Magnetic Classification Based on Deep Learning", section 5.4,
    doi:10.1155/2021/5529383.
    """
    duration = as_duration(window)
    if missing := {"time", "number"} - set(getattr(regions, "colnames", ())):
        raise InputError(f"The regions must be an astropy table with {sorted(missing)}, as from read_srs.")
    record, begin = FlareRecord(flares), row_times(regions)
    if len(regions) and not record.covers(begin, begin + duration).any():
        raise InputError(
            f"The flare lists don't cover the {window} after any of the regions' times. "
            "Add the missing days' lists or shorten the window; for a HEK table, give read_flares `searched`."
        )
    return record.index(np.asarray(np.ma.filled(regions["number"], 0)), begin, begin + duration)


def flare_productivity(
    regions: Table,
    flares: Paths | Table,
    *,
    window: u.Quantity = 48 * u.h,
    threshold: float = 1,
    confidence: float = 0.95,
) -> QTable:
    """
    Return, for each Mount Wilson class, the share of rows whose flare index reaches a threshold.

    Parameters
    ----------
    regions : `~astropy.table.Table`
        With ``time``, ``number`` and ``hale_class`` columns, as from `read_srs` or `match_noaa`. Each row is
        a sample, unless it has no class, `flare_index` is unknown for it, or stacking has repeated it.
    flares, window
        As in `flare_index`.
    threshold : `float`, optional
        1 is one C1.0 flare, 10 one M1.0 and 100 one X1.0.
    confidence : `float`, optional
        The level of the interval.

    Returns
    -------
    `~astropy.table.QTable`
        ``hale_class``, the counts of ``samples``, distinct ``regions`` and ``flaring`` samples,
        and ``productivity`` with its interval from ``low`` to ``high``.

    Notes
    -----
    One region's days are not independent samples. The interval is Clopper and Pearson's at the effective
    sample size that the scatter between regions implies (Korn and Graubard's method).
    """
    if not 0 < confidence < 1:
        raise InputError(f"The confidence must lie between 0 and 1, such as 0.95, not {confidence}.")
    regions = distinct_rows(regions) if isinstance(regions, Table) else regions
    index = flare_index(regions, flares, window=window)
    classes = np.where(np.isnan(index), "", class_column(regions))
    rows = []
    for name in classes_in(classes):
        flaring = index[classes == name] >= threshold
        numbers = np.asarray(regions["number"])[classes == name]
        low, high = share_interval(flaring, numbers, confidence)
        rows.append((name, len(flaring), len(np.unique(numbers)), flaring.sum(), flaring.mean(), low, high))
    table = QTable(
        rows=rows or None,
        names=("hale_class", "samples", "regions", "flaring", "productivity", "low", "high"),
        dtype=(str, int, int, int, float, float, float),
        meta={"window_hours": float(window.to_value(u.h)), "threshold": threshold, "confidence": confidence},
    )
    for name in ("productivity", "low", "high"):
        table[name].format = ".3f"
    return table


def share_interval(flaring: np.ndarray, numbers: np.ndarray, confidence: float) -> tuple[float, float]:
    """
    The confidence interval of a share of samples, of which one region's are not independent.

    Parameters
    ----------
    flaring, numbers : `numpy.ndarray`
        Each sample's outcome, and its region.
    confidence : `float`
    """
    region = np.unique(numbers, return_inverse=True)[1]
    share, regions = flaring.mean(), region.max() + 1
    variance = np.sum(np.bincount(region, flaring - share) ** 2) / len(flaring) ** 2 * regions / max(regions - 1, 1)
    size = (
        regions
        if np.isclose(variance, 0, atol=1e-20)
        else np.clip(share * (1 - share) / variance, regions, len(flaring))
    )
    hits, tail = share * size, (1 - confidence) / 2
    low = stats.beta.ppf(tail, hits, size - hits + 1) if share > 0 else 0
    high = stats.beta.ppf(1 - tail, hits + 1, size - hits) if share < 1 else 1
    return low, high

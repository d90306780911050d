"""The observers' reports that the models are fitted on and scored against."""

import datetime
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

__all__ = ["Report", "read_observer_reports", "reports_near"]

_WORDS = {"A": "alpha", "B": "beta", "G": "gamma", "D": "delta"}


class Report(NamedTuple):
    """What one USAF observatory said of one numbered region."""

    time: datetime.datetime
    station: str
    hale_class: str
    mcintosh: str


def read_observer_reports(data: Path, years: Iterable[int]) -> dict[int, list[Report]]:
    """
    Read the USAF observatories' own reports, from which NOAA compiles its summaries.

    Parameters
    ----------
    data : `pathlib.Path`
        The data folder.
    years : iterable of `int`
        From 2003 to 2017, when regions' numbers have five digits.

    Returns
    -------
    `dict`
        Each numbered region's reports, by its number.
    """
    reports: dict[int, list[Report]] = {}
    names = {f"usaf_solar-region-reports_{year}.txt" for year in years}
    with tarfile.open(data / "noaa" / "usaf_region_reports.tar.gz") as archive:
        for member in archive:
            file = archive.extractfile(member) if member.name in names else None
            for line in file.read().decode("latin-1").splitlines() if file else []:
                number, when, letters = line[33:38], line[2:8] + line[9:13], line[21:25].strip()
                # Unnumbered groups and reports of a spotless Sun have slashes or blanks in these places.
                if number.isdigit() and when.isdigit() and letters and set(letters) <= set(_WORDS):
                    day = datetime.datetime.strptime(when[:6], "%y%m%d")
                    time = day + datetime.timedelta(hours=int(when[6:8]), minutes=int(when[8:]))
                    hale_class = "-".join(_WORDS[letter] for letter in letters)
                    report = Report(time, line[76:80], hale_class, line[39:42].capitalize())
                    if report not in reports.setdefault(int(number), []):  # many lines come twice
                        reports[int(number)].append(report)
    return reports


def reports_near(reports: dict[int, list[Report]], number: int, time: datetime.datetime, hours: float) -> list[Report]:
    """
    The reports of one region that were made near a time.

    Parameters
    ----------
    reports : `dict`
        From `read_observer_reports`.
    number : `int`
    time : `datetime.datetime`
    hours : `float`
        The most by which the times may differ.
    """
    return [each for each in reports.get(number, []) if abs(each.time - time) <= datetime.timedelta(hours=hours)]

"""
Sunspot groups against NOAA, single observers and Debrecen; the ablation of ``combined``; and steadiness.

Nothing that is called held out or unseen here took part in a fit. `sunpy_features.sunspots.fitting.observed` and
`sunpy_features.sunspots.debrecen` name the regions and the years.
"""

import datetime
import itertools
from pathlib import Path

import numpy as np
from astropy.table import QTable

from benchmarks import sunspot_layouts, variants
from benchmarks.pairs import is_held_out, read_pairs, read_summaries, region_of
from benchmarks.sunspot_layouts import ABLATIONS, classify, rate
from sunpy_features import SunspotGroups, classify_sunspot_groups, detect_sunspot_groups
from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots import match_noaa, score_sunspot_groups
from sunpy_features.sunspots.debrecen import Observation, read_observations
from sunpy_features.sunspots.fitting import observed
from sunpy_features.sunspots.fitting.classes import NEAR_HOURS
from sunpy_features.sunspots.fitting.reports import Report, read_observer_reports, reports_near
from sunpy_features.sunspots.noaa.region_list import read_region_list

METHODS = "combined", "cornernet", "rules"


def main(data: Path) -> None:
    """Print every figure."""
    summaries, reports = read_summaries(data), read_observer_reports(data, [observed.PAIRS_YEAR])
    found = {}
    for method in dict.fromkeys([*METHODS, *ABLATIONS]):
        found[method] = [classify(*pair, method=method) for pair in read_pairs(data)]
        real_pairs(method, found[method], summaries, reports)
    observers_with_each_other(reports)
    print("\nAreas over Debrecen's, held-out regions of October 2014")
    areas(found["combined"], read_observations(data, [observed.PAIRS_YEAR]), only_even=True)
    white_light(data)
    sunspot_layouts.main(data)
    steadiness(data, {method: found[method] for method in METHODS})


def match(found: list[SunspotGroups], summaries: QTable) -> QTable:
    """`match_noaa`'s table, within 70° of the central meridian, with our classes' probabilities."""
    matches = match_noaa(found, summaries, by="position")
    ours = ~matches["group"].mask
    names = ["p_mcintosh_z", "p_mcintosh_p", "p_mcintosh_c"]
    columns = {name: np.concatenate([groups.columns[name] for groups in found]) for name in names}
    if "hale_class" in found[0].columns:
        columns["p_class"] = np.array([group.probabilities[group.hale_class] for groups in found for group in groups])
    for name, values in columns.items():
        matches[name] = np.zeros(len(matches), values.dtype)
        matches[name][ours] = values
    return matches[np.abs(matches["lon"].value) <= 70]


def both_sides(matches: QTable) -> QTable:
    """The rows that have a group and a region."""
    return matches[~matches["group"].mask & ~matches["number"].mask]


def real_pairs(method: str, found: list[SunspotGroups], summaries: QTable, reports: dict[int, list[Report]]) -> None:
    """Score one method on the pairs of October 2014."""
    matches = match(found, summaries)
    held_out = is_held_out(region_of(matches, summaries))
    for name, rows in (("held-out", matches[held_out]), ("development", matches[~held_out])):
        print(f"\n{method}, {name} regions ({len(set(rows['number'].compressed()))}), {len(found)} real discs")
        print(score_sunspot_groups(rows))
        compared = both_sides(rows)
        ours, theirs = compared["hale_class"], compared["noaa_class"]
        print("NOAA's βγ that are βγ:", rate(ours[theirs == "beta-gamma"] == "beta-gamma"))
        single_observers(compared, reports)
        mcintosh(compared)
        if method == "combined":
            calibration("Mount Wilson class", compared["p_class"], ours == theirs)
            missed = rows["noaa_area"].value[rows["group"].mask]
            print(f"Of {len(missed)} missed regions, {np.sum(missed <= 10)} have an area of 10 or less")
            for number in np.unique(compared["number"][ours != theirs]):
                print(f"  AR {number} disagrees in {np.sum((ours != theirs) & (compared['number'] == number))} views")


def single_observers(compared: QTable, reports: dict[int, list[Report]]) -> None:
    """Set our class, and NOAA's, beside each observatory's own report within three hours."""
    pairs = [
        (row, report)
        for row in compared
        for report in reports_near(reports, row["number"], row["time"].datetime, NEAR_HOURS)
    ]
    print("Single observers agree with us:", rate([row["hale_class"] == report.hale_class for row, report in pairs]))
    print("  and with NOAA:", rate([row["noaa_class"] == report.hale_class for row, report in pairs]))


def observers_with_each_other(reports: dict[int, list[Report]]) -> None:
    """How often two observatories agree on one region and day, in the days of the pairs."""
    first, last = datetime.date(2014, 10, 1), datetime.date(2014, 10, 22)
    for name, regions in (("held-out", [n for n in reports if is_held_out(np.array(n))]), ("all", list(reports))):
        pairs = [
            (a, b)
            for number in regions
            for a, b in itertools.combinations([r for r in reports[number] if first <= r.time.date() <= last], 2)
            if a.time.date() == b.time.date() and a.station != b.station
        ]
        print(
            f"\nTwo observatories on one day, {name} regions:", rate([a.hale_class == b.hale_class for a, b in pairs])
        )
        for place, letter in enumerate("Zpc"):
            print(f"  McIntosh {letter}:", rate([a.mcintosh[place] == b.mcintosh[place] for a, b in pairs]))


def mcintosh(compared: QTable) -> None:
    """Each letter's agreement with NOAA, beside the mean probability that was given to it."""
    ours, theirs = compared["mcintosh"], compared["noaa_mcintosh"]
    for place, letter in enumerate("Zpc"):
        agreed = rate([a[place] == b[place] for a, b in zip(ours, theirs, strict=True)])
        print(f"McIntosh {letter}: {agreed}, mean probability {compared[f'p_mcintosh_{letter.lower()}'].mean():.2f}")
    print("McIntosh, whole:", rate(ours == theirs))


def calibration(name: str, probability: np.ndarray, right: np.ndarray) -> None:
    """Set probabilities beside how often NOAA agrees."""
    print(f"Probability of the {name}, against agreement with NOAA")
    for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 1)):
        if (rows := (probability > low) & (probability <= high)).any():
            print(f"  {low} to {high}: mean {probability[rows].mean():.2f}, agreed {rate(right[rows])}")


def areas(found: list[SunspotGroups], observations: list[Observation], only_even: bool = False) -> None:
    """Compare each of Debrecen's groups within 60° with our group at its place, in the image nearest in time."""
    pairs = []
    for observation in observations:
        days = np.array([(groups.time.datetime - observation.time) / datetime.timedelta(days=1) for groups in found])
        nearest = np.abs(days).argmin()
        if abs(days[nearest]) > 0.5 or len(found[nearest]) == 0:
            continue
        groups = found[nearest]
        centers = sphere.coordinate_vectors(groups.center)
        index, distance = observed.nearest_group(centers, observation.groups, observed.DEGREES_A_DAY * days[nearest])
        for number, group in enumerate(observation.groups):
            ours = groups.area.value[(index == number) & (distance < 5)]
            if len(ours) and abs(group.lon.mean()) <= 60 and (is_held_out(np.array(group.number)) or not only_even):
                pairs.append((ours.max(), group.area.sum()))
    ours, theirs = np.transpose(pairs)
    for least in (1, 30):
        ratio = ours[theirs >= least] / theirs[theirs >= least]
        print(f"  {len(ratio)} group-days of {least} μSH or more: median ratio {np.median(ratio):.2f},", end=" ")
        print(f"median difference {np.median(np.abs(ratio - 1)):.0%}")


def white_light(data: Path) -> None:
    """Score `detect_sunspot_groups` on the days with no magnetogram."""
    for name, years in (("development", observed.DEVELOPMENT_YEARS), ("held-out", observed.HELD_OUT_YEARS)):
        found = [detect_sunspot_groups(file) for file in observed.continuum_files(data, years)]
        matches = match(found, read_region_list(data, years))
        ours, theirs = ~matches["group"].mask, ~matches["number"].mask
        print(f"\nWhite light alone, {len(found)} real {name} days, of {years}")
        print("recall", rate(ours[theirs]), "\nrecall_large", rate(ours[matches["noaa_area"].value >= 30]))
        print("precision", rate(theirs[ours]))
        mcintosh(both_sides(matches))
    print("Areas over Debrecen's, held-out days of 2015")
    areas(found, read_observations(data, [2015]))


def steadiness(data: Path, found: dict[str, list[SunspotGroups]], every: int = 4) -> None:
    """Count what changes when the same Sun comes in another form."""
    for change in (variants.reversed_polarity, variants.mirrored, variants.like_jsoc):
        changed: dict[str, list[SunspotGroups]] = {method: [] for method in found}
        for pair in read_pairs(data, every):
            maps = change(*pair)
            for method in found:
                changed[method].append(classify_sunspot_groups(*maps, method=method))  # type: ignore[arg-type]
        for method in found:
            print(f"\n{method}, {change.__name__}")
            compare(found[method][::every], changed[method], west=-1 if change is variants.mirrored else 1)


def compare(originals: list[SunspotGroups], others: list[SunspotGroups], west: int) -> None:
    """Pair the groups of two forms of the same discs, and count the differences."""
    rows, alone = [], 0
    for original, other in zip(originals, others, strict=True):
        there = sphere.coordinate_vectors(other.center) * [1, west, 1]
        apart = sphere.separation(sphere.coordinate_vectors(original.center)[:, None], there)
        kept = np.flatnonzero(apart.min(axis=1, initial=np.inf) < 3)
        alone += len(original) + len(other) - 2 * len(kept)
        for index in kept:
            a, b = original[int(index)], other[int(apart[index].argmin())]
            rows.append((a.hale_class != b.hale_class, a.mcintosh != b.mcintosh, apart[index].min() > 0.3))
    for name, hits in zip(("class changed", "McIntosh changed", "moved over 0.3°"), np.transpose(rows), strict=True):
        print(f"  {name}: {rate(hits)}")
    print(f"  {alone} groups in one form only")

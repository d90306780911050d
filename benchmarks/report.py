"""The region report and the sunspot tracks: flare chances, NOAA's numbers, steadiness, daily totals and cost."""

import time
import tracemalloc
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import QTable, vstack
from astropy.time import Time
from matplotlib.figure import Figure

from benchmarks.pairs import is_held_out
from sunpy_features import SunspotTracks, sunspots, track_sunspot_groups, uSH
from sunpy_features.io.frames import record_frames, row_times, time_column
from sunpy_features.sunspots import Rate, debrecen
from sunpy_features.sunspots.report.chances import to_noaa_area

_FIGURE = Path("flare_reliability.png")
_RESAMPLES = 1000
_LEAST_AREA = 3  # μSH; Debrecen lists fainter pores than a full-disc image shows


def main(data: Path) -> None:
    """Print every figure, and draw the reliability plot in the current folder."""
    summaries, flares = sunspots.read_srs(data / "noaa"), sunspots.read_flares(data / "noaa")
    chances_on_noaa(summaries, flares)
    numbers_on_debrecen(data, summaries)
    pairs = data / "sunspots" / "hmi_pairs"
    tracks = track_sunspot_groups(sorted(pairs.glob("*.continuum.fits")), sorted(pairs.glob("*.magnetogram.fits")))
    october(tracks, summaries, flares)
    cost(tracks, summaries, flares)


def chances_on_noaa(summaries: QTable, flares: QTable) -> None:
    """Score the chances on the years that they were not fitted on, and beside a plain table."""
    later = summaries["time"] >= Time("2014-01-01")
    classless = summaries.copy()
    classless["hale_class"] = ""
    cases = {
        "classes, size and past flares": sunspots.flare_chances(summaries, flares),
        "without past flares": sunspots.flare_chances(summaries),
        "white light: without past flares or Mount Wilson class": sunspots.flare_chances(classless),
        "a table by McIntosh class": table_by_mcintosh(summaries, flares, ~later),
    }
    print("NOAA's own regions, real, 2014 to 2019")
    for name, table in cases.items():
        print(f"  {name}")
        for letter, skill in sunspots.score_flare_chances(table[later], flares).items():
            print(f"    {letter}: {skill}")
    table = cases["classes, size and past flares"][later]
    for letter in "CMX":
        low, high = skill_interval(table, flares, letter)
        print(f"  Brier skill for {letter}, 95% interval from resampling the regions: {low:.2f} to {high:.2f}")
    skills = sunspots.score_flare_chances(table, flares)
    figure = Figure(figsize=(5, 5), layout="constrained")
    sunspots.plot_reliability({letter: skills[letter] for letter in "CM"}, ax=figure.add_subplot())
    figure.savefig(_FIGURE, dpi=110)
    print(f"  Drew {_FIGURE}")


def flared(table: QTable, flares: QTable, letter: str) -> np.ndarray:
    """1 for the rows that such a flare followed within a day, 0 for the others, and NaN where that is unknown."""
    strong = flares[np.isin(np.asarray(flares["goes_class"], dtype="U1"), list("CMX"["CMX".index(letter) :]))]
    return np.sign(sunspots.flare_index(table, strong, window=24 * u.h))


def table_by_mcintosh(summaries: QTable, flares: QTable, fitted: np.ndarray) -> QTable:
    """Give each class its flaring rate in the ``fitted`` rows, with one row's worth of the overall rate."""
    table, classes = summaries.copy(), np.unique(summaries["mcintosh"], return_inverse=True)[1]
    for letter in "CMX":
        outcome = flared(table, flares, letter)
        used = fitted & np.isfinite(outcome)
        hits, totals = np.bincount(classes, np.where(used, outcome, 0)), np.bincount(classes, used)
        table[f"flare_{letter.lower()}"] = ((hits + outcome[used].mean()) / (totals + 1))[classes]
    return table


def skill_interval(table: QTable, flares: QTable, letter: str) -> np.ndarray:
    """A bootstrap over regions, as one region's days are not independent."""
    outcome = flared(table, flares, letter)
    known = np.isfinite(outcome)
    region = np.unique(table["number"][known], return_inverse=True)[1]
    errors = (np.asarray(table[f"flare_{letter.lower()}"]) - outcome)[known] ** 2
    by_region = np.transpose([np.bincount(region), np.bincount(region, outcome[known]), np.bincount(region, errors)])
    picks = np.random.default_rng(0).integers(len(by_region), size=(_RESAMPLES, len(by_region)))
    rows, hits, error = by_region[picks].sum(axis=1).T
    return np.percentile(1 - error / (hits * (1 - hits / rows)), [2.5, 97.5])


def numbers_on_debrecen(data: Path, summaries: QTable) -> None:
    """Match Debrecen's groups of a year that chose no weight, and compare with the numbers that Debrecen gave them."""
    rows = []
    for observation in debrecen.read_observations(data, [2015]):
        for group in observation.groups:
            if (area := group.area.sum()) >= _LEAST_AREA:
                lon, lat = (np.average(angle, weights=group.area) for angle in (group.lon, group.lat))
                length = np.ptp(group.lon) * np.cos(np.radians(lat))
                rows.append((observation.time, 0 if group.lettered else group.number, lon, lat, length, area))
    times, truth, lon, lat, length, area = map(np.array, zip(*rows, strict=True))
    table = QTable({"time": Time(times), "id": np.arange(len(rows)), "area": area * uSH}, meta={"views": {}})
    table["lon"], table["lat"], table["length"] = lon * u.deg, lat * u.deg, length * u.deg
    print("Debrecen's groups of 2015 as a table, real: share with Debrecen's number, of those that the summary lists")
    for causal in (False, True):
        for by in ("position", "outline"):
            matches = sunspots.match_noaa(table, summaries, causal=causal, by=by)
            in_summary = set(_minutes_and_numbers(matches[np.isfinite(matches["noaa_area"])]))
            ours = matches[~matches["group"].mask]
            given, ours["number"] = ours["number"].filled(0), truth[ours["group"]]
            listed = np.array([key in in_summary for key in _minutes_and_numbers(ours)])
            right = Rate(int(np.sum((given == ours["number"])[listed])), int(listed.sum()))
            print(f"  {causal=}, {by=}: {right}")


def october(tracks: SunspotTracks, summaries: QTable, flares: QTable) -> None:
    """Check the whole chain, from images to chances."""
    print(f"Our groups, real: {len(tracks.catalogues)} HMI pairs of October 2014")
    report = sunspots.region_report(tracks, summaries, flares)
    numbers_hold(tracks, report, summaries)
    steadiness(tracks.with_numbers(summaries))
    chances_end_to_end(tracks, report, summaries, flares)
    totals = sunspots.daily_totals(tracks, summaries)
    totals = totals[totals["frames"] > 1]
    print(f"  Daily totals against NOAA's, {len(totals)} days")
    for name in ("group_count", "spot_count", "wolf_number", "area"):
        ours, theirs = np.asarray(totals[name]), np.asarray(totals[f"noaa_{name}"])
        print(
            f"    {name:<12} ratio {ours.sum() / theirs.sum():.2f}, correlation {np.corrcoef(ours, theirs)[0, 1]:.2f}"
        )


def numbers_hold(tracks: SunspotTracks, report: QTable, summaries: QTable) -> None:
    """Whether each large group has one number, in the report from when NOAA had issued it, and with hindsight."""
    history = tracks.with_numbers(summaries).history
    history = history[np.lexsort((history["id"], history["frame"]))]  # the report's order
    large = np.asarray((report["area"] > 100 * uSH) & (np.abs(report["lon"]) <= 75 * u.deg))
    causal, final, times = report["number"].filled(0), np.asarray(history["number"]), row_times(report)
    held, held_when_issued = [], []
    for track in np.unique(report["track"][large]):
        own = large & (report["track"] == track)
        number = final[own][-1]
        held.append(
            number > 0 and np.all(final[own] == number) and np.all(report["track"][large & (final == number)] == track)
        )
        issued = row_times(summaries[summaries["number"] == number])[:1] + np.timedelta64(30, "m")
        held_when_issued.append(held[-1] and np.all(causal[own] == np.where(times[own] >= issued, number, 0)))
        if not held_when_issued[-1]:
            print(f"    track {track}: {final[own].tolist()} with hindsight, {causal[own].tolist()} in the report")
    print(f"  Groups over 100 μSH within 75° ({large.sum()} sightings) that keep one number, and share it with none")
    print(f"    with hindsight {Rate(sum(held), len(held))}")
    print(f"    in the report, from the first summary that has it {Rate(sum(held_when_issued), len(held))}")


def steadiness(tracks: SunspotTracks) -> None:
    """How many NOAA regions are one track each, and how often a class changes."""
    history = tracks.history
    history = history[(np.abs(history["lon"]) <= 70 * u.deg) & (history["number"] > 0)]
    large = history[history["area"] >= 30 * uSH]
    for name, held_out in (("odd numbers (tuned on)", False), ("even numbers (held out)", True)):
        numbers = np.unique(large["number"][is_held_out(large["number"]) == held_out])
        rates = {}
        for label, rows in (("one track", history), ("one track while of 30 μSH or more", large)):
            rates[label] = Rate(sum(len(set(rows["track"][rows["number"] == n])) == 1 for n in numbers), len(numbers))
        rows = history[np.isin(history["number"], numbers)]
        linked = np.diff(rows["track"]) == 0
        for column in ("hale_class", "steady_class", "mcintosh", "steady_mcintosh"):
            changed = rows[column][1:] != rows[column][:-1]
            rates[f"{column} changes"] = Rate(int(changed[linked].sum()), int(linked.sum()))
        print(f"  Regions that reach 30 μSH, {name}", *(f"    {k:<36}{v}" for k, v in rates.items()), sep="\n")


def chances_end_to_end(tracks: SunspotTracks, report: QTable, summaries: QTable, flares: QTable) -> None:
    """Score our rows, and set those of midnight beside NOAA's rows for the same regions and days."""
    for name, table in (("with", report), ("without", sunspots.region_report(tracks, summaries))):
        for letter, skill in sunspots.score_flare_chances(table, flares).items():
            print(f"  Every numbered row, {name} past flares, {letter}: {skill}")
    theirs = sunspots.flare_chances(summaries, flares)
    row_of = {key: row for row, key in enumerate(_minutes_and_numbers(theirs))}
    rows = np.array([row_of.get(key, -1) for key in _minutes_and_numbers(report)])
    ours, theirs = report[rows >= 0], theirs[rows[rows >= 0]]
    for name, table in (("our", ours), ("NOAA's", theirs)):
        for letter, skill in sunspots.score_flare_chances(table, flares).items():
            print(f"  At midnight, from {name} measurements, {letter}: {skill}")
    large = theirs["area"] >= 30 * uSH
    for name, area in (("measured", ours["area"].value), ("converted", to_noaa_area(ours["area"]))):
        ratio = np.median(area[large] / theirs["area"].value[large])
        print(f"  Our area over NOAA's, {name}: median {ratio:.2f} ({large.sum()} region-days of 30 μSH or more)")


def _minutes_and_numbers(table: QTable) -> list[tuple[Any, int]]:
    """HMI's midnight frames are 35 s early."""
    minutes = (row_times(table) + np.timedelta64(40, "s")).astype("datetime64[m]")
    return list(zip(minutes.tolist(), np.ma.filled(table["number"], 0).tolist(), strict=True))


def cost(tracks: SunspotTracks, summaries: QTable, flares: QTable) -> None:
    """Time the report on the month, and on the month ten times over."""
    month = vstack([groups.to_table() for groups in tracks.catalogues], metadata_conflicts="silent")
    print("Cost of a report from a table")
    for repeats in (1, 10):
        table = month[np.tile(np.arange(len(month)), repeats)]
        shifts = np.repeat(np.arange(repeats) - repeats // 2, len(month)) * np.timedelta64(22, "D")
        times = row_times(table) + shifts
        table["time"], table.meta = time_column(times), record_frames(np.unique(times), times)
        start = time.process_time()
        sunspots.region_report(table, summaries, flares)
        seconds = time.process_time() - start
        tracemalloc.start()
        sunspots.region_report(table, summaries, flares)
        print(
            f"  {len(table.meta['frames'])} frames: {seconds:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        )
        tracemalloc.stop()

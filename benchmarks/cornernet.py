"""CornerNet-Saccade against NOAA and on simulated discs, and simulated groups through the default method."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from astropy.table import QTable

from benchmarks.pairs import is_held_out, read_pairs, read_summaries, region_of
from sunpy_features import SunspotGroups, classify_sunspot_groups
from sunpy_features.cli.demo_scenes import simulated_disc
from sunpy_features.nn.cornernet.boxes import overlap
from sunpy_features.sunspots import (
    SimulatedSun,
    debrecen,
    match_noaa,
    read_srs,
    score_sunspot_groups,
    simulate_sunspots,
)
from sunpy_features.sunspots.methods.chart import MARGIN
from sunpy_features.sunspots.methods.saccade import THRESHOLD, Detections, Saccade
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.noaa.scores import Rate
from sunpy_features.sunspots.prepare.pair import prepare_pair
from sunpy_features.sunspots.simulate.camera import Camera
from sunpy_features.sunspots.simulate.disc import observe
from sunpy_features.sunspots.simulate.layout import lay_out, leading_sign
from sunpy_features.sunspots.simulate.real import list_spots, polarities_for_report

# Seeds from 0 to 999 served to make choices; these are for scoring only.
SEEDS = range(10_000, 10_060)
GROUPS = 10
FIVE_CLASSES = ["alpha", "beta", "beta", "beta-gamma", "beta-gamma-delta"]
WHOLE = 0.95  # the share of the spots' area that a true group and a reported one must have in common
# The classes that the paper scores. The other three are too rare, there and here.
SCORED = ["alpha", "beta", "beta-gamma", "beta-delta", "beta-gamma-delta"]
NAMES = np.array([each.value for each in HaleClass])
MATCH = 0.5


def simulate(seed: int, groups: int | list[str] = GROUPS, size: int = 1024) -> SimulatedSun:
    """A disc of either cycle and any season."""
    return simulate_sunspots(groups, size=size, time=f"2014-{1 + seed % 12:02d}-01", cycle=24 + seed % 2, seed=seed)


def against_noaa(data: Path) -> None:
    """Print the network's scores on the real pairs."""
    summaries = read_summaries(data)
    found = [classify_sunspot_groups(*pair, method="cornernet") for pair in read_pairs(data)]
    matches = match_noaa(found, summaries, by="position")
    held_out = is_held_out(region_of(matches, summaries))
    for name, rows in (("even-numbered regions, held out", held_out), ("odd-numbered regions, trained on", ~held_out)):
        print(f"Real, October 2014, {name}\n{score_sunspot_groups(matches[rows])}")


def fates(groups: SunspotGroups, truth: QTable) -> list[str]:
    """What became of each true group, among groups that were found with a low threshold."""
    spots = groups.spots
    lon, lat, area = (spots[name].value for name in ("lon", "lat", "area"))
    verdicts = []
    for row in truth:
        east, south, west, north = row["extent"].value + MARGIN * np.array([-1, -1, 1, 1])
        inside = (east < lon) & (lon < west) & (south < lat) & (lat < north)
        if not inside.any():
            verdicts.append("lost")
            continue
        number = np.bincount(spots["id"][inside], area[inside]).argmax()
        own, group = spots["id"] == number, groups[groups.id == number][0]
        failures = {
            "lost": group.score < THRESHOLD,
            "split": area[inside & own].sum() < WHOLE * area[inside].sum(),
            "joined": area[inside & own].sum() < WHOLE * area[own].sum(),
            "misclassed": group.hale_class != row["hale_class"],
        }
        verdicts.append(next((name for name, failed in failures.items() if failed), "right"))
    return verdicts


def round_trip(name: str, suns: Iterable[SimulatedSun]) -> None:
    """Print how many simulated groups come back whole, with their class, through the default method."""
    discs = [fates(classify_sunspot_groups(*sun[:2], threshold=0.01), sun.truth) for sun in suns]
    verdicts = [verdict for disc in discs for verdict in disc]
    failures = ", ".join(f"{verdicts.count(each)} {each}" for each in ("lost", "split", "joined", "misclassed"))
    print(f"Simulated, default method, {name}")
    print(f"  whole, with their class   {Rate(verdicts.count('right'), len(verdicts))}; {failures}")
    print(f"  discs with no fault       {Rate(sum(set(disc) == {'right'} for disc in discs), len(discs))}")


def real_layouts(data: Path, year: int, every: int) -> Iterator[SimulatedSun]:
    """Render some of a year's days from Debrecen's lists, with polarities that fit NOAA's classes."""
    rng = np.random.default_rng(year)
    for day in debrecen.read_observations(data, [year])[::every]:
        layouts = []
        for group in day.groups:
            spots, lon, lat = list_spots(group)
            if np.abs(group.lon).max() < 80 and np.ptp(group.lon) < 30:
                spots = polarities_for_report(rng, spots, group.noaa.hale_class if group.noaa else "beta")
                layouts.append(lay_out(rng, spots, lon, lat, leading_sign(rng, lat, cycle=24)))
        yield observe(rng, layouts, Camera(1024, day.time))


def on_real_layouts(data: Path) -> None:
    """Print the network's scores against NOAA on the layouts of a year that it was not trained on."""
    found = [classify_sunspot_groups(*sun[:2], method="cornernet") for sun in real_layouts(data, 2015, every=6)]
    print(f"Simulated from Debrecen's layouts of {len(found)} days of 2015")
    print(score_sunspot_groups(match_noaa(found, read_srs(data / "noaa/2015_SRS.tar.gz"), by="position")))


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of the boxes around two sets of extents."""
    return overlap(*(torch.tensor(each + MARGIN * np.array([-1, -1, 1, 1])) for each in (first, second))).numpy()


def match(fit: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each detection, best first, the index of the true group that it takes, or -1."""
    taken = np.full(len(scores), -1)
    for index in np.argsort(-scores):
        free = np.where(np.isin(np.arange(fit.shape[1]), taken), 0, fit[index])
        if free.size and free.max() >= MATCH:
            taken[index] = free.argmax()
    return taken


def average_precision(scores: np.ndarray, hits: np.ndarray, total: int) -> float:
    """The area under the interpolated curve of precision against recall, as in PASCAL VOC."""
    hits = hits[np.argsort(-scores)]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.sum(np.maximum.accumulate(precision[::-1])[::-1] * hits) / total)


def report(discs: list[tuple[Detections, np.ndarray, np.ndarray]]) -> None:
    """Print the scores of detections, each with its disc's true extents and classes."""
    given, true, truth = [], [], np.concatenate([classes for *_, classes in discs])
    ranked: dict[str, list] = {name: [] for name in SCORED}
    for found, extents, classes in discs:
        fit, sure = iou(found.extents, extents), found.scores >= THRESHOLD
        given += list(NAMES[found.probabilities[sure].argmax(axis=1)])
        true += list(np.append(classes, "none")[match(fit[sure], found.scores[sure])])
        for name in SCORED:
            scores = found.scores * found.probabilities[:, name == NAMES][:, 0]
            ranked[name] += zip(scores, match(fit[:, classes == name], scores) >= 0, strict=True)
    ours, theirs = np.array(given), np.array(true)
    right, matched = int(np.sum(ours == theirs)), int(np.sum(theirs != "none"))
    print(f"Simulated: {len(truth)} groups on {len(discs)} discs; a match has an IoU of {MATCH} or more")
    print(f"  groups found                    {Rate(matched, len(truth))}")
    print(f"  detections that are groups      {Rate(matched, len(ours))}")
    print(f"  right class, of those found     {Rate(right, matched)}")
    print(f"  accuracy: found and right class {Rate(right, len(truth))}")
    print(f"  {'class':<18}{'groups':>7}{'precision':>10}{'recall':>8}{'AP':>7}")
    rows = []
    for name in SCORED:
        hits, total = np.sum((ours == name) & (theirs == name)), int(np.sum(truth == name))
        precision = hits / max(np.sum(ours == name), 1)
        rows.append([precision, hits / total, average_precision(*np.transpose(ranked[name]), total)])
        print("  {:<18}{:>7}{:>10.3f}{:>8.3f}{:>7.3f}".format(name, total, *rows[-1]))
    print("  {:<25}{:>10.3f}{:>8.3f}{:>7.3f}".format("mean", *np.mean(rows, axis=0)))


def _changes(before: Detections, after: Detections) -> np.ndarray:
    """Whether each group lost its class, or was lost."""
    partner = match(iou(before.extents, after.extents), before.scores)
    return np.append(after.probabilities.argmax(axis=1), -1)[partner] != before.probabilities.argmax(axis=1)


def invariance(seeds: range) -> None:
    """Print how many classes change with what should not matter."""
    changes: dict[str, list] = {}
    for seed in seeds:
        pair = prepare_pair(*simulate(seed)[:2])
        before = Saccade(pair).detect()
        mirrored = Saccade(replace(pair, intensity=pair.intensity[:, ::-1], field=pair.field[:, ::-1])).detect()
        variants = {
            "polarity reversed": Saccade(replace(pair, field=-pair.field)).detect(),
            "mirrored": mirrored._replace(extents=mirrored.extents[:, [2, 1, 0, 3]] * [-1, 1, -1, 1]),
            "saturated at 271 G": Saccade(replace(pair, field=pair.field.clip(-271, 271))).detect(),
            "4096 px, other noise": Saccade(prepare_pair(*simulate(seed, size=4096)[:2])).detect(),
        }
        for name, after in variants.items():
            changes.setdefault(name, []).extend(_changes(before, after))
    print("Simulated groups that are lost or change class:")
    for name, changed in changes.items():
        print(f"  {name:<22}{Rate(int(np.sum(changed)), len(changed))}")


def on_plain_groups(seeds: range) -> None:
    """Print the scores of He et al. (2021) for the network alone."""
    discs = []
    for continuum, magnetogram, truth in map(simulate, seeds):
        found = Saccade(prepare_pair(continuum, magnetogram)).detect(threshold=0.05)
        discs.append((found, truth["extent"].value, np.array(truth["hale_class"])))
    report(discs)


def main(data: Path) -> None:
    """Print the figures. Those that need observations are left out if there are none."""
    round_trip("the demo's disc", map(simulated_disc, SEEDS))
    round_trip("five classes, anywhere", (simulate_sunspots(FIVE_CLASSES, seed=seed) for seed in SEEDS))
    round_trip(f"{GROUPS} groups to a disc", map(simulate, SEEDS))
    on_plain_groups(SEEDS)
    invariance(SEEDS[:5])
    if data.is_dir():
        against_noaa(data)
        on_real_layouts(data)

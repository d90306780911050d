"""How well bright points are tracked: against a simulation's truth, and on real scenes that stand still."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
import sunpy.map
from scipy import ndimage

from sunpy_features import BrightPointTracks, detect_mbps, mbp, track_mbps
from sunpy_features.core.linking import assign
from sunpy_features.mbp.simulate.seeing import Seeing

SEEDS = range(100, 106)  # The tracker's settings were chosen on seeds under 100.
SIZE, FRAMES, POINTS, CADENCE_S = 384, 48, 50, 15
EVENT_TOLERANCE_S = 60  # Outlines touch sooner in a softer image.
LONGEST_LAG_S = 200
STILL_SCENES = ["photosphere/gst_tio/frame_07.fits", "photosphere/gst_tio_2013.fits", "photosphere/dkist_gband.fits"]
STILL_SIZE, STILL_FRAMES, STILL_CADENCE_S = 448, 20, 10
PHOTON_NOISE = 0.05  # of the granulation's standard deviation
SURVEYED_SCENES = {
    "GST, TiO, 2013": "photosphere/gst_tio_2013.fits",
    "DKIST, G band": "photosphere/dkist_gband.fits",
    "DST/ROSA, G band": "photosphere/rosa_gband_1.fits",
    "DKIST, G band, plage": "photosphere/dkist_plage_gband.fits",
}


def simulate(seed: int) -> mbp.SimulatedSeries:
    """Twelve minutes of points that merge, split and fade, under seeing."""
    options: dict[str, Any] = {"frames": FRAMES, "cadence": CADENCE_S * u.s, "n_points": POINTS}
    return mbp.simulate_granulation((SIZE, SIZE), interacting=True, seeing=1, seed=seed, **options)


def thinned(series: mbp.SimulatedSeries, step: int) -> mbp.SimulatedSeries:
    """Every ``step``-th frame of a series."""
    centers, events = series.centers[series.centers["frame"] % step == 0], series.events.copy()
    centers["frame"] //= step
    events["frame"] = np.ceil(events["frame"] / step).astype(int)
    bad = [frame // step for frame in series.bad_frames if frame % step == 0]
    maps, labels = series.maps[::step], series.labels[::step]
    return replace(series, maps=maps, labels=labels, centers=centers, events=events, bad_frames=bad)


def true_labels(tracks: BrightPointTracks, labels: np.ndarray) -> dict[tuple[int, int], set[int]]:
    """The true points under each detection, by its frame and id. A blend of two has both."""
    under = {}
    for frame, found in enumerate(tracks.catalogues):
        values = found.footprints.values(labels[frame])
        for index, name in enumerate(found.id):
            counts = np.bincount(values[found.footprints.span(index)])
            counts[0] = 0
            under[frame, name] = set(np.flatnonzero(counts > counts.max() / 4).tolist())
    return under


def count_links(tracks: BrightPointTracks, series: mbp.SimulatedSeries) -> Counter:
    """
    Count the links made and the right ones, whose two ends lie on one true point or on the two sides of a true event.

    An end that lies on no true point is one whose point has faded below half its brightness, or a false detection. Such
    links are counted apart. A possible link joins two successive detections of a true point in good frames.
    """
    under = true_labels(tracks, series.labels)
    related = defaultdict(list)
    for frame, _, label, other in series.events:
        related[frozenset((label, other))].append(frame)
    counts: Counter = Counter()
    rows = list(zip(*(tracks.history[name].tolist() for name in ("track", "frame", "id")), strict=True))
    for (track, before, old), (next_track, after, new) in pairwise(rows):
        if track != next_track:
            continue
        first, second = under[before, old], under[after, new]
        if not (first and second):
            counts["links off the truth"] += 1
            continue
        frames = [frame for a in first for b in second for frame in related.get(frozenset((a, b)), [])]
        counts["links"] += 1
        counts["right links"] += bool(first & second) or any(before < frame <= after for frame in frames)

    track_of = {(frame, name): track for track, frame, name in rows}
    seen: dict[int, dict[int, set]] = defaultdict(lambda: defaultdict(set))
    for (frame, name), labels in under.items():
        if frame not in series.bad_frames:
            for label in labels:
                seen[label][frame].add(track_of.get((frame, name)))
    for sightings in seen.values():
        for first, second in pairwise(sightings.values()):
            counts["possible links"] += 1
            counts["possible links made"] += bool(first & second - {None})
    return counts


def count_events(tracks: BrightPointTracks, series: mbp.SimulatedSeries, cadence: float) -> Counter:
    """
    Match events one to one, by their kind, their two true points and their time.

    A true event is left out, with its match, unless the field shows its points for 30 s before and after it.
    """
    under = true_labels(tracks, series.labels)
    tolerance, lasting = int(np.ceil(EVENT_TOLERANCE_S / cadence)), int(np.ceil(30 / cadence))
    in_field = [set(np.unique(labels).tolist()) for labels in series.labels]

    def points_of(track: int, frame: int) -> set[int]:
        rows = tracks.history[(tracks.history["track"] == track) & (abs(tracks.history["frame"] - frame) <= tolerance)]
        return set().union(*(under[key] for key in zip(rows["frame"], rows["id"], strict=True)))

    def is_scored(frame: int, kind: str, label: int, other: int) -> bool:
        if not lasting < frame < len(in_field) - lasting:
            return False
        apart, together = frame - 1 - lasting, frame + lasting
        if kind == "split":
            apart, together = together, apart
        return {label, other} <= in_field[apart] and other in in_field[together]

    pairs = []
    for i, (frame, kind, track, other) in enumerate(tracks.events):
        points = points_of(track, frame) | points_of(other, frame)
        for j, true in enumerate(series.events):
            if kind == true["kind"] and abs(frame - true["frame"]) <= tolerance:
                pairs.extend([(i, j)] if {true["label"], true["other"]} <= points else [])
    ours, theirs = np.reshape(pairs, (-1, 2)).astype(int).T
    matched = theirs[assign(ours, theirs, np.zeros(len(ours)))]
    scored = np.array([is_scored(*event) for event in series.events], bool)
    return Counter(
        {
            "true events": int(scored.sum()),
            "right events": int(scored[matched].sum()),
            "events": len(tracks.events) - int(np.sum(~scored[matched])),
        }
    )


def true_statistics(series: mbp.SimulatedSeries, cadence: float) -> dict[str, float]:
    """The mean lifetime, speed and diffusion index of the true points in the field, by code of its own."""
    centers, count = series.centers, len(series.maps)
    paths = np.full((centers["label"].max() + 1, count, 2), np.nan)
    paths[centers["label"], centers["frame"]] = np.stack([centers["y"].value, centers["x"].value], axis=-1)
    alive = np.isfinite(paths[..., 0])
    km_per_pixel = detect_mbps(series.maps[0], method="laplacian").grid.km_per_pixel
    inside = np.all((paths > 0) & (paths < np.multiply(series.labels.shape[1:], km_per_pixel)), axis=-1)
    deaths, births = np.sum(inside[:, :-1] & ~alive[:, 1:]), np.sum(inside[:, 1:] & ~alive[:, :-1])
    lifetime = cadence * (inside[:, :-1].sum() + inside[:, 1:].sum()) / (births + deaths)

    # The centre of light jumps at an event, which is no motion.
    events_so_far = np.zeros(alive.shape, int)
    for frame, _, _, other in series.events:
        events_so_far[other, frame:] += 1
    paths[~inside] = np.nan
    lags = np.arange(1, round(LONGEST_LAG_S / cadence) + 1)
    distances = [
        np.linalg.norm(paths[:, lag:] - paths[:, :-lag], axis=-1)[events_so_far[:, lag:] == events_so_far[:, :-lag]]
        for lag in lags
    ]
    squares = [np.nanmean(distance**2) for distance in distances]
    index = np.polyfit(np.log(lags), np.log(squares), 1, w=lags**-0.5)[0]
    speed = np.nanmean(distances[0]) / cadence
    return {"lifetime": lifetime, "speed": speed, "speed column": speed, "index": index}


def measured_statistics(tracks: BrightPointTracks) -> dict[str, float]:
    """The same, from tracks."""
    return {
        "lifetime": mbp.lifetime_distribution(tracks).mean.value.value,
        "speed": mbp.step_velocities(tracks).mean_speed.value.value,
        "speed column": np.nanmean(tracks.speed.value),
        "index": mbp.mean_squared_displacement(tracks).index.value.value,
    }


def report_simulation(name: str, runs: Sequence[tuple[BrightPointTracks, mbp.SimulatedSeries]]) -> None:
    """Print the scores of some tracked series."""
    counts: Counter = Counter()
    measured, true = [], []
    for tracks, series in runs:
        cadence, listed = tracks.meta["cadence_s"], set(tracks.meta["bad_seeing_frames"])
        counts.update(count_links(tracks, series))
        counts.update(count_events(tracks, series, cadence))
        counts.update(bad=len(series.bad_frames), listed=len(listed), both=len(listed & set(series.bad_frames)))
        measured.append(measured_statistics(tracks))
        true.append(true_statistics(series, cadence))
    print(f"{name}: {sum(len(tracks) for tracks, _ in runs)} tracks")
    for part, whole in (("right links", "links"), ("possible links made", "possible links")):
        print(f"  {part}: {counts[part] / counts[whole]:.3f} ({counts[part]} of {counts[whole]})")
    print(f"  links off the truth: {counts['links off the truth']}")
    right, found, real = (counts[key] for key in ("right events", "events", "true events"))
    print(f"  merges and splits: F1 {2 * right / (found + real):.2f} ({right} right, {found} found, {real} true)")
    print(f"  bad seeing: {counts['both']} of {counts['bad']} frames listed, {counts['listed']} in all")
    for key in true[0]:
        ours, theirs = (np.mean([row[key] for row in rows]) for rows in (measured, true))
        print(f"  {key}: {ours:.3g}, truly {theirs:.3g} ({ours / theirs - 1:+.0%})")


def still_series(scene: sunpy.map.GenericMap, kind: str, seed: int = 100) -> np.ndarray:
    """One real frame many times over, with fresh noise, and under ``"jitter"`` alone or under full ``"seeing"``."""
    rng = np.random.default_rng(seed)
    image = scene.data[:STILL_SIZE, :STILL_SIZE].astype(float)
    seeing = Seeing(1, detect_mbps(scene, method="laplacian").grid.km_per_pixel[0], rng)
    frames = []
    for _ in range(STILL_FRAMES):
        if kind == "seeing":
            frame = seeing.degrade(image, image)[0]
        else:
            frame = ndimage.shift(image, rng.uniform(-4, 4, 2))[5:-5, 5:-5]
        frames.append(frame + rng.normal(0, PHOTON_NOISE * image.std(), frame.shape))
    return np.array(frames)


def report_still(name: str, tracks: BrightPointTracks) -> None:
    """Print what is measured where nothing moves."""
    velocities, points = mbp.step_velocities(tracks), np.median([len(found) for found in tracks.catalogues])
    print(
        f"  {name}: {len(tracks)} tracks for {points:.0f} points, {len(tracks.events)} events; "
        f"centres to {np.nanmedian(tracks.history['position_error']):.1f}; "
        f"raw steps {velocities.steps['speed'].mean():.2f}, mean_speed {velocities.mean_speed}, "
        f"speed column {np.nanmean(tracks.speed):.2f}"
    )


def report_noise_floor(data: Path) -> None:
    """Print the speeds of real scenes that stand still."""
    print(f"Noise floor: REAL scenes, repeated {STILL_FRAMES} times at {STILL_CADENCE_S} s under SIMULATED seeing")
    for name in STILL_SCENES:
        scene = sunpy.map.Map(data / name)
        for kind in ("jitter", "seeing"):
            frames = still_series(scene, kind)
            report_still(f"{name}, {kind}", track_mbps(frames, scale=scene.scale[0], cadence=STILL_CADENCE_S * u.s))
    print("Two REAL ROSA frames, 2.1 s apart, under their own seeing")
    pair = [sunpy.map.Map(data / f"photosphere/rosa_gband_{number}.fits") for number in (1, 2)]
    for align in (True, "shift"):
        report_still(f"align={align}", track_mbps(pair, cadence=2.1 * u.s, align=align))


def report_survey(data: Path) -> None:
    """Print the densities and sizes in real scenes, with chains cut into single points."""
    print("Densities and sizes, REAL")
    scenes = {name: [data / path] for name, path in SURVEYED_SCENES.items()}
    scenes["GST, TiO, ten frames"] = sorted(data.glob("photosphere/gst_tio/frame_*.fits"))
    for (name, paths), threshold in product(scenes.items(), (0.5, 0.2)):
        found = [detect_mbps(sunpy.map.Map(path), threshold=threshold).split() for path in paths]
        density = u.Quantity([each.number_density for each in found]).mean().to(u.Mm**-2)
        filling = np.mean([each.filling_factor for each in found])
        print(
            f"  {name}, threshold {threshold}: {sum(map(len, found))} points, {density:.2f}, {filling:.2%}, "
            f"mean diameter {mbp.size_distribution(found).mean}"
        )


def report_simulations() -> None:
    """Print the scores at three cadences, for the other method, and for catalogues without their images."""
    print(f"SIMULATED: {len(SEEDS)} series of {FRAMES} frames at {CADENCE_S} s")
    runs = defaultdict(list)
    for series in map(simulate, SEEDS):
        found = [detect_mbps(frame) for frame in series.maps]
        for step in (1, 2, 4):
            runs[f"every {step * CADENCE_S} s"].append((track_mbps(found[::step]), thinned(series, step)))
        runs["saved catalogues"].append((track_mbps([each.replace(image=None) for each in found]), series))
        runs["laplacian"].append((track_mbps(series.maps, method="laplacian"), series))
    for name, results in runs.items():
        report_simulation(name, results)


def main(data: Path) -> None:
    """Print every figure. The simulation needs no outside data."""
    report_simulations()
    if (data / "photosphere").is_dir():
        report_noise_floor(data)
        report_survey(data)

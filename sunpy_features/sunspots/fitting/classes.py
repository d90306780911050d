"""Fit the Mount Wilson class, on observers' reports of real images and on simulated groups."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from astropy.table import QTable

from sunpy_features.core.geometry import sphere
from sunpy_features.sunspots.fitting.observed import label_groups
from sunpy_features.sunspots.fitting.optimise import Cases, fit_model
from sunpy_features.sunspots.fitting.reports import Report, reports_near
from sunpy_features.sunspots.measure.groups import Groups
from sunpy_features.sunspots.methods.class_odds import LAYOUT_WEIGHT, measured_features, network_log_odds
from sunpy_features.sunspots.methods.combined import group_extents
from sunpy_features.sunspots.methods.priors import group_layouts
from sunpy_features.sunspots.methods.rules import find_groups
from sunpy_features.sunspots.methods.saccade import Saccade
from sunpy_features.sunspots.models import Features, Model
from sunpy_features.sunspots.mount_wilson import LEVELS, HaleClass, level_probabilities
from sunpy_features.sunspots.prepare.pair import Pair, prepare_pair
from sunpy_features.sunspots.simulate.disc import simulate_sunspots

__all__ = ["NEAR_HOURS", "Example", "fit_classes", "observed_examples", "simulated_examples"]

#: An observer's report is set beside an image that is at most this many hours from it.
NEAR_HOURS = 3
_PENALTY = 1
# These weights were chosen by leaving out each development region in turn.
# What each class that was given counts for. Four views share NOAA's summary, and one observer's report is one of
# about three behind it. The simulated groups together count about a third as much as the real ones.
_SUMMARY_WEIGHT, _OBSERVER_WEIGHT, _SIMULATED_WEIGHT = 0.5, 0.15, 0.03
_DOUBT = 0.05  # observers would give even a plain group another class about this often
# NOAA's frequencies, with more of the rare classes.
_SIMULATED_SHARES = {
    "alpha": 0.25,
    "beta": 0.35,
    "beta-gamma": 0.16,
    "beta-delta": 0.07,
    "beta-gamma-delta": 0.11,
    "gamma": 0.03,
    "gamma-delta": 0.03,
}
_GROUPS_A_DISC = 10
_FIRST_SEED = 10**6  # the seeds below it are left for scoring
_SAME_GROUP = 4  # degrees between a simulated group's centre and the one that was found


class Example(NamedTuple):
    """One group, and what was said of it."""

    #: For each level, its measurements; and the network's log odds.
    features: dict[str, dict[str, float]]
    network: np.ndarray
    #: Every class that it was given: by NOAA and by single observers, or by the simulator.
    classes: list[str]
    is_real: bool


def observed_examples(pairs: Iterable[Pair], summaries: QTable, reports: dict[int, list[Report]]) -> Iterator[Example]:
    """
    The development regions in real pairs, with NOAA's classes and single observers'.

    Parameters
    ----------
    pairs : iterable of `~sunpy_features.sunspots.prepare.pair.Pair`
    summaries : `~astropy.table.QTable`
    reports : `dict`
        From `~sunpy_features.sunspots.fitting.reports.read_observer_reports`.
    """
    for pair in pairs:
        groups, features, network = _measure(pair)
        labels = label_groups(groups, pair.grid.time, summaries)
        for index in np.flatnonzero(labels.usable & (labels.hale_class != "")).tolist():
            near = reports_near(reports, labels.number[index], pair.grid.time.datetime, NEAR_HOURS)
            classes = [labels.hale_class[index], *(report.hale_class for report in near)]
            yield Example(_row(features, index), network[index], classes, is_real=True)


def simulated_examples(discs: int, seed: int) -> Iterator[Example]:
    """
    Simulated groups, with the classes that they were made with. They hold the rare classes, which the real ones lack.

    Parameters
    ----------
    discs : `int`
    seed : `int`
    """
    rng = np.random.default_rng(seed)
    for _ in range(discs):
        names = rng.choice(list(_SIMULATED_SHARES), _GROUPS_A_DISC, p=list(_SIMULATED_SHARES.values()))
        sun = simulate_sunspots(names.tolist(), seed=int(rng.integers(_FIRST_SEED, 2**31)))
        groups, features, network = _measure(prepare_pair(sun.continuum, sun.magnetogram, field="line-of-sight"))
        found = sphere.to_vectors(groups.columns["lon"].value, groups.columns["lat"].value)
        for name, center in zip(sun.truth["hale_class"], sphere.coordinate_vectors(sun.truth["center"]), strict=True):
            area = groups.columns["area"].value * (sphere.separation(found, center) < _SAME_GROUP)
            if area.any():
                index = int(area.argmax())
                yield Example(_row(features, index), network[index], [name], is_real=False)


def _measure(pair: Pair) -> tuple[Groups, dict[str, Features], np.ndarray]:
    groups = find_groups(pair)
    network = Saccade(pair, device="cpu").score_extents(group_extents(groups)).probabilities
    layouts = group_layouts(groups)
    return groups, measured_features(groups, layouts), network_log_odds(network, layouts)


def _row(features: dict[str, Features], index: int) -> dict[str, dict[str, float]]:
    return {level: {name: values[index] for name, values in each.items()} for level, each in features.items()}


def fit_classes(examples: Sequence[Example]) -> dict[str, Model]:
    """
    Fit the two models of each level: that of the measurements, and that which adds the network.

    Parameters
    ----------
    examples : sequence of `Example`
        Real and simulated.

    Returns
    -------
    `dict`
        The models, by the names of their files.
    """
    rows = [(example, name, weight) for example in examples for name, weight in _weighted_classes(example)]
    is_real = np.array([example.is_real for example, _, _ in rows])
    weights = np.array([weight for _, _, weight in rows])
    answers = level_probabilities(np.array([[name == each for each in HaleClass] for _, name, _ in rows], dtype=float))
    bipolar, mixed = answers[:, 0] > 0, answers[:, 1] > 0
    asked = {"bipolar": np.ones(len(rows), dtype=bool), "mixed": bipolar, "irregular": mixed, "delta": bipolar}
    answers = np.where(is_real[:, None], answers, answers.clip(_DOUBT, 1 - _DOUBT))
    real = sum(example.is_real for example in examples)
    source = f"Fitted on observers' reports for {real} views of real groups, and on {len(examples) - real} simulated."

    models = {}
    for index, level in enumerate(LEVELS):
        chosen = [example for (example, _, _), wanted in zip(rows, asked[level], strict=True) if wanted]
        truth, weight = answers[asked[level], index], weights[asked[level]]
        names = chosen[0].features[level]
        features = {name: np.array([example.features[level][name] for example in chosen]) for name in names}
        usual = LAYOUT_WEIGHT * features.pop("layout_log_odds")
        description = f"What a group's measurements add to its layout's log odds of being {level}. {source}"
        model = fit_model(description, Cases(features, truth, weight, usual), penalty=_PENALTY)
        models[f"measured_{level}"] = model

        measured = usual + model.log_odds(features)[:, 0]
        network = np.array([example.network[index] for example in chosen])
        cases = Cases({"network_less_measured": network - measured}, truth, weight, measured)
        description = f"What the network adds to the measured log odds that a group is {level}. {source}"
        models[f"combined_{level}"] = fit_model(description, cases, penalty=_PENALTY, intercept=False)
    return models


def _weighted_classes(example: Example) -> list[tuple[str, float]]:
    first, *others = example.classes
    if not example.is_real:
        return [(first, _SIMULATED_WEIGHT)]
    return [(first, _SUMMARY_WEIGHT), *((name, _OBSERVER_WEIGHT) for name in others)]

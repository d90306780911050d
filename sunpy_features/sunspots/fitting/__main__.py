"""Rebuild the files in ``sunpy_features/sunspots/parameters``, from the observations in a data folder."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

from sunpy_features.sunspots import debrecen
from sunpy_features.sunspots.fitting import observed
from sunpy_features.sunspots.fitting.classes import fit_classes, observed_examples, simulated_examples
from sunpy_features.sunspots.fitting.grouping import fit_grouping
from sunpy_features.sunspots.fitting.optimise import save_model
from sunpy_features.sunspots.fitting.plage import fit_plage
from sunpy_features.sunspots.fitting.priors import fit_priors
from sunpy_features.sunspots.fitting.reports import read_observer_reports
from sunpy_features.sunspots.fitting.score import fit_score
from sunpy_features.sunspots.models import Model
from sunpy_features.sunspots.noaa.region_list import read_region_list
from sunpy_features.sunspots.prepare.pair import Pair, prepare_continuum, prepare_pair

_SEED = 0
_SIMULATED_DISCS = 100


def _pairs(data: Path) -> Iterator[Pair]:
    return (prepare_pair(*files, field="line-of-sight") for files in observed.pair_files(data))


def _priors(data: Path) -> dict[str, Model]:
    return fit_priors(debrecen.training_observations(data), _SEED)


def _grouping(data: Path) -> dict[str, Model]:
    days = debrecen.training_observations(data)
    return {
        "grouping_layout": fit_grouping(days, magnetic=False, seed=_SEED),
        "grouping_polarity": fit_grouping(days, magnetic=True, seed=_SEED),
    }


def _plage(data: Path) -> dict[str, Model]:
    of_pairs = debrecen.read_observations(data, [observed.PAIRS_YEAR])
    return {"grouping_plage": fit_plage(_pairs(data), of_pairs)}


def _score(data: Path) -> dict[str, Model]:
    continua = [continuum for continuum, _ in observed.pair_files(data)]
    continua += observed.continuum_files(data, observed.DEVELOPMENT_YEARS)
    summaries = read_region_list(data, [observed.PAIRS_YEAR, *observed.DEVELOPMENT_YEARS])
    return {"reported": fit_score(itertools.chain(_pairs(data), map(prepare_continuum, continua)), summaries)}


def _classes(data: Path) -> dict[str, Model]:
    years = [observed.PAIRS_YEAR]
    real = observed_examples(_pairs(data), read_region_list(data, years), read_observer_reports(data, years))
    return fit_classes([*real, *simulated_examples(_SIMULATED_DISCS, _SEED)])


#: Each step uses the models of those before it.
STEPS = {"priors": _priors, "grouping": _grouping, "plage": _plage, "score": _score, "classes": _classes}


def main() -> None:
    """Run the steps that the command line names."""
    parser = argparse.ArgumentParser(prog="python -m sunpy_features.sunspots.fitting", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds debrecen/, noaa/ and sunspots/")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS), help="by default all")
    options = parser.parse_args()
    for folder in ("debrecen", "noaa", "sunspots"):
        if not (options.data / folder).is_dir():
            parser.error(f"there is no folder {options.data / folder}")
    for step, fit in STEPS.items():
        if step in options.steps:
            for name, model in fit(options.data).items():
                save_model(name, model)
                print(f"{name}: {model.description}", flush=True)


if __name__ == "__main__":
    main()

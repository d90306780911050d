"""Rebuild the parameters of the flare chances: ``python -m sunpy_features.sunspots.report.fitting NOAA IMAGES``."""

import argparse
import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import QTable

from sunpy_features.core.tracks import without_images
from sunpy_features.inputs.files import find_images, load_image
from sunpy_features.io.frames import row_times, utc_times
from sunpy_features.sunspots.classify import detect_sunspot_groups
from sunpy_features.sunspots.fitting.optimise import Cases, fit_model
from sunpy_features.sunspots.noaa.events import read_flares
from sunpy_features.sunspots.noaa.flares import FlareRecord
from sunpy_features.sunspots.noaa.matching import match_noaa
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.report.chances import (
    AREA_STEP,
    FLARE_CLASSES,
    FLARE_MEMORIES,
    PARAMETER_FILE,
    Blocks,
    features_of,
    is_known,
    noaa_states,
)

#: No row whose 24 hours reach past this is fitted on. The later years are kept for scoring.
FITTED_UNTIL = np.datetime64("2014-01-01")
# The precision of the prior on each standardised coefficient, for C, M and X; cross-validated in the fitted years.
_PENALTIES = 10, 30, 30
# Further from the central meridian, foreshortening spoils both our areas and NOAA's.
_MAX_LONGITUDE = 60
_DIGITS = 4
_DAY = np.timedelta64(1, "D")


def training_cases(summaries: QTable, flares: QTable) -> tuple[Blocks, np.ndarray]:
    """
    The features of the region-days that may be fitted on, and whether each flared.

    Parameters
    ----------
    summaries, flares : `~astropy.table.QTable`
        From `~sunpy_features.sunspots.read_srs` and `~sunpy_features.sunspots.read_flares`.

    Returns
    -------
    blocks : `dict`
    flared : `numpy.ndarray`
        A column for each of C, M and X.
    """
    states = noaa_states(summaries[row_times(summaries) + _DAY <= FITTED_UNTIL])
    record = FlareRecord(flares)
    counts = np.transpose(
        [record.count(name, states.numbers, states.times, states.times + _DAY) for name in FLARE_CLASSES]
    )
    listed = np.isfinite(counts[:, 0])
    blocks = features_of(states, FlareRecord(flares, timed_by="end"))
    return {key: {name: x[listed] for name, x in block.items()} for key, block in blocks.items()}, counts[listed] > 0


def fit_chances(blocks: Blocks, flared: np.ndarray, names: list[str], seed: int = 0) -> dict[str, Any]:
    """
    Fit the three regressions of one model.

    Parameters
    ----------
    blocks, flared
        From `training_cases`.
    names : list of `str`
        The blocks of features that the model uses.
    seed : `int`, optional
    """
    rows = np.all([is_known(blocks[key]) for key in names], axis=0)
    bias, coefficients = [], {name: [0.0] * len(FLARE_CLASSES) for key in names for name in blocks[key]}
    for stage, (outcome, penalty) in enumerate(zip(flared.T, _PENALTIES, strict=True)):
        # Large flares are too few for both kinds of class: in cross-validation, McIntosh's letters only added noise.
        unused = "mcintosh" if stage > 0 and "mount_wilson" in names else None
        features = {name: values[rows] for key in names if key != unused for name, values in blocks[key].items()}
        model = fit_model("", Cases(features, outcome[rows], np.ones(rows.sum())), penalty=penalty, seed=seed)
        bias.append(round(float(model.bias[0]), _DIGITS))
        for name, coefficient in zip(model.features, model.linear[:, 0].tolist(), strict=True):
            coefficients[name][stage] = round(coefficient, _DIGITS)
        rows = rows & outcome  # the next class is fitted on the regions that reached this one
    return {"blocks": names, "bias": bias, "coefficients": coefficients}


def fit_area_scale(images: list[Path], summaries: QTable) -> dict[str, float]:
    """
    Fit NOAA's areas as a power of ours.

    Parameters
    ----------
    images : list of `pathlib.Path`
        Full-disc continua. Those that the summaries don't cover are passed over.
    summaries : `~astropy.table.QTable`
        From `~sunpy_features.sunspots.read_srs`.
    """
    days = np.array(summaries.meta["days"], dtype="datetime64[ms]")
    found = []
    for image in map(load_image, images):
        if np.abs(days - utc_times(image.date)).min() < _DAY:
            found.append(without_images(detect_sunspot_groups(image)))
    matches = match_noaa(found, summaries)
    both = matches[np.isfinite(matches["separation"]) & (np.abs(matches["lon"].value) <= _MAX_LONGITUDE)]
    ours, theirs = (np.log(both[name].value + AREA_STEP) for name in ("area", "noaa_area"))
    power, log_factor = np.polyfit(ours, theirs, 1)
    fitted = {"factor": round(float(np.exp(log_factor)), _DIGITS), "power": round(float(power), _DIGITS)}
    return fitted | {"images": len(found), "regions": len(both)}


def main() -> None:
    """Fit every model, and replace the package's file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noaa", type=Path, help="a folder of NOAA's summaries and event lists, from 2008 on")
    parser.add_argument("images", type=Path, help="a folder of full-disc continua, to compare areas with NOAA's")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    summaries, flares = read_srs(options.noaa), read_flares(options.noaa)
    blocks, flared = training_cases(summaries, flares)
    choices = product([*FLARE_MEMORIES, None], ["mount_wilson", None], ["mcintosh", None], ["growth", None])
    models = [fit_chances(blocks, flared, ["size", *filter(None, names)], options.seed) for names in choices]
    counts = ", ".join(f"{count} with {name}" for name, count in zip(FLARE_CLASSES, flared.sum(axis=0), strict=True))
    description = (
        "Log odds of a flare of C or more in 24 hours, of M given C, and of X given M. "
        f"Fitted on {len(flared)} of NOAA's region-days before {FITTED_UNTIL}: {counts}."
    )
    scale = fit_area_scale(find_images(options.images), summaries)
    lines = ",\n".join(f"  {json.dumps(model)}" for model in models)
    text = f'{{\n "description": "{description}",\n "area_scale": {json.dumps(scale)},\n "models": [\n{lines}\n ]\n}}\n'
    PARAMETER_FILE.write_text(text, encoding="utf-8")
    print(f"Wrote {PARAMETER_FILE}. {description} Areas: {scale}")


if __name__ == "__main__":
    main()

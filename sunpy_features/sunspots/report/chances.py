"""
The chance that a region flares in the next 24 hours.

Three logistic regressions give the chance of a C flare or more, of an M flare given that, and of an X flare given that,
so the three chances are always in order. There is a set of them for each combination of what can be known of a region.
``python -m sunpy_features.sunspots.report.fitting`` rebuilds their file.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from scipy.special import expit

from sunpy_features.core.units import uSH
from sunpy_features.io.frames import row_times
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.flares import FlareRecord
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.tracking.steady import daily_growth

__all__ = ["flare_chances"]

PARAMETER_FILE = Path(__file__).with_name("flare_chances.json")
FLARE_CLASSES = "C", "M", "X"
#: Added to areas before taking logarithms, as NOAA rounds them to this many μSH and gives pores 0.
AREA_STEP = 10
#: The blocks of features that hold past flares, the longer first, with their hours. A row uses at most one.
FLARE_MEMORIES = {"three_days": 72, "one_day": 24}

# How fast past flares are forgotten, and the steps in which they are summed. These and the features were chosen by
# cross-validation over the half-years of 2010 to 2013.
_INDEX_DECAY_HOURS, _COUNT_DECAY_HOURS, _STEP_HOURS = 12, 24, 3
_MCINTOSH_LETTERS = {"zurich": "ABCDEFH", "penumbra": "xrsahk", "compactness": "xoic"}
_HOUR = np.timedelta64(1, "h")

#: Features by name, in blocks that are known or unknown together. An unknown one is NaN.
Blocks = dict[str, dict[str, np.ndarray]]


class RegionStates(NamedTuple):
    """What is known of regions at some times. Each array has an element for each."""

    times: np.ndarray
    #: NOAA's, or 0.
    numbers: np.ndarray
    #: In degrees.
    lon: np.ndarray
    #: As NOAA would measure them, in μSH: now, and a day earlier or NaN.
    area: np.ndarray
    earlier_area: np.ndarray
    #: Empty where unknown.
    hale_class: np.ndarray
    mcintosh: np.ndarray


def flare_chances(summaries: Paths | Table, flares: Paths | Table | None = None) -> QTable:
    """
    Give NOAA's own regions the flare chances that `region_report` gives to ours.

    The chances are for research, not for operations.

    Parameters
    ----------
    summaries : path-like or `~astropy.table.Table`
        Anything that `read_srs` takes.
    flares : path-like or `~astropy.table.Table`, optional
        Anything that `read_flares` takes. Only those that ended before a row's time are used for it.

    Returns
    -------
    `~astropy.table.QTable`
        The table from `read_srs`, with ``flare_c``, ``flare_m`` and ``flare_x``: the chance of a flare of at least that
        class in the 24 hours from ``time``.
    """
    table = read_srs(summaries)
    past = None if flares is None else FlareRecord(flares, timed_by="end")
    for name, chances in predict(features_of(noaa_states(table), past)).items():
        table[name] = chances
        table[name].format = ".3f"
    return table


def noaa_states(summaries: QTable) -> RegionStates:
    """
    What NOAA's summaries say of their regions.

    Parameters
    ----------
    summaries : `~astropy.table.QTable`
        From `read_srs`.
    """
    times, numbers, area = row_times(summaries), np.asarray(summaries["number"]), summaries["area"]
    earlier = area - daily_growth(times, numbers, area) * u.day
    classes = (np.asarray(summaries[name], dtype=str) for name in ("hale_class", "mcintosh"))
    lon = summaries["longitude"].to_value(u.deg)
    return RegionStates(times, numbers, lon, area.to_value(uSH), earlier.to_value(uSH), *classes)


def to_noaa_area(area: u.Quantity) -> np.ndarray:
    """
    The area in μSH that NOAA's observers would report for a group.

    Parameters
    ----------
    area : `~astropy.units.Quantity`
        As this package measures it, which takes in fainter penumbra.
    """
    scale = _parameters()["area_scale"]
    ours = np.maximum(area.to_value(uSH), 0) + AREA_STEP
    return np.maximum(scale["factor"] * ours ** scale["power"] - AREA_STEP, 0)


def features_of(states: RegionStates, past: FlareRecord | None) -> Blocks:
    """
    Turn what is known of regions into the models' features.

    Parameters
    ----------
    states : `RegionStates`
    past : `~sunpy_features.sunspots.noaa.flares.FlareRecord` or `None`
        Timed by the flares' ends.
    """
    log_area = np.log(states.area + AREA_STEP)
    blocks = {
        "size": {"log_area": log_area, "longitude": states.lon},
        "growth": {"log_growth": log_area - np.log(states.earlier_area + AREA_STEP)},
        "mount_wilson": {
            part: np.where(states.hale_class == "", np.nan, np.char.find(states.hale_class, part) >= 0)
            for part in ("alpha", "gamma", "delta")
        },
        "mcintosh": {},
    }
    letters = states.mcintosh.astype("U3").view("U1").reshape(-1, 3)
    for place, (part, choices) in enumerate(_MCINTOSH_LETTERS.items()):
        for letter in choices:
            blocks["mcintosh"][f"{part}_{letter}"] = np.where(letters[:, 2] == "", np.nan, letters[:, place] == letter)
    if past is not None:
        blocks |= {name: _flare_features(states, past, hours) for name, hours in FLARE_MEMORIES.items()}
    return blocks


def _flare_features(states: RegionStates, past: FlareRecord, hours: int) -> dict[str, np.ndarray]:
    index, count = np.zeros((2, len(states.times)))
    for age in range(0, hours, _STEP_HOURS):
        window = states.numbers, states.times - (age + _STEP_HOURS) * _HOUR, states.times - age * _HOUR
        index += past.index(*window) * np.exp(-age / _INDEX_DECAY_HOURS)
        count += past.count("C", *window) * np.exp(-age / _COUNT_DECAY_HOURS)
    whole = states.times - hours * _HOUR, states.times
    return {
        "log_recent_index": np.log1p(index),
        "log_recent_count": np.log1p(count),
        # Past flares say more of a small region, of which little else is expected.
        "log_recent_count_times_log_area": np.log1p(count) * np.log(states.area + AREA_STEP),
        # A bright Sun lifts weak flares over the threshold, and some of a region's flares are listed with no region.
        "log_flares_elsewhere": np.log1p(past.count_anywhere("C", *whole) - past.count("C", states.numbers, *whole)),
    }


def is_known(block: dict[str, np.ndarray]) -> np.ndarray:
    """
    Whether each row has a block's features.

    Parameters
    ----------
    block : `dict`
        One of those from `features_of`.
    """
    return np.all(np.isfinite(list(block.values())), axis=0)


def predict(blocks: Blocks, models: list[dict[str, Any]] | None = None) -> dict[str, np.ndarray]:
    """
    Apply to each row the fullest model whose features it has.

    Parameters
    ----------
    blocks : `dict`
        From `features_of`.
    models : `list`, optional
        The fullest first. By default, the package's own.

    Returns
    -------
    `dict`
        ``flare_c``, ``flare_m`` and ``flare_x``.
    """
    known = {name: is_known(block) for name, block in blocks.items()}
    chances = np.full((len(known["size"]), len(FLARE_CLASSES)), np.nan)
    for model in models or _parameters()["models"]:
        if set(model["blocks"]) <= set(blocks):
            rows = np.isnan(chances[:, 0]) & np.all([known[name] for name in model["blocks"]], axis=0)
            features = {name: values[rows] for block in model["blocks"] for name, values in blocks[block].items()}
            log_odds = np.tile(model["bias"], (rows.sum(), 1))
            for name, coefficients in model["coefficients"].items():
                log_odds += np.outer(features[name], coefficients)
            chances[rows] = np.cumprod(expit(log_odds), axis=1)
    return {f"flare_{name.lower()}": column for name, column in zip(FLARE_CLASSES, chances.T, strict=True)}


@cache
def _parameters() -> dict[str, Any]:
    return json.loads(PARAMETER_FILE.read_text(encoding="utf-8"))

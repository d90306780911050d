"""
Weigh the measured spots, observers' habits and the network against each other, for the Mount Wilson class.

A class answers four questions, and each has two small logistic models. The first adds the measurements to what NOAA
usually says of such a layout. The second takes a weighted mean of that answer and the network's.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from sunpy_features.sunspots.mcintosh import IS_UNIPOLAR
from sunpy_features.sunspots.measure.groups import Groups
from sunpy_features.sunspots.methods.priors import prior_log_odds
from sunpy_features.sunspots.models import Features, load_model
from sunpy_features.sunspots.mount_wilson import LEVELS, class_probabilities, level_probabilities

__all__ = ["LAYOUT_WEIGHT", "combine_classes", "measured_features", "measured_log_odds", "network_log_odds"]

#: The share of a layout's log odds that is kept; the measurements tell the rest again. It is not fitted: the layout's
#: odds rest on thousands of real groups, and ten real regions and the simulator's plain groups would fit them away.
LAYOUT_WEIGHT = 0.5
_SUREST = 0.995  # neither the network nor a layout is believed beyond this
# A margin is a ratio that is 1 at its limit. It counts by its logarithm, between these.
_LEAST_MARGIN, _GREATEST_MARGIN = 0.2, 6
# Nearer the limb than this, spots hide each other and the line of sight misleads. What is seen of the polarities then
# counts in proportion to mu, and the answer falls back on what is usual for the layout.
_CLEAR_MU = 0.6
# Near disc centre, plage has dark specks that no observer counts; near the limb, a real pore is foreshortened and looks
# faint. So darkening is divided by a power of mu. It and the darkening that is as good as none were chosen by leaving
# out each development region in turn.
_MU_POWER, _LEAST_MU, _FAINT_PORE = 3, 0.3, 0.03
_OVERLOOKED = 1  # the most log odds that a layout gives to followers which the image doesn't show; a judgement
_SHORT_LINE = 5  # Mm of inversion line; even a plain bipole has about so much


def measured_features(groups: Groups, layouts: Features) -> dict[str, Features]:
    """
    The measurements that bear on each of the four questions.

    Parameters
    ----------
    groups : `~sunpy_features.sunspots.measure.groups.Groups`
    layouts : mapping
        From `~sunpy_features.sunspots.methods.priors.group_layouts`.
    """

    def margin(name: str) -> np.ndarray:
        ratios = np.array([getattr(each.margins, name) for each in groups.evidence])
        return _clarity(layouts) * np.log(np.minimum(ratios + _LEAST_MARGIN, _GREATEST_MARGIN))

    usually_bipolar = _log_odds(softmax(prior_log_odds("mcintosh", layouts), axis=1) @ ~IS_UNIPOLAR)
    second = np.array([each.second_polarity for each in groups.evidence])
    # A bipole's layout is weak evidence once its ends are clearly seen to have one polarity.
    belief = np.maximum(second / (second + _FAINT_PORE), 1 - _clarity(layouts))
    return {
        "bipolar": {
            "log_second_polarity": np.log(second / np.maximum(layouts["mu"], _LEAST_MU) ** _MU_POWER + _FAINT_PORE),
            "layout_log_odds": usually_bipolar - (1 - belief) * np.maximum(usually_bipolar - _OVERLOOKED, 0),
        },
        "mixed": {
            "mixed_spots": margin("mixed_spots"),
            # Spots that are plainly mixed settle the matter, but observers call many a large and tidy group γ too.
            "plainly_mixed": np.maximum(margin("mixed_spots"), 0),
            "log_inversion_line": np.log(groups.columns["pil_length"].to_value("Mm") + _SHORT_LINE),
            "layout_log_odds": prior_log_odds("gamma", layouts)[:, 0],
        },
        "irregular": {"irregular": margin("irregular"), "layout_log_odds": np.zeros(len(second))},
        "delta": {
            "delta_umbra": margin("delta"),
            "layout_log_odds": prior_log_odds("delta", layouts)[:, 0],
        },
    }


def measured_log_odds(features: dict[str, Features]) -> np.ndarray:
    """
    Answer the four questions without the network: a row for each group.

    Parameters
    ----------
    features : `dict`
        From `measured_features`.
    """
    measured = np.hstack([load_model(f"measured_{level}").log_odds(features[level]) for level in LEVELS])
    return measured + LAYOUT_WEIGHT * np.transpose([features[level]["layout_log_odds"] for level in LEVELS])


def network_log_odds(probabilities: np.ndarray, layouts: Features) -> np.ndarray:
    """
    The network's answers to the four questions: a row for each group.

    Parameters
    ----------
    probabilities : `numpy.ndarray`
        Its probability of each `~sunpy_features.HaleClass`.
    layouts : mapping
        As for `measured_features`.
    """
    return _clarity(layouts)[:, None] * _log_odds(level_probabilities(probabilities))


def combine_classes(groups: Groups, layouts: Features, network: np.ndarray) -> np.ndarray:
    """
    The probability of each `~sunpy_features.HaleClass`: a row for each group.

    Parameters
    ----------
    groups, layouts
        As for `measured_features`.
    network : `numpy.ndarray`
        The network's own probabilities.
    """
    measured, seen = measured_log_odds(measured_features(groups, layouts)), network_log_odds(network, layouts)
    corrections = [
        load_model(f"combined_{level}").log_odds({"network_less_measured": difference})
        for level, difference in zip(LEVELS, (seen - measured).T, strict=True)
    ]
    return class_probabilities(expit(measured + np.hstack(corrections)))


def _clarity(layouts: Features) -> np.ndarray:
    return np.minimum(layouts["mu"] / _CLEAR_MU, 1)


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, 1 - _SUREST, _SUREST))

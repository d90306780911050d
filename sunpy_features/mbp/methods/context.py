"""
Scoring each feature by the network's probability, its surroundings and its height.

The network gives the odds that a feature is magnetic. One cut on these can't serve everywhere. In sharp quiet Sun it is
sure of many faint points that the paper's masks leave out, so there a feature must also stand high over its lane. In
plage and in soft frames the lanes are filled in, and height says little.
"""

import numpy as np
from scipy import special

from sunpy_features.core.footprints import Footprints
from sunpy_features.mbp.outlines import CLEAR_SCORE, brightest, half_height_features, lane_level
from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.prepare.resampling import CELL_KM, cell_means, smooth

__all__ = ["scored_features"]

SURROUNDINGS_KM = 2500  # two granules
SHARP_KM, SOFT_KM = 140, 180  # resolutions: a 1 m telescope's in fair seeing, and a perfect 0.5 m telescope's
# The mean probability nearby in quiet Sun, network and plage, and what is added to the log odds at each. The first
# keeps the counts of a frame that is blurred, and the last puts 90% of the marked pixels in plage on field. The model
# card names the scenes behind these.
MEAN_PROBABILITIES = (0.02, 0.035, 0.07)
LOG_ODDS = (0.5, 0.5, 0.0)
HEIGHT_SHARES = (1.0, 0.0, 0.0)  # how far a feature's height counts at each, in a sharp frame
# Where it counts in full: the weights of the log odds and of the height's logarithm. Their ratio is set on the GST
# frames' labels, and their size lets a threshold of 0.1 reach most points that the network takes to be magnetic.
ODDS_WEIGHT, HEIGHT_WEIGHT = 0.4, 2.6
# The height over its lane, in standard deviations of the granulation, from which a point loses nothing. It gives the
# best match to the GST frames' labels, and falls as this power of the resolution to keep their counts under a blur.
FULL_HEIGHT, GST_KM, BLUR_POWER = 6.5, 95, 2.2
LEAST_HEIGHT = 0.05  # of the full one
SUREST = 1e-6  # A probability is held this far from 0 and 1, where float32 runs out.


def scored_features(
    probability: np.ndarray, photosphere: Photosphere, resolution_km: float, threshold: float, draws_outlines: bool
) -> tuple[Footprints, np.ndarray]:
    """
    Outline the features that the network has marked, and keep those that score well enough.

    Parameters
    ----------
    probability : `numpy.ndarray`
        The network's, for each pixel. It is weighed by its surroundings in place.
    photosphere : `~sunpy_features.mbp.prepare.photosphere.Photosphere`
        The frame.
    resolution_km : float
        Its effective resolution, at the scale of the search.
    threshold : float
        The least score of a feature.
    draws_outlines : bool
        Whether the network has learnt a user's masks. Its probability then gives both outlines and scores.

    Returns
    -------
    features : `~sunpy_features.core.footprints.Footprints`
    scores : `numpy.ndarray`
        One for each of their pixels. A feature's score is its highest.
    """
    if draws_outlines:
        features = half_height_features(None, probability, photosphere.km_per_pixel, threshold)
        return features, features.values(probability)
    image, searched = photosphere.pixels
    known = cell_means(searched, photosphere.cell) > 0.5
    nearby = smooth(cell_means(probability, photosphere.cell), known, SURROUNDINGS_KM / CELL_KM)
    for rows, factor in photosphere.strips(np.exp(np.interp(nearby, MEAN_PROBABILITIES, LOG_ODDS))):
        factor *= probability[rows]
        probability[rows] = factor / (factor + (1 - probability[rows]))

    # Height never lifts a faint feature to a clear one's score, so those are outlined only if they are asked for.
    least = CLEAR_SCORE if threshold >= CLEAR_SCORE else 0
    features = half_height_features(image, probability, photosphere.km_per_pixel, least)
    peaks = features.pixels[brightest(features, features.values(image))]
    heights = image.ravel()[peaks] - lane_level(image, peaks, np.array(photosphere.km_per_pixel))
    full_height = FULL_HEIGHT * min(1, GST_KM / resolution_km) ** BLUR_POWER
    sharpness = np.interp(resolution_km, (SHARP_KM, SOFT_KM), (1, 0))
    shares = np.interp(photosphere.sample(nearby, *divmod(peaks, image.shape[1])), MEAN_PROBABILITIES, HEIGHT_SHARES)
    scores = _weigh_by_height(
        features.values(probability), (heights / full_height)[features.owner], sharpness * shares[features.owner]
    )
    kept = features.reduce(np.maximum, scores) >= threshold
    return features.take(kept), scores[kept[features.owner]]


def _weigh_by_height(probability: np.ndarray, height: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Lower the odds of what falls short of the full height, which is 1 here, by as much as height counts."""
    log_odds = special.logit(probability.astype(float).clip(SUREST, 1 - SUREST))
    weighed = ODDS_WEIGHT * log_odds + HEIGHT_WEIGHT * np.log(height.clip(LEAST_HEIGHT, 1))
    return special.expit(log_odds + share * (weighed - log_odds)).astype(np.float32)

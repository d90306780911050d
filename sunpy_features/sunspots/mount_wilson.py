"""
The Mount Wilson classes and their definition, which the rules and the simulator both apply.

The definition is in words. The limits here put numbers to them. Areas are in millionths of the hemisphere.

References
----------
He et al. (2021), "Research on Mount Wilson Magnetic Classification Based on Deep Learning", section 2,
doi:10.1155/2021/5529383.
"""

import enum

import numpy as np

from sunpy_features.core.geometry import sphere

__all__ = [
    "DELTA_DEGREES",
    "LEVELS",
    "HaleClass",
    "choose_class",
    "class_of",
    "class_probabilities",
    "dividing_line",
    "level_probabilities",
    "misplaced_area",
    "mixing_margins",
]

#: The umbrae of a δ spot are less than this far apart, by the definition.
DELTA_DEGREES = 2
#: The four questions that a class answers; see `class_of`.
LEVELS = "bipolar", "mixed", "irregular", "delta"
# Each pair is a least area and a least share of the group, on the wrong side of its best dividing line.
# They were tuned against NOAA's classes of the odd-numbered regions of October 2014.
_MIXED_AREA, _MIXED_SHARE = 2.0, 0.008
_IRREGULAR_AREA, _IRREGULAR_SHARE = 20.0, 0.3
# The dividing lines that are tried, five degrees apart.
_DIRECTIONS = sphere.to_vectors(np.arange(0, 180, 5), np.zeros(36))[:, :2]
_DIGITS = 9  # sums of areas that differ only beyond these are equal
_OUTSIDE = 0.02  # radians; about a degree


class HaleClass(enum.StrEnum):
    """
    A Mount Wilson (Hale) magnetic class. Each equals its name as a string.

    Examples
    --------
    >>> from sunpy_features import HaleClass
    >>> HaleClass("beta-gamma-delta").symbol
    'βγδ'
    """

    #: Unipolar.
    ALPHA = "alpha"
    #: Bipolar, with a simple and distinct division.
    BETA = "beta"
    #: Polarities too irregular to call bipolar.
    GAMMA = "gamma"
    #: Bipolar, but no single line divides the polarities.
    BETA_GAMMA = "beta-gamma"
    #: Umbrae of opposite polarity in one penumbra, less than 2° apart. Always reported with the class of its group.
    DELTA = "delta"
    #: Beta, with a delta spot.
    BETA_DELTA = "beta-delta"
    #: Gamma, with a delta spot.
    GAMMA_DELTA = "gamma-delta"
    #: Beta-gamma, with a delta spot.
    BETA_GAMMA_DELTA = "beta-gamma-delta"

    @property
    def symbol(self) -> str:
        """The class in Greek letters."""
        return "".join({"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ"}[part] for part in self.split("-"))


def misplaced_area(vectors: np.ndarray, signed_area: np.ndarray) -> float:
    """
    The least area on the wrong side of any great circle drawn between the polarities.

    Parameters
    ----------
    vectors : `numpy.ndarray`
        The places of spots or of pixels, as unit vectors.
    signed_area : `numpy.ndarray`
        Their areas, negative where their polarity is.
    """
    behind = _sweep(vectors, signed_area)[2]
    return abs(round(float(_misplaced(signed_area, np.array([behind.min(), behind.max()])).min()), _DIGITS))


def dividing_line(vectors: np.ndarray, signed_area: np.ndarray) -> np.ndarray:
    """
    The great circle that leaves `misplaced_area` on the wrong side. Of several, the one that passes no spot closely.

    Parameters
    ----------
    vectors, signed_area : `numpy.ndarray`
        As for `misplaced_area`; at least one.

    Returns
    -------
    `numpy.ndarray`
        The circle's pole, as a unit vector on the positive side.
    """
    directions, places, behind = _sweep(vectors, signed_area)
    misplaced = _misplaced(signed_area, behind)
    # A line that leaves every spot on one side passes a little outside them, and is the last choice.
    edges = np.pad(np.sort(places, axis=1), ((0, 0), (1, 1)), mode="edge")
    clearance = np.where(misplaced.round(_DIGITS) == misplaced.min().round(_DIGITS), np.diff(edges), -1)
    flipped, direction, step = np.unravel_index(np.argmax(clearance), misplaced.shape)
    edges[:, [0, -1]] += [-_OUTSIDE, _OUTSIDE]
    middle = edges[direction, step : step + 2].mean()
    pole = sphere.normalise(directions[direction] - middle * sphere.normalise(vectors.sum(axis=0)))
    return -pole if flipped else pole


def _sweep(vectors: np.ndarray, signed_area: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """
    Sweep a great circle over the points in each direction.

    Returns the directions; the points' places along each; and the signed area that lies behind the line after it has
    passed 0, 1, ... points.
    """
    center = sphere.normalise(vectors.sum(axis=0))
    directions = _DIRECTIONS @ np.stack(sphere.tangent_axes(center))
    places = directions @ vectors.T / (vectors @ center)  # gnomonic, in which great circles are straight
    behind = np.zeros((len(directions), len(vectors) + 1))
    np.cumsum(signed_area[np.argsort(places, axis=1)], axis=1, out=behind[:, 1:])
    return directions, places, behind


def _misplaced(signed_area: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """The area on the wrong side of lines, first with the positive side ahead and then with it behind."""
    positive, negative = signed_area[signed_area > 0].sum(), -signed_area[signed_area < 0].sum()
    return np.array([negative + behind, positive - behind])


def mixing_margins(misplaced: float, area: float) -> tuple[float, float]:
    """
    How far a group is past the limits of mixed (βγ) and of irregular (γ) polarities, as ratios that are 1 at each.

    Parameters
    ----------
    misplaced, area : `float`
        The group's `misplaced_area` and its whole area.
    """
    return misplaced / max(_MIXED_AREA, _MIXED_SHARE * area), misplaced / max(_IRREGULAR_AREA, _IRREGULAR_SHARE * area)


def class_of(*, bipolar: bool, mixed: bool, irregular: bool, delta: bool) -> HaleClass:
    """
    Name a group's class. A δ spot has both polarities, so one that stands alone is βδ.

    Parameters
    ----------
    bipolar : `bool`
        It has spots of both polarities.
    mixed, irregular : `bool`
        No single line divides them; they are too mixed to call bipolar.
    delta : `bool`
        Umbrae of both polarities share a penumbra, less than `DELTA_DEGREES` apart.
    """
    if not (bipolar or delta):
        return HaleClass.ALPHA
    name = "gamma" if irregular else "beta-gamma" if mixed else "beta"
    return HaleClass(f"{name}-delta" if delta else name)


def class_probabilities(levels: np.ndarray) -> np.ndarray:
    """
    The probability of each class, from the answers to the four questions of `class_of`.

    Parameters
    ----------
    levels : `numpy.ndarray`
        A row for each group, as `level_probabilities` gives them.

    Returns
    -------
    `numpy.ndarray`
        A row for each group, and a column for each `HaleClass`. δ alone has probability 0.
    """
    bipolar, mixed, irregular, delta = levels.T
    probabilities = {"alpha": 1 - bipolar, "delta": np.zeros_like(bipolar)}
    for name, share in {"beta": 1 - mixed, "beta-gamma": mixed * (1 - irregular), "gamma": mixed * irregular}.items():
        probabilities[name] = bipolar * share * (1 - delta)
        probabilities[f"{name}-delta"] = bipolar * share * delta
    return np.stack([probabilities[each] for each in HaleClass], axis=-1)


def level_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """
    Take the classes' probabilities apart into the four questions of `class_of`.

    Parameters
    ----------
    probabilities : `numpy.ndarray`
        A row for each group, and a column for each `HaleClass`.

    Returns
    -------
    `numpy.ndarray`
        A row for each group: the probability that it is bipolar; if bipolar, that it is mixed; if mixed, that it is
        irregular; and if bipolar, that it has a δ spot.
    """
    bipolar = np.array([each != HaleClass.ALPHA for each in HaleClass])
    mixed = np.array(["gamma" in each for each in HaleClass])
    irregular = np.array([each.startswith("gamma") for each in HaleClass])
    delta = np.array(["delta" in each for each in HaleClass])
    answers = probabilities @ np.stack([bipolar, mixed, irregular, delta], axis=-1)
    conditions = probabilities @ np.stack([np.ones_like(bipolar), bipolar, mixed, bipolar], axis=-1)
    return np.divide(answers, conditions, out=np.zeros(answers.shape), where=conditions > 0)


def choose_class(probabilities: np.ndarray) -> np.ndarray:
    """
    Choose each group's class level by level: whether it is bipolar, and then whether it is γ and whether δ.

    The single most probable class would be a poor choice. The bipolar classes share their probability, so α could
    win although the group is very likely bipolar.

    Parameters
    ----------
    probabilities : `numpy.ndarray`
        A row for each group, and a column for each `HaleClass`.

    Returns
    -------
    `numpy.ndarray`
        The classes' names.
    """
    names = [
        class_of(bipolar=bipolar, mixed=mixed, irregular=mixed and irregular, delta=bipolar and delta)
        for bipolar, mixed, irregular, delta in level_probabilities(probabilities) > 0.5
    ]
    return np.array(names, dtype="U16")

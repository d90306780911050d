"""
The McIntosh classes and their definition.

A class has three letters, Zpc: the modified Zurich class, the penumbra of the largest spot, and the compactness of
the group's interior. Only 60 combinations can occur.

References
----------
McIntosh (1990), "The classification of sunspot groups", Solar Physics 125, 251, doi:10.1007/BF00158405, as given by
the Solar Influences Data Analysis Center, https://sidc.be/educational/classification.php.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

__all__ = [
    "IS_UNIPOLAR",
    "LENGTH_LIMITS",
    "LETTER_MATRIX",
    "MCINTOSH_CLASSES",
    "MCINTOSH_PROBABILITY_COLUMNS",
    "choose_mcintosh",
    "explain_mcintosh",
    "mcintosh_columns",
]

_ZURICH = {
    "A": "unipolar, with no penumbra",
    "B": "bipolar, with no penumbra",
    "C": "bipolar, with penumbra at one end",
    "D": "bipolar, with penumbra at both ends, and up to 10° long",
    "E": "bipolar, with penumbra at both ends, and 10° to 15° long",
    "F": "bipolar, with penumbra at both ends, and more than 15° long",
    "H": "unipolar, with penumbra",
}
_PENUMBRA = {
    "x": "its largest spot is a pore",
    "r": "its largest spot has a rudimentary penumbra",
    "s": "its largest spot is symmetric, and up to 2.5° across",
    "a": "its largest spot is asymmetric, and up to 2.5° across",
    "h": "its largest spot is symmetric, and more than 2.5° across",
    "k": "its largest spot is asymmetric, and more than 2.5° across",
}
_COMPACTNESS = {
    "x": "it has no interior",
    "o": "few spots or none lie between its ends",
    "i": "many spots lie between its ends",
    "c": "spots with penumbra fill the space between its ends",
}
_PARTS = _ZURICH, _PENUMBRA, _COMPACTNESS


def _is_valid(zurich: str, penumbra: str, compactness: str) -> bool:
    if (zurich in "AB") != (penumbra == "x") or (zurich in "AH") != (compactness == "x"):
        return False
    return compactness != "c" or (zurich in "DEF" and penumbra != "r")


#: The 60 valid classes, such as ``"Fkc"``, in the order in which probabilities are given.
MCINTOSH_CLASSES = tuple(z + p + c for z in _ZURICH for p in _PENUMBRA for c in _COMPACTNESS if _is_valid(z, p, c))
#: Whether each class is unipolar, as the Mount Wilson class α is.
IS_UNIPOLAR = np.array([name[0] in "AH" for name in MCINTOSH_CLASSES])
#: The least and the greatest length in degrees, for the Zurich classes that only length tells apart.
LENGTH_LIMITS = {"D": (0, 10), "E": (10, 15), "F": (15, np.inf)}
#: A row for each class and a column for each of the 17 letters (7 of Z, 6 of p, 4 of c): 1 where the class has it.
LETTER_MATRIX = np.array(
    [[name[place] == letter for place, part in enumerate(_PARTS) for letter in part] for name in MCINTOSH_CLASSES],
    dtype=float,
)
#: The columns that hold the probability of each of the reported class's three letters.
MCINTOSH_PROBABILITY_COLUMNS = "p_mcintosh_z", "p_mcintosh_p", "p_mcintosh_c"


def choose_mcintosh(probabilities: np.ndarray, unipolar: np.ndarray | None = None) -> np.ndarray:
    """
    Choose for each group the valid class that is expected to have the most letters right.

    Parameters
    ----------
    probabilities : `numpy.ndarray`
        A row for each group, and a column for each of `MCINTOSH_CLASSES`.
    unipolar : `numpy.ndarray`, optional
        Whether each group's Mount Wilson class is α. The choice then agrees with it.

    Returns
    -------
    `numpy.ndarray`
        Indices into `MCINTOSH_CLASSES`.
    """
    letters_right = probabilities @ LETTER_MATRIX @ LETTER_MATRIX.T
    if unipolar is not None:
        letters_right[unipolar[:, None] != IS_UNIPOLAR] = -1
    return letters_right.argmax(axis=1)


def mcintosh_columns(probabilities: np.ndarray, hale_class: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """
    A catalogue's columns: ``mcintosh``, and the probability of each of its letters.

    Parameters
    ----------
    probabilities : `numpy.ndarray`
        A row for each group, and a column for each of `MCINTOSH_CLASSES`.
    hale_class : `numpy.ndarray`, optional
        The groups' Mount Wilson classes. An α group is then A or H, and no other is.
    """
    chosen = choose_mcintosh(probabilities, None if hale_class is None else hale_class == "alpha")
    of_letters = (probabilities @ LETTER_MATRIX)[LETTER_MATRIX[chosen] > 0].reshape(-1, 3)
    names = np.array(MCINTOSH_CLASSES)[chosen]
    return {"mcintosh": names, **dict(zip(MCINTOSH_PROBABILITY_COLUMNS, of_letters.T, strict=True))}


def explain_mcintosh(row: Mapping[str, Any]) -> str:
    """
    Say what a group's McIntosh class rests on, and how sure each letter is.

    Parameters
    ----------
    row : mapping
        One group's values of `mcintosh_columns`, and its ``length``, ``area`` and ``spot_count``.
    """
    name, count = str(row["mcintosh"]), row["spot_count"]
    zurich, penumbra, compactness = (
        f"{part[letter]} ({letter}, probability {row[column]:.2f})"
        for part, letter, column in zip(_PARTS, name, MCINTOSH_PROBABILITY_COLUMNS, strict=True)
    )
    spots = "one spot" if count == 1 else f"{count} spots"
    length = round(float(row["length"].to_value("deg")), 1)
    text = (
        f"{name}: with {spots} of {row['area'].value:.0f} μSH and a length of {length}°, "
        f"observers would most likely call it {zurich}; {penumbra}; and {compactness}."
    )
    least, greatest = LENGTH_LIMITS.get(name[0], (0, np.inf))
    if least <= length <= greatest:
        return text
    return (
        f"{text} That length is outside the limits of {name[0]}: the letter follows NOAA's reports of such layouts, "
        f"whose lengths are rough, and often {'take in' if length < least else 'leave out'} the outermost pores."
    )

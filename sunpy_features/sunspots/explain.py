"""Say in words why a group has its classes."""

from typing import Any

import astropy.units as u
import numpy as np

from sunpy_features.core.flags import Flag
from sunpy_features.sunspots.mcintosh import explain_mcintosh
from sunpy_features.sunspots.mount_wilson import HaleClass

__all__ = ["explain_group"]


def explain_group(group: Any, method: str) -> str:
    """
    Give the reasons for each class that a group has.

    Parameters
    ----------
    group : `~sunpy_features.SunspotGroup`
    method : `str`
        The method that classified it.
    """
    sentences = []
    if hasattr(group, "hale_class"):
        sentences.append(_mount_wilson(group, method))
        if "field" in group.spots.colnames and np.any(group.spots["field"] * group.spots["polarity"] < 0):
            sentences.append("A polarity that the slanting view reverses, on a spot's limb side, has been put right.")
    if hasattr(group, "mcintosh"):
        sentences.append(explain_mcintosh({name: getattr(group, name) for name in group._collection.columns}))
    if Flag.NEAR_LIMB in group.flags:
        sentences.append("It is near the limb, where shapes and polarities are uncertain.")
    return " ".join(sentences)


def _mount_wilson(group: Any, method: str) -> str:
    measured, reported = group.measured_class, group.hale_class
    text = f"{measured.symbol}: {_evidence(group)}."
    if reported == measured:
        return text
    odds = group.probabilities
    return (
        f"Reported as {reported.symbol} (probability {odds[reported]:.2f}, against {odds[measured]:.2f}) "
        f"by method={method!r}, although the measured spots alone give {text}"
    )


def _evidence(group: Any) -> str:
    count, measured = group.spot_count, group.measured_class
    if measured == HaleClass.ALPHA:
        sign = "positive" if np.sum(group.spots["polarity"] * group.spots["area"]) > 0 else "negative"
        if group.minority_area > 0:
            return f"its spots are {sign}, but for a pore too faint to count"
        return f"its one spot is {sign}" if count == 1 else f"all its {count} spots are {sign}"
    division = "one line divides them"
    if "gamma" in measured:
        spots, field = (f"{area.value:.0f} μSH" for area in (group.misplaced_area, group.misplaced_field))
        division = (
            f"no line divides them: the best leaves {spots} of spots and {field} of strong field on the wrong side"
        )
        if group.misplaced_area.value < 1:
            division = f"no line divides them in the strong field: the best leaves {field} of that on the wrong side"
        if "beta" not in measured:
            division += ", too irregular to call bipolar"
    evidence = f"its {count} spots have both polarities, and {division}"
    if "delta" in measured:
        gap = group.delta_pairs["separation"].min().to_value(u.deg)
        apart = f"lie {gap:.1f}° apart" if round(gap, 1) else "touch"
        evidence += f"; umbrae of opposite polarity {apart} in one penumbra"
    return evidence

"""The Mount Wilson classes."""

import enum

__all__ = ["HaleClass"]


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

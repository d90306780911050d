"""The package's own errors and warnings."""

__all__ = ["InputError", "SunpyFeaturesWarning"]


class InputError(ValueError):
    """An input for which no right answer exists. The message names the cause and the remedy."""


class SunpyFeaturesWarning(UserWarning):
    """The base of every warning that this package gives."""

"""The reasons to doubt a result."""

import enum
from typing import Any

from sunpy_features.core.errors import InputError

__all__ = ["Flag"]


class Flag(enum.IntFlag):
    """
    Why a feature's measurements may be wrong.

    A region's ``flags`` is one of these, and a catalogue's is an array of their integer values, from
    which its ``flagged`` method makes masks.

    Examples
    --------
    >>> from sunpy_features import Flag
    >>> flags = Flag.NEAR_LIMB | Flag.FRAME_EDGE
    >>> Flag.NEAR_LIMB in flags, "missing_pixels" in flags
    (True, False)
    >>> print(flags)
    near_limb,frame_edge
    """

    # The values are stored in users' files: add to them, but never renumber.
    #: More than 70° from disc centre, or 60° for a bright point.
    NEAR_LIMB = 1
    #: Cut by the edge of the frame.
    FRAME_EDGE = 2
    #: Touches pixels that are missing.
    MISSING_PIXELS = 4
    #: The magnetogram is clipped here, so fluxes are lower limits.
    SATURATED_FIELD = 8
    #: The input had no pointing, date or time of day: sizes are real, but the position or its time is not.
    NOMINAL_POSITION = 16
    #: The class is not the one that the measured spots give by the definition; see ``explain()``.
    CLASS_DISPUTED = 32
    #: The input is an 8-bit picture, or its pixels may not be what they were taken for: see :doc:`/inputs`.
    UNCALIBRATED = 64
    #: The pixels are too coarse to show pores or to separate umbrae, or the image is too soft to count bright points.
    LOW_RESOLUTION = 128
    #: Part of the disc is eclipsed, or HMI's ``QUALITY`` warns of an eclipse, lost stabilisation or poor data.
    POOR_QUALITY = 256
    #: The granules or the limb contradict the header's pixel scale, so sizes may be wrong; ``meta`` says more.
    DOUBTFUL_SCALE = 512
    #: The magnetogram may lie some arcseconds off the continuum, and the spots can't settle it.
    DOUBTFUL_REGISTRATION = 1024

    @classmethod
    def _missing_(cls, value: object) -> Flag:
        if not isinstance(value, str):
            return super()._missing_(value)
        if value.upper() not in cls.__members__:
            raise InputError(f"There is no flag {value!r}. Choose from {', '.join(map(str, cls))}.")
        return cls[value.upper()]

    def __contains__(self, other: Any) -> bool:
        return super().__contains__(Flag(other))

    def __str__(self) -> str:
        return ",".join(str(flag.name).lower() for flag in self)

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

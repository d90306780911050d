"""
Turn pieces of the chart into the network's inputs.

Every set of weights was trained on these layers, so a change to any constant here needs new weights.

References
----------
He et al. (2021), doi:10.1155/2021/5529383, whose composite image the layers follow.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from sunpy_features.sunspots.methods.chart import STEP, STRONGEST

__all__ = ["ZOOMS", "Views", "join", "make_views", "zoom_for"]

ZOOMS = (4, 2, 1)  # as published, for small, medium and large groups; 4 is the chart's own scale
# The longest side of a box at the first two zooms, in crops, which leaves room to see whether the group goes on.
_LONGEST_BOXES = (0.625, 1.85)
_SURE_GAUSS = 50  # well above the noise of HMI and MDI
# The darkness at which a pixel begins to count as spot or as umbra, and how much more makes it count fully.
_SPOT_RAMP, _UMBRA_RAMP = (0.03, 0.12), (0.28, 0.15)
# The darkness layer is a straight line plus a curve that stretches the faint pores.
_DARKNESS_SLOPE, _PORE_STRETCH, _PORE_HEIGHT = 1.5, 8, 0.5
_UMBRA_VOTE = 4  # an umbra's weight against a spot's, in choosing which polarity is to be positive
_TIE_BREAK = 1e-6


def _ramp(darkness: torch.Tensor, start: float, width: float) -> torch.Tensor:
    return ((darkness - start) / width).clamp_(0, 1)


class Views(NamedTuple):
    """
    The network's inputs, and how they lie on the chart.

    A point of an input, counted from its centre, is at ``centres + scale * point`` on the chart. ``scale`` is negative
    along a mirrored axis.
    """

    layers: torch.Tensor
    centres: torch.Tensor
    scale: torch.Tensor

    @property
    def size(self) -> torch.Tensor:
        """An input's width and height."""
        return torch.tensor(self.layers.shape[:1:-1])

    def to_chart(self, boxes: torch.Tensor) -> torch.Tensor:
        """Carry (view, box, 4) boxes from the inputs to the chart."""
        corners = boxes.unflatten(-1, (2, 2)) - self.size / 2
        return (self.centres[:, None, None] + self.scale[:, None, None] * corners).sort(-2).values.flatten(-2)

    def from_chart(self, boxes: torch.Tensor) -> torch.Tensor:
        """The inverse of `to_chart`."""
        corners = (boxes.unflatten(-1, (2, 2)) - self.centres[:, None, None]) / self.scale[:, None, None]
        return (corners + self.size / 2).sort(-2).values.flatten(-2)


def join(parts: list[Views]) -> Views:
    """Make one batch of the several in ``parts``."""
    return Views(*map(torch.cat, zip(*parts, strict=True)))


def _maximum(image: torch.Tensor, shrink: int) -> torch.Tensor:
    """Max pooling, by strided slices, which is several times faster than torch's on a single layer."""
    while shrink > 1:
        image = torch.maximum(image[..., ::2, :], image[..., 1::2, :])
        image, shrink = torch.maximum(image[..., ::2], image[..., 1::2]), shrink // 2
    return image


def make_views(images: torch.Tensor, centres: torch.Tensor, zoom: int, observer_lat: torch.Tensor) -> Views:
    """
    Turn pieces of charts into inputs.

    The layers are the composite image's without its hard thresholds: darkness, positive and negative spots, and signed
    umbrae. The others are the field, the direction to the limb, and the zoom. Each view is mirrored and reversed so
    that its spots are mostly north, west and positive, which makes the network exactly blind to all three.

    Parameters
    ----------
    images : `torch.Tensor`
        (view, 2, y, x) pieces.
    centres : `torch.Tensor`
        (view, 2): the x and y of their centres on the chart.
    zoom : `int`
        One of `ZOOMS`.
    observer_lat : `torch.Tensor`
        The observer's latitude in degrees, for each view or for all.
    """
    shrink = ZOOMS[0] // zoom
    darkness, field = images.unbind(1)
    polarity = (field / _SURE_GAUSS).clamp_(-1, 1)
    spots = _ramp(darkness, *_SPOT_RAMP).mul_(polarity)
    umbrae = _ramp(darkness, *_UMBRA_RAMP).mul_(polarity)
    # Spots are downsized by their maximum, so that a pore is as plain on the whole disc as in a close-up.
    positive, negative = _maximum(spots, shrink).clamp(min=0), _maximum(-spots, shrink).clamp_(min=0)
    if shrink > 1:
        darkness, field, umbrae = (F.avg_pool2d(layer, shrink) for layer in (darkness, field, umbrae))
    darkness = (darkness * _PORE_STRETCH).tanh() * _PORE_HEIGHT + darkness * _DARKNESS_SLOPE

    height, width = darkness.shape[1:]
    x, y = ((torch.arange(size) - (size - 1) / 2) * shrink for size in (width, height))
    west = ((centres[:, :1] + x) * STEP).deg2rad().sin()[:, None, :].expand_as(field)
    north = ((centres[:, 1:] + y) * STEP - observer_lat[:, None]).deg2rad().sin()[:, :, None].expand_as(field)
    weight = positive + negative + _TIE_BREAK
    balance = [weight * west, weight * north, positive - negative + _UMBRA_VOTE * umbrae + _TIE_BREAK * field]
    signs = torch.where(torch.stack([part.sum((1, 2)) for part in balance], dim=1) < 0, -1.0, 1.0)
    mirror_x, mirror_y, sign = signs.T[..., None, None]
    own, other = torch.where(sign > 0, positive, negative), torch.where(sign > 0, negative, positive)
    scalars = [west * mirror_x, north * mirror_y, torch.full_like(field, np.log2(zoom) - 1)]
    layers = torch.stack([darkness, own, other, umbrae * sign, field * sign / STRONGEST, *scalars], dim=1)
    for axis, mirrored in ((3, signs[:, 0] < 0), (2, signs[:, 1] < 0)):
        layers[mirrored] = layers[mirrored].flip(axis)
    return Views(layers, centres, signs[:, :2] * shrink)


def zoom_for(boxes: np.ndarray, side: int) -> np.ndarray:
    """
    The greatest zoom at which each box fits in a crop.

    Parameters
    ----------
    boxes : `numpy.ndarray`
        (n, 4) on the chart.
    side : `int`
        A crop's side in pixels.
    """
    longest = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return np.select([longest <= limit * side for limit in _LONGEST_BOXES], ZOOMS[:2], ZOOMS[2])

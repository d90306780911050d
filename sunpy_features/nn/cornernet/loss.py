"""
CornerNet-Saccade's targets and losses.

References
----------
He et al. (2021), doi:10.1155/2021/5529383, and Law et al. (2019) as given by them.
"""

from typing import NamedTuple

import torch
from torch.nn import functional as F

from sunpy_features.nn.cornernet.boxes import SIZE_LIMITS, box_area, decode, gather, overlap
from sunpy_features.nn.cornernet.model import STRIDE, CornerNetSaccade, Prediction

#: The class of an object that teaches only where objects are.
UNNAMED = -1
_PULL_WEIGHT = _PUSH_WEIGHT = 0.1  # as published
# The rest are choices, made on simulated discs.
_OBJECTNESS_WEIGHT, _CLASS_WEIGHT = 2.0, 3.0
# The width of a target's bump in cells: for attention, and for a corner, where it grows with the box's shorter side.
_ATTENTION_WIDTH, _CORNER_WIDTH, _CORNER_GROWTH = 0.8, 0.4, 0.1
_OFFSET_KNEE = 0.3  # cells, where the offset's loss turns from square to linear
_NEVER = -20.0  # log odds that cost nothing where there is no corner
_FORGIVEN = 0.99  # a target that is just under 1 is neither wanted nor penalised
# A box that touches no object costs this much of a missed one. It sets the balance of recall and precision at a score
# of 0.5, and was chosen on the odd-numbered regions of October 2014.
_FALSE_ALARM_COST = 0.4
_JITTER = 0.05  # of a true box's edges, in sides
_OWN_CORNERS, _OWN_BOXES = 6, 8
_RANDOM_BOXES, _RANDOM_SIDE, _RANDOM_RANGE = 2, 8, 16  # their number, and their least side and its range in pixels
# A box's target rises from 0 to 1 between these intersections over union. Its class is taught above the last.
_POOR_FIT, _GOOD_FIT, _NAMED_FIT = 0.4, 0.75, 0.65


class Targets(NamedTuple):
    """
    The objects in a batch, padded with empty boxes to one number an image.

    ``boxes`` are clipped to the image, and ``whole`` is False where an object is cut. ``classes`` are indices, or
    `UNNAMED` for all of an image's objects. ``decoys`` are boxes around things that look like objects and are not.
    """

    boxes: torch.Tensor
    classes: torch.Tensor
    whole: torch.Tensor
    decoys: torch.Tensor | None = None


def corner_focal_loss(logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """CornerNet's variant of the focal loss, which forgives a miss near a true corner. The target is 1 on one."""
    hit = target == 1
    probability = logits.sigmoid()
    found = (1 - probability).square() * F.logsigmoid(logits)
    false = (1 - target).square().square() * probability.square() * F.logsigmoid(-logits)
    return -torch.where(hit, found, false).sum() / hit.sum().clamp(min=1)


def pull_push(first: torch.Tensor, second: torch.Tensor, real: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The losses that bring the embeddings of an object's corners together, and those of different objects apart."""
    mean = (first + second) / 2
    pull = (((first - mean).square() + (second - mean).square()) * real).sum() / real.sum().clamp(min=1)
    pairs = real[:, :, None] & real[:, None] & ~torch.eye(real.shape[1], dtype=torch.bool, device=real.device)
    push = ((1 - (mean[:, :, None] - mean[:, None]).abs()).relu() * pairs).sum() / pairs.sum().clamp(min=1)
    return pull, push


def _cells(points: torch.Tensor, maps: torch.Tensor) -> torch.Tensor:
    return torch.minimum(points.floor().clamp(min=0), points.new_tensor([maps.shape[3], maps.shape[2]]) - 1)


def _bumps(cells: torch.Tensor, sigma: torch.Tensor, height: torch.Tensor, maps: torch.Tensor) -> torch.Tensor:
    """A Gaussian on each cell, as (batch, object, y, x)."""
    x, y = (
        (-0.5 * ((torch.arange(size, device=cells.device) - cells[..., axis, None]) / sigma[..., None]) ** 2)
        .clamp(min=-20)  # denormal numbers are very slow
        .exp()
        for axis, size in enumerate([maps.shape[3], maps.shape[2]])
    )
    return (y * height[..., None])[..., None] * x[..., None, :]


def _with_decoys(targets: Targets) -> torch.Tensor:
    return targets.boxes if targets.decoys is None else torch.cat([targets.boxes, targets.decoys], dim=1)


def _map_losses(prediction: Prediction, targets: Targets) -> torch.Tensor:
    # The maps may mark a decoy at no cost, so that they miss nothing faint. The box head tells the two apart.
    count = targets.boxes.shape[1]
    boxes = _with_decoys(targets)
    present = box_area(boxes) > 0
    height = present * torch.where(torch.arange(boxes.shape[1], device=boxes.device) < count, 1, _FORGIVEN)
    real = present[:, :count]
    sides = boxes[..., 2:] - boxes[..., :2]
    loss = boxes.new_zeros(())
    scale = (sides.amax(-1, keepdim=True) > sides.new_tensor(SIZE_LIMITS)).sum(-1)
    for level, logits in enumerate(prediction.attention):
        centres = _cells((boxes[..., :2] + sides / 2) / (STRIDE << level), logits)
        bumps = _bumps(centres, torch.full_like(height, _ATTENTION_WIDTH), height * (scale == level), logits)
        share = (real & (scale[:, :count] == level)).sum().clamp(min=1) / real.sum().clamp(min=1)
        loss = loss + share * corner_focal_loss(logits, bumps.amax(1, keepdim=True))
    sigma = _CORNER_WIDTH + _CORNER_GROWTH * sides.amin(-1) / STRIDE
    unnamed = (targets.classes == UNNAMED).any(1)[:, None, None, None]
    tags = []
    for maps, points in zip(prediction[1:3], (boxes / STRIDE).chunk(2, dim=-1), strict=True):
        cells = _cells(points, maps.heat)
        bumps = _bumps(cells, sigma, height, maps.heat)
        forgiven = F.pad(bumps[:, count:], (0, 0, 0, 0, 0, 1)).amax(1, keepdim=True)
        bumps, cells, points = bumps[:, :count], cells[:, :count], points[:, :count]
        channel = targets.classes.clamp(min=0)[..., None, None].expand_as(bumps)
        heat = forgiven.expand(maps.heat.shape).scatter_reduce(1, channel, bumps, "amax")
        index = (cells[..., 1] * maps.heat.shape[3] + cells[..., 0]).long()
        offset = F.smooth_l1_loss(gather(maps.offset, index), points - cells, reduction="none", beta=_OFFSET_KNEE)
        offset_loss = (offset.sum(-1) * real).sum() / real.sum().clamp(min=1)
        # Where the classes are not given, a corner may be marked in any: the strongest stands in the first channel.
        strongest = F.pad(maps.heat.amax(1, keepdim=True), (0, 0, 0, 0, 0, maps.heat.shape[1] - 1), value=_NEVER)
        loss = loss + (corner_focal_loss(torch.where(unnamed, strongest, maps.heat), heat) + offset_loss) / 2
        tags.append(gather(maps.embedding, index)[..., 0])
    pull, push = pull_push(tags[0], tags[1], real)
    return loss + _PULL_WEIGHT * pull + _PUSH_WEIGHT * push


def _unions(boxes: torch.Tensor) -> torch.Tensor:
    """The smallest box around each object and one other: the likeliest mistake. Empty where there is no other."""
    a, b = boxes[:, :, None], boxes[:, None]
    unions = torch.cat([torch.minimum(a, b)[..., :2], torch.maximum(a, b)[..., 2:]], dim=-1)
    valid = ((box_area(a) > 0) & (box_area(b) > 0)).triu(1)
    nearest = box_area(unions).masked_fill(~valid, torch.inf).argmin(-1)
    return (unions * valid[..., None]).take_along_dim(nearest[..., None, None], dim=2)[:, :, 0]


def _box_losses(network: CornerNetSaccade, prediction: Prediction, targets: Targets) -> torch.Tensor:
    """Teach the box head on the true boxes, jittered, on the network's own, on merged ones and on boxes anywhere."""
    truth = targets.boxes
    given = _with_decoys(targets)
    sides = (given[..., 2:] - given[..., :2]).repeat(1, 1, 2)
    with torch.no_grad():
        own, _ = decode(prediction, _OWN_CORNERS, _OWN_BOXES)
    corner = torch.rand_like(own[:, :_RANDOM_BOXES, :2]) * (network.config.crop - _RANDOM_RANGE)
    anywhere = torch.cat([corner, corner + _RANDOM_SIDE + _RANDOM_RANGE * torch.rand_like(corner)], dim=-1)
    boxes = torch.cat([given + _JITTER * sides * torch.randn_like(given), own, _unions(truth), anywhere], dim=1)
    real = box_area(boxes) > 0
    fit, nearest = overlap(boxes, truth).max(-1)
    objectness, logits = network.judge(prediction.features, boxes)
    wanted = ((fit - _POOR_FIT) / (_GOOD_FIT - _POOR_FIT)).clamp(0, 1)
    quality = F.binary_cross_entropy_with_logits(objectness, wanted, reduction="none")
    classes = targets.classes.gather(1, nearest)
    named = real & (fit > _NAMED_FIT) & targets.whole.gather(1, nearest) & (classes != UNNAMED)
    naming = F.cross_entropy(logits.transpose(1, 2), classes, ignore_index=UNNAMED, reduction="none")
    objectness_loss = (quality * real * torch.where(fit > 0, 1, _FALSE_ALARM_COST)).sum() / real.sum()
    return _OBJECTNESS_WEIGHT * objectness_loss + _CLASS_WEIGHT * (naming * named).sum() / named.sum().clamp(min=1)


def detection_loss(network: CornerNetSaccade, images: torch.Tensor, targets: Targets) -> torch.Tensor:
    """
    The attention, corner, offset, pull and push losses, averaged over the hourglasses, plus the box head's.

    Parameters
    ----------
    network : `~sunpy_features.nn.CornerNetSaccade`
        The network to run.
    images : `torch.Tensor`
        (batch, layer, y, x) inputs.
    targets : `Targets`
        The objects in them.
    """
    predictions = network(images)
    maps = torch.stack([_map_losses(prediction, targets) for prediction in predictions]).mean()
    return maps + _box_losses(network, predictions[-1], targets)

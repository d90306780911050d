import math

import pytest
import torch

from sunpy_features.nn import CORNERNET_PRESETS, CornerNetConfig, CornerNetSaccade
from sunpy_features.nn.cornernet.boxes import decode, overlap, suppress
from sunpy_features.nn.cornernet.loss import UNNAMED, Targets, corner_focal_loss, detection_loss, pull_push
from sunpy_features.nn.cornernet.model import Corners, Prediction, corner_pool
from sunpy_features.nn.training import Schedule, fit


def test_corner_pooling_matches_the_example_of_law_and_deng():
    row = torch.tensor([2.0, 1, 3, 0, 2])
    assert corner_pool(row, 0, reverse=True).tolist() == [3, 3, 3, 2, 2]
    assert corner_pool(row, 0, reverse=False).tolist() == [2, 2, 3, 3, 3]


def test_the_paper_preset_is_hourglass_54():
    with torch.device("meta"):
        network = CornerNetSaccade("paper")
        predictions = network(torch.empty(1, 8, 256, 256))
    assert 110e6 < sum(p.numel() for p in network.parameters()) < 125e6
    assert len(predictions) == 3
    assert [tuple(level.shape[2:]) for level in predictions[-1].attention] == [(64, 64), (32, 32), (16, 16)]
    assert [part.shape[1] for part in predictions[-1].top_left] == [8, 1, 2]
    assert CORNERNET_PRESETS["paper"].widths == (256, 384, 384, 512)


def test_focal_loss_by_hand():
    loss = corner_focal_loss(torch.zeros(3), torch.tensor([1.0, 0.5, 0.0]))
    assert loss.item() == pytest.approx(0.25 * math.log(2) * (1 + 0.5**4 + 1))


def test_pull_and_push_by_hand_ignore_padding():
    first, second = torch.tensor([[0.0, 0.5, 9.0]]), torch.tensor([[0.2, 0.5, -9.0]])
    pull, push = pull_push(first, second, torch.tensor([[True, True, False]]))
    assert (pull.item(), push.item()) == pytest.approx((0.01, 0.6))


def corners(*marks):
    maps = Corners(torch.full((1, 8, 16, 16), -20.0), torch.zeros(1, 1, 16, 16), torch.full((1, 2, 16, 16), 0.25))
    for x, y, tag in marks:
        maps.heat[0, 1, y, x], maps.embedding[0, 0, y, x] = 5, tag
    return maps


def test_corners_are_paired_by_their_embeddings():
    prediction = Prediction([], corners((1, 2, 0), (4, 5, 3)), corners((7, 8, 3), (12, 14, 0)), torch.empty(0))
    boxes, scores = decode(prediction, corners=4, count=4)
    assert sorted(boxes[scores > 0.5].tolist()) == [[5, 9, 49, 57], [17, 21, 29, 33]]


def test_suppression_keeps_the_best_of_overlapping_boxes():
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [2, 2, 4, 4], [20, 20, 30, 30]])
    scores = torch.tensor([0.8, 0.9, 0.5, 0.1])
    assert suppress(boxes, scores, 0.5) == [1, 2, 3]
    assert suppress(boxes, scores, 0.5, of_smaller=True) == [1, 3]


def test_the_losses_teach_a_network_its_boxes_and_classes():
    torch.manual_seed(0)
    # No narrower stem: with 8 channels, the gradient of a strided 1x1 convolution crashes torch 2.13 on the CPU.
    sizes = {"stem": 16, "stem_kernel": 3, "widths": (16,) * 4, "pooled": 8, "stacks": 1, "supervised": 1}
    network = CornerNetSaccade(CornerNetConfig(inputs=1, classes=2, crop=64, **sizes))
    boxes = torch.tensor([[[6.0, 10, 30, 22]], [[33, 25, 50, 58]]])
    images = torch.zeros(2, 1, 64, 64)
    images[0, 0, 10:22, 6:30], images[1, 0, 25:58, 33:50] = 1, -1
    targets = Targets(boxes, torch.tensor([[0], [1]]), torch.ones(2, 1, dtype=torch.bool))
    schedule = Schedule(steps=120, learning_rate=1e-2)
    fit(network, lambda _: detection_loss(network, images, targets), schedule, progress=False)
    with torch.no_grad():
        prediction = network(images)[-1]
        found, _ = decode(prediction, corners=2, count=1)
        objectness, classes = network.judge(prediction.features, found)
    assert (overlap(found, boxes) > 0.8).all()
    assert (objectness > 0).all()
    assert classes.argmax(-1).tolist() == [[0], [1]]


def test_unnamed_objects_teach_no_class():
    torch.manual_seed(0)
    sizes = {"stem": 16, "stem_kernel": 3, "widths": (16,) * 4, "pooled": 8, "stacks": 1, "supervised": 1}
    network = CornerNetSaccade(CornerNetConfig(inputs=1, classes=2, crop=64, **sizes))
    boxes, images = torch.tensor([[[6.0, 10, 30, 22]]] * 2), torch.randn(2, 1, 64, 64)
    taught = {}
    for name in (0, UNNAMED):
        network.zero_grad()
        targets = Targets(boxes, torch.full((2, 1), name), torch.ones(2, 1, dtype=torch.bool))
        detection_loss(network, images, targets).backward()
        taught[name] = network.verdict[-1].bias.grad.abs() > 0
    assert taught[0].all()
    assert taught[UNNAMED].tolist() == [True, False, False]  # objectness alone

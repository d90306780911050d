"""
The paths that a GPU takes, as far as they can be followed without one.

Like MPS, the ``meta`` device has no foreach kernels; nor has it autocast. Like any GPU, it refuses
to mix its tensors with the CPU's.
"""

import numpy as np
import pytest
import torch

from sunpy_features import classify_sunspot_groups, detect_mbps
from sunpy_features.core.errors import InputError
from sunpy_features.mbp import simulate_granulation
from sunpy_features.mbp.training.batches import Crops, Goals, Source
from sunpy_features.mbp.training.scenes import Scene
from sunpy_features.nn import TRANSCNN_PRESETS, CornerNetSaccade, TransCNN, device, training
from sunpy_features.nn.cornernet.loss import Targets, detection_loss
from sunpy_features.nn.device import choose_device, full_precision, in_batches, inference, place
from sunpy_features.sunspots import simulate_sunspots
from tests.nn.test_training import Toy, ToyConfig

META, CPU = torch.device("meta"), torch.device("cpu")
FULL = [
    torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


@pytest.fixture
def one_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


def test_a_gpu_is_the_default(one_gpu):
    assert choose_device().type == "cuda"
    assert choose_device("cpu") == CPU
    for name in ["cuda:1", "mps", "abacus"]:
        with pytest.raises(InputError, match="leave `device` out"):
            choose_device(name)


def test_a_gpu_whose_driver_is_too_old_is_passed_over(one_gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device() == CPU
    with pytest.raises(InputError, match="driver"):
        choose_device("cuda")


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_training_step_needs_neither_autocast_nor_foreach_kernels(optimizer):
    toy, schedule = Toy(ToyConfig()), training.Schedule(steps=1, optimizer=optimizer)
    place(toy, META)

    def batch_loss(rng, parts=1):
        with full_precision(META):
            return toy.layers(torch.zeros(4, 2, 6, 6, device=META)).mean()

    loss, _ = training._find_gradients(toy, batch_loss, schedule, step=0, parts=1)
    updater = training._optimizer(toy, schedule)
    training._descend(toy, updater, rate=0.1)
    assert loss.device == META
    assert len(updater.state) == len(list(toy.parameters()))


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_transcnn_trains_on_another_device(preset):
    with META:
        network = TransCNN(TRANSCNN_PRESETS[preset])
    image = np.zeros((64, 64), np.float32)
    crops = Crops([Source(1, [Scene(image, image, image)])], Goals(exotic=True))
    (crops.published_loss if preset == "paper" else crops.loss)(network, np.random.default_rng(0)).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_cornernet_trains_on_another_device(preset):
    with META:
        network = CornerNetSaccade(preset)
    layers = next(module for module in network.modules() if isinstance(module, torch.nn.Conv2d)).in_channels
    images = torch.empty(2, layers, network.config.crop, network.config.crop, device=META)
    targets = Targets(torch.empty(2, 3, 4), torch.zeros(2, 3, dtype=torch.long), torch.ones(2, 3, dtype=torch.bool))
    detection_loss(network, images, Targets(*(part.to(META) for part in targets[:3]))).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@pytest.fixture
def in_half_precision(monkeypatch):
    """Call a detector with its network in float16, as on CUDA."""

    def call(detector, *images, **options):
        entered = []

        def autocast(where, dtype):
            entered.append(where)
            return torch.autocast("cpu", torch.float16)

        with monkeypatch.context() as patch:
            patch.setattr(device, "autocast", autocast)
            found = detector(*images, device="cpu", **options)
        assert entered
        return found

    return call


def test_bright_points_in_half_precision(in_half_precision):
    frame = simulate_granulation((128, 128), n_points=4).maps[0]
    half, single = in_half_precision(detect_mbps, frame), detect_mbps(frame, device="cpu")
    assert len(half) == len(single) > 0
    np.testing.assert_allclose(half.probability.data, single.probability.data, atol=0.03)


def test_sunspot_groups_in_half_precision(in_half_precision):
    pair = simulate_sunspots(["beta-gamma-delta"], size=512)[:2]
    half, single = in_half_precision(classify_sunspot_groups, *pair), classify_sunspot_groups(*pair, device="cpu")
    assert len(half) == len(single) > 0
    np.testing.assert_allclose(half.probabilities, single.probabilities, atol=0.03)


@pytest.mark.parametrize("error", FULL)
def test_batches_shrink_until_they_fit(error):
    def run(batch):
        if len(batch) > 3:
            raise error
        return batch

    assert list(in_batches(run, [1, 2, 3, 4, 5, 6, 7], 16)) == [[1, 2, 3], [4, 5, 6], [7]]


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [(FULL[0], MemoryError, "--device cpu"), (RuntimeError("shapes differ"), RuntimeError, "shapes")],
)
def test_what_shrinking_cannot_mend_is_raised(error, raised, message):
    def run(batch):
        raise error

    with pytest.raises(raised, match=message), inference(CPU):
        list(in_batches(run, [1, 2, 3], 2))

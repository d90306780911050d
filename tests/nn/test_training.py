from dataclasses import dataclass, replace

import pytest
import safetensors.torch
import torch

from sunpy_features.core.errors import InputError
from sunpy_features.nn import Network, load_weights, save_weights, weights
from sunpy_features.nn.device import choose_device
from sunpy_features.nn.training import Schedule, fit


@dataclass(frozen=True)
class ToyConfig:
    widths: tuple[int, ...] = (2, 4)


class Toy(Network):
    Config = ToyConfig

    def __init__(self, config):
        super().__init__(config)
        first, second = config.widths
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(first, second, 3, padding=1),
            torch.nn.BatchNorm2d(second),
            torch.nn.Dropout(0.05),
            torch.nn.Conv2d(second, 1, 1),
        )


class Other(Toy):
    pass


def train(schedule, *, stop_after=None, **options):
    torch.manual_seed(0)
    toy = Toy(ToyConfig())
    calls = []

    def batch_loss(rng):
        if len(calls) == stop_after:
            raise KeyboardInterrupt
        calls.append(None)
        batch = torch.from_numpy(rng.standard_normal((4, 2, 6, 6), dtype="float32"))
        return (toy.layers(batch).float() - batch[:, :1]).square().mean()

    return toy, fit(toy, batch_loss, schedule, progress=False, **options), len(calls)


@pytest.mark.parametrize("options", [{}, {"optimizer": "sgd"}, {"bfloat16": True}])
def test_fit_learns_and_validates(options):
    schedule = Schedule(steps=70, report_every=30, learning_rate=0.05, **options)
    toy, history, _ = train(schedule, validate=lambda: {"gradients": float(torch.is_grad_enabled())})
    assert [(report["step"], report["gradients"]) for report in history] == [(30, 0), (60, 0), (70, 0)]
    assert history[-1]["loss"] < 0.3 * history[0]["loss"]
    assert not toy.training


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, optimizer):
    schedule = Schedule(steps=20, report_every=5, optimizer=optimizer)
    whole, whole_history, _ = train(schedule)
    with pytest.raises(KeyboardInterrupt):
        train(schedule, stop_after=12, checkpoint=tmp_path / "run")
    resumed, history, batches = train(schedule, checkpoint=tmp_path / "run")
    assert batches == 10
    assert history == whole_history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    with pytest.raises(InputError, match="not a checkpoint of this run"):
        train(replace(schedule, seed=1), checkpoint=tmp_path / "run")


def test_a_diverging_run_stops():
    with pytest.raises(FloatingPointError, match="Lower the learning rate"):
        train(Schedule(steps=20, learning_rate=1e30))


@pytest.fixture
def saved(tmp_path):
    toy = Toy(ToyConfig((3, 5)))
    save_weights(toy, tmp_path / "toy.safetensors", {"seed": 7})
    return toy, tmp_path / "toy.safetensors"


def test_weights_carry_architecture_and_provenance(saved):
    toy, path = saved
    loaded = load_weights(path, Toy)
    assert (loaded.network.config, loaded.provenance) == (toy.config, {"seed": 7})
    torch.testing.assert_close(loaded.network.state_dict(), toy.state_dict(), rtol=0, atol=0)
    assert load_weights(path, Toy) is loaded
    with pytest.raises(FileExistsError):
        save_weights(toy, path, {})
    save_weights(toy, path, {"seed": 8}, half=True, overwrite=True)
    assert load_weights(path, Toy).sha256 != loaded.sha256


def test_bad_weight_files_say_what_is_wrong(saved, monkeypatch):
    toy, path = saved
    with pytest.raises(InputError, match="holds Toy, but this method needs weights for Other"):
        load_weights(path, Other)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        load_weights(path, Toy)
    safetensors.torch.save_file(toy.state_dict(), path)
    with pytest.raises(InputError, match="another project"):
        load_weights(path, Toy)
    with monkeypatch.context() as patch:
        patch.setattr(weights, "FORMAT_VERSION", 99)
        save_weights(toy, path, {}, overwrite=True)
    with pytest.raises(InputError, match="newer"):
        load_weights(path, Toy)
    toy.config = ToyConfig((2, 2))
    save_weights(toy, path, {}, overwrite=True)
    with pytest.raises(InputError, match="don't fit"):
        load_weights(path, Toy)


def test_devices(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert choose_device().type == "cuda"
    assert choose_device("cpu").type == "cpu"
    for name in ["cuda:1", "mps", "abacus"]:
        with pytest.raises(InputError, match="leave `device` out"):
            choose_device(name)

"""One call that rebuilds the shipped sunspot weights, or trains on a user's own pairs."""

import copy
import os
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sunpy_features.core.errors import InputError
from sunpy_features.data.weight_files import resolve_weights
from sunpy_features.nn import CORNERNET_PRESETS, CornerNetSaccade, load_weights
from sunpy_features.nn.cornernet.loss import Targets, detection_loss
from sunpy_features.nn.device import choose_device
from sunpy_features.nn.recipe import check_request, settle_schedule, train_to_file
from sunpy_features.nn.training import Schedule
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.training.batches import draw_batch
from sunpy_features.sunspots.training.sources import Source, own_sources, shipped_sources

__all__ = ["train_sunspot_network"]

# The paper gives its own batch, steps and peak rate. The others were chosen for a CPU, on simulated discs.
_SCHEDULES = {
    "compact": Schedule(steps=12_000, learning_rate=4e-3, weight_decay=0.05, report_every=500),
    "paper": Schedule(steps=335_000, learning_rate=2.5e-5, weight_decay=0, report_every=5000),
}
_FINE_TUNING = Schedule(steps=1000, learning_rate=5e-4, report_every=100)
_RETRAINING = Schedule(steps=8000, learning_rate=2e-3, weight_decay=0.05, report_every=500)
_BATCH = {"compact": 24, "paper": 8}
_STEPS_PER_DISC, _MOST_DISCS = 32, 4000  # a disc costs as much as eight steps


def train_sunspot_network(
    output: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    folder: str | os.PathLike[str] | None = None,
    summaries: Paths | None = None,
    weights: str | os.PathLike[str] | None = None,
    preset: str = "compact",
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> list[dict[str, float]]:
    """
    Train CornerNet-Saccade, and write weights for `~sunpy_features.classify_sunspot_groups`.

    A checkpoint is kept beside ``output`` until the run ends. The same call resumes an interrupted run from it.

    Parameters
    ----------
    output : path-like
        The ``.safetensors`` file to write.
    data : path-like, optional
        The folder of observations from which the shipped weights are built; see :doc:`/training_sunspots`.
    folder : path-like, optional
        Your own continuum images and magnetograms, in place of ``data``. They are paired by their headers.
    summaries : path-like or list of path-like, optional
        NOAA's Solar Region Summaries, which label ``folder``. Without them, each continuum needs a LabelMe file of its
        own name, ending in ``.json``.
    weights : str or path-like, optional
        Weights to fine-tune. With ``folder`` and the ``"compact"`` preset, the default is the shipped ones.
    preset : {"compact", "paper"}, optional
        The network to train when there are no weights to start from. ``"paper"`` needs a GPU.
    steps : int, optional
        The number of batches: by default 1,000 to fine-tune on ``folder``, 8,000 to retrain ``weights`` on
        ``data``, 12,000 from scratch and 335,000 for ``"paper"``.
    seed : int, optional
        Fixes the simulated discs, the initial weights and every batch.
    device : str, optional
        By default a GPU, if there is one.
    overwrite : bool, optional
        Replace ``output`` if it exists.
    progress : bool, optional
        Show progress bars.

    Returns
    -------
    list of dict
        The ``step`` and the mean ``loss`` at each checkpoint.
    """
    output = Path(output)
    check_request(output, overwrite, preset, CORNERNET_PRESETS, weights)
    if (data is None) == (folder is None):
        raise InputError("Give either `folder`, your own pairs, or `data`, the folder of observations.")
    if summaries is not None and folder is None:
        raise InputError("`summaries` label your own pairs. Pass those as `folder`.")
    target = choose_device(device)
    tune = weights is not None or (folder is not None and preset == "compact")
    network, start = _trained_network(weights) if tune else _fresh_network(preset, seed)
    recipe = _SCHEDULES[preset] if not tune else _FINE_TUNING if data is None else _RETRAINING
    schedule = settle_schedule(recipe, steps, seed, target)

    discs = min(schedule.steps // _STEPS_PER_DISC + 1, _MOST_DISCS)
    if data is not None:
        sources = shipped_sources(Path(data), discs, seed, progress)
    else:
        sources = own_sources(Path(folder or "."), summaries, discs, seed, progress)
    provenance = {
        "start": start,
        "data": "the shipped recipe" if data else "NOAA's summaries" if summaries is not None else "LabelMe files",
        "real_and_synthetic_discs": [len(source.scenes) for source in sources],
        "real_and_synthetic_groups": [sum(len(scene.boxes) for scene in source.scenes) for source in sources],
    }
    arrays = (
        array for source in sources for scene in source.scenes for array in (scene.image, scene.boxes, scene.classes)
    )
    loss = partial(batch_loss, network.to(target), sources)
    return train_to_file(
        network, loss, schedule, output, arrays=arrays, provenance=provenance, overwrite=overwrite, progress=progress
    )


def batch_loss(
    network: CornerNetSaccade, sources: list[Source], rng: np.random.Generator, parts: int = 1
) -> torch.Tensor:
    """
    Draw a batch, and return the network's loss on it.

    Parameters
    ----------
    network : `~sunpy_features.nn.CornerNetSaccade`
        On the device where it trains.
    sources : list of `~sunpy_features.sunspots.training.sources.Source`
        The scenes.
    rng : `numpy.random.Generator`
        Chooses the crops.
    parts : `int`, optional
        Draw only one of so many parts of a batch, to save a GPU's memory.
    """
    size = _BATCH["paper" if network.config == CORNERNET_PRESETS["paper"] else "compact"]
    size = max(1, size // parts)
    pools = [sources[i].scenes for i in rng.choice(len(sources), size, p=[source.share for source in sources])]
    with torch.autocast("cpu", enabled=False):
        images, targets = draw_batch(rng, [pool[rng.integers(len(pool))] for pool in pools], network.config.crop)
    device = next(network.parameters()).device
    return detection_loss(
        network, images.to(device), Targets._make(part.to(device) for part in targets if part is not None)
    )


def _trained_network(weights: str | os.PathLike[str] | None) -> tuple[CornerNetSaccade, str]:
    loaded = load_weights(resolve_weights(weights, default="cornernet-compact"), CornerNetSaccade)
    return copy.deepcopy(loaded.network), loaded.sha256


def _fresh_network(preset: str, seed: int) -> tuple[CornerNetSaccade, str]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return CornerNetSaccade(preset), "random"

"""One call that rebuilds the shipped weights, or trains on a user's own masks."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import astropy.units as u
import numpy as np
import torch

from sunpy_features.core.errors import InputError
from sunpy_features.data import fetch
from sunpy_features.mbp.methods.context import scored_features
from sunpy_features.mbp.methods.transcnn import load_network, predict
from sunpy_features.mbp.outlines import CLEAR_SCORE
from sunpy_features.mbp.prepare.normalise import normalise
from sunpy_features.mbp.prepare.resampling import WORKING_KM
from sunpy_features.mbp.prepare.spectrum import measure_texture
from sunpy_features.mbp.scores import score_mbps
from sunpy_features.mbp.training.batches import Crops, Goals, Source
from sunpy_features.mbp.training.pairs import Pair, read_pair
from sunpy_features.mbp.training.recipe import labelled_sources, self_labelled_sources
from sunpy_features.mbp.training.scenes import Scene
from sunpy_features.nn import TRANSCNN_PRESETS, TransCNN, TransCNNConfig
from sunpy_features.nn.device import choose_device
from sunpy_features.nn.recipe import check_request, settle_schedule, train_to_file
from sunpy_features.nn.training import Schedule, fit
from sunpy_features.nn.transcnn.imagenet import load_imagenet

__all__ = ["train_mbp_network"]


class Stage(NamedTuple):
    """A part of a run, with a schedule of its own."""

    #: Of the run's steps.
    share: float
    learning_rate: float
    goals: Goals
    #: The share of its steps after which batch norms keep their statistics.
    norms_learn: float = 0


FROM_SCRATCH = Schedule(steps=72_000, learning_rate=3e-3, weight_decay=0.05, report_every=500)
NORMS_LEARN = 0.4
STRICT_GOALS = Goals(steadiness=2, shift_steadiness=30, exotic=True)
#: The shipped recipe. After each stage, the network labels the unlabelled scenes for the next.
STAGES = (
    Stage(7.5 / 72, FROM_SCRATCH.learning_rate, Goals(), NORMS_LEARN),
    Stage(19.5 / 72, 2e-3, STRICT_GOALS),
    Stage(36 / 72, 2e-3, STRICT_GOALS),
    Stage(9 / 72, 1e-3, replace(STRICT_GOALS, bare_share=0.35)),
)
FINE_TUNING = Schedule(steps=300, learning_rate=5e-4, report_every=50)
# Yang et al. (2023), Sect. 3.3.
PUBLISHED = Schedule(steps=100_000, learning_rate=0.01, weight_decay=1e-4, optimizer="sgd", report_every=1000)


def train_mbp_network(
    output: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    pairs: Sequence[Pair] | None = None,
    validation: Sequence[Pair] | None = None,
    scale: u.Quantity | None = None,
    weights: str | os.PathLike[str] | None = None,
    preset: str | TransCNNConfig = "compact",
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> list[dict[str, float]]:
    """
    Train MBP-TransCNN, and write weights for `~sunpy_features.detect_mbps`.

    A checkpoint is kept beside ``output`` until the run ends. The same call resumes an interrupted run from it.

    Parameters
    ----------
    output : path-like
        The ``.safetensors`` file to write.
    data : path-like, optional
        The folder of observations from which the shipped weights are built; see :doc:`/training_mbps`.
    pairs : sequence of (path, path), optional
        Your own images and masks, as FITS or PNG files, in place of ``data``. A mask is positive on bright points,
        and NaN or negative where it is unknown. The network learns your masks' outlines, and draws them itself.
    validation : sequence of (path, path), optional
        Pairs to score at each checkpoint.
    scale : `~astropy.units.Quantity`, optional
        The pixel size of the images whose files give none.
    weights : str or path-like, optional
        Weights to fine-tune. With ``pairs`` and the ``"compact"`` preset, the default is the shipped ones.
    preset : {"compact", "paper"} or `~sunpy_features.nn.TransCNNConfig`, optional
        The network to train when there are no weights to start from. ``"paper"`` starts from ImageNet weights, a
        download of 450 MB, and trains as published, on one frame of 640 pixels at a time.
    steps : int, optional
        The number of batches: by default 300 to fine-tune, 72,000 from scratch and 100,000 for ``"paper"``.
    seed : int, optional
        Fixes the training data, the initial weights and every batch.
    device : str, optional
        By default a GPU, if there is one.
    overwrite : bool, optional
        Replace ``output`` if it exists.
    progress : bool, optional
        Show a progress bar.

    Returns
    -------
    list of dict
        For each checkpoint: ``step``, ``loss`` and, with validation scenes, their pixel ``f1``.
    """
    output = Path(output)
    check_request(output, overwrite, preset, TRANSCNN_PRESETS, weights)
    if (data is None) == (not pairs):
        raise InputError("Give either `pairs`, your own images and masks, or `data`, the folder of observations.")
    target = choose_device(device)
    sources, held_out = labelled_sources(Path(data), seed) if data is not None else (_own_sources(pairs, scale), [])
    held_out = [scene for pair in validation for scene in read_pair(pair, scale)] if validation else held_out

    fine_tuning = weights is not None or (data is None and preset == "compact")
    if fine_tuning:
        loaded = load_network(weights, "cpu")
        network, start, schedule = copy.deepcopy(loaded.network), loaded.sha256, FINE_TUNING
    else:
        network, start, schedule = _fresh_network(preset, seed, progress)
    if pairs:
        network.config = replace(network.config, draws_outlines=True)
    network.to(target)
    schedule = settle_schedule(schedule, steps, seed, target)
    whole_run = Stage(1, schedule.learning_rate, Goals(), 0 if fine_tuning else NORMS_LEARN)
    *teaching, last = STAGES if data is not None and not fine_tuning and preset != "paper" else (whole_run,)
    checkpoints = [output.with_name(f"{output.name}.stage{index + 1}.checkpoint") for index in range(len(teaching))]
    labelled = sources
    for index, (stage, checkpoint) in enumerate(zip(teaching, checkpoints, strict=True)):
        part, norms = _stage_schedule(schedule, stage, index)
        loss = partial(Crops(sources, stage.goals).loss, network)
        fit(network, loss, part, checkpoint=checkpoint, freeze_norms_at=norms, progress=progress)
        sources = labelled + self_labelled_sources(Path(data or ""), partial(predict, network))
    schedule, freeze_norms_at = _stage_schedule(schedule, last, len(teaching))

    crops = Crops(sources, last.goals)
    names = [[Path(path).name for path in pair] for pair in pairs] if pairs else "the shipped recipe"
    history = train_to_file(
        network,
        partial(crops.published_loss if preset == "paper" else crops.loss, network),
        schedule,
        output,
        arrays=(np.stack([scene.image, scene.target, scene.weight]) for source in sources for scene in source.scenes),
        provenance={"start": start, "data": names},
        overwrite=overwrite,
        validate=partial(_validate, network, held_out) if held_out else None,
        freeze_norms_at=freeze_norms_at,
        progress=progress,
    )
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)
    return history


def _stage_schedule(run: Schedule, stage: Stage, index: int) -> tuple[Schedule, int]:
    """A stage's own schedule, and the step from which its batch norms keep their statistics."""
    steps = max(1, round(stage.share * run.steps))
    schedule = replace(run, steps=steps, seed=run.seed + index, learning_rate=stage.learning_rate)
    return schedule, int(stage.norms_learn * steps)


def _own_sources(pairs: Sequence[Pair] | None, scale: u.Quantity | None) -> list[Source]:
    scenes = [scene for pair in pairs or () for scene in read_pair(pair, scale)]
    if not any(scene.target.any() for scene in scenes):
        raise InputError("No mask marks a bright point. Masks must be positive on bright points, and 0 elsewhere.")
    if all(scene.target.mean() > 0.5 for scene in scenes):
        raise InputError("The masks mark most of each image. Make them positive on bright points, and 0 elsewhere.")
    return [Source(scene.image.size, [scene]) for scene in scenes]


def _fresh_network(preset: str | TransCNNConfig, seed: int, progress: bool) -> tuple[TransCNN, str, Schedule]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = TransCNN(TRANSCNN_PRESETS[preset] if isinstance(preset, str) else preset)
    if preset != "paper":
        return network, "random", FROM_SCRATCH
    files = (fetch(f"imagenet_{name}.safetensors", progress=progress) for name in ("resnet50", "vit_b16"))
    load_imagenet(network, *files)
    return network, "ImageNet", PUBLISHED


def _validate(network: TransCNN, scenes: list[Scene]) -> dict[str, float]:
    def detected(image: np.ndarray) -> np.ndarray:
        photosphere = normalise(image, (WORKING_KM, WORKING_KM))
        probability, resolution = predict(network, image), measure_texture(photosphere).resolution
        features, _ = scored_features(probability, photosphere, resolution, CLEAR_SCORE, network.config.draws_outlines)
        return features.to_labels()

    found = np.concatenate([detected(scene.image)[scene.weight > 0] for scene in scenes])
    truth = np.concatenate([scene.target[scene.weight > 0] > 0.5 for scene in scenes])
    return {"f1": score_mbps(found[None], truth[None]).f1}

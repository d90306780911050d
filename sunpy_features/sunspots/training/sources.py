"""The sets of charts that the network trains on: the shipped recipe, and a user's own folder."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.table import QTable
from tqdm.auto import tqdm

from sunpy_features.core.errors import InputError
from sunpy_features.inputs.files import load_image
from sunpy_features.inputs.frame import as_frame
from sunpy_features.nn.cornernet.loss import UNNAMED
from sunpy_features.sunspots.fitting.observed import DEVELOPMENT_YEARS, continuum_files, find_pairs, pair_files
from sunpy_features.sunspots.methods.chart import SHAPE, Chart
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.prepare.flatten import flatten
from sunpy_features.sunspots.prepare.pair import Pair, prepare_pair
from sunpy_features.sunspots.training.complexes import read_complexes
from sunpy_features.sunspots.training.cutouts import Cutout, cut_groups
from sunpy_features.sunspots.training.scenes import QUANTUM, Scene, label_by_labelme, label_by_noaa
from sunpy_features.sunspots.training.synthetic import Material, synthesize

_REAL_SHARE = 0.08  # there are so few real regions that a larger share would only be learnt by heart
_SYNTHETIC_SHARE = 0.25  # beside a user's pairs, to keep the classes that they lack
_MOST_BACKGROUNDS = 200


class Source(NamedTuple):
    """Scenes, and their share of the training crops."""

    share: float
    scenes: list[Scene]


def _keep_on_disk(scenes: Iterable[Scene], total: int, name: str, progress: bool) -> list[Scene]:
    """Keep the images in a temporary file, since a decade of them takes 13 GB."""
    with tempfile.TemporaryFile() as file:
        labels = []
        for scene in tqdm(scenes, name, total, unit="disc", disable=not progress):
            file.write(scene.image.tobytes())
            labels.append(scene[1:])
        file.flush()
        images = np.memmap(file, np.int8, "c", shape=(len(labels), 2, *SHAPE))
    return [Scene(np.asarray(image), *rest) for image, rest in zip(images, labels, strict=True)]


def _label(files: tuple[Path, ...], summaries: QTable | None, hidden: QTable | None = None) -> Scene:
    try:
        pair = prepare_pair(*map(load_image, files))
        if summaries is None:
            return label_by_labelme(pair, files[0].with_suffix(".json"))
        return label_by_noaa(pair, summaries, hidden)
    except InputError as error:
        raise InputError(f"{files[0].name}: {error}") from error


def _synthetic(real: list[Scene], material: Material, discs: int, seed: int, progress: bool) -> list[Scene]:
    """Make discs of some material, and of the groups and the backgrounds of real scenes."""
    backgrounds = real[:: max(1, len(real) // _MOST_BACKGROUNDS)]
    cutouts = [cutout for scene in backgrounds[::4] for cutout in cut_groups(scene.image[0] * float(QUANTUM[0]))]
    material = material._replace(cutouts=[*material.cutouts, *cutouts], backgrounds=backgrounds)
    # A second word in the seed keeps these discs apart from every one that `simulate_sunspots` can make.
    scenes = (synthesize(np.random.default_rng([seed, 1, 1 + index]), material) for index in range(discs))
    return _keep_on_disk(scenes, discs, "Simulating", progress)


def _continuum_cutouts(paths: Iterable[Path]) -> Iterator[Cutout]:
    for path in paths:
        frame = as_frame(load_image(path))
        yield from cut_groups(Chart(Pair(frame.grid, flatten(frame), np.zeros_like(frame.data))).image[0].numpy())


def shipped_sources(data: Path, discs: int, seed: int, progress: bool) -> list[Source]:
    """
    The data of the shipped weights. Regions with even NOAA numbers are erased from it, and kept for scoring.

    Parameters
    ----------
    data : `pathlib.Path`
        The folder of observations.
    discs : `int`
        The number of synthetic discs.
    seed, progress
        As in `~sunpy_features.sunspots.train_sunspot_network`.
    """
    names = "sunspots/hmi_pairs", "sunspots/hmi_continuum_only", "noaa/2014_SRS.tar.gz", "debrecen"
    needed = [data / name for name in names]
    if missing := [str(path) for path in needed if not path.exists()]:
        raise InputError(f"The observations lack {', '.join(missing)}. To train on your own pairs, pass `folder`.")
    pairs, summaries = pair_files(data), read_srs(needed[2])
    hidden = summaries[summaries["number"] % 2 == 0]
    real = _keep_on_disk((_label(files, summaries, hidden) for files in pairs), len(pairs), "Reading", progress)
    # The classes of ten regions would be learnt by heart, and ``combined`` is fitted on the network's answers for them.
    real = [scene._replace(classes=np.full_like(scene.classes, UNNAMED)) for scene in real]
    material = Material(read_complexes(data), list(_continuum_cutouts(continuum_files(data, DEVELOPMENT_YEARS))))
    return [Source(_REAL_SHARE, real), Source(1 - _REAL_SHARE, _synthetic(real, material, discs, seed, progress))]


def own_sources(folder: Path, summaries: Paths | None, discs: int, seed: int, progress: bool) -> list[Source]:
    """
    A user's pairs, labelled by NOAA's summaries or else by LabelMe files, and synthetic discs made with them.

    Parameters
    ----------
    discs : `int`
        The number of synthetic discs that would be made if they were the only source.
    folder, summaries, seed, progress
        As in `~sunpy_features.sunspots.train_sunspot_network`.
    """
    pairs = find_pairs(folder)
    if summaries is None and (bare := [files[0] for files in pairs if not files[0].with_suffix(".json").exists()]):
        raise InputError(
            f"{len(bare)} of {len(pairs)} pairs have no labels: {bare[0].with_suffix('.json')} is missing, for one. "
            "Add a LabelMe file for each continuum, or pass NOAA's `summaries`."
        )
    table = None if summaries is None else read_srs(summaries)
    real = _keep_on_disk((_label(files, table) for files in pairs), len(pairs), "Reading", progress)
    if not any(len(scene.boxes) for scene in real):
        raise InputError(f"No pair in {folder} has a labelled group with visible spots. Check the labels and dates.")
    synthetic = _synthetic(real, Material(), round(discs * _SYNTHETIC_SHARE) + 1, seed, progress)
    return [Source(1 - _SYNTHETIC_SHARE, real), Source(_SYNTHETIC_SHARE, synthetic)]

"""Users' own images and masks, as scenes."""

import os
from pathlib import Path

import astropy.units as u
import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.inputs.observables import read_intensity
from sunpy_features.inputs.survey import list_frames
from sunpy_features.mbp.prepare.normalise import normalise
from sunpy_features.mbp.prepare.resampling import stretch
from sunpy_features.mbp.training.scenes import Scene

__all__ = ["Pair", "read_pair"]

Pair = tuple[str | os.PathLike[str], str | os.PathLike[str]]


def read_pair(pair: Pair, scale: u.Quantity | None) -> list[Scene]:
    """
    Read an image and its mask, or a cube of each, as one scene for each frame.

    Parameters
    ----------
    pair : (path, path)
        The mask is positive on bright points, and NaN or negative where it is unknown.
    scale : `~astropy.units.Quantity` or None
        The size of a pixel, if the image's file gives none.
    """
    image_path, mask_path = map(Path, pair)
    images, masks = list_frames(image_path), list_frames(mask_path)
    if len(images) != len(masks):
        raise InputError(f"{mask_path.name} has {len(masks)} frames, but its image has {len(images)}.")
    scenes = []
    for image_file, mask_file in zip(images, masks, strict=True):
        frame, mask = read_intensity(image_file, scale=scale), mask_file.load()
        mask = mask.data if hasattr(mask, "wcs") else mask
        if mask.shape != frame.data.shape:
            raise InputError(f"{mask_path.name} has the shape {mask.shape}, but its image has {frame.data.shape}.")
        photosphere = normalise(frame.data, frame.grid.km_per_pixel)
        image = photosphere.working_image()
        known = (mask >= 0) & ~photosphere.missing
        scenes.append(Scene(image, *(stretch(part.astype(np.float32), image.shape) for part in (mask > 0, known))))
    return scenes

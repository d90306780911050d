"""Running MBP-TransCNN on a frame."""

import copy
import os
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
import torch
from torch import nn

from sunpy_features.data.weight_files import resolve_weights
from sunpy_features.mbp.methods.tiling import score_in_tiles
from sunpy_features.mbp.prepare.photosphere import Photosphere
from sunpy_features.mbp.prepare.resampling import WORKING_KM
from sunpy_features.nn.device import choose_device, has_fast_bfloat16, inference, place
from sunpy_features.nn.transcnn.model import TransCNN
from sunpy_features.nn.weights import Weights, load_weights

__all__ = ["load_network", "predict", "score_frame"]

_SMALL_TILE = 448  # for a device that is nearly full: a fifth of the usual memory, and three overlaps wide
# In working pixels. The network is surer near the edge of its input, which is never far off in a training crop. On
# the validation frames, a wider border than this made the results little steadier under a move of the origin.
_BORDER = 48


def load_network(weights: str | os.PathLike[str] | None, device: str | None) -> Weights[TransCNN]:
    """
    Load the weights that a user names, or else the shipped ones.

    Parameters
    ----------
    weights, device
        As for `~sunpy_features.detect_mbps`.
    """
    return load_weights(resolve_weights(weights, default="mbp-transcnn-compact"), TransCNN, choose_device(device))


def score_frame(network: TransCNN, photosphere: Photosphere) -> np.ndarray:
    """
    Give each of a frame's pixels the network's probability.

    Parameters
    ----------
    network : `~sunpy_features.nn.TransCNN`
        Its weights must not change afterwards, as a faster copy of it is kept.
    photosphere : `~sunpy_features.mbp.prepare.photosphere.Photosphere`
        The frame.
    """
    # A coarse frame is only doubled. The network's first layer halves it again, so it works on the frame's own pixels.
    coarseness = float(np.clip(min(photosphere.km_per_pixel) / 2 / WORKING_KM, 1, network.config.max_coarseness))
    score = partial(predict, _streamlined(network), coarseness=coarseness)
    border = 0 if network.config.depth else _BORDER  # A Transformer would attend to it, and mark too much.
    with suppress(MemoryError):
        return score_in_tiles(photosphere, score, coarseness, border=border)
    return score_in_tiles(photosphere, score, coarseness, _SMALL_TILE, border)


def predict(network: TransCNN, image: np.ndarray, coarseness: float = 1.0) -> np.ndarray:
    """
    Score each pixel of one image from 0 to 1.

    Parameters
    ----------
    network : `~sunpy_features.nn.TransCNN`
        In evaluation mode.
    image : `numpy.ndarray`
        Normalised, at the working scale.
    coarseness : float, optional
        The size of its pixels over the usual working scale.
    """
    parameter = next(network.parameters())
    with inference(parameter.device):
        logits, _ = network(torch.from_numpy(image).to(parameter)[None, None], coarseness)
        return logits[0, 0].float().sigmoid().cpu().numpy()


@lru_cache(maxsize=4)
def _streamlined(network: TransCNN) -> TransCNN:
    """A copy with its batch norms folded into its convolutions, in bfloat16 on a CPU that is twice as fast in it."""
    network = copy.deepcopy(network)
    for layers in network.modules():
        if isinstance(layers, nn.Sequential) and len(layers) > 1 and isinstance(layers[1], nn.BatchNorm2d):
            layers[0], layers[1] = nn.utils.fuse_conv_bn_eval(layers[0], layers[1]), nn.Identity()  # type: ignore[type-var]
    device = next(network.parameters()).device
    dtype = torch.bfloat16 if device.type == "cpu" and has_fast_bfloat16(device) else torch.float32
    place(network.to(dtype), device)
    return network

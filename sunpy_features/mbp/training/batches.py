"""Batches of distorted crops, and a network's loss on them."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F

from sunpy_features.mbp.methods.laplacian import curvature
from sunpy_features.mbp.training.scenes import Scene
from sunpy_features.mbp.training.telescopes import add_faculae, observe_twice, stretch_response
from sunpy_features.nn import TransCNN
from sunpy_features.nn.augmentation import elastic_affine_grid, uniform
from sunpy_features.nn.transcnn.loss import score_loss, transcnn_loss

__all__ = ["Crops", "Goals", "Source"]

LOOKALIKE_CURVATURE = 0.9  # On the GST frames, what curves more than this was worth a verdict.
ON_A_POINT = 0.5  # the share of the crops that are placed to hold a point or a look-alike
COARSE = 0.45  # the share of the crops that have coarser pixels, for a network that takes them
FORESHORTENED, LEAST_MU = 0.12, 0.5  # the share of the crops that are squeezed, and how far
SHIFT = 16  # The two views' origins differ by up to the network's largest stride.
SAME_EXPOSURE = 0.4  # the share of the crops whose two views differ only in their origin
BLANKED = 0.4  # the share of the second views that have a blank side, as beside a gap or the frame's edge
SCORE_REACH = 11  # the side of the square within which a blurred point keeps its score


@dataclass(frozen=True)
class Source:
    """Scenes of one kind, with the share of the crops that they supply."""

    share: float
    scenes: list[Scene]


@dataclass(frozen=True)
class Goals:
    """
    What the loss asks for besides the labels. The weights are judgements, from a few trial runs.

    Attributes
    ----------
    steadiness, shift_steadiness : float
        The weights of the disagreement between two exposures, and between two copies of one with other origins.
    exotic : bool
        Also show faculae, and pictures whose response curve is far from straight.
    bare_share : float
        The share of the crops that are seen as from space, through about half a metre.
    """

    steadiness: float = 1.5
    shift_steadiness: float = 12.0
    exotic: bool = False
    bare_share: float = 0


def _sites(scene: Scene) -> np.ndarray:
    """The pixels of a scene's bright points, and at most about as many of their look-alikes."""
    points = np.argwhere(scene.target > 0.5)
    lookalikes = np.argwhere((scene.target <= 0.5) & (curvature(scene.image) > LOOKALIKE_CURVATURE))
    return np.concatenate([points, lookalikes[:: 1 + len(lookalikes) // (len(points) + 1)]])


def _not_blank(count: int, size: int, rng: np.random.Generator) -> torch.Tensor:
    """For each crop, 0 on a band along one side or on nothing, and 1 elsewhere."""
    present = np.ones((count, 1, size, size), np.float32)
    for index in np.flatnonzero(rng.random(count) < BLANKED):
        np.rot90(present[index, 0], int(rng.integers(4)))[: rng.integers(size // 3)] = 0
    return torch.from_numpy(present)


class Crops:
    """
    Draws batches from sources of scenes, and gives a network's loss on them.

    Parameters
    ----------
    sources : list of `Source`
        Their shares need not add up to one.
    goals : `Goals`, optional
        By default, the mild ones that suit a first training and fine-tuning.
    """

    def __init__(self, sources: list[Source], goals: Goals | None = None) -> None:
        self.goals = goals or Goals()
        scenes = [scene for source in sources for scene in source.scenes]
        shares = np.array([source.share / len(source.scenes) for source in sources for _ in source.scenes])
        self.shares = shares / shares.sum()
        layers = ([s.image, s.target, s.weight, ndimage.maximum_filter(s.target, SCORE_REACH)] for s in scenes)
        self.layers = [torch.from_numpy(np.stack(stack, dtype=np.float32))[None] for stack in layers]
        # Crops favour bright points and their look-alikes, which fill a hundredth of a frame.
        self.sites = [_sites(scene) for scene in scenes]

    def draw(self, grids: torch.Tensor, rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
        """
        Cut crops from random places in random scenes.

        Parameters
        ----------
        grids : `torch.Tensor`
            From `~sunpy_features.nn.augmentation.elastic_affine_grid`.
        rng : `numpy.random.Generator`
            Picks the places.

        Returns
        -------
        image, target, weight, ceiling : `torch.Tensor`
            The ceiling is the highest target near each pixel.
        """
        crops = []
        for offsets in grids:
            index = rng.choice(len(self.layers), p=self.shares)
            layers, sites = self.layers[index], self.sites[index]
            shape, reach = np.array(layers.shape[2:]), 0.7 * float(offsets[0, 0].norm())
            centre = rng.uniform(0, shape)
            if len(sites) and rng.random() < ON_A_POINT:
                centre = sites[rng.integers(len(sites))] + rng.uniform(-reach, reach, 2)
            margin = np.minimum(reach, shape / 2)
            centre = np.clip(centre, margin, shape - margin)
            x_y, half_size = (torch.tensor(pair[::-1].tolist()) for pair in (centre, shape / 2))
            grid = ((offsets + x_y) / half_size - 1)[None]
            # Scenes are mirrored at their edges, or blank surroundings would tell the network which are the small ones.
            image = F.grid_sample(layers[:, :1], grid, "bicubic", "reflection", align_corners=False)
            crops.append(torch.cat([image, F.grid_sample(layers[:, 1:], grid, "bilinear", "reflection", False)], 1))
        return torch.cat(crops).split(1, 1)

    def published_loss(self, network: TransCNN, rng: np.random.Generator, parts: int = 1) -> torch.Tensor:
        """The paper's loss, on frames with its elastic and affine distortions. See `loss` for the parameters."""
        device, config = next(network.parameters()).device, network.config
        with torch.autocast("cpu", enabled=False):
            grids = elastic_affine_grid(max(1, config.batch // parts), config.crop, rng)
            image, target, weight, _ = (layer.to(device) for layer in self.draw(grids, rng))
        logits, edges = network(image)
        return transcnn_loss(logits, edges, target, weight)

    def loss(self, network: TransCNN, rng: np.random.Generator, parts: int = 1) -> torch.Tensor:
        """
        The loss on two exposures of each crop through a random telescope, plus their disagreement.

        Parameters
        ----------
        network : `~sunpy_features.nn.TransCNN`
            Its configuration gives the size of the batch.
        rng : `numpy.random.Generator`
            Draws the batch.
        parts : int, optional
            Draw only one of this many equal parts of a batch, to save memory.
        """
        device, config = next(network.parameters()).device, network.config
        count, crop = max(1, config.batch // parts), config.crop
        with torch.autocast("cpu", enabled=False):
            coarseness = np.where(rng.random(count) < COARSE, rng.uniform(1, config.max_coarseness, count), 1)
            mu = np.where(rng.random(count) < FORESHORTENED, rng.uniform(LEAST_MU, 1, count), 1)
            image, target, weight, ceiling = self.draw(
                elastic_affine_grid(count, crop + SHIFT, rng, coarseness, mu), rng
            )
            if self.goals.exotic:
                image, target = add_faculae(image, target, rng)
                image, ceiling = stretch_response(image, rng), torch.maximum(ceiling, target)
            one, other, widened = observe_twice(image, target, ceiling, coarseness, rng, self.goals.bare_share)
            target = target if config.draws_outlines else widened
            same = uniform(rng, 0, 1, count) < SAME_EXPOSURE
            # Only the second view is cut, so the first shows what a granule that ends at an edge really is.
            present = _not_blank(count, crop + SHIFT, rng)
            views = [one, torch.where(same, one, other) * present]
        # The second view is moved, so that agreeing with the first takes a result free of the origin.
        dy, dx = rng.integers(SHIFT // 2 + 1, size=2).tolist()
        top, left = (SHIFT - dy) // 2, (SHIFT - dx) // 2
        first = np.s_[..., top : top + crop, left : left + crop]
        second = np.s_[..., top + dy : top + dy + crop, left + dx : left + dx + crop]
        images = torch.cat([views[0][first], views[1][second]])
        logits, edges = network(
            images.to(device), torch.tensor(coarseness.tolist() * 2, device=device).view(-1, 1, 1, 1)
        )
        target = torch.cat([target[first], (target * present)[second]]).to(device)
        weight = torch.cat([weight[first], weight[second]]).to(device)
        scores = logits.float().sigmoid()
        one = (scores[:count] * present[first].to(device))[..., dy:, dx:]
        other = scores[count:, :, : crop - dy, : crop - dx]
        inner = np.s_[..., SHIFT // 2 : -SHIFT // 2, SHIFT // 2 : -SHIFT // 2]  # The views' edges see different things.
        steadiness = torch.where(same, self.goals.shift_steadiness, self.goals.steadiness).to(device)
        # The floor of 20 pixels, about one point, keeps an empty batch from counting for much.
        marked = (one.square() + other.square())[inner].sum() + 20
        disagreement = (steadiness * (one - other)[inner].square()).sum() / marked
        return score_loss(logits, edges, target, weight) + disagreement

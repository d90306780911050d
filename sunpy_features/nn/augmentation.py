"""Random distortions of batches of images, shaped ``(batch, channels, rows, columns)``."""

import numpy as np
import torch
from torch.nn import functional as F

__all__ = ["blur", "elastic_affine_grid", "uniform"]


def uniform(rng: np.random.Generator, low: float, high: float, count: int) -> torch.Tensor:
    """One random number for each image of a batch, shaped to broadcast against it."""
    return torch.from_numpy(rng.uniform(low, high, (count, 1, 1, 1))).float()


def elastic_affine_grid(count: int, size: int, rng: np.random.Generator) -> torch.Tensor:
    """
    Where to sample square crops: offsets ``(x, y)`` in pixels from each crop's centre, as ``(count, size, size, 2)``.

    Each crop is turned, mirrored, zoomed and stretched, then bent by a smooth displacement field (Simard et al. 2003).
    """

    def turns() -> np.ndarray:
        angle = rng.uniform(0, 2 * np.pi, count)
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T

    stretch = np.exp(rng.normal(0, 0.09, (count, 1, 1)) + rng.normal(0, 0.07, (count, 2, 1)))
    stretch[:, 0] *= rng.choice([-1, 1], (count, 1))
    matrix = torch.from_numpy(turns() @ (stretch * turns())).float()
    axis = torch.arange(size) - (size - 1) / 2
    lattice = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)
    knots = torch.from_numpy(rng.normal(0, 2.2, (count, 2, size // 24 + 2, size // 24 + 2))).float()
    bends = F.interpolate(F.interpolate(knots, size // 4, mode="bicubic"), size, mode="bilinear")
    return (lattice.view(1, -1, 2) @ matrix).view(count, size, size, 2) + bends.permute(0, 2, 3, 1)


def blur(images: torch.Tensor, sigma: torch.Tensor, radius: int = 7) -> torch.Tensor:
    """Smooth each one-channel image with a Gaussian of its own width."""
    kernels = torch.softmax(-0.5 * (torch.arange(-radius, radius + 1) / sigma.clamp(min=0.05)) ** 2, -1)
    padded = F.pad(images.transpose(0, 1), (radius,) * 4, mode="reflect")
    across = F.conv2d(padded, kernels, groups=len(images))
    return F.conv2d(across, kernels.transpose(2, 3), groups=len(images)).transpose(0, 1)

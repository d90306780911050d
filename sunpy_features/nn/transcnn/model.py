"""MBP-TransCNN (Yang et al. 2023): a two-branch encoder, an edge-aware module and a cascaded upsampler."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

from sunpy_features.nn.transcnn.transformer import VisionTransformer
from sunpy_features.nn.weights import Network

__all__ = [
    "TRANSCNN_PRESETS",
    "TransCNN",
    "TransCNNConfig",
]

PATCH = 16  # the paper's patch size, and the stride of the ResNet's last stage
NORM_MOMENTUM = 0.02  # A fifth of torch's default, as the batches are small and mix instruments.
INITIAL_LOGIT = -4  # About one pixel in a hundred is a bright point.


@dataclass(frozen=True, kw_only=True)
class TransCNNConfig:
    """
    The sizes of an MBP-TransCNN and of its training batches. The defaults are the published ones.

    Attributes
    ----------
    widths : tuple of int
        The ResNet's channels at 1/2, 1/4, 1/8 and 1/16 of the resolution.
    blocks : tuple of int
        The number of residual blocks in its three stages.
    bottleneck : bool
        Whether these are bottleneck blocks, as in ResNet-50, or pairs of 3 × 3 convolutions.
    hidden, depth, heads : int
        The width, layers and attention heads of each Transformer. A depth of 0 leaves out the one after the ResNet.
    window : int
        The side of the square of 16-pixel patches that attention spans.
    decoder : tuple of int
        The upsampler's channels, from 1/16 of the resolution on. With five entries it reaches full resolution. With
        four it stops at half, and predicts 2 × 2 pixels at each place.
    edge_width : int
        The channels of the edge-aware module.
    vit_branch, edge_module : bool
        Switches for the paper's two ablations.
    antialias : bool
        Blur before each halving in the ResNet, and interpolate the output, so that it depends little on the
        image's origin.
    light_upsampler : bool
        Add each skip connection instead of concatenating it, and follow it with one convolution instead of two.
    max_coarseness : float
        How many times larger than the GST's 0.034″ its pixels may be. Above 1, the network is told their size.
    draws_outlines : bool
        Whether the network's output has the outlines of the masks that it was trained on. If not, it only marks
        points, generously: their scores are weighed by their surroundings, and their outlines come from the image.
    crop, batch : int
        The side of a training crop in pixels, and the number of crops in a batch.
    """

    widths: tuple[int, ...] = (64, 256, 512, 1024)
    blocks: tuple[int, ...] = (3, 4, 6)
    bottleneck: bool = True
    hidden: int = 768
    depth: int = 12
    heads: int = 12
    window: int = 40
    decoder: tuple[int, ...] = (512, 256, 128, 64, 16)
    edge_width: int = 64
    vit_branch: bool = True
    edge_module: bool = True
    antialias: bool = False
    light_upsampler: bool = False
    max_coarseness: float = 1.0
    draws_outlines: bool = True
    crop: int = 640
    batch: int = 1


TRANSCNN_PRESETS = {
    "paper": TransCNNConfig(),
    # No Transformers: their patches, windows and position embeddings tie a point's score to its place in the frame.
    "compact": TransCNNConfig(
        widths=(16, 32, 64, 128),
        blocks=(2, 2, 2),
        bottleneck=False,
        hidden=64,
        depth=0,
        heads=2,
        window=7,
        decoder=(128, 64, 32, 16),
        edge_width=16,
        vit_branch=False,
        edge_module=False,
        antialias=True,
        light_upsampler=True,
        max_coarseness=1.8,
        draws_outlines=False,
        crop=112,
        batch=8,
    ),
}


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs, momentum=NORM_MOMENTUM)
    )


def _conv_relu(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return _conv(inputs, outputs, size, stride).append(nn.ReLU(inplace=True))


def _pixel_head(inputs: int, upscale: int, size: int, smooth: bool = False) -> nn.Sequential:
    conv = nn.Conv2d(inputs, 1 if smooth else upscale**2, size, padding=size // 2, bias=True)
    assert conv.bias is not None
    nn.init.constant_(conv.bias, INITIAL_LOGIT)
    return nn.Sequential(
        conv, nn.Upsample(scale_factor=upscale, mode="bilinear") if smooth else nn.PixelShuffle(upscale)
    )


def _enlarge(features: torch.Tensor, factor: int) -> torch.Tensor:
    return F.interpolate(features, scale_factor=factor, mode="bilinear")


class BlurPool(torch.autograd.Function):
    """Takes every second place of an even-sized grid, after a binomial blur."""

    @staticmethod
    def forward(_: object, features: torch.Tensor) -> torch.Tensor:
        taps = features.new_tensor([1, 3, 3, 1]) / 8
        kernel = torch.outer(taps, taps).expand(features.shape[1], 1, -1, -1)
        return F.conv2d(features, kernel, stride=2, padding=1, groups=features.shape[1])

    @staticmethod
    def backward(_: object, gradient: torch.Tensor) -> torch.Tensor:
        # Bilinear interpolation has the same taps, and on a CPU it is much faster than the convolution's own gradient.
        return _enlarge(F.pad(gradient / 4, (1, 1, 1, 1)), 2)[..., 2:-2, 2:-2]


class Residual(nn.Module):
    """A ResNet block."""

    def __init__(self, inputs: int, outputs: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        if bottleneck:
            inner = outputs // 4
            layers = [_conv_relu(inputs, inner, 1), _conv_relu(inner, inner, 3, stride), _conv(inner, outputs, 1)]
        else:
            layers = [_conv_relu(inputs, outputs, 3, stride), _conv(outputs, outputs)]
        self.body = nn.Sequential(*layers)
        self.downsample = nn.Identity() if (inputs, stride) == (outputs, 1) else _conv(inputs, outputs, 1)
        self.stride = stride

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # As a strided 1 × 1 convolution, whose gradient corrupts memory in torch 2.13 on a CPU with 8 channels.
        shortcut = self.downsample(features[..., :: self.stride, :: self.stride])
        return F.relu(self.body(features).add_(shortcut), inplace=True)


class ResNet(nn.Module):
    """A ResNet without its last stage. Returns its features at 1/2, 1/4, 1/8 and 1/16 of the resolution."""

    def __init__(self, config: TransCNNConfig) -> None:
        super().__init__()
        self.stem = _conv_relu(1, config.widths[0], 7, 2)
        self.antialias = config.antialias
        # What the size of the pixels adds to each channel.
        self.scale_embed = nn.Parameter(torch.zeros(config.widths[0], 1, 1)) if config.max_coarseness > 1 else None
        self.stages = nn.ModuleList()
        strides = (1, 1, 1) if config.antialias else (1, 2, 2)
        for inputs, outputs, count, stride in zip(
            config.widths, config.widths[1:], config.blocks, strides, strict=False
        ):
            rest = (Residual(outputs, outputs, 1, config.bottleneck) for _ in range(count - 1))
            self.stages.append(nn.Sequential(Residual(inputs, outputs, stride, config.bottleneck), *rest))

    def forward(self, image: torch.Tensor, coarseness: torch.Tensor | float) -> list[torch.Tensor]:
        levels = [self.stem(image).contiguous(memory_format=torch.channels_last)]
        features = BlurPool.apply(levels[0]) if self.antialias else F.max_pool2d(levels[0], 3, 2, 1)
        if self.scale_embed is not None:
            features = features + ((coarseness - 1) * self.scale_embed).to(features.dtype)
        for index, stage in enumerate(self.stages):
            features = stage(BlurPool.apply(features) if self.antialias and index > 0 else features)
            levels.append(features)
        return levels


class Upsampler(nn.Sequential):
    """One step of the cascaded upsampler: it doubles the resolution and takes in a skip connection."""

    def __init__(self, inputs: int, skip: int, outputs: int) -> None:
        super().__init__(_conv_relu(inputs + skip, outputs), _conv_relu(outputs, outputs))

    def forward(self, features: torch.Tensor, skip: torch.Tensor | None = None) -> torch.Tensor:
        features = _enlarge(features, 2)
        return super().forward(features if skip is None else torch.cat([features, skip], 1))


class LightUpsampler(nn.Module):
    """The same step at a third of the cost, with the skip connection added."""

    def __init__(self, inputs: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.project = _conv(inputs, skip or outputs, 1)
        self.mix = _conv_relu(skip or outputs, outputs)

    def forward(self, features: torch.Tensor, skip: torch.Tensor | None = None) -> torch.Tensor:
        features = _enlarge(self.project(features), 2)
        return self.mix(features if skip is None else features.add_(skip))


class EdgeModule(nn.Module):
    """Finds bright points' edges from the 7 × 7 convolution's detail and a Transformer's context."""

    def __init__(self, detail: int, context: int, width: int) -> None:
        super().__init__()
        # Adding two 1 × 1 convolutions equals one over the concatenation, and lets the context's run on few tokens.
        self.detail = nn.Conv2d(detail, width, 1, bias=False)
        self.context = nn.Conv2d(context, width, 1)
        self.head = _pixel_head(width, 2, 3)

    def forward(self, detail: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        return self.head(F.relu(self.detail(detail) + _enlarge(self.context(context), PATCH // 2), inplace=True))


class TransCNN(Network):
    """
    The segmentation network for magnetic bright points.

    It takes images of shape ``(batch, 1, rows, columns)``, of any size, and returns two tensors of logits of that
    shape: one for the mask, and one for its edges (`None` without the edge-aware module). A second argument,
    ``coarseness``, is the size of the images' pixels over the GST's: a number, or a ``(batch, 1, 1, 1)`` tensor.

    Parameters
    ----------
    config : `TransCNNConfig`
        Such as ``TRANSCNN_PRESETS["paper"]``.

    References
    ----------
    * Yang et al. 2023, A&A, "A deep learning approach for automated segmentation of magnetic bright points in the
      solar photosphere".
    """

    Config = TransCNNConfig

    def __init__(self, config: TransCNNConfig) -> None:
        super().__init__(config)
        sizes = (config.hidden, config.depth, config.heads, config.window)
        self.resnet = ResNet(config)
        self.hybrid_vit = VisionTransformer(config.widths[-1], 1, *sizes) if config.depth else None
        self.plain_vit = VisionTransformer(1, PATCH, *sizes) if config.vit_branch else None
        self.edges = EdgeModule(config.widths[0], config.hidden, config.edge_width) if config.edge_module else None
        self.bridge = _conv_relu(config.hidden if config.depth else config.widths[-1], config.decoder[0])
        skips = (*config.widths[2::-1], 0)
        step = LightUpsampler if config.light_upsampler else Upsampler
        self.upsampler = nn.ModuleList(
            step(inputs, skip, outputs)
            for inputs, outputs, skip in zip(config.decoder, config.decoder[1:], skips, strict=False)
        )
        self.head = _pixel_head(config.decoder[-1], PATCH // 2 ** len(self.upsampler), 3, config.antialias)

    def forward(
        self, image: torch.Tensor, coarseness: torch.Tensor | float = 1.0
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        rows, columns = image.shape[2:]
        image = F.pad(image, (0, -columns % PATCH, 0, -rows % PATCH))
        *skips, deepest = self.resnet(image, coarseness)
        context = tokens = deepest if self.hybrid_vit is None else self.hybrid_vit(deepest)
        if self.plain_vit is not None:
            context = self.plain_vit(image)
            tokens = tokens + context
        edges = None
        if self.edges is not None:
            edges = self.edges(skips[0], context)
            skips[0] = skips[0] * (1 + F.avg_pool2d(edges.sigmoid(), 2))
            edges = edges[..., :rows, :columns]
        features = self.bridge(tokens.contiguous(memory_format=torch.channels_last))
        for block in self.upsampler:
            features = block(features, skips.pop() if skips else None)
        return self.head(features)[..., :rows, :columns], edges

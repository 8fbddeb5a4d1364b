"""The benchmark's models, with random weights. Each has a tiny form, for trying it on a CPU."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.layers, self.shortcut = nn.Sequential(*layers), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.layers(x)


class Apply(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Attention(nn.Module):
    """Over all but the first and last dims. A decoder's is causal, with rotary positions."""

    def __init__(
        self, width: int, heads: int, key_heads: int = 0, is_decoder: bool = False
    ) -> None:
        super().__init__()
        self.heads = [heads, key_heads or heads, key_heads or heads]
        self.head_size, self.is_decoder = width // heads, is_decoder
        self.qkv = nn.Linear(width, sum(self.heads) * self.head_size, bias=not is_decoder)
        self.out = nn.Linear(width, width, bias=not is_decoder)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(x.flatten(1, -2)).unflatten(-1, (-1, self.head_size)).transpose(1, 2)
        q, k, v = heads.split(self.heads, dim=1)
        if self.is_decoder:
            q, k = rotated(q), rotated(k)
        is_grouped = self.heads[0] != self.heads[1]
        y = F.scaled_dot_product_attention(
            q, k, v, is_causal=self.is_decoder, enable_gqa=is_grouped
        )
        return self.out(y.transpose(1, 2).flatten(2)).view(x.shape)


def rotated(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    rates = torch.logspace(0, -4, first.shape[-1], device=x.device)
    angles = torch.arange(x.shape[-2], device=x.device).outer(rates)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)


def on_pixels(*layers: nn.Module) -> nn.Module:
    """Runs layers that want the channels as the last dim."""
    there, back = Apply(lambda x: x.permute(0, 2, 3, 1)), Apply(lambda x: x.permute(0, 3, 1, 2))
    return nn.Sequential(there, *layers, back)


def perceptron(width: int) -> list[nn.Module]:
    return [
        nn.LayerNorm(width),
        nn.Linear(width, 4 * width),
        nn.GELU(),
        nn.Linear(4 * width, width),
    ]


def classifier(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000)]


def resnet50(is_tiny: bool) -> nn.Module:
    def convolve(inputs: int, outputs: int, taps: int, stride: int = 1) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs))

    channels, depths = (8, [1]) if is_tiny else (64, [3, 4, 6, 3])
    layers = [convolve(3, channels, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    for stage, width in enumerate([channels << stage for stage in range(len(depths))]):
        for block in range(depths[stage]):
            stride = 2 if stage > 0 and block == 0 else 1
            bottleneck = Residual(
                *[convolve(channels, width, 1), nn.ReLU(True)],
                *[convolve(width, width, 3, stride), nn.ReLU(True)],
                convolve(width, 4 * width, 1),
                shortcut=convolve(channels, 4 * width, 1, stride) if block == 0 else None,
            )
            layers += [bottleneck, nn.ReLU(True)]
            channels = 4 * width
    return nn.Sequential(*layers, *classifier(channels))


def convnext_t(is_tiny: bool) -> nn.Module:
    width, depths = (8, [1]) if is_tiny else (96, [3, 3, 9, 3])
    layers = [nn.Conv2d(3, width, 4, 4), on_pixels(nn.LayerNorm(width))]
    for stage, depth in enumerate(depths):
        if stage > 0:
            layers += [on_pixels(nn.LayerNorm(width)), nn.Conv2d(width, 2 * width, 2, 2)]
            width *= 2
        for _ in range(depth):
            depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
            layers.append(Residual(depthwise, on_pixels(*perceptron(width))))
    return nn.Sequential(*layers, *classifier(width))


def vit_b(is_tiny: bool) -> nn.Module:
    width, heads, depth = (16, 2, 1) if is_tiny else (768, 12, 12)
    # The padding stands for the class token.
    tokens = Apply(lambda x: F.pad(x.flatten(2).transpose(1, 2), (0, 0, 1, 0)))
    layers = [nn.Conv2d(3, width, 16, 16), tokens]
    for _ in range(depth):
        layers += [
            Residual(nn.LayerNorm(width), Attention(width, heads)),
            Residual(*perceptron(width)),
        ]
    return nn.Sequential(
        *layers, nn.LayerNorm(width), Apply(lambda x: x[:, 0]), nn.Linear(width, 1000)
    )


class GatedPerceptron(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(F.silu(self.gate(x)) * self.up(x))


def llama_layers(is_tiny: bool) -> nn.Module:
    """Four of Llama 3 8B's."""
    width, hidden, heads, depth = (32, 64, 4, 1) if is_tiny else (4096, 14336, 32, 4)
    layers = []
    for _ in range(depth):
        layers.append(
            Residual(nn.RMSNorm(width), Attention(width, heads, heads // 4, is_decoder=True))
        )
        layers.append(Residual(nn.RMSNorm(width), GatedPerceptron(width, hidden)))
    return nn.Sequential(*layers)


def diffusion_block(inputs: int, outputs: int, attends: bool = False) -> nn.Module:
    def convolve(channels: int) -> list[nn.Module]:
        norm = nn.GroupNorm(min(32, channels // 4), channels)
        return [norm, nn.SiLU(), nn.Conv2d(channels, outputs, 3, padding=1)]

    shortcut = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else None
    block = Residual(*convolve(inputs), *convolve(outputs), shortcut=shortcut)
    if not attends:
        return block
    attention = Residual(nn.LayerNorm(outputs), Attention(outputs, max(outputs // 64, 1)))
    return nn.Sequential(block, on_pixels(attention, Residual(*perceptron(outputs))))


class UNetLevel(nn.Module):
    def __init__(self, inputs: int, widths: list[int], attends: bool = False) -> None:
        super().__init__()
        width, *deeper = widths
        self.down = diffusion_block(inputs, width, attends)
        self.inner = diffusion_block(width, width, attends)
        if deeper:
            lower = UNetLevel(width, deeper, attends=True)
            self.inner = nn.Sequential(
                nn.Conv2d(width, width, 3, 2, 1), lower, nn.Upsample(scale_factor=2)
            )
        self.up = diffusion_block(width + (deeper or widths)[0], width, attends)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.inner(x)], dim=1))


def unet(is_tiny: bool) -> nn.Module:
    widths = [8, 8] if is_tiny else [320, 640, 1280]
    first, last = nn.Conv2d(4, widths[0], 3, padding=1), nn.Conv2d(widths[0], 4, 3, padding=1)
    return nn.Sequential(first, UNetLevel(widths[0], widths), last)


def vae_decoder(is_tiny: bool) -> nn.Module:
    widths, depth = ([8, 8], 1) if is_tiny else ([512, 512, 256, 128], 3)
    channels = widths[0]
    layers: list[nn.Module] = [nn.Conv2d(4, channels, 3, padding=1)]
    for stage, width in enumerate(widths):
        if stage > 0:
            layers += [nn.Upsample(scale_factor=2), nn.Conv2d(channels, channels, 3, padding=1)]
        for _ in range(depth):
            layers.append(diffusion_block(channels, width))
            channels = width
    return nn.Sequential(*layers, nn.SiLU(), nn.Conv2d(channels, 3, 3, padding=1))


@dataclass(frozen=True)
class Model:
    build: Callable[[bool], nn.Module]
    large_batch: int
    sample: tuple[int, ...]
    tiny_sample: tuple[int, ...]


MODELS = {
    "ResNet-50": Model(resnet50, 128, (3, 224, 224), (3, 32, 32)),
    "ConvNeXt-T": Model(convnext_t, 128, (3, 224, 224), (3, 32, 32)),
    "ViT-B": Model(vit_b, 128, (3, 224, 224), (3, 32, 32)),
    "Llama layers": Model(llama_layers, 8, (1024, 4096), (8, 32)),
    "U-Net": Model(unet, 16, (4, 64, 64), (4, 8, 8)),
}

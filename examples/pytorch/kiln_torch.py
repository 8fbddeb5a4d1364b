"""Layers that run on kiln: `convert(model)` puts them in place of PyTorch's own."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

BUILD = Path(os.environ.get("KILN_TORCH_BUILD", Path(__file__).parent / "build"))
torch.ops.load_library(str(BUILD / "libkiln_torch.so"))
ops = torch.ops.kiln

FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS = range(3)
RELU = (3.0, 0.0, 0.0, 0.0)


def layout_of(x: Tensor) -> torch.memory_format:
    return torch.channels_last if x.stride(1) == 1 else torch.contiguous_format


class Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, w: Tensor, layer: Any) -> Tensor:
        axes = zip(x.shape[2:], w.shape[2:], layer.stride, layer.padding, layer.dilation)
        image = [(size + 2 * p - d * (taps - 1) - 1) // s + 1 for size, taps, s, p, d in axes]
        shape = (x.shape[0], w.shape[0], *image)
        y = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout_of(x))
        ctx.geometry = (layer.stride + layer.padding + layer.dilation, layer.groups)
        ctx.save_for_backward(x, w)
        ops.convolve(FORWARD, w, x, y, *ctx.geometry)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (x, w), (dy,) = ctx.saved_tensors, gradients
        dx, dw = None, torch.empty_like(w)
        if ctx.needs_input_grad[0]:
            dx = torch.empty_like(x)
            ops.convolve(BACKWARD_DATA, w, dx, dy, *ctx.geometry)
        ops.convolve(BACKWARD_WEIGHTS, dw, x, dy, *ctx.geometry)
        return dx, dw, None


class Normalize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, bias: Tensor, layer: Any) -> Any:
        y, *statistics = ops.norm_training(
            x, scale, bias, layer.running_mean, layer.running_var, layer.eps, layer.momentum
        )
        ctx.save_for_backward(x, scale, *statistics)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        x, *vectors = ctx.saved_tensors
        dy = gradients[0].contiguous(memory_format=layout_of(x))
        return *ops.norm_backward(x, dy, *vectors), None


class Rectify(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Any:
        y = ops.activate(x, RELU)
        ctx.save_for_backward(y)  # It has x's sign, and the next layer keeps it anyway.
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return ops.activate_backward(*ctx.saved_tensors, *gradients, RELU)


class Conv2d(nn.Conv2d):
    def forward(self, x: Tensor) -> Any:
        if self.bias is not None or self.padding_mode != "zeros" or isinstance(self.padding, str):
            raise NotImplementedError("this example has no bias, and only numbered zero padding")
        return Convolve.apply(x, self.weight, self)


class BatchNorm2d(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Any:
        if self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            return Normalize.apply(x, self.weight, self.bias, self)
        if torch.is_grad_enabled():
            raise NotImplementedError("in eval mode this example needs torch.no_grad()")
        return ops.norm_inference(
            x, self.weight, self.bias, self.running_mean, self.running_var, self.eps
        )


class ReLU(nn.ReLU):
    def forward(self, x: Tensor) -> Any:
        return Rectify.apply(x)


def convert(model: nn.Module) -> nn.Module:
    """Changes the model in place. Its parameters and their names stay as they are."""
    ours: dict[type, type] = {nn.Conv2d: Conv2d, nn.BatchNorm2d: BatchNorm2d, nn.ReLU: ReLU}
    for layer in model.modules():
        layer.__class__ = ours.get(type(layer), type(layer))
    return model

"""Guesses the calls that a model's later layers will make, so that they compile in parallel.

It takes the layers in the order of their registration, and runs none of the model's own code. A
wrong guess costs only a compile in the background.
"""

import contextlib
import inspect
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

import kiln
from kiln.torch import _devices
from kiln.torch._array import Array, packed_strides
from kiln.torch._background import compile_ahead
from kiln.torch._draft import Draft, Planner
from kiln.torch._operators import batch_norm, convolution, norms

_CONVOLUTION = nn.modules.conv._ConvNd
_BATCH_NORM = nn.modules.batchnorm._BatchNorm
_POOLS = nn.modules.pooling._MaxPoolNd, nn.modules.pooling._AvgPoolNd

# The inputs that each layer has been forecast to get.
_forecast: WeakKeyDictionary[nn.Module, set[tuple[Any, ...]]] = WeakKeyDictionary()


def compile_later_layers(draft: Draft) -> None:
    """`draft` is that of a convolution which had to wait for its kernels."""
    callers = list(_calling_modules())
    if not callers or not isinstance(callers[0], _CONVOLUTION):
        return
    x = Array.of(draft.arguments[0], 0)
    if _devices.is_capturing(draft.device) or not _is_new(callers[0], x):
        return
    layers = list(callers[-1].modules())
    if callers[0] not in layers:
        return
    passes = list(_passes(layers[layers.index(callers[0]) :], x, draft.device))
    forward = [each for descriptions, _ in passes for each in descriptions]
    compile_ahead(draft.device, forward)
    compile_ahead(draft.device, [each for _, descriptions in passes for each in descriptions])
    # After a second image size, more are likely.
    if len({shape[2:] for shape, *_ in _forecast[callers[0]]}) > 1:
        compile_ahead(draft.device, forward, for_any_size=True)


def _calling_modules() -> Iterator[nn.Module]:
    """From the innermost."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is nn.Module._call_impl.__code__:
            yield frame.f_locals["self"]
        frame = frame.f_back


def _is_new(layer: nn.Module, x: Array) -> bool:
    inputs = _forecast.setdefault(layer, set())
    count = len(inputs)
    inputs.add((x.shape, x.strides, x.dtype, layer.training, torch.is_grad_enabled()))
    return len(inputs) > count


def _passes(
    layers: Sequence[nn.Module], x: Array, device: torch.device
) -> Iterator[tuple[list[kiln.Description], list[kiln.Description]]]:
    """Each layer's operations, and those of its backward pass."""
    latest = {x.shape[1]: x}  # By channels: a shortcut takes the last image that suits it.
    planned = set()
    for layer in layers:
        if isinstance(layer, _CONVOLUTION) and layer.in_channels != x.shape[1]:
            x = latest.get(layer.in_channels) or _resized(x, layer.in_channels, x.shape[2:])
        if isinstance(layer, nn.GroupNorm) and device.type != "cpu":
            x = replace(x, strides=packed_strides(x.shape, range(x.rank)))
        draft = Draft()
        with contextlib.suppress(Exception):  # The guess may make no sense for this layer.
            if call := _call_of(layer, x, device):
                planner, arguments = call
                results = planner(draft, *draft.read(arguments))
                _is_new(layer, x)
                call_text = f"{layer.extra_repr()} {x}"
                x = results if isinstance(results, Array) else results[0] or x
                if call_text not in planned:
                    planned.add(call_text)
                    yield draft.descriptions, draft.expected
            else:
                x = _resampled(layer, x)
        latest[x.shape[1]] = x


def _call_of(layer: Any, x: Array, device: torch.device) -> tuple[Planner, list[Any]] | None:
    if not isinstance(layer, _CONVOLUTION | _BATCH_NORM | nn.GroupNorm):
        return None
    # A parametrised weight is the model's own code, and is not among these.
    weight, bias = (layer._parameters.get(name) for name in ("weight", "bias"))
    image = torch.empty_strided(x.shape, x.strides, dtype=x.dtype, device=device)
    image.requires_grad = torch.is_grad_enabled() if x.argument is None else x.requires_grad
    if isinstance(layer, _BATCH_NORM):
        statistics = layer.running_mean, layer.running_var, layer.training, layer.momentum or 0.1
        return batch_norm.native, [image, weight, bias, *statistics, layer.eps]
    if isinstance(layer, nn.GroupNorm):
        sizes = *x.shape[:2], math.prod(x.shape[2:]), layer.num_groups
        return norms.group, [image, weight, bias, *sizes, layer.eps]
    if weight is None:
        return None
    geometry = [layer.stride, layer.padding, layer.dilation, layer.transposed, layer.output_padding]
    operands = [image, _as_autocast(weight, x), None if bias is None else _as_autocast(bias, x)]
    return convolution.forward, [*operands, *geometry, layer.groups]


def _as_autocast(parameter: Tensor, x: Array) -> Tensor:
    return torch.empty_like(parameter, dtype=x.dtype, requires_grad=parameter.requires_grad)


def _resampled(layer: Any, x: Array) -> Array:
    if isinstance(layer, _POOLS) and isinstance(layer.stride, int):
        return _resized(x, x.shape[1], [math.ceil(side / layer.stride) for side in x.shape[2:]])
    if isinstance(layer, nn.Upsample) and isinstance(layer.scale_factor, float):
        return _resized(x, x.shape[1], [int(side * layer.scale_factor) for side in x.shape[2:]])
    return x


def _resized(x: Array, channels: int, sides: Sequence[int]) -> Array:
    shape = (x.shape[0], channels, *sides)
    return replace(x, shape=shape, strides=packed_strides(shape, x.order))

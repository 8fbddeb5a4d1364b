"""Guesses the calls that a model's later layers will make, so that they compile in parallel.

It takes the layers in the order of their registration, and calls none of them. A wrong guess costs
only a compile in the background.
"""

import contextlib
import inspect
import math
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

import kiln
from kiln.torch import _devices
from kiln.torch._array import Array, packed_strides
from kiln.torch._background import compile_ahead
from kiln.torch._draft import Draft, Planner
from kiln.torch._operators import batch_norm, convolution, norms

_CONVOLUTION = nn.modules.conv._ConvNd
_BATCH_NORM = nn.modules.batchnorm._BatchNorm
_POOLS = nn.modules.pooling._MaxPoolNd, nn.modules.pooling._AvgPoolNd
_LONGEST_STAND_IN_SIDE = 16


@dataclass
class _History:
    input_shapes: set[object] = field(default_factory=set)  # At which the model has stalled.
    guessed_calls: set[object] = field(default_factory=set)


_histories: dict[int, _History] = {}  # By id, since a model may define its own equality.


def compile_later_layers(draft: Draft) -> None:
    """`draft` is that of a convolution which had to wait for its kernels."""
    callers = list(_calling_modules())
    if not callers or _devices.is_capturing(draft.device):
        return
    (current, _), (model, inputs) = callers[0], callers[-1]
    history = _history_of(model)
    tensors = [each for each in tree_leaves(inputs) if isinstance(each, Tensor)]
    history.input_shapes.add(tensors[0].shape[1:] if tensors else None)
    x = Array.of(draft.arguments[0], 0)
    if not isinstance(current, _CONVOLUTION) or _key(current, x) in history.guessed_calls:
        return
    history.guessed_calls.add(_key(current, x))

    layers = list(model.modules())
    first = next((index for index, each in enumerate(layers) if each is current), len(layers))
    forward: list[kiln.Description] = []
    backward: list[kiln.Description] = []
    distinct = set()
    for layer, image, later in _guesses(layers[first:], x, draft.device):
        history.guessed_calls.add(_key(layer, image))
        layouts = repr([image, [each.shape for each in later.arguments], later.allocations])
        if layouts not in distinct:
            distinct.add(layouts)
            forward += later.descriptions
            backward += later.expected
    compile_ahead(draft.device, forward + backward)
    if len(history.input_shapes) > 1:  # More are then likely.
        compile_ahead(draft.device, forward, for_any_size=True)


def _calling_modules() -> Iterator[tuple[nn.Module, Any]]:
    """From the innermost, each with its arguments."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is nn.Module._call_impl.__code__:
            yield frame.f_locals["self"], (frame.f_locals["args"], frame.f_locals["kwargs"])
        frame = frame.f_back


def _history_of(model: nn.Module) -> _History:
    if id(model) not in _histories:
        weakref.finalize(model, _histories.pop, id(model), None)
    return _histories.setdefault(id(model), _History())


def _key(layer: nn.Module, x: Array) -> object:
    return id(layer), x.dtype, x.shape, x.strides, layer.training, torch.is_grad_enabled()


def _guesses(
    layers: Sequence[nn.Module], x: Array, device: torch.device
) -> Iterator[tuple[nn.Module, Array, Draft]]:
    """Each layer that kiln serves, with its input and the draft of its call."""
    latest = {x.shape[1]: x}  # By channels: a shortcut takes the last image that suits it.
    for layer in layers:
        with contextlib.suppress(Exception):  # The guess may make no sense for this layer.
            if isinstance(layer, _CONVOLUTION) and layer.in_channels != x.shape[1]:
                x = latest.get(layer.in_channels) or _resized(x, layer.in_channels, x.shape[2:])
            elif isinstance(layer, nn.GroupNorm) and device.type != "cpu":
                x = replace(x, strides=packed_strides(x.shape, range(x.rank)))
            if call := _call_of(layer, x):
                planner, arguments = call
                draft = Draft()
                image = replace(draft.read(_stand_in(x, device)), shape=x.shape, strides=x.strides)
                results = planner(draft, image, *draft.read(arguments))
                yield layer, x, draft
                x = results if isinstance(results, Array) else results[0] or x
            else:
                x = _resampled(layer, x)
        latest[x.shape[1]] = x


def _stand_in(x: Array, device: torch.device) -> Tensor:
    """A small tensor with the same layout, for the planners' questions to PyTorch."""
    shape = [1, x.shape[1], *(min(side, _LONGEST_STAND_IN_SIDE) for side in x.shape[2:])]
    tensor = torch.empty_strided(
        shape, packed_strides(shape, x.order), dtype=x.dtype, device=device
    )
    return tensor.requires_grad_(x.requires_grad if x.argument is not None else True)


def _call_of(layer: Any, x: Array) -> tuple[Planner, list[Any]] | None:
    """The planner, and its arguments after the input."""
    # A parametrised weight would run the model's own code, and is not among these.
    weight, bias = (layer._parameters.get(name) for name in ("weight", "bias"))
    if isinstance(layer, _BATCH_NORM):
        statistics = layer.running_mean, layer.running_var, layer.training, layer.momentum or 0.1
        return batch_norm.native, [weight, bias, *statistics, layer.eps]
    if isinstance(layer, nn.GroupNorm):
        sizes = *x.shape[:2], math.prod(x.shape[2:]), layer.num_groups
        return norms.group, [weight, bias, *sizes, layer.eps]
    if not isinstance(layer, _CONVOLUTION) or weight is None:
        return None
    padding = layer._reversed_padding_repeated_twice[-2::-2]  # In numbers, even for "same".
    geometry = [layer.stride, padding, layer.dilation, layer.transposed, layer.output_padding]
    operands = [_as_autocast(weight, x), None if bias is None else _as_autocast(bias, x)]
    return convolution.forward, [*operands, *geometry, layer.groups]


def _as_autocast(parameter: Tensor, x: Array) -> Tensor:
    if parameter.dtype == x.dtype:
        return parameter
    return torch.empty_like(parameter, dtype=x.dtype, requires_grad=parameter.requires_grad)


def _resampled(layer: Any, x: Array) -> Array:
    sides = x.shape[2:]
    if isinstance(layer, _POOLS) and isinstance(layer.stride, int):
        return _resized(x, x.shape[1], [math.ceil(side / layer.stride) for side in sides])
    if isinstance(layer, nn.Upsample) and isinstance(layer.scale_factor, float):
        return _resized(x, x.shape[1], [int(side * layer.scale_factor) for side in sides])
    return x


def _resized(x: Array, channels: int, sides: Sequence[int]) -> Array:
    shape = (x.shape[0], channels, *sides)
    return replace(x, shape=shape, strides=packed_strides(shape, x.order), argument=None)

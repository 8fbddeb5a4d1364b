"""Layer, group and RMS norm."""

import math
from collections.abc import Sequence

import torch

from kiln.torch._array import FLOATS, Array, require, require_floats, require_shape
from kiln.torch._composite import Wanted
from kiln.torch._draft import Draft, Results


def parameter_type(x: Array, *parameters: Array | None) -> torch.dtype:
    """The one that they share, which is the input's or float32."""
    require_floats(x)
    types = {each.dtype for each in parameters if each} or {x.dtype}
    require(types in ({x.dtype}, {torch.float32}), "the types differ")
    return types.pop()


def _last_dims(x: Array, shape: Sequence[int], *parameters: Array | None) -> list[int]:
    require(shape and x.shape[-len(shape) :] == tuple(shape), "the shapes do not match")
    require_shape(shape, *parameters)
    return list(range(x.rank - len(shape), x.rank))


def _statistics_shape(x: Array, dims: list[int]) -> list[int]:
    return [1 if dim in dims else extent for dim, extent in enumerate(x.shape)]


def layer(
    draft: Draft,
    x: Array,
    shape: Sequence[int],
    scale: Array | None,
    bias: Array | None,
    epsilon: float,
) -> Results:
    dims = _last_dims(x, shape, scale, bias)
    dtype = parameter_type(x, scale, bias)
    require(draft.is_on_cpu or dtype == x.dtype, "the types differ")
    statistics = dtype if draft.is_on_cpu else torch.float32, _statistics_shape(x, dims)
    y, mean, inverse_deviation = draft.new_like(x), draft.new(*statistics), draft.new(*statistics)
    draft.run(
        "layer_norm_forward",
        dims=dims,
        x=x,
        scale=scale,
        bias=bias,
        epsilon=epsilon,
        y=y,
        mean=mean,
        inverse_deviation=inverse_deviation,
    )
    wanted = [True, scale is not None, bias is not None]
    draft.expect(layer_backward, y, x, shape, mean, inverse_deviation, scale, bias, wanted)
    return y, mean, inverse_deviation


def layer_backward(
    draft: Draft,
    dy: Array,
    x: Array,
    shape: Sequence[int],
    mean: Array,
    inverse_deviation: Array,
    scale: Array | None,
    bias: Array | None,
    wanted: Wanted,
) -> Results:
    require_floats(x, dy)
    dims = _last_dims(x, shape, scale, bias)
    dx = draft.new_like(x)
    dscale = draft.new_like(scale) if scale and wanted[1] else None
    dbias = draft.new_like(bias) if bias and wanted[2] else None
    draft.run(
        "layer_norm_backward",
        dims=dims,
        x=x,
        dy=dy,
        mean=mean,
        inverse_deviation=inverse_deviation,
        scale=scale,
        dx=dx,
        dscale=dscale,
        dbias=dbias,
    )
    return dx if wanted[0] else None, dscale, dbias


def _group_order(draft: Draft, x: Array, sizes: Sequence[int]) -> list[int] | None:
    require(list(sizes) == [*x.shape[:2], math.prod(x.shape[2:])], "the shapes do not match")
    return x.suggested_order if draft.is_on_cpu else None


def group(
    draft: Draft,
    x: Array,
    scale: Array | None,
    bias: Array | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> Results:
    require_shape([channels], scale, bias)
    dtype = parameter_type(x, scale, bias)
    require(draft.is_on_cpu or dtype == x.dtype, "the types differ")
    sizes = batch, channels, pixels
    y = draft.new_like(x, _group_order(draft, x, sizes))
    mean, inverse_deviation = draft.new(dtype, (batch, groups)), draft.new(dtype, (batch, groups))
    draft.run(
        "group_norm_forward",
        groups=groups,
        x=x,
        scale=scale,
        bias=bias,
        epsilon=epsilon,
        y=y,
        mean=mean,
        inverse_deviation=inverse_deviation,
    )
    wanted = [True, scale is not None, bias is not None]
    draft.expect(group_backward, y, x, mean, inverse_deviation, scale, *sizes, groups, wanted)
    return y, mean, inverse_deviation


def group_backward(
    draft: Draft,
    dy: Array,
    x: Array,
    mean: Array,
    inverse_deviation: Array,
    scale: Array | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    wanted: Wanted,
) -> Results:
    require_floats(x, dy)
    dx = draft.new_like(x, _group_order(draft, x, (batch, channels, pixels)))
    dscale, dbias = (draft.new(mean.dtype, [channels]) if want else None for want in wanted[1:])
    draft.run(
        "group_norm_backward",
        groups=groups,
        x=x,
        dy=dy,
        mean=mean,
        inverse_deviation=inverse_deviation,
        scale=scale,
        dx=dx,
        dscale=dscale,
        dbias=dbias,
    )
    return dx if wanted[0] else None, dscale, dbias


def rms(
    draft: Draft,
    wanted: Wanted,
    x: Array,
    shape: Sequence[int],
    scale: Array | None = None,
    epsilon: float | None = None,
) -> Results:
    require_floats(x)
    require(scale is None or scale.dtype in FLOATS, "the types differ")
    dims = _last_dims(x, shape, scale)
    y = draft.new_like(x, x.suggested_order)
    inverse_deviation = draft.new(torch.float32, _statistics_shape(x, dims)) if wanted else None
    draft.run(
        "rms_norm_forward",
        dims=dims,
        x=x,
        scale=scale,
        epsilon=torch.finfo(torch.float32).eps if epsilon is None else epsilon,
        y=y,
        inverse_deviation=inverse_deviation,
    )
    return (y, inverse_deviation) if wanted else y


def rms_backward(
    draft: Draft,
    dy: Array,
    saved: Sequence[Array],
    wanted: Wanted,
    x: Array,
    shape: Sequence[int],
    scale: Array | None = None,
    _epsilon: float | None = None,
) -> Results:
    dx = draft.new_like(x, x.suggested_order)
    dscale = draft.new_like(scale) if scale and wanted[2] else None
    draft.run(
        "rms_norm_backward",
        dims=_last_dims(x, shape, scale),
        x=x,
        dy=dy,
        inverse_deviation=saved[0],
        scale=scale,
        dx=dx,
        dscale=dscale,
    )
    return (dx if wanted[0] else None, None, dscale)[: len(wanted)]

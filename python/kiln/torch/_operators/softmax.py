"""Softmax and its logarithm."""

import torch

from kiln.torch._array import Array, require, require_floats
from kiln.torch._draft import Draft


def forward(name: str, draft: Draft, x: Array, dim: int, is_half_to_float: bool) -> Array:
    require_floats(x)
    require(x.rank > 0, "the input has no dims")
    require(not is_half_to_float or x.dtype == torch.float16, "half_to_float is for float16")
    y = draft.new(torch.float32 if is_half_to_float else x.dtype, x.shape)
    draft.run(f"{name}_forward", x=x, y=y, dims=dim)
    draft.expect(lambda later: backward(name, later, y, y, dim, x.dtype))
    return y


def backward(name: str, draft: Draft, dy: Array, y: Array, dim: int, dtype: torch.dtype) -> Array:
    require_floats(y, dy)
    require(y.rank > 0, "the input has no dims")
    is_half_to_float = (dtype, y.dtype) == (torch.float16, torch.float32)
    require(dtype == y.dtype or is_half_to_float, "the types differ")
    dx = draft.new(dtype, y.shape)
    draft.run(f"{name}_backward", y=y, dy=dy, dx=dx, dims=dim)
    return dx

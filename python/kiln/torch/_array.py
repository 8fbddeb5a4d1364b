"""The layout of one tensor of a call, and views of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch._prims_common import suggest_memory_format

import kiln

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
WIDEST_ALIGNMENT_BYTES = 16

_TYPE_NAMES = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.bool: "i8",
    torch.int8: "i8",
    torch.int32: "i32",
    torch.float8_e4m3fn: "fp8",
    torch.float8_e5m2: "bf8",
    torch.float8_e4m3fnuz: "fp8_fnuz",
    torch.float8_e5m2fnuz: "bf8_fnuz",
}


class Declined(Exception):
    """The call is PyTorch's to run, or to refuse in its own words."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Declined(reason)


def order_of(memory_format: torch.memory_format, rank: int) -> list[int]:
    """The dims, from the outermost in memory to the innermost."""
    if memory_format == torch.contiguous_format:
        return list(range(rank))
    return [0, *range(2, rank), 1]


def packed_strides(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = stride
        stride *= max(shape[dim], 1)
    return tuple(strides)


@dataclass(frozen=True)
class Array:
    index: int = field(repr=False)  # Among the call's arguments, and then its allocations.
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    alignment_bytes: int = WIDEST_ALIGNMENT_BYTES
    argument: torch.Tensor | None = field(default=None, repr=False, compare=False)

    @staticmethod
    def of(tensor: torch.Tensor, index: int) -> Array:
        alignment = math.gcd(tensor.data_ptr(), WIDEST_ALIGNMENT_BYTES)
        return Array(index, tensor.dtype, tuple(tensor.shape), tensor.stride(), alignment, tensor)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def requires_grad(self) -> bool:
        return self.argument is not None and self.argument.requires_grad

    @property
    def order(self) -> list[int]:
        """That of its strides, in which a broadcast dim keeps its place."""
        moving = [dim for dim in range(self.rank) if self.strides[dim] != 0]
        ranked = iter(sorted(moving, key=lambda dim: (-self.strides[dim], self.shape[dim] == 1)))
        return [next(ranked) if dim in moving else dim for dim in range(self.rank)]

    @property
    def suggested_order(self) -> list[int]:
        """Channels first or last, as PyTorch's kernels choose for this input."""
        return order_of(suggest_memory_format(self.argument), self.rank)

    def is_packed(self, order: Sequence[int]) -> bool:
        dims = zip(self.shape, self.strides, packed_strides(self.shape, order), strict=True)
        return all(extent == 1 or stride == packed for extent, stride, packed in dims)

    def transposed(self) -> Array:
        """With its last two dims swapped."""
        *batch, rows, columns = self.shape
        *batch_strides, row_stride, column_stride = self.strides
        strides = (*batch_strides, column_stride, row_stride)
        return replace(self, shape=(*batch, columns, rows), strides=strides)

    def with_rank(self, rank: int, after: int = 0) -> Array:
        """With `after` dims of 1 at the end, and as many at the start as the rank leaves."""
        before = rank - self.rank - after
        require(before >= 0, "a tensor has too many dims")
        span = max(map(math.prod, zip(self.shape, self.strides, strict=True)), default=1)
        return replace(
            self,
            shape=(1,) * before + self.shape + (1,) * after,
            strides=(span,) * before + self.strides + (1,) * after,
        )

    def along_channels(self, rank: int) -> Array:
        """A vector, as 1, C, 1 and so on."""
        return self.with_rank(rank, after=rank - 2)

    def described(self) -> kiln.Tensor:
        require(self.size > 0, "a tensor is empty")
        require(self.dtype in _TYPE_NAMES, f"the type is {self.dtype}")
        return kiln.Tensor(_TYPE_NAMES[self.dtype], self.shape, self.strides, self.alignment_bytes)


def require_floats(first: Array, *others: Array | None) -> None:
    require(first.dtype in FLOATS, f"the type is {first.dtype}")
    require(all(each.dtype == first.dtype for each in others if each), "the types differ")


def require_shape(shape: Sequence[int], *arrays: Array | None) -> None:
    require(all(each.shape == tuple(shape) for each in arrays if each), "the shapes do not match")


def per_axis(values: Sequence[int], count: int) -> list[int]:
    """PyTorch lets one number stand for all the spatial dims."""
    require(len(values) in (1, count), "an attribute has the wrong length")
    return list(values) * (count // len(values))

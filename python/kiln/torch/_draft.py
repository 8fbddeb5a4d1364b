"""What a planner writes: the allocations and kiln operations that make up one call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

import kiln
from kiln.torch._array import Array, Declined, packed_strides, require

Results = Array | tuple[Array | None, ...]
# It takes a Draft and then the operator's arguments, with an Array for each tensor.
Planner = Callable[..., Results]


class Draft:
    def __init__(self) -> None:
        self.arguments: list[torch.Tensor] = []
        self.allocations: list[Array] = []
        self.steps: list[tuple[kiln.Description, dict[str, int]]] = []
        self.overwritten: list[Array] = []
        self.expected: list[kiln.Description] = []

    @property
    def device(self) -> torch.device:
        return self.arguments[0].device

    @property
    def is_on_cpu(self) -> bool:
        """PyTorch's kernels for the CPU and for GPUs differ in some layouts and types."""
        return bool(self.device.type == "cpu")

    def read(self, value: Any) -> Any:
        """The value with an Array for each tensor, numbered as CallPlan finds them."""
        if isinstance(value, list | tuple):
            return [self.read(item) for item in value]
        if isinstance(value, dict):
            return {name: self.read(item) for name, item in value.items()}
        if not isinstance(value, torch.Tensor):
            return value
        self.arguments.append(value)
        require(value.device == self.device, "the tensors are on different devices")
        return Array.of(value, len(self.arguments) - 1)

    def new(
        self, dtype: torch.dtype, shape: Sequence[int], order: Sequence[int] | None = None
    ) -> Array:
        require(min(shape, default=0) >= 0, "the result would have a negative extent")
        strides = packed_strides(shape, order or range(len(shape)))
        index = len(self.arguments) + len(self.allocations)
        self.allocations.append(Array(index, dtype, tuple(shape), strides))
        return self.allocations[-1]

    def new_like(self, array: Array, order: Sequence[int] | None = None) -> Array:
        """Contiguous, unless there is an order."""
        return self.new(array.dtype, array.shape, order)

    def overwrite(self, argument: Array) -> Array:
        """Declares that the call changes the argument."""
        self.overwritten.append(argument)
        return argument

    def run(self, operation: str, **keywords: Any) -> None:
        arrays = {name: each for name, each in keywords.items() if isinstance(each, Array)}
        keywords |= {name: array.described() for name, array in arrays.items()}
        indices = {name: array.index for name, array in arrays.items()}
        self.steps.append((kiln.Description(operation, **keywords), indices))

    def compute(self, y: Array, expression: str, **variables: Array | float) -> Array:
        self.run("pointwise", expression=expression, y=y, **variables)
        return y

    def conformed(self, array: Array, dtype: torch.dtype, order: Sequence[int]) -> Array:
        """The array if it has this type and is packed in this order, or else such a copy."""
        if array.dtype == dtype and array.is_packed(order):
            return array
        return self.compute(self.new(dtype, array.shape, order), "x", x=array)

    def expect(self, planner: Planner, *arguments: Any) -> None:
        """Names a call of the backward pass, whose kernels can compile during the forward one."""
        if not torch.is_grad_enabled() or not any(each.requires_grad for each in self.arguments):
            return
        later = Draft()
        later.arguments = self.arguments
        with contextlib.suppress(Declined, kiln.Error):
            planner(later, *arguments)
            self.expected += later.descriptions

    @property
    def descriptions(self) -> list[kiln.Description]:
        return [description for description, _ in self.steps]

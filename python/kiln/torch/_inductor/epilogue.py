"""Finds the pointwise nodes that follow a convolution or GEMM, and writes them as an expression."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from kiln.torch._array import FLOATS, Declined, require

aten = torch.ops.aten

_MOST_INPUTS = 8
_MOST_TERMS = 40  # Well within kiln's limits on an expression's terms and numbers.

_CONVERT = torch.ops.prims.convert_element_type.default
_ROUNDINGS = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
_RESHAPES = (aten.reshape.default, aten.view.default)
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_FUNCTIONS = "abs erf exp expm1 log log1p reciprocal relu rsqrt sigmoid sqrt tanh".split()
# Inductor has broken the other activations into these.
TEMPLATES: dict[object, str] = {
    **{
        getattr(getattr(aten, name), overload): f"{{}} {sign} {{}}"
        for name, sign in (_SIGNS | _COMPARISONS).items()
        for overload in ("Tensor", "Scalar")
    },
    **{getattr(aten, name).default: f"{name}({{}})" for name in _FUNCTIONS},
    aten.neg.default: "-{}",
    aten.clamp_min.default: "max({}, {})",
    aten.clamp_max.default: "min({}, {})",
    aten.maximum.default: "max({}, {})",
    aten.minimum.default: "min({}, {})",
    aten.where.self: "where({}, {}, {})",
}


def value_of(node: Any) -> torch.Tensor:
    """The fake tensor that describes its result."""
    value = node.meta.get("val") if isinstance(node, Node) else None
    require(isinstance(value, torch.Tensor), "it is no tensor")
    return value


def have_one_shape(first: Node, second: Node, from_dim: int = 0) -> bool:
    left, right = value_of(first).shape[from_dim:], value_of(second).shape[from_dim:]
    return len(left) == len(right) and statically_known_true(sym_eq(tuple(left), tuple(right)))


@dataclass(frozen=True)
class Input:
    """A tensor that an epilogue reads, and the views that line it up with the result."""

    node: Node
    ones_after: int = 0
    shape: tuple[int, ...] | None = None


class Epilogue:
    """Grows a node at a time. A node that cannot join raises Declined."""

    def __init__(self, producer: Node) -> None:
        self.producer = producer
        self.last = producer
        self.names = {producer: "acc"}  # Of the producer, and of each node that has joined.
        self.terms: list[str] = []
        self.inputs: list[Input] = []

    @property
    def expression(self) -> str:
        assignments = (f"t{index} = {term}; " for index, term in enumerate(self.terms))
        return "".join(assignments) + self.names[self.last]

    def add_bias(self, bias: Node, ones_after: int = 0) -> None:
        name = self._operand(bias, self.producer, ones_after)
        self.names[self.producer] = self._name(f"acc + {name}")

    def longest(self, positions: Mapping[Node, int]) -> Epilogue:
        """With all the consumers that it can take, while only the last is read elsewhere."""
        best = trial = self
        while readers := [
            each for node in trial.names for each in node.users if each not in trial.names
        ]:
            trial = copy.copy(trial)
            try:
                trial._join(min(readers, key=positions.__getitem__))
            except Declined:
                break
            if trial._can_end():
                best = trial
        return best

    def __copy__(self) -> Epilogue:
        twin = Epilogue(self.producer)
        twin.last, twin.names = self.last, dict(self.names)
        twin.terms, twin.inputs = list(self.terms), list(self.inputs)
        return twin

    def _can_end(self) -> bool:
        inner = (node for node in self.names if node is not self.last)
        is_closed = all(reader in self.names for node in inner for reader in node.users)
        is_float = value_of(self.last).dtype in FLOATS
        return is_closed and is_float and self.last.target not in _RESHAPES

    def _join(self, node: Node) -> None:
        if node.target in _RESHAPES:
            is_product = self.producer.target is not aten.convolution.default
            keeps_columns = have_one_shape(node, self.producer, from_dim=-1)
            require(is_product and keeps_columns, "the columns would change")
            self.names[node] = self.names[node.args[0]]
        else:
            joined = (each for each in node.all_input_nodes if each in self.names)
            require(all(have_one_shape(each, node) for each in joined), "the result is broadcast")
            self.names[node] = self._term(node, node, 0)
        self.last = node

    def _term(self, node: Node, consumer: Node, ones_after: int) -> str:
        dtype, arguments = value_of(node).dtype, node.args
        template = TEMPLATES.get(node.target, "")
        if node.target is _CONVERT and dtype in FLOATS:
            template, arguments = f"{_ROUNDINGS[dtype]}({{}})", arguments[:1]
        is_comparison = dtype == torch.bool and template[3:-3] in _COMPARISONS.values()
        require(dtype in FLOATS or is_comparison, "it is not arithmetic on floats")
        require(template and template.count("{}") == len(arguments), "kiln has no such function")
        require(not node.kwargs, "it has options")
        operands = (self._operand(each, consumer, ones_after) for each in arguments)
        return self._name(template.format(*operands))

    def _name(self, term: str) -> str:
        require(len(self.terms) < _MOST_TERMS, "it is too long")
        self.terms.append(term)
        return f"t{len(self.terms) - 1}"

    def _operand(self, operand: Any, consumer: Node, ones_after: int) -> str:
        if isinstance(operand, int | float):
            require(not math.isnan(operand), "kiln has no name for a NaN")
            return f"({float(operand)})"
        if operand in self.names:
            return self.names[operand]
        value = value_of(operand)
        require(value.dtype in FLOATS, "it reads a tensor that is not of floats")
        require(value.device == value_of(consumer).device, "it reads another device")
        if operand.target is aten.unsqueeze.default and operand.args[1] in (-1, value.dim() - 1):
            return self._operand(operand.args[0], consumer, ones_after + 1)
        if _is_cheaper_inline(operand):
            return self._term(operand, consumer, ones_after)
        return self._input(operand, consumer, ones_after)

    def _input(self, node: Node, consumer: Node, ones_after: int) -> str:
        shape = None
        if not have_one_shape(consumer, self.producer):
            shape = self._shape_before_reshaping(node, consumer, ones_after)
        wanted = Input(node, ones_after, shape)
        if wanted not in self.inputs:
            require(len(self.inputs) < _MOST_INPUTS, "it reads too many tensors")
            self.inputs.append(wanted)
        return f"input{self.inputs.index(wanted)}"

    def _shape_before_reshaping(
        self, node: Node, consumer: Node, ones_after: int
    ) -> tuple[int, ...]:
        """Such as a linear layer's rows, which its consumers see as a batch of sequences."""
        extents = [*value_of(node).shape, *[1] * ones_after]
        if all(statically_known_true(extent == 1) for extent in extents[:-1]):
            return (-1,)
        *rows, columns = value_of(self.producer).shape
        require(ones_after == 0 and have_one_shape(node, consumer), "its broadcast has no strides")
        require(all(isinstance(each, int) for each in (*rows[1:], columns)), "its shape varies")
        return (-1, *rows[1:], columns)


def _is_cheaper_inline(node: Node) -> bool:
    """A widened copy, or arithmetic on vectors such as batch norm's, would cost a kernel."""
    if node.target is not _CONVERT and node.target not in TEMPLATES:
        return False
    values = [each.meta.get("val") for each in (node, *node.all_input_nodes)]
    device = value_of(node).device
    if not all(
        isinstance(each, torch.Tensor) and each.dtype in FLOATS and each.device == device
        for each in values
    ):
        return False
    is_widening = node.target is _CONVERT and values[0].dtype == torch.float32
    return is_widening or (values[0].dim() <= 1 and not node.kwargs)

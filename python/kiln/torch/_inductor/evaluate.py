"""Works an epilogue out with PyTorch's operators, for a fused operator that falls back.

The pass writes only what is both kiln's syntax and Python's.
"""

import ast
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
# The others have PyTorch's names.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "max": torch.clamp_min,
    "min": torch.clamp_max,
    "f16": lambda x: x.half().float(),
    "bf16": lambda x: x.bfloat16().float(),
    "f32": Tensor.float,
}

_parse = functools.cache(ast.parse)


def evaluate(expression: str, acc: Tensor, inputs: Sequence[Tensor]) -> Tensor:
    variables = {f"input{index}": each.float() for index, each in enumerate(inputs)}
    variables |= {"acc": acc.float(), "inf": math.inf}

    def value_of(node: ast.AST) -> Any:
        match node:
            case ast.Constant(number):
                return number
            case ast.Name(name):
                return variables[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -value_of(operand)
            case ast.BinOp(left, kind, right):
                return _OPERATORS[type(kind)](value_of(left), value_of(right))
            case ast.Compare(left, [comparison], [right]):
                return _OPERATORS[type(comparison)](value_of(left), value_of(right))
            case ast.Call(ast.Name(name), arguments):
                return (_FUNCTIONS.get(name) or getattr(torch, name))(*map(value_of, arguments))
            case ast.Assign([ast.Name(name)], value):
                variables[name] = value_of(value)
                return None
            case ast.Expr(value):
                return value_of(value)
        raise ValueError(f"'{ast.unparse(node)}' cannot be part of an epilogue")

    *_, result = map(value_of, _parse(expression).body)
    return result

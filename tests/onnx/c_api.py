"""Runs an operation by its name, on NumPy arrays, through kiln's C API."""

import ctypes as c
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]

HEADER = Path(__file__).resolve().parents[2] / "include/kiln/kiln.h"
OPERANDS = [name.lower() for name in re.findall(r"^  KILN_OPERAND_(\w+)", HEADER.read_text(), re.M)]
TYPES = ["float32", "float16", "bfloat16", "int8", "int32"]
UNSUPPORTED = 3


class Refused(Exception):
    """The case needs something that kiln does not do."""


@dataclass
class Call:
    """Operands are in snake_case. A result's array is what it should hold afterwards."""

    name: str
    inputs: dict[str, Array]
    results: dict[str, Array]
    attributes: dict[str, Any] = field(default_factory=dict)
    scalars: dict[str, float] = field(default_factory=dict)
    expression: str = ""


def struct(**fields: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Tensor = struct(
    type=c.c_int, rank=c.c_int, dims=c.c_int64 * 8, strides=c.c_int64 * 8, alignment=c.c_int
)
Attribute = struct(name=c.c_char_p, value=c.c_char_p)
Operand = struct(operand=c.c_int, tensor=c.POINTER(Tensor), number=c.c_double)
Description = struct(
    name=c.c_char_p,
    expression=c.c_char_p,
    activation=c.c_int * 4,
    axes=c.c_void_p,
    axis_count=c.c_size_t,
    attributes=c.POINTER(Attribute),
    attribute_count=c.c_size_t,
    reserved=c.c_size_t * 4,
    operands=c.POINTER(Operand),
    operand_count=c.c_size_t,
)
Options = struct(flags=c.c_uint, activation=c.c_int * 4, limit=c.c_size_t, more=c.c_uint64 * 4)
Binding = struct(operand=c.c_int, address=c.c_void_p, number=c.c_double)


def tensor_of(array: Array) -> Any:
    if array.dtype.name not in TYPES:
        raise Refused(f"kiln has no {array.dtype.name}")
    tensor = Tensor(TYPES.index(array.dtype.name), array.ndim)
    tensor.dims[: array.ndim] = array.shape
    tensor.strides[: array.ndim] = [
        int(np.prod([max(extent, 1) for extent in array.shape[dim + 1 :]]))
        for dim in range(array.ndim)
    ]
    return c.pointer(tensor)


def text_of(value: Any) -> bytes:
    return (",".join(map(str, value)) if isinstance(value, list) else str(value)).encode()


class Kiln:
    """A handle on the best device that the machine has."""

    def __init__(self, library: str) -> None:
        self.library = c.CDLL(library)
        self.library.kilnGetLastErrorMessage.restype = c.c_char_p
        self.handle = c.c_void_p()
        self.check("kilnCreate", c.byref(self.handle), 0)

    def check(self, function: str, *arguments: Any) -> None:
        if status := getattr(self.library, function)(*arguments):
            message = self.library.kilnGetLastErrorMessage().decode()
            raise Refused(message) if status == UNSUPPORTED else RuntimeError(message)

    def plan(self, call: Call, describe: Callable[[Any], Any] = tensor_of) -> c.c_void_p:
        tensors = call.inputs | call.results
        operands = [Operand(OPERANDS.index(name), describe(tensors[name])) for name in tensors]
        operands += [Operand(OPERANDS.index(name), None, x) for name, x in call.scalars.items()]
        attributes = [Attribute(key.encode(), text_of(x)) for key, x in call.attributes.items()]
        description = Description(
            name=call.name.encode(),
            expression=call.expression.encode() or None,
            attributes=(Attribute * len(attributes))(*attributes),
            attribute_count=len(attributes),
            operands=(Operand * len(operands))(*operands),
            operand_count=len(operands),
        )
        operation = c.c_void_p()
        arguments = c.byref(description), c.c_size_t(1), Options(), c.byref(operation)
        self.check("kilnPlanOperations", self.handle, *arguments)
        return operation

    def workspace_bytes(self, operation: c.c_void_p) -> int:
        size = c.c_size_t()
        self.check("kilnGetWorkspaceSize", operation, c.byref(size))
        return size.value

    def run(self, call: Call) -> dict[str, Array]:
        operation = self.plan(call)
        results = {name: np.full_like(x, np.nan, order="C") for name, x in call.results.items()}
        workspace = np.zeros(self.workspace_bytes(operation), np.int8)
        arrays = call.inputs | results | {"workspace": workspace}
        buffers = {name: c.c_void_p() for name in arrays}
        addresses = {name: c.c_void_p() for name in arrays}
        for name, array in arrays.items():
            size = c.c_size_t(array.nbytes)
            made = c.byref(buffers[name]), c.byref(addresses[name])
            self.check("kilnCreateBuffer", self.handle, size, *made)
            self.check("kilnWrite", self.handle, array.tobytes(), addresses[name], size)
        bindings = [Binding(OPERANDS.index(name), addresses[name]) for name in arrays]
        count = len(bindings)
        self.check("kilnExecute", operation, (Binding * count)(*bindings), c.c_size_t(count))
        for name, array in results.items():
            host = c.c_void_p(array.ctypes.data)
            self.check("kilnRead", self.handle, host, addresses[name], c.c_size_t(array.nbytes))
        for buffer in buffers.values():
            self.check("kilnDestroyBuffer", buffer)
        self.check("kilnDestroyOperation", operation)
        return results

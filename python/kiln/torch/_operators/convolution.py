"""Convolution, plain and transposed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

import kiln
from kiln.torch._array import Array, order_of, per_axis, require, require_floats, require_shape
from kiln.torch._draft import Draft, Results
from kiln.torch._settings import contraction_options


@dataclass
class Geometry:
    """The arguments that follow the bias."""

    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    is_transposed: bool
    output_padding: Sequence[int]
    groups: int

    def _along_axes(self, count: int) -> list[tuple[int, ...]]:
        attributes = self.stride, self.padding, self.dilation, self.output_padding
        return list(zip(*(per_axis(each, count) for each in attributes), strict=True))

    def result_shape(self, x: Sequence[int], w: Sequence[int]) -> list[int]:
        shape = [x[0], w[1] * self.groups if self.is_transposed else w[0]]
        for extent, taps, axis in zip(x[2:], w[2:], self._along_axes(len(w) - 2), strict=True):
            stride, padding, dilation, extra = axis
            reach = dilation * (taps - 1) + 1 - 2 * padding
            shape.append(
                (extent - 1) * stride + reach + extra
                if self.is_transposed
                else (extent - reach) // stride + 1
            )
        return shape

    def axes(self, count: int) -> list[kiln.Axis]:
        axes = []
        for stride, padding, dilation, extra in self._along_axes(count):
            require(extra < max(stride, dilation), "the output padding is too large")
            # With so much output padding, the plain convolution would give one position more.
            excess = max(extra - stride + 1, 0) if self.is_transposed else 0
            require(excess <= padding, "the output padding reaches past the padding")
            axes.append(
                kiln.Axis(
                    stride=stride, dilation=dilation, pad_before=padding, pad_after=padding - excess
                )
            )
        return axes

    def result_order(self, x: Array, w: Array, bias: Array | None) -> list[int]:
        """As PyTorch's own kernel would lay it out, which compiled code relies on."""
        image, weight = x.argument, w.argument
        assert image is not None and weight is not None
        attributes = vars(self).values()
        backend = torch._C._select_conv_backend(image, weight, bias and bias.argument, *attributes)
        if w.rank > 3:
            layout = torch._C._conv_determine_backend_memory_format(image, weight, backend)
            return order_of(layout, w.rank)
        # It makes a 1D input contiguous, and takes it for an image of one row.
        image, weight = image.new_empty(image.shape).unsqueeze(2), weight.detach().unsqueeze(2)
        return order_of(torch._C._conv_determine_backend_memory_format(image, weight, backend), 3)


def convolve(
    draft: Draft, x: Array, w: Array, y: Array, geometry: Geometry, **epilogue: Any
) -> None:
    require_floats(x, w)
    require(x.rank == w.rank, "the input has no batch")
    keywords = {**epilogue, **_options(draft, w, geometry)}
    if geometry.is_transposed:
        require(x.shape[1] == w.shape[0], "the channels do not match")
        draft.run("convolution_backward_data", dy=x, w=w, dx=y, **keywords)
    else:
        require(x.shape[1] == w.shape[1] * geometry.groups, "the channels do not match")
        draft.run("convolution_forward", x=x, w=w, y=y, **keywords)


def _options(draft: Draft, w: Array, geometry: Geometry) -> dict[str, Any]:
    return {"axes": geometry.axes(w.rank - 2), **contraction_options(draft, "conv", w.dtype)}


def forward(draft: Draft, x: Array, w: Array, bias: Array | None, *attributes: Any) -> Results:
    require_floats(x, w, bias)
    geometry = Geometry(*attributes)
    order = geometry.result_order(x, w, bias)
    y = draft.new(x.dtype, geometry.result_shape(x.shape, w.shape), order)
    require_shape(y.shape[1:2], bias)
    convolve(draft, x, w, y, geometry, bias=bias and draft.conformed(bias, bias.dtype, [0]))
    wanted = [x.requires_grad, w.requires_grad, bias is not None and bias.requires_grad]
    draft.expect(backward, y, x, w, None, *attributes, wanted)
    return y


def backward(draft: Draft, dy: Array, x: Array, w: Array, _bias_sizes: Any, *rest: Any) -> Results:
    *attributes, (wants_dx, wants_dw, wants_dbias) = rest
    require_floats(x, w, dy)
    require(x.rank == w.rank, "the input has no batch")
    geometry = Geometry(*attributes)
    order = geometry.result_order(x, w, None)
    require_shape(geometry.result_shape(x.shape, w.shape), dy)
    if 0 in dy.strides:  # The gradient of a sum, which would leave the kernels no wide loads.
        dy = draft.conformed(dy, dy.dtype, order)

    options = _options(draft, w, geometry)
    dx = draft.new_like(x, order) if wants_dx else None
    dw = draft.new_like(w, order) if wants_dw else None
    dbias = draft.new(dy.dtype, dy.shape[1:2]) if wants_dbias else None
    if dx and geometry.is_transposed:
        draft.run("convolution_forward", x=dy, w=w, y=dx, **options)
    elif dx:
        draft.run("convolution_backward_data", dy=dy, w=w, dx=dx, **options)
    if dw:
        image, gradient = (dy, x) if geometry.is_transposed else (x, dy)
        draft.run("convolution_backward_weights", x=image, dy=gradient, dw=dw, **options)
    if dbias:
        draft.run("reduce_forward", mode="sum", x=dy, y=dbias.along_channels(dy.rank))
    return dx, dw, dbias

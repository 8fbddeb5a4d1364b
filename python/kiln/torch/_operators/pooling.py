"""Pooling. Each planner takes the number of spatial dims first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kiln.torch._array import Array, per_axis, require, require_floats, require_shape
from kiln.torch._composite import Wanted
from kiln.torch._draft import Draft, Results


@dataclass
class _Pooling:
    axes: int
    extents: list[int]  # The result's.
    attributes: dict[str, Any]

    def _batched(self, array: Array) -> Array:
        return array.with_rank(self.axes + 2)

    def _order(self, x: Array) -> list[int] | None:
        keeps_layout = self.axes == 2 or (self.axes == 3 and self.attributes["mode"] == "max")
        return x.suggested_order if keeps_layout and x.rank == self.axes + 2 else None

    def _result_shape(self, x: Array) -> list[int]:
        require_floats(x)
        require(x.rank - self.axes in (1, 2), "the input has the wrong rank")
        return [*x.shape[: -self.axes], *self.extents]

    def forward(self, draft: Draft, x: Array) -> Array:
        y = draft.new(x.dtype, self._result_shape(x), self._order(x))
        draft.run("pooling_forward", x=self._batched(x), y=self._batched(y), **self.attributes)
        return y

    def backward(self, draft: Draft, dy: Array, x: Array) -> Array:
        require_floats(x, dy)
        require_shape(self._result_shape(x), dy)
        dx = draft.new_like(x, self._order(x))
        draft.run(
            "pooling_backward",
            x=self._batched(x) if self.attributes["mode"] == "max" else None,
            dy=self._batched(dy),
            dx=self._batched(dx),
            **self.attributes,
        )
        return dx


def _windowed(
    mode: str,
    axes: int,
    x: Array,
    window: Sequence[int],
    strides: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilations: Sequence[int] = (1,),
    rounds_up: bool = False,
) -> _Pooling:
    window, strides, padding, dilations = (
        per_axis(each, axes) for each in (window, strides or window, padding, dilations)
    )
    extents = []
    for extent, taps, stride, pad, dilation in zip(
        x.shape[-axes:], window, strides, padding, dilations, strict=True
    ):
        require(stride > 0 and 2 * pad <= taps, "the stride or the padding is out of range")
        room = extent + 2 * pad - dilation * (taps - 1) - 1
        last = (room + (stride - 1 if rounds_up else 0)) // stride
        starts_in_padding = rounds_up and last * stride >= extent + pad
        extents.append(last if starts_in_padding else last + 1)
    attributes = {"mode": mode, "window": window, "strides": strides, "dilations": dilations}
    return _Pooling(axes, extents, {**attributes, "pad_before": padding, "pad_after": padding})


def maximum(axes: int, draft: Draft, wanted: Wanted, x: Array, *attributes: Any) -> Results:
    y = _windowed("max", axes, x, *attributes).forward(draft, x)
    return (y,) if wanted else y


def maximum_backward(
    axes: int, draft: Draft, dy: Array, _saved: Any, _wanted: Wanted, x: Array, *attributes: Any
) -> Results:
    return (_windowed("max", axes, x, *attributes).backward(draft, dy, x),)


def _average(
    axes: int,
    x: Array,
    window: Sequence[int],
    strides: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> _Pooling:
    require(divisor is None, "kiln's pooling has no divisor_override")
    mode = "average_with_padding" if counts_padding else "average"
    return _windowed(mode, axes, x, window, strides, padding, [1], rounds_up)


def average(axes: int, draft: Draft, x: Array, *attributes: Any) -> Array:
    return _average(axes, x, *attributes).forward(draft, x)


def average_backward(axes: int, draft: Draft, dy: Array, x: Array, *attributes: Any) -> Array:
    return _average(axes, x, *attributes).backward(draft, dy, x)


def _adaptive(axes: int, x: Array, extents: Sequence[int]) -> _Pooling:
    pairs = list(zip(x.shape[-axes:], extents, strict=True))
    require(all(part and whole % part == 0 for whole, part in pairs), "the windows differ in size")
    return _average(axes, x, [whole // part for whole, part in pairs])


def adaptive_average(axes: int, draft: Draft, x: Array, extents: Sequence[int]) -> Array:
    return _adaptive(axes, x, extents).forward(draft, x)


def adaptive_average_backward(axes: int, draft: Draft, dy: Array, x: Array) -> Array:
    return _adaptive(axes, x, dy.shape[-axes:]).backward(draft, dy, x)

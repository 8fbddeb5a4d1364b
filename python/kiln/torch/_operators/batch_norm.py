"""Batch norm, to which PyTorch also reduces instance norm.

PyTorch's own kernels, cuDNN's and MIOpen's each have an operator. All save the mean and the inverse
deviation as kiln does, so either pass may fall back without the other.
"""

from typing import Any

import torch

from kiln.torch._array import Array, require, require_floats, require_shape
from kiln.torch._composite import Wanted
from kiln.torch._draft import Draft, Results
from kiln.torch._operators.norms import parameter_type
from kiln.torch._override import Kernel

Vector = Array | None


def _image(array: Array) -> Array:
    return array.with_rank(3, after=1) if array.rank == 2 else array


def _packed(draft: Draft, vector: Vector, dtype: torch.dtype, x: Array, usual: float = 0) -> Array:
    """kiln's batch norm takes only packed vectors, and needs them all."""
    if vector is None:
        return draft.compute(draft.new(dtype, x.shape[1:2]), "alpha", alpha=usual)
    return draft.conformed(vector, dtype, [0])


def _checked_type(x: Array, *vectors: Vector) -> torch.dtype:
    require(x.rank >= 2, "the input has no channels")
    require_shape(x.shape[1:2], *vectors)
    return parameter_type(x, *vectors)


def _scaled(expression: str, scale: Vector, bias: Vector = None) -> str:
    return expression + (" * scale" if scale else "") + (" + bias" if bias else "")


def _along_channels(rank: int, **vectors: Vector) -> dict[str, Array]:
    return {name: each.along_channels(rank) for name, each in vectors.items() if each}


def _inverse_deviation(draft: Draft, variance: Array, epsilon: float) -> Array:
    result = draft.new(torch.float32, variance.shape)
    return draft.compute(result, "rsqrt(variance + epsilon)", variance=variance, epsilon=epsilon)


def _infer(draft: Draft, x: Array, y: Array, scale: Vector, bias: Vector, *statistics: Any) -> None:
    mean, variance, epsilon = statistics
    require(mean and variance, "there are no running statistics")
    vectors = {"scale": scale, "bias": bias, "mean": mean, "variance": variance}
    if x.is_packed(y.order) and all(each and each.is_packed([0]) for each in vectors.values()):
        draft.run("batch_norm_inference", x=_image(x), y=_image(y), epsilon=epsilon, **vectors)
    else:
        expression = _scaled("(x - mean) * rsqrt(variance + epsilon)", scale, bias)
        draft.compute(y, expression, x=x, epsilon=epsilon, **_along_channels(x.rank, **vectors))


def _train(
    draft: Draft, x: Array, y: Array, scale: Vector, bias: Vector, *statistics: Any
) -> tuple[Array, Array]:
    """Gives the batch's mean and inverse deviation."""
    running_mean, running_variance, momentum, epsilon = statistics
    channels = x.shape[1]
    require(x.size > channels, "a channel has only one element")
    require((running_mean is None) == (running_variance is None), "a running statistic is missing")
    running = {"running_mean": running_mean, "running_variance": running_variance}
    running = {name: draft.overwrite(each) for name, each in running.items() if each}
    dtype = parameter_type(x, scale, bias, running_mean, running_variance)
    packed = {name: _packed(draft, each, dtype, x) for name, each in running.items()}
    mean, inverse_deviation = (draft.new(torch.float32, [channels]) for _ in range(2))
    draft.run(
        "batch_norm_training",
        x=_image(draft.conformed(x, x.dtype, y.order)),
        scale=_packed(draft, scale, dtype, x, usual=1),
        bias=_packed(draft, bias, dtype, x),
        epsilon=epsilon,
        momentum=momentum if running else None,
        y=_image(y),
        mean=mean,
        inverse_deviation=inverse_deviation,
        **packed,
        **{f"next_{name}": each for name, each in packed.items()},
    )
    for name, own in running.items():
        if packed[name] is not own:
            draft.compute(own, "x", x=packed[name])
    saved = mean, inverse_deviation
    draft.expect(native_backward, y, x, scale, None, None, *saved, True, epsilon, [True] * 3)
    return saved


def _native_order(draft: Draft, x: Array) -> list[int]:
    return x.suggested_order if draft.is_on_cpu else x.order


def native(
    draft: Draft,
    x: Array,
    scale: Vector,
    bias: Vector,
    running_mean: Vector,
    running_variance: Vector,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> Results:
    running = running_mean, running_variance
    dtype = _checked_type(x, scale, bias, *running)
    y = draft.new_like(x, _native_order(draft, x))
    if is_training:
        saved = _train(draft, x, y, scale, bias, *running, momentum, epsilon)
        saved_type = dtype if draft.is_on_cpu else torch.float32
        return y, *(draft.conformed(each, saved_type, [0]) for each in saved)
    _infer(draft, x, y, scale, bias, *running, epsilon)
    if draft.is_on_cpu:
        return y, draft.new(dtype, [0]), draft.new(dtype, [0])
    assert running_mean and running_variance
    mean = draft.compute(draft.new(torch.float32, running_mean.shape), "x", x=running_mean)
    return y, mean, _inverse_deviation(draft, running_variance, epsilon)


def native_without_running(
    draft: Draft, x: Array, scale: Vector, bias: Vector, *attributes: Any
) -> Results:
    return native(draft, x, scale, bias, None, None, *attributes)


def miopen(
    draft: Draft,
    x: Array,
    scale: Array,
    bias: Vector,
    running_mean: Vector,
    running_variance: Vector,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Array, ...]:
    running = running_mean, running_variance
    dtype = _checked_type(x, scale, bias, *running)
    y = draft.new_like(x, x.suggested_order)
    if is_training:
        saved = _train(draft, x, y, scale, bias, *running, momentum, epsilon)
        return y, *(draft.conformed(each, dtype, [0]) for each in saved)
    _infer(draft, x, y, scale, bias, *running, epsilon)
    return y, draft.new(dtype, [0]), draft.new(dtype, [0])


def cudnn(draft: Draft, *args: Any) -> Results:
    """The last result is cuDNN's private reserve."""
    return *miopen(draft, *args), draft.new(torch.uint8, [0])


def native_backward(
    draft: Draft,
    dy: Array,
    x: Array,
    scale: Vector,
    running_mean: Vector,
    running_variance: Vector,
    mean: Vector,
    inverse_deviation: Vector,
    is_training: bool,
    epsilon: float,
    wanted: Wanted,
) -> Results:
    require_floats(x, dy)
    require_shape(x.shape, dy)
    dtype = _checked_type(x, scale, running_mean, running_variance)
    order = _native_order(draft, x)
    if not is_training:
        require(running_variance, "there are no running statistics")
        assert running_variance
        mean, inverse_deviation = running_mean, _inverse_deviation(draft, running_variance, epsilon)
    require(mean and inverse_deviation, "there are no saved statistics")
    require_shape(x.shape[1:2], mean, inverse_deviation)

    dx = draft.new_like(x, order)
    dscale, dbias = (draft.new(dtype, x.shape[1:2]) for _ in range(2))
    if is_training or any(wanted[1:]):
        draft.run(
            "batch_norm_backward",
            x=_image(draft.conformed(x, x.dtype, order)),
            dy=_image(draft.conformed(dy, dy.dtype, order)),
            scale=_packed(draft, scale, dtype, x, usual=1),
            mean=_packed(draft, mean, torch.float32, x),
            inverse_deviation=_packed(draft, inverse_deviation, torch.float32, x),
            dx=_image(dx),
            dscale=dscale,
            dbias=dbias,
        )
    if not is_training and wanted[0]:  # The statistics are constants, which dx does not go through.
        vectors = _along_channels(x.rank, inverse_deviation=inverse_deviation, scale=scale)
        draft.compute(dx, _scaled("dy * inverse_deviation", scale), dy=dy, **vectors)
    return dx if wanted[0] else None, dscale if wanted[1] else None, dbias if wanted[2] else None


def _as_native_backward(x: Any, dy: Any, *rest: Any) -> tuple[Any, ...]:
    """From the arguments of cuDNN's or MIOpen's backward operator, which is only for training."""
    *vectors, epsilon = rest[:6]
    return dy, x, *vectors, True, epsilon, [True] * 3


def vendor_backward(draft: Draft, *args: Any) -> Results:
    return native_backward(draft, *_as_native_backward(*args))


def needing_reserve(cudnn_backward: Kernel) -> Kernel:
    """After kiln's forward pass the reserve is empty, and cuDNN might refuse that."""

    def backward(*args: Any) -> Any:
        if args[-1].numel() > 0:
            return cudnn_backward(*args)
        return torch.ops.aten.native_batch_norm_backward(*_as_native_backward(*args))

    return backward

"""Matrix products, to which PyTorch reduces linear layers, matmul and einsum."""

from typing import Any

import torch

from kiln.torch._array import FLOATS, Array, require, require_floats, require_shape
from kiln.torch._draft import Draft, Results
from kiln.torch._settings import contraction_options


def gemm(draft: Draft, a: Array, b: Array, c: Array, **epilogue: Any) -> Array:
    options = contraction_options(draft, "matmul", a.dtype)
    draft.run("gemm", a=a.with_rank(3), b=b.with_rank(3), c=c.with_rank(3), **epilogue, **options)
    return c


def _result(
    draft: Draft, rank: int, a: Array, b: Array, dtype: torch.dtype, out: Array | None
) -> Array:
    require(a.rank == b.rank == rank, "an operand has the wrong rank")
    require_shape([*a.shape[:-2], a.shape[-1], b.shape[-1]], b)
    shape = (*a.shape[:-1], b.shape[-1])
    if out is None:
        return draft.new(dtype, shape)
    require(out.shape == shape and out.dtype == dtype, "out has another shape or type")
    return draft.overwrite(out)


def multiply(rank: int, draft: Draft, a: Array, b: Array, *, out: Array | None = None) -> Array:
    require_floats(a, b)
    c = _result(draft, rank, a, b, a.dtype, out)
    draft.expect(_gradients, a, b, c)
    return gemm(draft, a, b, c)


def multiply_add(
    rank: int,
    draft: Draft,
    addend: Array,
    a: Array,
    b: Array,
    *,
    beta: float = 1,
    alpha: float = 1,
    out: Array | None = None,
) -> Array:
    require_floats(a, b, addend)
    require(complex not in (type(alpha), type(beta)), "a factor is complex")
    require(alpha != 0, "alpha is 0")  # Then PyTorch ignores even the product's NaNs.
    c = _result(draft, rank, a, b, a.dtype, out)
    extents = zip(addend.with_rank(rank).shape, c.shape, strict=True)
    require(all(own in (1, whole) for own, whole in extents), "the shapes do not match")
    draft.expect(_gradients, a, b, c)
    if beta == 0:  # Even its NaNs are ignored.
        return gemm(draft, a, b, c, expression="alpha * acc", alpha=alpha)
    if alpha == beta == 1 and addend.shape == c.shape[-1:] and addend.is_packed([0]):
        return gemm(draft, a, b, c, bias=addend)
    variables = {"alpha": alpha, "beta": beta, "input0": addend.with_rank(3)}
    return gemm(draft, a, b, c, expression="alpha * acc + beta * input0", **variables)


def _gradients(draft: Draft, a: Array, b: Array, dc: Array) -> Results:
    """As autograd will ask for them: a column-major matrix gets a column-major gradient."""
    for operand, left, right in (a, dc, b.transposed()), (b, a.transposed(), dc):
        if operand.rank == 2 and operand.strides == (1, operand.shape[0]):
            left, right = right.transposed(), left.transposed()
        if operand.requires_grad:
            gemm(draft, left, right, _result(draft, dc.rank, left, right, dc.dtype, None))
    return ()


def multiply_integers(draft: Draft, a: Array, b: Array, *, out: Array | None = None) -> Array:
    require(a.dtype == b.dtype == torch.int8, "an operand is not int8")
    return gemm(draft, a, b, _result(draft, 2, a, b, torch.int32, out))


def multiply_scaled(
    draft: Draft,
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    bias: Array | None = None,
    result_scale: Array | None = None,
    dtype: torch.dtype | None = None,
    _allows_fast_accumulation: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    is_float8 = [each.dtype.is_floating_point and each.dtype.itemsize == 1 for each in (a, b)]
    require(all(is_float8), "an operand is not an 8-bit float")
    require(dtype in FLOATS and result_scale is None, "the result is scaled, or has 8 bits")
    c = _result(draft, 2, a, b, dtype, out)
    rows, columns = c.shape
    is_by_tensor = a_scale.size == b_scale.size == 1
    is_by_row = (a_scale.shape, b_scale.shape) == ((rows, 1), (1, columns))
    require(is_by_tensor or is_by_row, "the scales are for blocks")
    require(a_scale.dtype == b_scale.dtype == torch.float32, "a scale is not float32")
    require_shape([columns], bias)
    return gemm(
        draft,
        a,
        b,
        c,
        expression="acc * input0 * input1" + (" + input2" if bias else ""),
        input0=a_scale.with_rank(3),
        input1=b_scale.with_rank(3),
        input2=bias and bias.with_rank(3),
    )

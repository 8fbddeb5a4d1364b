"""The operators that the pass puts in a graph. Compiled code keeps them after kiln is disabled."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from kiln.torch import _settings
from kiln.torch._array import Array, require_floats
from kiln.torch._draft import Draft
from kiln.torch._inductor.evaluate import evaluate
from kiln.torch._operators import attention, convolution, products
from kiln.torch._override import Kernel, Override

_library = torch.library.Library("kiln_fused", "DEF")
OVERRIDES: list[Override] = []

# Each operator ends with the type and the order of its result's dims. The first two also have an
# epilogue, whose tensors are input0 and so on.
_EPILOGUE = "str expression, Tensor[] inputs, ScalarType dtype, int[] order"


def _define(
    name: str,
    parameters: str,
    shape_of: Callable[..., Sequence[int]],
    plan: Callable[..., object],
    stock: Kernel,
    settings: Callable[[], object],
) -> Any:
    """The functions take all but the last two arguments; `plan`, after a draft and the result."""

    def empty(*args: Any) -> Tensor:
        *rest, dtype, order = args
        return torch.empty_permuted(shape_of(*rest), order, dtype=dtype, device=args[0].device)

    def planner(draft: Draft, *args: Any) -> Array:
        *rest, dtype, order = args
        y = draft.new(dtype, shape_of(*rest), order)
        plan(draft, y, *rest)
        return y

    # Any strides will do, so Inductor need copy nothing.
    _library.define(f"{name}({parameters}) -> Tensor", tags=[torch.Tag.flexible_layout])
    qualified = f"{_library.ns}::{name}"
    torch.library.register_fake(qualified, empty, lib=_library)
    override = Override(
        qualified, planner, lambda *args: empty(*args).copy_(stock(*args[:-2])), settings
    )
    for key in ("CPU", "CUDA"):
        _library.impl(name, override.call, key)
    OVERRIDES.append(override)
    return getattr(getattr(torch.ops, _library.ns), name).default


def _epilogue(expression: str, inputs: Sequence[Array], rank: int) -> dict[str, Any]:
    tensors = {f"input{index}": each.with_rank(rank) for index, each in enumerate(inputs)}
    return {"expression": expression, **tensors}


def _convolution_shape(x: Any, w: Any, *rest: Any) -> Sequence[int]:
    return convolution.Geometry(*rest[:-2]).result_shape(x.shape, w.shape)


def _plan_convolution(draft: Draft, y: Array, x: Array, w: Array, *rest: Any) -> None:
    *attributes, expression, inputs = rest
    geometry = convolution.Geometry(*attributes)
    convolution.convolve(draft, x, w, y, geometry, **_epilogue(expression, inputs, y.rank))


def _stock_convolution(x: Tensor, w: Tensor, *rest: Any) -> Tensor:
    *attributes, expression, inputs = rest
    return evaluate(expression, torch.convolution(x, w, None, *attributes), inputs)


def _product_shape(a: Any, b: Any, *_: Any) -> Sequence[int]:
    return [*a.shape[:-1], b.shape[-1]]


def _plan_product(
    draft: Draft, c: Array, a: Array, b: Array, expression: str, inputs: Sequence[Array]
) -> None:
    require_floats(a, b)
    products.gemm(draft, a, b, c, **_epilogue(expression, inputs, 3))


def _stock_product(a: Tensor, b: Tensor, expression: str, inputs: Sequence[Tensor]) -> Tensor:
    return evaluate(expression, a @ b, inputs)


def _attention_shape(q: Any, _k: Any, v: Any, *_: Any) -> Sequence[int]:
    return [*q.shape[:-1], v.shape[-1]]


def _plan_attention(draft: Draft, y: Array, *args: Any) -> None:
    q, k, v, mask, is_causal, scale = args
    shared = attention.operands(q, k, v, mask, is_causal=is_causal, scale=scale, enable_gqa=True)
    draft.run("attention", y=y, **shared)


def _stock_attention(q: Tensor, k: Tensor, *rest: Any) -> Tensor:
    *tensors, is_causal, scale = rest
    return torch.nn.functional.scaled_dot_product_attention(
        q, k, *tensors, is_causal=is_causal, scale=scale, enable_gqa=q.size(1) != k.size(1)
    )


CONVOLUTION = _define(
    "convolution",
    "Tensor x, Tensor w, int[] stride, int[] padding, int[] dilation, bool transposed, "
    f"int[] output_padding, int groups, {_EPILOGUE}",
    _convolution_shape,
    _plan_convolution,
    _stock_convolution,
    _settings.of_convolutions,
)
PRODUCT = _define(
    "matmul",
    f"Tensor a, Tensor b, {_EPILOGUE}",
    _product_shape,
    _plan_product,
    _stock_product,
    _settings.of_products,
)
ATTENTION = _define(
    "attention",
    "Tensor q, Tensor k, Tensor v, Tensor? mask, bool is_causal, float? scale, ScalarType dtype, "
    "int[] order",
    _attention_shape,
    _plan_attention,
    _stock_attention,
    _settings.fused_attentions,
)

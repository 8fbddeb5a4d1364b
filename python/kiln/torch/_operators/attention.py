"""scaled_dot_product_attention, as a composite."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.attention import SDPBackend

from kiln.torch._array import Array, require, require_floats
from kiln.torch._composite import Wanted
from kiln.torch._draft import Draft, Results
from kiln.torch._settings import fused_attentions

_RANK = 4


def operands(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    dropout: float = 0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> dict[str, Any]:
    """What the forward and backward operations both take."""
    require_floats(q, k, v)
    require(any(fused_attentions()), "only PyTorch's math back end is enabled")
    require(dropout == 0, "kiln's attention has no dropout")
    require(2 <= q.rank == k.rank == v.rank <= _RANK, "the ranks differ, or are not 2 to 4")
    q, k, v = (each.with_rank(_RANK) for each in (q, k, v))
    require(enable_gqa or k.shape[1] in (1, q.shape[1]), "the numbers of heads differ")
    keywords = {"query": q, "key": k, "value": v, "causal": is_causal, "softmax_scale": scale}
    if mask is not None:
        require(not is_causal, "it has a mask and is causal too")
        require(mask.dtype in (torch.bool, torch.float32, q.dtype), "the mask has another type")
        keywords["mask" if mask.dtype == torch.bool else "bias"] = mask.with_rank(_RANK)
    return keywords


def _order_like(array: Array) -> list[int]:
    """Its own, but with the columns innermost."""
    columns = array.rank - 1
    return [*(dim for dim in array.order if dim != columns), columns]


def _order_of_result(*args: Any, **kwargs: Any) -> list[int]:
    """That of the kernel which PyTorch would choose, since a program may take a view of it."""
    q = args[0]
    given = [each.argument if isinstance(each, Array) else each for each in args]
    backend = SDPBackend(torch._fused_sdp_choice(*given, **kwargs))
    if backend == SDPBackend.MATH:
        return list(range(q.rank))
    return [0, 2, 1, 3] if backend == SDPBackend.EFFICIENT_ATTENTION else _order_like(q)


def forward(draft: Draft, wanted: Wanted, *args: Any, **kwargs: Any) -> Results:
    shared = operands(*args, **kwargs)
    q, _, v, *rest = args
    require(not any(wanted[3:]), "the mask needs a gradient")
    require(not rest or rest[0] is None or rest[0].rank <= q.rank, "the mask has more dims")
    y = draft.new(q.dtype, (*q.shape[:-1], v.shape[-1]), _order_of_result(*args, **kwargs))
    log_sum_exp = draft.new(torch.float32, shared["query"].shape[:-1]) if wanted else None
    draft.run("attention", y=y.with_rank(_RANK), log_sum_exp=log_sum_exp, **shared)
    return (y, y, log_sum_exp) if wanted else y


def backward(
    draft: Draft, dy: Array, saved: Sequence[Array], wanted: Wanted, *args: Any, **kwargs: Any
) -> Results:
    y, log_sum_exp = saved
    if dy.strides[-1] != 1:  # Only contiguous rows have wide loads.
        dy = draft.conformed(dy, dy.dtype, _order_like(y))
    gradients = [draft.new_like(each, _order_like(each)) for each in args[:3]]
    dq, dk, dv, y, dy = (each.with_rank(_RANK) for each in (*gradients, y, dy))
    draft.run(
        "attention_backward",
        y=y,
        log_sum_exp=log_sum_exp,
        dy=dy,
        dquery=dq,
        dkey=dk,
        dvalue=dv,
        **operands(*args, **kwargs),
    )
    return tuple(each if want else None for each, want in zip(gradients, wanted))

"""The operators that kiln takes over, and their planners."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kiln.torch import _settings
from kiln.torch._draft import Planner
from kiln.torch._operators import (
    attention,
    batch_norm,
    convolution,
    norms,
    pooling,
    products,
    softmax,
)
from kiln.torch._override import Kernel


@dataclass(frozen=True)
class Operator:
    name: str
    plan: Planner
    plan_backward: Planner | None = None  # Of a composite.
    settings: Callable[[], object] = _settings.none
    guard: Callable[[Kernel], Kernel] = lambda stock: stock  # Wraps PyTorch's own kernel.


def _product(name: str, plan: Planner) -> list[Operator]:
    """Inductor calls the form with `out`."""
    return [Operator(each, plan, settings=_settings.of_products) for each in (name, f"{name}.out")]


def _pooling(name: str, plan: Planner) -> list[Operator]:
    """PyTorch does 1D as 2D."""
    return [Operator(name.format(axes), partial(plan, axes)) for axes in (2, 3)]


LEAVES = [
    Operator("aten::convolution", convolution.forward, settings=_settings.of_convolutions),
    Operator(
        "aten::convolution_backward", convolution.backward, settings=_settings.of_convolutions
    ),
    *_product("aten::mm", partial(products.multiply, 2)),
    *_product("aten::bmm", partial(products.multiply, 3)),
    *_product("aten::addmm", partial(products.multiply_add, 2)),
    *_product("aten::baddbmm", partial(products.multiply_add, 3)),
    *_product("aten::_int_mm", products.multiply_integers),
    *_product("aten::_scaled_mm", products.multiply_scaled),
    Operator("aten::native_batch_norm", batch_norm.native),
    Operator("aten::_native_batch_norm_legit", batch_norm.native),
    Operator("aten::_native_batch_norm_legit.no_stats", batch_norm.native_without_running),
    Operator("aten::native_batch_norm_backward", batch_norm.native_backward),
    Operator("aten::cudnn_batch_norm", batch_norm.cudnn),
    Operator(
        "aten::cudnn_batch_norm_backward",
        batch_norm.vendor_backward,
        guard=batch_norm.needing_reserve,
    ),
    Operator("aten::miopen_batch_norm", batch_norm.miopen),
    Operator("aten::miopen_batch_norm_backward", batch_norm.vendor_backward),
    Operator("aten::native_layer_norm", norms.layer),
    Operator("aten::native_layer_norm_backward", norms.layer_backward),
    Operator("aten::native_group_norm", norms.group),
    Operator("aten::native_group_norm_backward", norms.group_backward),
    Operator("aten::_softmax", partial(softmax.forward, "softmax")),
    Operator("aten::_softmax_backward_data", partial(softmax.backward, "softmax")),
    Operator("aten::_log_softmax", partial(softmax.forward, "log_softmax")),
    Operator("aten::_log_softmax_backward_data", partial(softmax.backward, "log_softmax")),
    *_pooling("aten::avg_pool{}d", pooling.average),
    *_pooling("aten::avg_pool{}d_backward", pooling.average_backward),
    *_pooling("aten::_adaptive_avg_pool{}d", pooling.adaptive_average),
    *_pooling("aten::_adaptive_avg_pool{}d_backward", pooling.adaptive_average_backward),
]

COMPOSITES = [
    Operator(
        "aten::scaled_dot_product_attention",
        attention.forward,
        attention.backward,
        _settings.fused_attentions,
    ),
    Operator("aten::rms_norm", norms.rms, norms.rms_backward),
    *[
        Operator(
            f"aten::max_pool{axes}d",
            partial(pooling.maximum, axes),
            partial(pooling.maximum_backward, axes),
        )
        for axes in (1, 2, 3)
    ],
]

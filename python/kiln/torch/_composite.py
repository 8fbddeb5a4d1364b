"""Overrides of composite operators, which bring their own backward pass.

PyTorch breaks attention, max pooling and RMS norm into other operators on each device, which pass
private results from forward to backward, or into unfused ones. So kiln takes them whole.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._guards import detect_fake_mode
from torch.autograd import forward_ad
from torch.autograd.graph import saved_tensors_hooks

from kiln.torch._array import Array
from kiln.torch._draft import Draft, Planner, Results
from kiln.torch._override import Kernel, Override, Route, hidden_from_dynamo
from kiln.torch._race import Races
from kiln.torch._report import tally_of

# For each argument, whether it needs a gradient. Empty if none does.
Wanted = Sequence[bool]

_NOT_PLAIN = "it is being traced or transformed, or a tensor is not a plain one"


class Composite(Override):
    """Its planners take a Wanted before the operator's arguments.

    If any gradient is wanted, `forward` gives the result and then what to save. Before the Wanted,
    `backward` takes the result's gradient and that list, and it gives the first arguments' ones.
    """

    def __init__(
        self,
        name: str,
        forward: Planner,
        backward: Planner,
        stock: Kernel,
        key: str,
        settings: Callable[[], object],
        races: Races | None,
    ) -> None:
        """`key` is the device's dispatch key, and `stock` takes a set of those first."""

        def plan(draft: Draft, wanted: Wanted, *args: Any, **kwargs: Any) -> Results:
            results = forward(draft, wanted, *args, **kwargs)
            if not isinstance(results, Array):
                y, *saved = results
                draft.expect(lambda later: backward(later, y, saved, wanted, *args, **kwargs))
            return results

        backend = DispatchKeySet(getattr(DispatchKey, key))
        with_autograd = backend.add(getattr(DispatchKey, f"Autograd{key}"))
        self.plain_keys = {backend.raw_repr(): False, with_autograd.raw_repr(): True}
        self.decompose = stock
        super().__init__(
            name, plan, lambda _, *args, **kwargs: stock(backend, *args, **kwargs), settings, races
        )
        self.backward = Override(f"{name}_backward", backward, self._differentiate_stock)

    @hidden_from_dynamo
    def dispatch(self, keys: DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
        has_autograd = self.plain_keys.get(keys.raw_repr())
        if has_autograd is None or forward_ad._current_level >= 0:
            if detect_fake_mode(args) is None:  # A compiler's trace runs nothing.
                tally_of(self.name, _NOT_PLAIN).calls += 1
            return self.decompose(keys, *args, **kwargs)
        wanted = []
        if has_autograd and torch.is_grad_enabled():
            wanted = [isinstance(each, Tensor) and each.requires_grad for each in args]
        if not any(wanted):
            return self.call((), *args, **kwargs)
        route = self.route_of((wanted, *args), kwargs)
        route.tally.calls += 1
        if route.is_kiln:
            return _Differentiable.apply(route, self.backward, wanted, kwargs, *args)
        return self.decompose(keys, *args, **kwargs)

    def _differentiate_stock(
        self, dy: Tensor, _saved: list[Tensor], wanted: Wanted, *args: Any, **kwargs: Any
    ) -> list[Tensor | None]:
        """Runs PyTorch's forward pass, and then its backward one."""
        is_differentiable = torch.is_grad_enabled()
        with torch.enable_grad(), torch.autocast(dy.device.type, enabled=False):
            # One tensor may be several arguments, each of which has its own gradient.
            args = tuple(each.view_as(each) if want else each for each, want in zip(args, wanted))
            y = self.stock(wanted, *args, **kwargs)
        inputs = [each for each, want in zip(args, wanted) if want]
        gradients = iter(torch.autograd.grad(y, inputs, dy, create_graph=is_differentiable))
        return [next(gradients) if want else None for want in wanted]

    def _contenders(
        self, route: Route, draft: Draft, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Callable[[], object], Callable[[], object]]:
        """The winner of the forward pass gets the backward one, so they race together."""
        wanted, *rest = args
        if not wanted:
            return super()._contenders(route, draft, args, kwargs)

        def on_kiln() -> object:
            y, *saved = route.run(*args, **kwargs)
            backward_args = (y, saved, *args)
            return self.backward.route_of(backward_args, kwargs).run(*backward_args, **kwargs)

        def on_stock() -> object:
            leaves = [
                each.detach().requires_grad_() if w else each for each, w in zip(rest, wanted)
            ]
            # The caller's hooks, such as a checkpoint's, count what is saved.
            with saved_tensors_hooks(Tensor.detach, lambda tensor: tensor):
                y = self.stock(wanted, *leaves, **kwargs)
            inputs = [each for each, want in zip(leaves, wanted) if want]
            return torch.autograd.grad(y, inputs, y.detach())

        return on_kiln, on_stock


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        route: Route,
        backward: Override,
        wanted: Wanted,
        kwargs: dict[str, Any],
        *args: Any,
    ) -> Any:
        y, *saved = route.run(wanted, *args, **kwargs)
        ctx.save_for_backward(
            *[each if isinstance(each, Tensor) else None for each in args], *saved
        )
        others = [None if isinstance(each, Tensor) else each for each in args]
        ctx.call = backward, wanted, kwargs, others, torch._C._dispatch_keys(y)
        return y

    @staticmethod
    @hidden_from_dynamo
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        backward, wanted, kwargs, others, plain_keys = ctx.call
        tensors = ctx.saved_tensors
        args = [other if tensor is None else tensor for other, tensor in zip(others, tensors)]
        run = backward.call
        if reason := _why_not_backward(dy, plain_keys):
            tally_of(backward.name, reason).calls += 1
            run = backward.stock
        gradients = run(dy, tensors[len(args) :], wanted, *args, **kwargs)
        return None, None, None, None, *gradients, *[None] * (len(args) - len(gradients))


def _why_not_backward(dy: Tensor, plain_keys: DispatchKeySet) -> str | None:
    if torch.is_grad_enabled():
        return "the gradient is to be differentiated"
    if torch._C._dispatch_keys(dy) != plain_keys or torch._C._len_torch_dispatch_stack():
        return _NOT_PLAIN
    return None

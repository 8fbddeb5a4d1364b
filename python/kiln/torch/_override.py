"""A kernel for PyTorch's dispatcher, which plans each signature of call once."""

from __future__ import annotations

import contextlib
import os
import re
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import torch
from torch._C import _get_deterministic_algorithms
from torch._C._dynamo import eval_frame

import kiln
from kiln._kiln import call_signature
from kiln.torch import _devices, _settings
from kiln.torch._array import Array, Declined
from kiln.torch._background import compile_ahead
from kiln.torch._draft import Draft, Planner, Results
from kiln.torch._race import Races
from kiln.torch._report import Tally, tally_of

Kernel = Callable[..., Any]

_MOST_ROUTES = 4096  # For each operator. Decoding has a new signature for every token.
_STALL_SECONDS = 0.02  # Longer than a load from the cache, and shorter than a compile.
_REFUSALS = (kiln.Status.UNSUPPORTED, kiln.Status.INVALID_ARGUMENT)


@dataclass(slots=True)
class Route:
    """Where the calls of one signature go."""

    run: Kernel
    tally: Tally
    is_kiln: bool


class _Rehearsal(threading.local):
    """While `compiles` is a list, a new call starts its compiles there and gives zeros."""

    compiles: list[Future[object]] | None = None


rehearsal = _Rehearsal()


def hidden_from_dynamo(kernel: Kernel) -> Kernel:
    """Dynamo would otherwise compile a kernel that the eager part of a compiled function calls."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(kernel.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return kernel


class Override:
    def __init__(
        self,
        name: str,
        planner: Planner,
        stock: Kernel,
        settings: Callable[[], object] = _settings.none,
        races: Races | None = None,
        after_stall: Callable[[Draft], None] | None = None,
    ) -> None:
        """`stock` is PyTorch's own kernel, and `settings` gives those that the planner reads.

        `after_stall` gets the draft of a call that had to wait for a compile.
        """
        self.name = name
        self.planner = planner
        self.stock = stock
        self.settings = settings
        self.races = races
        self.after_stall = after_stall
        self.routes: dict[bytes, Route] = {}
        _overrides.add(self)

    @hidden_from_dynamo
    def call(self, *args: Any, **kwargs: Any) -> Any:
        route = self.route_of(args, kwargs)
        route.tally.calls += 1
        try:
            return route.run(*args, **kwargs)
        except kiln.Error as error:
            if error.status not in _REFUSALS:
                raise
            # A signature does not show that two tensors have one address.
            route.tally.calls -= 1
            tally_of(self.name, str(error)).calls += 1
        return self.stock(*args, **kwargs)

    def route_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Route:
        try:
            key = call_signature(self.settings(), _get_deterministic_algorithms(), args, kwargs)
        except Exception as error:
            return self.fallback(f"an argument cannot be read: {_first_line(error)}")
        return self.routes.get(key) or self._new_route(key, args, kwargs)

    def fallback(self, reason: str) -> Route:
        return Route(self.stock, tally_of(self.name, reason), is_kiln=False)

    def _new_route(self, key: bytes, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Route:
        draft = Draft()
        try:
            arrays, keyword_arrays = draft.read(args), draft.read(kwargs)
            results = self.planner(draft, *arrays, **keyword_arrays)
            ahead = compile_ahead(draft.device, draft.expected)
            if rehearsal.compiles is not None and not _devices.is_capturing(draft.device):
                rehearsal.compiles += compile_ahead(draft.device, draft.descriptions) + ahead
                return Route(lambda *_, **__: _zeros(draft, results), Tally(), is_kiln=True)
            problem = f"{self.name} {arrays} {keyword_arrays} {self.settings()}"
            route, is_settled = self._choose(problem, draft, results, args, kwargs)
        except Exception as error:
            route, is_settled = self.fallback(self._reason(error)), not _is_lack_of_memory(error)
        if is_settled:
            self._remember(key, route)
        return route

    def _choose(
        self,
        problem: str,
        draft: Draft,
        results: Results,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> tuple[Route, bool]:
        """Also gives whether the choice stands for later calls."""
        # The winner of a race could differ from run to run, and so could its bits.
        races = None if _settings.is_deterministic() else self.races
        does_kiln_win = races.verdict(draft.device, problem) if races else True
        if does_kiln_win is not False:
            route = self._load(draft, results)
        if races and does_kiln_win is None:
            if _devices.is_capturing(draft.device):
                return route, False
            contenders = self._contenders(route, draft, args, kwargs)
            does_kiln_win = races.run(draft.device, problem, *contenders)
        return route if does_kiln_win else self.fallback("PyTorch's kernel won the race"), True

    def _load(self, draft: Draft, results: Results) -> Route:
        start = time.perf_counter()
        plan = _devices.load(draft, results)
        if self.after_stall and time.perf_counter() - start > _STALL_SECONDS:
            with contextlib.suppress(Exception):  # This call does not depend on it.
                self.after_stall(draft)
        return Route(plan.run, tally_of(self.name), is_kiln=True)

    def _contenders(
        self, route: Route, draft: Draft, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Callable[[], object], Callable[[], object]]:
        """kiln's call and PyTorch's, on copies of whatever they would change."""
        changed = {id(each.argument) for each in draft.overwritten}

        def spare(value: Any) -> Any:
            if id(value) not in changed:
                return value
            # A clone would close the gaps that the plan counts on.
            return value.new_empty_strided(value.shape, value.stride()).copy_(value)

        spared, named = list(map(spare, args)), {name: spare(each) for name, each in kwargs.items()}
        return lambda: route.run(*spared, **named), lambda: self.stock(*spared, **named)

    def _reason(self, error: Exception) -> str:
        if isinstance(error, kiln.Error) and error.status not in _REFUSALS:
            message = f"kiln failed, so PyTorch's own kernel runs {self.name}: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        is_expected = isinstance(error, Declined | kiln.Error)
        return _first_line(error) if is_expected else f"planning failed: {_first_line(error)}"

    def _remember(self, key: bytes, route: Route) -> None:
        if len(self.routes) >= _MOST_ROUTES:
            with contextlib.suppress(KeyError, RuntimeError):  # Another thread may be at it too.
                del self.routes[next(iter(self.routes))]
        self.routes[key] = route


def _forget_routes() -> None:
    for override in _overrides:
        override.routes.clear()


_overrides: weakref.WeakSet[Override] = weakref.WeakSet()
os.register_at_fork(after_in_child=_forget_routes)  # A child cannot use its parent's plans.


def _is_lack_of_memory(error: Exception) -> bool:
    if isinstance(error, kiln.Error):
        return bool(error.status == kiln.Status.OUT_OF_MEMORY)
    return isinstance(error, torch.OutOfMemoryError)


def _first_line(error: Exception) -> str:
    """Without the position that kiln gives an error in a list of operations."""
    return re.sub(r"^operation \d+: ", "", str(error).partition("\n")[0])


def _zeros(draft: Draft, results: Results) -> Any:
    tensors = draft.arguments + [
        torch.empty_strided(each.shape, each.strides, dtype=each.dtype, device=draft.device).zero_()
        for each in draft.allocations
    ]
    if isinstance(results, Array):
        return tensors[results.index]
    return tuple(tensors[each.index] if each else None for each in results)

"""Compiles kernels ahead of the calls that will need them."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

import torch

import kiln
from kiln.torch._devices import new_handle


@cache
def _handle_for(device: torch.device) -> kiln.Handle:
    handle = new_handle(device)
    handle.tuning_policy = kiln.TuningPolicy.NONE  # A search would time the model's kernels too.
    return handle


@cache
def _threads() -> ThreadPoolExecutor:
    # They only wait for the workers, and many wait for the same kernel.
    threads = ThreadPoolExecutor(4 * len(os.sched_getaffinity(0)), "kiln")
    # By the time of atexit's functions, Python would have waited for the whole queue.
    threading._register_atexit(threads.shutdown, cancel_futures=True)  # type: ignore[attr-defined]
    return threads


os.register_at_fork(after_in_child=_handle_for.cache_clear)
os.register_at_fork(after_in_child=_threads.cache_clear)


def compile_ahead(
    device: torch.device, descriptions: Iterable[kiln.Description], for_any_size: bool = False
) -> list[Future[object]]:
    """A failure is left in its future: the call that needs the kernel will meet it again."""
    load: Callable[..., object] = kiln.load_for_any_size if for_any_size else kiln.Operation
    futures = []
    with contextlib.suppress(RuntimeError):  # Python's pools stop when the main thread returns.
        for each in descriptions:
            futures.append(_threads().submit(load, _handle_for(device), each))
    return futures

"""kiln's Handles on PyTorch's devices, and PyTorch's streams and allocator for kiln's plans."""

import os
from collections.abc import Callable
from functools import cache, partial

import torch

import kiln
from kiln._kiln import CallPlan
from kiln.torch._array import Array
from kiln.torch._draft import Draft, Results


def new_handle(device: torch.device, stream: int | None = None) -> kiln.Handle:
    if device.type == "cpu":
        return kiln.Handle(backend="host")
    # To PyTorch, an AMD GPU is a "cuda" device too.
    return kiln.Handle(stream, backend="hip" if torch.version.hip else "cuda", device=device.index)


# They are never dropped, since a captured graph may need their kernels. Each stream has its own,
# on which a tuning policy searches, and sees whether it is capturing.
_handle_on_stream = cache(new_handle)
os.register_at_fork(after_in_child=_handle_on_stream.cache_clear)


def _stream_getter(device: torch.device) -> Callable[[], int] | None:
    if device.type == "cpu":
        return None
    return partial(torch._C._cuda_getCurrentRawStream, device.index)


def handle_for(device: torch.device) -> kiln.Handle:
    current_stream = _stream_getter(device)
    return _handle_on_stream(device, current_stream() if current_stream else None)


def is_capturing(device: torch.device) -> bool:
    if device.type == "cpu":
        return False
    with torch.cuda.device(device):
        return bool(torch.cuda.is_current_stream_capturing())


def synchronize(device: torch.device) -> None:
    if device.type != "cpu":
        torch.cuda.current_stream(device).synchronize()


def _maker(
    device: torch.device, dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...]
) -> Callable[[], torch.Tensor]:
    # Inductor's allocators pass the dispatcher by, but take no device's index.
    if device.type == "cpu" or torch.cuda.device_count() == 1:
        allocate = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
        return partial(allocate, shape, strides, dtype)
    return partial(torch.empty_strided, shape, strides, dtype=dtype, device=device)


def load(draft: Draft, results: Results) -> CallPlan:
    """Compiles or finds the draft's kernels."""
    device = draft.device
    return CallPlan(
        handle_for(device),
        draft.steps,
        [_maker(device, each.dtype, each.shape, each.strides) for each in draft.allocations],
        results.index
        if isinstance(results, Array)
        else [each.index if each else None for each in results],
        lambda size_bytes: _maker(device, torch.uint8, (size_bytes,), (1,)),
        _stream_getter(device),
    )

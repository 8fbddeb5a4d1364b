"""Compiles all of a cold model's kernels at once."""

import concurrent.futures
import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from kiln.torch._override import rehearsal
from kiln.torch._switch import is_enabled


def prepare(model: nn.Module, /, *args: Any, **kwargs: Any) -> None:
    """Compiles in parallel what `model(*args, **kwargs)` needs, and its backward pass if any.

    It calls a copy of the model, in which kiln's operators give zeros. Call it as the model will be
    called: in the same mode, and under the same autocast and no_grad.
    """
    if not is_enabled():
        raise RuntimeError("kiln.torch.prepare needs kiln.torch.enable() first")
    if not isinstance(model, nn.Module):
        raise TypeError(f"kiln.torch.prepare takes a torch.nn.Module, not {type(model).__name__}")
    with torch.inference_mode(False):
        understudy = _copy_of_model(model)
    args, kwargs = tree_map_only(Tensor, _copy_of_input, (args, kwargs))
    gpus = {each.device.index for each in model.parameters() if each.is_cuda}
    compiles: list[concurrent.futures.Future[object]] = []
    rehearsal.compiles = compiles
    try:
        with torch.random.fork_rng(gpus):
            understudy(*args, **kwargs)
    finally:
        rehearsal.compiles = None
    concurrent.futures.wait(compiles)


def _copy_of_input(tensor: Tensor) -> Tensor:
    """Of the same kind, or a compiled model would compile again for the original."""
    with torch.inference_mode(tensor.is_inference()):
        return tensor.clone()


def _copy_of_model(model: nn.Module) -> nn.Module:
    """With parameters of its own, since some models set theirs from the first batch."""
    detached: dict[int, Any] = {}
    for name, module in model.named_modules():
        if inspect.isfunction(vars(module).get("forward")):
            raise ValueError(
                f"the forward of {name or 'the model'} was replaced by a function, which would call"
                " the original and not kiln.torch.prepare's copy"
            )
        # deepcopy refuses a computed tensor, such as the weight that weight_norm keeps.
        attributes = [each for each in vars(module).values() if isinstance(each, Tensor)]
        detached |= {id(each): each.detach().clone() for each in attributes if not each.is_leaf}
    return copy.deepcopy(model, detached)

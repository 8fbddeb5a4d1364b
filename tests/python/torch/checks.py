"""Holds kiln's results to PyTorch's own in float64."""

import contextlib
import copy
import os
import subprocess
import sys
import textwrap

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import kiln.torch

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]

# Of a tensor's largest magnitude: a few dozen roundings in float32, or two or so in 16 bits.
TOLERANCES = {torch.float32: 4e-6, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}
# A problem may be so ill-conditioned that PyTorch's own result is far off.
TIMES_PYTORCHS_ERROR = 3


@contextlib.contextmanager
def on_kiln(**options):
    kiln.torch.enable(cpu=True, **options)
    try:
        yield
    finally:
        kiln.torch.disable()


def served():
    """How many calls of each operator kiln has served, if none fell back."""
    report = kiln.torch.report()
    assert {name: each["reasons"] for name, each in report.items() if each["fallback"]} == {}
    return {name.removeprefix("aten::"): each["kiln"] for name, each in report.items()}


def copied(tensor, dtype=None):
    """With the same strides and offset, and so the same gaps, broadcasts and alignment."""
    whole = tensor.detach().as_strided(
        [tensor.untyped_storage().nbytes() // tensor.itemsize], [1], 0
    )
    whole = whole.to(dtype if dtype and tensor.is_floating_point() else tensor.dtype, copy=True)
    view = whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return view.requires_grad_(tensor.requires_grad)


def outcome(function, args, kwargs, dtype=None):
    """On copies: the results, the gradients, and the arguments as they are left."""
    args, kwargs = tree_map_only(torch.Tensor, lambda each: copied(each, dtype), (args, kwargs))
    args = tree_map_only(torch.dtype, lambda each: dtype or each, args)
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    if isinstance(function, torch.nn.Module):
        function = copy.deepcopy(function).to(dtype)
        tensors += [*function.parameters(), *function.buffers()]
    torch.manual_seed(1)
    results = tree_leaves(function(*args, **kwargs))
    named = {f"result {index}": each for index, each in enumerate(results)}
    named |= {f"argument {index}": each for index, each in enumerate(tensors)}
    inputs = [each for each in tensors if each.requires_grad]
    if inputs and results[0].requires_grad:
        # Every type holds these exactly.
        dy = (
            torch.randint(-64, 64, results[0].shape, generator=torch.Generator().manual_seed(2))
            / 64
        )
        dy = torch.empty_like(results[0]).copy_(dy)
        gradients = torch.autograd.grad(results[0], inputs, dy, allow_unused=True)
        named |= {f"gradient {index}": each for index, each in enumerate(gradients)}
    return {name: each.detach() for name, each in named.items() if each is not None}


def largest(tensor):
    return tensor.nan_to_num(0, 0, 0).abs().max().item() if tensor.numel() else 0


def assert_accurate(ours, stock, exact, name="result"):
    assert (ours.shape, ours.dtype) == (stock.shape, stock.dtype), name
    if not ours.is_floating_point() or ours.dtype == torch.float64:
        torch.testing.assert_close(ours, stock, rtol=0, atol=0, equal_nan=True)
        return
    allowed = TOLERANCES[ours.dtype] * largest(exact)
    allowed += TIMES_PYTORCHS_ERROR * largest(stock.double() - exact)
    # A norm of two elements has a gradient that cancels to less than one rounding of its terms.
    if name.startswith("gradient") and largest(exact) < torch.finfo(ours.dtype).eps:
        allowed = max(allowed, torch.finfo(ours.dtype).eps)
    torch.testing.assert_close(
        ours.double(),
        exact.where(exact.to(ours.dtype).isfinite(), exact.to(ours.dtype)),
        rtol=0,
        atol=allowed,
        equal_nan=True,
        msg=lambda text: f"{name}: {text}",
    )


def layout(tensor):
    """The strides that address anything."""
    dims = zip(tensor.shape, tensor.stride())
    return [stride if extent > 1 and tensor.numel() else None for extent, stride in dims]


def check(function, *args, peer=None, **kwargs):
    """Runs it forward and backward, on kiln and off. Gives both outcomes, in that order.

    Off kiln, any `peer` stands in for the function.
    """
    exact = outcome(function, args, kwargs, torch.float64)
    stock = outcome(peer or function, args, kwargs)
    with on_kiln():
        ours = outcome(function, args, kwargs)
    assert ours.keys() == stock.keys()
    for name in ours:
        assert_accurate(ours[name], stock[name], exact[name], name)
    return ours, stock


def run_python(script, *arguments, **environment):
    """In a new process, which must succeed."""
    command = [sys.executable, "-B", "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done

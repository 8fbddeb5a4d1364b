"""Puts kiln's kernels in PyTorch's dispatcher, and takes them out."""

import contextlib
import warnings
from functools import partial

import torch
from torch._C import DispatchKey, DispatchKeySet

from kiln.torch._composite import Composite
from kiln.torch._forecast import compile_later_layers
from kiln.torch._operators import COMPOSITES, LEAVES, Operator
from kiln.torch._override import Override
from kiln.torch._race import Races
from kiln.torch._report import clear_report


class _Installation:
    def __init__(self, keys: list[str], races: Races | None) -> None:
        self.races = races
        with contextlib.ExitStack() as undo, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            self.library = torch.library.Library("aten", "IMPL")
            undo.callback(self.library._destroy)
            for key in keys:
                for operator in LEAVES:
                    self._replace_leaf(operator, key)
                for operator in COMPOSITES:
                    self._replace_composite(operator, key)
            if keys:
                # Here, since importing Inductor takes a second.
                from kiln.torch._inductor import install_pass

                undo.callback(install_pass(keys, races))
            self.undo = undo.pop_all()

    def _replace_leaf(self, operator: Operator, key: str) -> None:
        if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.name, key):
            return  # cuDNN's and MIOpen's operators have none for the CPU.
        kernel = torch.library.get_kernel(operator.name, key).call_boxed
        stock = operator.guard(partial(kernel, DispatchKeySet(getattr(DispatchKey, key))))
        after_stall = compile_later_layers if operator.name == "aten::convolution" else None
        override = Override(
            operator.name, operator.plan, stock, operator.settings, self.races, after_stall
        )
        self.library.impl(operator.name, override.call, key, allow_override=True)

    def _replace_composite(self, operator: Operator, key: str) -> None:
        assert operator.plan_backward is not None
        stock = torch.library.get_kernel(operator.name, key).call_boxed
        planners = operator.plan, operator.plan_backward
        composite = Composite(operator.name, *planners, stock, key, operator.settings, self.races)
        for each in (key, f"Autograd{key}"):
            self.library.impl(
                operator.name, composite.dispatch, each, with_keyset=True, allow_override=True
            )


_installation: _Installation | None = None


def enable(*, races: bool = False, cpu: bool | None = None) -> None:
    """Replaces PyTorch's kernels with kiln's, for all threads, and clears the report.

    With `races`, each problem goes to whichever was quicker the first time that it was met.
    `cpu` says whether CPU tensors are taken too, which is slow and only for tests. By default they
    are if PyTorch has no GPU.
    """
    global _installation
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        raise RuntimeError(f"kiln.torch needs PyTorch 2.10 or later, not {torch.__version__}")
    if cpu is None:
        cpu = torch.cuda.device_count() == 0  # Unlike is_available, it leaves forking safe.
    is_taken = {"CUDA": torch.backends.cuda.is_built(), "CPU": cpu}
    disable()
    clear_report()
    keys = [key for key in is_taken if is_taken[key]]
    _installation = _Installation(keys, Races() if races else None)


def disable() -> None:
    """Gives PyTorch its own kernels back. The report stays."""
    global _installation
    if _installation is not None:
        _installation.undo.close()
        _installation = None


def is_enabled() -> bool:
    return _installation is not None

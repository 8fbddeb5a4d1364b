"""Compiles, caches, tunes and launches GPU kernels and DNN operations on DLPack arrays."""

import importlib
from typing import TYPE_CHECKING

from kiln._error import Error

if TYPE_CHECKING:
    from kiln._kiln import (
        Axis,
        Configuration,
        Description,
        Graph,
        GraphPlan,
        Handle,
        InOut,
        Kernel,
        Node,
        Operation,
        Output,
        Status,
        Tensor,
        TriedCandidate,
        TunedKernel,
        TuningOptions,
        TuningPolicy,
        TuningResult,
        Workspace,
        device_count,
        load_for_any_size,
        operations,
        plan_operations,
        tune_kernel,
        tune_problem,
        why_unsupported,
    )

    __version__: str
else:
    # Every `import torch` imports this package, for its entry point. The native module loads at
    # its first use, so that it neither slows that nor can break it.
    def __getattr__(name: str) -> object:
        if name not in __all__ and name != "__version__":
            raise AttributeError(f"module 'kiln' has no attribute '{name}'")
        globals()[name] = getattr(importlib.import_module("kiln._kiln"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Axis",
    "Configuration",
    "Description",
    "Error",
    "Graph",
    "GraphPlan",
    "Handle",
    "InOut",
    "Kernel",
    "Node",
    "Operation",
    "Output",
    "Status",
    "Tensor",
    "TriedCandidate",
    "TunedKernel",
    "TuningOptions",
    "TuningPolicy",
    "TuningResult",
    "Workspace",
    "device_count",
    "load_for_any_size",
    "operations",
    "plan_operations",
    "tune_kernel",
    "tune_problem",
    "why_unsupported",
]

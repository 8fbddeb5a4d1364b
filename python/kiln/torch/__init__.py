"""Runs PyTorch's convolutions, products, attention, norms, softmax and pooling on kiln."""

# First, since with KILN_TORCH it imports the modules below, which must not be half made.
import torch  # noqa: F401

from kiln.torch._prepare import prepare
from kiln.torch._report import OperatorReport, report
from kiln.torch._switch import disable, enable, is_enabled

__all__ = ["OperatorReport", "disable", "enable", "is_enabled", "prepare", "report"]

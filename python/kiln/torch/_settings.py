"""The settings of PyTorch's that a plan depends on. Each call reads them, so these are quick."""

import torch
from torch import _C

from kiln.torch._draft import Draft

_precision = _C._get_fp32_precision_getter


def none() -> None:
    return None


def is_deterministic() -> bool:
    return bool(_C._get_deterministic_algorithms() or _C._get_cudnn_deterministic())


def of_products() -> object:
    return _precision("cuda", "matmul"), _precision("mkldnn", "matmul")


def of_convolutions() -> object:
    """Whether the vendors' libraries are on decides the layout of a result."""
    return (
        _precision("cuda", "conv"),
        _precision("mkldnn", "conv"),
        _C._get_cudnn_deterministic(),
        _C._get_cudnn_enabled(),
        _C._get_mkldnn_enabled(),
    )


def allows_fused_attention() -> bool:
    return bool(
        _C._get_flash_sdp_enabled()
        or _C._get_mem_efficient_sdp_enabled()
        or _C._get_cudnn_sdp_enabled()
    )


def contraction_options(draft: Draft, kind: str, dtype: torch.dtype) -> dict[str, bool]:
    """`kind` is PyTorch's "conv" or "matmul"."""
    precision = _precision("mkldnn" if draft.is_on_cpu else "cuda", kind)
    return {
        "tf32": dtype == torch.float32 and precision == "tf32",
        "deterministic": is_deterministic()
        if kind == "conv"
        else _C._get_deterministic_algorithms(),
    }

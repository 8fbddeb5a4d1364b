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
        _precision("cuda", "matmul"),
        _precision("mkldnn", "conv"),
        _C._get_cudnn_deterministic(),
        _C._get_cudnn_enabled(),
        _C._get_mkldnn_enabled(),
    )


def fused_attentions() -> tuple[bool, ...]:
    """Whether each of PyTorch's is enabled."""
    return (
        _C._get_flash_sdp_enabled(),
        _C._get_mem_efficient_sdp_enabled(),
        _C._get_cudnn_sdp_enabled(),
    )


def _allows_tf32(draft: Draft, kind: str) -> bool:
    if draft.is_on_cpu:
        return bool(_precision("mkldnn", kind) == "tf32")
    kinds = [kind]
    # Only cuDNN takes up the convolutions' flag, which is on by default.
    if torch.version.hip or not _C._get_cudnn_enabled():
        kinds.append("matmul")
    return all(_precision("cuda", each) == "tf32" for each in kinds)


def contraction_options(draft: Draft, kind: str, dtype: torch.dtype) -> dict[str, bool]:
    """`kind` is PyTorch's "conv" or "matmul"."""
    return {
        "tf32": dtype == torch.float32 and _allows_tf32(draft, kind),
        "deterministic": is_deterministic()
        if kind == "conv"
        else _C._get_deterministic_algorithms(),
    }

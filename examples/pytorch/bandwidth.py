"""Activations and batch norm on kiln, beside a copy and beside PyTorch's, on a CUDA device."""

from collections.abc import Callable
from functools import partial

import torch
from graph_timing import median_microseconds
from kiln_torch import ops
from torch import Tensor

Work = Callable[[Tensor], object]

# Channels, image size and count of ResNet-50's batch norms.
LAYERS = [
    *[(64, 112, 1), (256, 56, 4), (128, 56, 1), (64, 56, 6), (512, 28, 5), (256, 28, 1)],
    *[(128, 28, 7), (1024, 14, 7), (512, 14, 1), (256, 14, 11), (2048, 7, 4), (512, 7, 5)],
]
BATCH = 128
MODES = "identity logistic tanh relu softrelu abs power clippedrelu leakyrelu elu clamp".split()
ROTATED_BYTES = 800e6  # Many times the L2 cache.


def microseconds(contenders: list[Work], x: Tensor) -> list[float]:
    """Each runs as a CUDA graph over copies of x, in interleaved rounds."""
    inputs = [x.clone() for _ in range(int(ROTATED_BYTES / x.nbytes) + 1)]
    return median_microseconds([[partial(work, each) for each in inputs] for work in contenders], 9)


def activate(mode: int, x: Tensor) -> object:
    return ops.activate(x, (float(mode), 0.5, 1.5, 2.5))


def activations(x: Tensor) -> None:
    modes = [partial(activate, mode) for mode in range(len(MODES))]
    copy, *times = microseconds([torch.clone, *modes], x)
    shares = ", ".join(f"{name} {copy / time:.2f}" for name, time in zip(MODES, times, strict=True))
    print(f"{x.dtype}: a copy takes {copy:.1f} us; shares of its bandwidth: {shares}")


def batch_norm(x: Tensor) -> list[float]:
    scale, bias, mean, variance = (torch.rand(x.shape[1], device="cuda") for _ in range(4))
    contenders: list[Work] = [
        torch.clone,
        lambda x: ops.norm_inference(x, scale, bias, mean, variance, 1e-5),
        lambda x: ops.norm_training(x, scale, bias, mean, variance, 1e-5, 0.1),
        lambda x: torch.nn.functional.batch_norm(x, mean, variance, scale, bias, True),
    ]
    return microseconds(contenders, x)


def report(name: str, copy: float, inference: float, training: float, stock: float) -> None:
    print(f"{name:>10} {copy / inference:15.2f} {training:12.1f} {stock / training:16.2f}")


def batch_norms(dtype: torch.dtype, layout: torch.memory_format) -> None:
    print(f"{dtype}, {layout}\n{'':10} inference/copy  training, us  PyTorch's/kiln's")
    weighted = []
    for channels, size, count in LAYERS:
        x = torch.randn(BATCH, channels, size, size, dtype=dtype, device="cuda")
        times = batch_norm(x.contiguous(memory_format=layout))
        report(f"{channels}x{size}x{size}", *times)
        weighted.append([count * time for time in times])
    report("network", *map(sum, zip(*weighted, strict=True)))


def main() -> None:
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    for dtype in torch.float16, torch.float32:
        activations(torch.randn(BATCH, 256, 56, 56, dtype=dtype, device="cuda"))
        for layout in torch.channels_last, torch.contiguous_format:
            batch_norms(dtype, layout)


if __name__ == "__main__":
    main()

"""Activations and batch norm on kiln, beside a copy and beside PyTorch's, on a CUDA device."""

import statistics
from collections.abc import Callable
from functools import partial

import torch
from kiln_torch import ops
from torch import Tensor

Work = Callable[[Tensor], object]

# ResNet-50's largest tensor, and one from each later stage.
SHAPES = [(128, 256, 56, 56), (128, 512, 28, 28), (128, 1024, 14, 14), (128, 512, 7, 7)]
MODES = "identity logistic tanh relu softrelu abs power clippedrelu leakyrelu elu clamp".split()
ROTATED_BYTES = 800e6  # Many times the L2 cache.


def microseconds(contenders: list[Work], x: Tensor) -> list[float]:
    """Each runs as a CUDA graph over copies of x, in interleaved rounds."""
    inputs = [x.clone() for _ in range(int(ROTATED_BYTES / x.nbytes) + 1)]
    graphs = [torch.cuda.CUDAGraph() for _ in contenders]
    for work, graph in zip(contenders, graphs, strict=True):
        work(x)
        with torch.cuda.graph(graph):
            outputs = [work(each) for each in inputs]  # Held, so that they rotate too.
        del outputs

    def time(graph: torch.cuda.CUDAGraph) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()  # Hides the next one's launch.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / len(inputs)

    rounds = [[time(graph) for graph in graphs] for _ in range(9)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def activate(mode: int, x: Tensor) -> object:
    return ops.activate(x, (float(mode), 0.5, 1.5, 2.5))


def activations(x: Tensor) -> None:
    modes = [partial(activate, mode) for mode in range(len(MODES))]
    copy, *times = microseconds([torch.clone, *modes], x)
    shares = ", ".join(f"{name} {copy / time:.2f}" for name, time in zip(MODES, times, strict=True))
    print(f"{x.dtype}: a copy takes {copy:.1f} us; shares of its bandwidth: {shares}")


def batch_norm(x: Tensor, layout: str) -> None:
    scale, bias, mean, variance = (torch.rand(x.shape[1], device="cuda") for _ in range(4))
    copy, inference, training, stock = microseconds(
        [
            torch.clone,
            lambda x: ops.norm_inference(x, scale, bias, mean, variance, 1e-5),
            lambda x: ops.norm_training(x, scale, bias, mean, variance, 1e-5, 0.1),
            lambda x: torch.nn.functional.batch_norm(x, mean, variance, scale, bias, True),
        ],
        x,
    )
    print(
        f"{x.dtype} {layout} {tuple(x.shape)}: inference {copy / inference:.2f} of a copy's "
        f"bandwidth; training {training:.1f} us, {stock / training:.2f} times PyTorch's speed"
    )


def main() -> None:
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    for dtype in torch.float16, torch.float32:
        activations(torch.randn(SHAPES[0], dtype=dtype, device="cuda"))
        for shape in SHAPES:
            x = torch.randn(shape, dtype=dtype, device="cuda")
            batch_norm(x, "NCHW")
            batch_norm(x.contiguous(memory_format=torch.channels_last), "NHWC")


if __name__ == "__main__":
    main()

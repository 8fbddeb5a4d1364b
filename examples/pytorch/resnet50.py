"""Checks torchvision's ResNet-50 on kiln against PyTorch, or times it."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import kiln_torch
import torch
import torchvision
from torch import Tensor, nn


def make_model(dtype: torch.dtype, device: str) -> nn.Module:
    """The same random weights every time. With 16-bit types, batch norm keeps float32."""
    torch.manual_seed(1)
    model: nn.Module = torchvision.models.resnet50()
    for layer in model.modules():
        if dtype == torch.float64 or isinstance(layer, nn.Conv2d | nn.Linear):
            layer.to(dtype)
    return model.to(device, memory_format=torch.channels_last)


def make_batch(options: argparse.Namespace, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    torch.manual_seed(2)
    images = torch.randn(options.batch, 3, options.size, options.size).half()
    labels = torch.randint(1000, (options.batch,), device=options.device)
    return images.to(options.device, dtype, memory_format=torch.channels_last), labels


def train(model: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
    model.zero_grad()
    outputs: Tensor = model(images)
    nn.functional.cross_entropy(outputs, labels).backward()
    return outputs


def capture(model: nn.Module, images: Tensor) -> Callable[[], Tensor]:
    """Inference, as the replay of a CUDA graph if it is on a GPU."""
    infer: Callable[[Tensor], Tensor] = torch.no_grad()(model.eval())
    if not images.is_cuda:
        return lambda: infer(images)
    infer(images)  # Plans every layer.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = infer(images)

    def replay() -> Tensor:
        graph.replay()
        return outputs

    return replay


def results(model: nn.Module, images: Tensor, labels: Tensor) -> dict[str, list[Tensor]]:
    outputs = train(model, images, labels)
    return {
        "outputs": [outputs.detach()],
        "gradients": [p.grad for p in model.parameters() if p.grad is not None],
        "running statistics": [b for b in model.buffers() if b.is_floating_point()],
        "inference": [capture(model, images)().clone()],
    }


def worst_error(tensors: list[Tensor], exact: list[Tensor]) -> float:
    errors = [(t - e).norm() / e.norm() for t, e in zip(tensors, exact, strict=True)]
    return float(torch.stack(errors).max())


def check(options: argparse.Namespace, dtype: torch.dtype) -> bool:
    """Fifty random layers magnify rounding, so both are held to a run in float64."""
    torch.backends.cudnn.allow_tf32 = False
    exact = results(make_model(torch.float64, options.device), *make_batch(options, torch.float64))
    batch = make_batch(options, dtype)
    stock = results(make_model(dtype, options.device), *batch)
    ours = results(kiln_torch.convert(make_model(dtype, options.device)), *batch)
    print(f"{'worst relative error':20} {'kiln':>9} {'PyTorch':>9}")
    matches = True
    for name, wanted in exact.items():
        error, allowed = worst_error(ours[name], wanted), worst_error(stock[name], wanted)
        print(f"{name:20} {error:9.1e} {allowed:9.1e}")
        matches &= error <= 3 * allowed
    return matches


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(options: argparse.Namespace, dtype: torch.dtype) -> None:
    torch.backends.cudnn.benchmark = True
    model = make_model(dtype, options.device)
    if options.command == "time":
        kiln_torch.convert(model)
    images, labels = make_batch(options, dtype)
    first, *steps = (seconds(lambda: train(model, images, labels)) for _ in range(21))
    replay = capture(model, images)
    inference = statistics.median(seconds(replay) for _ in range(20))
    print(
        f"first training step {first:.2f} s, later ones {statistics.median(steps) * 1e3:.1f} ms, "
        f"inference {inference * 1e3:.2f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["check", "time", "time-stock"])
    parser.add_argument("--type", choices=["float32", "float16", "bfloat16"], default="float32")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    dtype = getattr(torch, options.type)
    if options.command != "check":
        measure(options, dtype)
    elif not check(options, dtype):
        sys.exit("kiln's error is more than three times PyTorch's")


if __name__ == "__main__":
    main()

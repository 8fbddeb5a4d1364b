"""Times models with and without kiln.torch. A ratio is PyTorch's time over kiln's."""

import argparse
import contextlib
import copy
import itertools
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import torch
import torch._dynamo  # Or PyTorch's first step would be charged for an import that kiln does early.
from models import MODELS, vae_decoder
from torch import Tensor, nn

import kiln.torch

ROUNDS = 3
TIMES_PYTORCHS_ERROR = 3
# kiln's, the CUDA driver's and MIOpen's.
CACHE_VARIABLES = (
    "KILN_CACHE_DIR",
    "KILN_TUNING_DIR",
    "CUDA_CACHE_PATH",
    "MIOPEN_CUSTOM_CACHE_DIR",
    "MIOPEN_USER_DB_PATH",
)

Step = Callable[[], list[Tensor]]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Setup:
    device: str
    is_tiny: bool
    races: bool

    def model(self, build: Callable[[bool], nn.Module]) -> nn.Module:
        """In bfloat16, but for batch norm's vectors, with its channels last."""
        torch.manual_seed(0)
        with torch.device(self.device):
            model = build(self.is_tiny).to(torch.bfloat16, memory_format=torch.channels_last)
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.float()
        return model

    def input(self, *shape: int) -> Tensor:
        x = torch.randn(shape, dtype=torch.bfloat16, device=self.device)
        return x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x

    def case(self, name: str, batch: int | None = None) -> tuple[nn.Module, Tensor]:
        model = MODELS[name]
        if self.is_tiny:
            return self.model(model.build), self.input(min(batch or 2, 2), *model.tiny_sample)
        return self.model(model.build), self.input(batch or model.large_batch, *model.sample)

    @contextlib.contextmanager
    def side(self, is_kiln: bool) -> Iterator[None]:
        if is_kiln:
            kiln.torch.enable(races=self.races, cpu=self.device == "cpu")
        try:
            yield
        finally:
            kiln.torch.disable()

    def seconds(self, work: Callable[[], object], calls: int = 1) -> float:
        synchronize = getattr(torch, self.device).synchronize
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        synchronize()
        return (time.perf_counter() - start) / calls

    def warm_seconds(self, step: Step) -> float:
        self.seconds(step, 3)
        return self.seconds(step, 2 if self.is_tiny else 20)


def inference(model: nn.Module, x: Tensor) -> Step:
    model.eval()

    def step() -> list[Tensor]:
        with torch.no_grad():
            return [model(x)]

    return step


def training(model: nn.Module, x: Tensor) -> Step:
    """Forward and backward, with no optimiser."""
    parameters = list(model.train().parameters())

    def step() -> list[Tensor]:
        y = model(x)
        return [y.detach(), *torch.autograd.grad(y, parameters, y.detach())]

    return step


def show(name: str, stock_seconds: float, kiln_seconds: float) -> float:
    ratio = stock_seconds / kiln_seconds
    print(
        f"  {name:42} {stock_seconds * 1e3:10.2f} {kiln_seconds * 1e3:10.2f} {ratio:6.2f}",
        flush=True,
    )
    return ratio


def heading(title: str) -> None:
    print(f"\n{title:44} {'PyTorch ms':>10} {'kiln ms':>10} {'ratio':>6}")


def summarize(ratios: list[float]) -> None:
    print(f"  geometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}")


def compare(setup: Setup, name: str, step: Step) -> float:
    """The medians of interleaved rounds."""
    readings: dict[bool, list[float]] = {False: [], True: []}
    for is_kiln in [False, True] * ROUNDS:
        with setup.side(is_kiln):
            readings[is_kiln].append(setup.warm_seconds(step))
    ratio = show(name, *map(statistics.median, readings.values()))
    for operator, calls in kiln.torch.report().items():
        if calls["fallback"]:
            print(f"    {operator} fell back: {'; '.join(calls['reasons'])}")
    return ratio


def eager(setup: Setup, names: list[str], batch: int | None) -> None:
    heading(f"Eager, at {f'batch {batch}' if batch else 'large batch'}")
    cases = [(name, kind, batch) for name in names for kind in (inference, training)]
    if batch and "ResNet-50" in names:
        cases.append(("ResNet-50", training, 8))
    ratios = []
    for name, kind, size in cases:
        model, x = setup.case(name, size)
        ratios.append(compare(setup, f"{name}, {kind.__name__}, batch {len(x)}", kind(model, x)))
    summarize(ratios)


def compiled(setup: Setup, names: list[str]) -> None:
    heading("Inference with torch.compile")
    ratios = []
    for name in names:
        model, x = setup.case(name)
        seconds = []
        for is_kiln in (False, True):
            torch.compiler.reset()  # Or both sides would run the first one's graph.
            with setup.side(is_kiln):
                step = inference(torch.compile(model), x)
                seconds.append(statistics.median(setup.warm_seconds(step) for _ in range(ROUNDS)))
        ratios.append(show(name, *seconds))
    summarize(ratios)


def first_step(setup: Setup, is_kiln: bool, searches: bool = False) -> float:
    torch.backends.cudnn.benchmark = searches
    model, x = setup.case("ResNet-50")
    with setup.side(is_kiln):
        return setup.seconds(training(model, x))


def new_sizes(setup: Setup, is_kiln: bool) -> list[float]:
    """The first size, which also pays for the start, and then a hundred others."""
    model = setup.model(vae_decoder)
    sides = range(4, 7) if setup.is_tiny else range(24, 64, 4)
    sizes = [(sides.stop, sides.stop), *itertools.product(sides, sides)]
    latents = [setup.input(1, 4, *size) for size in sizes]
    with setup.side(is_kiln):
        first, *later = (setup.seconds(inference(model, each)) for each in latents)
    return [first, sum(later)]


def with_empty_caches(measure: Callable[..., Result], *args: object) -> Result:
    """In a new process."""
    environment = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({name: os.path.join(folder, name) for name in CACHE_VARIABLES})
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                return process.submit(measure, *args).result()
        finally:
            os.environ.clear()
            os.environ.update(environment)


def cold(setup: Setup) -> None:
    heading("With empty caches")
    ours = with_empty_caches(first_step, setup, True)
    show("ResNet-50's first training step", with_empty_caches(first_step, setup, False), ours)
    show("The same, with cudnn.benchmark", with_empty_caches(first_step, setup, False, True), ours)
    stock, on_kiln = (with_empty_caches(new_sizes, setup, is_kiln) for is_kiln in (False, True))
    show("A VAE decoder's first call", stock[0], on_kiln[0])
    show("Its first calls at new sizes", stock[1], on_kiln[1])


def errors(results: list[Tensor], exact: list[Tensor]) -> tuple[float, float]:
    """Relative, of the output and of all the gradients together."""
    norms = torch.tensor([[(a - b).norm(), b.norm()] for a, b in zip(results, exact, strict=True)])
    output, gradients = norms[0], norms[1:].norm(dim=0)
    return float(output[0] / output[1]), float(gradients[0] / gradients[1])


def accuracy(setup: Setup, names: list[str]) -> None:
    print(f"\n{'Error against float64':24} output: PyTorch, kiln   gradients: PyTorch, kiln")
    wrong = []
    for name in names:
        model, x = setup.case(name, 2)
        exact = training(copy.deepcopy(model).double(), x.double())()
        stock = errors(training(model, x)(), exact)
        with setup.side(is_kiln=True):
            ours = errors(training(model, x)(), exact)
        print(f"  {name:22} {stock[0]:13.1e} {ours[0]:7.1e} {stock[1]:18.1e} {ours[1]:7.1e}")
        if not all(a <= TIMES_PYTORCHS_ERROR * b for a, b in zip(ours, stock, strict=True)):
            wrong.append(name)
    if wrong:
        sys.exit(f"kiln's error is over {TIMES_PYTORCHS_ERROR} times PyTorch's: {', '.join(wrong)}")


def main() -> None:
    sections: dict[str, Callable[[], None]] = {
        "accuracy": lambda: accuracy(setup, options.models),
        "large": lambda: eager(setup, options.models, None),
        "small": lambda: eager(setup, options.models, 1),
        "compile": lambda: compiled(setup, options.models),
        "cold": lambda: cold(setup),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--tiny", action="store_true", help="sizes that only try the script")
    parser.add_argument(
        "--races", action="store_true", help="keep the quicker kernel of each problem"
    )
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; --device cpu --tiny tries the script without one")

    kiln.torch.disable()  # KILN_TORCH would put kiln on both sides.
    os.environ.pop("KILN_TORCH", None)
    setup = Setup(options.device, options.tiny, options.races)
    device_name = torch.cuda.get_device_name() if setup.device == "cuda" else "The CPU"
    print(f"{device_name}, PyTorch {torch.__version__}, kiln {kiln.__version__}")
    for section in options.sections:
        sections[section]()


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""The host's time for a launch from Python, as a ratio to a peer's in interleaved rounds.

With CuPy the peer is its RawKernel. Without, kiln runs on the CPU, and the peer is NumPy's add.
"""

import argparse
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import kiln

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""
# Few enough that the driver's queue never fills.
LAUNCHES_IN_ROUND = 200


def nanoseconds_for_each(launch: Callable[[], object]) -> float:
    start = time.perf_counter_ns()
    for _ in range(LAUNCHES_IN_ROUND):
        launch()
    return (time.perf_counter_ns() - start) / LAUNCHES_IN_ROUND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    rounds = parser.parse_args().rounds

    has_cupy = importlib.util.find_spec("cupy") is not None
    library = importlib.import_module("cupy" if has_cupy else "numpy")
    handle = kiln.Handle(backend=None if has_cupy else "host")
    handle.add_source("saxpy.hip", SOURCE)
    saxpy = handle.add_kernel("", "", "saxpy.hip", "saxpy", [1], [1])

    # Each launch adds 1 to its own y.
    launches: dict[str, tuple[Callable[[], object], Any]] = {}
    x, y = library.ones(1, "float32"), library.zeros(1, "float32")
    if has_cupy:
        arguments = (library.float32(1), x, y, library.int32(1))
        peer = partial(library.RawKernel(SOURCE, "saxpy"), (1,), (1,), arguments)
        launches["CuPy's RawKernel"] = (peer, y)
    else:
        launches["NumPy's add"] = (partial(library.add, x, y, y), y)
    y = library.zeros(1, "float32")
    launches[f"kiln, {library.__name__} arrays"] = (partial(saxpy, 1, x, y, 1), y)
    if importlib.util.find_spec("torch") is not None:
        torch = importlib.import_module("torch")
        if not has_cupy or torch.cuda.is_available():
            x, y = torch.from_dlpack(x), torch.from_dlpack(library.zeros(1, "float32"))
            launches["kiln, torch tensors"] = (partial(saxpy, 1, x, y, 1), y)

    times: dict[str, list[float]] = {name: [] for name in launches}
    for done in range(1, rounds + 1):
        for name, (launch, y) in launches.items():
            times[name].append(nanoseconds_for_each(launch))
            # Reading it also empties the queue.
            if y.item() != min(done * LAUNCHES_IN_ROUND, 2**24):
                raise SystemExit(f"{name} gave a wrong result")

    print(f"On {handle.device_name}, medians of {rounds} rounds")
    peer_times = next(iter(times.values()))
    for name, own in times.items():
        ratio = statistics.median(mine / peers for mine, peers in zip(own, peer_times))
        print(f"{name:24} {statistics.median(own):7.0f} ns {ratio:6.2f}")


if __name__ == "__main__":
    main()

"""Times calls on a CUDA device without their launches."""

import statistics
from collections.abc import Callable, Sequence

import torch


def median_microseconds(
    contenders: Sequence[Sequence[Callable[[], object]]],
    rounds: int,
    stream: torch.cuda.Stream | None = None,
) -> list[float]:
    """Each contender's calls are one CUDA graph. Gives the median call of interleaved rounds."""
    graphs = [torch.cuda.CUDAGraph() for _ in contenders]
    for calls, graph in zip(contenders, graphs, strict=True):
        calls[0]()
        with torch.cuda.graph(graph, stream=stream):
            outputs = [call() for call in calls]  # Held, so that they rotate too.
        del outputs

    def time(graph: torch.cuda.CUDAGraph) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()  # Hides the next one's launch.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / len(contenders[0])

    readings = [[time(graph) for graph in graphs] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*readings, strict=True)]

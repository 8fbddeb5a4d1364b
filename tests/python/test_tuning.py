"""Searches on the host, and their records."""

import signal

import numpy as np
import pytest

import kiln

COUNT = 64
SOURCE = """
extern "C" __global__ void scale(float a, const float* x, float* y) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * UNROLL;
  for (int i = first; i < first + UNROLL; ++i) {
#if UNROLL == 1  // So slow that the other would win, were it right.
    for (volatile int wait = 0; wait < 2000; wait = wait + 1) {}
#endif
    y[i] = a * x[i] + (UNROLL == 4);
  }
}
"""
SEARCH = kiln.TuningOptions(search=True, budget_seconds=300)
X = np.arange(COUNT, dtype=np.float32)


@pytest.fixture
def handle(tmp_path):
    handle = kiln.Handle(backend="host", tuning_dir=tmp_path)
    handle.add_source("scale.hip", SOURCE)
    return handle


def tune(handle, y, **keywords):
    space = {
        "macros": {"UNROLL": [1, 4]},
        "group_sizes": [[4], [16]],
        "grid": lambda configuration: [COUNT // configuration["UNROLL"]],
    }
    return kiln.tune_kernel(handle, "scale.hip", "scale", [2, X, y], **space | keywords)


@pytest.mark.parametrize("mark", [kiln.Output, kiln.InOut, lambda array: array])
def test_a_search_passes_over_a_wrong_kernel_and_leaves_the_arrays(handle, mark):
    y = np.zeros_like(X)
    tuned = tune(handle, mark(y), tuning=SEARCH)
    assert not y.any()
    assert (tuned.configuration["UNROLL"], tuned.result.space_size) == (1, 4)
    assert all(tried.why_skipped for tried in tuned.result.tried if "UNROLL=4" in tried.parameters)
    tuned.kernel(3, X, y)
    assert (y == 3 * X).all()


def test_the_policy_says_when_to_search_and_a_record_serves_later(handle):
    y = np.zeros_like(X)
    assert tune(handle, y).result.match == "default"
    handle.tuning_policy = kiln.TuningPolicy.SEARCH
    first, second = tune(handle, y).result, tune(handle, y).result
    assert (second.match, second.parameters, second.tried) == ("exact", first.parameters, [])
    assert handle.statistics["searches"] == 1


def test_a_constraint_and_a_cost_shape_the_space(handle):
    tuned = tune(
        handle,
        np.zeros_like(X),
        constraint=lambda configuration: configuration["UNROLL"] == 4,
        cost=lambda configuration: 1 / configuration.group_size[0],
    )
    assert (tuned.configuration["UNROLL"], tuned.configuration.group_size) == (4, [16, 1, 1])


def test_a_reference_outranks_the_default(handle):
    reference = handle.add_kernel("", "", "scale.hip", "scale", [4], [COUNT // 4], "-DUNROLL=4")
    tuned = tune(handle, np.zeros_like(X), reference=reference, tuning=SEARCH)
    assert tuned.configuration["UNROLL"] == 4


def test_what_a_callback_raises_reaches_the_caller(handle):
    with pytest.raises(KeyError, match="TILE"):
        tune(handle, np.zeros_like(X), grid=lambda each: [each["TILE"]], tuning=SEARCH)


def test_a_callback_that_returns_the_wrong_type_is_named(handle):
    with pytest.raises(TypeError, match="grid must return a list of sizes.*UNROLL=1"):
        tune(handle, np.zeros_like(X), grid=lambda each: [COUNT / each["UNROLL"]])


def test_a_kernel_gets_a_workspace_in_a_search(handle):
    handle.add_source(
        "staged.hip", 'extern "C" __global__ void staged(int* y, int* w) { *w = 7; *y = *w; }'
    )
    tuned = kiln.tune_kernel(
        handle,
        "staged.hip",
        "staged",
        [kiln.Output(np.zeros(1, np.int32)), kiln.Workspace()],
        group_sizes=[[1]],
        grid=lambda configuration: [1],
        workspace_bytes=lambda configuration: 16,
        tuning=SEARCH,
    )
    assert (tuned.result.match, tuned.result.workspace_bytes) == ("exact", 16)


def test_an_output_with_gaps_is_refused(handle):
    with pytest.raises(ValueError, match="argument 3 .* must be contiguous"):
        tune(handle, kiln.Output(np.zeros(2 * COUNT, np.float32)[::2]), tuning=SEARCH)


def test_a_generated_kernel_is_tuned_from_its_line(handle):
    line = "gemm -m 16 -n 16 -k 16"
    options = kiln.TuningOptions(search=True, budget_seconds=1)
    (searched,) = kiln.tune_problem(handle, line, tuning=options)
    (found,) = kiln.tune_problem(handle, line)
    assert searched.tried
    assert (found.match, found.parameters) == ("exact", searched.parameters)


def test_a_signal_ends_a_search(handle):
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            kiln.tune_problem(handle, "gemm -m 48 -n 48 -k 48", tuning=SEARCH)
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert kiln.tune_problem(handle, "gemm -m 48 -n 48 -k 48")[0].match == "default"

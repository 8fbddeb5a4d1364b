"""Attention, the norms, softmax and pooling on kiln, beside PyTorch's kernels and a copy.

Usage: torch_peers.py libkiln.so [attention] [rows] [images] [batch_norm]
"""

import ctypes as c
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as functional
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/onnx"), str(ROOT / "examples/pytorch")]
import c_api  # noqa: E402
from graph_timing import median_microseconds  # noqa: E402

Work = Callable[[], object]

ROTATED_BYTES = 400e6  # Many times the L2 cache.
BACKENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "FA2": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}
SMALL_BATCH_NORMS = [
    *[(8, 256, 14), (32, 512, 7), (128, 256, 14), (128, 1024, 14)],
    *[(128, 512, 7), (128, 2048, 7), (128, 128, 28)],
]
LAYOUTS = {"first": torch.contiguous_format, "last": torch.channels_last}

kiln = c_api.Kiln(sys.argv[1])


def describe(tensor: Tensor) -> Any:
    described = c_api.Tensor(c_api.TYPES.index(str(tensor.dtype).split(".")[1]), tensor.ndim)
    described.dims[: tensor.ndim] = tensor.shape
    described.strides[: tensor.ndim] = tensor.stride()
    return c.pointer(described)


def planned(
    name: str,
    attributes: dict[str, Any],
    scalars: dict[str, float],
    expression: str = "",
    **tensors: Tensor,
) -> Callable[..., None]:
    """Gives a function that runs it on PyTorch's stream, on these tensors or others like them."""
    operation = kiln.plan(c_api.Call(name, tensors, {}, attributes, scalars, expression), describe)
    size = kiln.workspace_bytes(operation)
    tensors["workspace"] = torch.empty(size, dtype=torch.int8, device="cuda")

    def run(**others: Tensor) -> None:
        bound = [
            c_api.Binding(c_api.OPERANDS.index(operand), tensor.data_ptr())
            for operand, tensor in (tensors | others).items()
        ]
        stream = c.c_void_p(torch.cuda.current_stream().cuda_stream)
        bindings = (c_api.Binding * len(bound))(*bound)
        kiln.check("kilnExecuteOnStream", operation, bindings, c.c_size_t(len(bound)), stream)

    return run


def microseconds(contenders: list[list[Work]]) -> list[float]:
    return median_microseconds(contenders, 7, torch.cuda.current_stream())


def check(ours: Tensor, theirs: Tensor) -> None:
    error = float((ours.float() - theirs.float()).norm() / theirs.float().norm())
    if not error < 0.01:
        print(f"WRONG: kiln's result differs from PyTorch's by {error:.2g} of its norm")


def attention_line(line: str) -> list[dict[str, float]]:
    """Gives each contender's time, forward and then backward."""
    words = line.split()
    flags = dict(zip(words[::2], words[1::2], strict=True))
    is_causal = flags["-causal"] == "true"
    dtype = torch.bfloat16 if flags["-t"] == "bf16" else torch.float16

    def random(*dims: str) -> Tensor:
        return torch.randn([int(flags[dim]) for dim in ("-g", *dims)], dtype=dtype, device="cuda")

    q = random("-num_heads_q", "-seq_len_q", "-head_dim_qk").requires_grad_()
    k = random("-num_heads_kv", "-seq_len_k", "-head_dim_qk").requires_grad_()
    v = random("-num_heads_kv", "-seq_len_k", "-head_dim_v").requires_grad_()
    y, dy = (random("-num_heads_q", "-seq_len_q", "-head_dim_v") for _ in range(2))
    dq, dk, dv = map(torch.empty_like, (q, k, v))
    shared = {"query": q, "key": k, "value": v, "y": y}
    shared["log_sum_exp"] = torch.empty(q.shape[:3], device="cuda")
    attributes = {"causal": int(is_causal)}
    gradients = {"dy": dy, "dquery": dq, "dkey": dk, "dvalue": dv}
    forward: dict[str, Work] = {"kiln": planned("attention", attributes, {}, **shared)}
    backward: dict[str, Work] = {
        "kiln": planned("attention_backward", attributes, {}, **shared, **gradients)
    }
    forward["kiln"]()
    backward["kiln"]()

    def attend(backend: SDPBackend) -> Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(
                q, k, v, is_causal=is_causal, enable_gqa=q.shape[1] != k.shape[1]
            )

    for name, backend in BACKENDS.items():
        try:
            result = attend(backend)
            gradient = partial(torch.autograd.grad, result, (q, k, v), dy, retain_graph=True)
            expected = gradient()
        except RuntimeError:  # It has no kernel for this shape.
            continue
        for ours, theirs in zip((y, dq, dk, dv), (result.detach(), *expected), strict=True):
            check(ours, theirs)
        forward[name] = partial(attend, backend)
        backward[name] = gradient
    return [
        dict(zip(each, microseconds([[work] * 3 for work in each.values()]), strict=True))
        for each in (forward, backward)
    ]


def attention() -> None:
    ratios: dict[str, list[float]] = {"forward": [], "backward": []}
    for line in (ROOT / "bench/workloads/attention.txt").read_text().splitlines()[1:]:
        print(" ".join(line.split()[1::2]))
        for (direction, so_far), times in zip(ratios.items(), attention_line(line), strict=True):
            ours = times.pop("kiln")
            so_far.append(min(times.values()) / ours)
            peers = ", ".join(f"{name} {time / ours:.2f}" for name, time in times.items())
            print(f"  {direction:8} {ours:9.1f} us; against {peers}")
    for direction, each in ratios.items():
        print(f"{direction}, against the best: {statistics.geometric_mean(each):.3f}")


def compare(label: str, x: Tensor, theirs: Callable[[Tensor], Tensor], plan: Any) -> None:
    """`plan` takes x and y. A copy moves as many bytes as those two have."""
    expected = theirs(x)
    count = min(int(ROTATED_BYTES / x.nbytes) + 1, 200)
    pairs = [(x.clone(), torch.empty_like(expected)) for _ in range(count)]
    if x.ndim == 4 and not x.is_contiguous():
        pairs = [(x, y.contiguous(memory_format=torch.channels_last)) for x, y in pairs]
    ours = plan(x=x, y=pairs[0][1])
    ours()
    check(pairs[0][1], expected)
    # A copy of a ragged size is slower.
    halves = [
        torch.randn(2, (x.nbytes + expected.nbytes) >> 15, 4096, device="cuda") for _ in pairs
    ]
    time, stock, copy = microseconds(
        [
            [partial(ours, x=x, y=y) for x, y in pairs],
            [partial(theirs, x) for x, _ in pairs],
            [partial(to.copy_, source) for source, to in halves],
        ]
    )
    copy *= (x.nbytes + expected.nbytes) / halves[0].nbytes
    shape = "x".join(map(str, x.shape))
    ratios = f"{copy / time:5.2f} of a copy {stock / time:6.2f} of PyTorch"
    print(f"{time:8.1f} us {ratios}  {label} {shape}")


def rows() -> None:
    for length in 128, 197, 768, 1024, 4096, 5120, 8192, 16384, 32768, 50257:
        x = torch.randn((1 << 22) // length * 8, length, dtype=torch.bfloat16, device="cuda")
        scale, bias = torch.randn_like(x[0]), torch.randn_like(x[0])
        norm = partial(planned, attributes={}, scalars={"epsilon": 1e-5}, scale=scale)
        like = {"normalized_shape": [length], "weight": scale, "eps": 1e-5}
        layer_norm = partial(functional.layer_norm, bias=bias, **like)
        compare("layer norm", x, layer_norm, partial(norm, "layer_norm_forward", bias=bias))
        rms_norm = partial(functional.rms_norm, **like)
        compare("RMS norm", x, rms_norm, partial(norm, "rms_norm_forward"))
        softmax = partial(functional.softmax, dim=1)
        compare("softmax", x, softmax, partial(planned, "softmax_forward", {}, {}))


def image(layout: str, *dims: int) -> Tensor:
    x = torch.randn(dims, dtype=torch.float16, device="cuda")
    return x.contiguous(memory_format=LAYOUTS[layout])


def group_norm_and_silu(layout: str, x: Tensor) -> None:
    scale, bias = (torch.randn(x.shape[1], dtype=x.dtype, device="cuda") for _ in range(2))
    plan = partial(planned, "group_norm_forward", {"groups": 32}, {"epsilon": 1e-5}, "silu(acc)")
    compare(
        f"group norm and SiLU, channels {layout},",
        x,
        lambda x: functional.silu(functional.group_norm(x, 32, scale, bias)),
        partial(plan, scale=scale, bias=bias),
    )


def images() -> None:
    poolings = [
        ("max", (3, 2, 1), functional.max_pool2d),
        ("max", (2, 2, 0), functional.max_pool2d),
        ("average_with_padding", (2, 2, 0), functional.avg_pool2d),
        ("average_with_padding", (3, 1, 1), functional.avg_pool2d),
    ]
    for layout in LAYOUTS:
        for dims in (2, 320, 64, 64), (8, 320, 128, 128), (16, 1280, 16, 16), (1, 128, 512, 512):
            group_norm_and_silu(layout, image(layout, *dims))
        for mode, (window, stride, pad), theirs in poolings:
            sides = {"window": window, "strides": stride, "pad_before": pad, "pad_after": pad}
            attributes = {"mode": mode, **{name: [side] * 2 for name, side in sides.items()}}
            for dims in (128, 64, 112, 112), (128, 512, 28, 28):
                compare(
                    f"{mode.split('_')[0]} pooling {window} by {stride}, channels {layout},",
                    image(layout, *dims),
                    partial(theirs, kernel_size=window, stride=stride, padding=pad),
                    partial(planned, "pooling_forward", attributes, {}),
                )
        compare(
            f"global pooling, channels {layout},",
            image(layout, 256, 2048, 7, 7),
            partial(functional.adaptive_avg_pool2d, output_size=1),
            partial(planned, "pooling_forward", {"mode": "average"}, {}),
        )


def batch_norm() -> None:
    for layout in LAYOUTS:
        for batch, channels, side in SMALL_BATCH_NORMS:
            dims = batch, channels, side, side
            scale, bias = (torch.randn(dims[1], device="cuda") for _ in range(2))
            parameters = {"scale": scale, "bias": bias}
            no_running = {"running_mean": None, "running_var": None}
            compare(
                f"batch norm in training, channels {layout},",
                image(layout, *dims),
                partial(
                    functional.batch_norm, weight=scale, bias=bias, training=True, **no_running
                ),
                partial(planned, "batch_norm_training", {}, {"epsilon": 1e-5}, **parameters),
            )


def main() -> None:
    torch.cuda.set_stream(torch.cuda.Stream())  # Backward runs on forward's stream, in a graph too.
    a = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda")
    rate = 2 * 8192**3 / microseconds([[lambda: a @ a]])[0] / 1e6
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; GEMM {rate:.0f} TFLOP/s")
    for part in attention, rows, images, batch_norm:
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part()


if __name__ == "__main__":
    main()

"""torch.compile, and the pass that makes epilogues of pointwise consumers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from checks import assert_accurate, on_kiln, outcome, served
from torch import nn
from torch._inductor import config
from torch._inductor.decomposition import select_decomp_table
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import kiln.torch
from kiln.torch._inductor import operators
from kiln.torch._inductor.rewrite import rewrite


@pytest.fixture(scope="module", autouse=True)
def own_inductor_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, config.patch(compile_threads=1):
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.mktemp("inductor")))
        yield


def operators_of(graph):
    calls = [node for node in graph.graph.nodes if node.op == "call_function"]
    names = [node.target.name() for node in calls if not node.target.is_view]
    return [name.removeprefix("aten::").partition(".")[0] for name in names]


def check_rewritten(function, shapes, device, monkeypatch, dtype=torch.float32):
    """Gives the operators that are left, once it has run on kiln and on the fallback."""
    args = [torch.rand(shape, device=device, dtype=dtype) - 0.25 for shape in shapes]
    stock, exact = function(*args), function(*(each.double() for each in args))
    graph = make_fx(function, select_decomp_table(), tracing_mode="fake")(*args)
    graph.graph.eliminate_dead_code()
    rewrite(graph.graph, [device])
    graph.graph.lint()
    graph.recompile()
    with on_kiln():
        results = [graph(*args)]
    served()
    for override in operators.OVERRIDES:
        override.routes.clear()
        monkeypatch.setattr(override, "planner", None)
    results.append(graph(*args))
    for ours in results:
        assert_accurate(ours, stock, exact)
    return operators_of(graph)


def basic_block(x, w, bias, mean, variance, scale):
    return F.relu(
        F.batch_norm(F.conv2d(x, w, bias, padding=1), mean, variance, scale, bias, eps=1) + x
    )


def test_batch_norm_a_residual_and_relu_join_a_convolution(device, monkeypatch):
    shapes = [(2, 8, 6, 6), (8, 8, 3, 3), *[(8,)] * 4]
    assert check_rewritten(basic_block, shapes, device, monkeypatch) == ["kiln_fused::convolution"]


@pytest.mark.parametrize(
    "consumer",
    [
        pytest.param(lambda y, r: F.gelu(y) + r, id="gelu"),
        pytest.param(lambda y, r: F.silu(y) * F.gelu(y, approximate="tanh") * r, id="gates"),
        pytest.param(
            lambda y, r: F.hardswish(F.leaky_relu(y - 1)).clamp(max=torch.inf), id="choices"
        ),
    ],
)
def test_consumers_join_a_linear_layer_across_its_reshape(consumer, device, monkeypatch):
    def layer(x, w, bias, residual):
        return consumer(F.linear(x, w, bias), residual)

    shapes = [(2, 9, 16), (32, 16), (32,), (2, 9, 32)]
    left = check_rewritten(layer, shapes, device, monkeypatch, torch.bfloat16)
    assert left == ["kiln_fused::matmul"]


@pytest.mark.parametrize(
    ("function", "left"),
    [
        pytest.param(
            lambda a, b: (y := a @ b).relu() + y.sum(),
            ["mm", "relu", "sum", "add"],
            id="read twice",
        ),
        pytest.param(
            lambda a, b: (a @ b).relu().sin(), ["kiln_fused::matmul", "sin"], id="unknown"
        ),
        pytest.param(lambda a, b: (a @ b) * b.expand(2, 5, 5), ["mm", "mul"], id="broadcast"),
        pytest.param(lambda a, b: (a @ b).view(25).relu(), ["mm", "relu"], id="other columns"),
        pytest.param(
            lambda a, b: (a @ b).relu().as_strided([3], [2]), ["mm", "relu"], id="strides"
        ),
    ],
)
def test_what_cannot_join_is_left(function, left, device, monkeypatch):
    assert check_rewritten(function, [(5, 5), (5, 5)], device, monkeypatch) == left


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ("flash", (0.0, True)),
        ("efficient", (None, False, 0.0, True)),
        ("cudnn", (None, False, 0.0, True)),
    ],
)
def test_each_of_the_gpus_attentions_is_replaced(kernel, options):
    leaf = getattr(torch.ops.aten, f"_scaled_dot_product_{kernel}_attention")
    with FakeTensorMode(shape_env=ShapeEnv()):
        x = torch.empty_permuted((2, 4, 9, 8), (0, 2, 1, 3), dtype=torch.float16, device="cuda")
        graph = make_fx(lambda x: leaf(x, x, x, *options, scale=0.5)[0], tracing_mode="fake")(x)
    graph.graph.eliminate_dead_code()
    rewrite(graph.graph, ["cuda"])
    _, node, _ = graph.graph.nodes
    assert node.target is operators.ATTENTION
    assert node.args[3:] == (None, True, 0.5, torch.float16, [0, 2, 1, 3])


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolve, self.norm = nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8)
        self.expand, self.reduce = nn.Linear(6, 8), nn.Linear(8, 8)

    def forward(self, x):
        x = F.gelu(self.expand(F.relu(self.norm(self.convolve(x)) + x)))
        return self.reduce(F.scaled_dot_product_attention(x, x, x))


def test_inductor_runs_the_fused_graph_at_any_batch(device):
    model = Block().to(device).eval()
    compiled = torch.compile(model, fullgraph=True)
    for batch in (2, 3):
        x = torch.randn(batch, 8, 6, 6, device=device)
        torch._dynamo.mark_dynamic(x, 0)
        with torch.no_grad():
            stock, exact = (
                outcome(model, [x], {}, each)["result 0"] for each in (None, torch.float64)
            )
            with on_kiln():
                assert_accurate(compiled(x), stock, exact)
    fused = {f"kiln_fused::{name}": 1 for name in ("attention", "convolution", "matmul")}
    # For a GPU, Inductor makes the last layer's bias a pointwise consumer too.
    last = {"addmm.out": 1} if device == "cpu" else {"kiln_fused::matmul": 2}
    assert served() == fused | last


def test_a_compiled_model_trains_across_a_graph_break(device):
    def layers(x, w):
        x = F.conv2d(x, w, padding=1).relu()
        return F.max_pool2d(torch.compiler.disable(F.conv2d, recursive=False)(x, w, padding=1), 2)

    args = [
        torch.randn(shape, device=device, requires_grad=True)
        for shape in [(2, 8, 6, 6), (8, 8, 3, 3)]
    ]
    stock, exact = outcome(layers, args, {}), outcome(layers, args, {}, torch.float64)
    with on_kiln():
        ours = outcome(torch.compile(layers, backend="aot_eager"), args, {})
    for name in ours:
        assert_accurate(ours[name], stock[name], exact[name], name)
    assert kiln.torch.report()["aten::convolution_backward"] == {
        "kiln": 2,
        "fallback": 0,
        "reasons": [],
    }


def test_the_programs_own_pass_is_kept():
    graphs = []
    with config.patch(post_grad_custom_post_pass=graphs.append):
        with on_kiln():
            config.post_grad_custom_post_pass(graph := torch.fx.Graph())
            assert config.post_grad_custom_post_pass.uuid() is None
        assert graphs == [graph] and config.post_grad_custom_post_pass == graphs.append


def test_every_thread_has_the_pass_until_kiln_is_disabled():
    with ThreadPoolExecutor(1) as thread:
        with on_kiln():
            assert thread.submit(lambda: config.post_grad_custom_post_pass).result() is not None
        assert thread.submit(lambda: config.post_grad_custom_post_pass).result() is None

"""Operations and graphs on the host, against NumPy in f64."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import kiln

RANDOM = np.random.default_rng(1)


@pytest.fixture(scope="module")
def handle():
    return kiln.Handle(backend="host")


def normal(*dims):
    return RANDOM.standard_normal(dims, np.float32)


def unwritten(*dims):
    return np.full(dims, np.nan, np.float32)


def assert_close(result, expected):
    assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


def run(handle, name, operands, **options):
    kiln.Operation(handle, kiln.Description(name, **operands, **options))(**operands)


def softmax(x):
    powers = np.exp(x.astype(float))
    return powers / powers.sum(-1, keepdims=True)


def convolve(x, w, stride=1):
    """With a padding of 1."""
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    return np.einsum("nchwyx,kcyx->nkhw", windows, w)


def test_gemm_reads_a_transposed_view_and_takes_a_new_scalar(handle):
    a, b, c = normal(1, 9, 16), normal(1, 5, 16).transpose(0, 2, 1), unwritten(1, 9, 5)
    description = kiln.Description("gemm", a=a, b=b, c=c, expression="alpha * acc", alpha=2)
    gemm = kiln.Operation(handle, description)
    gemm(a=a, b=b, c=c)
    assert_close(c, 2 * a.astype(float) @ b)
    gemm(a=a, b=b, c=c, alpha=-3)
    assert_close(c, -3 * a.astype(float) @ b)


def test_convolution_has_axes_a_bias_and_an_activation(handle):
    x, w, bias, y = normal(2, 3, 7, 6), normal(4, 3, 3, 3), normal(4), unwritten(2, 4, 4, 3)
    axes = [kiln.Axis(stride=2, pad_before=1)] * 2
    operands = {"x": x, "w": w, "bias": bias, "y": y}
    run(handle, "convolution_forward", operands, axes=axes, activation="relu")
    assert_close(y, np.maximum(convolve(x, w, 2) + bias[:, None, None], 0))


def test_attention_takes_a_bool_attribute_and_a_mask_of_them(handle):
    query, key, value, y = (normal(1, 2, 6, 16) for _ in range(4))
    mask = (np.arange(6) != 2).reshape(1, 1, 1, 6)
    operands = {"query": query, "key": key, "value": value, "mask": mask, "y": y}
    run(handle, "attention", operands, causal=True)
    scores = np.where(np.tri(6) * mask, query @ key.swapaxes(2, 3) / 4, -np.inf)
    assert_close(y, softmax(scores) @ value)


def test_operations_are_planned_together_from_layouts(handle):
    layout = kiln.Tensor("f32", [2, 3, 4])
    norm, leaky = kiln.plan_operations(
        handle,
        [
            kiln.Description("rms_norm_forward", x=layout, y=layout, epsilon=0.5, dims=[1, 2]),
            kiln.Description(
                "activation_forward",
                x=layout,
                y=layout,
                activation="leakyrelu",
                activation_alpha=0.25,
            ),
        ],
    )
    x, y = normal(2, 3, 4), unwritten(2, 3, 4)
    norm(x=x, y=y, scale=None)
    assert_close(y, x / np.sqrt((x * x).mean((1, 2), keepdims=True) + 0.5))
    leaky(x=ctypes.c_void_p(x.ctypes.data), y=y)
    assert_close(y, np.where(x > 0, x, x / 4))


def test_a_tensor_is_the_layout_of_an_array():
    image = np.zeros((2, 4, 5, 8), np.float16).transpose(0, 3, 1, 2)
    expected = kiln.Tensor.channels_last("f16", [2, 8, 4, 5])
    assert {kiln.Tensor.of(image)} == {expected}
    assert (expected.type, expected.strides) == ("f16", [160, 1, 40, 8])
    assert kiln.Tensor.of(normal(8)[1:]).alignment_bytes == 4


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: kiln.Tensor("f128", [2]), kiln.Error, "f128"),
        (lambda: kiln.Tensor("f32", [2, 3], [1]), kiln.Error, "strides"),
        (lambda: kiln.Tensor("f32", [-2]), kiln.Error, "-2"),
        (lambda: kiln.Tensor.of(np.zeros(2)), ValueError, "an array of float64"),
        (lambda: kiln.Tensor.of(normal(2)[::-1]), ValueError, "stride"),
        (lambda: kiln.Description("gem"), kiln.Error, "gem.*gemm"),
        (lambda: kiln.Description("gemm", casual=1), TypeError, "no operand or option 'casual'"),
        (lambda: kiln.Description("gemm", a=[1]), TypeError, "gemm: a must be a DLPack array"),
        (lambda: kiln.Description("gemm", alpha="2"), TypeError, "gemm: alpha takes a number"),
        (lambda: kiln.Description("add", activation="rely"), kiln.Error, "rely"),
        (lambda: kiln.Node("convolution_forward", axes=[1]), TypeError, "list of kiln.Axis"),
        (lambda: kiln.Node("add", a=normal(2)), TypeError, "add: a must be a uid"),
        (lambda: kiln.Graph([], {7: "x"}), TypeError, "tensor 7 must be a DLPack array"),
    ],
)
def test_a_bad_description_names_the_cause(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_why_unsupported_gives_the_reason_that_planning_does(handle):
    def gemm(depth):
        return kiln.Description("gemm", a=normal(1, 2, 3), b=normal(1, depth, 2), c=normal(1, 2, 2))

    assert kiln.why_unsupported(handle, gemm(3)) is None
    with pytest.raises(kiln.Error) as raised:
        kiln.Operation(handle, gemm(4))
    assert kiln.why_unsupported(handle, gemm(4)) == str(raised.value)
    assert "tf32" in kiln.operations()["gemm"]


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"x": normal(4, 5)}, ValueError, "x is f32:4x5, but was planned as f32:4x4"),
        ({"x": normal(4, 4).T}, ValueError, "x is f32:4x4.+, but was planned as f32:4x4"),
        ({"x": np.zeros((4, 4), np.int32)}, TypeError, "x is i32, but was planned as f32"),
        ({"x": normal(17)[1:].reshape(4, 4)}, kiln.Error, "align"),
        ({"x": 3}, TypeError, "x takes a DLPack array"),
        ({"x": None}, kiln.Error, "X"),
        ({"y": np.broadcast_to(normal(4, 4), (4, 4))}, ValueError, "y .* read-only"),
        ({"w": normal(4)}, TypeError, "planned with no operand 'w'"),
    ],
)
def test_an_array_that_is_not_as_planned_is_refused(handle, changed, error, message):
    operands = {"x": normal(4, 4), "y": unwritten(4, 4)}
    operation = kiln.Operation(handle, kiln.Description("softmax_forward", **operands))
    with pytest.raises(error, match=message):
        operation(**operands | changed)
    assert np.isnan(operands["y"]).all()


def test_a_sum_of_nothing_is_zero(handle):
    operands = {"a": normal(1, 2, 0), "b": normal(1, 0, 3), "c": unwritten(1, 2, 3)}
    run(handle, "gemm", operands)
    assert not operands["c"].any()


class TestGraph:
    """y = softmax(relu(convolution(x, w)) * alpha), whose middle lies in the workspace."""

    X, W, Y, ALPHA, CONVOLVED, SCALED = range(6)
    w = normal(4, 4, 3, 3)

    @pytest.fixture(scope="class")
    @classmethod
    def plan(cls):
        image = kiln.Tensor("f32", [1, 4, 5, 8])
        axes = [kiln.Axis(pad_before=1)] * 2
        nodes = [
            kiln.Node("convolution_forward", "conv", x=cls.X, w=cls.W, y=cls.CONVOLVED, axes=axes),
            kiln.Node(
                "pointwise",
                x=cls.CONVOLVED,
                alpha=cls.ALPHA,
                y=cls.SCALED,
                expression="relu(x) * alpha",
            ),
            kiln.Node("softmax_forward", x=cls.SCALED, y=cls.Y),
        ]
        graph = kiln.Graph(
            nodes,
            tensors={cls.X: image, cls.W: cls.w, cls.Y: image},
            virtual_tensors={cls.CONVOLVED: image, cls.SCALED: image},
            scalars={cls.ALPHA: None},
        )
        return kiln.GraphPlan(kiln.Handle(backend="host"), graph)

    def check(self, plan, alpha=0.5, **keywords):
        x, y = normal(1, 4, 5, 8), unwritten(1, 4, 5, 8)
        plan({self.X: x, self.W: self.w, self.Y: y, self.ALPHA: alpha}, **keywords)
        assert_close(y, softmax(np.maximum(convolve(x, self.w), 0) * alpha))

    def test_it_is_fused_and_right(self, plan):
        assert plan.steps == ["conv + pointwise", "softmax_forward"]
        self.check(plan)

    def test_threads_have_their_own_workspaces(self, plan):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda alpha: self.check(plan, alpha), np.linspace(-1, 1, 100)))

    def test_the_callers_workspace_is_checked_and_used(self, plan):
        workspace = np.zeros(plan.workspace_bytes, np.uint8)
        self.check(plan, workspace=workspace)
        assert workspace.any()
        with pytest.raises(ValueError, match=f"has 16 bytes, but {workspace.size} are needed"):
            self.check(plan, workspace=workspace[:16])
        with pytest.raises(ValueError, match="the workspace must be contiguous"):
            self.check(plan, workspace=np.zeros(2 * workspace.size, np.uint8)[::2])

    def test_a_virtual_tensor_takes_no_value(self, plan):
        with pytest.raises(ValueError, match=f"no value for the uid {self.SCALED}"):
            plan({self.SCALED: normal(1, 4, 5, 8)})


def test_after_loading_for_any_size_a_new_size_compiles_nothing():
    def gemm(rows):
        tensors = dict(enumerate([normal(1, rows, 8), normal(1, 8, 8), unwritten(1, rows, 8)]))
        return kiln.Graph([kiln.Node("gemm", a=0, b=1, c=2)], tensors), tensors

    handle = kiln.Handle(backend="host")
    kiln.load_for_any_size(handle, gemm(4)[0])
    compiles = handle.statistics["compiles"]
    graph, tensors = gemm(777)
    kiln.GraphPlan(handle, graph)(tensors)
    assert_close(tensors[2], tensors[0] @ tensors[1])
    assert handle.statistics["compiles"] == compiles > 0

"""What PyTorch's samples leave out: layouts, settings, transforms and the GPUs' own operators."""

import pytest
import torch
import torch.nn.functional as F
from checks import assert_accurate, check, layout, on_kiln, served
from torch._subclasses import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_map_only
from torch.utils.checkpoint import checkpoint

import kiln.torch
from kiln.torch._draft import Draft
from kiln.torch._operators import LEAVES
from kiln.torch._override import Override
from kiln.torch._settings import contraction_options

aten = torch.ops.aten


def random(*shape, **options):
    return torch.randn(shape, **options).requires_grad_()


def channels_last(tensor):
    return tensor.detach().contiguous(memory_format=torch.channels_last).requires_grad_()


def reasons(operator):
    return kiln.torch.report()[f"aten::{operator}"]["reasons"]


def test_a_convolution_keeps_its_channels_last(device):
    x, w = channels_last(random(2, 8, 6, 6, device=device)), random(8, 8, 3, 3, device=device)
    ours, stock = check(F.conv2d, x, w, random(8, device=device), padding=1)
    assert served() == {"convolution": 1, "convolution_backward": 1}
    assert list(map(layout, ours.values())) == list(map(layout, stock.values()))


def test_products_write_to_out_and_ignore_a_nan_times_zero(device):
    a, c = torch.randn(5, 5, device=device), torch.randn(5, 5, device=device)
    check(lambda a, c: torch.addmm(c, a, a, beta=2, out=c), a, c)
    assert served() == {"addmm.out": 1}
    ours, _ = check(torch.addmm, torch.full_like(c, torch.nan), a, a, beta=0)
    assert ours["result 0"].isfinite().all() and served() == {"addmm": 1}


def test_an_out_that_is_an_operand_or_needs_resizing_falls_back():
    a, out = torch.eye(5), torch.empty(0)
    with on_kiln():
        assert torch.equal(torch.mm(a, a, out=out), a)
        torch.mm(a, out, out=out)
    assert reasons("mm.out") == ["out has another shape or type", "C and B cannot have one address"]


def test_eight_bit_products(device):
    a, b = (torch.randint(-8, 8, (32, 32), dtype=torch.int8, device=device) for _ in range(2))
    rows, columns = torch.rand(32, 1, device=device), torch.rand(1, 32, device=device)
    exact = a.double() @ b.double().T
    floats = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).T
    with on_kiln():
        assert torch.equal(torch._int_mm(a, b.T), exact.int())
        scaled = torch._scaled_mm(*floats, rows, columns, out_dtype=torch.float32)
    torch.testing.assert_close(scaled, (exact * rows * columns).float())
    assert served() == {"_int_mm": 1, "_scaled_mm": 1}


@pytest.fixture
def planned(monkeypatch):
    """The TF32 and determinism options of each operation that is planned."""
    options, run = [], Draft.run

    def spy(draft, operation, **keywords):
        options.append((keywords["tf32"], keywords["deterministic"]))
        run(draft, operation, **keywords)

    monkeypatch.setattr(Draft, "run", spy)
    yield options
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("kind", ["matmul", "conv"])
def test_a_change_of_settings_makes_a_new_plan(kind, device, planned, monkeypatch):
    x = torch.ones(1, 5, 5, device=device)
    call = (lambda: x @ x) if kind == "matmul" else (lambda: F.conv1d(x, x))
    on_gpu = {"matmul": torch.backends.cuda.matmul, "conv": torch.backends.cudnn.conv}
    settings = getattr(torch.backends.mkldnn, kind) if device == "cpu" else on_gpu[kind]
    with on_kiln():
        call(), call()
        for each in (settings, on_gpu["matmul"]):
            monkeypatch.setattr(each, "fp32_precision", "tf32")
        call()
        torch.use_deterministic_algorithms(True)
        call()
    assert planned == [(False, False), (True, False), (True, True)]


@pytest.mark.parametrize(
    "hip, has_cudnn, for_matmuls, allows",
    [
        (None, True, "ieee", True),
        (None, False, "ieee", False),
        ("7.2", True, "ieee", False),
        ("7.2", True, "tf32", True),
    ],
)
def test_only_cudnn_takes_tf32_for_convolutions_unasked(
    hip, has_cudnn, for_matmuls, allows, monkeypatch
):
    monkeypatch.setattr(Draft, "is_on_cpu", False)
    monkeypatch.setattr(torch.version, "hip", hip)
    monkeypatch.setattr(torch.backends.cudnn, "enabled", has_cudnn)
    monkeypatch.setattr(torch.backends.cudnn.conv, "fp32_precision", "tf32")
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", for_matmuls)
    assert contraction_options(Draft(), "conv", torch.float32)["tf32"] == allows


def test_a_product_times_zero_is_ignored(device):
    c, a = torch.ones(3, 3, device=device), torch.full((3, 3), torch.nan, device=device)
    with on_kiln():
        assert torch.equal(torch.addmm(c, a, a, alpha=0), c)


def attend(x):
    return F.scaled_dot_product_attention(x, x, x, is_causal=True)


@pytest.mark.parametrize("value_columns", [8, 4], ids=["fused", "math"])
def test_attention_has_the_layout_of_pytorchs_back_end(value_columns, device):
    q, v = (random(2, 9, 2, each, device=device).transpose(1, 2) for each in (8, value_columns))
    ours, stock = check(F.scaled_dot_product_attention, q, q, v)
    assert ours["result 0"].stride() == stock["result 0"].stride()
    assert list(served().values()) == [1, 1]


def test_a_row_that_sees_no_key_gives_zeros(device):
    x, mask = torch.randn(2, 2, 9, 8, device=device), torch.rand(9, 9, device=device) < 0.5
    mask[3] = False
    ours, _ = check(F.scaled_dot_product_attention, x, x, x, mask)
    assert not ours["result 0"][:, :, 3].any() and served()


def test_attention_leaves_the_math_back_end_and_a_learnt_mask_to_pytorch():
    x = random(2, 2, 9, 8)
    with on_kiln(), torch.no_grad():
        with sdpa_kernel(SDPBackend.MATH):
            attend(x)
        with torch.enable_grad():
            assert F.scaled_dot_product_attention(x.double(), x.double(), x.double()).requires_grad
            assert F.scaled_dot_product_attention(x, x, x, random(9, 9)).requires_grad
    assert reasons("scaled_dot_product_attention") == [
        "only PyTorch's math back end is enabled",
        "the type is torch.float64",
        "the mask needs a gradient",
    ]


def norm(x):
    return F.rms_norm(x, [8])


def gradient_penalty(x):
    (dx,) = torch.autograd.grad(norm(x).sin().sum(), x, create_graph=True)
    return dx


def tangent(x):
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, x.flip(1))
        return torch.autograd.forward_ad.unpack_dual(norm(dual)).tangent


@pytest.mark.parametrize(
    "transformed",
    [
        pytest.param(gradient_penalty, id="double backward"),
        pytest.param(tangent, id="forward mode"),
        pytest.param(torch.func.grad(lambda x: norm(x).sin().sum()), id="func.grad"),
        pytest.param(lambda x: torch.vmap(norm)(norm(x)), id="vmap"),
        pytest.param(
            lambda x: torch.autograd.functional.jacobian(norm, x, vectorize=True), id="batched"
        ),
        pytest.param(lambda x: checkpoint(norm, x, use_reentrant=False), id="checkpoint"),
        pytest.param(lambda x: norm(x._neg_view()), id="negative view"),
        pytest.param(torch.inference_mode()(norm), id="inference mode"),
    ],
)
def test_a_composite_survives_transforms(transformed, device):
    check(transformed, random(4, 8, device=device))
    assert kiln.torch.report()


def test_tracing_sees_pytorchs_operators():
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.randn(4, 8)
    with on_kiln():
        traced = make_fx(norm)(torch.randn(4, 8))
    assert torch.equal(traced(x), norm(x))


def test_frozen_batch_norm_in_16_bits(device):
    layer = torch.nn.BatchNorm2d(8).to(device, torch.bfloat16).eval()
    for vector in layer.weight, layer.bias, layer.running_mean, layer.running_var:
        vector.detach().uniform_(0.5, 2)
    check(layer, random(2, 8, 6, 6, device=device, dtype=torch.bfloat16))
    assert sum(served().values()) == 2


@pytest.fixture
def as_on_gpu(monkeypatch):
    """Calls an operator on CPU tensors with the plan that a GPU's would get.

    The results must look as PyTorch says that they do on a GPU.
    """
    monkeypatch.setattr(Draft, "is_on_cpu", False)
    planners = {each.name: each.plan for each in LEAVES}

    def call(operator, *args, unseen=()):
        """The prediction goes without the `unseen` arguments, whose update would need a GPU."""
        results = Override(operator.name(), planners[operator.name()], stock=None).call(*args)
        with FakeTensorMode():
            fakes = tree_map_only(
                torch.Tensor,
                lambda x: torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="cuda"),
                [None if index in unseen else each for index, each in enumerate(args)],
            )
            predicted = operator(*fakes)
        looks = [[(x.shape, x.dtype, layout(x)) for x in each] for each in (results, predicted)]
        assert looks[0] == looks[1]
        return results

    return call


def batch_norm_case(library):
    # PyTorch 2.10 wrongly predicts that MIOpen's statistics have the input's type.
    dtype = torch.float32 if library == "miopen" and torch.__version__ < "2.14" else torch.float16
    x = torch.randn(2, 8, 6, 6, dtype=dtype).contiguous(memory_format=torch.channels_last)
    return x, [torch.rand(8) + 0.5 for _ in range(4)]


def assert_matches(results, exact):
    for ours, wanted in zip(results, exact, strict=True):
        assert_accurate(ours, wanted.to(ours.dtype), wanted)


@pytest.mark.parametrize("library", ["native", "cudnn", "miopen"])
def test_the_gpus_batch_norms_in_training(library, as_on_gpu):
    x, vectors = batch_norm_case(library)
    dy, exact_vectors = torch.randn_like(x), [each.double() for each in vectors]
    exact = aten.native_batch_norm(x.double(), *exact_vectors, True, 0.25, 1e-3)
    saved = exact_vectors[0], None, None, *exact[1:]
    exact_gradients = aten.native_batch_norm_backward(
        dy.double(), x.double(), *saved, True, 1e-3, [True] * 3
    )

    forward = getattr(aten, f"{library}_batch_norm").default
    y, mean, inverse_deviation, *reserve = as_on_gpu(
        forward, x, *vectors, True, 0.25, 1e-3, unseen=(3, 4)
    )
    assert_matches([y, mean, inverse_deviation, *vectors], [*exact, *exact_vectors])

    backward = getattr(aten, f"{library}_batch_norm_backward").default
    saved = vectors[0], *vectors[2:], mean, inverse_deviation
    if library == "native":
        gradients = as_on_gpu(backward, dy, x, *saved, True, 1e-3, [True] * 3)
    else:
        gradients = as_on_gpu(backward, x, dy, *saved, 1e-3, *reserve)
    assert_matches(gradients, exact_gradients)


@pytest.mark.parametrize("library", ["native", "cudnn", "miopen"])
def test_the_gpus_batch_norms_in_inference(library, as_on_gpu):
    x, vectors = batch_norm_case(library)
    scale, bias, mean, variance = (each.double() for each in vectors)
    forward = getattr(aten, f"{library}_batch_norm").default
    results = as_on_gpu(forward, x, *vectors, False, 0.25, 1e-3)
    assert_matches(results[:1], [F.batch_norm(x.double(), mean, variance, scale, bias, eps=1e-3)])
    if library == "native":
        assert_matches(results[1:], [mean, (variance + 1e-3).rsqrt()])


def test_cudnns_backward_pass_is_not_given_kilns_empty_reserve():
    [operator] = [each for each in LEAVES if each.name == "aten::cudnn_batch_norm_backward"]
    backward = operator.guard(lambda *_: "cuDNN")
    x, dy, (scale, mean, inverse_deviation) = torch.randn(4, 8), torch.randn(4, 8), torch.rand(3, 8)
    saved = scale, None, None, mean, inverse_deviation
    assert backward(x, dy, *saved, 1e-3, torch.empty(16)) == "cuDNN"
    expected = aten.native_batch_norm_backward(dy, x, *saved, True, 1e-3, [True] * 3)
    torch.testing.assert_close(backward(x, dy, *saved, 1e-3, torch.empty(0)), expected)


def test_the_gpus_layer_and_group_norm(as_on_gpu):
    x = torch.randn(2, 8, 8, dtype=torch.bfloat16)
    scale, bias = torch.randn(2, 8, dtype=torch.bfloat16)
    for operator, args in [
        (aten.native_layer_norm.default, (x, [8], scale, bias, 1e-3)),
        (aten.native_group_norm.default, (x, scale, bias, 2, 8, 8, 2, 1e-3)),
    ]:
        exact = operator(*tree_map_only(torch.Tensor, torch.Tensor.double, args))
        assert_matches(as_on_gpu(operator, *args), exact)

"""PyTorch's own samples for the operators that kiln replaces, forward and backward.

On a GPU, or with KILN_TEST_OPINFO=all, it takes all of them in three types, and again with gaps.
"""

import importlib.util
import os
import random
import sys
import types
import unittest

import pytest
import torch
from checks import DEVICES, assert_accurate, check, layout, on_kiln, outcome

import kiln.torch

# PyTorch's table imports this package, for test cases that are not used here.
if importlib.util.find_spec("expecttest") is None:
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)

with torch.backends.__allow_nonbracketed_mutation():  # The import would forbid it from then on.
    from torch.testing._internal.common_methods_invocations import op_db

FUNCTIONAL = """
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d linear
    scaled_dot_product_attention batch_norm instance_norm layer_norm group_norm rms_norm
    max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
"""
NAMES = [
    *(f"nn.functional.{name}" for name in FUNCTIONAL.split()),
    *"mm bmm addmm baddbmm matmul softmax log_softmax _softmax_backward_data".split(),
    *"native_batch_norm _native_batch_norm_legit native_layer_norm".split(),
]
OPERATORS = [each for each in op_db if each.name in NAMES and not each.variant_test_name]
TYPES = [torch.float32, torch.float16, torch.bfloat16]
SERVED_IN_CI = 2  # For each operator. Nearly every sample is a compile or two.


def takes_all(device):
    return device != "cpu" or os.environ.get("KILN_TEST_OPINFO") == "all"


def samples_of(operator, device, dtype):
    requires_grad = operator.supports_autograd and dtype in operator.supported_backward_dtypes(
        device
    )
    # With its index, as PyTorch's own tests name it. Plain "cuda" adds samples that they never run.
    named = device if device == "cpu" else f"{device}:0"
    samples = list(operator.sample_inputs(named, dtype, requires_grad=requires_grad))
    if takes_all(device):
        return samples + [each.noncontiguous() for each in samples]
    return random.Random(0).sample(samples, len(samples))


def fused_attention(*qkv, **options):
    """With gaps or three dims, PyTorch would work in float32, where no fused kernel does."""
    y = torch.nn.functional.scaled_dot_product_attention(
        *(each.contiguous()[(None,) * (4 - each.dim())] for each in qkv), **options
    )
    return y.view(y.shape[-max(each.dim() for each in qkv) :])


def check_sample(operator, sample):
    arguments = [sample.input, *sample.args], sample.kwargs
    if sample.kwargs.get("dropout_p"):  # Another type would draw other numbers.
        stock = outcome(operator, *arguments)
        with on_kiln():
            ours = outcome(operator, *arguments)
        for name in stock:
            assert_accurate(ours[name], stock[name], stock[name].double(), name)
        return
    peer = fused_attention if "attention" in operator.name else None
    ours, stock = check(operator, *arguments[0], peer=peer, **sample.kwargs)
    if peer is None:  # Each of PyTorch's attentions has a layout of its own.
        results = [name for name in ours if name.startswith("result")]
        assert [layout(ours[name]) for name in results] == [layout(stock[name]) for name in results]


def test_every_name_is_in_pytorchs_table():
    assert {each.name for each in OPERATORS} == set(NAMES)


@pytest.mark.parametrize("dtype", TYPES if takes_all(DEVICES[-1]) else TYPES[:1], ids=str)
@pytest.mark.parametrize("operator", OPERATORS, ids=lambda each: each.formatted_name)
def test_samples(operator, dtype, device, request):
    if dtype != torch.float32 and not takes_all(device):
        pytest.skip("KILN_TEST_OPINFO=all runs the 16-bit types")
    if not operator.supports_dtype(dtype, device):
        pytest.skip("PyTorch lacks this type")
    counts = dict.fromkeys(["served", "fell back", "reached no replaced operator", "failed"], 0)
    request.node.user_properties.append(("samples", counts))
    failures, reasons = [], set()
    for sample in samples_of(operator, device, dtype):
        if counts["served"] == SERVED_IN_CI and not takes_all(device):
            break
        try:
            check_sample(operator, sample)
        except Exception as error:
            counts["failed"] += 1
            failures.append(f"{sample.summary()}: {error}")
            continue
        report = kiln.torch.report().values()
        reasons.update(reason for each in report for reason in each["reasons"])
        if any(each["fallback"] for each in report):
            counts["fell back"] += 1
        else:
            counts["served" if report else "reached no replaced operator"] += 1
    print(operator.formatted_name, dtype, counts, sorted(reasons))
    assert not failures, "\n\n".join(failures[:5])
    assert not [each for each in reasons if each.startswith("planning failed")]
    # None of its samples has windows of one size.
    assert counts["served"] > 0 or operator.name == "nn.functional.adaptive_avg_pool1d"


@pytest.mark.parametrize(
    "operator",
    [each for each in OPERATORS if each.error_inputs_func],
    ids=lambda each: each.formatted_name,
)
def test_bad_input_gets_pytorchs_own_error(operator, device):
    with on_kiln():
        for bad in operator.error_inputs(device):
            with pytest.raises(bad.error_type, match=bad.error_regex):
                operator(bad.sample_input.input, *bad.sample_input.args, **bad.sample_input.kwargs)

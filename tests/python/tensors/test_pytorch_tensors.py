"""PyTorch's tensors, which come through DLPack's C exchange API, and have more types than NumPy."""

import pytest
import torch

import kiln

SOURCE = """
#include <hip/hip_bf16.h>
extern "C" __global__ void scale(float a, const __hip_bfloat16* x, float* y) {
  y[threadIdx.x] = a * __bfloat162float(x[threadIdx.x]);
}
"""


@pytest.fixture(scope="module")
def handle():
    handle = kiln.Handle(backend="host")
    handle.add_source("scale.hip", SOURCE)
    return handle


def test_a_kernel_takes_a_view_and_checks_its_type(handle):
    scale = handle.add_kernel("", "", "scale.hip", "scale", [3], [3])
    x, y = torch.arange(5, dtype=torch.bfloat16), torch.zeros(3)
    scale(2, x[2:], y)
    assert y.tolist() == [4, 6, 8]
    with pytest.raises(TypeError, match="argument 2 .* an array of float16"):
        scale(2, x.half(), y)
    with pytest.raises(TypeError, match="argument 1 .* takes a number"):
        scale(torch.tensor(2.0), x, y)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn])
def test_a_gemm_takes_narrow_types_and_a_parameter(handle, dtype):
    torch.manual_seed(1)
    a = torch.randn(1, 8, 32).to(dtype)
    b = torch.nn.Parameter(torch.randn(1, 4, 32).to(dtype)).mT
    c = torch.empty(1, 8, 4)
    kiln.Operation(handle, kiln.Description("gemm", a=a, b=b, c=c))(a=a, b=b, c=c)
    torch.testing.assert_close(c, (a.double() @ b.double()).float())

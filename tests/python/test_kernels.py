"""Source kernels on the host: launches, the conversion of their arguments, and threads."""

import ctypes
import gc
import pickle
import platform
import struct
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import kiln

RELEASED_PACK = Path(__file__).parents[1] / "released/0.1.0/pack"
SOURCE = """
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

#define STORE(name, T) \\
  extern "C" __global__ void store_##name(T value, void* out) { *(T*)out = value; }
struct Pair { int count; float weight; };
STORE(bool, bool) STORE(int8, signed char) STORE(uint8, unsigned char) STORE(int16, short)
STORE(uint16, unsigned short) STORE(int32, int) STORE(uint32, unsigned) STORE(int64, long long)
STORE(uint64, unsigned long) STORE(float16, __half) STORE(bfloat16, __hip_bfloat16)
STORE(float32, float) STORE(float64, double) STORE(pair, Pair) STORE(pointer, const float*)

template <typename T>
__global__ void fill(T value, T* out) { out[threadIdx.x] = value; }

extern "C" __global__ void handshake(volatile int* flags) {
  flags[0] = 1;
  while (flags[1] == 0) {}
}

extern "C" __global__ void reverse(int* values) {
  extern __shared__ int copy[];
  copy[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}
"""


def new_handle(**settings):
    handle = kiln.Handle(backend="host", **settings)
    handle.add_source("kernels.hip", SOURCE)
    return handle


@pytest.fixture(scope="module")
def handle():
    return new_handle()


@pytest.fixture
def saxpy(handle):
    return handle.add_kernel("", "", "kernels.hip", "saxpy", [4], [8])


def stored(handle, type_name, value):
    """The bytes that the kernel got, and zeros after them."""
    out = np.zeros(8, np.uint8)
    handle.add_kernel("", "", "kernels.hip", f"store_{type_name}", [1], [1])(value, out)
    return out.tobytes()


def ones(count=8):
    return np.ones(count, np.float32)


def test_a_key_finds_its_kernel_until_it_is_cleared(handle):
    handle.add_kernel("saxpy", "n8", "kernels.hip", "saxpy", [4], [8], "")
    y = ones()
    handle.get_kernel("saxpy", "n8")(2, np.arange(8, dtype=np.float32), y, 7)
    assert y.tolist() == [1, 3, 5, 7, 9, 11, 13, 1]

    assert handle.has_kernel("saxpy", "n8")
    handle.clear_kernels("saxpy", "n8")
    assert not handle.has_kernel("saxpy", "n8")
    with pytest.raises(kiln.Error, match="'saxpy'.*'n8'") as raised:
        handle.get_kernel("saxpy", "n8")
    assert raised.value.status == kiln.Status.NOT_FOUND


def test_a_kernel_tells_its_types_and_sizes(saxpy):
    assert saxpy.parameter_types == ["float", "float const*", "float*", "int"]
    assert (saxpy.name, saxpy.vld, saxpy.vgd) == ("saxpy", [4, 1, 1], [8, 1, 1])


def test_a_changed_copy_leaves_the_kernel_alone(handle, saxpy):
    y = ones()
    saxpy.with_grid([4])(1, ones(), y, 8)
    saxpy(1, ones(), y, 8)
    assert y.tolist() == [3] * 4 + [2] * 4

    values = np.arange(4, dtype=np.int32)
    reverse = handle.add_kernel("", "", "kernels.hip", "reverse", [1], [1])
    reverse.with_sizes([4], [4]).with_dynamic_lds(16)(values)
    assert values.tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("name", "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split())
def test_an_integer_takes_just_its_range(handle, name):
    limits = np.iinfo(name)
    for value in (limits.min, limits.max, np.int8(5)):
        assert np.frombuffer(stored(handle, name, value), name)[0] == value
    for value in (limits.min - 1, limits.max + 1):
        with pytest.raises(OverflowError, match=f"argument 1 .* cannot hold {value}"):
            stored(handle, name, value)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_float_rounds_as_in_numpy(handle, name):
    limits = np.finfo(name)
    random = np.random.default_rng(1)
    exponents = random.integers(limits.minexp - limits.nmant - 2, limits.maxexp - 1, 300)
    ties = [1 + float(limits.eps) * steps for steps in (0.5, 1.5)]
    edges = [2, 0.0, -0.0, np.inf, -np.inf, float(limits.max), 2 - float(limits.eps) / 4, *ties]
    for value in edges + np.ldexp(random.uniform(-1, 1, 300), exponents).tolist():
        assert stored(handle, name, value) == np.array(value, name).tobytes().ljust(8, b"\0")
    assert np.isnan(np.frombuffer(stored(handle, name, np.nan), name)[0])


def test_bfloat16_rounds_to_even(handle):
    for value, bits in [(1, 0x3F80), (1 + 2**-8, 0x3F80), (1 + 3 * 2**-8, 0x3F82), (-2.5, 0xC020)]:
        assert stored(handle, "bfloat16", value) == struct.pack("Q", bits)


@pytest.mark.parametrize(
    ("name", "value"), [("float16", 65520), ("float32", 1e39), ("float64", 10**400), ("bool", 2)]
)
def test_a_number_that_is_too_large_is_refused(handle, name, value):
    with pytest.raises(OverflowError, match="cannot hold"):
        stored(handle, name, value)


def test_a_bool_may_be_pythons_or_numpys(handle):
    values = [True, False, np.True_, np.False_]
    assert [stored(handle, "bool", value)[0] for value in values] == [1, 0, 1, 0]


def test_a_struct_is_passed_as_its_bytes(handle):
    class Pair(ctypes.Structure):
        _fields_ = [("count", ctypes.c_int), ("weight", ctypes.c_float)]

    packed = struct.pack("if", 3, 0.5)
    for value in (Pair(3, 0.5), packed, np.array((3, 0.5), "i4,f4")[()]):
        assert stored(handle, "pair", value) == packed
    with pytest.raises(TypeError, match=r"\(Pair\) takes 8 bytes, but was given bytes of 4"):
        stored(handle, "pair", bytes(4))


def test_a_pointer_is_an_array_an_address_or_none(handle):
    x = ones()
    for value, address in [(x[3:], x.ctypes.data + 12), (ctypes.c_void_p(64), 64), (None, 0)]:
        assert stored(handle, "pointer", value) == struct.pack("Q", address)


def test_a_template_has_the_types_of_its_arguments(handle):
    out = np.zeros(2)
    handle.add_kernel("", "", "kernels.hip", "fill<double>", [2], [2])(3, out)
    assert out.tolist() == [3, 3]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("position", "value", "error", "message"),
    [
        (0, "2", TypeError, r"1 \(float\) takes a number, but was given str"),
        (0, ones(1), TypeError, "1 .* takes a number, but was given ndarray"),
        (0, 1j, TypeError, "1 .* takes a number, but was given complex"),
        (1, np.ones(8), TypeError, r"2 \(float const\*\) was given an array of float64"),
        (1, [1.0] * 8, TypeError, "2 .* takes a DLPack array.* but was given list"),
        (1, 4096, TypeError, "2 .* takes a DLPack array.* but was given int"),
        (2, read_only(ones()), ValueError, "3 .* the array is read-only"),
        (3, 8.0, TypeError, r"4 \(int\) takes an integer, but was given float"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_runs(saxpy, position, value, error, message):
    y = ones()
    arguments = [2, ones(), y, 8]
    arguments[position] = value
    with pytest.raises(error, match="saxpy: argument " + message):
        saxpy(*arguments)
    assert (y == 1).all()


def test_a_wrong_count_or_a_stream_is_refused(saxpy):
    with pytest.raises(TypeError, match="saxpy takes 4 arguments, but was given 3"):
        saxpy(2, ones(), ones())
    with pytest.raises(ValueError, match="the CPU has no streams"):
        saxpy(2, ones(), ones(), 8, stream=16)


def test_read_only_arrays_and_those_from_before_dlpack_1_serve(saxpy):
    y = ones()

    class Older:
        def __dlpack__(self, stream=None):
            return y.__dlpack__()

        def __dlpack_device__(self):
            return y.__dlpack_device__()

    for _ in range(2):
        saxpy(2, read_only(ones()), Older(), 8)
    assert (y == 5).all()


def test_a_launch_keeps_no_array(saxpy):
    y = ones()
    saxpy(2, ones(), y, 8)
    with pytest.raises(TypeError):
        saxpy(2, y, y, "8")
    reference = weakref.ref(y)
    del y
    gc.collect()
    assert reference() is None


def test_a_kernel_outlives_its_handle():
    saxpy = new_handle().add_kernel("", "", "kernels.hip", "saxpy", [4], [8])
    gc.collect()
    y = ones()
    saxpy(2, ones(), y, 8)
    assert (y == 3).all()


def test_a_compile_error_has_the_log_and_can_cross_processes(handle):
    handle.add_source("bad.hip", 'extern "C" __global__ void bad() { undeclared_name; }')
    with pytest.raises(kiln.Error, match="undeclared_name") as raised:
        handle.add_kernel("", "", "bad.hip", "bad", [1], [1])
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.status, str(copy)) == (kiln.Status.COMPILE_FAILED, str(raised.value))


def test_an_unknown_backend_is_refused():
    with pytest.raises(ValueError, match="'metal'; expected hip, cuda or host"):
        kiln.Handle(backend="metal")


def test_types_come_back_from_the_disk_cache(tmp_path):
    for origin in ("compiles", "disk_hits"):
        handle = new_handle(cache_dir=tmp_path)
        handle.load_programs([("kernels.hip", "-DCACHED")])
        assert handle.statistics[origin] == 1
        kernel = handle.add_kernel("", "", "kernels.hip", "store_int16", [1], [1], "-DCACHED")
        assert kernel.parameter_types == ["short", "void*"]
        del handle, kernel


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the pack's host code is for x86-64")
def test_a_pack_from_before_types_were_recorded_serves():
    handle = kiln.Handle(backend="host", packs=[RELEASED_PACK / "kernels.kpack"])
    affine = handle.add_kernel(
        "", "", RELEASED_PACK / "affine.hip", "affine", [2], [2], "-DSCALE=3"
    )
    assert (handle.statistics["pack_hits"], affine.parameter_types) == (1, [None])
    out = np.zeros(2, np.int32)
    affine(out)
    assert out.tolist() == [7, 10]
    with pytest.raises(TypeError, match="of unknown type.* does not guess"):
        affine(2)


# A call that kept the GIL would never end in the next two, and ctest would stop it.


def test_other_threads_run_while_a_kernel_does(handle):
    flags = np.zeros(2, np.int32)
    handshake = handle.add_kernel("", "", "kernels.hip", "handshake", [1], [1])
    with ThreadPoolExecutor() as pool:
        launch = pool.submit(handshake, flags)
        while not (flags[0] or launch.done()):
            time.sleep(0.001)
        flags[1] = 1
        launch.result()
    assert flags[0] == 1


def test_other_threads_run_while_a_program_compiles(tmp_path, monkeypatch):
    compiler = tmp_path / "gated-c++"
    compiler.write_text("""#!/bin/sh
here=$(dirname "$0")
touch "$here/arrived"
while [ ! -e "$here/opened" ] && [ -e "$0" ]; do sleep 0.05; done
exec c++ "$@"
""")
    compiler.chmod(0o700)
    monkeypatch.setenv("KILN_HOST_COMPILER", str(compiler))
    handle = kiln.Handle(backend="host")
    handle.add_source("empty.hip", 'extern "C" __global__ void empty() {}')
    with ThreadPoolExecutor() as pool:
        compiling = pool.submit(handle.add_kernel, "", "", "empty.hip", "empty", [1], [1])
        while not ((tmp_path / "arrived").exists() or compiling.done()):
            time.sleep(0.01)
        assert not compiling.done()
        (tmp_path / "opened").touch()
        assert compiling.result().name == "empty"


def test_threads_share_a_handle(handle):
    start = threading.Barrier(4)

    def work(factor):
        y = np.zeros(8, np.float32)
        start.wait()
        for _ in range(50):
            handle.add_kernel("shared", "key", "kernels.hip", "saxpy", [4], [8])
            handle.get_kernel("shared", "key")(factor, ones(), y, 8)
        return y[-1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [0, 50, 100, 150]

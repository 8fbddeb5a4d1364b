"""Streams, devices and parameter types on GPUs, with fake drivers and the real compilers."""

import ctypes
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import kiln

NO_ORDERING = -1
SOURCE = """
extern "C" __global__ void fill(T value, T* out) { *out = value; }
namespace space { extern "C" __global__ void nested(T) {} }
template <typename U> __global__ void fill_with(U value, U* out) { *out = value; }
"""


class FakeStream(ctypes.Structure):
    _fields_ = [("device", ctypes.c_int), ("is_capturing", ctypes.c_bool)]


class FakeLaunch(ctypes.Structure):
    _fields_ = [("device", ctypes.c_int), ("stream", ctypes.c_size_t)]


STREAMS = [FakeStream(0), FakeStream(0), FakeStream(1)]
FIRST, SECOND, OF_DEVICE_1 = map(ctypes.addressof, STREAMS)

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class GpuArray:
    """Says that it is on a GPU, and keeps the streams that it was asked to be ready on."""

    def __init__(self, device_type, device=0, dtype=np.float32):
        self.device = (device_type, device)
        self.memory = np.zeros(4, dtype)
        self.dtype = self.memory.dtype
        self.data = types.SimpleNamespace(ptr=self.memory.ctypes.data, device_id=device)
        self.streams = []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.memory.__dlpack__()
        device_field = capsule_pointer(capsule, b"dltensor") + ctypes.sizeof(ctypes.c_void_p)
        (ctypes.c_int * 2).from_address(device_field)[:] = self.device
        return capsule


class Gpu:
    def __init__(self, backend, library, device_type, null_stream):
        self.backend, self.device_type, self.null_stream = backend, device_type, null_stream
        driver = ctypes.CDLL(Path(os.environ["KILN_TEST_BUILD"], "tests/device/fake", library))
        driver.GetLastFakeLaunch.restype = ctypes.POINTER(FakeLaunch)
        self.last_launch = driver.GetLastFakeLaunch().contents
        self.keep_next_argument = driver.KeepNextFakeArgument

    def handle(self, *stream, **settings):
        handle = kiln.Handle(*stream, backend=self.backend, **settings)
        handle.add_source("fill.hip", SOURCE)
        return handle

    def array(self, device=0):
        return GpuArray(self.device_type, device)


def add_fill(handle, params="-DT=float", program="fill.hip", kernel="fill"):
    return handle.add_kernel("", "", program, kernel, [64], [64], params)


@pytest.fixture(
    scope="module",
    params=[("hip", "libamdhip64.so.6", 10, 0), ("cuda", "libcuda.so.1", 2, 1)],
    ids=["hip", "cuda"],
)
def gpu(request):
    if "KILN_TEST_BUILD" not in os.environ:
        pytest.skip("the fake drivers are in the build folder, which ctest names")
    gpu = Gpu(*request.param)
    try:
        add_fill(gpu.handle())
    except kiln.Error as error:
        if error.status != kiln.Status.UNAVAILABLE:
            raise
        pytest.skip(str(error))
    assert gpu.handle().compute_units == 104, "a real driver was loaded before the fake one"
    return gpu


@pytest.fixture
def cupy_array(gpu, monkeypatch):
    """An array of a library whose current stream is FIRST."""
    stream = types.SimpleNamespace(ptr=FIRST)
    cupy = types.SimpleNamespace(
        ndarray=type("ndarray", (GpuArray,), {}),
        cuda=types.SimpleNamespace(get_current_stream=lambda device: stream),
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return cupy.ndarray(gpu.device_type)


def test_a_launch_goes_to_the_current_stream_of_the_arrays_library(gpu, cupy_array):
    add_fill(gpu.handle())(2, cupy_array)
    assert (gpu.last_launch.stream, cupy_array.streams) == (FIRST, [NO_ORDERING])


def test_cupy_is_asked_for_a_capsule_only_when_its_attributes_do_not_tell(gpu, cupy_array):
    fill, cupy_type = add_fill(gpu.handle()), type(cupy_array)
    fill(2, cupy_array)
    alike = cupy_type(gpu.device_type)
    address = ctypes.c_void_p()
    gpu.keep_next_argument(1, ctypes.byref(address))
    fill(2, alike)
    assert (address.value, alike.streams) == (alike.data.ptr, [])
    fill(2, alike, stream=SECOND)
    assert alike.streams == [SECOND]
    for _ in range(2):
        with pytest.raises(TypeError, match="was given an array of int32"):
            fill(2, cupy_type(gpu.device_type, dtype=np.int32))
        with pytest.raises(ValueError, match="is on .* device 1, but the Handle is on .* device 0"):
            fill(2, cupy_type(gpu.device_type, device=1))


def test_another_stream_waits_for_the_arrays_library(gpu, cupy_array):
    add_fill(gpu.handle(SECOND))(2, cupy_array)
    assert (gpu.last_launch.stream, cupy_array.streams) == (SECOND, [SECOND])


def test_the_calls_stream_outranks_the_handles(gpu):
    array = gpu.array()
    add_fill(gpu.handle(SECOND))(2, array, stream=FIRST)
    assert (gpu.last_launch.stream, array.streams) == (FIRST, [FIRST])


def test_with_no_stream_to_be_had_it_is_the_null_stream(gpu):
    array = gpu.array()
    add_fill(gpu.handle())(2, array)
    assert (gpu.last_launch.stream, array.streams) == (0, [gpu.null_stream])


def test_an_operation_follows_the_stream_too(gpu, cupy_array):
    if gpu.backend == "cuda":
        pytest.skip("the fake driver has no cuLaunchKernelEx")
    operands = {"x": cupy_array, "y": gpu.array()}
    description = kiln.Description("activation_forward", **operands, activation="relu")
    kiln.Operation(gpu.handle(), description)(**operands)
    assert gpu.last_launch.stream == FIRST
    assert FIRST in operands["y"].streams


def test_a_handle_has_one_device(gpu):
    for handle in (gpu.handle(device=1), gpu.handle(OF_DEVICE_1)):
        fill = add_fill(handle)
        fill(2, gpu.array(1))
        assert gpu.last_launch.device == handle.device == 1
        with pytest.raises(ValueError, match="is on .* device 0, but the Handle is on .* device 1"):
            fill(2, gpu.array(0))
    assert kiln.device_count(gpu.backend) == 2


def test_host_arrays_and_a_gpus_are_not_mixed_up(gpu):
    with pytest.raises(ValueError, match="argument 2 .* is on the CPU.*backend='host'"):
        add_fill(gpu.handle())(2, np.zeros(4, np.float32))
    host = kiln.Handle(backend="host")
    host.add_source("fill.hip", SOURCE)
    with pytest.raises(ValueError, match="device 0, but the Handle is on the CPU"):
        add_fill(host)(2, gpu.array())


def test_kernels_with_the_same_code_keep_their_own_types(gpu):
    handle = gpu.handle()
    assert add_fill(handle).parameter_types == ["float", "float*"]
    assert add_fill(handle, "-DT=int").parameter_types == ["int", "int*"]
    handle.add_source("fill.hip", "#undef T\n#define T unsigned\n" + SOURCE)
    assert add_fill(handle).parameter_types == ["unsigned int", "unsigned int*"]


def test_a_template_has_types(gpu):
    assert add_fill(gpu.handle(), kernel="fill_with<short>").parameter_types == ["short", "short*"]


def test_an_unmangled_kernel_in_a_namespace_has_none(gpu):
    assert add_fill(gpu.handle(), kernel="nested").parameter_types == [None]


def test_a_file_has_types(gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a folder").mkdir()
    Path("a folder/body.h").write_text(SOURCE)
    Path("a folder/file.hip").write_text('#include "body.h"')
    kernel = add_fill(gpu.handle(), "-DT=long -Werror", "a folder/file.hip")
    assert kernel.parameter_types == ["long", "long*"]


def test_a_finished_code_object_is_not_guessed_at(gpu, tmp_path):
    handle = gpu.handle()
    (tmp_path / "fill.hip").write_text("#define T float\n" + SOURCE)
    binary = tmp_path / {"hip": "fill.co", "cuda": "fill.cubin"}[gpu.backend]
    command = ["compile", tmp_path / "fill.hip", "--target", handle.device_name, "-o", binary]
    subprocess.run([sys.executable, "-m", "kiln", *command], check=True)

    fill = add_fill(handle, "", binary)
    assert fill.parameter_types == [None, None]
    for number in (2, 2.0):
        with pytest.raises(TypeError, match="argument 1 .of unknown type.* does not guess"):
            fill(number, gpu.array())
    with pytest.raises(TypeError, match="takes 4 bytes, but was given float64 of 8"):
        fill(np.float64(2), gpu.array())
    fill(np.float32(2), gpu.array(), stream=SECOND)
    assert gpu.last_launch.stream == SECOND

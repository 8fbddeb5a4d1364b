"""Needs nothing but kiln's wheel."""

import ctypes

import kiln

handle = kiln.Handle()
handle.add_source("twice.hip", 'extern "C" __global__ void twice(float x, int* y) { *y = 2 * x; }')
result = (ctypes.c_int * 1)()
twice = handle.add_kernel("", "", "twice.hip", "twice", [1], [1])
twice(21, ctypes.cast(result, ctypes.c_void_p))
print(list(result))

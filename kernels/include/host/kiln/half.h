// half and half2 on the host.
#pragma once

#include <kiln/narrow_pair.h>

KILN_NARROW_TYPE(__half, kiln_device::HalfFormat)
KILN_NARROW_INTRINSICS(__half, half, double)
KILN_NARROW_PAIR(__half2, __half, half)
KILN_NARROW_ATOMICS(__half2, __half)

using half = __half;
using half2 = __half2;

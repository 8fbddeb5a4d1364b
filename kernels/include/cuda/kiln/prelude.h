// Comes before every source that NVRTC compiles, and adds what HIP has and CUDA lacks.
#pragma once

#define KILN_BACKEND_CUDA 1
#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__
#endif

// CUDA's warpSize is no constant expression. HIP's is, and sizes arrays.
constexpr int __kiln_warpSize = 32;
#define warpSize __kiln_warpSize

#include <kiln/basic_types.h>

#include <kiln/atomics.h>
#include <kiln/language.h>
#include <kiln/math_promotion.h>
#include <kiln/mixed_min_max.h>
#include <kiln/vector_operators.h>
#include <kiln/wave.h>

// CUDA 13 deprecates double4 and its kin, which only a kernel that uses them need hear.
#pragma nv_diagnostic push
#pragma nv_diag_suppress deprecated_entity_with_custom_message
KILN_FOR_EACH_VECTOR_FAMILY(KILN_REGISTER_VECTOR_FAMILY)
#pragma nv_diagnostic pop

KILN_FALLBACK void abort() { __trap(); }

// Comes before every source that hipRTC compiles, and after hipRTC's own built-in header.
#pragma once

#define KILN_BACKEND_HIP 1
#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif

#include <kiln/assert.h>
#include <kiln/basic_types.h>
#include <kiln/coordinates.h>

#include <kiln/atomics.h>
#include <kiln/half.h>
#include <kiln/language.h>
#include <kiln/mixed_min_max.h>
#include <kiln/wave.h>

KILN_FALLBACK void __trap() { __builtin_trap(); }

// hipRTC finds a size_t argument ambiguous.
KILN_FALLBACK auto __ffsll(unsigned long x) { return __ffsll(static_cast<unsigned long long>(x)); }

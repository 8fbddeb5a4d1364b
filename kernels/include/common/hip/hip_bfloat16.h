// hip_bfloat16, HIP's older bfloat16: it has operators but no intrinsics.
#pragma once

#ifndef _HIP_BFLOAT16_H_  // hipRTC 6 and later have it built in.

#include <kiln/narrow_float.h>

struct hip_bfloat16 : kiln_device::NarrowOperators<hip_bfloat16> {
  enum truncate_t { truncate };

  hip_bfloat16() = default;
  __device__ explicit hip_bfloat16(float value)
      : data(kiln_device::Bfloat16Format::Encode(value)) {}
  __device__ explicit hip_bfloat16(float value, truncate_t)
      : hip_bfloat16(value != value ? value
                                    : __uint_as_float(__float_as_uint(value) & 0xffff0000)) {}

  static __device__ hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }
  static __device__ hip_bfloat16 round_to_bfloat16(float value, truncate_t) {
    return hip_bfloat16(value, truncate);
  }

  __device__ hip_bfloat16& operator=(float value) { return *this = hip_bfloat16(value); }
  __device__ operator float() const { return kiln_device::Bfloat16Format::Decode(data); }

  unsigned short data;
};

#endif

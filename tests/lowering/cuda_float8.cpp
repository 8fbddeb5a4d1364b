#include "cuda_float8.hpp"

#include <cuda_fp8.h>

namespace kiln::test {

float CudaFloat8::Decode(std::uint8_t bits) const {
  return __half2float(__nv_cvt_fp8_to_halfraw(bits, is_e5m2 ? __NV_E5M2 : __NV_E4M3));
}

std::uint8_t CudaFloat8::Encode(float value) const {
  return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, is_e5m2 ? __NV_E5M2 : __NV_E4M3);
}

}  // namespace kiln::test

#include <kiln/dlpack.hpp>

#include "problem/checks.hpp"
#include "problem/limits.hpp"
#include "support/fail.hpp"

#include <bit>
#include <utility>

namespace kiln {
namespace {

DataType FromDLPackType(DLDataType type) {
  using enum DataType;
  // DLPack 1.1's codes, which older headers lack.
  constexpr int kE4M3Fn = 10;
  constexpr int kE4M3Fnuz = 11;
  constexpr int kE5M2 = 12;
  constexpr int kE5M2Fnuz = 13;
  constexpr int kE8M0Fnu = 14;
  for (const auto& [code, ours] : {std::pair<int, DataType>(kDLFloat, F32),
                                   {kDLFloat, F16},
                                   {kDLBfloat, Bf16},
                                   {kDLInt, I8},
                                   {kDLInt, I32},
                                   {kE4M3Fn, Fp8},
                                   {kE5M2, Bf8},
                                   {kE4M3Fnuz, Fp8Fnuz},
                                   {kE5M2Fnuz, Bf8Fnuz},
                                   {kE8M0Fnu, E8M0}}) {
    if (std::cmp_equal(type.code, code) && type.bits == 8 * BytesOf(ours) && type.lanes == 1)
      return ours;
  }
  Fail(Status::Unsupported,
       "the DLTensor's type has code {}, {} bits and {} lanes; expected f32, f16, bf16, i8, i32, "
       "or an 8-bit float in E4M3, E5M2 or E8M0",
       type.code, type.bits, type.lanes);
}

}  // namespace

TensorView FromDLPack(const DLTensor& tensor) {
  if (tensor.ndim < 0 || tensor.ndim > kMaxRank)
    Fail(Status::Unsupported, "the DLTensor has {} dims; expected 0 to {}", tensor.ndim, kMaxRank);
  if (tensor.ndim > 0 && tensor.shape == nullptr)
    Fail(Status::InvalidArgument, "the DLTensor's shape is null");
  Tensor ours =
      Tensor::Packed(FromDLPackType(tensor.dtype), {tensor.shape, tensor.shape + tensor.ndim});
  if (tensor.strides != nullptr) ours.strides.assign(tensor.strides, tensor.strides + tensor.ndim);

  char* address =
      tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  ours.alignment_bytes =
      1 << std::countr_zero(reinterpret_cast<std::uintptr_t>(address) | kWidestAlignment);
  CheckTensor(ours, "the DLTensor", tensor.ndim, tensor.ndim);
  return {std::move(ours), address};
}

}  // namespace kiln

#include "ops/verify/inputs.hpp"

#include <algorithm>

namespace kiln {

RandomValues RandomValues::Of(DataType type, std::uint64_t seed) {
  if (type == DataType::E8M0)
    return {.type = type,
            .seed = seed,
            .precision_bits = 1,
            .scale = 2,
            .octaves = 4,
            .is_positive = true};
  return {type, seed, IsInteger(type) ? std::min(16, 8 * BytesOf(type)) : SignificandBits(type)};
}

RandomValues RandomValues::As(InputKind kind, const Tensor& tensor, std::uint64_t period) const {
  RandomValues values = *this;
  if (kind == InputKind::Ordinary || IsInteger(type) || type == DataType::E8M0) return values;
  if (kind == InputKind::NonFinite) {
    values.non_finite_period = period;
    values.last_offset = tensor.Span() - 1;
    return values;
  }
  values.precision_bits = std::max(precision_bits - 1, 2);
  values.scale = kind == InputKind::Flushed ? 0 : SmallestNormal(type);
  values.octaves = 1;
  return values;
}

}  // namespace kiln

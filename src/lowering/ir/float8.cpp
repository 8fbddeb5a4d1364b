#include "lowering/ir/float8.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>

namespace kiln::lowering {
namespace {

constexpr int kF32FractionBits = 23;
constexpr int kF32Bias = 127;
constexpr std::int64_t kF32Sign = std::int64_t{1} << 31;

Int BitsOfF32(Ir& ir, float number) { return ir.Constant(std::bit_cast<std::uint32_t>(number)); }
Value AsF32(Ir& ir, Int bits) { return ir.Bitcast(bits.value(), ir.builder().getF32Type()); }
Int AsInt(Ir& ir, Value number) { return {ir, ir.Bitcast(number, ir.builder().getI32Type())}; }

/// What the format's last place is worth in the bits of a normal f32.
int LastPlace(const Float8Format& format) { return 1 << (kF32FractionBits - format.fraction_bits); }
int Rebias(const Float8Format& format) { return (kF32Bias - format.bias) << kF32FractionBits; }

/// The f32 whose last place is the format's smallest subnormal. Its bits count those.
Int SubnormalAnchor(Ir& ir, const Float8Format& format) {
  return BitsOfF32(ir, std::ldexp(format.SmallestSubnormal(), kF32FractionBits));
}

}  // namespace

Value DecodeFloat8(Ir& ir, Value byte, const Float8Format& format) {
  using Limits = std::numeric_limits<float>;
  const Int bits = Int(ir, byte).As(32);
  const Int magnitude = bits % Float8Format::kSign;
  const Int anchor = SubnormalAnchor(ir, format);
  const Value subnormal =
      ir.Make<mlir::arith::SubFOp>(AsF32(ir, anchor + magnitude), AsF32(ir, anchor));
  Int wide = ir.Select(magnitude < ir.Constant(1 << format.fraction_bits), AsInt(ir, subnormal),
                       magnitude * LastPlace(format) + Rebias(format));
  const Int is_special =
      format.is_fnuz ? bits == ir.Constant(format.nan) : ir.Constant(format.largest) < magnitude;
  wide = ir.Select(is_special, BitsOfF32(ir, Limits::quiet_NaN()), wide);
  if (format.has_infinity) {
    wide = ir.Select(magnitude == ir.Constant(format.largest + 1),
                     BitsOfF32(ir, Limits::infinity()), wide);
  }
  return AsF32(ir, wide | (bits - magnitude) * (kF32Sign / Float8Format::kSign));
}

Value DecodeE8M0(Ir& ir, Value byte) {
  const Int bits = Int(ir, byte).As(32);
  // The first fraction bit makes 2^-127 of an exponent of zero, and a NaN of an infinity.
  const Int is_extreme = (bits == bits.Like(0)) | (bits == bits.Like(kE8M0Nan));
  return AsF32(ir,
               bits * (1 << kF32FractionBits) + is_extreme.As(32) * (1 << (kF32FractionBits - 1)));
}

Value EncodeFloat8(Ir& ir, Value number, const Float8Format& format) {
  const Int bits = AsInt(ir, number);
  const Int unclamped = bits & ir.Constant(kF32Sign - 1);
  const Int infinity = BitsOfF32(ir, std::numeric_limits<float>::infinity());
  const Int magnitude = Min(unclamped, BitsOfF32(ir, format.Decode(format.largest)));
  const int place = LastPlace(format);
  const Int normal = (magnitude - Rebias(format) + magnitude / place % 2 + (place / 2 - 1)) / place;
  // The addition does the rounding.
  const Int anchor = SubnormalAnchor(ir, format);
  const Int subnormal = AsInt(ir, ir.Add(AsF32(ir, magnitude), AsF32(ir, anchor))) - anchor;
  const Int smallest_normal = BitsOfF32(ir, format.Decode(1 << format.fraction_bits));
  Int rounded = ir.Select(magnitude < smallest_normal, subnormal, normal);
  if (format.has_infinity)
    rounded = ir.Select(unclamped == infinity, rounded.Like(format.largest + 1), rounded);
  Int byte = rounded | IsNegative(bits).As(32) * Float8Format::kSign;
  if (format.is_fnuz) byte = ir.Select(rounded == rounded.Like(0), rounded, byte);
  const Int is_nan = (format.has_infinity ? infinity : infinity - 1) < unclamped;
  return ir.Select(is_nan, ir.Constant(format.nan), byte).As(8).value();
}

}  // namespace kiln::lowering

// Conversions and sums. None calls a device library.

#include "lowering/ir/float8.hpp"
#include "lowering/ir/ir.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/TypeUtilities.h>

namespace kiln::lowering {
namespace {

namespace arith = mlir::arith;

bool IsInteger(Value value) { return mlir::getElementTypeOrSelf(value).isInteger(); }

/// A NaN gives zero.
Value RoundToI8(Ir& ir, Value number) {
  const auto constant = [&](float value) -> Value {
    return ir.Make<arith::ConstantOp>(ir.builder().getF32FloatAttr(value));
  };
  const Value clamped = ir.Make<mlir::LLVM::MinNumOp>(
      ir.Make<mlir::LLVM::MaxNumOp>(number, constant(INT8_MIN)), constant(INT8_MAX));
  // Adding this rounds to a whole number. The sum's low byte would do, but ptxas 13.0 converts a
  // float register that is stored as a byte.
  const Value anchor = constant(0x1.8p23F);
  const Value whole = ir.Make<arith::SubFOp>(ir.Add(clamped, anchor), anchor);
  const Int bits(ir, ir.Make<arith::FPToSIOp>(ir.builder().getI32Type(), whole));
  return ir.Select(ir.IsNan(number), bits.Like(0), bits).As(8).value();
}

}  // namespace

Value Ir::Widen(Value bits, DataType type) {
  if (IsByteFloat(type)) {
    Values elements = Elements(bits);
    for (Value& element : elements) {
      element = IsFloat8(type) ? DecodeFloat8(*this, element, Float8Format(type))
                               : DecodeE8M0(*this, element);
    }
    return FromElements(elements);
  }
  const int count = CountOf(bits);
  const Type wide = VectorOf(AccumulatorOf(type), count);
  if (type == DataType::I8) return Make<arith::ExtSIOp>(wide, bits);
  if (type == DataType::F16) return Make<arith::ExtFOp>(wide, Bitcast(bits, VectorOf(type, count)));
  if (type == DataType::Bf16) {
    const Value extended = Make<arith::ExtUIOp>(BitsOf(DataType::I32, count), bits);
    bits = Make<arith::ShLIOp>(extended, Broadcast(Constant(16).value(), count));
  }
  return Bitcast(bits, wide);
}

Value Ir::Narrow(Value values, DataType type) {
  if (BytesOf(type) == 1) {
    Values elements = Elements(values);
    for (Value& element : elements) {
      element = IsFloat8(type) ? EncodeFloat8(*this, element, Float8Format(type))
                               : RoundToI8(*this, element);
    }
    return FromElements(elements);
  }
  const int count = CountOf(values);
  if (type != DataType::Bf16 || has_bf16_rounding_) {
    if (BytesOf(type) == 2) values = Make<arith::TruncFOp>(VectorOf(type, count), values);
    return Bitcast(values, BitsOf(type, count));
  }

  // By hand, since on the host LLVM would call a routine that older C libraries lack.
  constexpr int kQuietNan = 0x7fc0;
  Values halves;
  for (int index = 0; index < count; ++index) {
    const Value sum = Element(values, index);
    const Int bits(*this, Bitcast(sum, builder_.getI32Type()));
    const Int rounded = (bits + bits / 0x10000 % 2 + 0x7fff) / 0x10000;
    const Int is_nan = IsNan(sum);
    halves.push_back(Select(is_nan, Constant(kQuietNan), rounded).As(16).value());
  }
  return FromElements(halves);
}

Value Ir::ToFloats(Value values) {
  if (!IsInteger(values)) return values;
  return Make<arith::SIToFPOp>(VectorOf(DataType::F32, CountOf(values)), values);
}

Int Ir::IsNan(Value element) {
  return {*this, Make<arith::CmpFOp>(arith::CmpFPredicate::UNO, element, element)};
}

Value Ir::Intrinsic(llvm::StringRef name, Type result, const Values& arguments) {
  return Make<mlir::LLVM::CallIntrinsicOp>(result, builder_.getStringAttr(name),
                                           mlir::ValueRange(arguments))
      .getResult(0);
}

Value Ir::MapIntrinsic(llvm::StringRef name, Value vector) {
  Values elements = Elements(vector);
  for (Value& element : elements) element = Intrinsic(name, element.getType(), {element});
  return FromElements(elements);
}

Value Ir::Add(Value a, Value b) {
  return IsInteger(a) ? Make<arith::AddIOp>(a, b).getResult()
                      : Make<arith::AddFOp>(a, b).getResult();
}

Value Ir::Subtract(Value a, Value b) {
  return IsInteger(a) ? Make<arith::SubIOp>(a, b).getResult()
                      : Make<arith::SubFOp>(a, b).getResult();
}

Value Ir::Multiply(Value a, Value b) {
  return IsInteger(a) ? Make<arith::MulIOp>(a, b).getResult()
                      : Make<arith::MulFOp>(a, b).getResult();
}

Value Ir::MultiplyAdd(Value a, Value b, Value sum) {
  if (IsInteger(a)) return Add(Multiply(a, b), sum);
  return Make<mlir::LLVM::FMulAddOp>(a, b, sum);
}

}  // namespace kiln::lowering

#pragma once

// A small vocabulary over MLIR's builders, so that a kernel reads as the code that it emits. It
// uses the arith, math, scf and vector dialects, and the LLVM dialect for pointers.

#include <kiln/problem.hpp>

#include <llvm/ADT/STLFunctionalExtras.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/Value.h>

#include <cstdint>
#include <span>
#include <vector>

namespace kiln::lowering {

inline constexpr unsigned kLdsAddressSpace = 3;  // On AMD and NVIDIA alike.

using mlir::Type;
using mlir::Value;
using Values = std::vector<Value>;

inline Values Joined(Values values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
  return values;
}

class Ir;

/// An integer of the kernel's. Sums and products wrap; division and comparison are unsigned. Where
/// widths differ, the result has the greater.
class Int {
 public:
  Int() = default;
  Int(Ir& ir, Value value) : ir_(&ir), value_(value) {}

  Value value() const { return value_; }
  unsigned bits() const { return value_.getType().getIntOrFloatBitWidth(); }
  /// Extended with zeros, or cut.
  Int As(unsigned width) const;
  /// A constant of the same width.
  Int Like(std::int64_t number) const;
  std::optional<std::int64_t> AsConstant() const;

  friend Int operator+(Int a, Int b);
  friend Int operator-(Int a, Int b);
  friend Int operator*(Int a, Int b);
  friend Int operator/(Int a, Int b);
  friend Int operator^(Int a, Int b);
  friend Int operator&(Int a, Int b);
  friend Int operator|(Int a, Int b);
  friend Int operator>>(Int a, Int b);
  /// One bit wide.
  friend Int operator<(Int a, Int b);
  friend Int operator==(Int a, Int b);
  friend Int IsNegative(Int a) { return (a >> a.Like(a.bits() - 1)).As(1); }
  friend Int Min(Int a, Int b);
  /// From 0 to `most`, for a number that has a sign.
  friend Int Clamp(Int number, Int most);
  friend Int MultiplyHigh(Int a, Int b);

  friend Int operator+(Int a, std::int64_t b) { return a + a.Like(b); }
  friend Int operator-(Int a, std::int64_t b) { return a - a.Like(b); }
  friend Int operator*(Int a, std::int64_t b) { return a * a.Like(b); }
  friend Int operator/(Int a, std::int64_t b) { return a / a.Like(b); }
  friend Int operator^(Int a, std::int64_t b) { return a ^ a.Like(b); }
  friend Int operator%(Int a, std::int64_t b);

 private:
  template <typename Op>
  static Int Apply(Int a, Int b);

  Ir* ir_ = nullptr;
  Value value_;
};

/// Data is always a vector, if only of one element. It moves as integers of its type's width, and
/// is computed on as f32 or i32.
class Ir {
 public:
  /// From `first` to below `end`, all below 2^31 or else 64 bits wide.
  struct Range {
    Int first, end, stride;
  };

  Ir(mlir::MLIRContext& context, bool has_bf16_rounding)
      : builder_(mlir::UnknownLoc::get(&context), &context),
        has_bf16_rounding_(has_bf16_rounding) {}

  mlir::ImplicitLocOpBuilder& builder() { return builder_; }
  bool has_bf16_rounding() const { return has_bf16_rounding_; }

  template <typename Op, typename... Args>
  Op Make(Args&&... args) {
    return Op::create(builder_, builder_.getLoc(), std::forward<Args>(args)...);
  }

  Type PointerType(unsigned address_space = 0);
  Type BitsOf(DataType type, int count);
  /// With real f16 and bf16 elements.
  Type VectorOf(DataType type, int count);
  /// The integers that have a vector's bits: whole i32 where it fills some.
  Type RegistersFor(Type vector);
  /// For an instruction with several results, which MembersOf takes apart again.
  Type StructOf(const std::vector<Type>& members);
  Values MembersOf(Value aggregate);

  Int Constant(std::int64_t number, unsigned bits = 32);
  Value Zero(Type type);
  Value Select(Int condition, Value when_true, Value when_false);
  Int Select(Int condition, Int when_true, Int when_false) {
    return {*this, Select(condition, when_true.value(), when_false.value())};
  }

  // Memory

  Value Advance(Value pointer, Int elements, int element_bytes = 1);
  /// The same in global memory, but `elements` has a sign, and may lead outside the tensor.
  Value Displace(Value pointer, Int elements, int element_bytes);
  Value Load(Type type, Value pointer, int alignment_bytes);
  /// That many aligned elements, as whole registers where they fill some, or LLVM would move each
  /// element by itself.
  Value LoadBits(DataType type, int count, Value pointer);
  Int LoadInt(Value pointer, unsigned bits);
  void Store(Value value, Value pointer, int alignment_bytes);
  Value AllocateOnStack(int bytes);

  // Control

  /// The condition, with a hint that keeps the usual way through the code straight.
  Int Expect(Int condition, bool usually);
  using LoopBody = llvm::function_ref<Values(Int index, const Values& carried)>;
  /// Returns what the last turn carried out.
  Values Loop(const Range& range, const Values& initial, LoopBody body);
  Values Loop(Int count, const Values& initial, LoopBody body);
  void Loop(Int count, llvm::function_ref<void(Int index)> body);
  /// Gives what `body` does where the condition holds, and elsewhere `otherwise`.
  Values If(Int condition, const Values& otherwise, llvm::function_ref<Values()> body);
  Values IfElse(Int condition, const std::vector<Type>& types, llvm::function_ref<Values()> body,
                llvm::function_ref<Values()> otherwise);
  void If(Int condition, llvm::function_ref<void()> body,
          llvm::function_ref<void()> otherwise = {});

  // Vectors

  static int CountOf(Value vector);
  Value Bitcast(Value value, Type type);
  Value Slice(Value vector, int first, int count);
  Value Element(Value vector, int index);
  Values Elements(Value vector);
  Value FromElements(const Values& elements);
  Value Broadcast(Value element, int count);

  /// From the bits of `type` to its accumulator's, and back, rounding to the nearest even. Finite
  /// results of 8 bits saturate, and i8 is narrowed from f32.
  Value Widen(Value bits, DataType type);
  Value Narrow(Value values, DataType type);
  /// From a vector of i32 or f32.
  Value ToFloats(Value values);

  Int IsNan(Value element);
  Value Intrinsic(llvm::StringRef name, Type result, const Values& arguments);
  /// One from f32 to f32, on each element.
  Value MapIntrinsic(llvm::StringRef name, Value vector);
  Value Add(Value a, Value b);
  Value Subtract(Value a, Value b);
  Value Multiply(Value a, Value b);
  Value MultiplyAdd(Value a, Value b, Value sum);

 private:
  mlir::ImplicitLocOpBuilder builder_;
  bool has_bf16_rounding_;
};

}  // namespace kiln::lowering

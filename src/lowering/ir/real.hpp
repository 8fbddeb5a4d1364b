#pragma once

#include "lowering/ir/ir.hpp"

namespace kiln::lowering {

/// An f32 of the kernel's. Each operation rounds by itself.
class Real {
 public:
  Real() = default;
  Real(Ir& ir, Value value) : ir_(&ir), value_(value) {}
  static Real Constant(Ir& ir, float number);

  Value value() const { return value_; }
  Real Like(float number) const { return Constant(*ir_, number); }

  friend Real operator+(Real a, Real b);
  friend Real operator-(Real a, Real b);
  friend Real operator*(Real a, Real b);
  friend Real operator/(Real a, Real b);
  friend Real operator-(Real a) { return a.Like(-0.0F) - a; }
  friend Real operator*(Real a, float b) { return a * a.Like(b); }
  /// It passes over a NaN.
  friend Real Max(Real a, Real b);
  friend Real Log2(Real x);
  friend Int IsZero(Real x);
  friend Int operator<(Real a, Real b);
  friend Real MultiplyAdd(Real a, Real b, Real sum) {
    return {*a.ir_, a.ir_->MultiplyAdd(a.value_, b.value_, sum.value_)};
  }
  friend Real Select(Int condition, Real when_true, Real when_false) {
    return {*when_true.ir_, when_true.ir_->Select(condition, when_true.value_, when_false.value_)};
  }

 private:
  template <typename Op>
  static Real Apply(Real a, Real b) {
    return {*a.ir_, a.ir_->Make<Op>(a.value_, b.value_)};
  }

  Ir* ir_ = nullptr;
  Value value_;
};

using Reals = std::vector<Real>;

Reals RealsOf(Ir& ir, const Values& values);
Values ValuesOf(std::span<const Real> reals);

}  // namespace kiln::lowering

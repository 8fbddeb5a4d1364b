#include "lowering/kernel/amax_tracker.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace kiln::lowering {

AmaxTracker::AmaxTracker(Ir& ir)
    : ir_(ir),
      variable_(ir.Make<mlir::LLVM::AllocaOp>(ir.PointerType(), ir.builder().getI32Type(),
                                              ir.Constant(1).value(), 4)) {
  ir.Store(ir.Constant(0).value(), variable_, 4);
}

void AmaxTracker::Note(Value values, Int is_wanted) const {
  const Int before = ir_.LoadInt(variable_, 32);
  Value most = before.value();
  for (const Value bits :
       ir_.Elements(ir_.Bitcast(values, ir_.BitsOf(DataType::I32, Ir::CountOf(values)))))
    most = ir_.Make<mlir::arith::MaxUIOp>(most, (Int(ir_, bits) & before.Like(INT32_MAX)).value());
  ir_.Store(ir_.Select(is_wanted, most, before.value()), variable_, 4);
}

void AmaxTracker::Publish(Value amax) const {
  constexpr auto kRelaxed = mlir::LLVM::AtomicOrdering::monotonic;
  const Int own = ir_.LoadInt(variable_, 32);
  // It soon passes what most threads have, which then need no atomic.
  const Int known = ir_.LoadInt(amax, 32);
  known.value().getDefiningOp<mlir::LLVM::LoadOp>().setOrdering(kRelaxed);
  ir_.If(known < own, [&] {
    ir_.Make<mlir::LLVM::AtomicRMWOp>(mlir::LLVM::AtomicBinOp::umax, amax, own.value(), kRelaxed);
  });
}

}  // namespace kiln::lowering

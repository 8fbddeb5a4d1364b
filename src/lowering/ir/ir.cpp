#include "lowering/ir/ir.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <numeric>

namespace kiln::lowering {

namespace arith = mlir::arith;
namespace llvm_ir = mlir::LLVM;

template <typename Op>
Int Int::Apply(Int a, Int b) {
  const unsigned width = std::max(a.bits(), b.bits());
  return {*a.ir_, a.ir_->builder().createOrFold<Op>(a.As(width).value_, b.As(width).value_)};
}

Int Int::As(unsigned width) const {
  if (width == bits()) return *this;
  auto& builder = ir_->builder();
  const Type type = builder.getIntegerType(width);
  return {*ir_, width > bits() ? builder.createOrFold<arith::ExtUIOp>(type, value_)
                               : builder.createOrFold<arith::TruncIOp>(type, value_)};
}

Int Int::Like(std::int64_t number) const { return ir_->Constant(number, bits()); }

std::optional<std::int64_t> Int::AsConstant() const { return mlir::getConstantIntValue(value_); }

Int operator+(Int a, Int b) { return Int::Apply<arith::AddIOp>(a, b); }
Int operator-(Int a, Int b) { return Int::Apply<arith::SubIOp>(a, b); }
Int operator*(Int a, Int b) { return Int::Apply<arith::MulIOp>(a, b); }
Int operator/(Int a, Int b) { return Int::Apply<arith::DivUIOp>(a, b); }
Int operator^(Int a, Int b) { return Int::Apply<arith::XOrIOp>(a, b); }
Int operator&(Int a, Int b) { return Int::Apply<arith::AndIOp>(a, b); }
Int operator|(Int a, Int b) { return Int::Apply<arith::OrIOp>(a, b); }
Int operator>>(Int a, Int b) { return Int::Apply<arith::ShRUIOp>(a, b); }
Int operator%(Int a, std::int64_t b) { return Int::Apply<arith::RemUIOp>(a, a.Like(b)); }
Int Min(Int a, Int b) { return Int::Apply<arith::MinUIOp>(a, b); }

Int Clamp(Int number, Int most) {
  return Int::Apply<arith::MinSIOp>(Int::Apply<arith::MaxSIOp>(number, number.Like(0)), most);
}

Int operator<(Int a, Int b) {
  const unsigned width = std::max(a.bits(), b.bits());
  return {*a.ir_, a.ir_->builder().createOrFold<arith::CmpIOp>(
                      arith::CmpIPredicate::ult, a.As(width).value_, b.As(width).value_)};
}

Int operator==(Int a, Int b) { return (a ^ b) < a.Like(1); }

Int MultiplyHigh(Int a, Int b) {
  return {*a.ir_, a.ir_->Make<arith::MulUIExtendedOp>(a.value_, b.value_).getHigh()};
}

Type Ir::PointerType(unsigned address_space) {
  return llvm_ir::LLVMPointerType::get(builder_.getContext(), address_space);
}

Type Ir::BitsOf(DataType type, int count) {
  return mlir::VectorType::get({count}, builder_.getIntegerType(8 * BytesOf(type)));
}

Type Ir::VectorOf(DataType type, int count) {
  switch (type) {
    case DataType::F32:
      return mlir::VectorType::get({count}, builder_.getF32Type());
    case DataType::F16:
      return mlir::VectorType::get({count}, builder_.getF16Type());
    case DataType::Bf16:
      return mlir::VectorType::get({count}, builder_.getBF16Type());
    case DataType::I8:
    case DataType::I32:
    case DataType::Fp8:
    case DataType::Bf8:
    case DataType::Fp8Fnuz:
    case DataType::Bf8Fnuz:
    case DataType::E8M0:
      break;
  }
  return BitsOf(type, count);
}

Type Ir::RegistersFor(Type vector) {
  const auto type = mlir::cast<mlir::VectorType>(vector);
  const auto bits = static_cast<int>(type.getNumElements() * type.getElementTypeBitWidth());
  return bits > 32 ? BitsOf(DataType::I32, bits / 32) : builder_.getIntegerType(bits);
}

Type Ir::StructOf(const std::vector<Type>& members) {
  return mlir::LLVM::LLVMStructType::getLiteral(builder_.getContext(), members);
}

Values Ir::MembersOf(Value aggregate) {
  Values members(mlir::cast<mlir::LLVM::LLVMStructType>(aggregate.getType()).getBody().size());
  for (std::int64_t index = 0; Value& member : members)
    member = Make<mlir::LLVM::ExtractValueOp>(aggregate, llvm::ArrayRef<std::int64_t>{index++});
  return members;
}

Int Ir::Constant(std::int64_t number, unsigned bits) {
  const llvm::APInt wrapped = llvm::APInt(64, number, true).trunc(bits);
  return {*this,
          Make<arith::ConstantOp>(builder_.getIntegerAttr(builder_.getIntegerType(bits), wrapped))};
}

Value Ir::Zero(Type type) { return Make<arith::ConstantOp>(builder_.getZeroAttr(type)); }

Value Ir::Select(Int condition, Value when_true, Value when_false) {
  return builder_.createOrFold<arith::SelectOp>(condition.value(), when_true, when_false);
}

Value Ir::Advance(Value pointer, Int elements, int element_bytes) {
  // LDS has 32-bit addresses.
  const bool is_lds =
      mlir::cast<llvm_ir::LLVMPointerType>(pointer.getType()).getAddressSpace() == kLdsAddressSpace;
  return Make<llvm_ir::GEPOp>(pointer.getType(), builder_.getIntegerType(8 * element_bytes),
                              pointer, mlir::ValueRange{elements.As(is_lds ? 32 : 64).value()},
                              llvm_ir::GEPNoWrapFlags::inbounds | llvm_ir::GEPNoWrapFlags::nuw);
}

Value Ir::Displace(Value pointer, Int elements, int element_bytes) {
  // LLVM extends a narrow index by its sign.
  return Make<llvm_ir::GEPOp>(pointer.getType(), builder_.getIntegerType(8 * element_bytes),
                              pointer, mlir::ValueRange{elements.value()});
}

Value Ir::Load(Type type, Value pointer, int alignment_bytes) {
  return Make<llvm_ir::LoadOp>(type, pointer, static_cast<unsigned>(alignment_bytes));
}

Value Ir::LoadBits(DataType type, int count, Value pointer) {
  const int bytes = count * BytesOf(type);
  return Load(bytes >= 4 ? BitsOf(DataType::I32, bytes / 4) : BitsOf(type, count), pointer, bytes);
}

Int Ir::LoadInt(Value pointer, unsigned bits) {
  return {*this, Load(builder_.getIntegerType(bits), pointer, 4)};
}

void Ir::Store(Value value, Value pointer, int alignment_bytes) {
  Make<llvm_ir::StoreOp>(value, pointer, static_cast<unsigned>(alignment_bytes));
}

Value Ir::AllocateOnStack(int bytes) {
  constexpr unsigned kCacheLine = 64;
  return Make<llvm_ir::AllocaOp>(PointerType(), builder_.getI8Type(), Constant(bytes).value(),
                                 kCacheLine);
}

Int Ir::Expect(Int condition, bool usually) {
  return {*this,
          Make<llvm_ir::ExpectOp>(condition.value(), condition.Like(usually ? 1 : 0).value())};
}

Values Ir::Loop(Int count, const Values& initial, LoopBody body) {
  if (count.AsConstant() == 1) return body(count.Like(0), initial);
  return Loop({count.Like(0), count, count.Like(1)}, initial, body);
}

Values Ir::Loop(const Range& range, const Values& initial, LoopBody body) {
  auto loop = Make<mlir::scf::ForOp>(
      range.first.value(), range.end.value(), range.stride.value(), mlir::ValueRange(initial),
      [](mlir::OpBuilder&, mlir::Location, Value, mlir::ValueRange) {});
  const mlir::OpBuilder::InsertionGuard guard(builder_);
  builder_.setInsertionPointToEnd(loop.getBody());
  const auto carried = loop.getRegionIterArgs();
  Make<mlir::scf::YieldOp>(
      mlir::ValueRange(body({*this, loop.getInductionVar()}, {carried.begin(), carried.end()})));
  return {loop->result_begin(), loop->result_end()};
}

void Ir::Loop(Int count, llvm::function_ref<void(Int)> body) {
  Loop(count, {}, [&](Int index, const Values&) {
    body(index);
    return Values();
  });
}

void Ir::If(Int condition, llvm::function_ref<void()> body, llvm::function_ref<void()> otherwise) {
  if (const auto known = condition.AsConstant()) {
    if (const auto taken = *known != 0 ? body : otherwise) taken();
    return;
  }
  auto branch = Make<mlir::scf::IfOp>(condition.value(), static_cast<bool>(otherwise));
  const mlir::OpBuilder::InsertionGuard guard(builder_);
  builder_.setInsertionPointToStart(branch.thenBlock());
  body();
  if (!otherwise) return;
  builder_.setInsertionPointToStart(branch.elseBlock());
  otherwise();
}

Values Ir::If(Int condition, const Values& otherwise, llvm::function_ref<Values()> body) {
  const auto types = mlir::ValueRange(otherwise).getTypes();
  return IfElse(condition, {types.begin(), types.end()}, body, [&] { return otherwise; });
}

Values Ir::IfElse(Int condition, const std::vector<Type>& types, llvm::function_ref<Values()> body,
                  llvm::function_ref<Values()> otherwise) {
  auto branch = Make<mlir::scf::IfOp>(mlir::TypeRange(types), condition.value(), true);
  const mlir::OpBuilder::InsertionGuard guard(builder_);
  builder_.setInsertionPointToStart(branch.thenBlock());
  Make<mlir::scf::YieldOp>(mlir::ValueRange(body()));
  builder_.setInsertionPointToStart(branch.elseBlock());
  Make<mlir::scf::YieldOp>(mlir::ValueRange(otherwise()));
  return {branch->result_begin(), branch->result_end()};
}

int Ir::CountOf(Value vector) {
  return static_cast<int>(mlir::cast<mlir::VectorType>(vector.getType()).getNumElements());
}

Value Ir::Bitcast(Value value, Type type) {
  return builder_.createOrFold<llvm_ir::BitcastOp>(type, value);
}

Value Ir::Slice(Value vector, int first, int count) {
  if (count == CountOf(vector)) return vector;
  std::vector<std::int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return Make<mlir::vector::ShuffleOp>(vector, vector, positions);
}

Value Ir::Element(Value vector, int index) {
  return builder_.createOrFold<mlir::vector::ExtractOp>(vector, std::int64_t{index});
}

Values Ir::Elements(Value vector) {
  Values elements(CountOf(vector));
  for (int index = 0; Value& element : elements) element = Element(vector, index++);
  return elements;
}

Value Ir::FromElements(const Values& elements) {
  const auto type = mlir::VectorType::get({std::ssize(elements)}, elements.front().getType());
  return Make<mlir::vector::FromElementsOp>(type, mlir::ValueRange(elements));
}

Value Ir::Broadcast(Value element, int count) {
  return Make<mlir::vector::BroadcastOp>(mlir::VectorType::get({count}, element.getType()),
                                         element);
}

}  // namespace kiln::lowering

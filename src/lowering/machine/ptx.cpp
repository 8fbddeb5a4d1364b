#include "lowering/machine/ptx.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace kiln::lowering {
namespace {

const char* ConstraintOf(Type type) {
  if (type.isF32()) return "f";
  return type.isInteger(1) ? "b" : type.isInteger(16) ? "h" : type.isInteger(32) ? "r" : "l";
}

Values Emit(Ir& ir, const std::string& text, const Values& inputs, const std::vector<Type>& results,
            std::size_t tied) {
  auto& builder = ir.builder();
  std::string constraints;
  for (const Type type : results) constraints += fmt::format("={},", ConstraintOf(type));
  for (std::size_t index = 0; index < inputs.size(); ++index)
    constraints +=
        (index < tied ? std::to_string(index) : ConstraintOf(inputs[index].getType())) + ",";

  const std::vector<Type> returned =
      results.size() > 1 ? std::vector{ir.StructOf(results)} : results;
  const std::array attributes{
      builder.getNamedAttr("asm_string", builder.getStringAttr(text)),
      builder.getNamedAttr("constraints", builder.getStringAttr(constraints + "~{memory}")),
      builder.getNamedAttr("has_side_effects", builder.getUnitAttr())};
  auto call = ir.Make<mlir::LLVM::InlineAsmOp>(mlir::TypeRange(returned), mlir::ValueRange(inputs),
                                               llvm::ArrayRef(attributes));
  if (results.size() <= 1) return {call->result_begin(), call->result_end()};
  return ir.MembersOf(call->getResult(0));
}

}  // namespace

Values Ptx(Ir& ir, const std::string& text, const Values& inputs,
           const std::vector<Type>& results) {
  return Emit(ir, text, inputs, results, 0);
}

void UpdateByPtx(Ir& ir, std::span<Value> updated, const std::string& text, const Values& inputs) {
  Values all(updated.begin(), updated.end());
  all.insert(all.end(), inputs.begin(), inputs.end());
  const std::vector<Type> types(updated.size(), updated.front().getType());
  std::ranges::copy(Emit(ir, text, all, types, updated.size()), updated.begin());
}

std::string_view MatrixTypeName(DataType type) {
  if (type == DataType::F32) return "tf32";
  if (type == DataType::I8) return "s8";
  if (type == DataType::Fp8) return "e4m3";
  return type == DataType::Bf8 ? "e5m2" : ToString(type);
}

std::string OperandList(std::size_t first, std::size_t count) {
  std::vector<std::string> names(count);
  for (std::string& name : names) name = fmt::format("${}", first++);
  return fmt::format("{{{}}}", fmt::join(names, ", "));
}

}  // namespace kiln::lowering

#include "plan/instruction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace kiln {
namespace {

MatrixType ToMatrixType(DataType type) {
  switch (type) {
    case DataType::F16:
      return MatrixType::F16;
    case DataType::Bf16:
      return MatrixType::Bf16;
    case DataType::I8:
      return MatrixType::I8;
    case DataType::I32:
      return MatrixType::I32;
    case DataType::Fp8:
      return MatrixType::Fp8;
    case DataType::Bf8:
      return MatrixType::Bf8;
    case DataType::Fp8Fnuz:
      return MatrixType::Fp8Fnuz;
    case DataType::Bf8Fnuz:
      return MatrixType::Bf8Fnuz;
    case DataType::F32:
    case DataType::E8M0:
      break;
  }
  return MatrixType::F32;
}

/// Nothing for one that the generator has no emitter for.
std::optional<Instruction> Describe(const MatrixInstruction& matrix, const Target& target,
                                    DataType type) {
  const int m = static_cast<int>(matrix.m);
  const int k = static_cast<int>(matrix.k);
  const int wave_size = static_cast<int>(target.limits().wave_size);
  const bool is_tf32 = matrix.a == MatrixType::Tf32;
  if (matrix.kind == MatrixKind::Mfma)
    return Instruction{Family::Mfma, m, m, k, wave_size / m, wave_size, is_tf32};
  // The emitter has the register layouts of RDNA 3 and 4. gfx1250's shapes have other depths.
  if (matrix.kind == MatrixKind::Wmma && wave_size == 32 && k == 16) {
    const bool is_duplicated = target.architecture()->HasCapability("HasWMMA_DuplicatedOperands");
    return Instruction{Family::Wmma, m, m, k, is_duplicated ? 1 : 2, wave_size};
  }
  if (matrix.kind == MatrixKind::Mma && k * BytesOf(type) == 2 * kChunkBytes) {
    return Instruction{Family::Mma, m, m, k, 2, wave_size, is_tf32};
  }
  return std::nullopt;
}

bool HasDotInstruction(const Target& target, DataType type) {
  const Architecture* architecture = target.architecture();
  // Of the generations after RDNA 4, the generator knows only FMA.
  if (architecture == nullptr || architecture->HasCapability("HasSplitWaitCounters")) return false;
  return (type == DataType::F16 && architecture->HasCapability("v_dot2_f32_f16")) ||
         (type == DataType::I8 && architecture->HasCapability("v_dot4_i32_i8"));
}

}  // namespace

std::string Instruction::Name() const {
  if (family == Family::Fma) return HasBlocks() ? "fma4x4" : "fma";
  if (family == Family::Dot) return "dot";
  if (family == Family::Vector) return "vector";
  if (family == Family::Wgmma) return "wgmma";
  const char* prefix = family == Family::Mfma ? "mfma" : family == Family::Wmma ? "wmma" : "mma";
  return fmt::format("{}{}x{}x{}{}", prefix, m, family == Family::Mma ? n / 2 : n, k,
                     is_tf32 ? "tf32" : "");
}

std::vector<Instruction> InstructionsFor(const Target& target, DataType type, bool allows_tf32) {
  if (target.backend() == Backend::Host) return {{.family = Family::Vector, .m = 4, .n = 16}};
  std::vector<Instruction> instructions;
  if (const Architecture* architecture = target.architecture()) {
    for (const auto& [mnemonic, matrix] : architecture->matrix_instructions) {
      const bool is_allowed_tf32 =
          matrix.a == MatrixType::Tf32 && type == DataType::F32 && allows_tf32;
      const bool is_ocp_float8 =
          matrix.a == MatrixType::F8F6F4 && (type == DataType::Fp8 || type == DataType::Bf8);
      const bool fits = (matrix.a == ToMatrixType(type) || is_allowed_tf32 || is_ocp_float8) &&
                        matrix.b == matrix.a &&
                        matrix.accumulator == ToMatrixType(AccumulatorOf(type)) && !matrix.scaled;
      if (const auto described = fits ? Describe(matrix, target, type) : std::nullopt)
        instructions.push_back(*described);
    }
  }
  // The smaller tile wastes less at the edges, and the deeper instruction does more for each issue.
  std::ranges::sort(instructions, {}, [](const Instruction& it) { return std::pair(it.m, -it.k); });
  const int wave_size = static_cast<int>(target.limits().wave_size);
  constexpr int kLaneRows = 8;
  const Instruction plain{.m = kLaneRows, .n = wave_size / kLaneRows, .wave_size = wave_size};
  if (instructions.empty() && HasDotInstruction(target, type)) {
    instructions.push_back(plain);
    instructions.back().family = Family::Dot;
  }
  instructions.push_back(plain);
  return instructions;
}

Instruction WithBlocks(Instruction fma) {
  fma.m *= Instruction::kBlockSide;
  fma.n *= Instruction::kBlockSide;
  return fma;
}

bool HasWgmma(const Target& target) {
  const Architecture* architecture = target.architecture();
  const auto is_wgmma = [](const auto& entry) { return entry.second.kind == MatrixKind::Wgmma; };
  return architecture != nullptr && architecture->HasCapability("HasTMA") &&
         std::ranges::any_of(architecture->matrix_instructions, is_wgmma);
}

}  // namespace kiln

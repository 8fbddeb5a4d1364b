#include "problem/lines/gemm_line.hpp"

#include "problem/flags.hpp"
#include "problem/lines/own_flags.hpp"
#include "problem/quantization.hpp"
#include "support/fail.hpp"

#include <bit>

namespace kiln {
namespace {

std::string NameOf(std::string_view flag, bool is_strict) {
  static const std::vector<std::string> names =
      WithOwnFlags({"t", "out_datatype", "transA", "transB", "transC", "g", "m", "n", "k",
                    "operation", "scaledGemm", "quantBlockSize", "scale_a_dtype", "scale_b_dtype",
                    "transScaleA", "transScaleB"},
                   {"a", "b", "c"});
  return CheckFlagName(flag, names, is_strict);
}

bool IsPacked(const Tensor& tensor, bool is_transposed) {
  return tensor.strides == Matrices(tensor.type, tensor.dims, is_transposed).strides;
}

bool IsTransposed(const Tensor& tensor) {
  return IsPacked(tensor, true) && !IsPacked(tensor, false);
}

void ReadScaledGemm(const Flags& flags, Problem& problem) {
  const bool is_scaled =
      flags.Has("scaledGemm") && (flags.Text("scaledGemm").empty() || flags.Switch("scaledGemm"));
  if (!is_scaled) {
    for (const char* name : {"quantBlockSize", "scale_a_dtype", "scale_b_dtype"}) {
      if (flags.Has(name) && !flags.Has("scaledGemm")) flags.Refuse(name, "it needs -scaledGemm");
    }
    return;
  }
  const std::int64_t block = flags.Integer("quantBlockSize", {1}, kMxBlock);
  if (!std::has_single_bit(static_cast<std::uint64_t>(block)))
    flags.Refuse("quantBlockSize", "expected a power of two", Status::Unsupported);
  AddBlockScales(problem, Operand::AScale, flags.Type("scale_a_dtype", DataType::E8M0), block,
                 !flags.Switch("transScaleA"));
  AddBlockScales(problem, Operand::BScale, flags.Type("scale_b_dtype", DataType::E8M0), block,
                 !flags.Switch("transScaleB"));
}

}  // namespace

void AddBlockScales(Problem& problem, Operand scale, DataType type, std::int64_t block,
                    bool is_along_k) {
  const int position = scale == Operand::AScale ? 0 : 1;
  std::vector<std::int64_t> dims = problem.Tensors()[position]->dims;
  std::int64_t& k = dims[SummedDim(problem, position)];
  k = (k + block - 1) / block;
  if (!problem.quantization.emplace(scale, Matrices(type, dims, is_along_k == (position == 1)))
           .second)
    Fail(Status::InvalidArgument, "the line gives {} twice", ToString(scale));
}

Tensor Matrices(DataType type, const std::vector<std::int64_t>& dims, bool is_transposed) {
  return Tensor::Packed(type, dims, is_transposed ? std::vector{0, 2, 1} : std::vector{0, 1, 2});
}

Problem ParseGemmLine(std::span<const std::string> words, bool is_strict) {
  const Flags flags(words, [&](std::string_view flag) { return NameOf(flag, is_strict); });
  if (flags.Text("operation", "gemm") != "gemm") flags.Refuse("operation", "expected gemm");
  const auto types = FindOperandTypes(flags.Text("t", "f32"));
  const DataType type = types ? types->front() : flags.Type("t");
  const DataType result = flags.Type("out_datatype", DefaultResultType(type));
  const std::int64_t batch = flags.Integer("g", {0}, 1);
  const std::int64_t m = flags.Integer("m", {0});
  const std::int64_t n = flags.Integer("n", {0});
  const std::int64_t k = flags.Integer("k", {0});
  Problem problem = ReadOptions(
      flags,
      Gemm{ReadView(flags, "a", Matrices(type, {batch, m, k}, flags.Switch("transA"))),
           ReadView(flags, "b",
                    Matrices(types ? types->back() : type, {batch, k, n}, flags.Switch("transB"))),
           ReadView(flags, "c", Matrices(result, {batch, m, n}, flags.Switch("transC")))});
  ReadScaledGemm(flags, problem);
  ReadEpilogue(flags, problem);
  problem.Validate();
  return problem;
}

Problem ParseBareGemmLine(std::span<const std::string> words) {
  if (words.size() < 3) Fail(Status::InvalidArgument, "expected three numbers: m, n and k");
  std::vector<std::string> flags = {"-t=bf16", "-transB=true", "-m=" + words[0], "-n=" + words[1],
                                    "-k=" + words[2]};
  flags.insert(flags.end(), words.begin() + 3, words.end());
  return ParseGemmLine(flags, /*is_strict=*/true);
}

std::string ToGemmLine(const Problem& problem) {
  const auto& [a, b, c] = std::get<Gemm>(problem.operation);
  const auto view = [](std::string_view prefix, const Tensor& tensor) {
    return SpellView(prefix, tensor, IsPacked(tensor, IsTransposed(tensor)));
  };
  return fmt::format("-t {} -out_datatype {} -transA {} -transB {}{} -g {} -m {} -n {} -k {}",
                     SpellOperandTypes({a.type, b.type}), ToString(c.type), IsTransposed(a),
                     IsTransposed(b), IsTransposed(c) ? " -transC true" : "", a.dims[0], a.dims[1],
                     b.dims[2], a.dims[2]) +
         view("a", a) + view("b", b) + view("c", c) + SpellOptions(problem);
}

}  // namespace kiln

#include "problem/lines/blas_line.hpp"

#include "problem/flags.hpp"
#include "problem/lines/gemm_line.hpp"
#include "problem/lines/own_flags.hpp"
#include "problem/operands.hpp"
#include "problem/pointwise/functions.hpp"
#include "problem/quantization.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace kiln {
namespace {

using Aliases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Supported only when they are off.
constexpr std::string_view kFeatures =
    "alphai betai amaxScaleA amaxScaleB use_e gradient grouped_gemm swizzleA swizzleB "
    "batch_mode compute_input_typeA compute_input_typeB";

std::vector<std::string> NamesOf(std::initializer_list<std::string_view> lists) {
  std::vector<std::string> names;
  for (const std::string_view list : lists)
    std::ranges::move(SplitWords(list), std::back_inserter(names));
  return names;
}

std::string ResolveAlias(std::string_view flag, Aliases aliases,
                         const std::vector<std::string>& names) {
  for (const auto& [alias, name] : aliases) {
    if (flag == alias) return std::string(name);
  }
  return CheckFlagName(flag, names);
}

std::string BenchFlagName(std::string_view flag) {
  static const std::vector<std::string> names = NamesOf(
      {"m n k lda ldb ldc ldd stride_a stride_b stride_c stride_d batch_count transA transB alpha "
       "beta function precision a_type b_type c_type d_type compute_type math_mode bias_vector "
       "bias_type bias_source activation_type scaleA scaleB scaleC scaleD scaleAlpha_vector amaxD "
       "tf32 deterministic",
       kFeatures,
       // These steer the benchmark, or matter only to the features above.
       "lde stride_e aux_type scale_type activation_arg1 activation_arg2 any_stride api_method "
       "algo algo_method solution_index requested_solution flags initialization verify iters "
       "cold_iters rotating flush flush_batch_count flush_memory_size device workspace HMM "
       "use_gpu_timer use_user_args print_kernel_info log_function_name function_filter c_equal_d "
       "outofplace atomics_allowed atomics_not_allowed skip_slow_solution_ratio splitk wgm "
       "norm_check unit_check allclose_check log_datatype"});
  return ResolveAlias(flag,
                      {{"--sizem", "m"},
                       {"--sizen", "n"},
                       {"--sizek", "k"},
                       {"--transposeA", "transA"},
                       {"--transposeB", "transB"},
                       {"-f", "function"},
                       {"-r", "precision"},
                       {"-v", "verify"},
                       {"-i", "iters"},
                       {"-j", "cold_iters"}},
                      names);
}

std::string DriverGemmFlagName(std::string_view flag) {
  static const std::vector<std::string> names =
      NamesOf({"a_h a_w b_w batch_count transA transB isColMajor alpha beta tf32 deterministic",
               "forw verify iter time wall gpubuffer_check"});
  return ResolveAlias(flag,
                      {{"-m", "a_h"},
                       {"-k", "a_w"},
                       {"-n", "b_w"},
                       {"-b", "batch_count"},
                       {"-u", "transA"},
                       {"-v", "transB"},
                       {"-C", "isColMajor"},
                       {"-A", "alpha"},
                       {"-B", "beta"},
                       {"-F", "forw"},
                       {"-V", "verify"},
                       {"-i", "iter"},
                       {"-t", "time"},
                       {"-w", "wall"},
                       {"-~", "gpubuffer_check"}},
                      names);
}

// hipBLASLt's scales, as the epilogue's tensors.
constexpr Operand kScaleA = Operand::Input0;
constexpr Operand kScaleB = Operand::Input1;
constexpr Operand kScaleC = Operand::Input2;
constexpr Operand kScaleD = Operand::Input3;
constexpr Operand kAlphaVector = Operand::Input4;

/// `text`, times those of the scales that the problem has.
std::string Scaled(std::string text, const Problem& problem,
                   std::initializer_list<Operand> scales) {
  for (const Operand scale : scales) {
    if (problem.expression.tensors.contains(scale)) text += " * " + VariableName(scale);
  }
  return text;
}

/// The C that BLAS adds is the residual. The fixed epilogue serves where it can.
void AddAlphaAndBeta(const Flags& flags, Problem& problem, const Tensor& c, bool has_amax = false) {
  const float alpha = flags.Real("alpha", 1);
  const float beta = flags.Real("beta", 0);
  if (beta == 0) problem.expression.tensors.erase(kScaleC);
  const bool is_like_result = beta == 0 || c == problem.Result();
  if (alpha == 1 && (beta == 0 || beta == 1) && is_like_result && !has_amax &&
      problem.expression == Expression()) {
    problem.epilogue.has_residual = beta == 1;
    return;
  }
  const Epilogue fixed = std::exchange(problem.epilogue, {});
  std::string sum = Scaled(alpha == 1 ? "acc" : fmt::format("{} * acc", alpha), problem,
                           {kScaleA, kScaleB, kAlphaVector});
  if (beta != 0)
    sum += Scaled(beta == 1 ? " + residual" : fmt::format(" + {} * residual", beta), problem,
                  {kScaleC});
  if (fixed.has_bias) sum += " + bias";
  std::string& text = problem.expression.text = ActivationText(fixed.activation, sum);
  if (has_amax || problem.expression.tensors.contains(kScaleD))
    text = Scaled(fmt::format("{}({})", has_amax ? kAmaxFunction : "", text), problem, {kScaleD});
  if (!is_like_result) problem.expression.tensors[Operand::Residual] = c;
}

class BenchReader {
 public:
  BenchReader(std::span<const std::string> words, bool is_hipblaslt)
      : flags_(words, BenchFlagName), is_hipblaslt_(is_hipblaslt) {}

  /// Before the flags, which are another function's own.
  static void RequireGemm(std::span<const std::string> words) {
    const Flags flags(words, [](std::string_view flag) {
      return std::string(flag == "-f" || flag == "--function" ? "function" : "other");
    });
    const std::string function = flags.Text("function", "gemm");
    if (IsOneOf(function,
                {"matmul", "gemm", "gemm_ex", "gemm_strided_batched", "gemm_strided_batched_ex"}))
      return;
    flags.Refuse("function", "expected a GEMM, plain or with strided batches", Status::Unsupported);
  }

  Problem Read() const {
    for (const std::string& feature : SplitWords(kFeatures)) {
      if (IsOn(feature)) flags_.Refuse(feature, "that is not supported", Status::Unsupported);
    }
    const std::int64_t m = flags_.Integer("m", {0}, kDefaultExtent);
    const std::int64_t n = flags_.Integer("n", {0}, kDefaultExtent);
    const std::int64_t k = flags_.Integer("k", {0}, kDefaultExtent);
    const Tensor c = Matrix("c", n, m, false);
    const bool has_d = is_hipblaslt_ || flags_.Text("function", "").ends_with("_ex");
    const Tensor d = has_d ? Matrix("d", n, m, false) : c;
    Problem problem = ReadOptions(flags_, Gemm{Matrix("b", n, k, IsTransposed("transB")),
                                               Matrix("a", k, m, IsTransposed("transA")), d});
    ReadBiasAndActivation(problem);
    ReadScales(problem);
    AddAlphaAndBeta(flags_, problem, c, IsOn("amaxD"));
    problem.allows_tf32 |= AllowsTf32() && TypeOf("a") == DataType::F32;
    problem.Validate();
    return problem;
  }

 private:
  static constexpr std::int64_t kDefaultExtent = 128;

  static bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
  }

  /// Some of these flags take a value, and some do not.
  bool IsOn(const std::string& name) const {
    return !IsOneOf(ToLower(flags_.Text(name, "0")), {"0", "false", "none", "non-supported"}) &&
           ParseNumber<double>(flags_.Text(name)) != 0;
  }

  bool IsTransposed(const std::string& name) const {
    constexpr std::string_view kOperations[] = {"n", "t", "c"};
    return flags_.Choice(name, kOperations) != 0;
  }

  DataType TypeOf(const std::string& matrix) const {
    const std::string name = flags_.Has(matrix + "_type") ? matrix + "_type" : "precision";
    const std::string text = flags_.Text(name, is_hipblaslt_ ? "f16_r" : "f32_r");
    if (IsOneOf(text, {"f32_r", "s"})) return DataType::F32;
    if (IsOneOf(text, {"f16_r", "h"})) return DataType::F16;
    if (text == "bf16_r") return DataType::Bf16;
    if (text == "i8_r") return DataType::I8;
    if (text == "i32_r") return DataType::I32;
    if (text == "f8_r") return DataType::Fp8;
    if (text == "bf8_r") return DataType::Bf8;
    if (text == "f8_fnuz_r") return DataType::Fp8Fnuz;
    if (text == "bf8_fnuz_r") return DataType::Bf8Fnuz;
    flags_.Refuse(
        name, "expected f32_r, f16_r, bf16_r, i8_r, i32_r, f8_r, bf8_r, f8_fnuz_r or bf8_fnuz_r",
        Status::Unsupported);
  }

  /// As the benchmarks do, it raises a leading dimension that is too small.
  Tensor Matrix(const std::string& name, std::int64_t rows, std::int64_t columns,
                bool is_transposed) const {
    const std::int64_t batch = flags_.Integer("batch_count", {0}, 1);
    Tensor tensor = Matrices(TypeOf(name), {batch, rows, columns}, is_transposed);
    const std::size_t outer = is_transposed ? 2 : 1;
    const std::int64_t lines = std::max<std::int64_t>(tensor.dims[outer], 1);
    std::int64_t& leading = tensor.strides[outer];
    leading = std::max(leading, flags_.Integer("ld" + name, {0, kMaxElements / lines}, 0));
    const std::int64_t dense = leading * lines;
    const std::int64_t given = flags_.Integer("stride_" + name, {0}, dense);
    const bool may_repeat = batch > 1 && (name == "a" || name == "b");
    tensor.strides[0] = batch > 1 && (may_repeat || given != 0) ? given : dense;
    return tensor;
  }

  void ReadBiasAndActivation(Problem& problem) const {
    problem.epilogue.has_bias = IsOn("bias_vector");
    if (problem.epilogue.has_bias && flags_.Text("bias_source", "d") != "d")
      flags_.Refuse("bias_source", "expected d", Status::Unsupported);
    const Tensor& d = problem.Result();
    if (problem.epilogue.has_bias && flags_.Text("bias_type", "default") != "default" &&
        TypeOf("bias") != d.type)
      problem.expression.tensors[Operand::Bias] = VectorAlong(TypeOf("bias"), d.dims[2]);
    using enum ActivationMode;
    // hipBLASLt's GELU is the form with tanh.
    const std::map<std::string, Activation> activations{{"none", {}},
                                                        {"relu", {Relu}},
                                                        {"gelu", {GeluTanh}},
                                                        {"swish", {Silu}},
                                                        {"sigmoid", {Logistic}}};
    const auto found = activations.find(flags_.Text("activation_type", "none"));
    if (found == activations.end()) {
      flags_.Refuse("activation_type", "expected none, relu, gelu, swish or sigmoid",
                    Status::Unsupported);
    }
    problem.epilogue.activation = found->second;
  }

  /// 1 is one number, 2 a vector and 3 MX's blocks. BLAS's A is kiln's B.
  void ReadScales(Problem& problem) const {
    const auto add = [&](Operand scale, std::optional<int> dim) {
      std::vector<std::int64_t> dims{1, 1, 1};
      if (dim) dims[*dim] = problem.Result().dims[*dim];
      problem.expression.tensors[scale] = Tensor::Packed(DataType::F32, dims);
    };
    for (const auto& [name, scale, dim] :
         {std::tuple("scaleA", kScaleA, 2), {"scaleB", kScaleB, 1}}) {
      if (!IsOn(name)) continue;
      const std::string mode = flags_.Text(name);
      if (mode == "3") {
        AddBlockScales(problem, dim == 1 ? Operand::AScale : Operand::BScale, DataType::E8M0,
                       kMxBlock, true);
      } else if (IsOneOf(mode, {"1", "2", "", "true"})) {
        add(scale, mode == "2" ? std::optional(dim) : std::nullopt);
      } else {
        flags_.Refuse(name, "expected 1 for a scalar, 2 for a vector or 3 for blocks of 32",
                      Status::Unsupported);
      }
    }
    if (IsOn("scaleC")) add(kScaleC, std::nullopt);
    if (IsOn("scaleD")) add(kScaleD, std::nullopt);
    if (IsOn("scaleAlpha_vector")) add(kAlphaVector, 2);
  }

  /// kiln sums in f32 where a line asks for f16.
  bool AllowsTf32() const {
    const std::string type = flags_.Text("compute_type", "f32_r");
    if (!IsOneOf(type, {"f32_r", "s", "xf32_r", "x", "f16_r", "h", "i32_r"}))
      flags_.Refuse("compute_type", "expected f32_r, xf32_r, f16_r or i32_r", Status::Unsupported);
    return type.starts_with('x') || flags_.Integer("math_mode", {0, 1}, 0) == 1;
  }

  Flags flags_;
  bool is_hipblaslt_;
};

}  // namespace

Problem ParseBenchLine(std::span<const std::string> words, bool is_hipblaslt) {
  BenchReader::RequireGemm(words);
  return BenchReader(words, is_hipblaslt).Read();
}

Problem ParseDriverGemmLine(std::span<const std::string> words) {
  constexpr std::string_view kVerbs[] = {"gemm", "gemmfp16", "gemmbfp16"};  // As in DataType.
  constexpr std::int64_t kDefaultExtent = 256;
  const auto* verb = std::ranges::find(kVerbs, words[0]);
  if (verb == std::end(kVerbs))
    Fail(Status::Unsupported, "the operation is '{}'; expected {}", words[0], Join(kVerbs, ", "));
  const auto type = static_cast<DataType>(verb - kVerbs);
  const Flags flags(words.subspan(1), DriverGemmFlagName);
  const std::int64_t batch = flags.Integer("batch_count", {0}, 1);
  const std::int64_t k = flags.Integer("a_w", {0}, kDefaultExtent);
  std::pair left(flags.Integer("a_h", {0}, kDefaultExtent), flags.Switch("transA"));
  std::pair right(flags.Integer("b_w", {0}, kDefaultExtent), flags.Switch("transB"));
  if (flags.Switch("isColMajor")) std::swap(left, right);
  Problem problem =
      ReadOptions(flags, Gemm{Matrices(type, {batch, left.first, k}, left.second),
                              Matrices(type, {batch, k, right.first}, right.second),
                              Matrices(type, {batch, left.first, right.first}, false)});
  AddAlphaAndBeta(flags, problem, problem.Result());
  problem.Validate();
  return problem;
}

}  // namespace kiln

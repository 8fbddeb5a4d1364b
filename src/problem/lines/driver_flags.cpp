#include "problem/lines/driver_flags.hpp"

#include "problem/float8.hpp"
#include "problem/lines/own_flags.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>

namespace kiln {
namespace {

struct DriverFlag {
  char letter;
  std::string_view name;
};

// clang-format off
constexpr DriverFlag kFlags[] = {
    {'n', "batchsize"}, {'c', "in_channels"}, {'k', "out_channels"},
    {'!', "in_d"}, {'H', "in_h"}, {'W', "in_w"},
    {'@', "fil_d"}, {'y', "fil_h"}, {'x', "fil_w"},
    {'$', "pad_d"}, {'p', "pad_h"}, {'q', "pad_w"},
    {'#', "conv_stride_d"}, {'u', "conv_stride_h"}, {'v', "conv_stride_w"},
    {'^', "dilation_d"}, {'l', "dilation_h"}, {'j', "dilation_w"},
    {'%', "trans_output_pad_d"}, {'Y', "trans_output_pad_h"}, {'X', "trans_output_pad_w"},
    {'_', "spatial_dim"}, {'g', "group_count"},
    {'I', "in_layout"}, {'f', "fil_layout"}, {'O', "out_layout"},
    {'m', "mode"}, {'z', "pad_mode"}, {'F', "forw"}, {'b', "bias"},
    {'M', "math_type"},
    // Only their defaults are supported.
    {'r', "pad_val"}, {'Z', "tensor_vect"}, {'L', "vector_length"},
    {'U', "in_cast_type"}, {'R', "wei_cast_type"}, {'T', "out_cast_type"},
    // These steer the driver and say nothing of the problem.
    {'t', "time"}, {'V', "verify"}, {'i', "iter"}, {'w', "wall"}, {'s', "search"},
    {'S', "solution"}, {'P', "printconv"}, {'o', "dump_output"}, {'G', "gpualloc"},
    {'d', "in_data"}, {'e', "weights"}, {'a', "in_bias"}, {'D', "dout_data"},
    {'C', "verification_cache"}, {'&', "tuning_policy"}, {'N', "init_output_nan"},
    {'~', "gpubuffer_check"}};
// clang-format on

// In the order of DataType.
constexpr std::string_view kVerbs[] = {"conv", "convfp16", "convbfp16", "convint8"};

std::vector<std::string> LongNames() {
  std::vector<std::string> names = {"result_type", "pad_d_l", "pad_d_r", "pad_h_l",
                                    "pad_h_r",     "pad_w_l", "pad_w_r", "use_hip_graph"};
  for (const DriverFlag& flag : kFlags) names.emplace_back(flag.name);
  return WithOwnFlags(names, {"in", "fil", "out"});
}

}  // namespace

std::string DriverFlagName(std::string_view flag) {
  if (flag.size() == 2) {
    const auto* found = std::ranges::find(kFlags, flag[1], &DriverFlag::letter);
    if (found != std::end(kFlags)) return std::string(found->name);
  }
  static const std::vector<std::string> names = LongNames();
  return CheckFlagName(flag, names);
}

std::string DriverFlagSpelling(std::string_view name) {
  const auto* found = std::ranges::find(kFlags, name, &DriverFlag::name);
  if (found != std::end(kFlags) && std::isalpha(found->letter) != 0) return {'-', found->letter};
  return "--" + std::string(name);
}

OperandTypes TypesOfVerb(std::string_view verb) {
  const auto* found = std::ranges::find(kVerbs, verb);
  if (found != std::end(kVerbs)) {
    const auto type = static_cast<DataType>(found - kVerbs);
    return {type, type};
  }
  const auto types = FindOperandTypes(verb.substr(kVerbs[0].size()));
  if (types && IsFloat8(types->front())) return *types;
  Fail(Status::Unsupported,
       "the operation is '{}'; expected conv, convfp16, convbfp16 or convint8, or 8-bit floats as "
       "in convfp8 and convfp8_bf8",
       verb);
}

std::string VerbOf(const OperandTypes& types) {
  if (IsFloat8(types.front())) return "conv" + SpellOperandTypes(types);
  return std::string(kVerbs[static_cast<int>(types.front())]);
}

}  // namespace kiln

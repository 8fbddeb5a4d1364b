#include "plan/tuning.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <array>
#include <map>

namespace kiln {
namespace {

// In the order of Tuning::pipeline.
constexpr std::array<std::string_view, 4> kPipelineNames{"tiled", "warp_specialized", "direct",
                                                         "interleaved"};

/// The text has the same fields for every pipeline, and this one has them all.
using TextFields = WarpSpecializedTuning;

constexpr std::array kTuningFlags{std::pair("swap", &TextFields::is_swapped),
                                  std::pair("halo", &TextFields::has_halo),
                                  std::pair("resident", &TextFields::is_resident)};

// The first for each is the one that is printed.
constexpr std::array kRepackNames{
    std::pair("repack", Repack::Channels), std::pair("fold", Repack::SpaceToDepth),
    std::pair("space_to_depth", Repack::SpaceToDepth), std::pair("widen", Repack::Widen)};

TextFields FieldsOf(const WarpSpecializedTuning& own) { return own; }

TextFields FieldsOf(const TiledTuning& own) {
  return {own.m, own.n, own.k, own.waves_m, own.waves_n, own.stages, own.split_k};
}

TextFields FieldsOf(const InterleavedTuning& own) {
  return {own.m,       own.n,      own.k,       own.waves_m,
          own.waves_n, own.stages, own.split_k, own.is_ping_pong ? 2 : 1};
}

TextFields FieldsOf(const DirectTuning& own) {
  return {.m = own.rows, .n = own.vector, .k = own.lanes, .split_k = own.split_k};
}

class TuningReader {
 public:
  explicit TuningReader(std::string_view text) : text_(text) {
    const std::string lower = ToLower(text);
    for (const std::string_view item : Split(lower, ',')) {
      const auto sides = Split(item, '=');
      if (sides.size() > 2 ||
          !(sides.size() == 1 ? ReadWord(Trim(item)) : ReadField(Trim(sides[0]), Trim(sides[1]))))
        Refuse(fmt::format("'{}' is unknown", item));
    }
    if (instruction_.empty() || fields_.m == 0) Refuse("it needs an instruction and a tile");
  }

  Tuning Result() const {
    const Tuning tuning{InferredPipeline(), repack_};
    const std::string_view name = tuning.PipelineName();
    if (!pipeline_.empty() && pipeline_ != name)
      Refuse(fmt::format("{} goes with pipeline={}", instruction_, name));
    if (std::visit([](const auto& own) { return FieldsOf(own); }, tuning.pipeline) != fields_) {
      Fail(Status::Unsupported, "the tuning {} cannot be used: {}", text_,
           name == "direct" ? "direct takes only a tile and a split"
                            : "teams, cluster, swap, halo and resident are for wgmma");
    }
    return tuning;
  }

 private:
  [[noreturn]] void Refuse(std::string_view cause) const {
    Fail(Status::InvalidArgument,
         "cannot read the tuning '{}': {}; the form is fma,tile=64x64x8,waves=2x2,stages=2,split=1",
         text_, cause);
  }

  decltype(Tuning::pipeline) InferredPipeline() const {
    const TextFields& all = fields_;
    if (instruction_ == WarpSpecializedTuning::kInstruction) return all;
    if (instruction_ == DirectTuning::kInstruction)
      return DirectTuning{all.m, all.n, all.k, all.split_k};
    if (pipeline_ == kPipelineNames.back()) {
      return InterleavedTuning{instruction_, all.m,       all.n,
                               all.k,        all.waves_m, all.waves_n,
                               all.stages,   all.split_k, all.ping_pong_consumers == 2};
    }
    return TiledTuning{instruction_, all.m,       all.n,      all.k,
                       all.waves_m,  all.waves_n, all.stages, all.split_k};
  }

  bool ReadWord(std::string_view word) {
    if (instruction_.empty()) {
      instruction_ = word;
      return true;
    }
    if (word == "ping_pong") return ReadField("teams", "2");
    const auto is_word = [&](const auto& entry) { return entry.first == word; };
    if (const auto* flag = std::ranges::find_if(kTuningFlags, is_word); flag != kTuningFlags.end())
      return fields_.*flag->second = true;
    const auto* repack = std::ranges::find_if(kRepackNames, is_word);
    if (repack == kRepackNames.end()) return false;
    if (repack_ != Repack::None)
      Fail(Status::InvalidArgument, "a tuning can have only one of repack, fold and widen");
    repack_ = repack->second;
    return true;
  }

  bool ReadField(std::string_view name, std::string_view value) {
    if (name == "pipeline") {
      pipeline_ = value;
      return !value.empty();
    }
    const std::map<std::string_view, std::vector<int*>> fields{
        {"tile", {&fields_.m, &fields_.n, &fields_.k}},
        {"waves", {&fields_.waves_m, &fields_.waves_n}},
        {"stages", {&fields_.stages}},
        {"split", {&fields_.split_k}},
        {"split_k", {&fields_.split_k}},
        {"teams", {&fields_.ping_pong_consumers}},
        {"cluster", {&fields_.cluster_m, &fields_.cluster_n}}};
    const auto field = fields.find(name);
    if (field == fields.end()) return false;
    const auto numbers = Split(value, 'x');
    for (std::size_t index = 0; int* target : field->second) {
      const bool is_complete = numbers.size() == field->second.size();
      *target = is_complete ? ParseNumber<int>(Trim(numbers[index++])).value_or(0) : 0;
      if (*target < 1)
        Refuse(fmt::format("{} takes {} positive number(s)", name, field->second.size()));
    }
    return true;
  }

  std::string_view text_;
  std::string instruction_;
  std::string pipeline_;
  TextFields fields_;
  Repack repack_ = Repack::None;
};

}  // namespace

Tuning Tuning::Parse(std::string_view text) { return TuningReader(text).Result(); }

std::string_view Tuning::PipelineName() const { return kPipelineNames.at(pipeline.index()); }

std::string Tuning::Instruction() const {
  if (const auto* own = std::get_if<InterleavedTuning>(&pipeline)) return own->instruction;
  if (const auto* tiled = std::get_if<TiledTuning>(&pipeline)) return tiled->instruction;
  return std::holds_alternative<DirectTuning>(pipeline) ? DirectTuning::kInstruction
                                                        : WarpSpecializedTuning::kInstruction;
}

Tuning Tuning::WithSplitK(int slices) const {
  Tuning split = *this;
  std::visit([&](auto& own) { own.split_k = slices; }, split.pipeline);
  return split;
}

// In the words that every release reads, since records are shared among them.
std::string Tuning::ToString() const {
  const TextFields all = std::visit([](const auto& own) { return FieldsOf(own); }, pipeline);
  std::string text =
      fmt::format("{},tile={}x{}x{},waves={}x{},stages={},split={}", Instruction(), all.m, all.n,
                  all.k, all.waves_m, all.waves_n, all.stages, all.split_k);
  if (all.ping_pong_consumers != 1) text += fmt::format(",teams={}", all.ping_pong_consumers);
  if (all.cluster_m != 1 || all.cluster_n != 1)
    text += fmt::format(",cluster={}x{}", all.cluster_m, all.cluster_n);
  for (const auto& [name, flag] : kTuningFlags) {
    if (all.*flag) text += fmt::format(",{}", name);
  }
  if (std::holds_alternative<InterleavedTuning>(pipeline))
    text += fmt::format(",pipeline={}", PipelineName());
  const auto* name = std::ranges::find(kRepackNames, repack, [](auto each) { return each.second; });
  return name == kRepackNames.end() ? text : fmt::format("{},{}", text, name->first);
}

}  // namespace kiln

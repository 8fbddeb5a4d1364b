// Properties over random targets and definitions. RapidCheck supplies the seed of each case.

#include "support/files.hpp"
#include "support/text.hpp"
#include "target/format/capabilities.hpp"
#include "target/format/definition_files.hpp"
#include "target/registry.hpp"

#include <kiln/error.hpp>
#include <kiln/target.hpp>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cctype>
#include <random>

namespace kiln::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_(seed) {}

  unsigned Below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }
  bool Flip() { return Below(2) == 0; }
  int AnyInt() { return static_cast<int>(random_()) >> Below(32); }

  template <typename Range>
  auto Among(const Range& choices) {
    return choices[Below(std::size(choices))];
  }

  // Made of what means something to YAML or JSON.
  std::string Text() {
    constexpr std::string_view kPieces[] = {
        "a",        "Zz",           "7",      " ",  ": ", " #", "- ", ",", "[",  "}",    "'",
        "\"",       "\\",           "\n",     "\r", "\t", "~",  "*",  "&", "!",  "null", "false",
        "0x1",      "---",          "?",      "|",  "%",  "@",  "`",  "é", "漢", "\x01", "\x7f",
        "\xC2\x85", "\xEF\xBB\xBF", {"\0", 1}};
    std::string text;
    for (unsigned count = Below(5); count > 0; --count) text += Among(kPieces);
    return text;
  }

 private:
  std::mt19937 random_;
};

template <typename Property>
void ForManySeeds(const Property& property) {
  EXPECT_TRUE(rc::check([&] {
    Dice dice(
        *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>())));
    property(dice);
  }));
}

const Architecture& AnyArchitecture(Dice& dice) {
  return GetArchitecture(dice.Among(ArchitectureNames()));
}

std::string AnyId(const Architecture& architecture, Dice& dice) {
  std::string id = architecture.name;
  if (architecture.supports_sramecc && dice.Flip()) id += dice.Flip() ? ":sramecc+" : ":sramecc-";
  if (architecture.supports_xnack && dice.Flip()) id += dice.Flip() ? ":xnack+" : ":xnack-";
  return id;
}

std::string AnySpec(Dice& dice) {
  const Architecture& gpu = AnyArchitecture(dice);
  std::string spec = fmt::format("{} -mcpu={}", ToString(gpu.backend), AnyId(gpu, dice));
  const auto maybe = [&](std::string_view key, const auto& value) {
    if (dice.Flip()) spec += fmt::format(" -{}={}", key, value);
  };
  const auto quoted_text = [&] { return "'x" + ReplaceAll(dice.Text(), "'", "") + "'"; };
  maybe("thread_warp_size", dice.Among(gpu.wave_sizes));
  maybe("max_threads_per_block", 128 << dice.Below(4));
  maybe("max_num_threads", 128 << dice.Below(4));
  maybe("max_shared_memory_per_block", 1 + dice.Below(gpu.limits.lds_bytes));
  maybe("mattr", dice.Flip() ? "+cumode,-tgsplit" : "-cumode");
  maybe("target_device_type", dice.Below(20));
  for (const char* key : {"keys", "libs", "tag", "device", "model", "host"})
    maybe(key, quoted_text());
  if (gpu.backend == Backend::Hip) maybe("runtime_version", 300 + dice.Below(400));
  return spec;
}

TEST(RoundTrip, AnIdSurvivesLetterCaseAndSpaces) {
  ForManySeeds([](Dice& dice) {
    const Architecture& gpu = AnyArchitecture(dice);
    const std::string id = AnyId(gpu, dice);
    const bool has_triple = gpu.backend == Backend::Hip && dice.Flip();
    std::string typed;
    for (const char letter : (has_triple ? "amdgcn-amd-amdhsa--" : "") + id) {
      if (dice.Below(4) == 0) typed += ' ';
      typed += dice.Flip() ? static_cast<char>(std::toupper(letter)) : letter;
    }
    const Target target = Target::Parse(typed);
    RC_ASSERT(target.Id() == id);
    RC_ASSERT(Target::FromId(gpu.backend, id) == target);
    RC_ASSERT(RunsOn(Target::Parse(gpu.name), target));
  });
}

TEST(RoundTrip, ATargetSurvivesJson) {
  ForManySeeds([](Dice& dice) {
    const Target target = Target::Parse(AnySpec(dice));
    RC_LOG() << target.ToJson();
    RC_ASSERT(Target::Parse(target.ToJson()) == target);
  });
}

Architecture AnyDefinition(Dice& dice) {
  Architecture gpu = AnyArchitecture(dice);
  gpu.description = dice.Text();
  gpu.aliases = {"alias" + dice.Text()};
  gpu.elf_machine = dice.Below(256);
  gpu.min_code_object_version = dice.Below(7);
  gpu.limits.static_lds_bytes =
      dice.Flip() ? gpu.limits.lds_bytes : dice.Below(gpu.limits.lds_bytes);
  gpu.limits.groups_per_cluster = 1 + dice.Below(16);
  gpu.compute_unit.lds_banks = dice.Below(1U << 31);
  gpu.wait_counters["xcnt"] = dice.Below(100);
  gpu.instructions.clear();
  for (unsigned count = dice.Below(6); count > 0; --count) {
    gpu.capabilities[dice.Text()] = dice.AnyInt();
    gpu.capabilities[std::string(dice.Among(ListedCapabilities()))] = dice.AnyInt();
    gpu.instructions[dice.Text()] = {
        dice.AnyInt(), std::vector(dice.Below(3), static_cast<WaitQueue>(dice.Below(8))),
        dice.AnyInt(), dice.Flip(),
        dice.Flip(),   dice.Below(1U << 31)};
    const auto type = [&] { return static_cast<MatrixType>(dice.Below(13)); };
    gpu.matrix_instructions[dice.Text()] = {static_cast<MatrixKind>(dice.Below(4)),
                                            1 + dice.Below(64),
                                            8 + 8 * dice.Below(32),
                                            1 + dice.Below(128),
                                            8 * dice.Below(2),
                                            type(),
                                            type(),
                                            type(),
                                            dice.Flip()};
  }
  return gpu;
}

TEST(RoundTrip, ADefinitionSurvivesYamlAndMsgpack) {
  const TemporaryDirectory folder;
  ForManySeeds([&](Dice& dice) {
    const std::vector written{AnyDefinition(dice)};
    for (const char* name : {"gpu.yaml", "gpu.msgpack"}) {
      WriteDefinitions(folder.path() / name, written);
      RC_ASSERT(ReadArchitectureFile(folder.path() / name) == written);
    }
  });
}

TEST(RoundTrip, TheBuiltInDefinitionsSurviveTogether) {
  std::vector<Architecture> all;
  for (const std::string& name : ArchitectureNames()) all.push_back(GetArchitecture(name));
  const TemporaryDirectory folder;
  for (const char* name : {"all.yml", "all.msgpack"}) {
    WriteDefinitions(folder.path() / name, all);
    EXPECT_TRUE(ReadArchitectureFile(folder.path() / name) == all) << name;
  }
}

std::string Damaged(std::string bytes, Dice& dice) {
  for (unsigned count = 1 + dice.Below(3); count > 0 && !bytes.empty(); --count) {
    const std::string junk =
        dice.Flip() ? dice.Text() : std::string(1, static_cast<char>(dice.Below(256)));
    bytes.replace(dice.Below(bytes.size()), dice.Below(3), junk);
  }
  return bytes;
}

// No other exception, and no crash.
template <typename Read>
void RequireReadOrRefused(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    RC_ASSERT(error.status() == Status::InvalidArgument);
  }
}

TEST(Damage, IsEitherHarmlessOrInvalidInput) {
  const TemporaryDirectory folder;
  ForManySeeds([&](Dice& dice) {
    const std::string spec = AnySpec(dice);
    for (const std::string& text : {spec, Target::Parse(spec).ToJson()}) {
      RequireReadOrRefused([&] { Target::Parse(Damaged(text, dice)).ToJson(); });
    }
    const fs::path file = folder.path() / (dice.Flip() ? "gpu.yaml" : "gpu.msgpack");
    WriteDefinitions(file, std::vector{AnyDefinition(dice)});
    WriteFile(file, Damaged(ReadFile(file, kMaxDocumentBytes), dice));
    RequireReadOrRefused([&] { ReadArchitectureFile(file); });
  });
}

}  // namespace
}  // namespace kiln::test

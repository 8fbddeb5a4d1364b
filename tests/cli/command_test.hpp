#pragma once

#include "common/compilers.hpp"

#include <nlohmann/json.hpp>

namespace kiln::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

/// Runs the real program, with a cache of its own.
class CommandTest : public testing::Test {
 protected:
  ProgramResult Kiln(Words words) const {
    words.insert(words.begin(), KILN_PROGRAM);
    return RunProgram(words, environment);
  }

  Json KilnJson(Words words) const {
    words.insert(words.begin() + 1, "--json");
    const ProgramResult result = Kiln(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return Json::parse(result.output);
  }

  void ExpectExit(int status, const Words& words, const std::string& piece) const {
    const ProgramResult result = Kiln(words);
    EXPECT_EQ(result.status, status) << Join(words, " ");
    EXPECT_THAT(result.errors, HasSubstr(piece));
  }

  Sandbox sandbox;
  Words environment{"KILN_CACHE_DIR=" + (sandbox / "cache").string(),
                    "KILN_PACKS=",
                    "KILN_REMOTE_CACHE=",
                    "KILN_TUNING_DIR=",
                    "KILN_TUNING_POLICY=",
                    "KILN_SYSTEM_TUNING="};
  std::string output = sandbox / "output";
};

}  // namespace kiln::test

#include "authority.hpp"

#include "support/text.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace kiln::test {

std::vector<const Architecture*> ArchitecturesOf(Backend backend) {
  std::vector<const Architecture*> found;
  for (const std::string& name : ArchitectureNames()) {
    if (GetArchitecture(name).backend == backend) found.push_back(&GetArchitecture(name));
  }
  return found;
}

ProgramResult RunOn(std::vector<std::string> command, std::string_view source) {
  const TemporaryDirectory folder;
  command.push_back(folder.path() / "samples");
  WriteFile(command.back(), source);
  return RunProgram(command);
}

Assembled Assemble(const std::vector<std::string>& command, std::span<const std::string> samples,
                   std::string_view line_prefix) {
  std::vector<std::size_t> sample_of_line{0};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    sample_of_line.insert(sample_of_line.end(), Split(samples[i], '\n').size(), i);
  }
  const ProgramResult result = RunOn(command, Join(samples, "\n") + '\n');
  std::vector<bool> accepted(samples.size(), true);
  for (const std::string_view message : Split(result.errors, '\n')) {
    if (message.find("error") == std::string_view::npos) continue;
    for (const unsigned line : NumbersAfter(message, line_prefix)) {
      accepted.at(sample_of_line.at(line)) = false;
    }
  }
  EXPECT_EQ(result.status == 0, std::ranges::count(accepted, false) == 0) << result.errors;
  return {accepted, result.output};
}

std::vector<unsigned> NumbersAfter(std::string_view text, std::string_view label) {
  std::vector<unsigned> numbers;
  for (auto at = text.find(label); at != std::string_view::npos; at = text.find(label)) {
    text = Trim(text.substr(at + label.size()));
    const auto number = ParseNumber<unsigned>(text.substr(0, text.find_first_not_of("0123456789")));
    if (number) numbers.push_back(*number);
  }
  return numbers;
}

unsigned BitsOf(MatrixType type) {
  switch (type) {
    case MatrixType::F64:
      return 64;
    case MatrixType::F32:
    case MatrixType::Tf32:
    case MatrixType::I32:
      return 32;
    case MatrixType::F16:
    case MatrixType::Bf16:
      return 16;
    case MatrixType::I4:
      return 4;
    default:
      return 8;
  }
}

}  // namespace kiln::test

// The first use of a target in a process, against reading every definition from YAML at start-up.
// Each sample is a new process: this program, run with the thing to time as its argument.

#include "measure.hpp"
#include "support/fail.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "target/format/definition_files.hpp"

#include <kiln/target.hpp>

namespace kiln::bench {
namespace {

constexpr int kProcesses = 31;

void TimeFirstUse(std::string_view what) {
  fmt::print("{}", Seconds([&] {
               if (what.ends_with(".yaml")) {
                 LoadArchitectureFile(what);
               } else {
                 Target::Parse(what);
               }
             }));
}

double MedianMicroseconds(const std::string& what) {
  std::vector<double> samples;
  for (int i = 0; i < kProcesses; ++i) {
    const ProgramResult child = RunProgram({fs::read_symlink("/proc/self/exe"), what});
    const auto seconds = ParseNumber<double>(child.output);
    if (!seconds) Fail(Status::Internal, "timing {} failed: {}", what, child.errors);
    samples.push_back(*seconds * 1e6);
  }
  return Median(samples);
}

void Run() {
  std::vector<Architecture> all;
  for (const std::string& name : ArchitectureNames()) all.push_back(GetArchitecture(name));
  const TemporaryDirectory folder;
  WriteDefinitions(folder.path() / "all.yaml", all);
  const double from_yaml = MedianMicroseconds(folder.path() / "all.yaml");

  fmt::print("{:<34}{:>12}{:>10}\n", "first use in a process", "median, us", "ratio");
  const auto print = [&](std::string_view label, double microseconds) {
    fmt::print("{:<34}{:>12.0f}{:>10.4f}\n", label, microseconds, microseconds / from_yaml);
  };
  for (const char* spec : {"host", "sm_90a", "gfx942:sramecc+:xnack-", "gfx950", "gfx1201",
                           "Vega10", R"({"kind":"rocm","mcpu":"gfx90a"})"}) {
    print(spec, MedianMicroseconds(spec));
  }
  print(fmt::format("all {} definitions from YAML", all.size()), from_yaml);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main(
      [&] { argc > 1 ? kiln::bench::TimeFirstUse(argv[1]) : kiln::bench::Run(); });
}

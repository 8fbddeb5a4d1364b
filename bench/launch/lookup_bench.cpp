// GetKernel against the number of kernels in the Handle.

#include "measure.hpp"

#include <kiln/kiln.hpp>

#include <fmt/format.h>

#include <random>

namespace kiln::bench {
namespace {

constexpr int kRounds = 101;
constexpr std::size_t kLookups = 20'000;
constexpr std::size_t kHotKeys = 10;
constexpr std::string_view kAlgorithm = "miopenConvolutionFwdAlgoDirect";

std::string Config(std::size_t index) {
  return fmt::format("{:06}-28-28-1x1-512-28-28-50-0x0-1x1-1x1-0-NCHW-FP16-F", index);
}

struct Table {
  explicit Table(std::size_t kernel_count) : size(kernel_count) {
    handle.AddSource("empty.cpp", "extern \"C\" __global__ void empty() {}");
    for (std::size_t index = 0; index < size; ++index) {
      handle.AddKernel(kAlgorithm, Config(index), "empty.cpp", "empty", {1}, {1}, "");
    }
  }

  /// Nanoseconds for a lookup among `key_count` keys that are spread over the table.
  double Time(std::size_t key_count, std::mt19937& random) const {
    std::vector<std::string> configs(kLookups);
    for (auto& config : configs) config = Config(random() % key_count * (size / key_count));
    const auto look_up = [&] {
      for (const auto& config : configs) handle.GetKernel(kAlgorithm, config);
    };
    return Seconds(look_up) / kLookups * 1e9;
  }

  std::size_t size;
  Handle handle;
  std::vector<double> hot;
  std::vector<double> scattered;
};

void Run() {
  std::vector<Table> tables;
  for (const std::size_t size : {10, 100, 1000, 10'000, 100'000}) tables.emplace_back(size);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < kRounds; ++round) {
    for (Table& table : tables) {
      table.hot.push_back(table.Time(kHotKeys, random));
      table.scattered.push_back(table.Time(table.size, random));
    }
  }
  fmt::print("{:>8}{:>16}{:>8}{:>16}{:>8}\n", "kernels", "10 keys, ns", "ratio", "any key, ns",
             "ratio");
  for (const Table& table : tables) {
    fmt::print("{:>8}{:>16.1f}{:>8.2f}{:>16.1f}{:>8.2f}\n", table.size, Median(table.hot),
               Median(table.hot) / Median(tables[0].hot), Median(table.scattered),
               Median(table.scattered) / Median(tables[0].scattered));
  }
}

}  // namespace
}  // namespace kiln::bench

int main() { return kiln::bench::Main(kiln::bench::Run); }

// A server's view of one layer: the time to plan each of 100,000 new shapes without blocking, and
// the memory that they leave behind.

#include "measure.hpp"

#include <kiln/kiln.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

namespace kiln::bench {
namespace {

constexpr int kShapes = 100'000;
constexpr int kShapesPerLine = 20'000;

Problem Layer(int index) {
  const int shuffled = static_cast<int>(index * 7919LL % kShapes);
  const Tensor image = Tensor::ChannelsLast(
      DataType::F16, {1 + shuffled % 40, 128, 7 + shuffled / 40 % 50, 7 + shuffled / 2000});
  const Tensor filter = Tensor::ChannelsLast(DataType::F16, {128, 128, 3, 3});
  return {Convolution{Direction::Forward, filter, image, image, {{1, 1, 1, 1}, {1, 1, 1, 1}}}};
}

double ResidentMegabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize() / 1e6;
}

void Run() {
  const Handle handle(Settings{.cache_dir = "", .remote_cache = ""});
  const double loading = Seconds([&] { LoadForAnySize(handle, Layer(0)); });
  const double blocking = Seconds([&] { Operation(handle, Layer(0)).GetWorkspaceSize(); });
  fmt::print(
      "{}: {} kernels for any size in {:.2f} s; then the first blocking plan takes {:.0f} us\n",
      handle.GetDeviceName(), handle.GetStatistics().compiles, loading, blocking * 1e6);
  fmt::print("{:>8} {:>11} {:>11} {:>12} {:>9}\n", "shapes", "median, us", "99%, us",
             "resident, MB", "compiles");
  std::vector<double> times(kShapesPerLine);
  for (int index = 0; index < kShapes;) {
    for (double& time : times) {
      const Problem problem = Layer(index++);
      time =
          1e6 * Seconds([&] { Operation(handle, problem, {.is_non_blocking = true}).IsSettled(); });
    }
    std::ranges::sort(times);
    fmt::print("{:8} {:11.1f} {:11.1f} {:12.1f} {:9}\n", index, times[times.size() / 2],
               times[times.size() * 99 / 100], ResidentMegabytes(),
               handle.GetStatistics().compiles);
  }
}

}  // namespace
}  // namespace kiln::bench

int main() { return kiln::bench::Main(kiln::bench::Run); }

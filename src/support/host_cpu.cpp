#include "support/host_cpu.hpp"

#include <fstream>

namespace kiln {

std::string_view HostCpuLevel() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return "x86-64";
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return "x86-64-v2";
  }
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl")) {
    return "x86-64-v3";
  }
  return "x86-64-v4";
#elif defined(__aarch64__)
  return "armv8-a";
#else
#error "kiln supports x86-64 and AArch64 hosts"
#endif
}

bool HostCpuRuns(std::string_view level) {
  // Within a family, names sort in order of level.
  const std::string_view own = HostCpuLevel();
  return level.substr(0, 3) == own.substr(0, 3) && level <= own;
}

std::string HostCpuFeatures() {
  std::ifstream processors("/proc/cpuinfo");
  std::string features;
  for (std::string line; std::getline(processors, line) && !line.empty();) {
    for (const char* field : {"model", "flags", "Features", "CPU part"}) {
      if (line.starts_with(field)) features += line;
    }
  }
  return features;
}

}  // namespace kiln

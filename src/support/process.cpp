#include "support/process.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

namespace kiln {
namespace {

constexpr unsigned kUnlimited = ~0U;

unsigned CoresOfQuota(std::istream& quota_file, std::istream& period_file) {
  long quota = 0;
  long period = 0;
  if (!(quota_file >> quota) || !(period_file >> period) || quota <= 0 || period <= 0) {
    return kUnlimited;
  }
  return static_cast<unsigned>((quota + period - 1) / period);
}

unsigned CgroupCores() {
  const std::filesystem::path mount = "/sys/fs/cgroup";
  std::ifstream v1_quota(mount / "cpu/cpu.cfs_quota_us");
  std::ifstream v1_period(mount / "cpu/cpu.cfs_period_us");
  unsigned cores = CoresOfQuota(v1_quota, v1_period);

  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      std::ifstream limit(mount / group / "cpu.max");
      cores = std::min(cores, CoresOfQuota(limit, limit));
      if (!group.has_relative_path()) break;
    }
  }
  return cores;
}

}  // namespace

std::optional<std::string> GetEnvironment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

unsigned UsableCores() {
  cpu_set_t allowed;
  const unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? static_cast<unsigned>(CPU_COUNT(&allowed))
                             : std::thread::hardware_concurrency();
  return std::max(1U, std::min(cores, CgroupCores()));
}

void Abandon(const void* object) noexcept {
  struct Abandoned {
    const void* object;
    const Abandoned* earlier;
  };
  static constinit std::atomic<const Abandoned*> latest{nullptr};
  if (auto* entry = new (std::nothrow) Abandoned{object, nullptr})
    entry->earlier = latest.exchange(entry);
}

constinit std::atomic<unsigned> ProcessMark::fork_count{0};

ProcessMark::ProcessMark() : forks_(fork_count.load()) {
  // Unlike a static's guard, pthread_once recovers from a fork in mid-call.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { ++fork_count; }); });
}

}  // namespace kiln

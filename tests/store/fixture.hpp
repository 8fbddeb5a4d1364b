#pragma once

#include "common/helpers.hpp"
#include "faults.hpp"
#include "store/store.hpp"
#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <functional>
#include <random>
#include <thread>

namespace kiln::test {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

inline constexpr std::chrono::seconds kNoLimit{120};

inline Digest Key(int number) { return Digest::Of(std::to_string(number)); }

inline fs::path Sample(std::string_view name) {
  return fs::path(KILN_SOURCE_DIR) / "tests/store/samples" / name;
}

/// Bytes that do not compress.
inline std::string Noise(std::size_t size, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

inline std::optional<std::string> Get(const Store& store, const Digest& key,
                                      Store::Reach reach = Store::Reach::Everywhere) {
  std::optional<std::string> found;
  const auto keep = [&](std::string_view blob) {
    found = blob;
    return true;
  };
  store.Find(key, keep, reach);
  return found;
}

/// What the compiler does with a store.
inline std::string GetOrMake(const Store& store, const Digest& key,
                             const std::function<std::string()>& make) {
  auto blob = Get(store, key);
  if (blob) return *blob;
  const Claim claim =
      store.ClaimKey(key, kNoLimit, [&] { return (blob = Get(store, key)).has_value(); });
  if (blob) return *blob;
  blob = make();
  store.Put(key, *blob);
  return *blob;
}

inline std::vector<fs::path> FilesUnder(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  for (const auto& item : fs::recursive_directory_iterator(folder)) {
    if (item.path().extension() == extension) files.push_back(item.path());
  }
  return files;
}

inline void SetAge(const fs::path& file, std::chrono::seconds age) {
  fs::last_write_time(file, fs::file_time_type::clock::now() - age);
}

inline std::ptrdiff_t OpenDescriptors() {
  return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

/// False if the condition has not come true within a minute.
inline bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (; !condition(); std::this_thread::sleep_for(2ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

/// A number that forked children share with their parent.
class Counter {
 public:
  Counter() = default;
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;
  ~Counter() { munmap(value_, sizeof *value_); }

  int Add() { return ++*value_; }
  int value() const { return *value_; }
  bool Reaches(int count) const {
    return Eventually([&] { return value() >= count; });
  }

 private:
  std::atomic<int>* value_ =
      new (mmap(nullptr, sizeof *value_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          std::atomic<int>;
};

/// Runs `body`, expectations and all, in a forked process, which is killed if it outlives this.
class Child {
 public:
  explicit Child(const std::function<void()>& body) {
    std::fflush(nullptr);
    pid_ = fork();
    if (pid_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { Kill(); }

  void Signal(int number) const {
    if (pid_ > 0) kill(pid_, number);
  }

  bool Succeeds() {
    int status = -1;
    if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status, 0);
    return status == 0;
  }

  void Kill() {
    Signal(SIGKILL);
    Succeeds();
  }

 private:
  pid_t pid_;
};

inline void ExpectInChild(const std::function<void()>& body) {
  EXPECT_TRUE(Child(body).Succeeds());
}

class StoreTest : public testing::Test {
 protected:
  void TearDown() override { faults.Clear(); }

  std::shared_ptr<Store> Open() const { return Store::For(settings); }

  fs::path EntryOf(const Digest& key) const {
    return folder / "store-v1" / key.Hex().substr(0, 2) / (key.Hex() + ".entry");
  }

  template <typename... Pieces>
  void ExpectOneWarning(const Pieces&... pieces) const {
    EXPECT_THAT(log.Messages(), ElementsAre(AllOf(testing::_, HasSubstr(pieces)...)));
  }

  /// The caller gets its blob, twice over, whatever the state of the cache.
  void ExpectWorkGoesOn() const {
    for (const int number : {101, 102}) {
      EXPECT_EQ(GetOrMake(*Open(), Key(number), [] { return "made"; }), "made");
    }
  }

  TemporaryDirectory scratch;
  fs::path folder = scratch.path() / "cache";
  Settings settings{.cache_dir = folder};
  CapturedLog log;
};

}  // namespace kiln::test

#pragma once

// The cache as its users meet it: through whole processes, on the host device.

#include "common/sandbox.hpp"
#include "support/text.hpp"

#include <array>
#include <map>
#include <memory>

namespace kiln::test {

using Environment = std::map<std::string, std::string>;

/// A running cache_client.
class Job {
 public:
  Job(const std::vector<std::string>& command, const std::vector<std::string>& environment)
      : process_(command,
                 {.descriptors = {-1, output_.get(), log_.get()}, .environment = environment}) {}

  pid_t pid() const { return process_.pid(); }

  /// Such as "7 compiled" or "7 disk".
  std::string Result() {
    const int status = process_.Wait();
    return ReadMemoryFile(output_) + (status == 0 ? "" : " " + DescribeExit(status));
  }

  std::vector<std::string> Log() const {
    std::vector<std::string> lines;
    const std::string text = ReadMemoryFile(log_);
    for (const auto line : Split(text, '\n')) {
      if (!line.empty()) lines.emplace_back(line);
    }
    return lines;
  }

 private:
  FileDescriptor output_ = MakeMemoryFile("output");
  FileDescriptor log_ = MakeMemoryFile("log");
  Subprocess process_;
};

class JobTest : public testing::Test {
 protected:
  std::unique_ptr<Job> Start(const std::string& params = "", Environment changes = {},
                             const std::string& kernel = "value") const {
    changes.insert(environment.begin(), environment.end());
    std::vector<std::string> entries;
    for (const auto& [name, value] : changes) entries.push_back(Join(std::array{name, value}, "="));
    return std::make_unique<Job>(std::vector<std::string>{client, program, kernel, params},
                                 entries);
  }

  std::string Run(const std::string& params = "", const Environment& changes = {}) const {
    return Start(params, changes)->Result();
  }

  std::vector<fs::path> CacheFiles() const {
    std::vector<fs::path> files;
    for (const auto& file : fs::recursive_directory_iterator(sandbox / "cache")) {
      if (file.path().extension() == ".entry") files.push_back(file);
    }
    return files;
  }

  Sandbox sandbox;
  std::string client = KILN_CLIENT;
  std::string program = sandbox.Write("src/value.cpp", R"(
    #ifndef VALUE
    #define VALUE 7
    #endif
    extern "C" __global__ void value(int* out) { *out = VALUE; }
    template <int N> __global__ void constant(int* out) { *out = N; }
  )");
  Environment environment{{"KILN_BACKEND", "host"},
                          {"KILN_CACHE_DIR", sandbox / "cache"},
                          {"KILN_PACKS", ""},
                          {"KILN_REMOTE_CACHE", ""},
                          {"KILN_LOG", "warning"}};
};

}  // namespace kiln::test

#include "compiler/workers/worker_program.hpp"

#include "support/fail.hpp"
#include "support/shared_library.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

#include <atomic>

namespace kiln {
namespace {

constinit std::atomic<const char*> suggested_folder{nullptr};

/// The folder of the shared library or program that holds this code.
fs::path OwnFolder() {
  // The kernel's list has the full path even if the loader was given a relative one.
  const std::string maps = ReadFile("/proc/self/maps", std::size_t{1} << 28);
  const auto address = reinterpret_cast<std::uintptr_t>(&OwnFolder);
  for (const std::string_view line : Split(maps, '\n')) {
    char* end = nullptr;
    const auto first = std::strtoull(std::to_address(line.begin()), &end, 16);
    if (line.empty() || address < first || address >= std::strtoull(end + 1, nullptr, 16)) continue;
    return fs::path(line.substr(std::min(line.find('/'), line.size()))).parent_path();
  }
  return {};
}

std::vector<fs::path> InstallationFolders() {
  const fs::path own = OwnFolder();
  std::vector<fs::path> folders{own / KILN_LIB_TO_WORKERS, own};
  if (std::string_view(KILN_BIN_TO_WORKERS) != KILN_LIB_TO_WORKERS) {
    folders.push_back(own / KILN_BIN_TO_WORKERS);
  }
  if (const char* suggested = suggested_folder.load()) folders.emplace_back(suggested);
  if (const auto tool = FindProgram("kiln")) {
    folders.push_back(fs::canonical(*tool).parent_path() / KILN_BIN_TO_WORKERS);
  }
  for (auto& folder : folders) folder = folder.lexically_normal();
  return folders;
}

}  // namespace

bool detail::SuggestWorkerDir(const char* folder) {
  suggested_folder = folder;
  return true;
}

fs::path LocateWorker(const std::string& name, const Settings& settings) {
  const LibrarySearch search{
      {name}, settings.worker_dir ? std::vector{*settings.worker_dir} : InstallationFolders()};
  if (auto found = search.Find()) return *found;
  Fail(Status::Unavailable, "no worker program: kiln {}. Set KILN_WORKER_DIR{}", search.Describe(),
       name == kCompileWorkerName ? ", or set KILN_COMPILE_JOBS=0 to compile in this process" : "");
}

}  // namespace kiln

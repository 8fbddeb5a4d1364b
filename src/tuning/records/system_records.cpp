#include "tuning/records/system_records.hpp"

#include "store/posix.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

#include <mutex>

namespace kiln {
namespace {

struct SystemRecords {
  std::mutex mutex;
  std::map<fs::path, RecordSet> by_path;
};

void MergeOrWarn(RecordSet& records, const fs::path& path) {
  try {
    if (fs::is_directory(path)) {
      for (const fs::path& file : ListFolder(path)) {
        if (file.extension() == ".jsonl" && !fs::is_directory(file)) MergeOrWarn(records, file);
      }
    } else if (const auto bad_lines = records.MergeFile(path); !bad_lines.empty()) {
      Log(LogLevel::Warning, "passing over {} bad tuning record(s), the first at {}",
          bad_lines.size(), bad_lines.front());
    }
  } catch (const std::exception& error) {
    Log(LogLevel::Warning, "passing over system tuning records: {}", error.what());
  }
}

}  // namespace

std::vector<TuningRecord> FindSystemRecords(const fs::path& path, const RecordKey& key) {
  auto& system = PerProcess<SystemRecords>();
  const std::scoped_lock lock(system.mutex);
  const auto [records, is_new] = system.by_path.try_emplace(path);
  if (is_new) MergeOrWarn(records->second, path);
  return records->second.Family(key);
}

}  // namespace kiln

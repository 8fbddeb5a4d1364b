#pragma once

#include "tuning/records/record.hpp"

#include <filesystem>
#include <vector>

namespace kiln {

/// The key's family in a read-only file of records, or a folder of `*.jsonl`. A process reads each
/// path once. Thread-safe; a fault or a bad line costs a warning.
std::vector<TuningRecord> FindSystemRecords(const std::filesystem::path& path,
                                            const RecordKey& key);

}  // namespace kiln

#pragma once

#include "support/files.hpp"

#include <kiln/settings.hpp>

#include <string>

namespace kiln {

inline constexpr const char* kCompileWorkerName = "kiln-compile-worker";
inline constexpr const char* kLowerWorkerName = "kiln-lower-worker";

/// Finds one of kiln's worker programs. Throws Unavailable, saying where it looked.
fs::path LocateWorker(const std::string& name, const Settings& settings);

}  // namespace kiln

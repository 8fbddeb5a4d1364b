#pragma once

// MIOpen's wrappers around rocMLIR, on the same option strings. docs/miir.md is their manual.
//
// Any thread may call them. Only MiirGenBin compiles or starts a worker. All but the first throw
// Error for options that are invalid or not applicable.

#include <kiln/export.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace kiln {

/// The log says why not, at the info level.
KILN_EXPORT bool MiirIsConfigApplicable(const std::string& params);

/// The group size, and the total of work-items.
KILN_EXPORT void MiirGenLaunchParams(const std::string& params, std::size_t& local_size,
                                     std::size_t& global_size);

/// Replaces the contents of `buffer` with the code object, unless it throws.
KILN_EXPORT void MiirGenBin(const std::string& params, std::vector<char>& buffer);

/// Ask with --kernel_id 0. As upstream, any other id answers 1.
KILN_EXPORT int MiirGetKernelCount(const std::string& params);

/// In bytes. Unless it is zero, every kernel takes the workspace as a fourth pointer.
KILN_EXPORT int MiirGetWorkspaceSize(const std::string& params);

}  // namespace kiln

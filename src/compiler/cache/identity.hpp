#pragma once

#include "compiler/toolchain.hpp"
#include "store/store.hpp"

namespace kiln {

/// Asks the compiler only if neither this process nor the store remembers its answer. Thread-safe.
CompilerIdentity IdentifyCompiler(const Toolchain& toolchain, const Store& store,
                                  const Settings& settings);

/// For a store that may not have been asked, or may have lost the answer.
void RememberCompiler(const Toolchain& toolchain, const CompilerIdentity& identity,
                      const Store& store);

}  // namespace kiln

#pragma once

// It replaces malloc, as a sanitiser also would. So only one file of a program can include it.

#include <cstddef>

namespace kiln::bench {

inline constinit thread_local long malloc_count = 0;

}  // namespace kiln::bench

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// misc-definitions-in-headers)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" __attribute__((visibility("default"))) void* malloc(std::size_t size) noexcept {
  ++kiln::bench::malloc_count;
  return __libc_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// misc-definitions-in-headers)

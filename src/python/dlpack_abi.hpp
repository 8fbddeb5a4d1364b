#pragma once

// The layouts that DLPack 1.0 and 1.3 added, which Debian's header predates. Each ends at the last
// member that is read here.

#include <dlpack/dlpack.h>

#include <cstdint>

namespace kiln::python::dlpack {

constexpr std::uint32_t kMajorVersion = 1;
constexpr int kBoolCode = 6;
constexpr std::uint64_t kReadOnlyFlag = 1;
constexpr std::uint64_t kCopiedFlag = 2;

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

/// In a capsule called "dltensor_versioned".
struct VersionedTensor {
  Version version;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  DLTensor tensor;
};

/// In a capsule called "dlpack_exchange_api". A function that fails has set a Python exception.
struct ExchangeApi {
  Version version;
  const void* earlier_version;
  const void* owning_functions[3];
  int (*view)(void* array, DLTensor* tensor);  ///< May be null.
  int (*current_stream)(DLDeviceType type, std::int32_t device, void** stream);
};

}  // namespace kiln::python::dlpack

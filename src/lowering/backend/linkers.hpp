#pragma once

#include "support/shared_library.hpp"

#include <string>

namespace kiln::lowering {

/// From an AMD or host object file to one that can be loaded, with LLD.
std::string LinkSharedObject(const std::string& object);

/// NVIDIA's assembler, as a library.
class NvJitLink {
 public:
  explicit NvJitLink(const fs::path& path);

  std::string Version() const;
  std::string MakeCubin(const std::string& ptx, const std::string& processor) const;

 private:
  struct Link;

  SharedLibrary library_;
  int (*version_)(unsigned*, unsigned*){};
  int (*create_)(Link**, std::uint32_t, const char* const*){};
  int (*destroy_)(Link**){};
  int (*add_data_)(Link*, int, const void*, std::size_t, const char*){};
  int (*complete_)(Link*){};
  int (*cubin_size_)(Link*, std::size_t*){};
  int (*cubin_)(Link*, char*){};
  int (*log_size_)(Link*, std::size_t*){};
  int (*log_)(Link*, char*){};
};

}  // namespace kiln::lowering

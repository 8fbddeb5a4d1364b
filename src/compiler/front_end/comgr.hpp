#pragma once

#include "compiler/front_end/front_end.hpp"
#include "support/shared_library.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace kiln {

/// AMD's code object manager, which hipRTC is built on. It also assembles, which hipRTC does not.
class Comgr {
 public:
  explicit Comgr(const fs::path& path);

  /// Such as "gfx90a".
  std::vector<std::string> Processors() const;

  /// The output has no code if assembling or linking failed.
  FrontEndOutput Assemble(std::string_view source, const std::string& name,
                          const std::string& target_id,
                          const std::vector<std::string>& flags) const;

 private:
  struct Object {
    std::uint64_t handle = 0;
  };
  class Owned;

  bool Run(int action, const std::string& target_id, const std::vector<std::string>& flags,
           Object input, Object output) const;
  std::string Extract(Object set, int kind) const;

  SharedLibrary library_;
  void (*get_version_)(std::size_t*, std::size_t*){};
  int (*get_isa_count_)(std::size_t*){};
  int (*get_isa_name_)(std::size_t, const char**){};
  int (*create_data_)(int, Object*){};
  int (*release_data_)(Object){};
  int (*set_data_)(Object, std::size_t, const char*){};
  int (*set_data_name_)(Object, const char*){};
  int (*get_data_)(Object, std::size_t*, char*){};
  int (*create_data_set_)(Object*){};
  int (*destroy_data_set_)(Object){};
  int (*data_set_add_)(Object, Object){};
  int (*action_data_get_data_)(Object, int, std::size_t, Object*){};
  int (*create_action_info_)(Object*){};
  int (*destroy_action_info_)(Object){};
  int (*action_info_set_isa_name_)(Object, const char*){};
  int (*action_info_set_option_list_)(Object, const char**, std::size_t){};
  int (*action_info_set_logging_)(Object, bool){};
  int (*do_action_)(int, Object, Object, Object){};
};

}  // namespace kiln

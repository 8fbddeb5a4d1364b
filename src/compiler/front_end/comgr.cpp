#include "compiler/front_end/comgr.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

constexpr std::string_view kIsaPrefix = "amdgcn-amd-amdhsa--";
constexpr const char* kStubName = "kiln_stub.s";
constexpr int kSourceKind = 1;
constexpr int kLogKind = 5;
constexpr int kExecutableKind = 8;

void Check(int status) {
  if (status != 0) Fail(Status::CompileFailed, "a call to comgr failed with status {}", status);
}

/// comgr assembles a copy in a folder of its own, and warns of a flag that it adds itself.
std::string TidyLog(const std::string& log, const std::string& name) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(log, '\n')) {
    if (line.find("'-nogpulib'") != std::string_view::npos) continue;
    const auto stub = line.find(kStubName);
    lines.push_back(stub == std::string_view::npos
                        ? std::string(line)
                        : ReplaceAll(std::string(line.substr(stub)), kStubName, name));
  }
  return Join(lines, "\n");
}

}  // namespace

class Comgr::Owned : public Object {
 public:
  explicit Owned(int (*release)(Object)) : release_(release) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle != 0) release_({handle});
  }

 private:
  int (*release_)(Object);
};

Comgr::Comgr(const fs::path& path) : library_(path) {
  library_.Bind(get_version_, "amd_comgr_get_version");
  library_.Bind(get_isa_count_, "amd_comgr_get_isa_count");
  library_.Bind(get_isa_name_, "amd_comgr_get_isa_name");
  library_.Bind(create_data_, "amd_comgr_create_data");
  library_.Bind(release_data_, "amd_comgr_release_data");
  library_.Bind(set_data_, "amd_comgr_set_data");
  library_.Bind(set_data_name_, "amd_comgr_set_data_name");
  library_.Bind(get_data_, "amd_comgr_get_data");
  library_.Bind(create_data_set_, "amd_comgr_create_data_set");
  library_.Bind(destroy_data_set_, "amd_comgr_destroy_data_set");
  library_.Bind(data_set_add_, "amd_comgr_data_set_add");
  library_.Bind(action_data_get_data_, "amd_comgr_action_data_get_data");
  library_.Bind(create_action_info_, "amd_comgr_create_action_info");
  library_.Bind(destroy_action_info_, "amd_comgr_destroy_action_info");
  library_.Bind(action_info_set_isa_name_, "amd_comgr_action_info_set_isa_name");
  library_.Bind(action_info_set_option_list_, "amd_comgr_action_info_set_option_list");
  library_.Bind(action_info_set_logging_, "amd_comgr_action_info_set_logging");
  library_.Bind(do_action_, "amd_comgr_do_action");
}

std::vector<std::string> Comgr::Processors() const {
  std::size_t count = 0;
  Check(get_isa_count_(&count));
  std::vector<std::string> processors;
  for (std::size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    Check(get_isa_name_(i, &name));
    processors.push_back(ReplaceAll(name, kIsaPrefix, ""));
  }
  return processors;
}

bool Comgr::Run(int action, const std::string& target_id, const std::vector<std::string>& flags,
                Object input, Object output) const {
  std::vector<const char*> options;
  options.reserve(flags.size());
  for (const auto& flag : flags) options.push_back(flag.c_str());
  Owned info(destroy_action_info_);
  Check(create_action_info_(&info));
  Check(action_info_set_isa_name_(info, (std::string(kIsaPrefix) + target_id).c_str()));
  Check(action_info_set_option_list_(info, options.data(), options.size()));
  Check(action_info_set_logging_(info, true));
  return do_action_(action, info, input, output) == 0;
}

std::string Comgr::Extract(Object set, int kind) const {
  Owned data(release_data_);
  if (action_data_get_data_(set, kind, 0, &data) != 0) return {};
  std::size_t size = 0;
  if (get_data_(data, &size, nullptr) != 0) return {};
  std::string bytes(size, '\0');
  Check(get_data_(data, &size, bytes.data()));
  return bytes;
}

FrontEndOutput Comgr::Assemble(std::string_view source, const std::string& name,
                               const std::string& target_id,
                               const std::vector<std::string>& flags) const {
  // Version 3, in ROCm 6.4, renumbered the actions.
  std::size_t major = 0;
  std::size_t minor = 0;
  get_version_(&major, &minor);
  const int assemble = major >= 3 ? 8 : 10;
  const int link = major >= 3 ? 7 : 9;

  Owned text(release_data_);
  Check(create_data_(kSourceKind, &text));
  Check(set_data_(text, source.size(), std::to_address(source.begin())));
  Check(set_data_name_(text, kStubName));
  Owned sources(destroy_data_set_);
  Owned objects(destroy_data_set_);
  Owned linked(destroy_data_set_);
  for (Owned* set : {&sources, &objects, &linked}) Check(create_data_set_(set));
  Check(data_set_add_(sources, text));

  const bool succeeded = Run(assemble, target_id, flags, sources, objects) &&
                         Run(link, target_id, {}, objects, linked);
  return {.code = succeeded ? Extract(linked, kExecutableKind) : "",
          .log = TidyLog(Extract(objects, kLogKind) + Extract(linked, kLogKind), name)};
}

}  // namespace kiln

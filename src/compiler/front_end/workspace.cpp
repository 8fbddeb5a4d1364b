#include "compiler/front_end/workspace.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr std::string_view kMemoryFolder = "sources";
constexpr std::string_view kBuiltinFolder = "kiln";

std::vector<std::string> BuiltinFolders(Backend backend) {
  if (backend == Backend::Host) return {"host", "common"};
  return {std::string(ToString(backend)), "gpu", "common"};
}

/// The compilers' own headers use names such as T and N, so a user's macro comes after them, unless
/// it is of the kind that configures them.
bool BelongsInStub(std::string_view flag) {
  const std::initializer_list<std::string_view> reserved{"_", "HIP", "CUDA", "KILN", "NDEBUG"};
  return (flag.starts_with("-D") || flag.starts_with("-U")) &&
         std::ranges::none_of(reserved,
                              [&](auto prefix) { return flag.substr(2).starts_with(prefix); });
}

std::string MacroDirectives(const std::vector<std::string>& flags) {
  std::string text;
  for (const std::string& flag : flags) {
    if (!BelongsInStub(flag)) continue;
    const std::string macro = ReplaceAll(flag.substr(2), "\n", " ");
    const auto equals = macro.find('=');
    text += fmt::format("#undef {}\n", macro.substr(0, macro.find_first_of("=(")));
    if (flag[1] == 'U') continue;
    // The empty line is for a value that ends in a backslash.
    text += fmt::format("#define {} {}\n\n", macro.substr(0, equals),
                        equals == std::string::npos ? "1" : macro.substr(equals + 1));
  }
  return text;
}

}  // namespace

Workspace::Workspace(const Toolchain& toolchain, const CompileJob& job)
    : job_(job), roots_{job.input, job.sources, toolchain.include_dir} {
  fs::create_directory(Scratch(kMemoryFolder));
  for (const auto& [name, text] : job.sources) WriteFile(PathOf({Location::Memory, name}), text);

  search_order_.push_back({{Location::Memory}, false});
  for (int root = 0; const Folder& folder : job.input.folders) {
    if (!folder.flag.empty()) search_order_.push_back({{root}, folder.flag == "-isystem"});
    ++root;
  }
  if (job.input.language() == Language::Assembly) {
    // An assembler does not look beside the file that it is reading.
    search_order_.insert(search_order_.begin(), {{Location::Beside}, false});
    return;
  }
  for (const auto& folder : BuiltinFolders(toolchain.backend)) {
    search_order_.push_back({{Location::Builtin, folder}, true});
    for (const auto& header : kBuiltinHeaders) {
      if (!std::string_view(header.name).starts_with(folder + "/")) continue;
      WriteFile(PathOf({Location::Builtin, header.name}), header.Bytes());
    }
  }
  if (!toolchain.include_dir.empty()) {
    search_order_.push_back({{Location::Toolkit}, true});
    search_order_.push_back({{Location::Toolkit, "cccl"}, true});
  }
}

fs::path Workspace::PathOf(const Location& location) const {
  const Location file = job_.input.Resolve(location);
  if (file.root == Location::Memory) return Scratch(kMemoryFolder) / file.path;
  if (file.root == Location::Builtin) return Scratch(kBuiltinFolder) / file.path;
  return roots_.PathOf(file);
}

std::vector<Location> Workspace::TopLevelFiles() const {
  std::vector<Location> files;
  const auto builtin = std::ranges::find(search_order_, Location::Builtin,
                                         [](const auto& folder) { return folder.location.root; });
  if (builtin != search_order_.end()) {
    files.push_back({Location::Builtin, builtin->location.path + "/kiln/prelude.h"});
  }
  files.insert(files.end(), job_.input.forced_includes.begin(), job_.input.forced_includes.end());
  files.push_back(job_.input.program);
  return files;
}

std::string Workspace::Stub() const {
  std::string stub;
  for (const Location& file : TopLevelFiles()) {
    const std::string path = file.root == Location::Searched ? file.path : PathOf(file).string();
    if (path.find_first_of("\"\n") != std::string::npos) {
      Fail(Status::InvalidArgument, "#include cannot name a path with a quote or line break: {}",
           TidyLog(path));
    }
    stub += fmt::format("#include \"{}\"\n", path);
    if (file.root == Location::Builtin) stub += MacroDirectives(job_.input.flags);
  }
  return stub;
}

std::vector<std::string> Workspace::CompilerFlags() const {
  std::vector<std::string> flags = job_.input.flags;
  std::erase_if(flags, BelongsInStub);
  if (std::ranges::none_of(flags, [](const auto& flag) { return flag.starts_with("-std="); })) {
    flags.insert(flags.begin(), "-std=c++17");
  }
  return flags;
}

std::vector<std::string> Workspace::IncludeFlags(std::string_view system_flag) const {
  std::vector<std::string> flags;
  for (const auto& [location, is_system] : search_order_) {
    fs::path folder = PathOf(location);
    if (!folder.has_filename()) folder = folder.parent_path();
    flags.push_back(fmt::format("{}{}", is_system ? system_flag : "-I", folder.string()));
  }
  return flags;
}

std::string Workspace::TidyLog(std::string log) const {
  log = ReplaceAll(std::move(log), PathOf({Location::Memory}).string(), "");
  log = ReplaceAll(std::move(log), Scratch("").string(), "");
  std::erase(log, '\0');
  return std::string(Trim(log));
}

void Workspace::FailCompile(const std::string& log) const {
  Fail(Status::CompileFailed, "{} does not compile for {}:\n{}", job_.input.DisplayName(),
       job_.target.id, TidyLog(log));
}

}  // namespace kiln

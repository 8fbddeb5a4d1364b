#include "compiler/front_end/front_end.hpp"

#include "compiler/front_end/dependencies.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

#include <mutex>

namespace kiln {
namespace {

FrontEnd& FrontEndFor(const Toolchain& toolchain) {
  struct Opened {
    std::mutex mutex;
    std::map<std::tuple<Backend, std::string, std::int64_t>, std::unique_ptr<FrontEnd>> front_ends;
  };
  auto& opened = PerProcess<Opened>();
  const std::scoped_lock lock(opened.mutex);
  const std::string& path = toolchain.compiler.path;
  auto& front_end = opened.front_ends[{toolchain.backend, path, toolchain.compiler.modified_ns}];
  if (!front_end) {
    front_end = toolchain.backend == Backend::Hip    ? OpenHiprtc(path)
                : toolchain.backend == Backend::Cuda ? OpenNvrtc(path)
                                                     : OpenHostCompiler(path);
  }
  return *front_end;
}

}  // namespace

CompileResult CompileHere(const Toolchain& toolchain, const CompileJob& job) {
  FrontEnd& front_end = FrontEndFor(toolchain);
  const auto started = StartOfCompile();
  const Workspace workspace(toolchain, job);
  FrontEndOutput output = front_end.Compile(workspace);
  Dependencies dependencies = TraceDependencies(workspace, output.files_read, started);
  return {std::move(output.code), workspace.TidyLog(output.log), std::move(output.lowered_names),
          std::move(dependencies.probes), std::move(dependencies.why_incomplete)};
}

CompilerIdentity IdentifyHere(const Toolchain& toolchain) {
  return FrontEndFor(toolchain).Identify();
}

std::optional<std::vector<fs::path>> ReadDependencyFile(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  const std::string text = ReplaceAll(ReadFile(path, kMaxSourceBytes), "\\\n", " ") + "\n";
  std::vector<fs::path> files;
  std::string word;
  for (std::size_t i = text.find(": ") + 1; i < text.size(); ++i) {
    const std::string_view pair = std::string_view(text).substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      word += text[++i];
    } else if (text[i] != ' ' && text[i] != '\n') {
      word += text[i];
    } else if (!word.empty()) {
      files.emplace_back(std::exchange(word, {}));
    }
  }
  return files;
}

}  // namespace kiln

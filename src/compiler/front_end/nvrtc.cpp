#include "compiler/front_end/dependencies.hpp"
#include "compiler/front_end/rtc.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <nlohmann/json.hpp>

namespace kiln {
namespace {

constexpr std::pair kFirstVersionWithTrace{12, 8};

/// NVRTC's form of the clang flags that HIP programs commonly carry.
std::vector<std::string> TranslateFlags(const std::vector<std::string>& flags) {
  std::vector<std::string> translated;
  for (const std::string& flag : flags) {
    const bool is_optimisation_level = flag.starts_with("-O") && flag.size() <= 3;
    if (flag == "-ffast-math" || flag == "-Ofast") {
      translated.emplace_back("--use_fast_math");
    } else if (flag == "-ffp-contract=off") {
      translated.emplace_back("--fmad=false");
    } else if (flag == "-g") {
      translated.emplace_back("-lineinfo");
    } else if (!flag.starts_with("-W") && !is_optimisation_level) {
      translated.push_back(flag);
    }
  }
  return translated;
}

// The time trace is the only place where NVRTC lists the headers that it read.
std::optional<std::vector<fs::path>> ReadTrace(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  auto trace = nlohmann::json::parse(ReadFile(path, kMaxBinaryBytes), nullptr, false);
  if (!trace.is_object()) return std::nullopt;
  std::vector<fs::path> files;
  for (auto& event : trace["traceEvents"]) {
    if (event["name"] == "Processing Header File") {
      files.emplace_back(event["args"].value("detail", ""));
    }
  }
  return files;
}

/// NVRTC takes a byte order mark for code, so it gets such files without theirs. Under its full
/// path, a text still finds the files beside it.
RtcLibrary::Headers WithoutByteOrderMarks(const Workspace& workspace) {
  RtcLibrary::Headers headers;
  for (const auto& [name, files] : ResolveIncludes(workspace)) {
    const std::string path = *files.begin();
    const std::string text = ReadFile(path, kMaxSourceBytes);
    if (files.size() > 1 || WithoutByteOrderMark(text) == text) continue;
    headers[name] = fmt::format("#include \"{}\"\n", path);
    headers[path] = WithoutByteOrderMark(text);
  }
  return headers;
}

class Nvrtc final : public FrontEnd {
 public:
  explicit Nvrtc(const fs::path& library) : rtc_(library, "nvrtc", "CUBIN") {
    // NVRTC opens this by name alone, which fails unless its folder is on the loader's path.
    const auto [major, minor] = rtc_.Version();
    const fs::path builtins =
        library.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    if (fs::exists(builtins)) builtins_.emplace(builtins);
  }

  FrontEndOutput Compile(const Workspace& workspace) override {
    const CompileJob& job = workspace.job();
    std::vector<std::string> flags{"--gpu-architecture=" + job.target.id, "-default-device"};
    if (rtc_.Version() >= kFirstVersionWithTrace) {
      flags.push_back("--fdevice-time-trace=" + workspace.Scratch("trace").string());
    }
    Append(flags, workspace.IncludeFlags("-I"));
    Append(flags, TranslateFlags(workspace.CompilerFlags()));

    FrontEndOutput output = rtc_.Compile(workspace.Stub(), flags, job.input.name_expressions);
    RtcLibrary::Headers headers;
    if (output.code.empty() && output.log.find("\xEF\xBB\xBF") != std::string::npos) {
      headers = WithoutByteOrderMarks(workspace);
      output = rtc_.Compile(workspace.Stub(), flags, job.input.name_expressions, headers);
    }
    if (output.code.empty()) workspace.FailCompile(output.log);
    // With texts in place of files, the trace no longer says which files were read.
    if (headers.empty()) output.files_read = ReadTrace(workspace.Scratch("trace.json"));
    return output;
  }

  CompilerIdentity Identify() override {
    CompilerIdentity identity = rtc_.Identify({"libnvrtc-builtins"});
    identity.version = fmt::format("NVRTC {}.{}", rtc_.Version().first, rtc_.Version().second);
    return identity;
  }

 private:
  RtcLibrary rtc_;
  std::optional<SharedLibrary> builtins_;
};

}  // namespace

std::unique_ptr<FrontEnd> OpenNvrtc(const fs::path& library) {
  return std::make_unique<Nvrtc>(library);
}

}  // namespace kiln

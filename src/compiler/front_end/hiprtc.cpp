#include "compiler/code_object/code_object.hpp"
#include "compiler/front_end/comgr.hpp"
#include "compiler/front_end/name_table.hpp"
#include "compiler/front_end/rtc.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <mutex>

namespace kiln {
namespace {

constexpr std::string_view kPartialGroupsFlag = "-fno-offload-uniform-block";
constexpr std::string_view kComgrName = "libamd_comgr.so";

std::vector<std::string> FeatureFlags(const JobTarget& target) {
  std::vector<std::string> flags;
  for (const std::string& feature : target.features) {
    const std::string name = feature.substr(1);
    if (name == "wavefrontsize64" || name == "cumode" || name == "tgsplit") {
      flags.push_back((feature[0] == '+' ? "-m" : "-mno-") + name);
    } else {
      Append(flags, {"-Xclang", "-target-feature", "-Xclang", feature});
    }
  }
  return flags;
}

// hipRTC opens comgr by name, which can find another release's: a sanitizer, for one, hides
// hipRTC's own search path from the loader. A copy that is loaded already settles it.
void PreloadComgrBeside(const fs::path& hiprtc) {
  const fs::path two = fs::canonical(hiprtc).replace_filename("libamd_comgr.so.2");
  const fs::path three = fs::path(two).replace_extension("3");
  if (!LoadedLibraries(kComgrName).empty() || fs::exists(two) == fs::exists(three)) return;
  const SharedLibrary stays_loaded(fs::exists(two) ? two : three);
}

class Hiprtc final : public FrontEnd {
 public:
  explicit Hiprtc(const fs::path& library) : rtc_(library, "hiprtc", "Code") {
    PreloadComgrBeside(library);
    rtc_.WarmUp();
    const auto loaded = LoadedLibraries(kComgrName);
    if (!loaded.empty()) comgr_.emplace(loaded.front().path);
  }

  FrontEndOutput Compile(const Workspace& workspace) override {
    const std::scoped_lock lock(mutex_);
    const CompileJob& job = workspace.job();
    RefuseUnknownProcessor(job.target.id);
    // Compilers get older versions right, and only some of the newer ones that they accept.
    const int newest = job.target.max_code_object_version;
    std::vector<std::string> flags = FeatureFlags(job.target);
    if (newest == 0 || default_version_ <= newest) {
      FrontEndOutput output = CompileWith(workspace, flags);
      const int version = VersionOf(output.code, job);
      if (newest == 0 || version <= newest) return output;
      default_version_ = version;
    }
    flags.push_back(fmt::format("-mcode-object-version={}", newest));
    return CompileWith(workspace, flags);
  }

  CompilerIdentity Identify() override {
    const std::scoped_lock lock(mutex_);
    CompilerIdentity identity = rtc_.Identify({"libamd_comgr", "libLLVM", "libclang"});
    // hiprtcVersion gives 9.0 for every release; the file's full name has the real one.
    const std::string file = fs::canonical(rtc_.path()).filename();
    const auto number = file.find(".so.");
    identity.version = "hipRTC " + (number == std::string::npos ? file : file.substr(number + 4));
    return identity;
  }

 private:
  static int VersionOf(const std::string& code, const CompileJob& job) {
    return ReadCodeObject(code, job.input.DisplayName()).target.code_object_version().value_or(0);
  }

  // hipRTC would crash.
  void RefuseUnknownProcessor(const std::string& target_id) const {
    const std::string_view processor = Split(target_id, ':').front();
    if (!comgr_ || std::ranges::count(comgr_->Processors(), processor) != 0) return;
    Fail(Status::CompileFailed,
         "the hipRTC in {} cannot compile for {}; set KILN_HIPRTC_LIBRARY to a newer one",
         rtc_.path().string(), processor);
  }

  FrontEndOutput CompileWith(const Workspace& workspace, const std::vector<std::string>& flags) {
    FrontEndOutput output = workspace.job().input.language() == Language::Assembly
                                ? Assemble(workspace, flags)
                                : CompileHip(workspace, flags);
    if (output.code.empty()) workspace.FailCompile(output.log);
    return output;
  }

  FrontEndOutput Assemble(const Workspace& workspace, std::vector<std::string> flags) const {
    if (!comgr_)
      Fail(Status::Unavailable, "{} has no comgr to assemble with", rtc_.path().string());
    const ProgramInput& input = workspace.job().input;
    Append(flags, workspace.IncludeFlags("-I"));
    Append(flags, input.flags);
    // comgr refuses an empty text without saying why.
    return comgr_->Assemble(std::string(WithoutByteOrderMark(input.text)) + '\n',
                            input.DisplayName(), workspace.job().target.id, flags);
  }

  FrontEndOutput CompileHip(const Workspace& workspace, std::vector<std::string> flags) {
    const CompileJob& job = workspace.job();
    const fs::path dependency_file = workspace.Scratch("dependencies.d");
    Append(flags, {"--gpu-architecture=" + job.target.id, "-MD", "-MF", dependency_file});
    Append(flags, workspace.IncludeFlags("-isystem"));
    if (knows_partial_groups_flag_) flags.emplace_back(kPartialGroupsFlag);
    Append(flags, workspace.CompilerFlags());

    const auto& expressions = job.input.name_expressions;
    const std::string source = workspace.Stub() + NameTableSource(expressions);
    FrontEndOutput output = rtc_.Compile(source, flags, {});
    // Releases before 6.1 lack the flag, and their runtimes take partial groups without it.
    if (output.code.empty() && output.log.find(kPartialGroupsFlag) != std::string::npos &&
        output.log.find("unknown argument") != std::string::npos) {
      knows_partial_groups_flag_ = false;
      std::erase(flags, kPartialGroupsFlag);
      output = rtc_.Compile(source, flags, {});
    }
    if (!output.code.empty()) output.lowered_names = ReadNameTable(output.code, expressions);
    output.files_read = ReadDependencyFile(dependency_file);
    return output;
  }

  std::mutex mutex_;
  RtcLibrary rtc_;
  std::optional<Comgr> comgr_;
  bool knows_partial_groups_flag_ = true;
  int default_version_ = 0;  // Zero until a compile has shown it to be too new.
};

}  // namespace

std::unique_ptr<FrontEnd> OpenHiprtc(const fs::path& library) {
  return std::make_unique<Hiprtc>(library);
}

}  // namespace kiln

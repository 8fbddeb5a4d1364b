#include "compiler/front_end/front_end.hpp"
#include "compiler/front_end/host_source.hpp"
#include "support/digest.hpp"
#include "support/fail.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

// Clang keeps values in AVX-512's upper registers across the lookup of __shared__ memory, and the C
// library overwrites them.
constexpr std::string_view kHighestSourceLevel = "x86-64-v3";

class HostCompiler final : public FrontEnd {
 public:
  explicit HostCompiler(fs::path program)
      : program_(std::move(program)), version_(Ask("--version")) {}

  FrontEndOutput Compile(const Workspace& workspace) override {
    const CompileJob& job = workspace.job();
    const auto& expressions = job.input.name_expressions;
    const fs::path stub = workspace.Scratch("kiln_stub.cpp");
    const fs::path preprocessed = workspace.Scratch("kiln_stub.ii");
    const fs::path dependency_file = workspace.Scratch("dependencies.d");
    const fs::path library = workspace.Scratch("program.so");
    FrontEndOutput output;

    // Name expressions may use macros, so their rows go through the preprocessor.
    std::string stub_text = SignatureTableHeader(job.target.cpu_level) + workspace.Stub();
    std::size_t rows = 0;
    for (const auto& expression : expressions) stub_text += SignatureTableRow(rows++, expression);
    WriteFile(stub, stub_text);
    std::vector<std::string> arguments = workspace.IncludeFlags("-isystem");
    Append(arguments, {"-E", stub, "-o", preprocessed, "-MD", "-MF", dependency_file});
    output.log = Run(workspace, arguments);

    HostSource source = RewriteForHost(ReadFile(preprocessed, kMaxBinaryBytes));
    for (const auto& kernel : source.kernels) source.text += SignatureTableRow(rows++, kernel);
    WriteFile(preprocessed, source.text);
    output.log += Run(workspace, {preprocessed, "-shared", "-Wl,--no-undefined", "-o", library});

    output.code = ReadFile(library, kMaxBinaryBytes);
    output.files_read = ReadDependencyFile(dependency_file);
    return output;
  }

  CompilerIdentity Identify() override {
    CompilerIdentity identity{.version = version_, .files = {FileStamp::Of(program_)}};
    // With GCC, the program that was named only starts the real compiler.
    const fs::path compiler_proper = Ask("-print-prog-name=cc1plus");
    if (compiler_proper.is_absolute()) identity.files.push_back(FileStamp::Of(compiler_proper));

    KeyBuilder fingerprint;
    fingerprint.Add("version", identity.version).Add("machine", Ask("-dumpmachine"));
    for (const auto& file : identity.files) {
      fingerprint.Add("file", Digest::Of(ReadFile(file.path, kMaxBinaryBytes)).Hex());
    }
    identity.fingerprint = fingerprint.Finish().Hex();
    return identity;
  }

 private:
  /// The first line of the answer; later ones hold the installation's path.
  std::string Ask(const std::string& question) const {
    const ProgramResult result = RunProgram({program_, question}, {"LC_ALL=C"});
    return result.output.substr(0, result.output.find('\n'));
  }

  std::string Run(const Workspace& workspace, const std::vector<std::string>& arguments) const {
    const CompileJob& job = workspace.job();
    // Kernels pun types freely, since GPU compilers let them.
    std::vector<std::string> command{
        program_,
        "-O2",
        "-march=" + std::min(job.target.cpu_level, std::string(kHighestSourceLevel)),
        "-fPIC",
        "-fvisibility=hidden",
        "-fno-strict-aliasing",
        "-fno-math-errno",
        "-fstack-clash-protection"};
    Append(command, workspace.CompilerFlags());
    Append(command, {"-Wno-attributes", "-Wno-unknown-pragmas"});
    // Both steps get all the flags, and clang warns of those that a step has no use for.
    if (version_.find("clang") != std::string::npos) command.emplace_back("-Qunused-arguments");
    Append(command, arguments);
    const ProgramResult result =
        RunProgram(command, {"LC_ALL=C", "TMPDIR=" + workspace.Scratch("").string()});
    if (result.status != 0) {
      workspace.FailCompile(
          fmt::format("{}{} {}", result.errors, program_.string(), DescribeExit(result.status)));
    }
    return result.errors;
  }

  fs::path program_;
  std::string version_;
};

}  // namespace

std::unique_ptr<FrontEnd> OpenHostCompiler(const fs::path& program) {
  return std::make_unique<HostCompiler>(program);
}

}  // namespace kiln

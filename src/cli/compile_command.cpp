#include "compile_command.hpp"

#include "compiler/compiler.hpp"
#include "device/platforms.hpp"
#include "info_command.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::cli {

Target WithVersionOption(const Target& target, std::optional<int> code_object_version) {
  const bool applies = code_object_version && target.backend() == Backend::Hip;
  return applies ? target.WithCodeObjectVersion(*code_object_version) : target;
}

void RefuseToOverwrite(const fs::path& input, const fs::path& output) {
  if (std::error_code ignored; fs::equivalent(input, output, ignored)) {
    Fail(Status::InvalidArgument, "the output {} is also an input", output.string());
  }
}

Report CompileFile(const CompileOptions& options, const Settings& settings) {
  RefuseToOverwrite(options.file, options.output);
  const auto sources = std::make_shared<const SourceMap>();
  const CompileRequest request{
      ResolveProgram(options.file, options.flags, options.name_expressions, *sources), sources,
      WithVersionOption(options.target ? Target::Parse(*options.target, MachineContext())
                                       : OpenDevice(nullptr, settings.backend).target(),
                        options.code_object_version)};
  const BuildResult built = Compiler(settings).Build(request);
  const Binary& binary = *built.binary;
  ReplaceFile(options.output, binary.code);

  std::vector<std::string> kernels;
  std::ranges::transform(binary.info.kernels, std::back_inserter(kernels), SourceName);
  const std::string target = binary.info.target.Id();
  return {fmt::format("{}{}{}: {} bytes for {}, with {}\n", binary.log,
                      binary.log.empty() ? "" : "\n", options.output.string(), binary.code.size(),
                      target, kernels.empty() ? "no kernels" : Join(kernels, ", ")),
          {{"output", options.output.string()},
           {"bytes", binary.code.size()},
           {"target", target},
           {"kernels", kernels},
           {"compiled", built.origin == Origin::Compiled},
           {"log", binary.log}}};
}

}  // namespace kiln::cli

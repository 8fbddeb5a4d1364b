// The worker that lowers planned kernels. Only this program links MLIR, LLVM and LLD.

#include "compiler/front_end/nvjitlink.hpp"
#include "compiler/planned_program.hpp"
#include "compiler/workers/compile_service.hpp"
#include "compiler/workers/protocol.hpp"
#include "lowering/backend/code_generator.hpp"
#include "lowering/backend/lld.hpp"
#include "lowering/backend/to_llvm.hpp"
#include "lowering/kernel/attention/passes.hpp"
#include "lowering/kernel/kernel.hpp"
#include "support/digest.hpp"

#include <kiln/target.hpp>

#include <llvm/IR/LLVMContext.h>

namespace kiln::lowering {
namespace {

void Emit(const Kernel& kernel) {
  const KernelSpec& spec = kernel.spec;
  if (spec.Is<WarpSpecializedPipeline>()) return EmitWarpSpecialized(kernel);  // It waits later.
  const auto* attention = std::get_if<AttentionKernel>(&spec.body);
  if (attention != nullptr && attention->IsWgmma()) {  // So does this.
    return (attention->pass == AttentionPass::Forward ? attention::EmitWgmmaForward
                                                      : attention::EmitWgmmaBackward)(kernel);
  }
  kernel.machine.GridDependencyWait();
  if (attention != nullptr) {
    if (attention->pass == AttentionPass::Forward) return attention::EmitForward(kernel);
    if (attention->pass == AttentionPass::Merge) return attention::EmitMerge(kernel);
    return attention::EmitBackward(kernel);
  }
  if (spec.Is<DirectPipeline>()) return EmitDirect(kernel);
  if (spec.Is<SplitKReduction>()) return EmitSplitKReduction(kernel);
  if (spec.Is<InterleavedPipeline>()) return EmitInterleaved(kernel);
  if (spec.Is<Repacking>()) return EmitRepack(kernel);
  const bool is_for_host = spec.As<TiledPipeline>().instruction.family == Family::Vector;
  (is_for_host ? EmitHostTile : EmitGpuTile)(kernel);
}

mlir::OwningOpRef<mlir::ModuleOp> Build(const KernelSpec& spec, Backend backend,
                                        const std::string& cpu_level) {
  static const auto context = MakeContext();
  const auto* attention = std::get_if<AttentionKernel>(&spec.body);
  Ir ir(*context, backend == Backend::Cuda || (backend == Backend::Hip && attention != nullptr &&
                                               attention->has_bf16_rounding));
  mlir::OwningOpRef module(mlir::ModuleOp::create(ir.builder().getLoc()));
  ir.builder().setInsertionPointToStart(module->getBody());
  const auto machine = backend == Backend::Hip    ? MakeAmdMachine(ir, spec)
                       : backend == Backend::Cuda ? MakeNvidiaMachine(ir, spec)
                                                  : MakeHostMachine(ir, spec, cpu_level);
  if (spec.amax_pointer) {
    const AmaxTracker amax(ir);
    Emit({ir, *machine, spec, &amax});
    amax.Publish(machine->arguments().at(*spec.amax_pointer));
  } else {
    Emit({ir, *machine, spec});
  }
  return module;
}

template <typename Printable>
std::string TextOf(Printable& printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

/// A generic target is lowered as the first processor that it covers.
std::string ConcreteProcessor(const Target& target) {
  const Architecture* architecture = target.architecture();
  return architecture == nullptr || architecture->covers.empty() ? target.processor()
                                                                 : architecture->covers.front();
}

std::string Lower(const Toolchain& toolchain, const CompileJob& job) {
  const auto [spec, stage] = ReadPlannedProgram(job.input);
  const Backend backend = toolchain.backend;
  const Target target = Target::FromId(backend, job.target.id);
  const CodeGenerator generator(backend, job.target, spec);

  const auto built = Build(spec, backend, job.target.cpu_level);
  if (mlir::ModuleOp module = *built; stage == LoweringStage::Mlir) {
    RemoveDeadCode(module);
    return TextOf(module);
  }

  llvm::LLVMContext context;
  const auto module =
      ToLlvm(*built, backend == Backend::Hip ? ConcreteProcessor(target) : "", context);
  generator.Optimize(*module);
  if (stage == LoweringStage::Llvm) return TextOf(*module);
  if (stage == LoweringStage::Assembly)
    return generator.Generate(*module, CodeGenerator::Output::Assembly);
  if (backend != Backend::Cuda)
    return LinkSharedObject(generator.Generate(*module, CodeGenerator::Output::Object));
  const std::string ptx = generator.Generate(*module, CodeGenerator::Output::Assembly);
  return NvJitLink(toolchain.linker)
      .Link({{NvJitLink::Kind::Ptx, "kernel.ptx", ptx}}, target.processor());
}

CompileResult Compile(const Toolchain& toolchain, const CompileJob& job) {
  return {.code = Lower(toolchain, job)};
}

CompilerIdentity Identify(const Toolchain& toolchain) {
  CompilerIdentity identity{.version = "MLIR and LLVM " LLVM_VERSION_STRING,
                            .files = {toolchain.compiler}};
  KeyBuilder fingerprint;
  fingerprint.Add("worker", Digest::Of(ReadFile(toolchain.compiler.path, kMaxBinaryBytes)).Hex());
  if (!toolchain.linker.empty()) identity.version += ", " + NvJitLink(toolchain.linker).Version();
  for (const char* prefix : {"libMLIR", "libLLVM", "libnvJitLink"}) {
    for (const LoadedLibrary& library : LoadedLibraries(prefix)) {
      identity.files.push_back(FileStamp::Of(library.path));
      for (const auto segment : library.code) fingerprint.Add(prefix, QuickHash(segment));
    }
  }
  identity.fingerprint = fingerprint.Add("version", identity.version).Finish().Hex();
  return identity;
}

}  // namespace
}  // namespace kiln::lowering

int main(int argc, char** argv) {
  kiln::ServeRequests(argc, argv, [](std::string_view message) {
    return kiln::AnswerCompileRequest(message, kiln::lowering::Compile, kiln::lowering::Identify);
  });
}

#include "lowering/backend/code_generator.hpp"

#include "problem/float8.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <kiln/target.hpp>

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

namespace kiln::lowering {
namespace {

// The kernel is already unrolled and vectorised as it should be, so a short list does what -O3
// would.
std::string PassesFor(bool hoists_invariants) {
  const std::string simplify = "early-cse,instcombine<no-verify-fixpoint>,simplifycfg";
  return "function(lower-expect," + simplify + ",loop(loop-rotate)," +
         (hoists_invariants ? "loop-mssa(licm)," : "") + simplify + ")";
}

// Every runtime loads the first. A later one than the second would bring these kernels nothing.
constexpr int kSafeCodeObjectVersion = 4;
constexpr int kUsualCodeObjectVersion = 5;

void InitializeLlvm() {
  [[maybe_unused]] static const bool once = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    const std::array arguments{"kiln", "-nvptx-short-ptr", "-nvptx-approx-log2f32"};
    return llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data());
  }();
}

/// It holds for the process, which lowers one kernel at a time.
void SetSwitch(llvm::StringRef name, bool is_on) {
  auto* option = llvm::cl::getRegisteredOptions().lookup(name);
  if (option == nullptr || option->addOccurrence(0, name, is_on ? "true" : "false"))
    Fail(Status::Internal, "LLVM has no option {}", name.str());
}

std::string TripleOf(Backend backend) {
  if (backend == Backend::Host) return llvm::sys::getProcessTriple();
  return backend == Backend::Hip ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda";
}

}  // namespace

CodeGenerator::CodeGenerator(Backend backend, const JobTarget& target, const KernelSpec& spec)
    : backend_(backend), has_variables_(spec.amax_pointer.has_value()) {
  InitializeLlvm();
  const auto* interleaved = std::get_if<InterleavedPipeline>(&spec.body);
  if (interleaved != nullptr && interleaved->has_agprs)
    agprs_ = interleaved->m * interleaved->n / spec.threads;
  // What is the same for all its items would take registers from the main loop.
  const auto* attention = std::get_if<AttentionKernel>(&spec.body);
  hoists_invariants_ = attention == nullptr || !attention->IsWgmma();
  SetSwitch("amdgpu-mfma-vgpr-form", agprs_ == 0);
  // Split into scalars, the accumulators would be copied between the register files in every step.
  SetSwitch("amdgpu-codegenprepare-break-large-phis", interleaved == nullptr);

  const Target parsed = Target::FromId(backend, target.id);
  std::vector<std::string> features = target.features;
  for (const auto& [name, state] :
       {std::pair("xnack", parsed.xnack()), std::pair("sramecc", parsed.sramecc())}) {
    if (state != FeatureState::Any)
      features.push_back((state == FeatureState::On ? "+" : "-") + std::string(name));
  }
  // LLVM writes the oldest PTX that the processor takes, which for these has no mma.sync in fp8.
  const bool has_old_ptx = parsed.processor() == "sm_89" || parsed.processor().starts_with("sm_90");
  if (has_old_ptx && spec.Is<TiledPipeline>() && IsFloat8(spec.TypeOf(A)))
    features.emplace_back("+ptx84");
  const int least_version = parsed.architecture() != nullptr
                                ? static_cast<int>(parsed.architecture()->min_code_object_version)
                                : 0;
  const int most_version =
      target.max_code_object_version == 0 ? kSafeCodeObjectVersion : target.max_code_object_version;
  code_object_version_ = std::max(least_version, std::min(most_version, kUsualCodeObjectVersion));

  const llvm::Triple triple(TripleOf(backend));
  const std::string processor = backend != Backend::Host ? parsed.processor()
                                : triple.isX86()         ? target.cpu_level
                                                         : "generic";
  std::string error;
  const llvm::Target* llvm_target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (llvm_target == nullptr ||
      !std::unique_ptr<llvm::MCSubtargetInfo>(llvm_target->createMCSubtargetInfo(triple, "", ""))
           ->isCPUStringValid(processor)) {
    Fail(Status::CompileFailed, "LLVM {} cannot compile for {}", LLVM_VERSION_STRING, target.id);
  }
  machine_.reset(llvm_target->createTargetMachine(triple, processor, Join(features, ","), {},
                                                  llvm::Reloc::PIC_));
}

CodeGenerator::~CodeGenerator() = default;

void CodeGenerator::Optimize(llvm::Module& module) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  std::string passes = (has_variables_ ? "function(mem2reg)," : "") + PassesFor(hoists_invariants_);
  if (backend_ == Backend::Hip) {
    module.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                         100 * code_object_version_);
    passes += ",amdgpu-attributor";  // Finds that no hidden argument is used.
  }

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine_.get());
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager pipeline;
  llvm::cantFail(builder.parsePassPipeline(pipeline, passes));
  pipeline.run(module, modules);
  for (llvm::Function& function : module) {
    if (agprs_ > 0 && !function.isDeclaration())
      function.addFnAttr("amdgpu-agpr-alloc", std::to_string(agprs_));
  }
}

std::string CodeGenerator::Generate(llvm::Module& module, Output output) const {
  // LLVM's own handler would end the process.
  std::string errors;
  module.getContext().setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* diagnostic, void* text) {
        if (diagnostic->getSeverity() != llvm::DS_Error) return;
        llvm::raw_string_ostream stream(*static_cast<std::string*>(text));
        llvm::DiagnosticPrinterRawOStream printer(stream << '\n');
        diagnostic->print(printer);
      },
      &errors);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  machine_->addPassesToEmitFile(passes, stream, nullptr,
                                output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                                         : llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
  module.getContext().setDiagnosticHandlerCallBack(nullptr);
  if (!errors.empty()) Fail(Status::CompileFailed, "LLVM refused the kernel:{}", errors);
  return std::string(code);
}

}  // namespace kiln::lowering

// LLD starts every target that LLVM was built with, and names its plug-ins. With these stand-ins,
// a static link takes in only the targets whose archives are linked whole.

#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming)
#define KILN_LEAVE_OUT(name) \
  extern "C" [[gnu::weak]] void LLVMInitialize##name() {}

#define LLVM_TARGET(name) \
  KILN_LEAVE_OUT(name##TargetInfo) KILN_LEAVE_OUT(name##Target) KILN_LEAVE_OUT(name##TargetMC)
#include <llvm/Config/Targets.def>
#define LLVM_ASM_PRINTER(name) KILN_LEAVE_OUT(name##AsmPrinter)
#include <llvm/Config/AsmPrinters.def>
#define LLVM_ASM_PARSER(name) KILN_LEAVE_OUT(name##AsmParser)
#include <llvm/Config/AsmParsers.def>

// Only link-time optimisation asks for a plug-in, and the worker gives LLD no bitcode.
#define HANDLE_EXTENSION(name) \
  void get##name##PluginInfo() { std::abort(); }
#include <llvm/Support/Extension.def>
// NOLINTEND(readability-identifier-naming)

#include "lowering/backend/linkers.hpp"

#include "compiler/program_input.hpp"
#include "support/fail.hpp"

#include <lld/Common/Driver.h>

#include <memory>

LLD_HAS_DRIVER(elf)

namespace kiln::lowering {

std::string LinkSharedObject(const std::string& object) {
  const TemporaryDirectory folder;
  const fs::path input = folder.path() / "kernel.o";
  const fs::path output = folder.path() / "kernel.so";
  WriteFile(input, object);
  std::string log;
  llvm::raw_string_ostream stream(log);
  const lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--threads=1", input.c_str(), "-o", output.c_str()},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0) Fail(Status::CompileFailed, "LLD refused the kernel:\n{}", log);
  return ReadFile(output, kMaxBinaryBytes);
}

NvJitLink::NvJitLink(const fs::path& path) : library_(path) {
  library_.Bind(version_, "nvJitLinkVersion");
  library_.Bind(create_, "nvJitLinkCreate");
  library_.Bind(destroy_, "nvJitLinkDestroy");
  library_.Bind(add_data_, "nvJitLinkAddData");
  library_.Bind(complete_, "nvJitLinkComplete");
  library_.Bind(cubin_size_, "nvJitLinkGetLinkedCubinSize");
  library_.Bind(cubin_, "nvJitLinkGetLinkedCubin");
  library_.Bind(log_size_, "nvJitLinkGetErrorLogSize");
  library_.Bind(log_, "nvJitLinkGetErrorLog");
}

std::string NvJitLink::Version() const {
  unsigned major = 0;
  unsigned minor = 0;
  version_(&major, &minor);
  return fmt::format("nvJitLink {}.{}", major, minor);
}

std::string NvJitLink::MakeCubin(const std::string& ptx, const std::string& processor) const {
  constexpr int kPtxInput = 2;
  const std::string architecture = "-arch=" + processor;
  const std::array options{architecture.c_str(), "-no-cache"};
  Link* link = nullptr;
  const bool succeeded =
      create_(&link, options.size(), options.data()) == 0 &&
      add_data_(link, kPtxInput, ptx.c_str(), ptx.size() + 1, "kernel.ptx") == 0 &&
      complete_(link) == 0;
  std::size_t size = 0;
  (succeeded ? cubin_size_ : log_size_)(link, &size);
  std::string bytes(size, '\0');
  if (size > 0) (succeeded ? cubin_ : log_)(link, bytes.data());
  destroy_(&link);
  if (!succeeded)
    Fail(Status::CompileFailed, "{} refused the kernel for {}:\n{}", Version(), processor,
         bytes.c_str());
  return bytes;
}

}  // namespace kiln::lowering

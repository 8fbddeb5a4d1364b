#include "compiler/code_object/code_object.hpp"

#include "compiler/code_object/elf.hpp"
#include "support/fail.hpp"
#include "support/host_cpu.hpp"

namespace kiln {
namespace {

template <typename Read>
auto NamingTheFile(std::string_view name, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    Fail(error.status(), "cannot read the code object {}: {}", name, error.what());
  }
}

}  // namespace

std::optional<std::string> CodeObjectInfo::WhyNotRunsOn(const Target& device) const {
  if (auto reason = kiln::WhyNotRunsOn(target, device)) return reason;
  if (cpu_level.empty() || HostCpuRuns(cpu_level)) return std::nullopt;
  return fmt::format("it is built for {}, and this CPU is {}", cpu_level, HostCpuLevel());
}

CodeObjectInfo ReadCodeObject(std::string_view bytes, std::string_view name) {
  return NamingTheFile(name, [&] {
    const ElfFile file(bytes);
    if (file.header().e_machine == EM_AMDGPU) return ReadAmdCodeObject(file);
    return file.header().e_machine == EM_CUDA ? ReadCubin(file) : ReadHostBinary(file);
  });
}

std::vector<std::string_view> Unbundle(std::string_view bytes, std::string_view name) {
  constexpr std::string_view kMagic = "__CLANG_OFFLOAD_BUNDLE__";
  if (bytes.starts_with("CCOB")) {
    Fail(Status::Unsupported, "{} is a compressed bundle; build it with --no-offload-compress",
         name);
  }
  if (!bytes.starts_with(kMagic)) return {bytes};
  return NamingTheFile(name, [&] {
    struct Entry {
      std::uint64_t offset, size, id_size;
    };
    std::vector<std::string_view> objects;
    std::uint64_t position = kMagic.size() + sizeof(std::uint64_t);
    for (auto left = ReadAt<std::uint64_t>(bytes, kMagic.size()); left > 0; --left) {
      const auto entry = ReadAt<Entry>(bytes, position);
      const auto id = Slice(bytes, position + sizeof entry, entry.id_size);
      if (id.find("amdgcn") != std::string_view::npos) {
        objects.push_back(Slice(bytes, entry.offset, entry.size));
      }
      position += sizeof entry + entry.id_size;
    }
    if (objects.empty()) Fail(Status::InvalidArgument, "the bundle holds no AMD code");
    return objects;
  });
}

}  // namespace kiln

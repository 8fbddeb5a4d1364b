// NVIDIA does not publish this format. The attribute numbers are those that `cuobjdump -elf` names,
// and the conformance suite compares the results with the driver's.

#include "compiler/code_object/code_object.hpp"
#include "compiler/code_object/elf.hpp"
#include "support/fail.hpp"

#include <map>

namespace kiln {
namespace {

enum Attribute : std::uint8_t {
  MaxThreads = 0x05,
  ArchSpecific = 0x09,  // In .nv.compat; the others are in .nv.info.
  RequiredThreads = 0x10,
  StackSize = 0x12,
  Parameter = 0x17,
  RegisterCount = 0x2f,
  LargeParameter = 0x45,
};

constexpr unsigned kEntryPointMark = 0x10;
constexpr unsigned kWarpSize = 32;
// From sm_90 on, a kernel's shared memory section includes a part that the system keeps.
constexpr unsigned kFirstSmWithReservedLds = 90;
constexpr std::size_t kReservedLdsBytes = 1024;

using Attributes = std::multimap<std::uint8_t, std::string_view>;

Attributes ReadAttributes(const ElfFile& file, const std::string& section_name) {
  constexpr std::uint8_t kSizedFormat = 4;
  Attributes attributes;
  const auto* section = file.FindSection(section_name);
  for (std::string_view rest = section != nullptr ? section->contents : ""; !rest.empty();) {
    const auto size = ReadAt<std::uint16_t>(rest, 2);
    const bool is_sized = rest[0] == kSizedFormat;
    attributes.emplace(rest[1], is_sized ? Slice(rest, 4, size) : rest.substr(2, 2));
    rest.remove_prefix(is_sized ? 4 + size : 4);
  }
  return attributes;
}

unsigned ValueForSymbol(const Attributes& attributes, Attribute wanted, std::size_t symbol) {
  for (auto [it, end] = attributes.equal_range(wanted); it != end; ++it) {
    if (ReadAt<std::uint32_t>(it->second, 0) == symbol) return ReadAt<std::uint32_t>(it->second, 4);
  }
  return 0;
}

void ReadKernelAttributes(const ElfFile& file, KernelInfo& kernel) {
  std::map<std::uint16_t, ArgumentInfo> by_position;
  for (const auto& [attribute, value] : ReadAttributes(file, ".nv.info." + kernel.name)) {
    if (attribute == Parameter || attribute == LargeParameter) {
      const auto word = ReadAt<std::uint32_t>(value, 8);
      by_position[ReadAt<std::uint16_t>(value, 4)] = {
          attribute == Parameter ? word >> 18 : word & 0xffff, ReadAt<std::uint16_t>(value, 6)};
    } else if (attribute == MaxThreads || attribute == RequiredThreads) {
      const auto [x, y, z] = ReadAt<std::array<std::uint32_t, 3>>(value, 0);
      kernel.max_group_size = std::size_t{x} * y * z;
      if (attribute == RequiredThreads) kernel.required_group_size = {x, y, z};
    }
  }
  for (const auto& [position, argument] : by_position) kernel.arguments.push_back(argument);
}

struct Processor {
  unsigned sm;
  bool is_arch_specific;
};

Processor ReadProcessor(const ElfFile& file) {
  constexpr unsigned kFirstAbiWithCompatSection = 8;
  const std::uint32_t flags = file.header().e_flags;
  if (file.header().e_ident[EI_ABIVERSION] < kFirstAbiWithCompatSection) {
    return {flags & 0xff, (flags & 0x800) != 0};
  }
  const Attributes compatibility = ReadAttributes(file, ".nv.compat");
  const auto mark = compatibility.find(ArchSpecific);
  return {(flags >> 8) & 0xff, (flags & 0x8) != 0 || (mark != compatibility.end() &&
                                                      ReadAt<char>(mark->second, 0) != 0)};
}

}  // namespace

CodeObjectInfo ReadCubin(const ElfFile& file) {
  const auto [sm, is_arch_specific] = ReadProcessor(file);
  CodeObjectInfo info{
      Target::FromId(Backend::Cuda, fmt::format("sm_{}{}", sm, is_arch_specific ? "a" : ""))};
  const Attributes attributes = ReadAttributes(file, ".nv.info");
  const auto symbols = file.Symbols(".symtab");
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const auto& [name, entry] = symbols[index];
    if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC || (entry.st_other & kEntryPointMark) == 0) {
      continue;
    }
    KernelInfo& kernel = info.kernels.emplace_back(KernelInfo{
        .name = std::string(name),
        .entry = std::string(name),
        .vector_registers = ValueForSymbol(attributes, RegisterCount, index),
        .scratch_bytes = ValueForSymbol(attributes, StackSize, index),
        .wave_size = kWarpSize,
    });
    ReadKernelAttributes(file, kernel);
    if (const auto* shared = file.FindSection(".nv.shared." + kernel.name)) {
      const std::size_t size = shared->header.sh_size;
      const bool has_reserve = sm >= kFirstSmWithReservedLds && size >= kReservedLdsBytes;
      kernel.lds_bytes = size - (has_reserve ? kReservedLdsBytes : 0);
    }
  }
  return info;
}

}  // namespace kiln

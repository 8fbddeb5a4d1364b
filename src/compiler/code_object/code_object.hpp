#pragma once

// What a binary says about itself. Reading it needs no device and no vendor library.

#include "compiler/code_object/bundle.hpp"

#include <kiln/target.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

struct ArgumentInfo {
  std::uint32_t size = 0;
  std::uint32_t offset = 0;  ///< Zero on the host, which has no argument buffer.
  std::string type{};        ///< Only OpenCL C states it: "float const*".
};

/// A count or limit that the binary does not state is zero.
struct KernelInfo {
  std::string name;   ///< Mangled on a GPU; as in the source on the host.
  std::string entry;  ///< What the device is asked for.
  std::vector<ArgumentInfo> arguments;
  unsigned vector_registers = 0;
  unsigned accumulator_registers = 0;
  unsigned scalar_registers = 0;
  unsigned spilled_registers = 0;
  std::size_t lds_bytes = 0;
  std::size_t scratch_bytes = 0;  ///< For each work-item.
  unsigned wave_size = 0;
  std::size_t max_group_size = 0;
  std::array<std::size_t, 3> required_group_size{};
  bool needs_whole_groups = false;
};

/// A `__device__` or `__constant__` variable.
struct VariableInfo {
  std::string symbol;
  std::string name;           ///< As in the source: "ns::table<int>".
  std::uint64_t address = 0;  ///< Before loading.
  std::size_t size_bytes = 0;
  bool is_writable = false;  ///< By kernels.
  /// False for a compiler's or a library's own tables and constants, which nobody changes.
  bool holds_state = false;
};

struct CodeObjectInfo {
  Target target;
  std::string cpu_level;  ///< Host binaries only.
  std::vector<KernelInfo> kernels;
  std::vector<VariableInfo> variables;

  bool HoldsState() const;
  std::optional<std::string> WhyNotRunsOn(const Target& device) const;
};

/// Reads an AMD code object, a cubin or a host binary of kiln's. Throws InvalidArgument, with
/// `name` in the message, for anything else.
CodeObjectInfo ReadCodeObject(std::string_view bytes, std::string_view name);

class ElfFile;
CodeObjectInfo ReadAmdCodeObject(const ElfFile& file);
CodeObjectInfo ReadCubin(const ElfFile& file);
CodeObjectInfo ReadHostBinary(const ElfFile& file);
std::vector<VariableInfo> ReadVariables(const ElfFile& file);

}  // namespace kiln

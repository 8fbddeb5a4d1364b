#pragma once

// The types of kernels' parameters, for callers whose values have none.

#include "compiler/binary.hpp"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

struct ParameterType {
  /// Other is a struct, an enumeration or void. Byte is a plain `char`.
  enum class Kind { Unknown, Other, Bool, Byte, Signed, Unsigned, Float, Bfloat };

  /// From a demangler's spelling, such as "float const*".
  static ParameterType Parse(std::string_view text);

  std::string text;           ///< Empty if it is unknown.
  Kind kind = Kind::Unknown;  ///< This and the bits are those of what a pointer points to.
  int bits = 0;
  bool is_pointer = false;
  bool points_to_const = false;
};

/// By KernelInfo::entry. A kernel that is there has a type for each of its arguments.
using ParameterTypes = std::map<std::string, std::vector<ParameterType>>;

/// What the binary records: in a mangled name, OpenCL's metadata or the host's signature table.
ParameterTypes RecordedParameterTypes(const Binary& binary);

/// A GPU binary does not record an `extern "C"` kernel's. This text, after the program's, makes the
/// compiler put them in the names of empty kernels. It is empty if there is no such kernel.
std::string ParameterProbeSource(const Binary& binary);
/// Those that `probe`, which was compiled with that text, gives for the kernels of `binary`.
ParameterTypes ProbedParameterTypes(const Binary& binary, const Binary& probe);

}  // namespace kiln

#include "compiler/parameter_types.hpp"

#include "compiler/code_object/elf.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <boost/core/demangle.hpp>

#include <algorithm>

namespace kiln {
namespace {

using ParameterKind = ParameterType::Kind;

struct NamedType {
  std::string_view name;
  ParameterKind kind;
  int bits;
};

// With OpenCL's names, and those of each back end's 16-bit floats.
constexpr NamedType kNamedTypes[] = {{"bool", ParameterKind::Bool, 8},
                                     {"char", ParameterKind::Byte, 8},
                                     {"signed char", ParameterKind::Signed, 8},
                                     {"short", ParameterKind::Signed, 16},
                                     {"int", ParameterKind::Signed, 32},
                                     {"long", ParameterKind::Signed, 64},
                                     {"long long", ParameterKind::Signed, 64},
                                     {"unsigned char", ParameterKind::Unsigned, 8},
                                     {"uchar", ParameterKind::Unsigned, 8},
                                     {"unsigned short", ParameterKind::Unsigned, 16},
                                     {"ushort", ParameterKind::Unsigned, 16},
                                     {"unsigned int", ParameterKind::Unsigned, 32},
                                     {"uint", ParameterKind::Unsigned, 32},
                                     {"unsigned long", ParameterKind::Unsigned, 64},
                                     {"unsigned long long", ParameterKind::Unsigned, 64},
                                     {"ulong", ParameterKind::Unsigned, 64},
                                     {"half", ParameterKind::Float, 16},
                                     {"__half", ParameterKind::Float, 16},
                                     {"float", ParameterKind::Float, 32},
                                     {"double", ParameterKind::Float, 64},
                                     {"hip_bfloat16", ParameterKind::Bfloat, 16},
                                     {"__hip_bfloat16", ParameterKind::Bfloat, 16},
                                     {"__nv_bfloat16", ParameterKind::Bfloat, 16}};

bool RemoveSuffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string DemangleKernel(std::string_view symbol) {
  // Before GCC 13, the demangler knows _Float16 only by its older code.
  return boost::core::demangle(ReplaceAll(std::string(symbol), "DF16_", "Dh").c_str());
}

/// Those between the brackets that `declaration` ends with.
std::vector<ParameterType> ParseParameterList(std::string_view declaration) {
  std::vector<ParameterType> types;
  if (!RemoveSuffix(declaration, ")")) return types;
  int depth = 0;
  for (std::size_t at = declaration.size(); at-- > 0;) {
    const char letter = declaration[at];
    if (depth == 0 && (letter == ',' || letter == '(')) {
      const std::string_view text = Trim(declaration.substr(at + 1));
      if (!text.empty()) types.insert(types.begin(), ParameterType::Parse(text));
      if (letter == '(') break;
      declaration = declaration.substr(0, at);
    }
    depth += letter == ')' || letter == '>' ? 1 : letter == '(' || letter == '<' ? -1 : 0;
  }
  return types;
}

/// The parameters of each `kiln_parameters<row>(void (*)(parameters...))` in the binary.
std::map<std::size_t, std::vector<ParameterType>> ReadParameterRows(const Binary& binary) {
  constexpr std::string_view kPrefix = "_Z15kiln_parametersILi";
  std::map<std::size_t, std::vector<ParameterType>> rows;
  for (const auto& [name, entry] : ElfFile(binary.code).Symbols(".symtab")) {
    if (!name.starts_with(kPrefix) || ELF64_ST_TYPE(entry.st_info) != STT_FUNC) continue;
    const std::string_view rest = name.substr(kPrefix.size());
    const auto row = ParseNumber<std::size_t>(rest.substr(0, rest.find('E')));
    const std::string demangled = DemangleKernel(name);
    std::string_view declaration = demangled;
    if (!row || !RemoveSuffix(declaration, ")")) continue;
    RemoveSuffix(declaration, " noexcept");
    rows[*row] = ParseParameterList(declaration);
  }
  return rows;
}

void AddIfFitting(const KernelInfo& kernel, std::vector<ParameterType> types, ParameterTypes& all) {
  const auto fits = [](const ParameterType& type, const ArgumentInfo& argument) {
    if (type.is_pointer) return argument.size == sizeof(void*);
    return type.bits == 0 || std::cmp_equal(type.bits, 8 * argument.size);
  };
  if (std::ranges::equal(types, kernel.arguments, fits)) all[kernel.entry] = std::move(types);
}

bool NeedsProbe(const KernelInfo& kernel) {
  return !kernel.name.starts_with("_Z") && !kernel.arguments.empty();
}

}  // namespace

ParameterType ParameterType::Parse(std::string_view text) {
  ParameterType type{std::string(text), Kind::Other};
  type.is_pointer = RemoveSuffix(text, "*");
  RemoveSuffix(text, " volatile");
  type.points_to_const = RemoveSuffix(text, " const");
  // A template's mangled name leaves Traits<T>::type as it was written, and that may be anything.
  if (!type.is_pointer && (text.find(">::") != text.npos || text.starts_with("decltype")))
    return {};
  const auto* named = std::ranges::find(kNamedTypes, text, &NamedType::name);
  if (named == std::end(kNamedTypes)) return type;
  type.kind = named->kind;
  type.bits = named->bits;
  return type;
}

ParameterTypes RecordedParameterTypes(const Binary& binary) {
  ParameterTypes all;
  if (binary.info.target.backend() == Backend::Host) {
    for (auto& [row, types] : ReadParameterRows(binary)) {
      const auto kernel = std::ranges::find(binary.info.kernels, fmt::format("kiln_entry_{}", row),
                                            &KernelInfo::entry);
      if (kernel != binary.info.kernels.end()) AddIfFitting(*kernel, std::move(types), all);
    }
    return all;
  }
  for (const KernelInfo& kernel : binary.info.kernels) {
    std::vector<ParameterType> types;
    for (const ArgumentInfo& argument : kernel.arguments) {
      if (!argument.type.empty()) types.push_back(ParameterType::Parse(argument.type));
    }
    if (kernel.name.starts_with("_Z")) types = ParseParameterList(DemangleKernel(kernel.name));
    AddIfFitting(kernel, std::move(types), all);
  }
  return all;
}

std::string ParameterProbeSource(const Binary& binary) {
  if (binary.info.target.backend() == Backend::Host) return {};
  std::string rows;
  for (std::size_t row = 0; row < binary.info.kernels.size(); ++row) {
    const KernelInfo& kernel = binary.info.kernels[row];
    if (!NeedsProbe(kernel)) continue;
    // A kernel may be in a namespace or a linked file. ::name then finds the stand-in.
    rows += fmt::format(
        "#undef {0}\nnamespace kiln_absent {{ extern int {0}; }}\n"
        "template __global__ void kiln_parameters<{1}>(decltype(::{0})*);\n",
        kernel.name, row);
  }
  if (rows.empty()) return {};
  return "#ifdef __clang__\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n"
         "namespace kiln_absent {}\nusing namespace kiln_absent;\n"
         "template <int, typename kiln_type> __global__ void kiln_parameters(kiln_type*) {}\n" +
         rows;
}

ParameterTypes ProbedParameterTypes(const Binary& binary, const Binary& probe) {
  ParameterTypes all;
  for (auto& [row, types] : ReadParameterRows(probe))
    AddIfFitting(binary.info.kernels.at(row), std::move(types), all);
  return all;
}

}  // namespace kiln

#include "compiler/binary.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <boost/core/demangle.hpp>

#include <algorithm>

namespace kiln {
namespace {

std::string WithoutSpaces(std::string_view text) { return ReplaceAll(std::string(text), " ", ""); }

}  // namespace

std::string SourceName(const KernelInfo& kernel) {
  if (!kernel.name.starts_with("_Z")) return kernel.name;
  std::string name =
      ReplaceAll(boost::core::demangle(kernel.name.c_str()), "(anonymous namespace)::", "");
  if (name.starts_with("void ")) name.erase(0, 5);
  for (int depth = 0; name.ends_with(')') || (depth > 0 && !name.empty()); name.pop_back()) {
    depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
  }
  return name;
}

Binary::Binary(std::string program_name, std::string bytes,
               std::map<std::string, std::string> names_by_expression, std::string compiler_log)
    : name(std::move(program_name)),
      code(std::move(bytes)),
      lowered_names(std::move(names_by_expression)),
      log(std::move(compiler_log)),
      info(ReadCodeObject(code, name)) {}

const KernelInfo& Binary::FindKernel(std::string_view kernel_name) const {
  const auto lowered = lowered_names.find(std::string(kernel_name));
  const std::string_view symbol = lowered == lowered_names.end() ? kernel_name : lowered->second;
  const auto exact = std::ranges::find(info.kernels, symbol, &KernelInfo::name);
  if (exact != info.kernels.end()) return *exact;

  // An extern "C" kernel in a namespace has a plain name on a GPU, so the namespace is optional.
  const std::string wanted = WithoutSpaces(kernel_name);
  std::vector<std::string> names;
  std::vector<const KernelInfo*> matches;
  std::vector<const KernelInfo*> inner_matches;
  for (const KernelInfo& kernel : info.kernels) {
    const std::string candidate = WithoutSpaces(names.emplace_back(SourceName(kernel)));
    if (candidate == wanted) matches.push_back(&kernel);
    if (candidate.ends_with("::" + wanted)) inner_matches.push_back(&kernel);
  }
  if (matches.empty()) matches = inner_matches;
  if (matches.size() == 1) return *matches.front();
  if (matches.size() > 1) {
    Fail(Status::NotFound, "{} has {} kernels called '{}'; give them different names", name,
         matches.size(), kernel_name);
  }
  constexpr std::size_t kMostListed = 8;
  const std::string known = names.empty() ? "it has none"
                            : names.size() > kMostListed
                                ? "the nearest is " + NearestWord(kernel_name, names)
                                : "it has " + Join(names, ", ");
  Fail(Status::NotFound, "{} has no kernel '{}'; {}{}", name, kernel_name, known,
       wanted.ends_with('>') ? ". Give LoadProgram the name expression of a template" : "");
}

}  // namespace kiln

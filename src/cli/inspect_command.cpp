#include "inspect_command.hpp"

#include "compiler/binary.hpp"
#include "compiler/cache/records.hpp"
#include "compiler/code_object/bundle.hpp"
#include "store/pack.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

unsigned UsualGroupSize(const KernelInfo& kernel) {
  constexpr std::size_t kUsual = 256;
  const auto [x, y, z] = kernel.required_group_size;
  const std::size_t most = kernel.max_group_size == 0 ? kUsual : kernel.max_group_size;
  return static_cast<unsigned>(x != 0 ? x * y * z : std::min(most, kUsual));
}

void AddArguments(Report& report, const KernelInfo& kernel) {
  std::vector<std::string> sizes;
  report.json["arguments"] = Json::array();
  for (const ArgumentInfo& argument : kernel.arguments) {
    sizes.push_back(std::to_string(argument.size));
    report.json["arguments"].push_back({{"size", argument.size}, {"offset", argument.offset}});
  }
  report.AddDetail("arguments", sizes.empty() ? "none" : Join(sizes, ", ") + " bytes");
}

void AddResources(Report& report, const KernelInfo& kernel, Backend backend) {
  report.AddDetail("registers",
                   backend == Backend::Cuda
                       ? std::to_string(kernel.vector_registers)
                       : fmt::format("{} vector, {} accumulator, {} scalar, {} spilled",
                                     kernel.vector_registers, kernel.accumulator_registers,
                                     kernel.scalar_registers, kernel.spilled_registers));
  report.AddDetail("LDS", fmt::format("{} bytes", kernel.lds_bytes));
  report.AddDetail("scratch", fmt::format("{} bytes for each work-item", kernel.scratch_bytes));
  report.AddDetail("wave", std::to_string(kernel.wave_size));
  report.json.update({{"vgprs", kernel.vector_registers},
                      {"agprs", kernel.accumulator_registers},
                      {"sgprs", kernel.scalar_registers},
                      {"spilled_registers", kernel.spilled_registers},
                      {"lds_bytes", kernel.lds_bytes},
                      {"scratch_bytes", kernel.scratch_bytes},
                      {"wave_size", kernel.wave_size},
                      {"max_group_size", kernel.max_group_size}});
}

void AddOccupancy(Report& report, const KernelInfo& kernel, const Architecture& architecture,
                  unsigned group_size) {
  const Occupancy occupancy = ComputeOccupancy(architecture, {.vgprs = kernel.vector_registers,
                                                              .agprs = kernel.accumulator_registers,
                                                              .sgprs = kernel.scalar_registers,
                                                              .lds_bytes = kernel.lds_bytes,
                                                              .group_size = group_size,
                                                              .wave_size = kernel.wave_size});
  report.AddDetail("occupancy",
                   fmt::format("{} of {} waves per SIMD in groups of {}, limited by {}",
                               occupancy.waves_per_simd, occupancy.max_waves_per_simd, group_size,
                               occupancy.limited_by));
  report.json["occupancy"] = {{"group_size", group_size},
                              {"waves_per_simd", occupancy.waves_per_simd},
                              {"max_waves_per_simd", occupancy.max_waves_per_simd},
                              {"groups_per_cu", occupancy.groups_per_cu},
                              {"limited_by", occupancy.limited_by}};
}

Report DescribeKernel(const KernelInfo& kernel, const Target& target,
                      std::optional<unsigned> group_size) {
  const std::string name = SourceName(kernel);
  Report report{name + "\n", {{"name", name}, {"symbol", kernel.name}}};
  AddArguments(report, kernel);
  if (target.backend() == Backend::Host) return report;
  AddResources(report, kernel, target.backend());
  const Architecture* architecture = target.architecture();
  if (architecture != nullptr && architecture->compute_unit.simds != 0) {
    AddOccupancy(report, kernel, *architecture, group_size.value_or(UsualGroupSize(kernel)));
  }
  return report;
}

void Append(Report& report, const char* list, const Report& part) {
  report.text += part.text;
  report.json[list].push_back(part.json);
}

Report DescribePack(const Pack& pack, std::optional<unsigned> group_size) {
  const Json parameters = Json::parse(pack.Description(), nullptr, false);
  Report report{fmt::format("a pack made with {}\n", pack.Description()),
                {{"parameters", parameters.is_discarded() ? Json(pack.Description()) : parameters},
                 {"code_objects", Json::array()}}};
  pack.ForEach([&](const Digest&, std::string_view blob) {
    const auto record = ReadRecord<BinaryRecord>(blob);
    if (!record) return;
    Report part = DescribeCodeObject(record->code, record->name, group_size);
    part.text = fmt::format("\nfrom {}: {}", record->compiler, part.text);
    part.json["compiler"] = record->compiler;
    Append(report, "code_objects", part);
  });
  return report;
}

}  // namespace

Report DescribeCodeObject(std::string_view code, const std::string& name,
                          std::optional<unsigned> group_size) {
  const CodeObjectInfo info = ReadCodeObject(code, name);
  Report report{fmt::format("{}: {} bytes for {}", name, code.size(), info.target.Id()),
                {{"name", name}, {"bytes", code.size()}, {"target", info.target.Id()}}};
  if (const auto version = info.target.code_object_version()) {
    report.text += fmt::format(", code object version {}", *version);
    report.json["code_object_version"] = *version;
  }
  if (!info.cpu_level.empty()) {
    report.text += ", " + info.cpu_level;
    report.json["cpu_level"] = info.cpu_level;
  }
  report.text += '\n';
  report.json["kernels"] = Json::array();
  for (const KernelInfo& kernel : info.kernels) {
    Append(report, "kernels", DescribeKernel(kernel, info.target, group_size));
  }
  return report;
}

Report InspectFile(const fs::path& file, std::optional<unsigned> group_size) {
  const std::string bytes = ReadFile(file, kMaxBinaryBytes);
  if (Pack::HasMagic(bytes)) return DescribePack(Pack::Open(file), group_size);
  const Unbundled unbundled = Unbundle(bytes, file.native());
  const auto& objects = unbundled.code_objects;
  if (objects.size() == 1) return DescribeCodeObject(objects.front(), file, group_size);
  Report report;
  for (const auto code : objects) {
    Append(report, "code_objects", DescribeCodeObject(code, file, group_size));
  }
  return report;
}

}  // namespace kiln::cli

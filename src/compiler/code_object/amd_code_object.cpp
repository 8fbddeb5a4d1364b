// The metadata note is described in LLVM's AMDGPUUsage, "Code Object V3 and Above Metadata".

#include "compiler/code_object/code_object.hpp"
#include "compiler/code_object/elf.hpp"
#include "compiler/encoding.hpp"
#include "support/fail.hpp"

#include <map>

namespace kiln {
namespace {

constexpr std::uint32_t kMetadataNote = 32;
constexpr int kVersionOfAbiZero = 2;

class Metadata {
 public:
  explicit Metadata(const msgpack::object& map) { map.convert(fields_); }

  template <typename T>
  T Get(const std::string& key) const {
    const auto found = fields_.find(key);
    return found == fields_.end() ? T{} : found->second.as<T>();
  }

  std::vector<Metadata> List(const std::string& key) const {
    const auto items = Get<std::vector<msgpack::object>>(key);
    return {items.begin(), items.end()};
  }

 private:
  std::map<std::string, msgpack::object> fields_;
};

KernelInfo ReadKernel(const Metadata& metadata) {
  KernelInfo kernel{
      .name = metadata.Get<std::string>(".name"),
      .entry = metadata.Get<std::string>(".name"),
      .vector_registers = metadata.Get<unsigned>(".vgpr_count"),
      .accumulator_registers = metadata.Get<unsigned>(".agpr_count"),
      .scalar_registers = metadata.Get<unsigned>(".sgpr_count"),
      .spilled_registers =
          metadata.Get<unsigned>(".vgpr_spill_count") + metadata.Get<unsigned>(".sgpr_spill_count"),
      .lds_bytes = metadata.Get<std::size_t>(".group_segment_fixed_size"),
      .scratch_bytes = metadata.Get<std::size_t>(".private_segment_fixed_size"),
      .wave_size = metadata.Get<unsigned>(".wavefront_size"),
      .max_group_size = metadata.Get<std::size_t>(".max_flat_workgroup_size"),
      .required_group_size = metadata.Get<std::array<std::size_t, 3>>(".reqd_workgroup_size"),
      .needs_whole_groups = metadata.Get<unsigned>(".uniform_work_group_size") != 0,
  };
  for (const Metadata& argument : metadata.List(".args")) {
    // The runtime fills in the hidden ones.
    if (argument.Get<std::string>(".value_kind").starts_with("hidden_")) continue;
    auto type = argument.Get<std::string>(".type_name");
    if (type.ends_with('*') && argument.Get<bool>(".is_const"))
      type.insert(type.size() - 1, " const");
    kernel.arguments.push_back({argument.Get<std::uint32_t>(".size"),
                                argument.Get<std::uint32_t>(".offset"), std::move(type)});
  }
  return kernel;
}

std::string TargetIdOfFlags(std::uint32_t flags) {
  const auto feature = [&](std::string_view name, int shift) {
    const unsigned state = (flags >> shift) & 3;  // Unsupported, any, off, on.
    return state < 2 ? "" : fmt::format(":{}{}", name, state == 2 ? '-' : '+');
  };
  for (const std::string& name : ArchitectureNames()) {
    if (GetArchitecture(name).elf_machine == (flags & 0xff)) {
      return name + feature("sramecc", 10) + feature("xnack", 8);
    }
  }
  Fail(Status::Unsupported, "it is for AMD processor number {:#x}, which has no definition",
       flags & 0xff);
}

}  // namespace

CodeObjectInfo ReadAmdCodeObject(const ElfFile& file) {
  const int version = kVersionOfAbiZero + file.header().e_ident[EI_ABIVERSION];
  if (version < 4) {
    Fail(Status::Unsupported, "it is version {}; kiln reads versions 4 and later", version);
  }
  if (file.header().e_type != ET_DYN) Fail(Status::InvalidArgument, "it has not been linked");
  const auto note = file.FindNote("AMDGPU", kMetadataNote);
  if (!note) Fail(Status::InvalidArgument, "it has no .amdgpu_metadata to describe its kernels");

  return WithDecoded(*note, [&](const msgpack::object& root) {
    const Metadata metadata(root);
    // Hand-written metadata often leaves the target out, but the ELF header always has it.
    const auto id = metadata.Get<std::string>("amdhsa.target");
    const Target target =
        Target::FromId(Backend::Hip, id.empty() ? TargetIdOfFlags(file.header().e_flags) : id);
    CodeObjectInfo info{target.WithCodeObjectVersion(version)};
    for (const Metadata& kernel : metadata.List("amdhsa.kernels")) {
      info.kernels.push_back(ReadKernel(kernel));
    }
    return info;
  });
}

}  // namespace kiln

#include "info_command.hpp"

#include "cache_commands.hpp"
#include "compiler/compiler.hpp"
#include "compiler/workers/compile_service.hpp"
#include "compiler/workers/worker_program.hpp"
#include "device/platforms.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "tuning/records/record_folder.hpp"

#include <array>

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kBackends{Backend::Hip, Backend::Cuda, Backend::Host};

/// Adds a line with what `describe` returns, or else with why it threw.
template <typename Describe>
void AddItem(Report& report, std::string_view label, Json& item, Describe describe) {
  item["available"] = true;
  try {
    report.AddDetail(label, describe());
  } catch (const Error& error) {
    item["available"] = false;
    item["reason"] = error.what();
    report.AddDetail(label, error.what());
  }
}

std::string DescribePlatform(const Platform& platform, Json& json) {
  std::string text = platform.Describe();
  json["runtime"] = text;
  json["devices"] = Json::array();
  for (int ordinal = 0; ordinal < platform.DeviceCount(); ++ordinal) {
    const DeviceProperties device = platform.PropertiesOf(ordinal);
    const Target& target = device.target.target();
    const bool is_defined = target.architecture() != nullptr;
    const auto units = HardwareComputeUnits(target, device.compute_units);
    text += fmt::format("\n{:11}{}: {}, {}, {} compute units, {} MiB, wave {}, {} KiB LDS{}", "",
                        ordinal, target.Id(), device.product_name, units,
                        device.global_memory_bytes >> 20, device.limits.wave_size,
                        device.limits.lds_bytes >> 10, is_defined ? "" : " (no definition)");
    json["devices"].push_back({{"target", target.Id()},
                               {"product", device.product_name},
                               {"has_definition", is_defined},
                               {"compute_units", units},
                               {"memory_bytes", device.global_memory_bytes},
                               {"wave_size", device.limits.wave_size},
                               {"lds_bytes", device.limits.lds_bytes}});
  }
  return text;
}

void AddDevices(Report& report, const Settings& settings) {
  report.text += "Devices\n";
  for (const Backend backend : kBackends) {
    Json& item = report.json["backends"][std::string(ToString(backend))];
    AddItem(report, ToString(backend), item,
            [&] { return DescribePlatform(GetPlatform(backend), item); });
  }
  Json& choice = report.json["default"];
  AddItem(report, "default", choice, [&] {
    const Device& device =
        OpenDevice(nullptr, settings.backend ? *settings.backend : DefaultBackend());
    choice["backend"] = ToString(device.backend());
    choice["target"] = device.target().Id();
    return fmt::format("{}{}", device.target().Id(), settings.backend ? " (KILN_BACKEND)" : "");
  });

  const auto disguise = GetEnvironment("HSA_OVERRIDE_GFX_VERSION");
  report.json["hsa_override_gfx_version"] = disguise ? Json(*disguise) : Json();
  if (disguise) {
    report.AddDetail(
        "note",
        fmt::format("HSA_OVERRIDE_GFX_VERSION={}: AMD GPUs report that version, not their own",
                    *disguise));
  }
}

void AddCompilers(Report& report, const Settings& settings) {
  report.text += "Compilers\n";
  const Compiler compiler(settings);
  const auto add = [&](std::string_view label, Backend backend, Language language) {
    Json& item = report.json["compilers"][std::string(label)];
    AddItem(report, label, item, [&] {
      const Toolchain toolchain = compiler.FindToolchain(backend, language);
      const std::string version = compiler.Identify(toolchain).version;
      item["version"] = version;
      item["path"] = toolchain.compiler.path;
      return fmt::format("{} ({})", version, toolchain.compiler.path);
    });
  };
  for (const Backend backend : kBackends) add(ToString(backend), backend, Language::Hip);
  add("lowering", Backend::Host, Language::Planned);
  Json& workers = report.json["workers"];
  AddItem(report, "workers", workers, [&]() -> std::string {
    const unsigned jobs = CompileJobs(settings);
    workers["jobs"] = jobs;
    if (jobs == 0) return "none: compilers run in the calling process";
    const std::string path = LocateWorker(kCompileWorkerName, settings);
    workers["path"] = path;
    return fmt::format("up to {} ({})", jobs, path);
  });
}

void AddCache(Report& report, const Settings& settings) {
  report.text += "Cache\n";
  try {
    const Report stats = CacheStats(settings);
    report.json["cache"] = stats.json;
    report.text += "  " + ReplaceAll(std::string(Trim(stats.text)), "\n", "\n  ") + "\n";
  } catch (const Error& error) {
    report.json["cache"]["faults"] = {error.what()};
    report.AddDetail("fault", error.what());
  }
}

void AddTuning(Report& report, const Settings& settings) {
  const auto folder = RecordFolder::For(settings);
  const std::string path = folder ? folder->path().string() : "none";
  const std::string_view policy = ToString(settings.tuning_policy.value_or(TuningPolicy::None));
  report.text += "Tuning\n";
  report.AddDetail("folder", path);
  report.AddDetail("policy", std::string(policy));
  report.json["tuning"] = {{"folder", folder ? Json(path) : Json()}, {"policy", policy}};
}

std::optional<Target> TargetOfGpu(unsigned ordinal) {
  try {
    const Backend backend = DefaultBackend();
    const Platform& platform = GetPlatform(backend);
    if (backend != Backend::Host && std::cmp_less(ordinal, platform.DeviceCount())) {
      return platform.PropertiesOf(static_cast<int>(ordinal)).target.target();
    }
  } catch (const Error& error) {
    WarnOnce("no device for targets", "{}", error.what());
  }
  return std::nullopt;
}

}  // namespace

Report DescribeMachine(const Settings& settings) {
  Report report{"kiln " KILN_VERSION "\n", {{"version", KILN_VERSION}}};
  AddDevices(report, settings);
  AddCompilers(report, settings);
  AddCache(report, settings);
  AddTuning(report, settings);
  return report;
}

TargetContext MachineContext() {
  return {.device = [] { return TargetOfGpu(0); }, .device_at = TargetOfGpu};
}

}  // namespace kiln::cli

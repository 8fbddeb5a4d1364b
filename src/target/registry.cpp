// Which definition a name means. Nothing here is ever freed or locked, so a lookup is safe during
// exit and in a forked child.

#include "target/registry.hpp"

#include "support/fail.hpp"
#include "support/process.hpp"
#include "target/embedded.hpp"
#include "target/format/definition_files.hpp"
#include "target/format/msgpack.hpp"
#include "target/format/names.hpp"
#include "target/format/schema.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <tuple>

namespace kiln {
namespace {

// Definitions from one source, in a list that only grows at its head.
struct Layer {
  std::string source;
  std::vector<Architecture> architectures;
  const Layer* older = nullptr;
};

using LayerList = std::atomic<const Layer*>;

constinit LayerList decoded_built_ins{nullptr};  // By name.
constinit LayerList environment_files{nullptr};  // By the value of KILN_ARCH_FILE.
constinit LayerList loaded_files{nullptr};

const Layer* FindSource(const Layer* layer, std::string_view source) {
  while (layer != nullptr && layer->source != source) layer = layer->older;
  return layer;
}

// Racing threads may each call `read`, but all get the same layer.
template <typename Read>
const Layer& ReadOnce(LayerList& list, std::string_view source, const Read& read) {
  const Layer* head = list.load();
  std::unique_ptr<Layer> fresh;
  do {
    if (const Layer* found = FindSource(head, source)) return *found;
    if (!fresh) fresh = std::make_unique<Layer>(Layer{std::string(source), read()});
    fresh->older = head;
  } while (!list.compare_exchange_strong(head, fresh.get()));
  return *fresh.release();
}

const EmbeddedRow* FindRow(EmbeddedTable table, std::string_view name) {
  const auto row = std::ranges::lower_bound(table, name, {}, &EmbeddedRow::name);
  return row != table.end() && row->name == name ? &*row : nullptr;
}

const Architecture* FindBuiltIn(EmbeddedTable table, std::string_view name) {
  const EmbeddedRow* row = FindRow(table, name);
  if (row == nullptr) return nullptr;
  const Layer& layer = ReadOnce(decoded_built_ins, name, [&] {
    std::vector<Architecture> decoded(1);
    decoded.front().name = name;
    ReadInto(Cursor(ReadMsgpack(row->value, name), name), decoded.front());
    return decoded;
  });
  return &layer.architectures.front();
}

// By age: gfx90a before gfx1030, and sm_90 before sm_100.
bool ComesBefore(std::string_view left, std::string_view right) {
  const auto order = [](std::string_view name) {
    const std::string_view prefix = name.substr(0, name.find_first_of("0123456789"));
    const std::string_view number = name.substr(prefix.size());
    const bool is_late = number.starts_with('1');  // Versions from 10 on.
    return std::tuple(prefix, is_late, number);
  };
  return order(left) < order(right);
}

// Some layers over the built-in definitions. The first layer wins.
class Catalogue {
 public:
  Catalogue() = default;
  explicit Catalogue(std::vector<const Layer*> layers) : layers_(std::move(layers)) {}

  const Architecture* Find(std::string_view name) const {
    const std::string normal = NormalName(name);
    const Architecture* found = FindByName(normal);
    return found != nullptr ? found : FindByName(NameOfAlias(normal));
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const EmbeddedRow& row : kEmbeddedArchitectures) names.emplace_back(row.name);
    for (const Layer* layer : layers_) {
      for (const Architecture& entry : layer->architectures) names.push_back(entry.name);
    }
    std::ranges::sort(names, ComesBefore);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
  }

  std::vector<Architecture> Read(const std::filesystem::path& path) const {
    const auto find = [&](std::string_view name) {
      const Architecture* found = Find(name);
      return found != nullptr ? found : FindBuiltIn(kEmbeddedFamilies, name);
    };
    const auto names = [&] {
      std::vector<std::string> all = Names();
      for (const EmbeddedRow& row : kEmbeddedFamilies) all.emplace_back(row.name);
      return all;
    };
    return ReadDefinitions({&path, 1}, {find, names}).architectures;
  }

 private:
  const Architecture* FindByName(std::string_view name) const {
    for (const Layer* layer : layers_) {
      const auto found = std::ranges::find(layer->architectures, name, &Architecture::name);
      if (found != layer->architectures.end()) return &*found;
    }
    return FindBuiltIn(kEmbeddedArchitectures, name);
  }

  std::string_view NameOfAlias(std::string_view alias) const {
    for (const Layer* layer : layers_) {
      for (const Architecture& entry : layer->architectures) {
        if (std::ranges::count(entry.aliases, alias, NormalName) != 0) return entry.name;
      }
    }
    const EmbeddedRow* row = FindRow(kEmbeddedAliases, alias);
    return row != nullptr ? row->value : "";
  }

  std::vector<const Layer*> layers_;
};

const Layer& EnvironmentLayer(const std::string& path) {
  try {
    return ReadOnce(environment_files, path, [&] { return Catalogue().Read(path); });
  } catch (const Error& error) {
    Fail(error.status(), "KILN_ARCH_FILE: {}", error.what());
  }
}

Catalogue CurrentCatalogue() {
  std::vector<const Layer*> layers;
  for (const Layer* layer = loaded_files.load(); layer != nullptr; layer = layer->older) {
    layers.push_back(layer);
  }
  if (const auto path = GetEnvironment("KILN_ARCH_FILE"))
    layers.push_back(&EnvironmentLayer(*path));
  return Catalogue(std::move(layers));
}

}  // namespace

const Architecture* FindArchitecture(std::string_view name) {
  return CurrentCatalogue().Find(name);
}

const Architecture& GetArchitecture(std::string_view name) {
  const Architecture* architecture = FindArchitecture(name);
  if (architecture == nullptr) {
    throw Error(Status::InvalidArgument,
                UnknownName("architecture", NormalName(name), ArchitectureNames()));
  }
  return *architecture;
}

std::vector<std::string> ArchitectureNames() { return CurrentCatalogue().Names(); }

std::vector<Architecture> ReadArchitectureFile(const std::filesystem::path& path) {
  return CurrentCatalogue().Read(path);
}

void LoadArchitectureFile(const std::filesystem::path& path) {
  auto* layer = new Layer{path.string(), ReadArchitectureFile(path), loaded_files.load()};
  while (!loaded_files.compare_exchange_weak(layer->older, layer)) {
  }
}

}  // namespace kiln

#include "compiler/sources.hpp"

#include "store/pack.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <atomic>
#include <climits>
#include <vector>

namespace kiln {
namespace {

struct EmbeddedFolder {
  std::span<const EmbeddedFile> files;
  const EmbeddedFolder* earlier;
};

// A list without a lock, since static initialisers add to it and forked children read it.
constinit std::atomic<const EmbeddedFolder*> latest_embedded{nullptr};

// Every compile writes all the sources out as files, so one that cannot be would fail them all.
void RefuseUnwritableName(const fs::path& path, const auto& others) {
  const auto refuse = [&](std::string_view reason) {
    Fail(Status::InvalidArgument, "'{}' cannot name a source; {}", path.string(), reason);
  };
  for (fs::path part = path; !part.empty(); part = part.parent_path()) {
    if (part.filename().native().size() > NAME_MAX) refuse("a part of it is too long for a file");
    if (part != path && others.contains(part)) refuse(part.string() + " is a source, not a folder");
  }
  const std::string folder = path / "";
  const auto inside = others.lower_bound(folder);
  if (inside != others.end() && inside->first.starts_with(folder)) {
    refuse("it is the folder of " + inside->first);
  }
}

}  // namespace

EmbeddedSources::EmbeddedSources(std::span<const EmbeddedFile> files) {
  auto* folder = new EmbeddedFolder{files, latest_embedded.load()};
  while (!latest_embedded.compare_exchange_weak(folder->earlier, folder)) {
  }
}

EmbeddedPacks::EmbeddedPacks(std::span<const EmbeddedFile> files) {
  for (const auto& file : files) RegisterEmbeddedPack(file.Bytes());
}

std::string NormalSourceName(std::string_view name) { return fs::path(name).lexically_normal(); }

bool SourceLibrary::Add(std::string_view name, std::string text) {
  const fs::path path = NormalSourceName(name);
  if (!path.has_filename() || path.is_absolute() || path == "." || *path.begin() == "..") {
    Fail(Status::InvalidArgument,
         "'{}' cannot name a source; use a relative path without '..', such as 'saxpy.cpp'", name);
  }
  const std::scoped_lock lock(mutex_);
  RefuseUnwritableName(path, added_);
  auto& current = added_[path];
  if (current && *current == text) return false;
  current = std::make_shared<const std::string>(std::move(text));
  snapshot_.reset();
  return true;
}

std::shared_ptr<const SourceMap> SourceLibrary::Snapshot() {
  struct Owner {
    SourceMap sources;
    std::vector<std::shared_ptr<const std::string>> texts;
  };
  const EmbeddedFolder* latest = latest_embedded.load();
  const std::scoped_lock lock(mutex_);
  if (snapshot_ && embedded_in_snapshot_ == latest) return snapshot_;

  const auto owner = std::make_shared<Owner>();
  for (const auto& [name, text] : added_) {
    owner->sources.emplace(name, *text);
    owner->texts.push_back(text);
  }
  for (const auto* folder = latest; folder != nullptr; folder = folder->earlier) {
    for (const auto& file : folder->files) owner->sources.emplace(file.name, file.Bytes());
  }
  embedded_in_snapshot_ = latest;
  snapshot_ = {owner, &owner->sources};
  return snapshot_;
}

}  // namespace kiln

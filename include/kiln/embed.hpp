#pragma once

// What the CMake functions kiln_embed_sources and kiln_embed_pack generate calls to. Other build
// systems may use it directly. Thread-safe.

#include <kiln/export.hpp>

#include <span>
#include <string_view>

namespace kiln {

/// Borrows its name and bytes.
struct EmbeddedFile {
  const char* name;
  const char* begin;
  const char* end;

  std::string_view Bytes() const { return {begin, end}; }
};

/// Constructing one offers `files` to every Handle as programs and headers. The files must stay in
/// memory for as long as the process uses kiln.
struct KILN_EXPORT EmbeddedSources {
  explicit EmbeddedSources(std::span<const EmbeddedFile> files);
};

/// As EmbeddedSources, for files made by `kiln pack`.
struct KILN_EXPORT EmbeddedPacks {
  explicit EmbeddedPacks(std::span<const EmbeddedFile> files);
};

}  // namespace kiln

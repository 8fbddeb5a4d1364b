#pragma once

#include <cstddef>
#include <string_view>

namespace kiln::cli {

/// Progress on standard error: one line that is redrawn on a terminal, and elsewhere a line for
/// each of so many parts of the work.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t steps, std::size_t parts = 10);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Advance(std::string_view finished);
  /// Only on a terminal.
  void Show(std::string_view activity) const;
  /// Prints a line that stays.
  void Say(std::string_view line) const;

 private:
  void Draw(std::string_view label) const;

  std::size_t steps_;
  std::size_t parts_;
  std::size_t done_ = 0;
  bool is_terminal_;
};

}  // namespace kiln::cli

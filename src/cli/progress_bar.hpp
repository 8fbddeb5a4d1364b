#pragma once

#include <cstddef>
#include <string_view>

namespace kiln::cli {

/// Progress on standard error: one line that is redrawn on a terminal, and elsewhere a line for
/// each tenth of the work.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t steps);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Advance(std::string_view finished);

 private:
  void Draw(std::string_view label) const;

  std::size_t steps_;
  std::size_t done_ = 0;
  bool is_terminal_;
};

}  // namespace kiln::cli

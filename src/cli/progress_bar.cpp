#include "progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace kiln::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::size_t steps, std::size_t parts)
    : steps_(steps), parts_(parts), is_terminal_(isatty(STDERR_FILENO) != 0) {
  if (is_terminal_ && steps_ > 0) Draw("");
}

ProgressBar::~ProgressBar() {
  if (is_terminal_) std::fputs(kEraseLine, stderr);
}

void ProgressBar::Advance(std::string_view finished) {
  const std::size_t parts_before = done_++ * parts_ / steps_;
  if (is_terminal_ || done_ * parts_ / steps_ != parts_before) Draw(finished);
}

void ProgressBar::Show(std::string_view activity) const {
  if (is_terminal_) Draw(activity);
}

void ProgressBar::Say(std::string_view line) const {
  fmt::print(stderr, "{}{}\n", is_terminal_ ? kEraseLine : "", line);
}

void ProgressBar::Draw(std::string_view label) const {
  constexpr std::size_t kWidth = 24;
  const std::string line =
      fmt::format("[{:<{}}] {}/{} {:.36}", std::string(done_ * kWidth / steps_, '#'), kWidth, done_,
                  steps_, label);
  std::fputs((is_terminal_ ? kEraseLine + line : line + "\n").c_str(), stderr);
}

}  // namespace kiln::cli

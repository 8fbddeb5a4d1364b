#pragma once

#include "tuning/subject.hpp"

#include <kiln/handle.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

/// Loads candidates' programs in order, on the Handle's background threads. One thread may use it.
class CompileQueue {
 public:
  struct Loaded {
    std::size_t index;
    std::string failure;  ///< Empty if there was none.
  };

  CompileQueue(const Handle& handle, const std::vector<Candidate>& candidates);
  CompileQueue(const CompileQueue&) = delete;
  CompileQueue& operator=(const CompileQueue&) = delete;
  /// Takes from the Handle the programs that this gave it. It does not wait for a compile.
  ~CompileQueue();

  /// The earliest candidate that is loaded, if one is within `wait`. None comes before the first.
  std::optional<Loaded> Take(std::chrono::milliseconds wait);

  /// Starts no more compiles.
  void Close();
  bool IsDrained() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace kiln

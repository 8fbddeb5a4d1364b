#pragma once

#include "tuning/subject.hpp"

#include <kiln/tuning.hpp>

#include <chrono>
#include <string>
#include <vector>

namespace kiln {

using Seconds = std::chrono::duration<double>;

struct SearchRequest {
  std::string name;  ///< For messages.
  Seconds budget;
  std::vector<Choice> earlier_choices{};  ///< Tried straight after the default.
};

struct SearchOutcome {
  /// As in a record, and each found right. Empty if the search learnt nothing.
  std::vector<Choice> choices;
  double default_milliseconds = 0;
  /// As in a record.
  std::optional<std::size_t> workspace_limit;
  std::size_t space_size = 0;
  std::vector<TriedCandidate> tried;
  /// Keep the choices' programs, so that adopting one does not compile it again.
  std::vector<Trial> trials;
};

/// True within a search's callbacks, where another search would wait for ever.
bool IsThisThreadSearching();

/// Screens candidates as they compile, races the quickest and checks the winners. A device has one
/// search at a time. Throws DeviceFailed, naming the parameters, if a candidate faults the device,
/// and InvalidArgument if the default is wrong and no other is right.
SearchOutcome RunSearch(const Handle& handle, Subject& subject, const TuningOptions& options,
                        const SearchRequest& request);

}  // namespace kiln

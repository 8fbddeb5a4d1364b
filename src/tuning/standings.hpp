#pragma once

// Who leads a search. A candidate competes only with those that need no more workspace than it.

#include "tuning/subject.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace kiln {

struct Entrant {
  bool IsRunning() const { return why_skipped.empty() && !readings.empty(); }
  /// The median reading, or zero.
  double Milliseconds() const;

  const Candidate& candidate;
  Trial trial{};
  int calls = 1;  ///< In one reading.
  std::vector<double> readings{};
  std::string why_skipped{};
  bool is_checked = false;
};

using Entrants = std::vector<Entrant*>;

/// Those still in the running, the quickest first.
Entrants Ranked(Entrants entrants);

/// The least time among those that need at most so much workspace; infinite if there are none.
double TimeToBeat(const Entrants& entrants, std::size_t workspace_bytes);

/// The quickest first, each needing less workspace than the one before and taking clearly longer.
Entrants Front(const Entrants& entrants);

/// The front, and the few within the offered workspace that might win by a closer look.
Entrants Finalists(const Entrants& entrants, std::size_t offered_bytes);

}  // namespace kiln

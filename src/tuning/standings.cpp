#include "tuning/standings.hpp"

#include "support/sort.hpp"

#include <algorithm>
#include <limits>

namespace kiln {
namespace {

constexpr double kWorthMoreWorkspace = 0.99;
constexpr double kCloseBehind = 1.1;
constexpr std::size_t kMostCloseFinalists = 8;

}  // namespace

double Entrant::Milliseconds() const {
  if (readings.empty()) return 0;
  std::vector<double> sorted = readings;
  std::ranges::sort(sorted);
  return sorted[(sorted.size() - 1) / 2];
}

Entrants Ranked(Entrants entrants) {
  std::erase_if(entrants, [](const Entrant* entrant) { return !entrant->IsRunning(); });
  StableSortBy(entrants, &Entrant::Milliseconds);
  return entrants;
}

double TimeToBeat(const Entrants& entrants, std::size_t workspace_bytes) {
  double least = std::numeric_limits<double>::infinity();
  for (const Entrant* entrant : entrants) {
    if (!entrant->IsRunning() || entrant->candidate.workspace_bytes > workspace_bytes) continue;
    least = std::min(least, entrant->Milliseconds());
  }
  return least;
}

Entrants Front(const Entrants& entrants) {
  Entrants by_workspace = Ranked(entrants);
  StableSortBy(by_workspace, [](const Entrant* each) { return each->candidate.workspace_bytes; });
  Entrants front;
  for (Entrant* entrant : by_workspace) {
    if (front.empty() || entrant->Milliseconds() < kWorthMoreWorkspace * front[0]->Milliseconds()) {
      front.insert(front.begin(), entrant);
    }
  }
  return front;
}

Entrants Finalists(const Entrants& entrants, std::size_t offered_bytes) {
  Entrants finalists = Front(entrants);
  const std::size_t most = finalists.size() + kMostCloseFinalists;
  const double limit = kCloseBehind * TimeToBeat(entrants, offered_bytes);
  for (Entrant* entrant : Ranked(entrants)) {
    if (finalists.size() == most || entrant->Milliseconds() > limit) break;
    if (entrant->candidate.workspace_bytes > offered_bytes) continue;
    if (std::ranges::count(finalists, entrant) == 0) finalists.push_back(entrant);
  }
  return finalists;
}

}  // namespace kiln

#pragma once

// What the pipelines' models of time share.

#include <cmath>
#include <cstdint>
#include <initializer_list>

namespace kiln {

inline double Real(std::int64_t number) { return static_cast<double>(number); }

/// The time of work that overlaps, though never fully.
inline double PartlyOverlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time;
  return std::sqrt(sum);
}

/// The time of work that overlaps almost fully.
inline double MostlyOverlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

}  // namespace kiln

#pragma once

#include <kiln/problem.hpp>

#include <random>

namespace kiln::test {

/// A small valid problem of any kind, with at most a few million products. A seed gives the same
/// problems with every compiler. Print one with ToLine.
Problem RandomProblem(std::mt19937& random);

}  // namespace kiln::test

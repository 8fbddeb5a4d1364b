#pragma once

#include "ops/verifier.hpp"

#include <oneapi/dnnl/dnnl.hpp>

namespace kiln::test {

struct Stage {
  dnnl::algorithm function;
  float alpha = 0;
  float beta = 0;
};

/// The activation as a chain of oneDNN's functions.
std::vector<Stage> StagesOf(const Activation& activation);

/// Has oneDNN work out the whole result, epilogue and all, in f32:
///   verifier.Check(OneDnnReference(verifier.inputs()))
OtherReference OneDnnReference(const Inputs& inputs);

}  // namespace kiln::test

#pragma once

#include "ops/verifier.hpp"

namespace kiln::test {

/// Has oneDNN work out the whole result, epilogue and all, in f32:
///   verifier.Check(OneDnnReference(verifier.inputs()))
OtherReference OneDnnReference(const Inputs& inputs);

}  // namespace kiln::test

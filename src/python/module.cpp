#include "python/call_plan.hpp"
#include "python/call_signature.hpp"
#include "python/description.hpp"
#include "python/handle.hpp"
#include "python/plans.hpp"
#include "python/tensor.hpp"
#include "python/tunable_kernel.hpp"
#include "python/tuning.hpp"

// A type comes before the functions that name it.
NB_MODULE(_kiln, module) {
  using namespace kiln::python;
  // What a program still holds when it ends is no leak of kiln's.
  nb::set_leak_warnings(false);
  module.attr("__version__") = KILN_VERSION;
  BindErrors(module);
  BindKernel(module);
  BindHandle(module);
  BindTuning(module);
  BindTunableKernel(module);
  BindTensor(module);
  BindDescriptions(module);
  BindPlans(module);
  BindCallSignature(module);
  BindCallPlan(module);
}

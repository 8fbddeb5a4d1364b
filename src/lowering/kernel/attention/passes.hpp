#pragma once

#include "lowering/kernel/kernel.hpp"

namespace kiln::lowering::attention {

/// Each fills in the body of the machine's function.
void EmitForward(const Kernel& kernel);
void EmitMerge(const Kernel& kernel);
void EmitBackward(const Kernel& kernel);
void EmitWgmmaForward(const Kernel& kernel);
void EmitWgmmaBackward(const Kernel& kernel);

}  // namespace kiln::lowering::attention

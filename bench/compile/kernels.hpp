#pragma once

#include "compiler/compiler.hpp"

#include <fmt/format.h>

namespace kiln::bench {

/// Each `index` gives a different program.
inline std::string SaxpySource(int index) {
  return fmt::format(R"(
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i] + {};
}})",
                     index);
}

/// What a Handle does for a program before it loads the binary on its device.
inline Origin Build(const Compiler& compiler, const std::string& source, const Target& target) {
  const auto sources = std::make_shared<const SourceMap>(SourceMap{{"kernel.cpp", source}});
  return compiler.Build({ResolveProgram("kernel.cpp", {}, {}, *sources), sources, target}).origin;
}

}  // namespace kiln::bench

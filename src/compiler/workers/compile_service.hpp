#pragma once

#include "compiler/front_end/job.hpp"

#include <kiln/settings.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace kiln {

unsigned CompileJobs(const Settings& settings);
std::chrono::seconds CompileTimeLimit(const Settings& settings);

/// These run a front end in a worker, or in this process if the settings allow no workers. The
/// lowering always has a worker.
CompileResult RunCompile(const Toolchain& toolchain, const CompileJob& job,
                         const Settings& settings);
CompilerIdentity RunIdentify(const Toolchain& toolchain, const Settings& settings);

/// The worker's side of the two calls above.
std::string AnswerCompileRequest(std::string_view message, decltype(CompileHere)& compile,
                                 decltype(IdentifyHere)& identify);

}  // namespace kiln

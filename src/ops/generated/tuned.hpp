#pragma once

// Generated kernels, as a subject for the tuner.

#include "ops/generated/executable.hpp"
#include "ops/generated/generated_definition.hpp"
#include "tuning/records/record.hpp"

#include <kiln/tuning.hpp>

#include <string_view>

namespace kiln {

/// What records call the kernel of every generated problem.
inline constexpr std::string_view kGeneratedKernel = "generated";

RecordKey RecordKeyOf(const Handle& handle, const GeneratedDefinition& definition);

/// The default plan and its parameters. To fit the workspace it gives up repacking, then split-K.
std::pair<Plan, std::string_view> PlanWithin(const GeneratedDefinition& definition,
                                             const PlanOptions& options,
                                             std::size_t workspace_bytes);

struct TunedExecutable {
  Executable executable;
  TuningResult result;
};

/// Chooses the kernels as the Handle's policy says. A search makes its own tensors.
TunedExecutable LoadTuned(const Handle& handle, const GeneratedDefinition& definition,
                          const TuningOptions& options = {});
TunedExecutable LoadTuned(const Handle& handle, const Problem& problem,
                          const TuningOptions& options = {});

/// By a record or else by default, with no search.
TunedExecutable LoadRecorded(const Handle& handle, const GeneratedDefinition& definition,
                             std::size_t workspace_bytes);

/// What that would load.
std::vector<ProgramSpec> RecordedPrograms(const Handle& handle,
                                          const GeneratedDefinition& definition,
                                          std::size_t workspace_bytes);

}  // namespace kiln

#pragma once

#include "ops/definition.hpp"
#include "plan/plan.hpp"
#include "support/digest.hpp"

namespace kiln {

/// The parameters that stand for the default plan, whose kernels serve any batch, image size or
/// length.
inline constexpr std::string_view kDefaultParameters = "default";
/// The same with no repacking. A pack's unsplit plan can stand in for it.
inline constexpr std::string_view kUnrepackedParameters = "default,unrepacked";
/// The same with no split or repacking, and so with no workspace.
inline constexpr std::string_view kUnsplitParameters = "default,unsplit";

/// An operation whose kernels are generated for each device, as the tuner and packs see it.
class GeneratedDefinition : public Definition {
 public:
  virtual std::string Line() const = 0;
  /// The line by which its tuning records go. It leaves out what does not change the best kernel.
  virtual std::string RecordLine() const = 0;
  /// The key of its plans in a pack. The numbers that a launch passes are no part of it.
  virtual Digest PlanKey() const = 0;
  virtual double FlopCount() const = 0;

  /// The plan that a record's parameters mean.
  virtual Plan PlanOf(PlanOptions options, std::string_view parameters) const = 0;
  /// Those that a search may try besides the default, from the most promising.
  virtual std::vector<Plan> Space(PlanOptions options) const = 0;

  std::vector<ProgramSpec> Programs() const final { return {}; }
  const GeneratedDefinition* generated() const final { return this; }
};

using GeneratedPtr = std::unique_ptr<const GeneratedDefinition>;

/// Throws as Problem::Validate does.
GeneratedPtr DefineGenerated(const Problem& problem);
/// One for each operation of a line. Throws InvalidArgument if it has none, or one whose kernels
/// are not generated.
std::vector<GeneratedPtr> DefineGenerated(std::string_view line);

/// By a user's tuning, or else by default. Unlike a record's, it is specialised only if the options
/// say so.
Plan PlanAsGiven(const GeneratedDefinition& definition, PlanOptions options,
                 const std::optional<std::string>& tuning);

}  // namespace kiln

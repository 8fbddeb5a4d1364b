#include "ops/generated/tuned.hpp"

#include "conformance/device_test.hpp"
#include "ops/generated/packed_plans.hpp"
#include "random_plan.hpp"
#include "store/pack.hpp"
#include "tuning/scripted.hpp"

namespace kiln::test {
namespace {

class Tuned : public TimingTest {
 protected:
  /// Stops after a few candidates.
  TunedExecutable Search(const Problem& of, TuningOptions options = {}) const {
    std::stop_source source;
    options.search = true;
    options.budget = std::chrono::hours(1);
    options.stop = source.get_token();
    options.on_progress = [&](const TuningProgress& progress) {
      if (progress.tried == 3) source.request_stop();
    };
    return LoadTuned(handle(), of, options);
  }

  Problem problem = ParseLine("-t f32 -g 1 -m 32 -n 32 -k 512").at(0);
};
KILN_ON_EVERY_DEVICE(Tuned);

TEST_P(Tuned, WinnerVerifiesAndServesUnderAnyEpilogue) {
  const auto [executable, result] = Search(problem);
  const Verifier verifier(handle(), problem, result.workspace_bytes);
  executable(verifier.operands());
  EXPECT_EQ(verifier.Check().fault, "");
  EXPECT_THAT(TuneProblem(handle(), ToLine(problem)), ElementsAre(Chose(result.parameters)));
  for (const char* mode :
       {" --deterministic 1", " --bias 1 --activation gelu", " --epilogue 'acc + 2 * c'"})
    EXPECT_THAT(TuneProblem(handle(), ToLine(problem) + mode),
                ElementsAre(Chose(result.parameters)));
  EXPECT_THAT(TuneProblem(handle(), ToLine(problem) + " --tf32 1"),
              ElementsAre(Chose("default", TuningMatch::Default)));
}

TEST_P(Tuned, KeepsWithinTheWorkspaceOnOffer) {
  problem = ParseLine("-t f32 -g 1 -m 16 -n 16 -k 4096").at(0);
  EXPECT_EQ(LoadTuned(handle(), problem, {.workspace_bytes = 0}).executable.plan().workspace_bytes,
            0);
  EXPECT_EQ(Search(problem, {.workspace_bytes = 0}).executable.plan().workspace_bytes, 0);
}

TEST(PlanWithin, GivesUpCopiesBeforeSplitK) {
  const GeneratedPtr gemm = DefineGenerated(ParseLine("-t f16 -m 512 -n 512 -k 100001").at(0));
  const auto within = [&](std::size_t megabytes) {
    const auto [plan, parameters] =
        PlanWithin(*gemm, {Target::Parse("gfx942"), 304}, megabytes << 20);
    EXPECT_LE(plan.workspace_bytes, megabytes << 20);
    return std::tuple(parameters, plan.tuning.repack, plan.tuning.SplitK() > 1);
  };
  EXPECT_THAT(within(512), testing::FieldsAre("default", Repack::Channels, true));
  EXPECT_THAT(within(32), testing::FieldsAre("default,unrepacked", Repack::None, true));
  EXPECT_THAT(within(1), testing::FieldsAre("default,unsplit", Repack::None, false));
}

TEST_P(Tuned, PacksUnsplitPlanStandsInForAnUnrepackedOne) {
  const GeneratedPtr gemm = DefineGenerated(problem);
  const PlanOptions options = PlanOptionsFor(handle());
  const Plan plan = gemm->PlanOf(options, kUnsplitParameters);
  PackWriter writer;
  writer.Add(gemm->PlanKey(), StoredPlan::Of(*gemm, options, kUnsplitParameters, plan).Write());
  settings.packs = {{sandbox.Write("plans.kpack", writer.Finish())}};
  const Handle reader(settings);
  const PackedPlans packed(reader, *gemm, 0);
  EXPECT_NE(packed.Find(kUnrepackedParameters), nullptr);
  EXPECT_EQ(packed.Find(kDefaultParameters), nullptr);
}

TEST_P(Tuned, RecordOfAnotherGeneratorIsANearMatch) {
  Records(settings).Replace(
      {KeyOn(handle(), "generated", ToLine(problem)), {{"default,unsplit", 1, 0, "generator 0"}}});
  const CapturedLog log(LogLevel::Debug);
  EXPECT_THAT(LoadTuned(handle(), problem).result, Chose("default,unsplit", TuningMatch::Near));
  EXPECT_THAT(log.Messages(), testing::Contains(HasSubstr("tune again")));
}

TEST_P(Tuned, RecordThatWasStoredWithItsEpilogueStillServes) {
  problem.epilogue.has_bias = true;
  Records(settings).Replace(
      {KeyOn(handle(), "generated", ToLine(problem)), {{"default,unsplit", 1}}});
  EXPECT_THAT(LoadTuned(handle(), problem).result, Chose("default,unsplit"));
}

TEST_P(Tuned, RecordThatTheGeneratorRefusesIsIgnored) {
  for (const char* parameters : {"fma,tile=3x3x3", "a later form"}) {
    Records(settings).Replace({KeyOn(handle(), "generated", ToLine(problem)), {{parameters, 1}}});
    EXPECT_THAT(LoadTuned(handle(), problem).result, Chose("default", TuningMatch::Default));
  }
  EXPECT_EQ(Search(problem).result.match, TuningMatch::Exact);
}

}  // namespace
}  // namespace kiln::test

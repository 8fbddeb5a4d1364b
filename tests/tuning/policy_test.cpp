#include "scripted.hpp"

namespace kiln::test {
namespace {

using Policy = ScriptedTest;

TEST_F(Policy, DecidesWhetherToSearchAsMIOpenDoes) {
  using enum TuningPolicy;
  // Without a record and with one; in each, when the call does not ask to search and when it does.
  const std::map<TuningPolicy, std::array<std::string, 4>> outcomes{
      {None, {"slow", "quick", "recorded", "recorded"}},
      {DbUpdate, {"slow", "quick", "recorded", "quick"}},
      {Search, {"quick", "quick", "recorded", "recorded"}},
      {SearchDbUpdate, {"quick", "quick", "quick", "quick"}},
      {DbClean, {"slow", "slow", "slow", "slow"}}};
  slow_then_quick.push_back({"recorded", {3}});
  for (const auto& [policy, expected] : outcomes) {
    handle.SetTuningPolicy(policy);
    for (std::size_t index = 0; index < expected.size(); ++index) {
      SCOPED_TRACE(fmt::format("{} {}", ToString(policy), index));
      Records(settings).Remove(key);
      if (index >= 2) Records(settings).Replace(RecordOf(key, "recorded"));
      EXPECT_EQ(Run(slow_then_quick, {.search = index % 2 == 1}).parameters, expected[index]);
      EXPECT_EQ(Stored() ? Stored()->choices[0].parameters : "slow", expected[index]);
    }
  }
}

TEST_F(Policy, ComesFromTheEnvironmentInAnyCaseOrAsANumber) {
  settings.tuning_policy.reset();
  for (const auto& [text, number] : {std::pair("none", 1),
                                     {"Db_Update", 2},
                                     {" SEARCH ", 3},
                                     {"SearchDbUpdate", 4},
                                     {"5", 5},
                                     {"", 1}}) {
    const ScopedEnvironment variable("KILN_TUNING_POLICY", text);
    EXPECT_EQ(static_cast<int>(Handle(settings).GetTuningPolicy()), number) << text;
  }
  const ScopedEnvironment variable("KILN_TUNING_POLICY", "6");
  EXPECT_FAILS(Handle(settings), Status::InvalidArgument, "KILN_TUNING_POLICY", "SEARCH_DB_UPDATE");
  EXPECT_FAILS(handle.SetTuningPolicy(static_cast<TuningPolicy>(0)), Status::InvalidArgument,
               "0 is not a tuning policy");
}

TEST_F(Policy, ExplicitNoneOutranksTheEnvironment) {
  const ScopedEnvironment variable("KILN_TUNING_POLICY", "SEARCH");
  settings.tuning_policy.reset();
  handle = Handle(settings);
  {
    const ScopedTuningPolicy scope(handle, false);
    EXPECT_THAT(Run(slow_then_quick, {}), Chose("slow", TuningMatch::Default));
  }
  EXPECT_THAT(Run(slow_then_quick, {}), Chose("quick"));
}

TEST_F(Policy, ScopeRestoresItAfterAnExceptionOrAMove) {
  static_assert(std::is_nothrow_destructible_v<ScopedTuningPolicy>);
  handle.SetTuningPolicy(TuningPolicy::DbUpdate);
  const auto fail_within_scope = [&] {
    const ScopedTuningPolicy scope(handle, true);
    Fail(Status::Internal, "{}", ToString(handle.GetTuningPolicy()));
  };
  EXPECT_FAILS(fail_within_scope(), Status::Internal, "SEARCH");
  EXPECT_EQ(handle.GetTuningPolicy(), TuningPolicy::DbUpdate);

  std::optional<ScopedTuningPolicy> scope(std::in_place, handle, true);
  std::optional<Handle> moved(std::move(handle));
  scope.reset();
  EXPECT_EQ(moved->GetTuningPolicy(), TuningPolicy::DbUpdate);
  scope.emplace(*moved, false);
  moved.reset();
}

}  // namespace
}  // namespace kiln::test

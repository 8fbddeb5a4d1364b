#include "device_test.hpp"

#include <boost/range/concepts.hpp>
#include <boost/range/size.hpp>

namespace kiln::test {
namespace {

BOOST_CONCEPT_ASSERT((boost::RandomAccessRangeConcept<KernelRange>));

class Keys : public DeviceTest {
 protected:
  KernelInvoke AddValue(const std::string& config, int value, std::size_t index = 0) const {
    return handle().AddKernel("value", config, "basic.hip", "value", {1}, {1},
                              "-DVALUE=" + std::to_string(value), index);
  }
};
KILN_ON_EVERY_DEVICE(Keys);

TEST_P(Keys, AddKernelAlwaysRebindsItsSlot) {
  const KernelInvoke first = AddValue("a", 1);
  AddValue("a", 2);
  EXPECT_EQ(ResultOf(handle().GetKernel("value", "a")), 2);
  EXPECT_EQ(ResultOf(first), 1);

  handle().AddKernel("value", "a", "basic.hip", "mark", {8}, {32}, "-DVALUE=2");
  EXPECT_EQ(handle().GetKernel("value", "a").GetName(), "mark");
  EXPECT_EQ(handle().GetKernel("value", "a").GetGlobalDims(), Size3{32});
  EXPECT_EQ(handle().GetStatistics().compiles, 2);
}

TEST_P(Keys, CacheIndexGrowsTheListWithBlanks) {
  AddValue("a", 1, 2);
  const KernelRange kernels = handle().GetKernels("value", "a");
  ASSERT_EQ(boost::size(kernels), 3);
  EXPECT_FALSE(kernels.front());
  EXPECT_FAILS(kernels.front()(nullptr), Status::InvalidArgument, "blank");
  EXPECT_FAILS(handle().GetKernel("value", "a"), Status::NotFound, "index 0");
  EXPECT_EQ(ResultOf(kernels[2]), 1);
  EXPECT_FAILS(AddValue("a", 1, ~0UL), Status::InvalidArgument, "cache_index");
}

TEST_P(Keys, UnknownClearedAndEmptyKeys) {
  EXPECT_TRUE(handle().GetKernels("value", "a").empty());
  EXPECT_FAILS(handle().GetKernel("value", "a"), Status::NotFound, "'value'", "'a'");

  const KernelInvoke held = AddValue("a", 1);
  EXPECT_TRUE(handle().HasKernel("value", "a"));
  EXPECT_FALSE(handle().HasKernel("valu", "ea"));
  handle().ClearKernels("value", "a");
  EXPECT_FALSE(handle().HasKernel("value", "a"));
  EXPECT_EQ(ResultOf(held), 1);

  EXPECT_EQ(ResultOf(AddValue("", 1)), 1);
  EXPECT_FALSE(handle().HasKernel("value", ""));
  EXPECT_FAILS(handle().ClearKernels("value", ""), Status::InvalidArgument, "network config");
}

TEST_P(Keys, FailedAddKernelLeavesTheSlot) {
  AddValue("a", 1);
  EXPECT_FAILS(handle().AddKernel("value", "a", "basic.hip", "valu", {1}, {1}, "-DVALUE=1"),
               Status::NotFound, "no kernel 'valu'", "value");
  EXPECT_EQ(ResultOf(handle().GetKernel("value", "a")), 1);
}

TEST_P(Keys, ProgramLimitSparesInvokersAndRegisteredKernels) {
  handle().SetProgramLimit(1);
  const KernelInvoke held = AddValue("a", 1);
  AddValue("b", 2);
  AddValue("c", 3);
  EXPECT_EQ(handle().GetStatistics().loaded_programs, 1);
  EXPECT_EQ(handle().GetStatistics().evictions, 2);
  EXPECT_FALSE(handle().HasProgram("basic.hip", "-DVALUE=2"));

  EXPECT_EQ(ResultOf(held), 1);
  EXPECT_EQ(ResultOf(handle().GetKernel("value", "b")), 2);
  EXPECT_EQ(ResultOf(handle().GetKernels("value", "c").front()), 3);
  EXPECT_EQ(handle().GetStatistics().loaded_programs, 1);
  EXPECT_EQ(handle().GetStatistics().compiles, 3);
  EXPECT_FAILS(handle().SetProgramLimit(0), Status::InvalidArgument, "at least 1");
}

TEST_P(Keys, ProgramLimitDropsTheLeastRecentlyUsed) {
  handle().SetProgramLimit(2);
  AddValue("a", 1);
  AddValue("b", 2);
  handle().GetKernel("value", "a");
  AddValue("c", 3);
  EXPECT_TRUE(handle().HasProgram("basic.hip", "-DVALUE=1"));
  EXPECT_FALSE(handle().HasProgram("basic.hip", "-DVALUE=2"));
}

}  // namespace
}  // namespace kiln::test

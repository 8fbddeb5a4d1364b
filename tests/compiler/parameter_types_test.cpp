#include "compiler/parameter_types.hpp"

#include "common/compilers.hpp"

namespace kiln::test {
namespace {

using testing::ElementsAre;

class Parameters : public CompilerTest {
 protected:
  static std::vector<std::string> Texts(const ParameterTypes& all, const KernelInfo& kernel) {
    std::vector<std::string> texts;
    for (const ParameterType& type : all.at(kernel.entry)) texts.push_back(type.text);
    return texts;
  }
};
KILN_WITH_EVERY_COMPILER(Parameters);

TEST_P(Parameters, AreRecordedOrProbed) {
  const std::string text = R"(
    #include <hip/hip_fp16.h>
    template <typename A, typename B> struct Pair { A a; B b; };
    template <typename T> struct Wider { using Type = double; };
    typedef unsigned short Index;
    extern "C" __global__ void plain(Index, const float* __restrict__, Pair<int, char>, __half) {}
    namespace inner { extern "C" __global__ void nested(bool) {} }
    template <typename T> __global__ void generic(T, typename Wider<T>::Type) {}
  )";
  sources.Add("types.hip", text);
  const auto binary = Build("types.hip", "", {"generic<long>"}).binary;
  ParameterTypes types = RecordedParameterTypes(*binary);
  if (const std::string rows = ParameterProbeSource(*binary); !rows.empty()) {
    sources.Add("probe.hip", text + "\n" + rows);
    types.merge(ProbedParameterTypes(*binary, *Build("probe.hip").binary));
  }
  const KernelInfo& plain = binary->FindKernel("plain");
  EXPECT_THAT(Texts(types, plain),
              ElementsAre("unsigned short", "float const*", "Pair<int, char>", testing::_));
  EXPECT_EQ(types.at(plain.entry).back().kind, ParameterType::Kind::Float);
  // The mangled name does not say what the trait gives, so on a GPU it stays unknown.
  EXPECT_THAT(Texts(types, binary->FindKernel("generic<long>")),
              ElementsAre("long", Is(Backend::Host) ? "double" : ""));
}

TEST_P(Parameters, AreInOpenClsMetadata) {
  if (!Is(Backend::Hip)) GTEST_SKIP() << "OpenCL C is for AMD";
  sources.Add("types.cl", "kernel void k(uint n, global const float* x, global half* y) {}");
  const auto binary = Build("types.cl").binary;
  EXPECT_THAT(Texts(RecordedParameterTypes(*binary), binary->FindKernel("k")),
              ElementsAre("uint", "float const*", "half*"));
}

}  // namespace
}  // namespace kiln::test

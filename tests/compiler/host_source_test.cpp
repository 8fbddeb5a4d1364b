#include "compiler/front_end/host_source.hpp"

#include "common/helpers.hpp"
#include "support/text.hpp"

namespace kiln::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> KernelsOf(const std::string& source) {
  return RewriteForHost(ReplaceAll(source, "__global__", "__attribute__((kiln_kernel))")).kernels;
}

TEST(HostSource, FindsKernelsInNamespacesAndLinkageBlocks) {
  EXPECT_THAT(KernelsOf(R"(
    extern "C" { __global__ void a(int* p) { if (p) { } } }
    namespace x::y { namespace { __global__ void __attribute__((aligned(8))) b() {} } }
    namespace z { __global__ void c(int); }
    __global__ void z::c(int) {}
    void __global__ d(S s = {1, 2}) {})"),
              ElementsAre("a", "x::y::b", "z::c", "d"));
}

TEST(HostSource, LeavesOutTemplatesOverloadsDeclarationsAndStrings) {
  EXPECT_THAT(KernelsOf(R"cpp(
                template <int N>
                __global__ void a() {}
                __global__ void b(int) {}
                __global__ void b(float) {}
                __global__ void c();
                const char* s = "__global__ void d() {";
                const char* r = R"x(")} __global__ void e() {)x";
                char brace = '{';
                int n = 1'000;
                __global__ void f() {})cpp"),
              ElementsAre("f"));
}

}  // namespace
}  // namespace kiln::test

// A library that brings its own copies of what kiln's headers supply, as run-time compiled ones do.
#if defined(__HIPCC_RTC__) || defined(__CUDACC_RTC__)

typedef signed char int8_t;
typedef unsigned short uint16_t;
#define INT_MAX 0x7fffffff
#define M_PI 3.141592653589793

namespace std {
template <class Type>
struct remove_const {
  typedef Type type;
};
template <class Type>
struct remove_const<const Type> {
  typedef Type type;
};
}  // namespace std

#include <hip/hip_runtime.h>

#include <type_traits>
#include <utility>

namespace std {
template <class Type>
using remove_const_t = typename remove_const<Type>::type;

template <class Type>
struct numeric_limits {
  static constexpr Type max() { return 127; }
};
}  // namespace std

#else

#include <limits>
#include <memory>
#include <type_traits>

#endif

#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))

// Stand-ins for built-ins that some compiler lacks. Their odd results show which one is called.
__device__ inline long long atomicSub(long long*, long long) { return 41; }
__device__ inline short __shfl_sync(unsigned long long, short, int) { return 42; }

extern "C" __global__ void check(int* failed_line) {
  std::remove_const_t<const int8_t> small = 0;
  small = std::numeric_limits<int8_t>::max();
  CHECK(small == 127 && std::is_unsigned<uint16_t>::value);

  long long wide = 0;
  CHECK(atomicSub(&wide, 1) == 41);
  CHECK(__shfl_sync(~0ull, short{1}, 0) == 42);

  atomicAdd(failed_line + 1, 1);
}

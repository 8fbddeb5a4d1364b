// Atomics for every 32- and 64-bit number, built on those that all back ends have for unsigned and
// unsigned long long. Where the compiler has an exact overload of its own, that one wins.
#pragma once

#include <kiln/traits.h>

namespace kiln_device {

template <int kBytes>
struct AtomicWordOfSize {};
template <>
struct AtomicWordOfSize<4> {
  using Type = unsigned;
};
template <>
struct AtomicWordOfSize<8> {
  using Type = unsigned long long;
};
template <class Value>
using AtomicWord = typename AtomicWordOfSize<sizeof(Value)>::Type;

template <class Value>
using IfAtomic = EnableIf<IsNumber<Value>::value && sizeof(Value) >= 4, Value>;
template <class Value>
using IfAtomicInteger = EnableIf<Number<Value>::kInteger, IfAtomic<Value>>;
template <class Value>
using IfAtomicFloat = EnableIf<Number<Value>::kFloat, Value>;

// Replaces *address with update(*address) and returns the old value. It compares bits, so that a
// NaN ends the loop too.
template <class Value, class Update>
__device__ __forceinline__ Value AtomicUpdate(Value* address, Update update) {
  using Bits = AtomicWord<Value>;
  Bits* const word = reinterpret_cast<Bits*>(address);
  Bits seen = *const_cast<volatile Bits*>(word), expected;
  do {
    expected = seen;
    seen = atomicCAS(word, expected, BitCast<Bits>(update(BitCast<Value>(expected))));
  } while (seen != expected);
  return BitCast<Value>(seen);
}

// Adds to a 16-bit float through the aligned 32-bit word that holds it.
template <class Value>
__device__ __forceinline__ Value AtomicAddNarrow(Value* address, Value value) {
  const unsigned offset = reinterpret_cast<size_t>(address) & 2, shift = offset * 8;
  const auto extract = [=](unsigned word) {
    return BitCast<Value>(static_cast<unsigned short>(word >> shift));
  };
  unsigned* const holder = reinterpret_cast<unsigned*>(reinterpret_cast<char*>(address) - offset);
  return extract(AtomicUpdate(holder, [=](unsigned word) {
    const unsigned sum = BitCast<unsigned short>(__hadd(extract(word), value));
    return (word & ~(0xffffu << shift)) | sum << shift;
  }));
}

}  // namespace kiln_device

#define KILN_ATOMIC_ON_BITS(name, If)                                                        \
  template <class Value>                                                                     \
  __device__ __forceinline__ kiln_device::If<Value> name(Value* address,                     \
                                                         kiln_device::SameAs<Value> value) { \
    using Bits = kiln_device::AtomicWord<Value>;                                             \
    return kiln_device::BitCast<Value>(                                                      \
        name(reinterpret_cast<Bits*>(address), kiln_device::BitCast<Bits>(value)));          \
  }
KILN_ATOMIC_ON_BITS(atomicAdd, IfAtomicInteger)
KILN_ATOMIC_ON_BITS(atomicAnd, IfAtomicInteger)
KILN_ATOMIC_ON_BITS(atomicOr, IfAtomicInteger)
KILN_ATOMIC_ON_BITS(atomicXor, IfAtomicInteger)
KILN_ATOMIC_ON_BITS(atomicExch, IfAtomic)
#undef KILN_ATOMIC_ON_BITS

#define KILN_ATOMIC_BY_LOOP(name, If, expression)                                            \
  template <class Value>                                                                     \
  __device__ __forceinline__ kiln_device::If<Value> name(Value* address,                     \
                                                         kiln_device::SameAs<Value> value) { \
    return kiln_device::AtomicUpdate(address, [=](Value old) { return expression; });        \
  }
KILN_ATOMIC_BY_LOOP(atomicAdd, IfAtomicFloat, old + value)
KILN_ATOMIC_BY_LOOP(atomicMin, IfAtomic, value < old ? value : old)
KILN_ATOMIC_BY_LOOP(atomicMax, IfAtomic, value > old ? value : old)
KILN_ATOMIC_BY_LOOP(atomicInc, IfAtomicInteger, old >= value ? 0 : old + 1)
KILN_ATOMIC_BY_LOOP(atomicDec, IfAtomicInteger, old == 0 || old > value ? value : old - 1)
#undef KILN_ATOMIC_BY_LOOP

template <class Value>
__device__ __forceinline__ kiln_device::IfAtomic<Value> atomicCAS(
    Value* address, kiln_device::SameAs<Value> expected, kiln_device::SameAs<Value> value) {
  using kiln_device::BitCast;
  using Bits = kiln_device::AtomicWord<Value>;
  return BitCast<Value>(
      atomicCAS(reinterpret_cast<Bits*>(address), BitCast<Bits>(expected), BitCast<Bits>(value)));
}

template <class Value>
__device__ __forceinline__ kiln_device::IfAtomic<Value> atomicSub(
    Value* address, kiln_device::SameAs<Value> value) {
  return atomicAdd(address, -value);
}

template <class Value>
__device__ __forceinline__ Value unsafeAtomicAdd(Value* address, kiln_device::SameAs<Value> value) {
  return atomicAdd(address, value);
}

// The tensors of a fused kernel, as types. After this the library puts a Slot for each; their lists
// Inputs, RowResults, ElementResults and AllSlots; kTensors and kWide; and the types of the
// arguments, Addresses and Scalars. A result's slot has its formula, as Compute.
#pragma once

#include "elements.h"
#include "fused_arguments.h"

namespace kiln_kernels {

/// kPosition is among the kernel's addresses, where the inputs come first.
template <int kPosition, typename Element, Access kHow, Source kFrom, int kUsers>
struct Slot {
  using Type = Element;
  using Bits = typename Element::Bits;
  static constexpr int kIndex = kPosition;
  static constexpr Access kAccess = kHow;
  static constexpr Source kSource = kFrom;
  static constexpr int kUses = kUsers;
};

template <typename... Slots>
struct SlotList {
  static constexpr int kCount = sizeof...(Slots);
  static constexpr int kCountInTerms = (((Slots::kUses & kInTerms) != 0) + ... + 0);

  template <typename Visit>
  static __device__ __forceinline__ void ForEach([[maybe_unused]] Visit visit) {
    (visit(Slots()), ...);
  }
};

template <typename Other, int kSources>
struct StridedIfFrom : Other {
  static constexpr Access kAccess = (Other::kSource & kSources) != 0 ? kStrided : Other::kAccess;
};

/// The list in which the slots from any of kSources move each lane by itself.
template <int kSources, typename List>
struct LaneByLane;
template <int kSources, typename... Slots>
struct LaneByLane<kSources, SlotList<Slots...>> {
  using List = SlotList<StridedIfFrom<Slots, kSources>...>;
};

template <typename Element, int kCount>
struct ArrayOf {
  Element values[kCount];
};

/// A Vector of a 16-bit type that is held as it was loaded, two elements to a register.
template <typename Type, int kWidth>
struct PackedVector {
  __device__ __forceinline__ float operator[](int lane) const {
    return Type::Decode(static_cast<unsigned short>(words[lane / 2] >> lane % 2 * 16));
  }

  alignas(2 * kWidth) unsigned words[kWidth / 2];
};

/// One input's vector. Its lanes lie at address_of(lane).
template <typename Input, int kWidth,
          bool kIsPacked =
              Input::kAccess == kContiguous && kWidth != 1 && sizeof(typename Input::Bits) == 2>
struct Loaded {
  template <typename AddressOf>
  __device__ __forceinline__ void Load(AddressOf address_of) {
    if constexpr (Input::kAccess == kContiguous) {
      vector = vector.At(address_of(0), 0);
    } else {
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        vector.lanes[lane] = *address_of(Input::kAccess == kRepeated ? 0 : lane);
    }
  }

  Vector<typename Input::Type, kWidth> vector;
};

template <typename Input, int kWidth>
struct Loaded<Input, kWidth, true> {
  using Packed = PackedVector<typename Input::Type, kWidth>;

  template <typename AddressOf>
  __device__ __forceinline__ void Load(AddressOf address_of) {
    vector = *reinterpret_cast<const Packed*>(address_of(0));
  }

  Packed vector;
};

/// A vector from each input.
template <int kWidth, typename List>
struct InputVectors;

template <int kWidth, typename... Slots>
struct InputVectors<kWidth, SlotList<Slots...>> : Loaded<Slots, kWidth>... {
  using Values = ArrayOf<float, kTotals + sizeof...(Slots)>;

  /// Those with a use in kUses and none in kSkipped, from address_of(slot, lane).
  template <int kUses, int kSkipped = 0, int kSources = kAnySource, typename AddressOf>
  __device__ __forceinline__ void Load(AddressOf address_of) {
    SlotList<Slots...>::ForEach([&](auto slot) KILN_INLINE {
      using Input = decltype(slot);
      if constexpr ((Input::kUses & kUses) != 0 && (Input::kUses & kSkipped) == 0 &&
                    (Input::kSource & kSources) != 0) {
        static_cast<Loaded<Input, kWidth>&>(*this).Load(
            [&](int lane) KILN_INLINE { return address_of(slot, lane); });
      }
    });
  }

  /// With those that are kPerRow from `others`.
  __device__ __forceinline__ InputVectors With(const InputVectors& others) const {
    return {
        static_cast<const Loaded<Slots, kWidth>&>(Slots::kSource == kPerRow ? others : *this)...};
  }

  /// What the formulas read.
  __device__ __forceinline__ Values ValuesOf(int lane, Pair totals = {}) const {
    return {{totals.first, totals.second,
             static_cast<const Loaded<Slots, kWidth>&>(*this).vector[lane]...}};
  }
};

template <int kWidth>
constexpr unsigned kAllLanes = (1U << kWidth) - 1;

/// Writes each result's formula of values_of(lane) at address_of(slot, lane), for each lane that
/// has its bit in `lanes`.
template <typename Results, int kWidth, typename ValuesOf, typename AddressOf>
__device__ __forceinline__ void WriteResults(const float* scalars, ValuesOf values_of,
                                             AddressOf address_of,
                                             unsigned lanes = kAllLanes<kWidth>) {
  Results::ForEach([&](auto slot) KILN_INLINE {
    using Result = decltype(slot);

    Vector<typename Result::Type, kWidth> vector;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane)
      vector.Set(lane, Result::Compute(values_of(lane).values, scalars));
    if (Result::kAccess == kContiguous && lanes == kAllLanes<kWidth>) {
      vector.StoreAt(address_of(slot, 0), 0);
    } else {
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        auto* address = address_of(slot, lane);
        if ((lanes >> lane & 1) != 0) *address = vector.lanes[lane];
      }
    }
  });
}

__device__ __forceinline__ float MinusInfinity() { return __uint_as_float(0xff800000); }

/// A NaN wins.
__device__ __forceinline__ float Greater(float a, float b) {
#if defined(KILN_BACKEND_CUDA) && __CUDA_ARCH__ >= 800
  float greater;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(greater) : "f"(a), "f"(b));
  return greater;
#else
  return a > b || a != a ? a : b;
#endif
}

}  // namespace kiln_kernels

// What kiln/wave.h needs, on AMD GPUs. A wave runs in lockstep, so only votes look at the mask.
#pragma once

#define KILN_CALL_SITE 0

namespace kiln_device {

using Lanes = unsigned long long;
using Word = unsigned;

__device__ __forceinline__ unsigned LaneId() { return __lane_id(); }
__device__ __forceinline__ Lanes ActiveLanes() { return ~0ull; }

__device__ __forceinline__ Word ShuffleWord(Lanes, Word word, int lane, int width, int) {
  return __shfl(word, lane & (width - 1), width);
}
__device__ __forceinline__ Word ShuffleWordUp(Lanes, Word word, unsigned delta, int width, int) {
  return __shfl_up(word, delta, width);
}
__device__ __forceinline__ Word ShuffleWordDown(Lanes, Word word, unsigned delta, int width, int) {
  return __shfl_down(word, delta, width);
}
__device__ __forceinline__ Word ShuffleWordXor(Lanes, Word word, int bits, int width, int) {
  return __shfl_xor(word, bits, width);
}

__device__ __forceinline__ Lanes Ballot(Lanes lanes, bool predicate, int) {
  return __ballot(predicate) & lanes;
}

__device__ __forceinline__ void SyncWave(Lanes, int) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

}  // namespace kiln_device

// hipRTC 5's __shfl does not wrap the source lane at the width.
#if HIP_VERSION_MAJOR < 6
#define __shfl __kiln_shfl
#endif

// hipRTC's own _sync forms refuse 32-bit masks, and trap on a mask that names an absent lane.
#if HIP_VERSION_MAJOR >= 7 || defined(HIP_ENABLE_WARP_SYNC_BUILTINS)
#define __shfl_sync __kiln_shfl_sync
#define __shfl_up_sync __kiln_shfl_up_sync
#define __shfl_down_sync __kiln_shfl_down_sync
#define __shfl_xor_sync __kiln_shfl_xor_sync
#define __ballot_sync __kiln_ballot_sync
#define __any_sync __kiln_any_sync
#define __all_sync __kiln_all_sync
#define __syncwarp __kiln_syncwarp
#endif

// What kiln/wave.h needs, on NVIDIA GPUs.
#pragma once

#define KILN_CALL_SITE 0

namespace kiln_device {

using Lanes = unsigned;
using Word = unsigned;

__device__ __forceinline__ unsigned LaneId() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
__device__ __forceinline__ Lanes ActiveLanes() { return __activemask(); }

__device__ __forceinline__ Word ShuffleWord(Lanes lanes, Word word, int lane, int width, int) {
  return __shfl_sync(lanes, word, lane, width);
}
__device__ __forceinline__ Word ShuffleWordUp(Lanes lanes, Word word, unsigned delta, int width,
                                              int) {
  return __shfl_up_sync(lanes, word, delta, width);
}
__device__ __forceinline__ Word ShuffleWordDown(Lanes lanes, Word word, unsigned delta, int width,
                                                int) {
  return __shfl_down_sync(lanes, word, delta, width);
}
__device__ __forceinline__ Word ShuffleWordXor(Lanes lanes, Word word, int bits, int width, int) {
  return __shfl_xor_sync(lanes, word, bits, width);
}

__device__ __forceinline__ Lanes Ballot(Lanes lanes, bool predicate, int) {
  return __ballot_sync(lanes, predicate) & lanes;
}

__device__ __forceinline__ void SyncWave(Lanes lanes, int) { __syncwarp(lanes); }

}  // namespace kiln_device

// NVRTC declares these, but the assembler refuses them for every GPU since Volta.
#define __ballot __kiln_ballot
#define __any __kiln_any
#define __all __kiln_all

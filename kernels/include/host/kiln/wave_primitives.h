// What kiln/wave.h needs, on the host: every operation is one exchange among the lanes.
#pragma once

#include <kiln/host_work_item.h>

#define KILN_CALL_SITE __builtin_LINE()

namespace kiln_device {

using Lanes = unsigned;
using Word = unsigned long long;

inline unsigned LaneId() { return kiln_host::Lane(); }
inline Lanes ActiveLanes() { return 0; }  // To Exchange: the lanes that get to the same site.

// A lane that took no part gives the reader its own word back.
inline Word ReadLane(Lanes lanes, Word word, unsigned source, int site) {
  const kiln_host::WaveResult& wave = kiln_host::Exchange(word, lanes, site);
  return source < kiln_host::kWaveSize && (wave.active >> source & 1) ? wave.values[source] : word;
}

// A shuffle splits the wave into segments of `width` lanes.
inline unsigned PlaceInSegment(int width) { return LaneId() & static_cast<unsigned>(width - 1); }
inline unsigned LanesToSegmentEnd(int width) {
  return static_cast<unsigned>(width) - PlaceInSegment(width);
}

inline Word ShuffleWord(Lanes lanes, Word word, int lane, int width, int site) {
  const unsigned first = LaneId() - PlaceInSegment(width);
  return ReadLane(lanes, word, first + static_cast<unsigned>(lane & (width - 1)), site);
}
inline Word ShuffleWordUp(Lanes lanes, Word word, unsigned delta, int width, int site) {
  return ReadLane(lanes, word, LaneId() - (delta <= PlaceInSegment(width) ? delta : 0), site);
}
inline Word ShuffleWordDown(Lanes lanes, Word word, unsigned delta, int width, int site) {
  return ReadLane(lanes, word, LaneId() + (delta < LanesToSegmentEnd(width) ? delta : 0), site);
}
inline Word ShuffleWordXor(Lanes lanes, Word word, int bits, int width, int site) {
  const unsigned self = LaneId(), source = self ^ static_cast<unsigned>(bits);
  return ReadLane(lanes, word, source < self + LanesToSegmentEnd(width) ? source : self, site);
}

inline Lanes Ballot(Lanes lanes, bool predicate, int site) {
  const kiln_host::WaveResult& wave = kiln_host::Exchange(predicate, lanes, site);
  Lanes votes = 0;
  for (unsigned lane = 0; lane < kiln_host::kWaveSize; ++lane) {
    if ((wave.active >> lane & 1) && wave.values[lane] != 0) votes |= 1u << lane;
  }
  return votes;
}

inline void SyncWave(Lanes lanes, int site) { kiln_host::Exchange(0, lanes, site); }

}  // namespace kiln_device

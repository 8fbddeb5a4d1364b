// LDS has 32 banks of 4 bytes, and serves a wave's access 128 bytes, or at most 32 lanes, at a
// time.

#include "plan/staging.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <vector>

namespace kiln {
namespace {

std::vector<Staging> EveryStaging() {
  std::vector<Staging> stagings;
  for (const int bytes : {1, 2, 4}) {
    const int chunk = kChunkBytes / bytes;
    for (int rows = 16; rows <= 256; rows *= 2) {
      for (int depth = chunk; depth <= 16 * chunk; depth *= 2) {
        for (int vector = 1; vector <= chunk; vector *= 2) {
          stagings.push_back({rows, depth, bytes, true, vector, vector});
          for (int run = 4 / bytes; run <= chunk && vector <= 8; run *= 2)
            stagings.push_back({rows, depth, bytes, false, vector, run});
        }
      }
    }
  }
  return stagings;
}

bool Conflicts(const std::vector<int>& addresses, int width) {
  std::map<int, int> word_in_bank;
  for (const int address : addresses) {
    for (int word = address / 4; word * 4 < address + width; ++word) {
      if (word_in_bank.emplace(word % 32, word).first->second != word) return true;
    }
  }
  return false;
}

std::string Describe(const Staging& staging) {
  return testing::PrintToString(Staging::Fields(staging));
}

TEST(Staging, PiecesFillTheTileAndTheirStoresNeverConflict) {
  for (const Staging& staging : EveryStaging()) {
    const int width = staging.piece_depth * staging.element_bytes;
    const int lanes = std::min({32, 128 / width, staging.PieceCount()});
    std::vector<int> writes(staging.Bytes() / width);
    for (int first = 0; first < staging.PieceCount(); first += lanes) {
      for (int row = 0; row < staging.PieceRows(); ++row) {
        std::vector<int> addresses;
        for (int piece = first; piece < first + lanes; ++piece) {
          const auto origin = staging.PieceOrigin(piece);
          addresses.push_back(staging.ByteAddress<int>({origin.row + row, origin.k}));
          ++writes.at(addresses.back() / width);
        }
        ASSERT_FALSE(Conflicts(addresses, width)) << Describe(staging);
      }
    }
    ASSERT_EQ(std::ranges::count(writes, 1), std::ssize(writes)) << Describe(staging);
  }
}

TEST(Staging, ChunksOfRowsFillTheTileAndTheirStoresNeverConflict) {
  for (const int rows : {32, 128}) {
    for (const int depth : {4, 8, 16, 32}) {
      const Staging staging{rows, depth, 4, true, 4, 4, false, true};
      std::set<int> written;
      for (int first = 0; first < staging.PieceCount(); first += 32) {
        for (int k = 0; k < staging.vector; ++k) {
          std::vector<int> addresses;
          for (int piece = first; piece < first + 32; ++piece) {
            const auto origin = staging.PieceOrigin(piece);
            addresses.push_back(staging.ByteAddress<int>({origin.row, origin.k + k}));
          }
          ASSERT_FALSE(Conflicts(addresses, 4)) << Describe(staging);
          written.insert(addresses.begin(), addresses.end());
        }
      }
      EXPECT_EQ(std::ssize(written), rows * depth);
      EXPECT_EQ(*written.rbegin(), staging.Bytes() - 4);
    }
  }
}

TEST(Staging, ReadsOfEightRowsNeverConflict) {
  for (const Staging& staging : EveryStaging()) {
    for (int k = 0; k < staging.depth; k += staging.ChunkElements()) {
      for (int first = 0; first < staging.rows; first += 8) {
        std::vector<int> addresses;
        for (int row = first; row < first + 8; ++row)
          addresses.push_back(staging.ByteAddress<int>({row, k}));
        ASSERT_FALSE(Conflicts(addresses, kChunkBytes)) << Describe(staging);
      }
    }
  }
}

}  // namespace
}  // namespace kiln

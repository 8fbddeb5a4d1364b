#include "fixture.hpp"
#include "store/pack.hpp"

#include <malloc.h>
#include <sys/inotify.h>
#include <sys/resource.h>

#include <array>
#include <cerrno>

namespace kiln::test {
namespace {

class FolderTest : public StoreTest {
 protected:
  std::uintmax_t EntryBytes() const {
    std::uintmax_t total = 0;
    for (const auto& file : FilesUnder(folder, ".entry")) total += fs::file_size(file);
    return total;
  }

  // Whether `action` does any of `events` to the folders or to what they hold.
  static bool Causes(std::uint32_t events, const std::vector<fs::path>& folders,
                     const std::function<void()>& action) {
    const FileDescriptor watch(inotify_init1(IN_NONBLOCK));
    for (const auto& path : folders) {
      EXPECT_GE(inotify_add_watch(watch.get(), path.c_str(), events), 0) << path;
    }
    action();
    std::array<char, 4096> buffer{};
    return read(watch.get(), buffer.data(), buffer.size()) > 0;
  }

  fs::path area = folder / "store-v1";
  fs::path work = area / "work";
};

TEST_F(FolderTest, KeepsReplacesAndListsBlobs) {
  const auto store = Open();
  EXPECT_EQ(store, Open());
  EXPECT_EQ(Get(*store, Key(1)), std::nullopt);
  EXPECT_FALSE(fs::exists(folder));

  store->Put(Key(1), "old");
  store->Put(Key(1), "new");
  store->Put(Key(2), "");
  EXPECT_EQ(Get(*store, Key(1)), "new");
  EXPECT_EQ(store->Find(Key(2), [](std::string_view) { return true; }), Store::Tier::Folder);
  EXPECT_EQ(store->Find(Key(2), [](std::string_view) { return false; }), std::nullopt);
  std::vector<std::string> blobs;
  store->ForEachBlob([&](std::string_view blob) { blobs.emplace_back(blob); });
  EXPECT_THAT(blobs, testing::UnorderedElementsAre("new", ""));
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(FolderTest, DefaultFollowsXdg) {
  const ScopedEnvironment home("HOME", scratch.path());
  const auto folder_with = [](const std::optional<std::string>& cache_home) {
    const ScopedEnvironment xdg("XDG_CACHE_HOME", cache_home);
    return Store::For({})->Folder();
  };
  EXPECT_EQ(folder_with(folder), folder / "kiln");
  EXPECT_EQ(folder_with(std::nullopt), scratch.path() / ".cache/kiln");
  EXPECT_EQ(folder_with("relative"), scratch.path() / ".cache/kiln");
}

TEST_F(FolderTest, OffIsQuietAndNoHomeWarnsOnce) {
  const ScopedEnvironment home("HOME", std::nullopt);
  const ScopedEnvironment xdg("XDG_CACHE_HOME", std::nullopt);
  for (const auto& cache_dir : {std::optional<fs::path>(""), std::optional<fs::path>()}) {
    EXPECT_THAT(log.Messages(), IsEmpty());
    settings.cache_dir = cache_dir;
    EXPECT_FALSE(Open()->IsEnabled());
    ExpectWorkGoesOn();
  }
  ExpectOneWarning("$HOME/.cache/kiln", "KILN_CACHE_DIR");
}

TEST_F(FolderTest, MovedFolderStillHits) {
  Open()->Put(Key(1), "blob");
  settings.cache_dir = scratch.path() / "moved, with 'odd' é";
  fs::rename(folder, *settings.cache_dir);
  EXPECT_EQ(Get(*Open(), Key(1)), "blob");
}

TEST_F(FolderTest, HitWritesNothingUnlessItsStampIsOld) {
  Open()->Put(Key(1), "blob");
  const auto hit_writes = [&] {
    return Causes(IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_CLOSE_WRITE,
                  {folder, area, work, EntryOf(Key(1)).parent_path()},
                  [&] { EXPECT_EQ(Get(*Open(), Key(1)), "blob"); });
  };
  EXPECT_FALSE(hit_writes());
  SetAge(EntryOf(Key(1)), 2h);
  EXPECT_TRUE(hit_writes());
  EXPECT_FALSE(hit_writes());
}

TEST_F(FolderTest, WritesUnderTheLimitDoNotScan) {
  Open()->Put(Key(1), "blob");
  const auto write_scans = [&] {
    return Causes(IN_OPEN, {EntryOf(Key(1)).parent_path()}, [&] { Open()->Put(Key(2), "blob"); });
  };
  for (int i = 0; i < 50; ++i) EXPECT_FALSE(write_scans());
  for (const auto& ledger : {std::string(), std::string("torn"), Noise(64)}) {
    WriteFile(area / "usage", ledger);
    EXPECT_TRUE(write_scans());
    EXPECT_FALSE(write_scans());
  }
}

TEST_F(FolderTest, EvictsTheLeastRecentlyUsed) {
  settings.cache_max_bytes = 105'000;
  const auto store = Open();
  for (int i = 0; i < 10; ++i) {
    store->Put(Key(i), Noise(10'000));
    SetAge(EntryOf(Key(i)), 24h - i * 1h);
  }
  EXPECT_TRUE(Get(*store, Key(0)));
  store->Put(Key(10), Noise(10'000));
  for (int i = 0; i <= 10; ++i) EXPECT_EQ(fs::exists(EntryOf(Key(i))), i != 1 && i != 2) << i;

  // Processes that each write a little must keep the limit between them.
  for (int i = 20; i < 50; ++i) {
    ExpectInChild([&] { Open()->Put(Key(i), Noise(10'000)); });
    EXPECT_LE(EntryBytes(), 105'000U);
  }
  store->Put(Key(99), Noise(200'000));
  EXPECT_THAT(FilesUnder(folder, ".entry"), SizeIs(testing::Ge(9U)));
  ExpectOneWarning(folder.string(), "limit of 105000 bytes");
}

TEST_F(FolderTest, DamagedEntryIsRebuiltOnceThenHits) {
  Open()->Put(Key(2), "of another key");
  Open()->Put(Key(1), Noise(1000));
  const fs::path file = EntryOf(Key(1));
  const std::string entry = ReadFile(file, 2000);
  const auto expect_one_rebuild = [&] {
    int rebuilds = 0;
    const auto rebuild = [&] {
      ++rebuilds;
      return Noise(1000);
    };
    for (int i = 0; i < 3; ++i) EXPECT_EQ(GetOrMake(*Open(), Key(1), rebuild), Noise(1000));
    EXPECT_EQ(rebuilds, 1);
  };
  std::string flipped = entry;
  flipped[500] ^= 1;
  for (const auto& damaged :
       {std::string(), entry.substr(0, 500), flipped, ReadFile(EntryOf(Key(2)), 2000)}) {
    WriteFile(file, damaged);
    expect_one_rebuild();
  }
  fs::resize_file(file, std::uintmax_t{1} << 32);
  expect_one_rebuild();
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  expect_one_rebuild();
  ExpectOneWarning(file.string(), "damaged");
}

TEST_F(FolderTest, WritersKilledAtRandomLeaveNoDamageAndNoLeftovers) {
  const std::array blobs{Noise(30'000, 1), Noise(70'000, 2)};
  Open()->Put(Key(1), blobs[0]);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): must repeat.
  int kills_in_mid_write = 0;
  for (int kills = 0; kills < 200; ++kills) {
    const int calls = std::uniform_int_distribution(1, 60)(random);
    Child writer([&] {
      faults.calls_until_kill = calls;
      const Claim claim = Open()->ClaimKey(Key(kills), kNoLimit, [] { return false; });
      for (int i = 0; i < calls; ++i) Open()->Put(Key(1), blobs[(kills + i) % 2]);
    });
    ASSERT_FALSE(writer.Succeeds());
    kills_in_mid_write += FilesUnder(work, ".tmp").empty() ? 0 : 1;
    const auto served = Get(*Open(), Key(1));
    ASSERT_TRUE(served == blobs[0] || served == blobs[1]);
  }
  EXPECT_GT(kills_in_mid_write, 50);
  ExpectInChild([&] { Open()->Put(Key(2), "from the next process"); });
  EXPECT_TRUE(fs::is_empty(work));
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(FolderTest, ThreadsReadAndWriteWhileEvicting) {
  settings.cache_max_bytes = 8000;
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) {
        const std::string blob = Noise(1000, i % 20);
        EXPECT_EQ(GetOrMake(*Open(), Key(i % 20), [&] { return std::string(blob); }), blob);
      }
    });
  }
  threads.clear();
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(FolderTest, DeletedFolderIsMadeAgain) {
  for (int i = 0; i < 3; ++i) {
    const auto make = [&] {
      fs::remove_all(folder);
      return "blob";
    };
    GetOrMake(*Open(), Key(i), make);
    EXPECT_EQ(Get(*Open(), Key(i)), "blob");
  }
  ExpectOneWarning(folder.string(), "deleted");
}

TEST_F(FolderTest, FolderThatIsAFileCostsOneWarning) {
  WriteFile(folder, "the user's");
  ExpectWorkGoesOn();
  ExpectOneWarning(folder.string(), "Not a directory");
  EXPECT_EQ(ReadFile(folder, 100), "the user's");
}

TEST_F(FolderTest, FullDiskKeepsOldEntriesAndLeavesNothing) {
  for (auto* fault : {&faults.write_error, &faults.close_error}) {
    Open()->Put(Key(1), "old");
    *fault = ENOSPC;
    Open()->Put(Key(1), "new");
    ExpectWorkGoesOn();
    EXPECT_EQ(Get(*Open(), Key(1)), "old");
    EXPECT_TRUE(fs::is_empty(work));
    faults.Clear();
  }
  Open()->Put(Key(1), "with room again");
  EXPECT_EQ(Get(*Open(), Key(1)), "with room again");
  ExpectOneWarning(folder.string(), "No space left");
}

TEST_F(FolderTest, WorksWithoutLocks) {
  const fs::path recent = work / (std::string(32, 'a') + ".tmp");
  const fs::path old = work / (std::string(32, 'b') + ".tmp");
  WriteFile(recent, "perhaps still being written");
  WriteFile(old, "abandoned");
  SetAge(old, 2h);
  faults.flock_error = ENOLCK;
  ExpectWorkGoesOn();
  EXPECT_EQ(Get(*Open(), Key(101)), "made");
  EXPECT_THAT(FilesUnder(work, ".tmp"), ElementsAre(recent));
  EXPECT_THAT(FilesUnder(work, ".lock"), IsEmpty());
  ExpectOneWarning(folder.string(), "cannot lock");
}

TEST_F(FolderTest, ClaimsWorkWithoutStatx) {
  faults.statx_error = ENOSYS;
  const auto take = [&] { return Open()->ClaimKey(Key(1), 0s, [] { return false; }); };
  const Claim first = take();
  EXPECT_TRUE(first.IsHeld());
  EXPECT_FALSE(take().IsHeld());
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(FolderTest, WorksWhenRenamesAreNotYetVisible) {
  faults.renames_are_hidden = true;
  ExpectWorkGoesOn();
  EXPECT_EQ(Get(*Open(), Key(101)), std::nullopt);
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(FolderTest, WorksWhenUnlinkIsBusy) {
  settings.cache_max_bytes = 5000;
  faults.unlink_error = EBUSY;
  for (int i = 0; i < 10; ++i) {
    GetOrMake(*Open(), Key(i), [] { return Noise(1000); });
    EXPECT_EQ(Get(*Open(), Key(i)), Noise(1000));
  }
  EXPECT_TRUE(Open()->ClaimKey(Key(1), kNoLimit, [] { return false; }).IsHeld());
  faults.Clear();
  Open()->Put(Key(10), Noise(1000));
  EXPECT_LE(EntryBytes(), 5000U);
  EXPECT_TRUE(fs::is_empty(work));
}

TEST_F(FolderTest, DescriptorsAndMemoryStayFlat) {
  PackWriter pack;
  pack.Add(Key(0), "packed");
  settings.packs = {scratch.path() / "kernels.kpack"};
  WriteFile(settings.packs->front(), pack.Finish());
  const auto cycle = [&](int first, int count) {
    for (int i = first; i < first + count; ++i) {
      EXPECT_THAT(Open()->FindPacked(Key(0)), SizeIs(1));
      GetOrMake(*Open(), Key(i / 10), [] { return "blob"; });
    }
  };
  ExpectInChild([&] {
    const rlimit few{64, 64};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
    cycle(0, 1000);
    const auto descriptors = OpenDescriptors();
    const std::size_t heap_bytes = mallinfo2().uordblks;
    cycle(1000, 5000);
    // Under one smallest allocation for each of the 500 new keys.
    EXPECT_LT(mallinfo2().uordblks, heap_bytes + std::size_t{500} * 32);
    EXPECT_EQ(OpenDescriptors(), descriptors);
    EXPECT_THAT(log.Messages(), IsEmpty());
  });
}

}  // namespace
}  // namespace kiln::test

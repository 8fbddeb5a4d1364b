#include "cache_commands.hpp"

#include "fixture.hpp"
#include "store/pack.hpp"

#include <cerrno>

namespace kiln::test {
namespace {

class CacheCommandsTest : public StoreTest {
 protected:
  // Entry 0 is the least recently used.
  std::uint64_t Fill(int count) const {
    for (int i = 0; i < count; ++i) {
      Open()->Put(Key(i), Noise(1000));
      SetAge(EntryOf(Key(i)), 24h - i * 1h);
    }
    return fs::file_size(EntryOf(Key(0)));
  }

  fs::path MakePack() {
    PackWriter writer;
    writer.Add(Key(1), Noise(1000));
    fs::path file = scratch.path() / "kernels.kpack";
    WriteFile(file, writer.Finish());
    settings.packs = {file};
    return file;
  }
};

TEST_F(CacheCommandsTest, StatsCountsAndHidesThePassword) {
  const auto entry_bytes = Fill(3);
  MakePack();
  settings.remote_cache = "redis://me:secret@cache.test";
  const auto report = cli::CacheStats(settings);
  EXPECT_EQ(report.json["entries"], 3);
  EXPECT_EQ(report.json["bytes"], 3 * entry_bytes);
  EXPECT_EQ(report.json["packs"][0]["entries"], 1);
  EXPECT_THAT(report.text, AllOf(HasSubstr("3 (3.2 KiB)"), HasSubstr("4.0 GiB")));
  EXPECT_THAT(report.text + report.json.dump(),
              AllOf(HasSubstr("me:***@cache.test"), Not(HasSubstr("secret"))));
}

TEST_F(CacheCommandsTest, FolderThatIsMissingOrOffIsEmpty) {
  for (const fs::path& cache_dir : {folder, fs::path()}) {
    settings.cache_dir = cache_dir;
    for (const auto& report : {cli::CacheStats(settings), cli::VerifyCache(settings),
                               cli::PruneCache(settings, {}), cli::ClearCache(settings)}) {
      EXPECT_FALSE(report.failed);
      EXPECT_EQ(report.json["entries"], 0);
    }
  }
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(CacheCommandsTest, VerifyNamesDamageAndPruneRemovesIt) {
  Fill(3);
  const fs::path pack = MakePack();
  EXPECT_FALSE(cli::VerifyCache(settings).failed);

  fs::resize_file(EntryOf(Key(1)), 500);
  fs::resize_file(pack, 500);
  const auto report = cli::VerifyCache(settings);
  EXPECT_TRUE(report.failed);
  EXPECT_THAT(report.json["faults"].get<std::vector<std::string>>(),
              ElementsAre(HasSubstr(pack.string()), HasSubstr(EntryOf(Key(1)).string())));

  settings.packs.reset();
  EXPECT_EQ(cli::PruneCache(settings, {}).json["removed_entries"], 1);
  EXPECT_FALSE(cli::VerifyCache(settings).failed);
}

TEST_F(CacheCommandsTest, PruneKeepsTheMostRecentlyUsed) {
  const auto entry_bytes = Fill(5);
  settings.cache_max_bytes = 4 * entry_bytes;
  EXPECT_EQ(cli::PruneCache(settings, {}).json["entries"], 4);
  EXPECT_EQ(cli::PruneCache(settings, 2 * entry_bytes).json["removed_bytes"], 2 * entry_bytes);
  EXPECT_THAT(FilesUnder(folder, ".entry"),
              testing::UnorderedElementsAre(EntryOf(Key(3)), EntryOf(Key(4))));
}

TEST_F(CacheCommandsTest, ClearRemovesOnlyEntriesAndLeftovers) {
  Fill(3);
  const fs::path area = folder / "store-v1";
  const std::string name = Key(7).Hex() + ".entry";
  const std::vector<fs::path> others{folder / "thesis.tex", folder / "tuning" / name,
                                     area / "work/draft.tmp", area / "notes" / name,
                                     EntryOf(Key(1)).parent_path() / "mine.entry"};
  for (const auto& file : others) {
    WriteFile(file, "the user's");
    SetAge(file, 48h);
  }
  fs::create_directory_symlink(folder / "tuning", EntryOf(Key(7)).parent_path());
  WriteFile(area / "work" / (Key(8).Hex() + ".lock"), "");
  const Claim live = Open()->ClaimKey(Key(9), kNoLimit, [] { return false; });

  const auto report = cli::ClearCache(settings);
  EXPECT_EQ(report.json["removed_entries"], 3);
  EXPECT_EQ(report.json["removed_leftovers"], 1);
  EXPECT_EQ(Get(*Open(), Key(1)), std::nullopt);
  EXPECT_THAT(FilesUnder(folder, ".lock"), SizeIs(1));
  for (const auto& file : others) EXPECT_TRUE(fs::exists(file)) << file;
}

TEST_F(CacheCommandsTest, ClearFailsIfEntriesStay) {
  Fill(2);
  faults.unlink_error = EBUSY;
  const auto report = cli::ClearCache(settings);
  EXPECT_TRUE(report.failed);
  EXPECT_EQ(report.json["entries"], 2);
}

}  // namespace
}  // namespace kiln::test

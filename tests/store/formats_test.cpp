#include "fixture.hpp"
#include "store/bytes.hpp"
#include "store/entry.hpp"
#include "store/pack.hpp"

#include <rapidcheck.h>

#include <map>

namespace kiln::test {
namespace {

// An entry with a right checksum around any frame.
std::string EntryAround(const Digest& key, std::string_view frame) {
  const std::string body = std::string(key.View()).append(frame);
  return EncodeEntry(key, "").substr(0, 16).append(Digest::Of(body).View()) + body;
}

// A zstd frame that states one size and holds `blocks` runs of 128 KiB.
std::string FrameOfRuns(std::uint64_t stated_size, int blocks) {
  std::string frame = "\x28\xb5\x2f\xfd\xe0";
  AppendNumber(frame, stated_size);
  for (int i = 1; i <= blocks; ++i) frame.append({i == blocks ? '\3' : '\2', '\0', '\x10', 'x'});
  return frame;
}

TEST(Entry, GivesBackAnyBlob) {
  EXPECT_TRUE(rc::check([](const std::string& blob) {
    return DecodeEntry(Key(1), EncodeEntry(Key(1), blob)) == blob;
  }));
  EXPECT_LT(EncodeEntry(Key(1), std::string(1 << 20, 'x')).size(), 200U);
}

TEST(Entry, RefusesEveryCutAndEveryFlippedBit) {
  const std::string entry = EncodeEntry(Key(1), Noise(40));
  for (std::size_t at = 0; at < entry.size(); ++at) {
    EXPECT_FAILS(DecodeEntry(Key(1), entry.substr(0, at)), Status::InvalidArgument, "it");
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = entry;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << bit));
      EXPECT_FAILS(DecodeEntry(Key(1), flipped), Status::InvalidArgument, "it");
    }
  }
  EXPECT_FAILS(DecodeEntry(Key(1), entry + "x"), Status::InvalidArgument, "checksum");
  EXPECT_FAILS(DecodeEntry(Key(2), entry), Status::InvalidArgument, "another key");
}

TEST(Entry, RefusesToDecompressPastItsLimitOrStatedSize) {
  const auto decode = [](std::uint64_t stated_size, int blocks) {
    return DecodeEntry(Key(1), EntryAround(Key(1), FrameOfRuns(stated_size, blocks)));
  };
  EXPECT_EQ(decode(256 << 10, 2), std::string(256 << 10, 'x'));
  EXPECT_FAILS(decode(1 << 30, 8192), Status::InvalidArgument, "limit of 268435456");
  EXPECT_FAILS(decode(256 << 10, 8192), Status::InvalidArgument, "stated size");
}

class PackTest : public StoreTest {
 protected:
  static std::string PackOf(const std::vector<std::pair<int, std::string>>& blobs) {
    PackWriter writer;
    for (const auto& [number, blob] : blobs) writer.Add(Key(number), blob);
    writer.SetDescription("for a test");
    return writer.Finish();
  }

  fs::path file = scratch.path() / "kernels.kpack";
};

TEST_F(PackTest, KeepsEachKeysDistinctBlobsInOrder) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& picks) {
    std::vector<std::pair<int, std::string>> added;
    std::map<int, std::vector<std::string>> expected;
    for (const auto& [key, length] : picks) {
      const auto& [number, blob] = added.emplace_back(key % 5, std::string(length % 7, 'x'));
      if (std::ranges::count(expected[number], blob) == 0) expected[number].push_back(blob);
    }
    const std::string bytes = PackOf(added);
    const Pack pack = Pack::FromBytes(bytes);
    std::size_t visited = 0;
    pack.ForEach([&](const Digest&, std::string_view) { ++visited; });
    return visited == pack.BlobCount() && pack.Description() == "for a test" &&
           std::ranges::all_of(std::array{0, 1, 2, 3, 4, 5}, [&](int number) {
             return pack.Find(Key(number)) == expected[number];
           });
  }));
}

TEST_F(PackTest, DamageAnywhereIsFound) {
  const std::string bytes = PackOf({{1, "one"}, {2, "two"}});
  const auto read_all = [](const std::string& damaged) {
    Pack::FromBytes(damaged).ForEach([](const Digest&, std::string_view) {});
  };
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(~flipped[at]);
    EXPECT_THROW(read_all(flipped), Error) << at;
    EXPECT_THROW(read_all(bytes.substr(0, at)), Error) << at;
  }
}

TEST_F(PackTest, OpeningNamesTheFileAndTheFault) {
  EXPECT_FAILS(Pack::Open(file), Status::NotFound, file.string());
  EXPECT_FAILS(Pack::Open(scratch.path()), Status::InvalidArgument, "not a regular file");
  WriteFile(file, "some text");
  EXPECT_FAILS(Pack::Open(file), Status::InvalidArgument, file.string(), "not a kiln pack");
  WriteFile(file, PackOf({}).replace(8, 1, "\2"));
  EXPECT_FAILS(Pack::Open(file), Status::Unsupported, file.string(), "version 2");
}

TEST_F(PackTest, SurvivesChangesToItsFile) {
  const auto descriptors = OpenDescriptors();
  WriteFile(file, PackOf({{1, "old"}}));
  const Pack pack = Pack::Open(file);
  EXPECT_EQ(OpenDescriptors(), descriptors);

  ReplaceFile(file, PackOf({{1, "new"}, {1, Noise(9000)}}));
  EXPECT_THAT(pack.Find(Key(1)), ElementsAre("new", Noise(9000)));
  fs::resize_file(file, 4000);
  EXPECT_THAT(pack.Find(Key(1)), ElementsAre("new"));
  fs::resize_file(file, 0);
  EXPECT_THAT(pack.Find(Key(1)), IsEmpty());
  fs::remove(file);
  EXPECT_THAT(pack.Find(Key(1)), IsEmpty());
  ExpectOneWarning(file.string());
}

TEST_F(PackTest, StoreSearchesEmbeddedPacksThenFilesAndFolders) {
  const fs::path shelf = scratch.path() / "shelf";
  WriteFile(file, PackOf({{1, "file"}}));
  WriteFile(shelf / "b.kpack", PackOf({{1, "b"}}));
  WriteFile(shelf / "a.kpack", PackOf({{1, "a"}}));
  WriteFile(shelf / "a2.kpack", "rubbish");
  WriteFile(shelf / "notes.txt", "not a pack");
  settings.packs = {shelf, file};

  // In a child, since an embedded pack stays for the life of the process.
  ExpectInChild([&] {
    const std::array embedded{PackOf({{1, "first"}}), PackOf({{1, "second"}})};
    for (const auto& bytes : embedded) RegisterEmbeddedPack(bytes);
    const auto store = Open();
    EXPECT_THAT(store->FindPacked(Key(1)), ElementsAre("first", "second", "a", "b", "file"));
    EXPECT_THAT(store->FindPacked(Key(2)), IsEmpty());
    ExpectOneWarning("a2.kpack");

    ReplaceFile(shelf / "a2.kpack", PackOf({{1, "mended"}}));
    fs::remove(shelf / "b.kpack");
    ExpectInChild([&] {
      EXPECT_THAT(store->FindPacked(Key(1)), ElementsAre("first", "second", "a", "mended", "file"));
    });
  });
}

TEST_F(PackTest, MissingPackCostsOneWarning) {
  settings.packs = {file};
  for (const int number : {1, 2}) EXPECT_THAT(Open()->FindPacked(Key(number)), IsEmpty());
  ExpectOneWarning(file.string(), "No such file");
}

// The samples were written by kiln 0.1. Never write them again: add a folder for a new version.
using SamplesTest = StoreTest;

TEST_F(SamplesTest, Version1FolderOpens) {
  fs::copy(Sample("v1/folder"), folder, fs::copy_options::recursive);
  fs::permissions(folder, fs::perms::owner_all);  // Whatever the checkout's umask was.
  EXPECT_EQ(Get(*Open(), Key(1)), "the blob of key 1");
  Open()->Put(Key(2), "beside it");
  EXPECT_THAT(FilesUnder(folder, ".entry"), SizeIs(2));
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(SamplesTest, Version1PackOpens) {
  const Pack pack = Pack::Open(Sample("v1/sample.kpack"));
  EXPECT_EQ(pack.Description(), "a sample pack");
  EXPECT_THAT(pack.Find(Key(1)), ElementsAre("the blob of key 1", "another blob of key 1"));
  EXPECT_THAT(pack.Find(Key(2)), ElementsAre(std::string(10000, 'x')));
}

}  // namespace
}  // namespace kiln::test

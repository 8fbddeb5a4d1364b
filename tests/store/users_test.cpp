#include "fixture.hpp"

#include <grp.h>

namespace kiln::test {
namespace {

constexpr uid_t kFirstUser = 60001;
constexpr uid_t kSecondUser = 60002;
constexpr gid_t kTeam = 60003;

class UsersTest : public StoreTest {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "acting as other users needs root";
    ASSERT_EQ(chmod(scratch.path().c_str(), 01777), 0);  // Like /tmp.
  }

  static void As(uid_t user, const std::function<void()>& action) {
    ExpectInChild([&] {
      ASSERT_TRUE(setgroups(1, &kTeam) == 0 && setgid(user) == 0 && setuid(user) == 0);
      umask(077);
      action();
    });
  }

  void MakeFolder(uid_t owner, mode_t mode) const {
    fs::create_directories(folder);
    ASSERT_TRUE(chown(folder.c_str(), owner, kTeam) == 0 && chmod(folder.c_str(), mode) == 0);
  }

  void LetEveryoneRead() const {
    fs::permissions(folder, fs::perms(0755));
    for (const auto& item : fs::recursive_directory_iterator(folder)) {
      fs::permissions(item, fs::perms(0755));
    }
  }
};

TEST_F(StoreTest, FolderIsOwnerOnlyWhateverTheUmask) {
  const mode_t earlier = umask(0);
  settings.cache_dir = folder / "deeper";
  const Claim claim = Open()->ClaimKey(Key(1), kNoLimit, [] { return false; });
  Open()->Put(Key(1), "blob");
  umask(earlier);
  for (const auto& item : fs::recursive_directory_iterator(scratch.path())) {
    EXPECT_EQ(item.status().permissions(), fs::perms(item.is_directory() ? 0700 : 0600)) << item;
  }
}

TEST_F(UsersTest, GroupFolderServesTheWholeGroup) {
  MakeFolder(kFirstUser, 0770);
  As(kFirstUser, [&] { GetOrMake(*Open(), Key(1), [] { return "first"; }); });
  As(kSecondUser, [&] {
    EXPECT_EQ(Get(*Open(), Key(1)), "first");
    EXPECT_TRUE(Open()->ClaimKey(Key(1), kNoLimit, [] { return false; }).IsHeld());
    Open()->Put(Key(1), "second");
    EXPECT_THAT(log.Messages(), IsEmpty());
  });
  As(kFirstUser, [&] { EXPECT_EQ(Get(*Open(), Key(1)), "second"); });
}

TEST_F(UsersTest, FolderOpenToAllKeepsUsersApart) {
  settings.cache_dir = scratch.path();
  for (const uid_t user : {kFirstUser, kSecondUser, uid_t{0}, kFirstUser}) {
    As(user, [&] {
      const std::string name = std::to_string(user);
      EXPECT_EQ(GetOrMake(*Open(), Key(1), [&] { return std::string(name); }), name);
      EXPECT_THAT(log.Messages(), IsEmpty());
    });
  }
  EXPECT_THAT(FilesUnder(scratch.path(), ".entry"), SizeIs(3));

  fs::remove_all(scratch.path() / "store-v1-uid0");
  fs::rename(scratch.path() / "store-v1-uid60001", scratch.path() / "store-v1-uid0");
  EXPECT_EQ(Get(*Open(), Key(1)), std::nullopt);
  ExpectOneWarning("store-v1-uid0", "another user");
}

TEST_F(UsersTest, AnotherUsersTemporaryFolderIsNeitherReadNorWritten) {
  As(kFirstUser, [&] { Open()->Put(Key(101), "first"); });
  LetEveryoneRead();
  for (const uid_t user : {kSecondUser, uid_t{0}}) {
    As(user, [&] {
      ExpectWorkGoesOn();
      ExpectOneWarning(folder.string(), "another user");
    });
  }
  EXPECT_THAT(FilesUnder(folder, ".entry"), SizeIs(1));
}

TEST_F(UsersTest, DefaultFolderInASharedTemporaryHomeIsNotShared) {
  const ScopedEnvironment xdg("XDG_CACHE_HOME", scratch.path());
  folder = scratch.path() / "kiln";
  settings.cache_dir.reset();
  MakeFolder(kFirstUser, 0770);
  As(kFirstUser, [&] { Open()->Put(Key(101), "first"); });
  As(kSecondUser, [&] {
    ExpectWorkGoesOn();
    ExpectOneWarning(folder.string(), "another user");
  });
}

TEST_F(UsersTest, StrangersFileInAPrivateFolderIsNotLoaded) {
  Open()->Put(Key(1), "blob");
  ASSERT_EQ(chown(EntryOf(Key(1)).c_str(), kFirstUser, kTeam), 0);
  EXPECT_EQ(Get(*Open(), Key(1)), std::nullopt);
  ExpectOneWarning(EntryOf(Key(1)).string(), "another user");
}

class ReadOnlyTest : public StoreTest {
 protected:
  void TearDown() override { SetModes(fs::perms::owner_all); }

  // Runs `action` as a user who can read the scratch folder and write nothing there.
  void WithoutWriting(const std::function<void()>& action) const {
    SetModes(fs::perms(0555));
    ExpectInChild([&] {
      ASSERT_TRUE(geteuid() != 0 || setuid(kFirstUser) == 0);
      action();
    });
  }

 private:
  void SetModes(fs::perms mode) const {
    fs::permissions(scratch.path(), mode);
    for (const auto& item : fs::recursive_directory_iterator(scratch.path()))
      fs::permissions(item, mode);
  }
};

TEST_F(ReadOnlyTest, FolderStillServesHits) {
  Open()->Put(Key(1), "shipped");
  SetAge(EntryOf(Key(1)), 48h);
  WithoutWriting([&] {
    EXPECT_EQ(Get(*Open(), Key(1)), "shipped");
    EXPECT_THAT(log.Messages(), IsEmpty());
    ExpectWorkGoesOn();
    ExpectOneWarning(folder.string(), "Permission denied");
  });
}

TEST_F(ReadOnlyTest, HomeCostsOneWarning) {
  const ScopedEnvironment home("HOME", scratch.path());
  const ScopedEnvironment xdg("XDG_CACHE_HOME", std::nullopt);
  settings.cache_dir.reset();
  WithoutWriting([&] {
    ExpectWorkGoesOn();
    ExpectOneWarning((scratch.path() / ".cache/kiln").string(), "Permission denied");
  });
}

}  // namespace
}  // namespace kiln::test

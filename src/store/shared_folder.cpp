#include "store/shared_folder.hpp"

#include "store/lock_file.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <thread>

namespace kiln {
namespace {

constexpr int kOpenAttempts = 10;
constexpr std::chrono::milliseconds kPermissionPause{2};
constexpr std::time_t kAbandonedSeconds = 3600;

bool IsMeOrRoot(uid_t user) { return user == geteuid() || user == 0; }

bool IsBelowPublicFolder(fs::path path) {
  while (path.has_relative_path()) {
    path = path.parent_path();
    FileStatus status{};
    if (stat(path.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0) return true;
  }
  return false;
}

// Under /tmp and its kin, anyone may have made the folder first.
bool MayBePlanted(const FolderChoice& choice, const FileStatus& folder) {
  if (IsMeOrRoot(folder.st_uid)) return false;
  const bool is_for_my_group = (folder.st_mode & S_IWGRP) != 0 &&
                               (folder.st_gid == getegid() || group_member(folder.st_gid) != 0);
  if (is_for_my_group && !choice.is_default) return false;
  std::error_code ignored;
  return IsBelowPublicFolder(choice.path) ||
         IsBelowPublicFolder(fs::canonical(choice.path, ignored));
}

[[noreturn]] void FailAsForeign(const fs::path& path, const FileStatus& status) {
  Fail(Status::InvalidArgument, "{} belongs to another user (uid {})", path.string(),
       status.st_uid);
}

void MakePrivateFolders(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  if (errno != ENOENT || !folder.has_relative_path()) FailOnPath("make", folder);
  MakePrivateFolders(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) FailOnPath("make", folder);
}

bool IsWorkFile(const fs::path& file) {
  return (file.extension() == ".tmp" && IsHexName(file.stem().native(), 32)) ||
         (file.extension() == ".lock" && IsHexName(file.stem().native(), 64));
}

bool RemoveIfAbandoned(const fs::path& file) {
  FileStatus status{};
  if (lstat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (std::time(nullptr) - status.st_mtime > kAbandonedSeconds) return unlink(file.c_str()) == 0;
  try {
    LockFile lock(file);
    return lock.TryLock() == LockFile::Result::Locked && lock.Remove();
  } catch (const Error&) {
    return false;  // Its writer has just finished with it, or it is not ours to open.
  }
}

}  // namespace

std::optional<FolderChoice> ChooseFolder(const Settings& settings) {
  if (settings.cache_dir) {
    if (settings.cache_dir->empty()) return std::nullopt;
    std::error_code error;
    const fs::path absolute = fs::absolute(*settings.cache_dir, error);
    return FolderChoice{error ? *settings.cache_dir : absolute};
  }
  // The XDG specification has relative paths ignored.
  const fs::path cache_home = GetEnvironment("XDG_CACHE_HOME").value_or("");
  if (cache_home.is_absolute()) return FolderChoice{cache_home / "kiln", true};
  const fs::path home = GetEnvironment("HOME").value_or("");
  if (home.is_absolute()) return FolderChoice{home / ".cache/kiln", true};
  WarnOnce("no home",
           "HOME is not set to an absolute path, so there is no $HOME/.cache/kiln and kernels are "
           "not kept on disk; set KILN_CACHE_DIR to a folder, or to off");
  return std::nullopt;
}

SharedFolder::SharedFolder(fs::path path, const FileStatus& folder)
    : path_(std::move(path)), owner_(folder.st_uid) {
  if ((folder.st_mode & S_IWGRP) != 0) group_ = folder.st_gid;
}

std::optional<SharedFolder> SharedFolder::Open(const FolderChoice& choice, std::string_view area) {
  FileStatus status{};
  if (stat(choice.path.c_str(), &status) != 0) {
    if (errno != ENOENT) FailOnPath("read", choice.path);
    return std::nullopt;
  }
  if ((status.st_mode & S_IWOTH) == 0) {
    if (MayBePlanted(choice, status)) FailAsForeign(choice.path, status);
    return SharedFolder(choice.path / area, status);
  }
  // Where everyone may write, each user keeps to an area of their own.
  fs::path own_area = choice.path / fmt::format("{}-uid{}", area, geteuid());
  if (lstat(own_area.c_str(), &status) == 0 && !IsMeOrRoot(status.st_uid)) {
    FailAsForeign(own_area, status);
  }
  status.st_uid = geteuid();
  status.st_mode = S_IRWXU;
  return SharedFolder(std::move(own_area), status);
}

SharedFolder SharedFolder::Create(const FolderChoice& choice, std::string_view area) {
  if (auto folder = Open(choice, area)) return std::move(*folder);
  MakePrivateFolders(choice.path);
  if (auto folder = Open(choice, area)) return std::move(*folder);
  FailOnPath("make", choice.path);
}

OpenFile SharedFolder::OpenForReading(const fs::path& file) const {
  OpenFile opened = OpenRegularFile(file);
  const uid_t author = opened.status.st_uid;
  if (opened.descriptor && !group_ && author != owner_ && !IsMeOrRoot(author)) {
    FailAsForeign(file, opened.status);
  }
  return opened;
}

FileDescriptor SharedFolder::OpenOrCreate(const fs::path& file, int flags) const {
  flags |= O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  for (int attempt = 1;; ++attempt) {
    FileDescriptor created(open(file.c_str(), flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
    if (created) {
      SetAccess(created.get(), group_ ? 0660 : 0600);
      return created;
    }
    if (errno == EEXIST) {
      if (FileDescriptor existing{open(file.c_str(), flags)}) return existing;
    }
    // Another user may be between making something and opening it to the group.
    const bool may_be_allowed_soon = errno == EACCES && group_;
    if (attempt == kOpenAttempts || (errno != ENOENT && !may_be_allowed_soon)) {
      FailOnPath("write", file);
    }
    if (may_be_allowed_soon) std::this_thread::sleep_for(kPermissionPause);
    MakeFolders(file.parent_path());
  }
}

void SharedFolder::Replace(const fs::path& file, std::string_view bytes,
                           Durability durability) const {
  WriteAside(file, bytes, durability, [&](const fs::path& aside) {
    if (rename(aside.c_str(), file.c_str()) != 0) FailOnPath("write", file);
  });
}

bool SharedFolder::WriteIfAbsent(const fs::path& file, std::string_view bytes) const {
  bool is_written = false;
  WriteAside(file, bytes, Durability::Synced, [&](const fs::path& aside) {
    is_written = link(aside.c_str(), file.c_str()) == 0;
    unlink(aside.c_str());
  });
  return is_written;
}

void SharedFolder::WriteAside(const fs::path& file, std::string_view bytes, Durability durability,
                              const std::function<void(const fs::path&)>& publish) const {
  // The lock tells RemoveLeftovers that the writer lives. Should the file be removed all the same,
  // the rename fails with NotFound.
  LockFile aside(*this, RandomName() + ".tmp");
  aside.TryLock();
  try {
    WriteAll(aside.descriptor(), file, bytes);
    // A network file system sends the bytes, and reports a full disk, when a descriptor is closed.
    if (close(fcntl(aside.descriptor(), F_DUPFD_CLOEXEC, 0)) != 0) FailOnPath("write", file);
    MakeFolders(file.parent_path());
    if (durability == Durability::Synced) fsync(aside.descriptor());
    publish(aside.path());
  } catch (const Error&) {
    aside.Remove();
    throw;
  }
}

std::size_t SharedFolder::RemoveLeftovers() const {
  std::size_t removed = 0;
  for (const auto& file : ListFolder(WorkFolder())) {
    if (IsWorkFile(file) && RemoveIfAbandoned(file)) ++removed;
  }
  return removed;
}

void SharedFolder::MakeFolders(const fs::path& folder) const {
  if (access(folder.c_str(), F_OK) == 0) return;
  if (folder != path_) MakeFolders(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0) {
    if (errno != EEXIST) FailOnPath("make", folder);
    return;
  }
  const FileDescriptor made(open(folder.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  SetAccess(made.get(), group_ ? 02770 : 0700);
}

// Some file systems have no owners or modes, which is no reason to go without a cache.
void SharedFolder::SetAccess(int descriptor, mode_t mode) const {
  // What root writes under sudo must stay usable by the folder's owner.
  const uid_t owner = geteuid() == 0 ? owner_ : geteuid();
  if (fchown(descriptor, owner, group_.value_or(static_cast<gid_t>(-1))) != 0) {
    Log(LogLevel::Debug, "cannot set an owner in {}: {}", path_.string(), ErrnoText(errno));
  }
  fchmod(descriptor, mode);
}

}  // namespace kiln

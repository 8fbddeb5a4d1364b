#include "store/lock_file.hpp"

#include "store/shared_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace kiln {

LockFile::LockFile(const SharedFolder& folder, std::string_view name)
    : path_(folder.WorkFolder() / name), descriptor_([&] { return folder.OpenOrCreate(path_); }) {}

LockFile::LockFile(fs::path path)
    : path_(std::move(path)), descriptor_([this] {
        // NFS gives an exclusive lock only on a file that is open for writing.
        FileDescriptor file(open(path_.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        if (!file) FailOnPath("open", path_);
        return file;
      }) {}

LockFile::Result LockFile::TryLock() {
  const int error = TEMP_FAILURE_RETRY(flock(descriptor(), LOCK_EX | LOCK_NB)) == 0 ? 0 : errno;
  if (error != 0 && error != EWOULDBLOCK && error != ESTALE) return Result::Unsupported;
  if (!IsAtPath()) return Result::Removed;
  return error == 0 ? Result::Locked : Result::Busy;
}

bool LockFile::Remove() { return !IsAtPath() || unlink(path_.c_str()) == 0; }

bool LockFile::IsAtPath() const {
  FileStatus mine{};
  FileStatus named{};
  return fstat(descriptor(), &mine) == 0 && lstat(path_.c_str(), &named) == 0 &&
         mine.st_ino == named.st_ino && mine.st_dev == named.st_dev;
}

}  // namespace kiln

#include "faults.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string>

using kiln::test::faults;

namespace {

int FailWith(int error) {
  errno = error;
  return -1;
}

void CountCall() {
  if (faults.calls_until_kill > 0 && faults.calls_until_kill.fetch_sub(1) == 1) raise(SIGKILL);
}

bool IsFileOpenForUpdate(int descriptor) {
  struct stat status{};
  return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
         (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {

int __real_flock(int descriptor, int operation);
int __wrap_flock(int descriptor, int operation) {
  CountCall();
  return faults.flock_error != 0 ? FailWith(faults.flock_error)
                                 : __real_flock(descriptor, operation);
}

int __real_statx(int folder, const char* path, int flags, unsigned mask, struct statx* status);
int __wrap_statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  return faults.statx_error != 0 ? FailWith(faults.statx_error)
                                 : __real_statx(folder, path, flags, mask, status);
}

int __real_unlink(const char* path);
int __wrap_unlink(const char* path) {
  CountCall();
  return faults.unlink_error != 0 ? FailWith(faults.unlink_error) : __real_unlink(path);
}

ssize_t __real_write(int descriptor, const void* bytes, size_t size);
ssize_t __wrap_write(int descriptor, const void* bytes, size_t size) {
  CountCall();
  if (faults.calls_until_kill > 0) size = std::min<size_t>(size, 10'000);
  if (faults.write_error == 0 || !IsFileOpenForUpdate(descriptor)) {
    return __real_write(descriptor, bytes, size);
  }
  if (lseek(descriptor, 0, SEEK_CUR) > 0) return FailWith(faults.write_error);
  return __real_write(descriptor, bytes, size / 2);
}

int __real_close(int descriptor);
int __wrap_close(int descriptor) {
  CountCall();
  const bool fails = faults.close_error != 0 && IsFileOpenForUpdate(descriptor);
  const int result = __real_close(descriptor);
  return fails ? FailWith(faults.close_error) : result;
}

int __real_rename(const char* from, const char* to);
int __wrap_rename(const char* from, const char* to) {
  CountCall();
  return __real_rename(from,
                       (std::string(to) + (faults.renames_are_hidden ? ".unseen" : "")).c_str());
}

int __real_getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** found);
int __wrap_getaddrinfo(const char* host, const char* port, const addrinfo* hints,
                       addrinfo** found) {
  const std::string name = host;
  if ((hints->ai_flags & AI_NUMERICHOST) != 0) return __real_getaddrinfo(host, port, hints, found);
  if (name == kiln::test::kLoopbackHost) return __real_getaddrinfo("127.0.0.1", port, hints, found);
  if (name == kiln::test::kStalledHost) sleep(3600);
  return EAI_NONAME;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

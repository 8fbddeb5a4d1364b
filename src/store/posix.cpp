#include "store/posix.hpp"

#include "support/fail.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <random>
#include <vector>

namespace kiln {
namespace {

// Not PerProcess, since the child must see what its parent had open. The mutex is held across the
// fork, which keeps both sound.
constinit std::mutex unshared_mutex;
constinit std::vector<int>* unshared_descriptors = nullptr;
constinit std::atomic<unsigned> forks_made{0};

void ResumeParent() {
  ++forks_made;
  unshared_mutex.unlock();
}

void ResumeChild() {
  for (const int descriptor : *unshared_descriptors) close(descriptor);
  unshared_descriptors->clear();
  unshared_mutex.unlock();
}

void WatchForks() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    unshared_descriptors = new std::vector<int>;
    pthread_atfork([] { unshared_mutex.lock(); }, ResumeParent, ResumeChild);
  });
}

bool MeansGone(int error) { return error == ENOENT || error == ESTALE; }

}  // namespace

void FailOnPath(std::string_view action, const fs::path& path) {
  const int error = errno;
  Fail(MeansGone(error) ? Status::NotFound : Status::IoFailed, "cannot {} {}: {}", action,
       path.string(), ErrnoText(error));
}

OpenFile OpenRegularFile(const fs::path& path) {
  OpenFile file{FileDescriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)), {}};
  if (!file.descriptor && MeansGone(errno)) return file;
  if (!file.descriptor || fstat(file.descriptor.get(), &file.status) != 0) FailOnPath("read", path);
  if (!S_ISREG(file.status.st_mode)) {
    Fail(Status::InvalidArgument, "{} is not a regular file", path.string());
  }
  return file;
}

std::vector<fs::path> ListFolder(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator item(folder, error), end; item != end; item.increment(error)) {
    paths.push_back(item->path());
  }
  errno = error.value();
  if (error && !MeansGone(errno)) FailOnPath("list", folder);
  return paths;
}

std::string RandomName() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

bool IsHexName(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

UnsharedDescriptor::UnsharedDescriptor(const std::function<FileDescriptor()>& open) {
  WatchForks();
  while (descriptor_ < 0) {
    const unsigned forks_before = forks_made;
    FileDescriptor opened = open();  // Outside the mutex: a slow disk must not hold up a fork.
    const std::scoped_lock lock(unshared_mutex);
    if (forks_made != forks_before) continue;
    unshared_descriptors->push_back(opened.get());
    descriptor_ = opened.Release();
  }
}

UnsharedDescriptor::~UnsharedDescriptor() {
  if (mark_.IsInherited()) return;
  const std::scoped_lock lock(unshared_mutex);
  std::erase(*unshared_descriptors, descriptor_);
  close(descriptor_);
}

}  // namespace kiln

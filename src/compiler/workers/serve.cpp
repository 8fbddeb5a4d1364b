#include "compiler/workers/channel.hpp"
#include "compiler/workers/protocol.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

namespace kiln {
namespace {

using namespace std::chrono_literals;

/// Takes along the temporary folder, which the parent made, and any compiler that is running.
[[noreturn]] void Leave(const fs::path& folder) {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  kill(-getpid(), SIGKILL);
  _exit(0);
}

std::string Reply(std::string_view request,
                  const std::function<std::string(std::string_view)>& answer) {
  try {
    return kSucceeded + answer(request);
  } catch (const Error& error) {
    return static_cast<char>(error.status()) + std::string(error.what());
  } catch (const std::exception& error) {
    return static_cast<char>(Status::Internal) + std::string(error.what());
  }
}

}  // namespace

void ServeRequests(int argc, char** argv,
                   const std::function<std::string(std::string_view)>& answer) {
  const auto parent = argc == 4 ? ParseNumber<pid_t>(argv[1]) : std::nullopt;
  const auto idle_ms = argc == 4 ? ParseNumber<unsigned>(argv[2]) : std::nullopt;
  if (!parent || !idle_ms || *parent != getppid() || chdir(argv[3]) != 0) {
    std::fputs("This program is started by the kiln library, not by hand.\n", stderr);
    _exit(2);
  }
  const fs::path folder = argv[3];
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);

  // The socket does not show the parent's end while a compile runs or a forked child holds it, and
  // PR_SET_PDEATHSIG would fire when the thread that started this process ends.
  std::thread([=] {
    while (getppid() == *parent) std::this_thread::sleep_for(200ms);
    Leave(folder);
  }).detach();

  Channel channel{FileDescriptor(kWorkerSocket)};
  const auto never = Channel::Deadline::max();
  const auto idle_limit = std::chrono::milliseconds(*idle_ms);
  while (const auto request = channel.Receive(std::chrono::steady_clock::now() + idle_limit)) {
    if (!channel.Send(kGreeting, never) || !channel.Send(Reply(*request, answer), never)) break;
  }
  Leave(folder);
}

}  // namespace kiln

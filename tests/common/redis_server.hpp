#pragma once

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace kiln::test {

/// A free port of 127.0.0.1, reserved while this lives. It refuses connections until listened on.
struct LoopbackPort {
  LoopbackPort() {
    // kiln remembers a server's faults by its address, so no two tests may get the same one.
    static std::set<int> given_out;
    while (number == 0 || !given_out.insert(number).second) Reserve();
  }

  FileDescriptor socket;
  int number = 0;

 private:
  void Reserve() {
    socket = FileDescriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(socket.get(), generic, size) != 0 || getsockname(socket.get(), generic, &size) != 0) {
      Fail(Status::Unavailable, "cannot reserve a port: {}", ErrnoText(errno));
    }
    number = ntohs(address.sin_port);
  }
};

/// A real Redis or Valkey server on 127.0.0.1 that keeps nothing on disk and ends with this object.
class RedisServer {
 public:
  static bool IsInstalled() { return Flavour().has_value(); }

  /// Returns once the server is ready. Throws Unavailable if it is not installed or does not start.
  explicit RedisServer(std::string password = {}) : password_(std::move(password)) {
    if (!IsInstalled()) Fail(Status::Unavailable, "install redis-server or valkey-server");
    // Another program may take the port between its choice and its use.
    for (int attempt = 0; attempt < 3; ++attempt) {
      port_ = LoopbackPort().number;
      if (Start()) return;
    }
    Fail(Status::Unavailable, "the server did not start:\n{}", ReadMemoryFile(log_));
  }

  int port() const { return port_; }
  pid_t pid() const { return process_->pid(); }

  /// With the password, if there is one.
  std::string Url() const {
    const auto login = password_.empty() ? "" : ":" + ReplaceAll(password_, "%", "%25") + "@";
    return fmt::format("redis://{}127.0.0.1:{}", login, port_);
  }

  /// What the server's own client prints for a command: `Run({"DBSIZE"})`.
  std::string Run(std::vector<std::string> command) const {
    command.insert(command.begin(),
                   {*Flavour() + "-cli", "-h", "127.0.0.1", "-p", std::to_string(port_)});
    std::vector<std::string> environment;
    if (!password_.empty()) environment.push_back("REDISCLI_AUTH=" + password_);
    return std::string(Trim(RunProgram(command, environment).output));
  }

 private:
  static std::optional<std::string> Flavour() {
    for (std::string name : {"redis", "valkey"}) {
      if (FindProgram(name + "-server")) return name;
    }
    return std::nullopt;
  }

  bool Start() {
    log_ = MakeMemoryFile("server log");
    fcntl(log_.get(), F_SETFL,
          O_APPEND);  // Reading the log moves the offset that the server shares.
    process_.emplace(
        std::vector<std::string>{*Flavour() + "-server", "--bind", "127.0.0.1", "--port",
                                 std::to_string(port_), "--save", "", "--dir",
                                 folder_.path().string(), "--requirepass", password_},
        SpawnOptions{.descriptors = {-1, log_.get(), log_.get()}});
    for (int wait = 0; wait < 2000; ++wait) {
      const std::string log = ReadMemoryFile(log_);
      if (log.find("Ready to accept connections") != std::string::npos) return true;
      if (log.find("already in use") != std::string::npos) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  }

  std::string password_;
  int port_ = 0;
  TemporaryDirectory folder_;
  FileDescriptor log_;
  std::optional<Subprocess> process_;
};

}  // namespace kiln::test

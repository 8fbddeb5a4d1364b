#pragma once

// A worker gets a socket as descriptor 3. It answers each request at once with kGreeting, and later
// with a reply. Its arguments are its parent's process id, how many milliseconds it may idle, and a
// temporary folder that it removes when it leaves.

#include <functional>
#include <string>
#include <string_view>

namespace kiln {

inline constexpr int kWorkerSocket = 3;
inline constexpr std::string_view kGreeting = "kiln " KILN_VERSION;

/// A reply starts with a byte: zero before a result, or a Status before an error's message.
inline constexpr char kSucceeded = 0;

/// A worker's main loop. It ends the process when it has idled too long or its parent has gone.
[[noreturn]] void ServeRequests(int argc, char** argv,
                                const std::function<std::string(std::string_view)>& answer);

}  // namespace kiln

// cache_client PROGRAM KERNEL PARAMS: one job of a cluster. It runs a kernel that writes an int,
// and prints that and where the binary came from.

#include <kiln/kiln.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const kiln::Handle handle;
  const kiln::Buffer out = handle.Create<int>(1);
  handle.AddKernel("", "", argv[1], argv[2], {1}, {1}, argv[3])(out.get());
  const kiln::Statistics statistics = handle.GetStatistics();
  std::cout << handle.Read<int>(out, 1)[0] << (statistics.compiles > 0 ? " compiled" : "")
            << (statistics.pack_hits > 0 ? " pack" : "")
            << (statistics.disk_hits > 0 ? " disk" : "")
            << (statistics.remote_hits > 0 ? " remote" : "");
} catch (const std::exception& error) {
  std::cout << error.what();
  return 1;
}

#include <kiln/kiln.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const kiln::Handle handle;
  const kiln::Buffer out = handle.Create<int>(1);
  handle.AddKernel("", "", argv[1], "answer", {1}, {1}, argv[2])(out.get());
  std::cout << handle.Read<int>(out, 1)[0]
            << (handle.GetStatistics().pack_hits > 0 ? " from a pack\n" : " compiled\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include <kiln/kiln.hpp>

#include <iostream>

static float Convolve(const kiln::Handle& handle) {
  using enum kiln::Operand;
  const auto pair = kiln::Tensor::Packed(kiln::DataType::F32, {1, 1, 2});
  const auto single = kiln::Tensor::Packed(kiln::DataType::F32, {1, 1, 1});
  const kiln::Convolution convolution{kiln::Direction::Forward, pair, pair, single, {{}}};
  const kiln::Buffer x = handle.Write(std::vector<float>{3, 4});
  const kiln::Buffer w = handle.Write(std::vector<float>{1, 10});
  const kiln::Buffer y = handle.Create<float>(1);
  kiln::Operation(handle, kiln::Problem{convolution})
      .Execute({{X, x.get()}, {W, w.get()}, {Y, y.get()}});
  return handle.Read<float>(y, 1)[0];
}

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const kiln::Handle handle;
  const kiln::Buffer out = handle.Create<int>(1);
  handle.AddKernel("", "", argv[1], "answer", {1}, {1}, argv[2])(out.get());
  std::cout << Convolve(handle) << ' ' << handle.Read<int>(out, 1)[0]
            << (handle.GetStatistics().pack_hits > 0 ? " from a pack\n" : " compiled\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// cudnn_bench FILE: kiln's default kernel against the best of cuDNN's own search, interleaved on the
// same buffers. The lines are 2-D forward convolutions in fp16, channels last.

#include "race.hpp"

#include <cudnn.h>

namespace kiln::bench {
namespace {

constexpr std::size_t kPeerWorkspaceBytes = std::size_t{4} << 30;

void Check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) Fail(Status::DeviceFailed, "cuDNN: {}", cudnnGetErrorString(status));
}

template <typename T>
std::shared_ptr<T> Make(cudnnStatus_t (*create)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* object = nullptr;
  Check(create(&object));
  return {object, destroy};
}

std::array<int, 4> Ints(const std::vector<std::int64_t>& numbers) {
  std::array<int, 4> ints{};
  for (std::size_t index = 0; int& number : ints) number = static_cast<int>(numbers.at(index++));
  return ints;
}

Contender SearchCudnn(cudnnHandle_t cudnn, const Convolution& convolution, const Operands& operands, void* workspace) {
  const auto describe = [](const Tensor& tensor) {
    auto descriptor = Make(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    Check(cudnnSetTensorNdDescriptor(descriptor.get(), CUDNN_DATA_HALF, 4, Ints(tensor.dims).data(), Ints(tensor.strides).data()));
    return descriptor;
  };
  const auto x = describe(convolution.x);
  const auto y = describe(convolution.y);
  const auto w = Make(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  Check(cudnnSetFilterNdDescriptor(w.get(), CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 4, Ints(convolution.w.dims).data()));
  const auto both_axes = [&](std::int64_t ConvolutionAxis::* member) {
    return std::array{static_cast<int>(convolution.axes.at(0).*member), static_cast<int>(convolution.axes.at(1).*member)};
  };
  const auto window = Make(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  Check(cudnnSetConvolutionNdDescriptor(window.get(), 2, both_axes(&ConvolutionAxis::pad_before).data(), both_axes(&ConvolutionAxis::stride).data(),
                                        both_axes(&ConvolutionAxis::dilation).data(), CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  Check(cudnnSetConvolutionGroupCount(window.get(), static_cast<int>(convolution.groups)));
  Check(cudnnSetConvolutionMathType(window.get(), CUDNN_TENSOR_OP_MATH));

  const auto tensors = operands.tensors;
  cudnnConvolutionFwdAlgoPerf_t best{};
  int found = 0;
  Check(cudnnFindConvolutionForwardAlgorithmEx(cudnn, x.get(), tensors[1], w.get(), tensors[0], window.get(), y.get(), tensors[2], 1,
                                               &found, &best, workspace, kPeerWorkspaceBytes));
  Check(cudnnSetConvolutionMathType(window.get(), best.mathType));
  return [=] {
    const float one = 1;
    const float zero = 0;
    Check(cudnnConvolutionForward(cudnn, &one, x.get(), tensors[1], w.get(), tensors[0], window.get(), best.algo, workspace,
                                  kPeerWorkspaceBytes, &zero, y.get(), tensors[2]));
  };
}

void Run(const std::filesystem::path& file) {
  const Handle handle(Settings{.backend = Backend::Cuda});
  const auto cudnn = Make(cudnnCreate, cudnnDestroy);
  Check(cudnnSetStream(cudnn.get(), handle.GetStream()));
  const Buffer workspace = handle.Create(kPeerWorkspaceBytes);

  fmt::print("{}, cuDNN {}\n{:<18}{:>6}{:>10}{:>10}{:>7}\n", handle.GetDeviceName(), cudnnGetVersion(), "line", "count", "kiln us", "cuDNN us", "speed");
  std::array<double, 2> totals{};
  for (const ProblemLine& line : ReadProblemFile(file, {Direction::Forward})) {
    if (line.error) throw Error(*line.error);
    const Problem& problem = line.problems.at(0);
    const Executable executable(handle, MakePlan(problem, PlanOptionsFor(handle)));
    const Verifier verifier(handle, problem, executable.plan().workspace_bytes);
    const auto seconds = Race(handle, verifier,
                              {[&] { executable(verifier.operands()); },
                               SearchCudnn(cudnn.get(), std::get<Convolution>(problem.operation), verifier.operands(), workspace.get())}, 40);
    fmt::print("{:<18}{:>6}{:>10.1f}{:>10.1f}{:>7.2f}  {}\n", std::filesystem::path(line.place).filename().string(), line.weight,
               seconds[0] * 1e6, seconds[1] * 1e6, seconds[1] / seconds[0], executable.plan().tuning.ToString());
    for (const int index : {0, 1}) totals[index] += seconds[index] * static_cast<double>(line.weight);
  }
  fmt::print("{:<24}{:>10.0f}{:>10.0f}{:>7.2f}\n", "weighted by count", totals[0] * 1e6, totals[1] * 1e6, totals[1] / totals[0]);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main([&] { kiln::bench::Run(argc > 1 ? argv[1] : "bench/workloads/resnet50.txt"); });
}

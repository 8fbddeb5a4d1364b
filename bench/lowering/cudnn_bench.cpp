// cudnn_bench FILE: kiln's default kernel against the best of cuDNN's own search, interleaved on
// the same buffers. The lines are forward convolutions in fp16.

#include "race.hpp"

#include <cudnn.h>

#include <map>

namespace kiln::bench {
namespace {

constexpr std::size_t kPeerWorkspaceBytes = std::size_t{4} << 30;

void Check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    Fail(Status::DeviceFailed, "cuDNN: {}", cudnnGetErrorString(status));
}

/// An object of cuDNN's graph interface, which has engines that the older calls never offer.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    Check(cudnnBackendCreateDescriptor(type, &made));
    owner_ = {made, cudnnBackendDestroyDescriptor};
  }

  void* get() const { return owner_.get(); }

  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const std::vector<T>& values) {
    Check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values), values.data()));
    return *this;
  }
  Descriptor& Set(cudnnBackendAttributeName_t name, const std::vector<std::int64_t>& values) {
    return Set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor& Link(cudnnBackendAttributeName_t name, const Descriptor& part) {
    parts_.push_back(part);
    return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{part.get()});
  }

  bool TryToFinish() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  Descriptor Finish() const {
    Check(cudnnBackendFinalize(get()));
    return *this;
  }

 private:
  std::vector<Descriptor> parts_;
  std::shared_ptr<void> owner_;
};

/// The tensors' ids are their positions in Problem::Tensors.
Descriptor GraphOf(cudnnHandle_t cudnn, const Convolution& convolution) {
  const auto tensor = [](const Tensor& of, std::int64_t id) {
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_HALF})
        .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, of.dims)
        .Set(CUDNN_ATTR_TENSOR_STRIDES, of.strides)
        .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
        .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {of.alignment_bytes})
        .Finish();
  };
  const auto of_axes = [&](std::int64_t ConvolutionAxis::* member) {
    std::vector<std::int64_t> values;
    std::ranges::transform(convolution.axes, std::back_inserter(values), member);
    return values;
  };
  const Descriptor window =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
               std::vector{CUDNN_DATA_FLOAT})
          .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
               std::vector{CUDNN_CROSS_CORRELATION})
          .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {std::ssize(convolution.axes)})
          .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, of_axes(&ConvolutionAxis::pad_before))
          .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, of_axes(&ConvolutionAxis::pad_after))
          .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, of_axes(&ConvolutionAxis::dilation))
          .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, of_axes(&ConvolutionAxis::stride))
          .Finish();
  const Descriptor operation =
      Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(convolution.w, 0))
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(convolution.x, 1))
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, tensor(convolution.y, 2))
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, std::vector{1.0F})
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, std::vector{0.0F})
          .Finish();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .Link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{cudnn})
      .Finish();
}

std::vector<Descriptor> EngineConfigs(const Descriptor& graph) {
  constexpr int kMostConfigs = 24;
  const Descriptor heuristic =
      Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
          .Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
          .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{CUDNN_HEUR_MODE_A})
          .Finish();
  std::vector<Descriptor> configs;
  std::array<void*, kMostConfigs> handles{};
  for (void*& each : handles) each = configs.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
  std::int64_t count = 0;
  Check(cudnnBackendGetAttribute(heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, kMostConfigs, &count,
                                 handles.data()));
  configs.erase(configs.begin() + std::min<std::int64_t>(count, kMostConfigs), configs.end());
  return configs;
}

/// The fastest of the engines that cuDNN proposes.
Contender SearchCudnn(const Handle& handle, cudnnHandle_t cudnn, const Convolution& convolution,
                      const Operands& operands, void* workspace) {
  const Descriptor graph = GraphOf(cudnn, convolution);
  const Descriptor pointers =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {0, 1, 2})
          .Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
               std::vector(operands.tensors.begin(), operands.tensors.end()))
          .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, std::vector{workspace})
          .Finish();
  std::map<double, Contender> by_seconds;
  for (const Descriptor& config : EngineConfigs(graph)) {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{cudnn})
        .Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
    std::size_t wanted_bytes = 0;
    if (!plan.TryToFinish()) continue;
    Check(cudnnBackendGetAttribute(plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                   CUDNN_TYPE_INT64, 1, nullptr, &wanted_bytes));
    if (wanted_bytes > kPeerWorkspaceBytes) continue;
    const Contender run = [cudnn, plan, pointers, graph] {
      Check(cudnnBackendExecute(cudnn, plan.get(), pointers.get()));
    };
    SecondsPerCall(handle, run, 1);
    by_seconds[SecondsPerCall(handle, run, 10)] = run;
  }
  if (by_seconds.empty()) Fail(Status::Unsupported, "cuDNN has no engine for the problem");
  return by_seconds.begin()->second;
}

void Run(const std::filesystem::path& file) {
  const Handle handle(Settings{.backend = Backend::Cuda});
  cudnnHandle_t cudnn = nullptr;
  Check(cudnnCreate(&cudnn));
  Check(cudnnSetStream(cudnn, handle.GetStream()));
  const Buffer workspace = handle.Create(kPeerWorkspaceBytes);

  fmt::print("{}, cuDNN {}\n{:<18}{:>6}{:>10}{:>10}{:>7}\n", handle.GetDeviceName(),
             cudnnGetVersion(), "line", "count", "kiln us", "cuDNN us", "speed");
  std::array<double, 2> totals{};
  for (const ProblemLine& line : ReadProblemFile(file, {Direction::Forward})) {
    if (line.error) throw Error(*line.error);
    const Problem& problem = line.problems.at(0);
    const Executable executable(handle, MakePlan(problem, PlanOptionsFor(handle)));
    const Verifier verifier(handle, problem, executable.plan().workspace_bytes);
    const auto seconds = Race(handle, verifier,
                              {[&] { executable(verifier.operands()); },
                               SearchCudnn(handle, cudnn, std::get<Convolution>(problem.operation),
                                           verifier.operands(), workspace.get())},
                              40);
    fmt::print("{:<18}{:>6}{:>10.1f}{:>10.1f}{:>7.2f}  {}\n",
               std::filesystem::path(line.place).filename().string(), line.weight, seconds[0] * 1e6,
               seconds[1] * 1e6, seconds[1] / seconds[0], executable.plan().tuning.ToString());
    for (const int index : {0, 1})
      totals[index] += seconds[index] * static_cast<double>(line.weight);
  }
  fmt::print("{:<24}{:>10.0f}{:>10.0f}{:>7.2f}\n", "weighted by count", totals[0] * 1e6,
             totals[1] * 1e6, totals[1] / totals[0]);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main(
      [&] { kiln::bench::Run(argc > 1 ? argv[1] : "bench/workloads/resnet50.txt"); });
}

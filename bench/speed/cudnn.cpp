#include "nvidia.hpp"
#include "support/fail.hpp"

#include <cudnn.h>

#include <algorithm>

namespace kiln::bench {
namespace {

// After the positions in Problem::Tensors.
constexpr int kBiasId = 3;
constexpr int kSumId = 4;
constexpr int kBiasedId = 5;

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
  Descriptor& LinkAll(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& parts) {
    std::vector<void*> handles;
    std::ranges::transform(parts, std::back_inserter(handles), &Descriptor::get);
    parts_.insert(parts_.end(), parts.begin(), parts.end());
    return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles);
  }
  Descriptor& Link(cudnnBackendAttributeName_t name, const Descriptor& part) {
    return LinkAll(name, {part});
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

Descriptor Describe(const Tensor& tensor, int id) {
  constexpr std::array kTypes{CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16,
                              CUDNN_DATA_INT8, CUDNN_DATA_INT32};
  const bool is_virtual = id >= kSumId;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           std::vector{is_virtual ? CUDNN_DATA_FLOAT
                                  : kTypes.at(static_cast<std::size_t>(tensor.type))})
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, tensor.dims)
      .Set(CUDNN_ATTR_TENSOR_STRIDES, tensor.strides)
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {tensor.alignment_bytes})
      .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN,
           std::vector{static_cast<char>(is_virtual)})
      .Finish();
}

struct Names {
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t w, x, y, window, alpha, beta;
};

// By Direction.
constexpr std::array<Names, 3> kNames{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

Descriptor Convolve(const Convolution& convolution, const Descriptor& y) {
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
  const Names& names = kNames.at(static_cast<std::size_t>(convolution.direction));
  return Descriptor(names.operation)
      .Link(names.w, Describe(convolution.w, 0))
      .Link(names.x, Describe(convolution.x, 1))
      .Link(names.y, y)
      .Link(names.window, window)
      .Set(names.alpha, CUDNN_TYPE_FLOAT, std::vector{1.0F})
      .Set(names.beta, CUDNN_TYPE_FLOAT, std::vector{0.0F})
      .Finish();
}

Descriptor Pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const Descriptor& y) {
  const Descriptor function =
      Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
          .Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, std::vector{mode})
          .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
          .Finish();
  return Descriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
      .Link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
      .Link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
      .Link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
}

std::vector<Descriptor> OperationsOf(const Convolution& convolution, bool is_fused) {
  const Descriptor y = Describe(convolution.y, 2);
  if (!is_fused) return {Convolve(convolution, y)};
  std::vector<std::int64_t> channels(convolution.y.dims.size(), 1);
  channels[1] = convolution.y.dims[1];
  const Descriptor bias = Describe(Tensor::ChannelsLast(convolution.y.type, channels), kBiasId);
  const Descriptor sum = Describe(convolution.y, kSumId);
  const Descriptor biased = Describe(convolution.y, kBiasedId);
  return {Convolve(convolution, sum),
          Pointwise(CUDNN_POINTWISE_ADD, sum, biased)
              .Link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, bias)
              .Finish(),
          Pointwise(CUDNN_POINTWISE_RELU_FWD, biased, y).Finish()};
}

void AddEngineConfigs(const Descriptor& graph, cudnnBackendHeurMode_t mode,
                      std::vector<Descriptor>& configs) {
  constexpr int kMostConfigs = 24;
  const Descriptor heuristic =
      Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
          .Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
          .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{mode})
          .Finish();
  const auto earlier = std::ssize(configs);
  std::array<void*, kMostConfigs> handles{};
  for (void*& each : handles) each = configs.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
  std::int64_t count = 0;
  Check(cudnnBackendGetAttribute(heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, kMostConfigs, &count,
                                 handles.data()));
  configs.erase(configs.begin() + earlier + std::min<std::int64_t>(count, kMostConfigs),
                configs.end());
}

/// On f32, such an engine rounds its inputs to TF32 or less.
bool RoundsInputs(const Descriptor& config) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  void* handle = engine.get();
  std::int64_t count = 0;
  Check(cudnnBackendGetAttribute(config.get(), CUDNN_ATTR_ENGINECFG_ENGINE,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
                                 static_cast<void*>(&handle)));
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  Check(cudnnBackendGetAttribute(handle, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                 CUDNN_TYPE_NUMERICAL_NOTE, std::ssize(notes), &count,
                                 notes.data()));
  return std::any_of(notes.begin(), notes.begin() + count, [](auto note) {
    return note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS;
  });
}

void Execute(cudnnHandle_t cudnn, const Descriptor& plan, const std::array<Operand, 3>& names,
             const Addresses& operands) {
  std::vector addresses{operands[names[0]], operands[names[1]], operands[names[2]]};
  std::vector<std::int64_t> ids{0, 1, 2};
  if (operands[Operand::Bias] != nullptr) {
    addresses.push_back(operands[Operand::Bias]);
    ids.push_back(kBiasId);
  }
  const Descriptor pointers =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
          .Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses)
          .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
               std::vector{operands[Operand::Workspace]})
          .Finish();
  Check(cudnnBackendExecute(cudnn, plan.get(), pointers.get()));
}

}  // namespace

std::vector<Call> ProposeCudnn(const Problem& problem, cudaStream_t stream) {
  const auto& convolution = std::get<Convolution>(problem.operation);
  const bool is_fused =
      problem.epilogue == kBiasAndRelu && convolution.direction == Direction::Forward;
  if ((!is_fused && problem.epilogue != Epilogue()) || BytesOf(convolution.x.type) == 1 ||
      BytesOf(convolution.y.type) == 1)
    return {};
  cudnnHandle_t made = nullptr;
  Check(cudnnCreate(&made));
  const std::shared_ptr<cudnnContext> cudnn(made, cudnnDestroy);
  Check(cudnnSetStream(made, stream));
  const Descriptor graph =
      Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
          .LinkAll(CUDNN_ATTR_OPERATIONGRAPH_OPS, OperationsOf(convolution, is_fused))
          .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{made})
          .Finish();
  std::vector<Descriptor> configs;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_B, CUDNN_HEUR_MODE_FALLBACK})
    AddEngineConfigs(graph, mode, configs);

  std::vector<Call> calls;
  for (const Descriptor& config : configs) {
    if (convolution.x.type == DataType::F32 && !problem.allows_tf32 && RoundsInputs(config))
      continue;
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{made})
        .Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
    if (!plan.TryToFinish()) continue;
    std::size_t wanted_bytes = 0;
    Check(cudnnBackendGetAttribute(plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                   CUDNN_TYPE_INT64, 1, nullptr, &wanted_bytes));
    if (wanted_bytes > kPeerWorkspaceBytes) continue;
    calls.emplace_back(
        [cudnn, plan, graph, names = OperandsOf(problem)](const Addresses& operands) {
          Execute(cudnn.get(), plan, names, operands);
        });
  }
  return calls;
}

}  // namespace kiln::bench

#include "amd.hpp"
#include "support/fail.hpp"

#define MIOPEN_BETA_API 1  // For Find on fused problems.
#include <miopen/miopen.h>

#include <algorithm>

namespace kiln::bench {
namespace {

struct Miopen {
  SharedLibrary library = OpenRocmLibrary("libMIOpen.so.1");
  KILN_PEER_FUNCTION(miopenActivationForward);
  KILN_PEER_FUNCTION(miopenConvolutionForwardBias);
  KILN_PEER_FUNCTION(miopenCreateActivationDescriptor);
  KILN_PEER_FUNCTION(miopenCreateActivationProblem);
  KILN_PEER_FUNCTION(miopenCreateBiasProblem);
  KILN_PEER_FUNCTION(miopenCreateConvProblem);
  KILN_PEER_FUNCTION(miopenCreateConvolutionDescriptor);
  KILN_PEER_FUNCTION(miopenCreateFindOptions);
  KILN_PEER_FUNCTION(miopenCreateTensorDescriptor);
  KILN_PEER_FUNCTION(miopenCreateWithStream);
  KILN_PEER_FUNCTION(miopenDestroy);
  KILN_PEER_FUNCTION(miopenDestroyActivationDescriptor);
  KILN_PEER_FUNCTION(miopenDestroyConvolutionDescriptor);
  KILN_PEER_FUNCTION(miopenDestroyFindOptions);
  KILN_PEER_FUNCTION(miopenDestroyProblem);
  KILN_PEER_FUNCTION(miopenDestroySolution);
  KILN_PEER_FUNCTION(miopenDestroyTensorDescriptor);
  KILN_PEER_FUNCTION(miopenFindSolutions);
  KILN_PEER_FUNCTION(miopenFuseProblems);
  KILN_PEER_FUNCTION(miopenGetErrorString);
  KILN_PEER_FUNCTION(miopenGetVersion);
  KILN_PEER_FUNCTION(miopenInitConvolutionNdDescriptor);
  KILN_PEER_FUNCTION(miopenRunSolution);
  KILN_PEER_FUNCTION(miopenSetActivationDescriptor);
  KILN_PEER_FUNCTION(miopenSetConvolutionAttribute);
  KILN_PEER_FUNCTION(miopenSetConvolutionFindMode);
  KILN_PEER_FUNCTION(miopenSetConvolutionGroupCount);
  KILN_PEER_FUNCTION(miopenSetFindOptionPreallocatedWorkspace);
  KILN_PEER_FUNCTION(miopenSetNdTensorDescriptorWithLayout);
  KILN_PEER_FUNCTION(miopenSetProblemTensorDescriptor);
  KILN_PEER_FUNCTION(miopenSetTensorDescriptorV2);
};

const Miopen& Mi() {
  static const Miopen functions;
  return functions;
}

void Check(miopenStatus_t status) {
  if (status != miopenStatusSuccess)
    Fail(Status::DeviceFailed, "MIOpen: {}", Mi().miopenGetErrorString(status));
}

template <typename Object, typename Create, typename... Arguments>
std::shared_ptr<Object> Make(Create create, miopenStatus_t (*destroy)(Object*),
                             Arguments... arguments) {
  Object* made = nullptr;
  Check(create(&made, arguments...));
  return {made, destroy};
}

using TensorDescriptor = std::shared_ptr<miopenTensorDescriptor>;

bool IsPacked(const Tensor& tensor, bool is_channels_last) {
  const Tensor packed = is_channels_last ? Tensor::ChannelsLast(tensor.type, tensor.dims)
                                         : Tensor::Packed(tensor.type, tensor.dims);
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    if (tensor.dims[dim] > 1 && tensor.strides[dim] != packed.strides[dim]) return false;
  }
  return true;
}

miopenDataType_t MiopenTypeOf(DataType type) {
  return type == DataType::F16 ? miopenHalf : type == DataType::Bf16 ? miopenBFloat16 : miopenFloat;
}

TensorDescriptor DescribeRows(DataType type, std::size_t rows, std::size_t columns) {
  const std::array<std::size_t, 3> lengths{1, rows, columns};
  const std::array<std::size_t, 3> strides{rows * columns, columns, 1};
  auto tensor = Make(Mi().miopenCreateTensorDescriptor, Mi().miopenDestroyTensorDescriptor);
  Check(Mi().miopenSetTensorDescriptorV2(tensor.get(), MiopenTypeOf(type), 3, lengths.data(),
                                         strides.data()));
  return tensor;
}

/// By the layout's name, since the strides of a 1x1 filter fit either.
TensorDescriptor DescribeTensor(DataType type, const std::vector<std::int64_t>& dims,
                                bool is_channels_last) {
  std::vector<int> lengths(dims.begin(), dims.end());
  if (!std::ranges::equal(lengths, dims)) Fail(Status::Unsupported, "MIOpen takes no such size");
  if (lengths.size() == 3) lengths.insert(lengths.begin() + 2, 1);
  const auto first = lengths.size() == 4 ? miopenTensorNCHW : miopenTensorNCDHW;
  const auto last = lengths.size() == 4 ? miopenTensorNHWC : miopenTensorNDHWC;
  auto tensor = Make(Mi().miopenCreateTensorDescriptor, Mi().miopenDestroyTensorDescriptor);
  Check(Mi().miopenSetNdTensorDescriptorWithLayout(tensor.get(), MiopenTypeOf(type),
                                                   is_channels_last ? last : first, lengths.data(),
                                                   static_cast<int>(lengths.size())));
  return tensor;
}

/// Versions without the attribute have no TF32. Its values are those of their miopenMathType_t.
template <typename Attribute = miopenConvolutionAttrib_t>
void AllowTf32(miopenConvolutionDescriptor_t window, bool is_allowed) {
  if constexpr (requires { Attribute::MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE; }) {
    Check(Mi().miopenSetConvolutionAttribute(window, Attribute::MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE,
                                             is_allowed ? 0 : 1));
  }
}

std::shared_ptr<miopenConvolutionDescriptor> DescribeWindow(const Problem& problem) {
  const auto& convolution = std::get<Convolution>(problem.operation);
  std::vector<int> pads, strides, dilations;
  const auto add = [&](const ConvolutionAxis& axis) {
    pads.push_back(static_cast<int>(axis.pad_before));
    strides.push_back(static_cast<int>(axis.stride));
    dilations.push_back(static_cast<int>(axis.dilation));
  };
  if (convolution.axes.size() == 1) add({});  // MIOpen has two or three.
  for (std::size_t dim = 2; ConvolutionAxis axis : convolution.axes) {
    axis.pad_after = axis.pad_before;
    if (axis.OutputExtent(convolution.x.dims[dim], convolution.w.dims[dim]) !=
        convolution.y.dims[dim])
      Fail(Status::Unsupported, "MIOpen pads both sides alike");
    add(axis);
    ++dim;
  }
  auto window =
      Make(Mi().miopenCreateConvolutionDescriptor, Mi().miopenDestroyConvolutionDescriptor);
  Check(Mi().miopenInitConvolutionNdDescriptor(window.get(), static_cast<int>(pads.size()),
                                               pads.data(), strides.data(), dilations.data(),
                                               miopenConvolution));
  Check(Mi().miopenSetConvolutionGroupCount(window.get(), static_cast<int>(convolution.groups)));
  // The default mode trusts the shipped database, or leaves out solvers that need a compile.
  Check(Mi().miopenSetConvolutionFindMode(window.get(), miopenConvolutionFindModeNormal));
  Check(Mi().miopenSetConvolutionAttribute(window.get(), MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC,
                                           problem.is_deterministic ? 1 : 0));
  // On gfx90a, the backward directions would otherwise round f16 operands to bf16.
  Check(
      Mi().miopenSetConvolutionAttribute(window.get(), MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL, 0));
  AllowTf32(window.get(), problem.allows_tf32);
  return window;
}

/// One convolution, as MIOpen's objects.
class MiopenLayer {
 public:
  MiopenLayer(std::shared_ptr<miopenHandle> library, void* workspace, const Problem& problem,
              bool is_channels_last)
      : library_(std::move(library)), find_workspace_(workspace), names_(OperandsOf(problem)) {
    // By Direction.
    constexpr std::array kDirections{miopenProblemDirectionForward, miopenProblemDirectionBackward,
                                     miopenProblemDirectionBackwardWeights};
    const auto& convolution = std::get<Convolution>(problem.operation);
    problem_ =
        Make(Mi().miopenCreateConvProblem, Mi().miopenDestroyProblem, DescribeWindow(problem).get(),
             kDirections.at(static_cast<std::size_t>(convolution.direction)));
    for (std::size_t index = 0; const Tensor* tensor : problem.Tensors()) {
      const auto described = DescribeTensor(tensor->type, tensor->dims, is_channels_last);
      Check(
          Mi().miopenSetProblemTensorDescriptor(problem_.get(), kIds.at(index++), described.get()));
    }
    const Tensor& y = convolution.y;
    std::vector<std::int64_t> channels(y.dims.size(), 1);
    channels[1] = y.dims[1];
    bias_ = DescribeTensor(y.type, channels, is_channels_last);
    // MIOpen's own addition takes the channels to be first, so it gets the others as matrices.
    const std::int64_t rows = y.ElementCount() / y.dims[1];
    y_alone_ = is_channels_last ? DescribeRows(y.type, rows, y.dims[1])
                                : DescribeTensor(y.type, y.dims, false);
    bias_alone_ = is_channels_last ? DescribeRows(y.type, 1, y.dims[1]) : bias_;
  }

  /// Find times every solver, and gives the quickest of each algorithm.
  std::vector<Call> Find() const { return SolutionsFor(kIds[2]); }

  /// The fused solutions, which few layers have, and the others followed by two more kernels.
  std::vector<Call> FindWithBiasAndRelu() && {
    const auto relu =
        Make(Mi().miopenCreateActivationDescriptor, Mi().miopenDestroyActivationDescriptor);
    Check(Mi().miopenSetActivationDescriptor(relu.get(), miopenActivationRELU, 0, 0, 0));
    std::vector<Call> calls;
    for (const Call& convolve : Find()) {
      calls.emplace_back([convolve, relu, *this](const Addresses& operands) {
        convolve(operands);
        AddBiasAndActivate(relu.get(), operands);
      });
    }

    const auto add_bias = Make(Mi().miopenCreateBiasProblem, Mi().miopenDestroyProblem,
                               miopenProblemDirectionForward);
    Check(Mi().miopenSetProblemTensorDescriptor(add_bias.get(), miopenTensorBias, bias_.get()));
    const auto activate = Make(Mi().miopenCreateActivationProblem, Mi().miopenDestroyProblem,
                               relu.get(), miopenProblemDirectionForward);
    try {
      Check(Mi().miopenFuseProblems(problem_.get(), add_bias.get()));
      Check(Mi().miopenFuseProblems(problem_.get(), activate.get()));
      std::ranges::copy(SolutionsFor(miopenTensorActivationY), std::back_inserter(calls));
    } catch (const Error&) {
      if (calls.empty()) throw;
    }
    return calls;
  }

 private:
  // In the order of Problem::Tensors.
  static constexpr std::array kIds{miopenTensorConvolutionW, miopenTensorConvolutionX,
                                   miopenTensorConvolutionY};

  std::vector<Call> SolutionsFor(miopenTensorArgumentId_t y_id) const {
    const auto options = Make(Mi().miopenCreateFindOptions, Mi().miopenDestroyFindOptions);
    // Left to itself, it may allocate too little for some solvers, and then passes over them.
    Check(Mi().miopenSetFindOptionPreallocatedWorkspace(options.get(), find_workspace_,
                                                        kPeerWorkspaceBytes));
    std::array<miopenSolution_t, 64> found{};
    std::size_t count = 0;
    Check(Mi().miopenFindSolutions(library_.get(), problem_.get(), options.get(), found.data(),
                                   &count, found.size()));
    std::vector<Call> calls;
    for (miopenSolution_t each : std::span(found).first(count)) {
      const std::shared_ptr<miopenSolution> solution(each, Mi().miopenDestroySolution);
      calls.emplace_back([solution, y_id, *this](const Addresses& operands) {
        const std::array<miopenTensorArgument_t, 4> tensors{
            {{kIds[0], nullptr, operands[names_[0]]},
             {kIds[1], nullptr, operands[names_[1]]},
             {y_id, nullptr, operands[names_[2]]},
             {miopenTensorBias, nullptr, operands[Operand::Bias]}}};
        Check(Mi().miopenRunSolution(library_.get(), solution.get(), y_id == kIds[2] ? 3 : 4,
                                     tensors.data(), operands[Operand::Workspace],
                                     kPeerWorkspaceBytes));
      });
    }
    return calls;
  }

  void AddBiasAndActivate(miopenActivationDescriptor_t relu, const Addresses& operands) const {
    const float one = 1;
    const float zero = 0;
    void* const y = operands[names_[2]];
    Check(Mi().miopenConvolutionForwardBias(library_.get(), &one, bias_alone_.get(),
                                            operands[Operand::Bias], &zero, y_alone_.get(), y));
    Check(Mi().miopenActivationForward(library_.get(), relu, &one, y_alone_.get(), y, &zero,
                                       y_alone_.get(), y));
  }

  std::shared_ptr<miopenHandle> library_;
  void* find_workspace_;
  std::array<Operand, 3> names_;
  std::shared_ptr<miopenProblem> problem_;
  TensorDescriptor bias_;
  TensorDescriptor y_alone_;
  TensorDescriptor bias_alone_;
};

std::vector<Call> ProposeMiopen(const std::shared_ptr<miopenHandle>& library,
                                const Problem& problem, void* workspace) {
  const bool is_fused = problem.epilogue == kBiasAndRelu && problem.ResultIndex() == 2;
  if ((!is_fused && problem.epilogue != Epilogue()) || BytesOf(problem.OperandType()) == 1 ||
      problem.OperandType() != problem.Result().type)
    return {};
  // A tensor with one channel or one pixel has both layouts.
  std::vector<Call> calls;
  for (const bool is_channels_last : {false, true}) {
    if (!std::ranges::all_of(problem.Tensors(),
                             [&](const Tensor* each) { return IsPacked(*each, is_channels_last); }))
      continue;
    MiopenLayer layer(library, workspace, problem, is_channels_last);
    std::ranges::copy(is_fused ? std::move(layer).FindWithBiasAndRelu() : layer.Find(),
                      std::back_inserter(calls));
  }
  return calls;
}

}  // namespace

AmdLibrary OpenMiopen(Stream stream) {
  std::size_t major = 0, minor = 0, patch = 0;
  Check(Mi().miopenGetVersion(&major, &minor, &patch));
  const auto library =
      Make(Mi().miopenCreateWithStream, Mi().miopenDestroy, static_cast<hipStream_t>(stream));
  return {fmt::format("{}.{}.{}", major, minor, patch),
          [=](const Problem& problem, void* workspace) {
            return ProposeMiopen(library, problem, workspace);
          }};
}

}  // namespace kiln::bench

#include "onednn_reference.hpp"

#include <numeric>

namespace kiln::test {
namespace {

using dnnl::algorithm;
using dnnl::memory;

memory::desc Describe(const memory::dims& dims) {
  return {dims, memory::data_type::f32, Tensor::Packed(DataType::F32, dims).strides};
}

class OneDnn {
 public:
  OneDnn(const Problem& problem, const InputValues& inputs) : problem_(problem), inputs_(inputs) {
    for (int i = 0; i < 3; ++i) {
      const Tensor& tensor = *problem.Tensors()[i];
      tensors_[i] = i == problem.ResultIndex() ? memory(Describe(tensor.dims), engine_)
                                               : Gather(tensor, inputs.at(OperandsOf(problem)[i]));
    }
    result_ = tensors_[problem.ResultIndex()];
  }

  std::vector<float> Compute() {
    const Problem& problem = problem_;
    const Tensor& result = problem.Result();
    std::visit([this](const auto& operation) { Multiply(operation); }, problem.operation);
    if (problem.epilogue.has_bias) {
      memory::dims dims(result.dims.size(), 1);
      dims[problem.BiasDim()] = result.dims[problem.BiasDim()];
      Add(Gather(Tensor::Packed(DataType::F32, dims), inputs_.at(Operand::Bias)));
    }
    if (problem.epilogue.has_residual) Add(Gather(result, inputs_.at(Operand::Residual)));
    for (const Stage& stage : StagesOf(problem.epilogue.activation)) Map(stage);
    stream_.wait();
    const auto* values = static_cast<const float*>(result_.get_data_handle());
    return {values, values + result.ElementCount()};
  }

 private:
  memory Gather(const Tensor& tensor, const RandomValues& values) const {
    memory gathered(Describe(tensor.dims), engine_);
    auto* elements = static_cast<float*>(gathered.get_data_handle());
    for (std::int64_t i = 0, count = tensor.ElementCount(); i < count; ++i) {
      elements[i] = values.At(OffsetOf(tensor, IndexOf(tensor, i)));
    }
    return gathered;
  }

  void Multiply(const Gemm& /*gemm*/) {
    const auto& [a, b, c] = tensors_;
    dnnl::matmul(
        PrimitiveOf<dnnl::matmul>(engine_, std::tuple(a.get_desc(), b.get_desc(), c.get_desc())))
        .execute(stream_, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}});
  }

  void Multiply(const Convolution& convolution) {
    memory::dims strides, gaps, before, after;
    for (const ConvolutionAxis& axis : convolution.axes) {
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      before.push_back(axis.pad_before);
      after.push_back(axis.pad_after);
    }
    memory::dims grouped = convolution.w.dims;
    grouped[0] /= convolution.groups;
    grouped.insert(grouped.begin(), convolution.groups);
    const memory w(Describe(grouped), engine_, tensors_[0].get_data_handle());
    const memory& x = tensors_[1];
    const memory& y = tensors_[2];
    const std::tuple shape(algorithm::convolution_direct, x.get_desc(), w.get_desc(), y.get_desc(),
                           strides, gaps, before, after);
    using Forward = dnnl::convolution_forward;
    using Data = dnnl::convolution_backward_data;
    using Weights = dnnl::convolution_backward_weights;
    const auto forward = PrimitiveOf<Forward>(
        engine_, std::tuple_cat(std::tuple(dnnl::prop_kind::forward_training), shape));
    switch (convolution.direction) {
      case Direction::Forward:
        return Forward(forward).execute(
            stream_, {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, y}});
      case Direction::BackwardData:
        return Data(PrimitiveOf<Data>(engine_, shape, forward))
            .execute(stream_,
                     {{DNNL_ARG_DIFF_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, y}});
      case Direction::BackwardWeights:
        return Weights(PrimitiveOf<Weights>(engine_, shape, forward))
            .execute(stream_,
                     {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, y}});
    }
  }

  void Add(const memory& addend) {
    const std::tuple sum(algorithm::binary_add, result_.get_desc(), addend.get_desc(),
                         result_.get_desc());
    dnnl::binary(PrimitiveOf<dnnl::binary>(engine_, sum))
        .execute(stream_,
                 {{DNNL_ARG_SRC_0, result_}, {DNNL_ARG_SRC_1, addend}, {DNNL_ARG_DST, result_}});
  }

  void Map(const Stage& stage) {
    const memory::desc data = result_.get_desc();
    const std::tuple map(dnnl::prop_kind::forward_inference, stage.function, data,
                         KILN_SINCE_ONEDNN_3(data) stage.alpha, stage.beta);
    dnnl::eltwise_forward(PrimitiveOf<dnnl::eltwise_forward>(engine_, map))
        .execute(stream_, {{DNNL_ARG_SRC, result_}, {DNNL_ARG_DST, result_}});
  }

  const Problem& problem_;
  const InputValues& inputs_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::array<memory, 3> tensors_;
  memory result_;
};

}  // namespace

std::vector<Stage> StagesOf(const Activation& activation) {
  using enum algorithm;
  const auto& [mode, alpha, beta, gamma] = activation;
  switch (mode) {
    case ActivationMode::Identity:
      break;
    case ActivationMode::Logistic:
      return {{eltwise_logistic}};
    case ActivationMode::Tanh:
      return {{eltwise_linear, alpha}, {eltwise_tanh}, {eltwise_linear, beta}};
    case ActivationMode::Relu:
      return {{eltwise_relu}};
    case ActivationMode::SoftRelu:
      return {{eltwise_soft_relu, 1}};
    case ActivationMode::Abs:
      return {{eltwise_abs}};
    case ActivationMode::Power:
      return {{eltwise_linear, beta, alpha}, {eltwise_relu}, {eltwise_pow, 1, gamma}};
    case ActivationMode::ClippedRelu:
      return {{eltwise_clip, 0, alpha}};
    case ActivationMode::LeakyRelu:
      return {{eltwise_relu, alpha}};
    case ActivationMode::Elu:
      return {{eltwise_elu, alpha}};
    case ActivationMode::Clamp:
      return {{eltwise_clip, alpha, beta}};
    case ActivationMode::Gelu:
      return {{eltwise_gelu_erf}};
    case ActivationMode::GeluTanh:
      return {{eltwise_gelu_tanh}};
    case ActivationMode::Silu:
      return {{eltwise_swish, 1}};
  }
  return {};
}

OtherReference OneDnnReference(const Problem& problem, const InputValues& inputs) {
  return [values = OneDnn(problem, inputs).Compute(),
          layout = Tensor::Packed(DataType::F32, problem.Result().dims)](const Index& index) {
    return values[OffsetOf(layout, index)];
  };
}

}  // namespace kiln::test

// Convolution, batch norm and activations as PyTorch operators, on its tensors and current stream.

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>
#ifdef KILN_TORCH_HAS_CUDA
#include <c10/cuda/CUDAStream.h>
#endif

#include <kiln/kiln.hpp>

#include <bit>
#include <map>
#include <mutex>

namespace {

using at::IntArrayRef;
using at::Tensor;
using enum kiln::Operand;

kiln::Tensor Describe(const Tensor& tensor) {
  const auto type = tensor.scalar_type();
  TORCH_CHECK(type == at::kFloat || type == at::kHalf || type == at::kBFloat16,
              "this extension takes no ", type);
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data_ptr());
  return {type == at::kFloat  ? kiln::DataType::F32
          : type == at::kHalf ? kiln::DataType::F16
                              : kiln::DataType::Bf16,
          tensor.sizes().vec(), tensor.strides().vec(), 1 << std::countr_zero(address | 16)};
}

kiln::Stream CurrentStream([[maybe_unused]] at::Device device) {
#ifdef KILN_TORCH_HAS_CUDA
  if (device.is_cuda()) return c10::cuda::getCurrentCUDAStream(device.index()).stream();
#endif
  return nullptr;
}

/// One call: its tensors, and all that its plan depends on.
class Call {
 public:
  Call(std::string_view name, std::initializer_list<std::pair<kiln::Operand, Tensor>> tensors)
      : device_(tensors.begin()->second.device()), key_(name, device_.str(), {}) {
    for (const auto& [operand, tensor] : tensors) {
      TORCH_CHECK(tensor.device() == device_, kiln::ToString(operand), " is on another device");
      const kiln::Tensor described = Describe(tensor);
      With(IntArrayRef{tensor.dim(), static_cast<int>(described.type), described.alignment_bytes});
      With(described.dims).With(described.strides);
      bindings_.push_back({operand, tensor.data_ptr()});
    }
  }

  template <typename Numbers>
  Call& With(const Numbers& numbers) {
    for (const auto number : numbers) std::get<2>(key_).push_back(static_cast<double>(number));
    return *this;
  }

  Call& WithScalar(kiln::Operand operand, double value) {
    bindings_.push_back({operand, value});
    return *this;
  }

  /// Plans it the first time, and takes its workspace from PyTorch's allocator.
  void Run(const std::function<kiln::OperationDescription()>& describe) {
    const c10::DeviceGuard guard(device_);
    const kiln::Operation operation = Planned(describe);
    const Tensor workspace = at::empty({static_cast<std::int64_t>(operation.GetWorkspaceSize())},
                                       at::device(device_).dtype(at::kByte));
    bindings_.push_back({Workspace, workspace.data_ptr()});
    operation.Execute(bindings_, CurrentStream(device_));
  }

 private:
  using Key = std::tuple<std::string_view, std::string, std::vector<double>>;

  kiln::Operation Planned(const std::function<kiln::OperationDescription()>& describe) const {
    static std::mutex mutex;
    static std::map<std::string, kiln::Handle> handles;
    static std::map<Key, kiln::Operation> operations;
    const std::scoped_lock lock(mutex);
    if (const auto known = operations.find(key_); known != operations.end()) return known->second;
    TORCH_CHECK(device_.is_cuda() || device_.is_cpu(), "this example does not run on ", device_);
    const kiln::Settings settings{device_.is_cuda() ? kiln::Backend::Cuda : kiln::Backend::Host};
    const kiln::Handle& handle =
        handles.try_emplace(device_.str(), nullptr, settings).first->second;
    handle.SetStream(CurrentStream(device_));
    return operations[key_] = kiln::Operation(handle, describe());
  }

  at::Device device_;
  Key key_;
  std::vector<kiln::Binding> bindings_;
};

/// Writes whichever of w, x and y the direction says. `window` has the strides, paddings and
/// dilations, one after the other.
void Convolve(std::int64_t direction, const Tensor& w, const Tensor& x, const Tensor& y,
              IntArrayRef window, std::int64_t groups) {
  const auto way = static_cast<kiln::Direction>(direction);
  const bool is_forward = way == kiln::Direction::Forward;
  Call call("convolve", {{way == kiln::Direction::BackwardWeights ? Dw : W, w},
                         {way == kiln::Direction::BackwardData ? Dx : X, x},
                         {is_forward ? Y : Dy, y}});
  call.With(window).With(IntArrayRef{direction, groups}).Run([&] {
    kiln::Convolution convolution{way, Describe(w), Describe(x), Describe(y), {}, groups};
    for (std::size_t axis = 0, count = window.size() / 3; axis < count; ++axis) {
      const std::int64_t padding = window[count + axis];
      convolution.axes.push_back({window[axis], window[2 * count + axis], padding, padding});
    }
    return kiln::Problem{convolution};
  });
}

/// From its mode's number, alpha, beta and gamma.
kiln::Activation ActivationOf(at::ArrayRef<double> numbers) {
  const auto number = [&](int index) { return static_cast<float>(numbers.at(index)); };
  return {static_cast<kiln::ActivationMode>(number(0)), number(1), number(2), number(3)};
}

Tensor Activate(const Tensor& x, at::ArrayRef<double> activation) {
  Tensor y = at::empty_like(x);
  Call("activate", {{X, x}, {Y, y}}).With(activation).Run([&] {
    return kiln::ActivationForward{Describe(x), Describe(y), ActivationOf(activation)};
  });
  return y;
}

Tensor ActivateBackward(const Tensor& x, const Tensor& dy, at::ArrayRef<double> activation) {
  Tensor dx = at::empty_like(x);
  Call("activate backward", {{X, x}, {Dy, dy}, {Dx, dx}}).With(activation).Run([&] {
    return kiln::ActivationBackward{Describe(x), Describe(dy), Describe(dx),
                                    ActivationOf(activation)};
  });
  return dx;
}

/// kiln sees only the addresses of these.
void CheckVectors(const Tensor& x, std::initializer_list<Tensor> vectors) {
  for (const Tensor& vector : vectors) {
    TORCH_CHECK(
        vector.scalar_type() == at::kFloat && vector.is_contiguous() && vector.numel() == x.size(1),
        "batch norm's parameters must be float32, with an element for each channel");
  }
}

Tensor NormInference(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean,
                     const Tensor& variance, double epsilon) {
  CheckVectors(x, {scale, bias, mean, variance});
  Tensor y = at::empty_like(x);
  Call("norm inference",
       {{X, x}, {Y, y}, {Scale, scale}, {Bias, bias}, {Mean, mean}, {Variance, variance}})
      .WithScalar(Epsilon, epsilon)
      .Run([&] { return kiln::BatchNormInference{Describe(x), Describe(y)}; });
  return y;
}

using Triple = std::tuple<Tensor, Tensor, Tensor>;

Triple NormTraining(const Tensor& x, const Tensor& scale, const Tensor& bias,
                    const Tensor& running_mean, const Tensor& running_variance, double epsilon,
                    double momentum) {
  CheckVectors(x, {scale, bias, running_mean, running_variance});
  const Tensor y = at::empty_like(x);
  const Tensor mean = at::empty_like(scale);
  const Tensor inverse_deviation = at::empty_like(scale);
  Call("norm training", {{X, x},
                         {Y, y},
                         {Scale, scale},
                         {Bias, bias},
                         {Mean, mean},
                         {InverseDeviation, inverse_deviation},
                         {RunningMean, running_mean},
                         {NextRunningMean, running_mean},
                         {RunningVariance, running_variance},
                         {NextRunningVariance, running_variance}})
      .WithScalar(Epsilon, epsilon)
      .WithScalar(Momentum, momentum)
      .Run(
          [&] { return kiln::BatchNormTraining{Describe(x), Describe(y), {}, epsilon, momentum}; });
  return {y, mean, inverse_deviation};
}

Triple NormBackward(const Tensor& x, const Tensor& dy, const Tensor& scale, const Tensor& mean,
                    const Tensor& inverse_deviation) {
  CheckVectors(x, {scale, mean, inverse_deviation});
  const Tensor dx = at::empty_like(x);
  const Tensor dscale = at::empty_like(scale);
  const Tensor dbias = at::empty_like(scale);
  Call("norm backward", {{X, x},
                         {Dy, dy},
                         {Dx, dx},
                         {Scale, scale},
                         {Mean, mean},
                         {InverseDeviation, inverse_deviation},
                         {Dscale, dscale},
                         {Dbias, dbias}})
      .Run([&] { return kiln::BatchNormBackward{Describe(x), Describe(dy), Describe(dx)}; });
  return {dx, dscale, dbias};
}

}  // namespace

TORCH_LIBRARY(kiln, library) {  // NOLINT(bugprone-throwing-static-initialization)
  library.def("convolve", Convolve)
      .def("activate", Activate)
      .def("activate_backward", ActivateBackward)
      .def("norm_inference", NormInference)
      .def("norm_training", NormTraining)
      .def("norm_backward", NormBackward);
}

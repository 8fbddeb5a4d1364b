#pragma once

#include "plan/scalar.hpp"

#include <kiln/tensor.hpp>

#include <vector>

namespace kiln {

/// A Tensor that knows which of its numbers vary.
struct Shape {
  Shape() = default;
  Shape(const Tensor& tensor)
      : dims(tensor.dims.begin(), tensor.dims.end()),
        strides(tensor.strides.begin(), tensor.strides.end()) {}

  bool operator==(const Shape&) const = default;
  static auto Fields(auto& self) { return std::tie(self.dims, self.strides); }

  std::vector<Scalar> dims;
  std::vector<Scalar> strides;
};

inline bool IsChannelsLast(const Tensor& tensor) {
  return tensor.strides[1] == 1 && tensor.dims[1] > 1;
}

/// For a GEMM's a and c, whose dim 1 is M.
inline Shape MatrixShape(const Tensor& tensor, bool specializes) {
  Shape shape(tensor);
  if (specializes) return shape;
  shape.dims[0].varies = tensor.dims[0] > 1;
  shape.dims[1].varies = shape.strides[0].varies = true;
  shape.strides[2].varies = tensor.strides[2] != 1;
  return shape;
}

inline Shape ImageShape(const Tensor& tensor, bool specializes) {
  Shape shape(tensor);
  if (specializes) return shape;
  for (std::size_t dim = 0; dim < shape.dims.size(); ++dim)
    shape.dims[dim].varies = shape.strides[dim].varies = true;
  shape.dims[1].varies = false;
  shape.strides[1].varies = !IsChannelsLast(tensor);
  shape.strides.back().varies = !IsChannelsLast(tensor) && tensor.strides.back() != 1;
  return shape;
}

template <typename TensorOrShape>
TensorOrShape WithDimsSwapped(TensorOrShape tensor, int first, int second) {
  std::swap(tensor.dims[first], tensor.dims[second]);
  std::swap(tensor.strides[first], tensor.strides[second]);
  return tensor;
}

}  // namespace kiln

#pragma once

#include <kiln/handle.hpp>
#include <kiln/tensor.hpp>

#include <vector>

namespace kiln::test {

/// A tensor's elements, with the last dim running fastest.
using Values = std::vector<double>;
using Dims = std::vector<std::int64_t>;

/// Normally distributed, and exact in the tensor's type.
Values RandomFor(const Tensor& tensor, unsigned seed, double mean = 0, double deviation = 1);

/// Each may be off by its rounding to `type`, and by `tolerance` times 1 or its size if that is
/// more.
void ExpectClose(std::string_view what, const Values& actual, const Values& expected, DataType type,
                 double tolerance = 1e-5);

/// A tensor on the device, no better aligned than it promises, with NaN in and around its gaps.
class Placed {
 public:
  /// With no values, its elements are NaN too.
  Placed(const Handle& handle, Tensor tensor, const Values& values = {});

  operator void*() const { return static_cast<char*>(buffer_.get()) + start_; }

  /// Also expects that nothing but its elements has changed.
  Values Read() const;

 private:
  std::size_t ByteOf(std::int64_t ordinal) const;

  const Handle& handle_;
  Tensor tensor_;
  std::size_t start_;
  Buffer buffer_;
};

inline Placed Scratch(const Handle& handle, std::size_t bytes) {
  return {handle, Tensor::Packed(DataType::F32, {static_cast<std::int64_t>((bytes + 3) / 4)})};
}

}  // namespace kiln::test

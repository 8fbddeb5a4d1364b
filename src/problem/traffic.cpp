#include "problem/traffic.hpp"

#include <algorithm>

namespace kiln {

double BytesTouched(const Problem& problem) {
  const auto* convolution = std::get_if<Convolution>(&problem.operation);
  if (convolution == nullptr || convolution->direction == Direction::BackwardData)
    return problem.BytesMoved();
  double share = 1;
  for (std::size_t dim = 2; const ConvolutionAxis& axis : convolution->axes)
    share *= std::min(
        1.0, static_cast<double>(convolution->w.dims[dim++]) / static_cast<double>(axis.stride));
  return problem.BytesMoved() - (1 - share) * static_cast<double>(convolution->x.ElementCount() *
                                                                  BytesOf(convolution->x.type));
}

}  // namespace kiln

#include "problem/lines/convolution_line.hpp"

#include "problem/convolution_flags.hpp"
#include "problem/layout.hpp"
#include "problem/lines/driver_flags.hpp"
#include "problem/lines/own_flags.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <utility>

namespace kiln {
namespace {

constexpr int MaskOf(Direction direction) { return 1 << static_cast<int>(direction); }

/// The direction of the plain convolution that does the work of a transposed one, or the reverse.
Direction Opposite(Direction direction) {
  if (direction == Direction::BackwardWeights) return direction;
  return direction == Direction::Forward ? Direction::BackwardData : Direction::Forward;
}

/// Of a transposed convolution's output, before output padding.
std::int64_t TransposedExtent(const ConvolutionAxis& axis, std::int64_t in, std::int64_t filter) {
  return axis.stride * (in - 1) + axis.dilation * (filter - 1) + 1 - axis.pad_before -
         axis.pad_after;
}

/// Reads a line, whose "in" and "out" are those of its own forward direction.
class LineReader {
 public:
  LineReader(std::span<const std::string> words, bool is_from_miopen_log)
      : types_(TypesOfVerb(words[0])), flags_(words.subspan(1), DriverFlagName) {
    constexpr std::string_view kModes[] = {"conv", "trans"};
    is_transposed_ = flags_.Choice("mode", kModes) == 1;
    RefuseUnsupported();
    ReadShapes(is_from_miopen_log);
  }

  std::vector<Problem> Problems(Directions directions) const {
    const Directions own = OwnDirections();
    if (directions.empty()) directions = own;
    const bool has_bytes =
        BytesOf(types_[0]) == 1 || BytesOf(flags_.Type("result_type", types_[0])) == 1;
    if (has_bytes && directions.size() == 3) directions = {Direction::Forward};
    std::vector<Problem> problems;
    for (const Direction direction : directions) {
      Problem& problem = problems.emplace_back(ReadOptions(flags_, InDirection(direction)));
      // MIOpen's math types are 0, which allows TF32, and 1, which is pedantic.
      problem.allows_tf32 |=
          flags_.Integer("math_type", {0, 1}, 1) == 0 && types_[0] == DataType::F32;
      ReadEpilogue(flags_, problem);
      // MIOpen's bias, and whatever goes with it, is the forward direction's if the line has that.
      if (direction != Direction::Forward && !flags_.Has("epilogue")) {
        problem.epilogue.has_bias = false;
        if (own[0] == Direction::Forward)
          std::tie(problem.epilogue, problem.expression) = std::pair(Epilogue(), Expression());
      }
      problem.Validate();
    }
    return problems;
  }

 private:
  void RefuseUnsupported() const {
    const auto require = [&](const std::string& name, bool is_default, std::string_view reason) {
      if (!is_default) flags_.Refuse(name, reason, Status::Unsupported);
    };
    constexpr std::string_view kNoVectors = "vectorised layouts are not supported";
    require("pad_val", flags_.Real("pad_val", 0) == 0, "padding is always zero");
    require("tensor_vect", !flags_.Switch("tensor_vect"), kNoVectors);
    require("vector_length", flags_.Integer("vector_length", {0}, 1) <= 1, kNoVectors);
    for (const std::string name : {"in_cast_type", "wei_cast_type", "out_cast_type"}) {
      require(name, flags_.Text(name, "-1") == "-1", "casts are not supported");
    }
  }

  Directions OwnDirections() const {
    const std::int64_t mask = flags_.Integer("forw", {0, 7}, 0);
    Directions directions = {Direction::Forward, Direction::BackwardData,
                             Direction::BackwardWeights};
    std::erase_if(directions, [&](Direction d) { return mask != 0 && (mask & MaskOf(d)) == 0; });
    return directions;
  }

  void ReadShapes(bool is_from_miopen_log) {
    const std::int64_t batch = flags_.Integer("batchsize", {0}, 100);
    const std::int64_t c = flags_.Integer("in_channels", {1}, 3);
    std::int64_t k = flags_.Integer("out_channels", {1}, 32);
    // MIOpen logs the filter's second dim, which for a transposed convolution is one group's.
    if (is_transposed_ && is_from_miopen_log)
      k *= flags_.Integer("group_count", {1, kMaxElements / k}, 1);
    groups_ = ReadGroups(flags_, "group_count", c, k);
    in_ = {batch, c};
    out_ = {batch, k};
    filter_ = is_transposed_ ? std::vector{c, k / groups_} : std::vector{k, c / groups_};
    const std::string letters = AxisLetters(flags_.Integer("spatial_dim", {1, 3}, 2));
    for (const char letter : letters) {
      in_.push_back(flags_.Integer(std::string("in_") + letter, {1}, 32));
      filter_.push_back(flags_.Integer(std::string("fil_") + letter, {1, kMaxWindow}, 3));
      axes_.push_back(ReadAxis(flags_, letter, "pad"));
    }
    ApplyPadMode();
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      out_.push_back(is_transposed_ ? ReadTransposedExtent(i, letters[i])
                                    : axes_[i].OutputExtent(in_[2 + i], filter_[2 + i]));
    }
  }

  /// As MIOpenDriver does it, so that a line means one problem to both: "same" rounds down to even
  /// padding, and neither mode touches a transposed or dilated convolution.
  void ApplyPadMode() {
    constexpr std::string_view kModes[] = {"default", "same", "valid"};
    const std::string_view mode = kModes[flags_.Choice("pad_mode", kModes)];
    const bool is_dilated =
        std::ranges::any_of(axes_, [](const auto& axis) { return axis.dilation > 1; }) &&
        std::any_of(filter_.begin() + 2, filter_.end(), [](auto extent) { return extent > 1; });
    if (mode == "default" || is_transposed_ || is_dilated) return;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::int64_t last_window = (in_[2 + i] - 1) % axes_[i].stride + 1;
      const std::int64_t missing = std::max<std::int64_t>(filter_[2 + i] - last_window, 0);
      axes_[i].pad_before = axes_[i].pad_after = mode == "same" ? missing / 2 : 0;
    }
  }

  std::int64_t ReadTransposedExtent(std::size_t index, char letter) {
    ConvolutionAxis& axis = axes_[index];
    if (in_[2 + index] > kMaxElements / axis.stride) {
      Fail(Status::Unsupported, "the transposed output has more than 2^48 elements");
    }
    const std::string name = std::string("trans_output_pad_") + letter;
    const std::int64_t extra = flags_.Integer(name, {0, kMaxWindow}, 0);
    const std::int64_t extent = TransposedExtent(axis, in_[2 + index], filter_[2 + index]) + extra;
    if (extent < 1) {
      Fail(Status::InvalidArgument, "--pad_{} leaves the transposed output an extent of {}", letter,
           extent);
    }
    // What passes the stride would make room for another window, unless it replaces padding.
    axis.pad_after -= std::max<std::int64_t>(extra - (axis.stride - 1), 0);
    if (axis.pad_after < 0) {
      flags_.Refuse(name, "it must be less than the stride plus the padding", Status::Unsupported);
    }
    return extent;
  }

  Convolution InDirection(Direction direction) const {
    const auto read = [&](const std::string& prefix, const auto& dims, Direction written_by) {
      const DataType operand = types_[prefix == "fil" ? 1 : 0];
      const DataType type = direction == written_by
                                ? flags_.Type("result_type", DefaultResultType(operand))
                                : operand;
      const TensorRole role = prefix == "fil" ? TensorRole::Filter : TensorRole::Image;
      return ReadView(flags_, prefix,
                      TensorInLayout(flags_, prefix + "_layout", role, type, dims, groups_));
    };
    Convolution convolution{.direction = is_transposed_ ? Opposite(direction) : direction,
                            .w = read("fil", filter_, Direction::BackwardWeights),
                            .x = read("in", in_, Direction::BackwardData),
                            .y = read("out", out_, Direction::Forward),
                            .axes = axes_,
                            .groups = groups_};
    if (is_transposed_) std::swap(convolution.x, convolution.y);
    return convolution;
  }

  OperandTypes types_;
  Flags flags_;
  bool is_transposed_ = false;
  std::int64_t groups_ = 1;
  std::vector<std::int64_t> in_;
  std::vector<std::int64_t> filter_;
  std::vector<std::int64_t> out_;
  std::vector<ConvolutionAxis> axes_;
};

std::string Spell(std::string_view name, const auto& value) {
  return fmt::format(" {} {}", DriverFlagSpelling(name), value);
}

std::string SpellLayout(const std::string& prefix, const Tensor& tensor) {
  const std::optional<std::string> layout = LayoutOf(tensor);
  const bool is_default = !layout || layout == ChannelsFirst(tensor.dims.size());
  return (is_default ? "" : fmt::format(" --{}_layout {}", prefix, *layout)) +
         SpellView(prefix, tensor, layout.has_value());
}

}  // namespace

std::vector<Problem> ParseConvolutionLine(std::span<const std::string> words,
                                          const Directions& directions, bool is_from_miopen_log) {
  return LineReader(words, is_from_miopen_log).Problems(directions);
}

std::string ToConvolutionLine(const Problem& problem) {
  const auto& [direction, w, x, y, axes, groups] = std::get<Convolution>(problem.operation);
  // Only a line's forward direction has a bias.
  const bool is_transposed = direction == Direction::BackwardData && problem.epilogue != Epilogue{};
  const Tensor& in = is_transposed ? y : x;
  const Tensor& out = is_transposed ? x : y;

  std::string extents, filter, padding, strides, dilations, output_padding;
  for (std::size_t i = 0; const char letter : AxisLetters(axes.size())) {
    const std::string suffix = {'_', letter};
    const std::size_t dim = 2 + i;
    const ConvolutionAxis& axis = axes[i++];
    extents += Spell("in" + suffix, in.dims[dim]);
    filter += Spell("fil" + suffix, w.dims[dim]);
    padding += axis.pad_before == axis.pad_after ? Spell("pad" + suffix, axis.pad_before)
                                                 : Spell("pad" + suffix + "_l", axis.pad_before) +
                                                       Spell("pad" + suffix + "_r", axis.pad_after);
    strides += Spell("conv_stride" + suffix, axis.stride);
    dilations += Spell("dilation" + suffix, axis.dilation);
    const std::int64_t extra = x.dims[dim] - TransposedExtent(axis, y.dims[dim], w.dims[dim]);
    if (is_transposed && extra != 0) output_padding += Spell("trans_output_pad" + suffix, extra);
  }

  const DataType type = problem.OperandType();
  const DataType input_type = direction == Direction::Forward ? x.type : type;
  std::string line = fmt::format("{} -n {} -c {}{} -k {}", VerbOf({input_type, type}), in.dims[0],
                                 in.dims[1], extents, out.dims[1]);
  line += filter + padding + strides + dilations + output_padding;
  if (axes.size() != 2) line += Spell("spatial_dim", axes.size());
  line += SpellLayout("in", in) + SpellLayout("fil", w) + SpellLayout("out", out);
  line += fmt::format(" -m {} -g {} -F {}", is_transposed ? "trans" : "conv", groups,
                      MaskOf(is_transposed ? Opposite(direction) : direction));
  if (problem.Result().type != DefaultResultType(type)) {
    line += Spell("result_type", ToString(problem.Result().type));
  }
  return line + SpellOptions(problem);
}

}  // namespace kiln

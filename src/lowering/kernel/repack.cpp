// Between a tensor and its copy, in which a thread's elements make up whole chunks.

#include "lowering/kernel/epilogue.hpp"
#include "lowering/kernel/gatherer.hpp"
#include "lowering/kernel/plain_sum.hpp"

namespace kiln::lowering {
namespace {

// All loads come first, since a store might change what they read for all that LLVM knows.
class Repacker {
 public:
  Repacker(const Kernel& kernel, Int n)
      : kernel_(kernel),
        ir_(kernel.ir),
        n_(n),
        copy_type_(kernel.spec.TypeOf(Result)),
        in_chunk_(kChunkBytes / BytesOf(copy_type_)),
        moves_(EveryCoordinate(kernel.spec.contraction, M,
                               {Move(kernel.spec.contraction.dims.size())})),
        index_maps_(kernel.IndexMapsOf(A)),
        point_(Origin(index_maps_)) {}

  void FillCopy() const {
    Gatherer gatherer(kernel_, A, point_, ir_.Constant(1, 1),
                      kernel_.spec.As<Repacking>().load_width);
    Values elements;
    for (const Move& move : moves_) elements.push_back(ir_.Element(gatherer.At(move), 0));
    for (std::size_t first = 0; first < moves_.size(); first += in_chunk_) {
      const auto start = elements.begin() + static_cast<std::ptrdiff_t>(first);
      const Value chunk = Converted(ir_.FromElements({start, start + in_chunk_}));
      ir_.Store(chunk, ChunkAt(first), kChunkBytes);
    }
  }

  void EmptyCopy() const {
    const KernelSpec& spec = kernel_.spec;
    Values elements;
    for (std::size_t first = 0; first < moves_.size(); first += in_chunk_) {
      const Value chunk = ir_.Load(ir_.BitsOf(copy_type_, in_chunk_), ChunkAt(first), kChunkBytes);
      std::ranges::copy(ir_.Elements(chunk), std::back_inserter(elements));
    }
    if (spec.recheck) elements = Rechecked(elements);
    const DataType held = spec.recheck ? DataType::F32 : copy_type_;
    const EpilogueEmitter epilogue(kernel_, A, spec.epilogue);
    const Point origin = Origin(epilogue.index_maps());
    const int bytes = BytesOf(spec.TypeOf(A));
    for (std::size_t index = 0; index < moves_.size(); ++index) {
      const Point place = point_ + kernel_.Moved(moves_[index], index_maps_);
      ir_.If(kernel_.IsInside(A, place), [&] {
        Value bits = elements[index];
        if (!spec.epilogue.IsAccumulator() || spec.recheck) {
          const Value result =
              epilogue.Apply(origin + kernel_.Moved(moves_[index], epilogue.index_maps()),
                             ir_.Widen(ir_.FromElements({bits}), held));
          bits = ir_.Narrow(result, spec.TypeOf(A));
        }
        ir_.Store(bits, ir_.Advance(kernel_.Pointer(A), place.values[0], bytes), bytes);
      });
    }
  }

 private:
  /// To bf16 from an 8-bit float, if the copy has another type. The low halves are all zeros.
  Value Converted(Value bits) const {
    const DataType type = kernel_.spec.TypeOf(A);
    if (type == copy_type_) return bits;
    const Value halves = ir_.Bitcast(ir_.Widen(bits, type), ir_.BitsOf(copy_type_, 2 * in_chunk_));
    Values high;
    for (int index = 0; index < in_chunk_; ++index)
      high.push_back(ir_.Element(halves, 2 * index + 1));
    return ir_.FromElements(high);
  }

  Point Origin(const std::vector<int>& index_maps) const {
    return kernel_.At(Batch, n_.Like(0), index_maps) + kernel_.At(N, n_, index_maps);
  }

  /// From the copy's bits to f32.
  Values Rechecked(const Values& elements) const {
    const Values sums = ir_.Elements(ir_.Widen(ir_.FromElements(elements), copy_type_));
    return RecheckNans(kernel_, sums, [&](Int wanted) {
      Int offset = wanted.Like(0);  // For an element that the tensor lacks, any will do.
      for (int index = 0; index < std::ssize(moves_); ++index) {
        const Point place = point_ + kernel_.Moved(moves_[index], index_maps_);
        offset = ir_.Select((wanted == wanted.Like(index)) & kernel_.IsInside(A, place),
                            place.values[0], offset);
      }
      return PlainSum(kernel_, offset);
    });
  }

  Value ChunkAt(std::size_t first) const {
    const Point place = kernel_.At(N, n_, {Result}) + kernel_.Moved(moves_[first], {Result});
    return ir_.Advance(kernel_.Pointer(Result), place.values[0], BytesOf(copy_type_));
  }

  const Kernel& kernel_;
  Ir& ir_;
  Int n_;
  DataType copy_type_;
  int in_chunk_;
  std::vector<Move> moves_;
  std::vector<int> index_maps_;
  Point point_;
};

}  // namespace

void EmitRepack(const Kernel& kernel) {
  const Int n =
      kernel.machine.WorkgroupIndex() * kernel.spec.threads + kernel.machine.ThreadIndex();
  kernel.ir.If(n < kernel.Size(N), [&] {
    const Repacker repacker(kernel, n);
    kernel.spec.As<Repacking>().fills_copy ? repacker.FillCopy() : repacker.EmptyCopy();
  });
}

}  // namespace kiln::lowering

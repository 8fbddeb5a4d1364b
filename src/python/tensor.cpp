#include "python/tensor.hpp"

#include "problem/checks.hpp"
#include "problem/flags.hpp"
#include "problem/tensor_text.hpp"
#include "python/array_library.hpp"

#include <kiln/dlpack.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace kiln::python {
namespace {

using Extents = std::vector<std::int64_t>;

DataType DataTypeNamed(const std::string& name) {
  return Flags(std::map<std::string, std::string>{{"the type", name}}).Type("the type");
}

Tensor Valid(Tensor tensor) {
  CheckTensor(tensor, "the tensor", tensor.dims.size(), tensor.dims.size());
  return tensor;
}

void MakeTensor(Tensor* self, const std::string& type, const Extents& dims,
                const std::optional<Extents>& strides, int alignment_bytes) {
  Tensor tensor = Tensor::Packed(DataTypeNamed(type), dims);
  if (strides) tensor.strides = *strides;
  tensor.alignment_bytes = alignment_bytes;
  new (self) Tensor(Valid(std::move(tensor)));
}

}  // namespace

Tensor ToTensor(nb::handle value) {
  if (nb::isinstance<Tensor>(value)) return nb::cast<Tensor>(value);
  ArrayLibrary* library = ArrayLibrary::Of(value);
  if (library == nullptr)
    Refuse(PyExc_TypeError, "must be a DLPack array or a kiln.Tensor, not {}", TypeNameOf(value));
  const DLDeviceType device = DeviceOf(value).device_type;
  const bool has_streams = device == kDLCUDA || device == kDLROCM || device == kDLCUDAManaged;
  Array array =
      library->Export(value, has_streams ? std::optional(ArrayLibrary::kNoOrdering) : std::nullopt);
  if (array.tensor.dtype.code == dlpack::kBoolCode) array.tensor.dtype.code = kDLInt;  // A mask.
  try {
    return FromDLPack(array.tensor).tensor;
  } catch (const Error& error) {
    Refuse(PyExc_ValueError, "is an array of {} that operations cannot take: {}",
           TypeText(array.tensor.dtype), error.what());
  }
}

void BindTensor(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Tensor>(module, "Tensor", "The layout of an array, without its memory.")
      .def("__init__", MakeTensor, "type"_a, "dims"_a, "strides"_a = nb::none(),
           "alignment_bytes"_a = Tensor().alignment_bytes,
           "The type is such as 'f32' or 'bf16'. Strides are in elements, and packed by default.")
      .def_static(
          "channels_last",
          [](const std::string& type, const Extents& dims) {
            return Valid(Tensor::ChannelsLast(DataTypeNamed(type), dims));
          },
          "type"_a, "dims"_a)
      .def_static(
          "of",
          [](nb::handle array) {
            return About([] { return "the argument"; }, [&] { return ToTensor(array); });
          },
          "array"_a)
      .def_prop_ro("type", [](const Tensor& self) { return std::string(ToString(self.type)); })
      .def_ro("dims", &Tensor::dims)
      .def_ro("strides", &Tensor::strides)
      .def_ro("alignment_bytes", &Tensor::alignment_bytes)
      .def(
          "__eq__",
          [](const Tensor& self, nb::handle other) {
            return nb::isinstance<Tensor>(other) && self == nb::cast<const Tensor&>(other);
          },
          "other"_a.none())
      .def("__hash__", [](const Tensor& self) { return nb::hash(nb::cast(TensorText(self))); })
      .def("__repr__", [](const Tensor& self) { return "<kiln.Tensor " + TensorText(self) + ">"; });
}

}  // namespace kiln::python

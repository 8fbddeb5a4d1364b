#include "python/workspaces.hpp"

namespace kiln::python {

Workspaces::~Workspaces() {
  if (by_stream_and_thread_.empty()) return;
  const nb::gil_scoped_release unlocked;  // Freeing waits for the device.
  by_stream_and_thread_.clear();
}

void* Workspaces::For(nb::handle workspace, Call& call) {
  if (size_bytes_ == 0) return nullptr;
  if (!workspace.is_none())
    return About([] { return "the workspace"; }, [&] { return AddressOfGiven(workspace, call); });
  Buffer& own = by_stream_and_thread_[{call.stream().native(), std::this_thread::get_id()}];
  if (!own) {
    const nb::gil_scoped_release unlocked;
    own = handle_->Create(size_bytes_);
  }
  return own.get();
}

void* Workspaces::AddressOfGiven(nb::handle workspace, Call& call) const {
  ArrayLibrary* library = ArrayLibrary::Of(workspace);
  if (library == nullptr) return RequireRawAddress(workspace);
  const Array array = call.Borrow(*library, workspace);
  array.RequireWritable();
  if (!array.IsDense()) Refuse(PyExc_ValueError, "must be contiguous");
  if (array.SpanBytes() < size_bytes_)
    Refuse(PyExc_ValueError, "has {} bytes, but {} are needed", array.SpanBytes(), size_bytes_);
  return array.address();
}

}  // namespace kiln::python

#include "runtime/loaded_program.hpp"

#include "support/digest.hpp"
#include "support/fail.hpp"
#include "support/keyed_mutex.hpp"
#include "support/weak_cache.hpp"

namespace kiln::detail {
namespace {

constexpr unsigned kLaunchesWhenHot = 1024;

struct ProgramsOfProcess {
  using Key = std::pair<const Device*, Digest>;
  KeyedMutex<Key> loading;
  WeakCache<Key, LoadedProgram> loaded;
  std::mutex mutex;
  std::vector<std::shared_ptr<LoadedProgram>> kept;
  std::size_t bytes_left_for_hot = std::size_t{16} << 20;
};

}  // namespace

void FailAfterFork() {
  Fail(Status::Unsupported,
       "a Handle and its kernels cannot be used after a fork; make a new Handle in the child");
}

std::shared_ptr<LoadedProgram> LoadedProgram::Share(Device& device,
                                                    std::shared_ptr<const Binary> binary,
                                                    const std::string& params) {
  KeyBuilder fields;
  fields.Add("name", binary->name)
      .Add("params", params)
      .Add("code", Digest::Of(binary->code).View());
  for (const auto& [expression, symbol] : binary->lowered_names) fields.Add(expression, symbol);
  const ProgramsOfProcess::Key key{&device, fields.Finish()};

  auto& process = PerProcess<ProgramsOfProcess>();
  const auto loading = process.loading.Lock(key);
  auto program = process.loaded.Find(key);
  if (!program) {
    program = std::make_shared<LoadedProgram>(device, std::move(binary));
    process.loaded.Put(key, program);
  }
  return program;
}

LoadedProgram::LoadedProgram(Device& device, std::shared_ptr<const Binary> binary)
    : device_(device), binary_(std::move(binary)) {
  try {
    module_ = device_.Load(binary_->code);
  } catch (const Error& error) {
    Fail(error.status(), "{}: {}", binary_->name, error.what());
  }
}

LoadedProgram::~LoadedProgram() {
  if (mark_.IsInherited()) Abandon(module_.release());
}

std::shared_ptr<const Function> LoadedProgram::GetFunction(std::string_view kernel_name) {
  RefuseIfInherited();
  const std::scoped_lock lock(mutex_);
  auto known = functions_.find(kernel_name);
  if (known == functions_.end()) {
    const KernelInfo& info = binary_->FindKernel(kernel_name);
    std::vector<std::size_t> sizes;
    std::size_t total_bytes = 0;
    for (const ArgumentInfo& argument : info.arguments) {
      sizes.push_back(argument.size);
      total_bytes = std::max<std::size_t>(total_bytes, argument.offset) + argument.size;
    }
    if (const std::size_t limit = device_.properties().MaxArgumentBytes(); total_bytes > limit) {
      Fail(Status::Unsupported, "the arguments of {} take {} bytes, and {} allows {}", kernel_name,
           total_bytes, device_.target().processor(), limit);
    }
    const std::string name(kernel_name);
    known = functions_.emplace(name, Function{*this, info, name, module_->Find(info.entry), sizes})
                .first;
  }
  return {shared_from_this(), &known->second};
}

void LoadedProgram::NoteLaunch(void* stream) {
  if (stream == nullptr) return;  // It cannot be captured.
  const bool is_captured = device_.IsCapturing(stream);
  const bool has_become_hot = launches_.load(std::memory_order_relaxed) < kLaunchesWhenHot &&
                              launches_.fetch_add(1) + 1 == kLaunchesWhenHot;
  if (!is_captured && !has_become_hot) return;

  auto& process = PerProcess<ProgramsOfProcess>();
  const std::scoped_lock lock(process.mutex);
  const std::size_t bytes = is_captured ? 0 : binary_->code.size();
  if (is_kept_ || bytes > process.bytes_left_for_hot) return;
  process.bytes_left_for_hot -= bytes;
  process.kept.push_back(shared_from_this());
  is_kept_ = true;
}

void LoadedProgram::KeepOnlyCaptured() {
  auto& process = PerProcess<ProgramsOfProcess>();
  const std::scoped_lock lock(process.mutex);
  process.bytes_left_for_hot = 0;
}

}  // namespace kiln::detail

#pragma once

// A stand-in for the HIP runtime and the CUDA driver. It runs nothing, but shows what it was asked,
// on machines that no real one offers: two GPUs, a broken driver, a processor from the future.

#include <array>
#include <string>

struct FakeStream {
  int device = 0;
  bool is_capturing = false;
};

struct FakeLaunch {
  int device = -1;
  void* stream = nullptr;
  bool is_in_work_items = false;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> group{};
};

struct FakeDriver {
  int version = 60342134;
  int init_result = 0;
  int device_count = 2;
  std::string amd_architecture = "gfx90a:sramecc+:xnack-";
  int loads_to_refuse = 0;
  int launch_result = 0;
  bool has_cooperative_launch = true;

  int cooperative_launches = 0;
  int current_device = 0;
  int live_modules = 0;
  int live_streams = 0;
  FakeLaunch last_launch;
};

extern "C" FakeDriver* GetFakeDriver();
/// For Python, which cannot lay out a FakeDriver.
extern "C" const FakeLaunch* GetLastFakeLaunch();
/// The next launch copies its argument at `position`, which must be a pointer, to `out`.
extern "C" void KeepNextFakeArgument(int position, void** out);

#pragma once

// Device memory and time, as trials use them.

#include <kiln/handle.hpp>

#include <cstddef>
#include <functional>

namespace kiln {

/// A NaN in every floating-point type.
inline constexpr unsigned char kPoisonByte = 0xFF;

void Poison(const Handle& handle, void* device, std::size_t bytes);

/// The device's time for each of `calls` of `enqueue`, back to back.
double MeanMilliseconds(const Handle& handle, int calls, const std::function<void()>& enqueue);

}  // namespace kiln

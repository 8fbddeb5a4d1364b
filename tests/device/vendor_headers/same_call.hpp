#pragma once

#include <type_traits>

/// Whether a call through kiln's declaration passes what the vendor's function takes.
template <typename... Ours, typename Result, typename... Theirs>
constexpr bool IsSameCall(std::type_identity<int(Ours...)> /*ours*/,
                          Result (* /*theirs*/)(Theirs...)) {
  return sizeof(Result) == sizeof(int) && ((sizeof(Ours) == sizeof(Theirs)) && ...);
}

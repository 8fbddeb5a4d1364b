#pragma once

#include <functional>
#include <map>
#include <ranges>
#include <type_traits>

namespace kiln {

/// A stable sort that works out each key once. GCC 12's own makes Clang warn of a deprecation.
template <std::ranges::range Range, typename KeyOf>
void StableSortBy(Range&& range, const KeyOf& key_of) {
  using Item = std::ranges::range_value_t<Range>;
  std::multimap<std::decay_t<std::invoke_result_t<const KeyOf&, Item&>>, Item> by_key;
  for (Item& item : range) {
    auto key = std::invoke(key_of, item);
    by_key.emplace(std::move(key), std::move(item));
  }
  for (auto next = by_key.begin(); Item& item : range) item = std::move((next++)->second);
}

}  // namespace kiln

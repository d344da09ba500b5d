#pragma once

#include <utility>

#include "base/abseil.hpp"

namespace podgc {

// Items ordered by deadline, so that one timer serves all of them.
template <class Time, class Item>
class Deadlines {
 public:
  void insert(Time time, Item& item) { entries_.emplace(time, &item); }
  void erase(Time time, Item& item) { entries_.erase(std::pair(time, &item)); }

  // Removes and returns an item whose deadline is at or before `now`, or null.
  Item* pop(Time now) {
    if (get_next_deadline() > now) return nullptr;
    return entries_.extract(entries_.begin()).value().second;
  }

  [[nodiscard]] Time get_next_deadline() const {
    return entries_.empty() ? Time::max() : entries_.begin()->first;
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  absl::btree_set<std::pair<Time, Item*>> entries_;
};

}  // namespace podgc

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/abseil.hpp"
#include "model/interned_string.hpp"

namespace podgc {

// Counts by name, kept sorted so that reading the largest needs no scan.
class TopCounter {
 public:
  struct Entry {
    std::string name;
    std::int64_t count = 0;
    bool operator==(const Entry&) const = default;
  };

  void add(const InternedString& name, std::int32_t delta) {
    if (name.empty()) return;
    std::int32_t& count = counts_[name];
    ranked_.erase({count, name});
    count += delta;
    count == 0 ? void(counts_.erase(name)) : void(ranked_.insert({count, name}));
  }

  [[nodiscard]] std::vector<Entry> get_top_entries(std::size_t limit) const {
    std::vector<Entry> entries;
    for (const auto& [count, name] : ranked_) {
      if (entries.size() == limit) break;
      entries.push_back({std::string(name.text()), count});
    }
    return entries;
  }

 private:
  struct SortKey {
    bool operator<(const SortKey& other) const {
      return count != other.count ? count > other.count : name.text() < other.name.text();
    }

    std::int32_t count;
    InternedString name;
  };

  boost::unordered_flat_map<InternedString, std::int32_t> counts_;
  absl::btree_set<SortKey> ranked_;
};

}  // namespace podgc

#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include <boost/container/flat_map.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/text.hpp"
#include "metrics/top_counter.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

struct NamespaceCounts {
  struct Deletes {
    std::uint64_t done = 0;
    std::uint64_t errors = 0;
  };

  std::string name;
  EnumArray<Cause, bool> cause_seen;  // a count that falls to 0 is still reported
  EnumArray<Cause, std::int32_t> terminated;
  EnumArray<Exemption, std::int32_t> exempt;
  EnumArray<Cause, std::uint64_t> terminations;
  boost::container::flat_map<std::pair<Cause, Trigger>, Deletes> deletes;
  std::uint64_t deleted_by_others = 0;
};

class PodCounts {
 public:
  // The series of up to kMaxEmptyNamespaces empty namespaces stay for kSeriesTtl, so that they are scraped.
  static constexpr Duration kSeriesTtl = 5min;
  static constexpr std::size_t kMaxEmptyNamespaces = 2000;

  void add(std::string_view ns, const PodAttributes& attributes, Instant now) {
    update_counts(ns, attributes, +1, now);
  }
  void remove(std::string_view ns, const PodAttributes& attributes, Instant now) {
    update_counts(ns, attributes, -1, now);
  }
  [[nodiscard]] NamespaceCounts& get_counters(std::string_view ns, Instant now) {
    return find_or_insert(ns, now)->counts;
  }

  void expire(Instant now);

  // Reuses the memory in `counts`.
  void copy_to(std::vector<NamespaceCounts>& counts) const;
  // Both count evicted and rejected pods.
  [[nodiscard]] const TopCounter& nodes() const { return nodes_; }
  [[nodiscard]] const TopCounter& owners() const { return owners_; }

 private:
  struct Entry {
    NamespaceCounts counts;
    std::int64_t pod_count = 0;
    Instant emptied_at;
  };
  using Entries = std::list<Entry>;

  void update_counts(std::string_view ns, const PodAttributes& attributes, std::int32_t delta, Instant now);
  Entries::iterator find_or_insert(std::string_view ns, Instant now);

  Entries non_empty_;
  Entries empty_;  // oldest first
  boost::unordered_flat_map<std::string_view, Entries::iterator, TextHash> by_name_;
  TopCounter nodes_;
  TopCounter owners_;
};

}  // namespace podgc

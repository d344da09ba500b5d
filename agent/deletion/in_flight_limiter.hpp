#pragma once

#include <vector>

#include "base/poll_context.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

using AttemptId = std::uint64_t;

// Tracks in-flight requests. A slow one, likely blocked by a webhook, stops counting against the limit.
class InFlightLimiter {
 public:
  struct Load {
    [[nodiscard]] bool has_capacity(std::size_t limit, bool is_high_priority) const;
    [[nodiscard]] bool is_stalled(AdmissionGroupHash group) const {
      return std::ranges::contains(stalled_groups, group);
    }

    std::size_t active_count = 0;
    std::size_t slow_count = 0;
    std::vector<AdmissionGroupHash> stalled_groups;
  };

  void add_request(AttemptId id, AdmissionGroupHash admission_group, bool is_write, Instant now);
  void remove_request(AttemptId id, bool succeeded, Instant now);

  [[nodiscard]] Load get_load(PollContext& context) const;
  [[nodiscard]] std::size_t size() const { return requests_.size(); }

 private:
  struct Entry {
    AttemptId id;
    AdmissionGroupHash admission_group;
    bool is_write;
    Instant slow_at;
    // Postponed by each successful write in the group, so that a slow link does not count as a stall.
    Instant stalled_at;
  };

  std::vector<Entry> requests_;
};

}  // namespace podgc

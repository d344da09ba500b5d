#pragma once

#include <vector>

#include "cache/freshness.hpp"
#include "cache/resource_version_tracker.hpp"

namespace podgc {

// Derives the fresh time of a watched cache. A watch may lag, so receiving an event shows nothing by itself.
// The cache was current at time T if it has applied something that the server did after T.
class FreshnessTracker {
 public:
  void mark_fresh_at(Instant time) { fresh_time_ = std::max(fresh_time_, time); }

  // etcd was at or before `revision` at `time`, which becomes the fresh time when the cache reaches it.
  void add_pending_revision(std::uint64_t revision, Instant time) {
    // Deleting a backlog adds about 1,000 revisions a second, so they are sampled.
    if (!pending_.empty() && time < pending_.back().time + 50ms) return;
    std::erase_if(pending_, [&](const PendingRevision& old) { return old.time + kMaxStaleness < time; });
    pending_.push_back({revision, time});
  }

  void update(const ResourceVersionTracker& versions) {
    std::erase_if(pending_, [&](const PendingRevision& pending) {
      const bool is_reached = versions.has_reached(pending.revision);
      if (is_reached) mark_fresh_at(pending.time);
      return is_reached;
    });
  }

  [[nodiscard]] Instant get_fresh_time() const { return fresh_time_; }

 private:
  struct PendingRevision {
    std::uint64_t revision;
    Instant time;
  };

  Instant fresh_time_;
  std::vector<PendingRevision> pending_;
};

}  // namespace podgc

#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "cache/list_watch.hpp"

namespace podgc {

// etcd no longer has the revisions that the cache was built from, as after a restore.
class RevisionRollbackError : public Error {
 public:
  using Error::Error;
};

// Tracks the cache's latest resourceVersion and detects an etcd rollback. A restore lowers the revision. Once
// the revision has caught up, the sentinel object's version reveals the restore.
class ResourceVersionTracker {
 public:
  // The most recently written object, which the next probe reads.
  struct SentinelObject {
    std::string ns;
    std::string name;
    std::uint64_t version = 0;  // 0: it was deleted
  };

  void on_listed(const ObjectVersion& object);
  void on_list_end(std::uint64_t revision) { version_ = revision; }

  // These three throw RevisionRollbackError.
  void on_event(const ObjectVersion& object, bool is_deleted);
  void on_bookmark(std::uint64_t revision);
  // The result of a consistent read while no watch was open. `sentinel_version` is 0 if the sentinel does not
  // exist, and unset if it is unknown.
  void on_probe(std::uint64_t revision, std::optional<std::uint64_t> sentinel_version);

  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool has_reached(std::uint64_t revision) const {
    return version_ >= revision && !expected_event_revision_;
  }
  [[nodiscard]] const SentinelObject& get_sentinel() const { return sentinel_; }

 private:
  void set_sentinel(const ObjectVersion& object, std::uint64_t version);
  void check_expected_event(std::uint64_t revision) const;

  std::uint64_t version_ = 0;
  std::uint64_t last_probe_revision_ = 0;
  SentinelObject sentinel_;
  // Set if a probe found the sentinel changed. The watch must deliver that event by this revision.
  std::optional<std::uint64_t> expected_event_revision_;
};

}  // namespace podgc

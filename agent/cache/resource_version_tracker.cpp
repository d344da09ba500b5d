#include "cache/resource_version_tracker.hpp"

#include <algorithm>

namespace podgc {

void ResourceVersionTracker::set_sentinel(const ObjectVersion& object, std::uint64_t version) {
  sentinel_.ns = object.ns;
  sentinel_.name = object.name;
  sentinel_.version = version;
}

void ResourceVersionTracker::on_listed(const ObjectVersion& object) {
  if (object.version > sentinel_.version) set_sentinel(object, object.version);
}

void ResourceVersionTracker::on_event(const ObjectVersion& object, bool is_deleted) {
  check_expected_event(object.version - 1);
  if (object.name == sentinel_.name && object.ns == sentinel_.ns) expected_event_revision_.reset();
  if (!expected_event_revision_) set_sentinel(object, is_deleted ? 0 : object.version);
  version_ = std::max(version_, object.version);
}

void ResourceVersionTracker::on_bookmark(std::uint64_t revision) {
  check_expected_event(revision);
  version_ = std::max(version_, revision);
}

void ResourceVersionTracker::on_probe(std::uint64_t revision, std::optional<std::uint64_t> sentinel_version) {
  if (const std::uint64_t highest = std::max(version_, last_probe_revision_); revision < highest)
    throw RevisionRollbackError("etcd rollback detected: the revision decreased from {} to {}", highest,
                                revision);
  last_probe_revision_ = revision;
  if (!sentinel_version || sentinel_version == sentinel_.version) return;
  expected_event_revision_ = *sentinel_version != 0 ? *sentinel_version : revision;
  check_expected_event(version_);
}

void ResourceVersionTracker::check_expected_event(std::uint64_t revision) const {
  if (expected_event_revision_ && revision >= *expected_event_revision_)
    throw RevisionRollbackError(
        "etcd rollback detected: the watch reached revision {} without the expected event for {}{}{}",
        revision, sentinel_.ns, sentinel_.ns.empty() ? "" : "/", sentinel_.name);
}

}  // namespace podgc

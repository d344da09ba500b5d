#include "metrics/pod_counts.hpp"

#include "model/owner.hpp"

namespace podgc {

void PodCounts::update_counts(std::string_view ns, const PodAttributes& attributes, std::int32_t delta,
                              Instant now) {
  if (!attributes.terminated) return;

  const auto entry = find_or_insert(ns, now);
  entry->counts.cause_seen[attributes.cause] = true;
  entry->counts.terminated[attributes.cause] += delta;
  entry->counts.exempt[attributes.get_reported_exemption()] += delta;
  if (entry->pod_count == 0) non_empty_.splice(non_empty_.end(), empty_, entry);
  entry->pod_count += delta;
  if (entry->pod_count == 0) {
    entry->emptied_at = now;
    empty_.splice(empty_.end(), non_empty_, entry);
  }

  if (attributes.cause == Cause::Evicted || attributes.cause == Cause::Rejected) {
    nodes_.add(attributes.node, delta);
    owners_.add(InternedString(strip_owner_uid(attributes.owner.text())), delta);
  }
}

PodCounts::Entries::iterator PodCounts::find_or_insert(std::string_view ns, Instant now) {
  if (const auto found = by_name_.find(ns); found != by_name_.end()) return found->second;
  expire(now);
  const auto added = empty_.insert(empty_.end(), {.counts = {.name = std::string(ns)}, .emptied_at = now});
  by_name_.emplace(added->counts.name, added);
  return added;
}

void PodCounts::expire(Instant now) {
  while (!empty_.empty() &&
         (empty_.front().emptied_at + kSeriesTtl <= now || empty_.size() > kMaxEmptyNamespaces)) {
    by_name_.erase(empty_.front().counts.name);
    empty_.pop_front();
  }
}

void PodCounts::copy_to(std::vector<NamespaceCounts>& counts) const {
  counts.resize(by_name_.size());
  auto next = counts.begin();
  for (const Entries* entries : {&non_empty_, &empty_}) {
    for (const Entry& entry : *entries) *next++ = entry.counts;
  }
}

}  // namespace podgc

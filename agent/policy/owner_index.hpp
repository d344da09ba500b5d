#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/abseil.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

// Pods by controlling owner, for owners that track terminated pods.
class OwnerIndex {
 public:
  struct Group {
    std::uint32_t pod_count = 0;
    std::uint32_t live_count = 0;
    Timestamp last_end_time;

    // Two states with equal keys give the terminated pods the same exemptions.
    [[nodiscard]] std::pair<bool, Timestamp> get_exemption_key() const {
      return {live_count > 0, live_count == 0 ? last_end_time : Timestamp{}};
    }
  };

  // `before` has the defaults for a new pod, and `after` for a removed one. `on_change` is called with the
  // owner and its previous Group whenever an exemption key changes.
  void update(PodEntry& pod, const PodAttributes& before, const PodAttributes& after, Timestamp now,
              const auto& on_change) {
    const bool has_same_owner =
        before.owner_tracks_pods && after.owner_tracks_pods && before.owner == after.owner;
    if (before.owner_tracks_pods && !has_same_owner)
      update_group(pod, before.owner, &before, nullptr, now, on_change);
    if (after.owner_tracks_pods)
      update_group(pod, after.owner, has_same_owner ? &before : nullptr, &after, now, on_change);
  }

  [[nodiscard]] const Group& get_group(const InternedString& owner) const { return groups_.at(owner.id()); }

  void for_each_terminated(const InternedString& owner, const auto& visit) const {
    for (auto next = terminated_.lower_bound({owner.id(), nullptr});
         next != terminated_.end() && next->first == owner.id(); ++next)
      visit(*next->second);
  }

  // `other` must have every owner that this index has.
  void copy_end_times_from(const OwnerIndex& other) {
    for (auto& [owner, group] : groups_) group.last_end_time = other.groups_.at(owner).last_end_time;
  }

 private:
  void update_group(PodEntry& pod, const InternedString& owner, const PodAttributes* before,
                    const PodAttributes* after, Timestamp now, const auto& on_change) {
    Group& group = groups_[owner.id()];
    const Group previous_group = group;
    if (before != nullptr) {
      --group.pod_count;
      before->terminated ? void(terminated_.erase({owner.id(), &pod})) : void(--group.live_count);
      if (!before->terminated && after == nullptr) group.last_end_time = std::max(group.last_end_time, now);
    }
    if (after != nullptr) {
      ++group.pod_count;
      after->terminated ? void(terminated_.emplace(owner.id(), &pod)) : void(++group.live_count);
      group.last_end_time = std::max(group.last_end_time, after->finished);
    }
    if (group.pod_count == 0) {
      groups_.erase(owner.id());
    } else if (previous_group.pod_count > 0 &&
               group.get_exemption_key() != previous_group.get_exemption_key()) {
      on_change(owner, previous_group);
    }
  }

  boost::unordered_flat_map<InternedString::Id, Group> groups_;
  absl::btree_set<std::pair<InternedString::Id, PodEntry*>> terminated_;
};

}  // namespace podgc

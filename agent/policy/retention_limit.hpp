#pragma once

#include <cstddef>

#include "base/abseil.hpp"
#include "policy/policy.hpp"

namespace podgc {

using OrderedPodSet = absl::btree_set<PodEntry*, DeletionOrder>;

// Retains the last `limit` pods in deletion order; the others are excess. An insert or erase moves at most
// one pod between the two sets.
class RetentionLimit {
 public:
  // 1-based index of a pod in deletion order, among the `total` pods that count against `limit`.
  struct Rank {
    std::size_t index = 0;
    std::size_t total = 0;
    std::size_t limit = 0;

    // The number of later pods that make this pod excess.
    [[nodiscard]] std::size_t get_headroom() const { return limit - (total - index); }
  };

  RetentionLimit(std::size_t limit, const DeletionOrder& order)
      : limit_(limit), kept_(order), excess_(order) {}

  // Returns the pod that became excess, which may be `pod` itself, or null.
  PodEntry* insert(PodEntry& pod) {
    if (kept_.size() < limit_) {
      kept_.insert(&pod);
      return nullptr;
    }
    PodEntry* excess_pod = &pod;
    if (limit_ > 0 && kept_.key_comp()(*kept_.begin(), &pod)) {
      excess_pod = *kept_.begin();
      kept_.erase(kept_.begin());
      kept_.insert(&pod);
    }
    excess_.insert(excess_.end(), excess_pod);
    return excess_pod;
  }

  // Returns the excess pod that is now retained instead of `pod`, or null.
  PodEntry* erase(PodEntry& pod, bool is_excess) {
    (is_excess ? excess_ : kept_).erase(&pod);
    return is_excess || excess_.empty() ? nullptr : keep_last_excess();
  }

  // Calls `on_move(pod, is_excess)` for each pod that becomes or stops being excess.
  void set_limit(std::size_t limit, const auto& on_move) {
    limit_ = limit;
    while (kept_.size() > limit_)
      on_move(**excess_.insert(excess_.end(), kept_.extract(kept_.begin()).value()), true);
    while (kept_.size() < limit_ && !excess_.empty()) on_move(*keep_last_excess(), false);
  }

  [[nodiscard]] std::optional<Rank> find_rank(const PodEntry& pod) const {
    std::size_t index = 0;
    for (const OrderedPodSet* pods : {&excess_, &kept_}) {
      for (const PodEntry* other : *pods) {
        ++index;
        if (other == &pod) return Rank{index, size(), limit_};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t size() const { return kept_.size() + excess_.size(); }

 private:
  PodEntry* keep_last_excess() {
    return *kept_.insert(kept_.begin(), excess_.extract(std::prev(excess_.end())).value());
  }

  std::size_t limit_;
  OrderedPodSet kept_;
  OrderedPodSet excess_;
};

}  // namespace podgc

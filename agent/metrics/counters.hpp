#pragma once

#include <map>

#include "base/metric_list.hpp"
#include "metrics/pod_counts.hpp"
#include "policy/observer.hpp"

namespace podgc {

// The resource that caused an eviction. A pod's message is free text, which must not become a label.
enum class EvictionResource : std::uint8_t { Memory, EphemeralStorage, Inodes, Pids, Other };

constexpr auto get_enum_names(EvictionResource /*tag*/) {
  return make_string_array("memory", "ephemeral-storage", "inodes", "pids", "other");
}

class Counters final : public Observer {
 public:
  explicit Counters(const Now& now) : now_(now) {}

  void on_pod_changed(const PodChange& change) override;
  void on_pod_removed(const PodEntry& pod) override {
    pod_counts_.remove(pod.ns.text(), *pod.attributes, now_.local);
  }
  void on_deleted_by_another(const PodEntry& pod) override {
    ++pod_counts_.get_counters(pod.ns.text(), now_.local).deleted_by_others;
  }
  void on_attempt_ended(const AttemptResult& result) override;
  void on_would_delete(const DeletionTarget& target) override {
    ++dry_runs_[{target.decision.rule, target.decision.trigger}];
  }

  [[nodiscard]] PodCounts& get_pod_counts() { return pod_counts_; }
  [[nodiscard]] std::uint64_t get_deleted_count() const { return deleted_count_; }
  // Excludes the counts by namespace.
  void collect_metrics(MetricList& metrics) const;

 private:
  const Now& now_;
  PodCounts pod_counts_;
  std::uint64_t deleted_count_ = 0;
  std::uint64_t refused_count_ = 0;
  std::uint64_t failed_count_ = 0;
  std::map<std::string, std::uint64_t> refusals_;                      // by webhook or admission policy
  std::map<std::pair<std::string, Trigger>, std::uint64_t> dry_runs_;  // by rule
  EnumArray<EvictionResource, std::uint64_t> evictions_;
};

}  // namespace podgc

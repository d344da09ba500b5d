#pragma once

#include "codec/objects.hpp"
#include "config/options.hpp"
#include "config/stored_policy.hpp"
#include "metrics/counters.hpp"
#include "support/encode.hpp"
#include "support/reference_model.hpp"
#include "unit/checks.hpp"

namespace podgc::test {

[[nodiscard]] inline Policy parse_policy(std::string_view config) {
  return parse_config(config, "podgc.yaml").policy;
}

// Finished, and old enough for any minAge.
[[nodiscard]] inline PodSpec ended(std::string name, Cause cause = Cause::Failed, Duration age = 24h) {
  return pod(std::move(name), get_time_before_noon(age)).ended(cause);
}

// A planner at noon that is fed through the real decoder.
struct PlannerFixture : Planner::Listener {
  explicit PlannerFixture(Policy policy, PodFilter filter = {})
      : planner(std::move(policy), std::move(filter), this) {
    planner.advance(now);
  }
  explicit PlannerFixture(std::string_view config) : PlannerFixture(parse_policy(config)) {}

  void observe(const PodSpec& spec, EventSource source = EventSource::List) {
    if (auto_creates_namespaces && planner.namespaces().find(spec.ns) == nullptr)
      observe(NamespaceSpec{spec.ns});
    const std::string message = encode(spec);
    PodView view;
    decode_pod(message, view);
    planner.observe(view, source);
  }
  void observe(const NamespaceSpec& spec) {
    planner.namespaces().observe(decode_namespace(encode(spec)));
    planner.process_dirty_pods();
  }

  void list(const std::vector<PodSpec>& specs) {
    for (const PodSpec& spec : specs) observe(spec);
  }
  void wait(Duration time) {
    now = {now.local + time, now.server + time};
    planner.advance(now);
  }

  // "NAME TRIGGER", first to go first.
  [[nodiscard]] std::vector<std::string> due() const {
    std::vector<std::string> lines;
    for (const PodEntry* record : planner.plan()) {
      if (record->due() != Trigger::None)
        lines.push_back(std::format("{} {}", record->name(), to_string(record->due())));
    }
    return lines;
  }
  void on_pod_changed(PodEntry& /*pod*/, const PodChange& change) override {
    counters.on_pod_changed(change);
  }
  void on_pod_removed(PodEntry& pod) override { counters.on_pod_removed(pod); }

  [[nodiscard]] PodEntry& record(std::string_view name) const {
    return *planner.index().find("default", name);
  }

  bool auto_creates_namespaces = true;  // each with its first pod
  Now now{kStart, kNoon};
  Counters counters{now};
  Planner planner;
};

}  // namespace podgc::test

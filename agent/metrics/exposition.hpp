#pragma once

#include <string>
#include <vector>

#include "base/metric_list.hpp"
#include "metrics/pod_counts.hpp"

namespace podgc {

// The event loop takes a snapshot at least this often, so an older one shows that the loop is blocked.
inline constexpr Duration kHeartbeat = 5s;

// Everything that the HTTP routes show, as of one time.
struct Snapshot {
  Instant taken_at;
  bool is_synced = false;
  std::vector<prometheus::MetricFamily> metrics;
  // There can be thousands, so these become metrics only when they are scraped.
  std::vector<NamespaceCounts> namespaces;
};

// Both return Prometheus' text format.
[[nodiscard]] std::string serialize_metrics(const Snapshot& snapshot);
[[nodiscard]] std::string serialize_process_metrics(ServerTime started_at);

}  // namespace podgc

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "simulation/model_server.hpp"
#include "support/generate.hpp"

namespace podgc::test {

// A mutation, which shows that a check can fail.
enum class InjectedBug : std::uint8_t {
  None,
  ReportRunningAsFailed,
  BackdateFinish,
  HideEvictions,
  PatchFinalizers,
  DropPreconditions,
  DeleteDuringRelist,
  SkipLastCheck,
  MissEvent,
  AcknowledgeUnwrittenLines,
  DropEndings,
  HideUnreadLabels,
  HideDaemonSets,
  HideOwningPods,
  ClaimRestartAlways,
  SkipWatchPeriod
};

// Counts each kind of event, so that a run which exercises nothing fails.
using Coverage = std::map<std::string, std::uint64_t>;

// One API server in front of etcd.
struct ApiServerReplica {
  Duration clock_lead{};
  Duration watch_lag{};  // on the way to the client
  Instant down_until;
  // It has lost etcd: it fails every read and write, and keeps its watches open and silent.
  Instant partitioned_until;
  // The revision that its watch cache knows etcd to have reached, in addition to its events.
  std::uint64_t progress = 0;
  // It started at this revision, and can serve no watch from before it.
  std::uint64_t cache_start = 0;
};

// What stays the same for a whole run.
struct Topology {
  std::vector<ApiServerReplica> api_servers{1};
  bool etcd_reports_progress = true;  // as 3.5 does, and 3.4 does not
  bool balances_requests = false;     // else connections
  bool holds_headers = false;         // of a watch, until its first bytes
  std::optional<Duration> idle_timeout;
};

// What the replicas share: the server, the clock and the random generator. The seed determines the whole run.
struct Simulator {
  Simulator(std::uint32_t seed, InjectedBug bug, Coverage& counts)
      : rng(seed), injected_bug(bug), coverage(counts) {}

  void schedule_at(Instant time, std::function<void()> action) {
    event_queue.emplace(std::max(time, now), std::move(action));
  }
  void run_until(Instant time) {
    while (!event_queue.empty() && event_queue.begin()->first <= time) {
      const auto next = event_queue.extract(event_queue.begin());
      now = next.key();
      next.mapped()();
    }
    now = time;
  }

  // The slowest server's clock, which is independent of the local one.
  [[nodiscard]] ServerTime get_server_time() const {
    return ServerTime{1'800'000'000s + 437ms + now.time_since_epoch()};
  }
  [[nodiscard]] Timestamp get_date(const ApiServerReplica& api_server = {}) const {
    return std::chrono::floor<Timestamp::duration>(get_server_time() + api_server.clock_lead);
  }
  [[nodiscard]] ApiServerReplica& pick_api_server() {
    return topology.api_servers[rng.draw_index(topology.api_servers.size())];
  }
  // The pod as both the agent and the reference model receive it. Some injected bugs change it.
  [[nodiscard]] PodSpec corrupt_in_transit(PodSpec pod) const;
  // The pod as the agent alone receives it. Some injected bugs change it.
  [[nodiscard]] std::string encode_for_agent(PodSpec pod) const;
  // True once in `odds` calls, until the faults are stopped.
  [[nodiscard]] bool draw_fault(std::size_t odds) { return !faults_stopped && rng.draw_one_in(odds); }

  SeededRandom rng;
  InjectedBug injected_bug;
  Coverage& coverage;
  Instant now{1h};
  ModelServer server{now};
  Topology topology;
  bool faults_stopped = false;
  std::multimap<Instant, std::function<void()>> event_queue;
  // Called after anything has changed on the server.
  std::function<void()> on_server_change;
};

// A broken promise, or a cache that differs from the reference model.
class Violation : public Error {
 public:
  using Error::Error;
};

// Injects faults for a minute or two, and then runs until no pod is due. Throws Violation.
void simulate(std::uint32_t seed, InjectedBug injected_bug, Coverage& coverage);

}  // namespace podgc::test

#pragma once

#include <list>
#include <map>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "base/health.hpp"
#include "cache/component.hpp"
#include "history/journal.hpp"
#include "policy/planner.hpp"

namespace podgc {

enum class LogResult : std::uint8_t { Saved, Missing, Failed };

constexpr auto get_enum_names(LogResult /*tag*/) {
  return make_string_array("saved", "missing", "failed");
}

// Fetches the last lines of container logs for the history. It does no I/O.
class LogSaver final : public Component {
 public:
  LogSaver(Journal& journal, const Planner& planner, Health& health)
      : journal_(journal), planner_(planner), health_(health) {}

  // Queues the pod's logs if saveLogs applies. If `blocks_deletion`, the job has priority and a deadline.
  void save(const PodEntry& pod, const PodView& view, bool blocks_deletion);
  void forget(const PodEntry& pod) { requested_pods_.erase(&pod); }
  [[nodiscard]] bool is_saving(const PodRef& pod) const { return jobs_by_uid_.contains(pod.uid); }

  // Drops the jobs that are past their deadline or whose node is unresponsive.
  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void on_body(const RequestId& id, std::string_view bytes, Instant now) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;
  void collect_metrics(MetricList& metrics) const override;

 private:
  struct Job {
    PodRef pod;
    std::string node;
    std::size_t line_count = 0;
    std::vector<std::string> containers;  // yet to be fetched, last first
    Instant deadline = kNever;
    bool is_in_flight = false;
  };
  using Jobs = std::list<Job>;
  struct Fetch {
    PodRef pod;
    std::string node;
    std::string container;
    std::string tail;
    std::size_t byte_count = 0;
  };

  Jobs::iterator remove_job(Jobs::iterator job);
  [[nodiscard]] LogResult store_log(Fetch& fetch, const Response& response);

  Journal& journal_;
  const Planner& planner_;
  Health& health_;
  boost::unordered_flat_set<const PodEntry*> requested_pods_;
  Jobs blocking_jobs_;  // by deadline
  Jobs background_jobs_;
  boost::unordered_flat_map<std::string, Jobs::iterator> jobs_by_uid_;
  std::map<std::uint64_t, Fetch> in_flight_;
  std::uint64_t last_id_ = 0;
  std::map<std::string, Instant> unresponsive_until_;  // by node
  EnumArray<LogResult, std::uint64_t> results_;
};

}  // namespace podgc

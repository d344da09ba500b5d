#include "recording/log_saver.hpp"

#include <ranges>

#include "codec/objects.hpp"
#include "history/saved_logs.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

constexpr std::size_t kMaxKeptBytes = 64 << 10;
constexpr std::size_t kMaxReadBytes = 4 << 20;
constexpr std::size_t kMaxContainers = 32;
constexpr std::size_t kMaxJobs = 5000;
constexpr std::size_t kMaxLogRequests = 16;
constexpr std::ptrdiff_t kMaxLogRequestsPerNode = 4;
// Leaves time for the following sync within a total of 30 s.
constexpr Duration kLogTimeout = 25s;
// Avoids a separate timeout for each pod of an unresponsive node.
constexpr Duration kUnresponsiveNodeDelay = 1min;

// A kubelet reports a missing log with status 200.
bool is_kubelet_error_body(std::string_view text) {
  return (text.starts_with("unable to retrieve container logs for ") ||
          text.starts_with("failed to try resolving symlinks in path ")) &&
         !trim(text).contains('\n');
}

}  // namespace

void LogSaver::save(const PodEntry& pod, const PodView& view, bool blocks_deletion) {
  const std::size_t line_count = planner_.policy().get_log_line_count(*pod.attributes);
  if (line_count == 0 || !pod.attributes->terminated || view.node.empty() ||
      (!blocks_deletion && jobs_by_uid_.size() >= kMaxJobs))
    return;
  const std::string uid(view.uid);
  if (requested_pods_.insert(&pod).second && !jobs_by_uid_.contains(uid)) {
    Job job{{std::string(view.ns), std::string(view.name), uid}, std::string(view.node), line_count};
    const std::vector<ContainerView> containers = decode_containers(view.encoded);
    for (const ContainerView& container : containers | std::views::take(kMaxContainers))
      job.containers.emplace(job.containers.begin(), container.name);
    if (!job.containers.empty())
      jobs_by_uid_.emplace(uid, background_jobs_.insert(background_jobs_.end(), std::move(job)));
  }
  const auto found = jobs_by_uid_.find(uid);
  if (!blocks_deletion || found == jobs_by_uid_.end() || found->second->deadline != kNever) return;
  found->second->deadline = planner_.now().local + kLogTimeout;
  blocking_jobs_.splice(blocking_jobs_.end(), background_jobs_, found->second);
}

LogSaver::Jobs::iterator LogSaver::remove_job(Jobs::iterator job) {
  results_[LogResult::Failed] += job->containers.size();
  jobs_by_uid_.erase(job->pod.uid);
  return (job->deadline != kNever ? blocking_jobs_ : background_jobs_).erase(job);
}

void LogSaver::advance(Instant now) {
  while (!blocking_jobs_.empty() && blocking_jobs_.front().deadline <= now)
    remove_job(blocking_jobs_.begin());
  std::erase_if(unresponsive_until_, [&](const auto& node) { return node.second <= now; });
  for (Jobs* jobs : {&blocking_jobs_, &background_jobs_}) {
    for (auto job = jobs->begin(); !unresponsive_until_.empty() && job != jobs->end();)
      job = unresponsive_until_.contains(job->node) ? remove_job(job) : std::next(job);
  }
}

void LogSaver::collect_metrics(MetricList& metrics) const {
  Metric& logs =
      metrics.add_counter("podgc_container_logs_total", "Container logs requested for saveLogs, by result.");
  for (const LogResult result : kAll<LogResult>) logs.add({{"result", to_string(result)}}, results_[result]);
}

std::optional<IoAction> LogSaver::poll(PollContext& context) {
  if (!blocking_jobs_.empty()) context.schedule_wakeup(blocking_jobs_.front().deadline);
  if (in_flight_.size() >= kMaxLogRequests || !journal_.has_buffer_space()) return std::nullopt;
  for (Jobs* jobs : {&blocking_jobs_, &background_jobs_}) {
    for (Job& job : *jobs) {
      if (job.is_in_flight || std::ranges::count(in_flight_ | std::views::values, job.node, &Fetch::node) >=
                                  kMaxLogRequestsPerNode)
        continue;
      job.is_in_flight = true;
      const Fetch& fetch = in_flight_[++last_id_] = {job.pod, job.node, std::move(job.containers.back())};
      job.containers.pop_back();
      return PendingRequest{{.component = this, .tag = last_id_, .is_streamed = true, .is_pooled = true},
                            make_get_log_request(job.pod, fetch.container, job.line_count, kMaxReadBytes)};
    }
  }
  return std::nullopt;
}

void LogSaver::on_body(const RequestId& id, std::string_view bytes, Instant /*now*/) {
  Fetch& fetch = in_flight_.at(id.tag);
  if (fetch.tail.size() > 2 * kMaxKeptBytes) fetch.tail.erase(0, fetch.tail.size() - kMaxKeptBytes);
  fetch.tail += bytes;
  fetch.byte_count += bytes.size();
  if (fetch.byte_count > kMaxReadBytes) throw Error("the log exceeds limitBytes={}", kMaxReadBytes);
}

void LogSaver::on_response(const RequestId& id, const Response& response, Instant now) {
  Fetch fetch = std::move(in_flight_.extract(id.tag).mapped());
  // The API server returns 500 when it cannot reach the kubelet.
  if ((response.transport_error == TransportError::Timeout && fetch.byte_count == 0) ||
      (response.has_code(500) && response.body.contains("timeout")))
    unresponsive_until_[fetch.node] = now + kUnresponsiveNodeDelay;
  if (response.has_code(403))
    health_.set_degraded(condition::kLogs, "pods are deleted without their logs: " +
                                               describe_error(make_api_error(response), "rbac-logs.yaml"));
  if (response.ok()) health_.set_healthy(condition::kLogs);
  ++results_[store_log(fetch, response)];

  const auto found = jobs_by_uid_.find(fetch.pod.uid);
  if (found == jobs_by_uid_.end()) return;
  found->second->is_in_flight = false;
  if (found->second->containers.empty()) remove_job(found->second);
}

LogResult LogSaver::store_log(Fetch& fetch, const Response& response) {
  // Logs are requested by pod name, which a StatefulSet reuses immediately.
  const PodEntry* const current_pod = planner_.index().find(fetch.pod.ns, fetch.pod.name);
  if ((current_pod != nullptr && !current_pod->has_uid(fetch.pod.uid)) || is_kubelet_error_body(fetch.tail))
    return LogResult::Missing;
  if (fetch.byte_count == 0)
    return response.ok() || response.has_code(400) || response.has_code(404) ? LogResult::Missing
                                                                             : LogResult::Failed;
  fetch.tail.erase(0, fetch.tail.size() - std::min(fetch.tail.size(), kMaxKeptBytes));
  journal_.save_log(format_log_line({planner_.now().get_timestamp(), fetch.pod.uid, fetch.pod.ns,
                                     fetch.pod.name, fetch.container, std::move(fetch.tail),
                                     !response.ok() || fetch.byte_count > kMaxKeptBytes}));
  return LogResult::Saved;
}

}  // namespace podgc

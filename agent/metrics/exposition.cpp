#include "metrics/exposition.hpp"

#include <fstream>
#include <sstream>

#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

namespace podgc {
namespace {

void add_pod_counts(std::span<const NamespaceCounts> namespaces, MetricList& metrics) {
  Metric& terminated =
      metrics.add_gauge("podgc_terminated_pods", "Pods in phase Succeeded or Failed, exempt ones included.");
  Metric& exempt = metrics.add_gauge("podgc_exempt_pods",
                                     "Terminated pods that count against no limit and are not deleted.");
  Metric& terminations =
      metrics.add_counter("podgc_pod_terminations_total",
                          "Pods seen to terminate, without those that were being deleted already.");
  Metric& by_others = metrics.add_counter("podgc_pods_deleted_by_others_total",
                                          "Terminated pods that another client deleted.");
  for (const NamespaceCounts& counts : namespaces) {
    const Metric::Label ns{"namespace", counts.name};
    for (const Cause cause : kAll<Cause>) {
      if (!counts.cause_seen[cause]) continue;
      terminated.add({ns, {"cause", to_string(cause)}}, counts.terminated[cause]);
      terminations.add({ns, {"cause", to_string(cause)}}, counts.terminations[cause]);
    }
    for (const Exemption exemption : kAll<Exemption>) {
      if (exemption != Exemption::None && counts.exempt[exemption] > 0)
        exempt.add({ns, {"why", to_string(exemption)}}, counts.exempt[exemption]);
    }
    if (counts.deleted_by_others > 0) by_others.add({ns}, counts.deleted_by_others);
  }
}

void add_deletion_counts(std::span<const NamespaceCounts> namespaces, MetricList& metrics) {
  Metric& deleted = metrics.add_counter("podgc_deleted_pods_total", "Pods that podgc deleted.");
  Metric& upstream =
      metrics.add_counter("pod_gc_collector_force_delete_pods_total",
                          "Pods that podgc tried to delete, under the built-in collector's name.");
  Metric& upstream_errors = metrics.add_counter(
      "pod_gc_collector_force_delete_pod_errors_total",
      "Delete attempts that were refused or failed, under the built-in collector's name.");
  for (const NamespaceCounts& counts : namespaces) {
    const Metric::Label ns{"namespace", counts.name};
    boost::container::flat_map<std::string_view, NamespaceCounts::Deletes> by_reason;
    for (const auto& [key, count] : counts.deletes) {
      const auto [cause, trigger] = key;
      deleted.add({ns, {"cause", to_string(cause)}, {"trigger", to_string(trigger)}}, count.done);
      auto& sum = by_reason[is_node_rule(trigger) ? to_string(trigger) : "terminated"];
      sum.done += count.done;
      sum.errors += count.errors;
    }
    for (const auto& [reason, sum] : by_reason) {
      upstream.add({ns, {"reason", reason}}, sum.done + sum.errors);
      if (sum.errors > 0) upstream_errors.add({ns, {"reason", reason}}, sum.errors);
    }
  }
}

std::string serialize_families(const std::vector<prometheus::MetricFamily>& families) {
  std::ostringstream text;
  prometheus::TextSerializer().Serialize(text, families);
  return std::move(text).str();
}

}  // namespace

std::string serialize_metrics(const Snapshot& snapshot) {
  MetricList metrics;
  add_pod_counts(snapshot.namespaces, metrics);
  add_deletion_counts(snapshot.namespaces, metrics);
  std::vector<prometheus::MetricFamily> families = metrics.take_families();
  families.append_range(snapshot.metrics);
  return serialize_families(families);
}

std::string serialize_process_metrics(ServerTime started_at) {
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  long virtual_pages = 0;
  long resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  std::error_code ignored;
  const std::filesystem::directory_iterator open("/proc/self/fd", ignored);

  MetricList metrics;
  metrics.add_counter("process_cpu_seconds_total", "User and system CPU time.")
      .set(to_seconds(std::chrono::seconds(cpu.tv_sec) + Duration(cpu.tv_nsec)));
  metrics.add_gauge("process_resident_memory_bytes", "Resident memory.").set(resident_pages * getpagesize());
  metrics.add_gauge("process_virtual_memory_bytes", "Virtual memory.").set(virtual_pages * getpagesize());
  metrics.add_gauge("process_open_fds", "Open file descriptors.").set(std::distance(open, {}));
  metrics.add_gauge("process_max_fds", "The limit on open file descriptors.").set(descriptors.rlim_cur);
  metrics.add_gauge("process_start_time_seconds", "When the process started.")
      .set(started_at.time_since_epoch() / 1s);
  return serialize_families(metrics.take_families());
}

}  // namespace podgc

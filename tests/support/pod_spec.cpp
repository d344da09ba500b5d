#include "support/pod_spec.hpp"

#include <atomic>

namespace podgc::test {
namespace {

std::string make_unique_uid() {
  static std::atomic<std::uint64_t> count = 0;
  return make_uid(++count);
}

PodSpec copy_with(PodSpec spec, const auto& change) {
  change(spec);
  return spec;
}

}  // namespace

Timestamp get_time_ago(Duration age) {
  return std::chrono::floor<Timestamp::duration>(std::chrono::system_clock::now() - age);
}

std::string make_uid(std::uint64_t number) {
  const std::uint64_t mixed = number * 0x9e3779b97f4a7c15;
  return std::format("{:08x}-{:04x}-{:04x}-8000-{:012x}", mixed >> 32U, (mixed >> 16U) & 0xffffU,
                     mixed & 0xffffU, number);
}

PodSpec PodSpec::with_state(char initial) const {
  if (initial == 'R') return *this;
  return ended(
      std::array{Cause::Evicted, Cause::Failed, Cause::Succeeded}.at(std::string_view("EFS").find(initial)));
}

PodSpec PodSpec::ended(Cause cause) const {
  PodSpec spec = *this;
  spec.phase = cause == Cause::Succeeded ? "Succeeded" : "Failed";
  if (finished == Timestamp{}) spec.finished = created;
  const auto set_status = [&](const char* status_reason, const char* text) {
    spec.reason = status_reason;
    spec.message = text;
  };
  switch (cause) {
    case Cause::Evicted:
      set_status("Evicted", "The node was low on resource: memory. Threshold quantity: 100Mi.");
      break;
    case Cause::Shutdown:
      set_status("Terminated", "Pod was terminated in response to imminent node shutdown.");
      break;
    case Cause::Preempted: set_status("Preempting", "Preempted in order to admit critical pod"); break;
    case Cause::Rejected:
      set_status("OutOfcpu", "Pod was rejected: Node didn't have enough resource: cpu");
      break;
    case Cause::Failed:
    case Cause::Succeeded: set_status("", ""); break;
  }
  return spec;
}

PodSpec PodSpec::with_finish_time(Timestamp time) const {
  return copy_with(*this, [&](PodSpec& spec) { spec.finished = time; });
}

PodSpec PodSpec::in(std::string namespace_name) const {
  return copy_with(*this, [&](PodSpec& spec) { spec.ns = std::move(namespace_name); });
}

PodSpec PodSpec::on(std::string node_name) const {
  return copy_with(*this, [&](PodSpec& spec) { spec.node = std::move(node_name); });
}

PodSpec PodSpec::owned_by(std::string kind, std::string owner) const {
  return copy_with(*this, [&](PodSpec& spec) {
    spec.owner_kind = std::move(kind);
    spec.owner_name = std::move(owner);
  });
}

PodSpec PodSpec::owned_by(const PodSpec& other) const {
  return copy_with(owned_by("Pod", other.name), [&](PodSpec& spec) { spec.owner_uid = other.uid; });
}

PodSpec PodSpec::with_label(const std::string& label, std::string value) const {
  return copy_with(*this, [&](PodSpec& spec) { spec.labels[label] = std::move(value); });
}

PodSpec PodSpec::with_finalizer() const {
  return copy_with(*this, [](PodSpec& spec) { spec.finalizers = {"example.com/hold"}; });
}

PodSpec PodSpec::deleting(std::int64_t grace, Timestamp at) const {
  return copy_with(*this, [&](PodSpec& spec) {
    spec.deletion = at;
    spec.grace_seconds = grace;
  });
}

PodSpec PodSpec::with_size(std::size_t bytes) const {
  constexpr std::size_t kWithoutEnv = 2000;
  constexpr std::size_t kPerEnvVar = 95;
  return copy_with(*this, [&](PodSpec& spec) {
    spec.env_vars = 1 + ((std::max(bytes, kWithoutEnv) - kWithoutEnv) / kPerEnvVar);
  });
}

PodSpec pod(std::string name, Timestamp created) {
  return {.name = std::move(name), .uid = make_unique_uid(), .created = created};
}

PodSpec make_controller_manager_pod(const std::string& node, std::vector<std::string> flags) {
  PodSpec spec = pod("kube-controller-manager-" + node).in("kube-system").on(node).owned_by("Node", node);
  spec.annotations["kubernetes.io/config.mirror"] = "hash";
  spec.command = std::move(flags);
  spec.command.insert(spec.command.begin(), "kube-controller-manager");
  return spec;
}

std::vector<PodSpec> make_pods(const PodSpec& pod_template, std::size_t count) {
  std::vector<PodSpec> pods(count, pod_template);
  for (std::uint32_t i = 0; i < count; ++i) {
    pods[i].name = std::format("{}-{:05}", pod_template.name, i);
    pods[i].uid = make_unique_uid();
    pods[i].created += Timestamp::duration(i);
  }
  return pods;
}

}  // namespace podgc::test

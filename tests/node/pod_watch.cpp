#include "node/pod_watch.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace podgc::test {
namespace {

// A line for each event, with the parts that `parse_watched_pod` reads. kubectl would turn tabs into spaces.
constexpr std::string_view kEventFormat =
    R"({.metadata.name}{"\x1f"}{.metadata.creationTimestamp}{"\x1f"}{.metadata.labels}{"\x1f"})"
    R"({.status}{"\x1f"}{.metadata.ownerReferences}{"\n"})";

WatchedPod parse_watched_pod(std::string_view event) {
  const std::vector<std::string_view> parts = split(event, '\x1f');
  const std::string_view name = parts.at(0);
  const rapidjson::Document labels = parse_json(parts.at(2));
  const rapidjson::Document status = parse_json(parts.at(3));
  JsonWriter json;
  json.object("metadata", [&] {
    json.text("name", name).text("namespace", "default").text("creationTimestamp", parts[1]);
    json.raw("labels", parts[2]);
    if (parts.size() > 4) json.raw("ownerReferences", parts[4]);
  });
  return {.scenario = std::string(Json(labels)["scenario"].text()),
          .name = std::string(name),
          .phase = std::string(Json(status)["phase"].text()),
          .json = json.raw("status", parts[3]).finish()};
}

}  // namespace

PodWatch::PodWatch(const ControlPlane& cluster)
    : watch_({get_tool_path("kubectl"), "--kubeconfig", cluster.get_admin_kubeconfig(), "get", "pods",
              "--watch", "--selector=scenario", std::format("--output=jsonpath={}", kEventFormat)}) {}

std::vector<WatchedPod> PodWatch::get_pods() const {
  std::vector<WatchedPod> pods;
  const std::string events = watch_.out();
  for (const std::string& event : split_lines(events.substr(0, events.rfind('\n') + 1))) {
    WatchedPod pod = parse_watched_pod(event);
    const auto known = std::ranges::find(pods, pod.name, &WatchedPod::name);
    (known != pods.end() ? *known : pods.emplace_back()) = std::move(pod);
  }
  return pods;
}

}  // namespace podgc::test

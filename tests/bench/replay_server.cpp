#include "bench/replay_server.hpp"

#include <format>

#include "coordination/state_config_map.hpp"
#include "support/encode.hpp"
#include "support/kubeconfig.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

constexpr std::size_t kTemplateCount = 1000;
constexpr std::size_t kPagePods = 5000;

// Placeholders for the numbers of the pod, its namespace, its owner, its node and its resourceVersion.
constexpr std::array<std::string_view, 5> kPlaceholders{"PPPPPPPP", "SSSSSSSS", "OOOOOOOO", "NNNNNNNN",
                                                        "87654321"};

PodSpec insert_placeholders(PodSpec spec) {
  spec.name = "service-OOOOOOOO-PPPPPPPP";
  spec.uid.replace(0, 8, "PPPPPPPP");
  spec.ns = "team-SSSSSSSS";
  spec.owner_name = "service-OOOOOOOO";
  spec.node = "node-NNNNNNNN";
  spec.version = 187'654'321;
  return spec;
}

// As the real server frames each event.
std::string encode_event_chunk(std::string_view type, const PodSpec& spec) {
  return encode_chunk(encode_watch_frame(type, wrap_in_envelope("Pod", encode(insert_placeholders(spec)))));
}

}  // namespace

class ReplayServer::PodTemplate {
 public:
  explicit PodTemplate(std::string bytes) : bytes_(std::move(bytes)) {
    for (std::size_t placeholder = 0; placeholder < kPlaceholders.size(); ++placeholder) {
      for (std::size_t offset = 0;
           (offset = bytes_.find(kPlaceholders[placeholder], offset)) != std::string::npos; offset += 8)
        offsets_.emplace_back(offset, placeholder);
    }
  }

  void append_to(std::string& output, const std::array<std::size_t, kPlaceholders.size()>& numbers) const {
    const std::size_t start = output.size();
    output += bytes_;
    for (const auto& [offset, placeholder] : offsets_)
      std::format_to(&output[start + offset], "{:08}", numbers[placeholder]);
  }

 private:
  std::string bytes_;
  std::vector<std::pair<std::size_t, std::size_t>> offsets_;
};

ReplayServer::ReplayServer(const ClusterShape& shape, bool unique_owners)
    : shape_(shape),
      unique_owners_(unique_owners),
      server_(issue_certificate(authority_, "replay", "IP:127.0.0.1"),
              [this](const Exchange& exchange) { serve(exchange); }) {
  ClusterShape all_running = shape;
  all_running.running_percent = 100;
  ClusterShape all_terminated = shape;
  all_terminated.running_percent = 0;
  for (std::size_t i = 0; i < kTemplateCount; ++i) {
    listed_.emplace_back(encode(insert_placeholders(shape.make_pod(i))));
    events_[0].emplace_back(encode_event_chunk("ADDED", all_running.make_pod(i)));
    events_[1].emplace_back(encode_event_chunk("MODIFIED", all_terminated.make_pod(i)));
    events_[2].emplace_back(encode_event_chunk("DELETED", all_terminated.make_pod(i)));
  }
}

ReplayServer::~ReplayServer() {
  closing_ = true;
}

std::unique_ptr<RunningAgent> ReplayServer::start_agent(std::string_view rules) const {
  auto agent = std::make_unique<RunningAgent>(
      files_.write("kubeconfig", format_kubeconfig(format_cluster_fields(server_.url(), authority_), "")),
      std::format("nodeRules: true\nleaderElect: false\nthreshold: {}\n{}", 2 * shape_.pods, rules));
  wait_or_throw([&] { return agent->log().contains("synced"); }, "podgc", 5min, 2ms);
  return agent;
}

void ReplayServer::send_events(std::size_t count) {
  events_requested_ += count;
  wait_or_throw([&] { return events_sent_ == events_requested_; }, "the events", 10min);
}

void ReplayServer::append_pod(std::string& output, const std::vector<PodTemplate>& templates,
                              std::size_t number) const {
  const std::size_t scattered = number * 7919;
  const std::size_t owner = unique_owners_ ? number / 10 : scattered % shape_.owners;
  templates[number % kTemplateCount].append_to(
      output, {number, unique_owners_ ? owner : owner % shape_.namespaces, owner, scattered % shape_.nodes,
               events_sent_});
}

void ReplayServer::serve(const Exchange& exchange) {
  const std::string_view resource = split(split(exchange.target, '?').front(), '/').back();
  if (resource == kStateName) {
    const std::scoped_lock lock(state_mutex_);
    if (exchange.method == "PUT") state_ = exchange.body;
    return exchange.response(200, state_);
  }
  if (exchange.target.contains("watch=true")) {
    exchange.begin_chunks();
    return resource == "pods" ? serve_watch(exchange) : exchange.hang();
  }
  const std::string_view kind =
      std::map<std::string_view, std::string_view>{
          {"pods", "Pod"}, {"nodes", "Node"}, {"namespaces", "Namespace"}}
          .at(resource);
  // Answers a revision probe with a different object, which implies nothing about the requested one.
  if (exchange.target.contains("limit=1&"))
    return exchange.response(200, encode_list(kind, std::vector{encode(NodeSpec{"other"})}, UINT32_MAX));
  if (resource == "pods") return send_page(exchange);
  std::vector<std::string> items;
  for (std::size_t i = 0; i < (resource == "nodes" ? shape_.nodes : shape_.namespaces); ++i)
    items.push_back(resource == "nodes" ? encode(NodeSpec{std::format("node-{:08}", i)})
                                        : encode(NamespaceSpec{std::format("team-{:08}", i)}));
  exchange.response(200, encode_list(kind, items, 1));
}

void ReplayServer::send_page(const Exchange& exchange) const {
  const std::size_t token = exchange.target.find("continue=");
  const std::size_t first = token == std::string::npos ? 0 : std::stoul(exchange.target.substr(token + 9));
  std::vector<std::string> pods(std::min(kPagePods, shape_.pods - first));
  for (std::size_t i = 0; i < pods.size(); ++i) append_pod(pods[i], listed_, first + i);
  const std::size_t next = first + pods.size();
  exchange.response(200, encode_list("Pod", pods, 1, next < shape_.pods ? std::to_string(next) : ""));
}

void ReplayServer::serve_watch(const Exchange& exchange) {
  std::string bytes;
  while (!closing_ && !expired_.exchange(false)) {
    std::size_t next = events_sent_;
    for (bytes.clear(); next < events_requested_ && bytes.size() < (256 << 10); ++next) {
      const std::array<std::size_t, 3> offsets_from_oldest{shape_.pods, shape_.pods / 2, 0};
      append_pod(bytes, events_[next % 3], (next / 3) + offsets_from_oldest[next % 3]);
    }
    if (bytes.empty()) std::this_thread::sleep_for(5ms);
    if (!bytes.empty() && !exchange.write(bytes)) return;
    events_sent_ = next;
  }
  std::ignore = exchange.chunk(encode_watch_frame("ERROR", encode_status(410, "Expired", "too old")));
}

}  // namespace podgc::test

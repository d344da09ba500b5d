#include "simulation/model_server.hpp"

#include <ranges>

#include "base/json.hpp"
#include "coordination/leader_status.hpp"
#include "support/encode.hpp"

namespace podgc::test {
namespace {

Response make_pod_response(const PodSpec& pod) {
  return {.code = 200, .body = wrap_in_envelope("Pod", encode(pod))};
}

// Whether any value that held in that time passes the test.
bool was_ever_true(const auto& timeline, Instant since, Instant until, const auto& test) {
  for (const auto& [from, value] : timeline | std::views::reverse) {
    if (from <= until && test(value)) return true;
    if (from <= since) break;
  }
  return false;
}

}  // namespace

std::string get_pod_key(const Request& request) {
  const auto parts = split(request.target, '/');
  return parts.size() >= 6 && parts[4] == "pods" ? std::format("{}/{}", parts[3], parts[5]) : "";
}

Response make_status_response(int code, std::string_view reason, std::string_view message,
                              std::string_view resource, std::string_view name) {
  return {.code = code, .body = encode_status(code, reason, message, resource, name)};
}

void ModelServer::put(PodSpec pod) {
  pod.version = ++store_.version;
  Change& change = changes_.emplace_back(Change{.version = pod.version, .pod = pod});
  if (const auto old = store_.pods.find(pod.key()); old != store_.pods.end()) change.pod_before = old->second;
  store_.pods[pod.key()] = pod;
  record_digests();
}

void ModelServer::erase_pod(const std::string& key) {
  if (auto old = store_.pods.extract(key))
    changes_.push_back({.version = ++store_.version, .pod_before = old.mapped()});
  record_digests();
}

void ModelServer::put(NodeSpec node) {
  node.version = ++store_.version;
  changes_.push_back(
      {.resource = Resource::Nodes, .version = node.version, .node_name = node.name, .node = node});
  store_.nodes[node.name] = node;
  node_sets_.emplace_back(now_, store_.nodes);
}

void ModelServer::erase_node(const std::string& name) {
  if (store_.nodes.erase(name) > 0)
    changes_.push_back({.resource = Resource::Nodes, .version = ++store_.version, .node_name = name});
  node_sets_.emplace_back(now_, store_.nodes);
}

void ModelServer::compact() {
  compacted_ = store_.version;
}

void ModelServer::restore(const Store& older) {
  store_ = older;
  changes_.clear();
  compact();
  record_digests();
  node_sets_.emplace_back(now_, store_.nodes);
}

void ModelServer::delete_lease() {
  lease_version_ = 0;
  lease_holder_.clear();
  lease_deleted_at_ = now_;
}

void ModelServer::put(NamespaceSpec space) {
  space.version = ++store_.version;
  changes_.push_back({.resource = Resource::Namespaces, .version = space.version, .space = space});
  store_.namespaces[space.name] = space;
  record_digests();
}

void ModelServer::put(SharedState state) {
  const std::string metadata = std::format(R"({{"resourceVersion":"{}"}})", states_.size() + 1);
  state_json_ = state == SharedState{} ? std::format(R"({{"kind":"ConfigMap","metadata":{}}})", metadata)
                                       : put_state("", {state, metadata}).body;
  states_.emplace_back(now_, std::move(state));
  write_other_objects(1);
}

Response ModelServer::handle_state(const Request& request) {
  if (request.method == Method::Put) {
    if (!request.body.contains(std::format(R"("resourceVersion":"{}")", states_.size())))
      return make_status_response(409, "Conflict");
    put(parse_state(request.body).state);
  }
  return {.code = 200, .body = state_json_};
}

void ModelServer::record_digests() {
  digests_[Resource::Pods].emplace_back(now_, sum_digests(store_.pods, std::identity()));
  digests_[Resource::Namespaces].emplace_back(now_, sum_digests(store_.namespaces, std::identity()));
}

bool ModelServer::had_digest(Resource resource, std::size_t digest, Instant since) const {
  return was_ever_true(digests_[resource], since, now_, [&](std::size_t server) { return server == digest; });
}

bool ModelServer::had_state(Instant since, const std::function<bool(const SharedState&)>& test) const {
  return was_ever_true(states_, since, now_, test);
}

bool ModelServer::had_node(const std::string& name, Instant since, Instant until,
                           bool (*test)(const std::optional<NodeSpec>&)) const {
  return was_ever_true(node_sets_, since, until, [&](const auto& nodes) {
    return test(nodes.contains(name) ? std::optional(nodes.at(name)) : std::nullopt);
  });
}

Response ModelServer::handle_request(const Request& request, Timestamp now) {
  if (request.verb == Verb::Lease) return handle_lease(request);
  if (request.verb == Verb::State) return handle_state(request);
  if (request.target == "/api/v1/namespaces") {
    std::vector<std::string> items;
    for (const auto& [name, space] : store_.namespaces) items.push_back(encode(space));
    return {.code = 200, .body = encode_list("Namespace", items, store_.version)};
  }
  if (const std::string key = get_pod_key(request); !key.empty()) return handle_pod(request, key, now);
  const std::string name(split(request.target, '/').back());
  const auto node = store_.nodes.find(name);
  if (node == store_.nodes.end()) return make_status_response(404, "NotFound", "", "nodes", name);
  return {.code = 200, .body = wrap_in_envelope("Node", encode(node->second))};
}

Response ModelServer::handle_pod(const Request& request, const std::string& key, Timestamp now) {
  const auto found = store_.pods.find(key);
  if (found == store_.pods.end())
    return make_status_response(404, "NotFound", "", "pods", split(key, '/').back());
  PodSpec pod = found->second;
  if (request.method == Method::Get) return make_pod_response(pod);

  const rapidjson::Document body = parse_json(request.body);
  const Json expected = Json(body)[request.method == Method::Delete ? "preconditions" : "metadata"];
  const auto differs = [&](std::string_view field, std::string_view actual) {
    return !ignore_preconditions && expected[field].is_present() && expected[field].text() != actual;
  };
  if (differs("uid", pod.uid) || differs("resourceVersion", std::to_string(pod.version)))
    return make_status_response(409, "Conflict");
  pod.written = now;
  if (request.method == Method::Delete) return delete_pod(std::move(pod), now);
  put(pod.ended(Cause::Failed));
  return make_pod_response(store_.pods.at(key));
}

Response ModelServer::delete_pod(PodSpec pod, Timestamp now) {
  const Webhook verdict = pod.labels.contains("tier") ? webhook : Webhook::Allow;
  // The code is that of a missing pod. Only the message shows the denial.
  if (verdict == Webhook::Deny)
    return make_status_response(404, "", R"(admission webhook "guard" denied the request)");
  if (pod.deletion == Timestamp{} || pod.grace_seconds != 0) put(pod = pod.deleting(0, now));
  if (!pod.finalizers.empty()) return make_pod_response(pod);
  if (verdict == Webhook::FailSecondPass)
    return make_status_response(500, "InternalError", R"(failed calling webhook "guard")");
  erase_pod(pod.key());
  return make_pod_response(pod);
}

Response ModelServer::handle_lease(const Request& request) {
  if (request.method != Method::Get) {
    const rapidjson::Document body = parse_json(request.body);
    const auto version =
        static_cast<std::uint64_t>(Json(body)["metadata"]["resourceVersion"].integer().value_or(0));
    if (version != lease_version_) return make_status_response(409, "Conflict");
    lease_version_ = ++lease_writes_;
    write_other_objects(1);
    lease_holder_ = Json(body)["spec"]["holderIdentity"].text();
    if (const auto report = LeaderStatus::parse_from_lease(body))
      acknowledged_.emplace(report->holder, report->pause_id);
  }
  if (lease_version_ == 0) return make_status_response(404, "NotFound", "", "leases", "podgc");
  return {.code = 200,
          .body = std::format(R"({{"kind":"Lease","metadata":{{"resourceVersion":"{}"}},)"
                              R"("spec":{{"holderIdentity":"{}","leaseDurationSeconds":15}}}})",
                              lease_version_, lease_holder_)};
}

}  // namespace podgc::test

#include "simulation/stream.hpp"

#include "support/encode.hpp"

namespace podgc::test {
namespace {

constexpr std::size_t kPodsPerPage = 8;

std::string_view get_query_parameter(const Request& request, std::string_view key) {
  const std::string_view target = request.target;
  for (const std::string_view pair : split(target.substr(target.find('?') + 1), '&')) {
    if (pair.starts_with(key) && pair[key.size()] == '=') return pair.substr(key.size() + 1);
  }
  return {};
}

std::uint64_t get_number_parameter(const Request& request, std::string_view key) {
  return parse_number<std::uint64_t>(get_query_parameter(request, key)).value_or(0);
}

std::string encode_change(const ModelServer::Change& change, const Simulator& simulator) {
  if (change.resource == Resource::Namespaces)
    return encode_watch_frame("MODIFIED", wrap_in_envelope("Namespace", encode(change.space)));
  if (change.resource == Resource::Nodes) {
    const NodeSpec node = change.node.value_or(NodeSpec{.name = change.node_name, .version = change.version});
    return encode_watch_frame(change.node ? "MODIFIED" : "DELETED", wrap_in_envelope("Node", encode(node)));
  }
  if (change.pod)
    return encode_watch_frame(change.pod_before ? "MODIFIED" : "ADDED",
                              wrap_in_envelope("Pod", simulator.encode_for_agent(*change.pod)));
  PodSpec last = *change.pod_before;
  last.version = change.version;
  return encode_watch_frame("DELETED", wrap_in_envelope("Pod", encode(last)));
}

}  // namespace

void Stream::open(const Request& request) {
  if (api_server_ == nullptr || simulator_.topology.balances_requests)
    api_server_ = &simulator_.pick_api_server();
  exchange_ = std::make_shared<Exchange>(Exchange{request, simulator_.now, simulator_.now});
  schedule_on_server(client_.draw_latency(), [this] { serve(); });
  schedule_on_client(request.timeout,
                     [this] { close(Response::make_failure(TransportError::Timeout, "timeout")); });
  arm_idle_timer();
}

void Stream::close(const Response& response) {
  exchange_.reset();
  if (response.transport_error != TransportError::None) api_server_ = nullptr;
  client_.on_end(resource_, response);
}

void Stream::cut() {
  silence();
  if (is_open()) schedule_on_client(0s, [this] { close(make_connection_reset()); });
}

void Stream::cancel() {
  silence();
  if (is_open())
    schedule_on_client(0s, [this] { close(Response::make_failure(TransportError::Cancelled, "cancelled")); });
}

void Stream::silence() {
  if (is_open()) exchange_->is_silent = true;
}

void Stream::disconnect_from(const ApiServerReplica& api_server, bool is_silent) {
  if (is_silent || api_server.cache_start < (snapshot_ ? snapshot_->version : 0)) snapshot_.reset();
  if (api_server_ == &api_server) is_silent ? silence() : cut();
}

void Stream::arm_idle_timer() {
  const auto limit = simulator_.topology.idle_timeout;
  if (!limit) return;
  schedule_on_server(exchange_->last_arrival + *limit - simulator_.now, [this, limit] {
    if (exchange_->last_arrival + *limit > simulator_.now) return arm_idle_timer();
    ++simulator_.coverage["idle cut"];
    cut();
  });
}

void Stream::schedule_on_server(Duration delay, std::function<void()> action) {
  simulator_.schedule_at(simulator_.now + delay,
                         [weak = std::weak_ptr(exchange_), action = std::move(action)] {
                           if (const auto exchange = weak.lock(); exchange && !exchange->is_silent) action();
                         });
}

void Stream::schedule_on_client(Duration delay, std::function<void()> action) {
  client_.schedule_and_wake(delay, [weak = std::weak_ptr(exchange_), action = std::move(action)] {
    if (!weak.expired()) action();
  });
}

void Stream::send(std::function<void()> on_arrival) {
  const Duration late = exchange_->request.verb == Verb::Watch
                            ? std::max(api_server_->watch_lag, simulator_.faults_stopped ? 0s : lag)
                            : 0s;
  Instant& arrival = exchange_->last_arrival;
  arrival = std::max(arrival, simulator_.now + late + client_.draw_latency());
  schedule_on_client(arrival - simulator_.now, [this, on_arrival = std::move(on_arrival)] {
    if (!exchange_->is_silent) on_arrival();
  });
}

void Stream::send_head() {
  if (std::exchange(exchange_->is_head_sent, true)) return;
  send([this, date = simulator_.get_date(*api_server_)] {
    client_.on_head(resource_, *api_server_, date, exchange_->sent_at);
  });
}

void Stream::send_end(const Response& response) {
  if (response.ok()) send_head();
  exchange_->cursor.reset();
  send([this, response] { close(response); });
}

bool Stream::feed_client(std::string_view bytes) {
  const std::size_t cut = simulator_.rng.draw_index(bytes.size() + 1);
  try {
    client_.on_body(resource_, bytes.substr(0, cut));
    // A deadline may have made the agent abandon this exchange just before.
    if (client_.is_abandoned(resource_)) return false;
    client_.on_body(resource_, bytes.substr(cut));
  } catch (const Error& error) {
    close(Response::make_failure(TransportError::Malformed, error.what()));
    return false;
  }
  return true;
}

void Stream::serve() {
  const Request& request = exchange_->request;
  if (const auto failure = client_.draw_failure(*api_server_, request.verb)) return send_end(*failure);
  if (request.verb == Verb::Watch) return serve_watch();
  if (simulator_.topology.etcd_reports_progress)
    api_server_->progress = simulator_.server.get_store().version;
  get_number_parameter(request, "limit") == 1 ? serve_probe() : serve_page();
}

void Stream::serve_probe() {
  const ModelServer::Store& store = simulator_.server.get_store();
  const std::string_view selector = get_query_parameter(exchange_->request, "fieldSelector");
  const std::string name(selector.substr(selector.empty() ? 0 : selector.find("%3D") + 3));
  std::vector<std::string> items;
  const auto add_item = [&](const auto& objects, const std::string& key) {
    const auto found = name.empty() ? objects.begin() : objects.find(key);
    if (found != objects.end()) items.push_back(encode(found->second));
  };
  if (is_for_pods())
    add_item(store.pods,
             std::format("{}/{}", split(exchange_->request.target, '/')[name.empty() ? 0 : 3], name));
  if (resource_ == Resource::Nodes) add_item(store.nodes, name);
  if (resource_ == Resource::Namespaces) add_item(store.namespaces, name);
  ++simulator_.coverage["probe"];
  send_head();
  send([this, body = encode_list(to_string(resource_), items, store.version)] {
    std::ignore = feed_client(body);
  });
  send_end({.code = 200});
}

void Stream::serve_page() {
  const bool first = get_query_parameter(exchange_->request, "continue").empty();
  if (first) snapshot_ = simulator_.server.get_store();
  if (!snapshot_) return send_end(make_status_response(410, "Expired"));

  ModelServer::Store page{.version = snapshot_->version};
  if (resource_ == Resource::Nodes) page.nodes = snapshot_->nodes;
  if (resource_ == Resource::Namespaces) page.namespaces = snapshot_->namespaces;
  auto next = snapshot_->pods.begin();
  std::advance(next, get_number_parameter(exchange_->request, "continue"));
  while (is_for_pods() && next != snapshot_->pods.end() && page.pods.size() < kPodsPerPage)
    page.pods.insert(*next++);
  const bool last = !is_for_pods() || next == snapshot_->pods.end();
  send_head();
  send([this, page = std::move(page), first, last] { deliver_page(page, first, last); });
}

void Stream::deliver_page(ModelServer::Store page, bool first, bool last) {
  for (auto& [key, pod] : page.pods) pod = simulator_.corrupt_in_transit(pod);
  std::vector<std::string> items;
  for (const auto& [key, pod] : page.pods) items.push_back(simulator_.encode_for_agent(pod));
  for (const auto& [name, node] : page.nodes) items.push_back(encode(node));
  for (const auto& [name, space] : page.namespaces) items.push_back(encode(space));
  const std::string token =
      last ? "" : std::to_string(get_number_parameter(exchange_->request, "continue") + items.size());
  if (!feed_client(encode_list(to_string(resource_), items, page.version, token))) return;

  if (first) client_.on_list_begun(resource_);
  if (first && is_for_pods()) reference_.begin_list();
  for (const auto& [key, pod] : page.pods)
    reference_.observe(pod, EventSource::List, client_.get_observation_time());
  if (last && is_for_pods()) reference_.end_list(client_.get_observation_time());
  if (resource_ == Resource::Namespaces) reference_.namespaces = page.namespaces;
  if (resource_ == Resource::Nodes) {
    for (const auto& [name, node] : std::exchange(reference_.nodes, page.nodes))
      node_removal_times_[name] = simulator_.now;
  }
  has_complete_list = last;
  close({.code = 200});
}

void Stream::serve_watch() {
  const std::uint64_t from = get_number_parameter(exchange_->request, "resourceVersion");
  if (!simulator_.server.can_watch_from(from) || from < api_server_->cache_start) {
    ++simulator_.coverage["410"];
    send_head();
    send([this] {
      std::ignore = feed_client(encode_watch_frame("ERROR", encode_status(410, "Expired", "too old")));
    });
    return send_end({.code = 200});
  }
  exchange_->cursor = from;
  if (!simulator_.topology.holds_headers) send_head();
  on_server_change();

  const std::chrono::seconds length(get_number_parameter(exchange_->request, "timeoutSeconds"));
  for (Duration at = 60s; at < length; at += 60s) schedule_on_server(at, [this] { send_bookmark(); });
  if (length >= 3s) schedule_on_server(length - 1700ms, [this] { send_bookmark(); });
  schedule_on_server(length, [this] {
    if (exchange_->cursor) send_end({.code = 200});
  });
}

void Stream::send_bookmark() {
  on_server_change();
  if (!exchange_->cursor || *exchange_->cursor >= api_server_->progress || !get_unsent_changes().empty())
    return;
  ++simulator_.coverage["bookmark"];
  exchange_->cursor = api_server_->progress;
  send_head();
  send([this, version = api_server_->progress] {
    std::ignore = feed_client(
        encode_watch_frame("BOOKMARK", wrap_in_envelope(to_string(resource_), encode_bookmark(version))));
  });
}

std::vector<const ModelServer::Change*> Stream::get_unsent_changes() const {
  std::vector<const ModelServer::Change*> unsent;
  const auto& changes = simulator_.server.get_changes();
  for (auto next = std::ranges::upper_bound(changes, *exchange_->cursor, {}, &ModelServer::Change::version);
       next != changes.end(); ++next) {
    if (next->resource == resource_) unsent.push_back(&*next);
  }
  return unsent;
}

void Stream::on_server_change() {
  if (!is_open() || !exchange_->cursor || exchange_->is_silent ||
      simulator_.now < api_server_->partitioned_until)
    return;
  for (const ModelServer::Change* change : get_unsent_changes()) {
    exchange_->cursor = change->version;
    send_head();
    send([this, copy = *change] { deliver(copy); });
  }
}

void Stream::deliver(ModelServer::Change change) {
  if (change.pod) change.pod = simulator_.corrupt_in_transit(*change.pod);
  const std::string frame = encode_change(change, simulator_);
  if (simulator_.draw_fault(100)) {
    if (feed_client(std::string_view(frame).substr(0, frame.size() / 2)))
      close(simulator_.rng.draw_one_in(2) ? make_connection_reset() : Response{.code = 200});
    return;
  }
  const bool missed = simulator_.injected_bug == InjectedBug::MissEvent && simulator_.draw_fault(20);
  if (!missed && !feed_client(frame)) return;

  if (resource_ == Resource::Namespaces) {
    reference_.namespaces[change.space.name] = change.space;
  } else if (resource_ == Resource::Nodes) {
    reference_.nodes.erase(change.node_name);
    node_removal_times_[change.node_name] = simulator_.now;
    if (change.node) reference_.nodes[change.node_name] = *change.node;
  } else if (change.pod) {
    reference_.observe(*change.pod, EventSource::Watch, client_.get_observation_time());
  } else {
    reference_.erase(change.pod_before.value().key(), client_.get_observation_time());
  }
  client_.on_event_delivered();
}

}  // namespace podgc::test

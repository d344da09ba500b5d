#pragma once

#include <functional>
#include <memory>

#include "simulation/simulator.hpp"
#include "support/reference_model.hpp"

namespace podgc::test {

// The connection from one informer to the API servers. It passes what it delivers to the reference model too,
// so that the two can be compared.
class Stream {
 public:
  // The replica's end of the connection.
  class Client {
   public:
    virtual ~Client() = default;
    // Runs the action then, unless the replica has ended. A frozen one runs it late.
    virtual void schedule_and_wake(Duration delay, std::function<void()> action) = 0;
    [[nodiscard]] virtual Duration draw_latency() = 0;
    [[nodiscard]] virtual std::optional<Response> draw_failure(const ApiServerReplica& api_server,
                                                               Verb verb) = 0;
    // The timestamp that the agent gives to an event that it receives now.
    [[nodiscard]] virtual ServerTime get_observation_time() const = 0;
    [[nodiscard]] virtual bool is_abandoned(Resource resource) const = 0;
    virtual void on_head(Resource resource, const ApiServerReplica& from, Timestamp date,
                         Instant sent_at) = 0;
    virtual void on_body(Resource resource, std::string_view bytes) = 0;
    virtual void on_end(Resource resource, const Response& response) = 0;
    virtual void on_list_begun(Resource resource) = 0;
    virtual void on_event_delivered() = 0;
  };

  Stream(Resource resource, Simulator& simulator, Client& client, ReferenceModel& reference)
      : resource_(resource), simulator_(simulator), client_(client), reference_(reference) {}

  void open(const Request& request);
  void on_server_change();
  // At the client's end, at once.
  void close(const Response& response);
  void cut();
  void cancel();
  // It stays open, and nothing more arrives.
  void silence();
  void disconnect_from(const ApiServerReplica& api_server, bool is_silent);

  // When the client's cache last had this node.
  [[nodiscard]] Instant get_last_seen_time(const std::string& node) const {
    if (reference_.nodes.contains(node)) return simulator_.now;
    return node_removal_times_.contains(node) ? node_removal_times_.at(node) : Instant{};
  }
  [[nodiscard]] bool is_open() const { return exchange_ != nullptr; }

  // Of this watch alone.
  Duration lag{};
  // A whole list has been delivered.
  bool has_complete_list = false;

 private:
  struct Exchange {
    Request request;
    Instant sent_at;
    Instant last_arrival;
    std::optional<std::uint64_t> cursor;  // of a watch that the server is serving
    bool is_head_sent = false;
    bool is_silent = false;
  };

  [[nodiscard]] bool is_for_pods() const { return resource_ == Resource::Pods; }
  // Both do nothing once the exchange is over.
  void schedule_on_server(Duration delay, std::function<void()> action);
  void schedule_on_client(Duration delay, std::function<void()> action);
  // In order, after the link's delay.
  void send(std::function<void()> on_arrival);
  void send_head();
  void send_end(const Response& response);
  // Returns false if the client has abandoned or rejected the response.
  bool feed_client(std::string_view bytes);
  void arm_idle_timer();

  void serve();
  void serve_probe();
  void serve_page();
  void deliver_page(ModelServer::Store page, bool first, bool last);
  void serve_watch();
  void send_bookmark();
  [[nodiscard]] std::vector<const ModelServer::Change*> get_unsent_changes() const;
  void deliver(ModelServer::Change change);

  Resource resource_;
  Simulator& simulator_;
  Client& client_;
  ReferenceModel& reference_;
  ApiServerReplica* api_server_ = nullptr;  // at the other end of the connection, if there is one
  std::shared_ptr<Exchange> exchange_;
  std::map<std::string, Instant> node_removal_times_;
  std::optional<ModelServer::Store> snapshot_;  // of the list in progress
};

[[nodiscard]] inline Response make_connection_reset() {
  return Response::make_failure(TransportError::Network, "connection reset");
}

}  // namespace podgc::test

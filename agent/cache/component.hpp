#pragma once

#include <optional>
#include <variant>

#include "base/metric_list.hpp"
#include "base/poll_context.hpp"
#include "http/message.hpp"

namespace podgc {

class Component;

struct RequestId {
  Component* component = nullptr;
  std::uint64_t tag = 0;     // for a component that has several requests in flight
  bool is_streamed = false;  // the body of a successful response arrives through on_body
  // If false, the request uses the component's own connection, so that no other request can delay it.
  bool is_pooled = false;
};

struct PendingRequest {
  RequestId id;
  Request request;
};

// Aborts the request on the component's own connection. The request still gets a response.
struct CancelRequest {
  Component* component = nullptr;
};

using IoAction = std::variant<PendingRequest, CancelRequest>;

enum class ControllerPhase : std::uint8_t {
  Syncing,
  AwaitingApproval,
  Working,
  Draining,   // requests in flight may complete
  Releasing,  // the Lease is released and the history is flushed
  Stopped,
};

// The state that all components may read.
struct ControllerStatus {
  ControllerPhase phase = ControllerPhase::Syncing;
  bool is_leader = false;       // it holds the Lease, or needs none
  bool is_cache_ready = false;  // every informer has synced and is healthy
  bool had_earlier_leader = false;
};

// One part of the controller, as a state machine without I/O. Every `now` is the local monotonic time.
class Component {
 public:
  virtual ~Component() = default;

  // Updates the state to `now`. It is called before each of the functions below.
  virtual void advance(Instant /*now*/) {}
  // Returns the next I/O to perform, and is called again until there is none.
  [[nodiscard]] virtual std::optional<IoAction> poll(PollContext& /*context*/) { return std::nullopt; }
  // The last check before a request is written. If it fails, the response is TransportError::Cancelled.
  [[nodiscard]] virtual bool may_send(const RequestId& /*id*/, Instant /*now*/) { return true; }
  // An Error that either of these two throws ends the request.
  virtual void on_head(const RequestId& /*id*/, const Response& /*head*/, Instant /*now*/) {}
  virtual void on_body(const RequestId& /*id*/, std::string_view /*bytes*/, Instant /*now*/) {}
  virtual void on_response(const RequestId& /*id*/, const Response& /*response*/, Instant /*now*/) {}

  // From ControllerPhase::Draining on, a component is polled only while this is true.
  [[nodiscard]] virtual bool delays_stop() const { return false; }
  virtual void collect_metrics(MetricList& /*metrics*/) const {}
};

}  // namespace podgc

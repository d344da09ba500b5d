#pragma once

#include <optional>
#include <variant>

#include "base/backoff.hpp"
#include "base/enum.hpp"
#include "cache/page_sizer.hpp"
#include "cache/resource_version_tracker.hpp"
#include "codec/streams.hpp"
#include "model/api_error.hpp"

namespace podgc {

// Why the reflector lists again. Each reason has its own backoff.
enum class RelistReason : std::uint8_t { Expired, Rollback, Malformed };

constexpr auto get_enum_names(RelistReason /*tag*/) {
  return make_string_array("expired", "rollback", "malformed");
}

// Applies the results of a list and a watch. It must not call the reflector.
class ResourceEventHandler {
 public:
  virtual ~ResourceEventHandler() = default;
  virtual void on_list_begin() = 0;
  // `event` is unset for an item of a list. Throws DecodeError.
  virtual ObjectVersion on_object(std::string_view message, std::optional<EventType> event) = 0;
  virtual void on_list_end() = 0;
};

// A revision, and a time at which etcd had not passed it or the cache had reached it.
struct SendPoint {
  Instant time;
  std::uint64_t revision = 0;
};

// Lists and watches one resource. It does no I/O: the caller sends what begin_request returns, and passes in
// what arrives.
//
//   Listing -> Probing <-> Watching        a watch that ends or is cut resumes after a probe
//      ^__________|___________|            a 410, a rollback of etcd, or malformed data
class Reflector {
 public:
  struct Watching {
    SendPoint probe;
    WatchDecoder events;
    // If unset, the watch lasts a little over a minute.
    std::optional<std::chrono::seconds> timeout;
    std::optional<Instant> sent_at;
    bool has_event = false;
  };

  enum class Step : std::uint8_t { None, List, Probe, Watch };

  Reflector(ListWatch list_watch, ResourceEventHandler& handler, Random& random)
      : list_watch_(std::move(list_watch)), handler_(handler), random_(random) {}

  // These three abandon the request in flight.
  void start_list(Instant now) { enter(Listing{}, now); }
  void start_probe(Instant now) { enter(Probing{}, now); }
  void stop();
  // Call after Step::Probe, to set the timeout of the watch that follows.
  void set_watch_timeout(std::chrono::seconds timeout) { std::get<Watching>(state_).timeout = timeout; }

  void advance(Instant now);
  [[nodiscard]] Instant get_next_deadline() const;
  // When begin_request may be called.
  [[nodiscard]] Instant get_next_start() const {
    return is_running() && request_state_ == RequestState::None ? start_at_ : kNever;
  }
  [[nodiscard]] Request begin_request(Instant now);
  // The last check before that request is written.
  [[nodiscard]] bool may_send(Instant now);
  void on_head(const Response& head, Instant now);
  // Returns the latest time that a server wrote into the events that it applied, or the epoch.
  Timestamp on_body(std::string_view bytes, Instant now);
  Step on_response(const Response& response, Instant now);

  // The request in flight is no longer needed. The caller cancels it, and still calls on_response.
  [[nodiscard]] bool is_abandoned() const { return request_state_ >= RequestState::Abandoned; }
  // True once for each abandoned request.
  [[nodiscard]] bool take_cancellation();

  [[nodiscard]] bool is_running() const { return !std::holds_alternative<Idle>(state_); }
  // The handler has one complete list, and every event up to some revision.
  [[nodiscard]] bool has_synced() const { return is_running() && !std::holds_alternative<Listing>(state_); }
  [[nodiscard]] bool is_healthy() const { return has_listed_ && !error_; }
  [[nodiscard]] const std::optional<ApiError>& get_error() const { return error_; }
  [[nodiscard]] const Watching* get_watch() const { return std::get_if<Watching>(&state_); }
  [[nodiscard]] const ResourceVersionTracker& get_versions() const { return versions_; }
  // When the first page of the latest list was requested. Every page shows the objects as of then.
  [[nodiscard]] Instant get_list_start() const { return list_start_; }
  [[nodiscard]] std::uint64_t get_list_count() const { return list_count_; }

 private:
  struct Idle {};
  struct Listing {
    std::string continue_token;
    bool may_retry_page = true;
    // Of the page in flight.
    std::optional<ListDecoder> page;
    std::optional<Instant> head_at;
    std::size_t item_count = 0;
    std::size_t byte_count = 0;
  };
  // A consistent read of one object, which shows etcd's revision.
  struct Probing {
    std::optional<ListDecoder> decoder;
    std::optional<std::uint64_t> sentinel_version = 0;
  };
  enum class RequestState : std::uint8_t { None, InFlight, Abandoned, Cancelled };

  void enter(std::variant<Idle, Listing, Probing, Watching> state, Instant start_at);
  void relist(RelistReason reason, ApiError error, Instant now);
  // Runs `decode`, which reads the server's bytes, and handles what it throws.
  void handle_errors(Instant now, const auto& decode);
  Step finish_page(Listing& list, Instant now);
  Step finish_watch(const Watching& watch, Instant now);
  void on_list_error(Listing& list, const Response& response, Instant now);
  void on_watch_error(const Response& response, Instant now);

  ListWatch list_watch_;
  ResourceEventHandler& handler_;
  Random& random_;
  std::variant<Idle, Listing, Probing, Watching> state_;
  RequestState request_state_ = RequestState::None;
  Instant start_at_;
  Instant sent_at_;
  ResourceVersionTracker versions_;
  PageSizer page_sizer_;
  Instant list_start_;
  std::uint64_t list_count_ = 0;
  bool has_listed_ = false;
  EnumArray<RelistReason, BackoffManager> relist_backoffs_;
  BackoffManager retry_backoff_;
  std::optional<Instant> failing_since_;
  std::optional<ApiError> error_;
};

}  // namespace podgc

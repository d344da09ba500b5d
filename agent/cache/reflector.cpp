#include "cache/reflector.hpp"

#include "codec/error.hpp"
#include "codec/objects.hpp"
#include "codec/status.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

constexpr Backoff kProbeBackoff{200ms, 10s};
// A load balancer needs time to fail over, so shorter failures are not reported.
constexpr Duration kFailureGracePeriod = 5s;
// A watch that ends sooner without an event has failed.
constexpr Duration kMinWatchDuration = 1s;
// A frozen process or a slow connect could miss a restart of the server, and with it a restore of etcd.
constexpr Duration kMaxRequestGap = 15s;

// An ERROR event of a watch.
struct WatchError : std::exception {
  explicit WatchError(Status event_status) : status(std::move(event_status)) {}
  Status status;
};

bool has_expired(const Status& status) {
  return status.code == 410 || (status.code == 504 && status.message.contains("Too large resource version"));
}

ApiError make_request_error(std::string_view operation, const Response& response, bool is_transient) {
  return {.message = std::format("{}: {}", operation, describe_response(response)),
          .http_code = response.code,
          .is_transient = is_transient || response.has_code(410) || response.has_code(429)};
}

}  // namespace

void Reflector::enter(std::variant<Idle, Listing, Probing, Watching> state, Instant start_at) {
  state_ = std::move(state);
  start_at_ = start_at;
  if (request_state_ == RequestState::InFlight) request_state_ = RequestState::Abandoned;
}

void Reflector::handle_errors(Instant now, const auto& decode) {
  try {
    decode();
  } catch (const RevisionRollbackError& error) {
    relist(RelistReason::Rollback, {.message = error.what()}, now);
  } catch (const WatchError& error) {
    const std::string message =
        std::format("the server ended the watch with {}: {}", error.status.code, error.status.message);
    if (has_expired(error.status))
      return relist(RelistReason::Expired, {.message = message, .is_transient = true}, now);
    on_watch_error(Response::make_failure(TransportError::Network, message), now);
  } catch (const DecodeError& error) {
    relist(RelistReason::Malformed,
           {.message = std::format("{}: {}", has_synced() ? "watch" : "list", error.what())}, now);
  }
}

void Reflector::stop() {
  has_listed_ = false;
  error_.reset();
  enter(Idle{}, {});
}

void Reflector::relist(RelistReason reason, ApiError error, Instant now) {
  error_ = std::move(error);
  enter(Listing{}, now + relist_backoffs_[reason].get_delay_unless_first(kListBackoff, now, random_));
}

// A watch counts as successful by its age and not by its headers, which a proxy may buffer.
Instant Reflector::get_next_deadline() const {
  const Watching* const watch = get_watch();
  return failing_since_ && watch != nullptr && watch->sent_at ? *watch->sent_at + kMinWatchDuration : kNever;
}

void Reflector::advance(Instant now) {
  if (now < get_next_deadline()) return;
  failing_since_.reset();
  error_.reset();
  retry_backoff_ = {};
}

Request Reflector::begin_request(Instant now) {
  request_state_ = RequestState::InFlight;
  sent_at_ = now;
  if (auto* list = std::get_if<Listing>(&state_)) {
    list->page.emplace(list_watch_.kind);
    list->head_at.reset();
    list->item_count = list->byte_count = 0;
    return list_watch_.make_list_request(list->continue_token, page_sizer_.next());
  }
  if (auto* probe = std::get_if<Probing>(&state_)) {
    probe->decoder.emplace(list_watch_.kind);
    return list_watch_.make_probe_request(versions_.get_sentinel().ns, versions_.get_sentinel().name);
  }
  // Just past the first periodic bookmark, as only its end shows that a silent watch was alive. The jitter
  // keeps the replicas from reconnecting together.
  const auto default_timeout =
      std::chrono::round<std::chrono::seconds>(get_random_duration(65s, 80s, random_));
  return list_watch_.make_watch_request(versions_.version(), get_watch()->timeout.value_or(default_timeout));
}

bool Reflector::may_send(Instant now) {
  if (is_abandoned()) return false;
  sent_at_ = now;
  if (auto* watch = std::get_if<Watching>(&state_)) {
    watch->sent_at = now;
    if (now - watch->probe.time > kMaxRequestGap) start_probe(now);
  } else if (const auto* list = std::get_if<Listing>(&state_)) {
    if (!list->continue_token.empty() && now - start_at_ > kMaxRequestGap) start_list(now);
  }
  return !is_abandoned();
}

bool Reflector::take_cancellation() {
  if (request_state_ != RequestState::Abandoned) return false;
  request_state_ = RequestState::Cancelled;
  return true;
}

void Reflector::on_head(const Response& head, Instant now) {
  if (is_abandoned()) return;
  handle_errors(now, [&] {
    if (!head.date) throw DecodeError("the response has no Date header, so the server's time is unknown");
    auto* list = std::get_if<Listing>(&state_);
    if (list == nullptr) return;
    list->head_at = now;
    if (!list->continue_token.empty()) return;
    ++list_count_;
    list_start_ = sent_at_;
    versions_ = {};
    handler_.on_list_begin();
  });
}

Timestamp Reflector::on_body(std::string_view bytes, Instant now) {
  Timestamp latest_write;
  if (is_abandoned()) return latest_write;
  handle_errors(now, [&] {
    if (auto* list = std::get_if<Listing>(&state_)) {
      list->byte_count += bytes.size();
      return list->page.value().feed(bytes, [&](std::string_view object) {
        versions_.on_listed(handler_.on_object(object, std::nullopt));
        ++list->item_count;
      });
    }
    if (auto* probe = std::get_if<Probing>(&state_)) {
      return probe->decoder.value().feed(bytes, [&](std::string_view object) {
        const bool is_sentinel = decode_name(object) == versions_.get_sentinel().name;
        probe->sentinel_version = is_sentinel ? std::optional(decode_version(object)) : std::nullopt;
      });
    }
    auto& watch = std::get<Watching>(state_);
    watch.events.feed(bytes, [&](EventType type, std::string_view object) {
      if (type == EventType::Error) throw WatchError(decode_status(object));
      watch.has_event = true;
      if (type == EventType::Bookmark) return versions_.on_bookmark(decode_version(object));
      const ObjectVersion applied = handler_.on_object(object, type);
      versions_.on_event(applied, type == EventType::Deleted);
      if (versions_.has_reached(applied.version)) latest_write = std::max(latest_write, applied.written);
    });
  });
  return latest_write;
}

Reflector::Step Reflector::on_response(const Response& response, Instant now) {
  Step step = Step::None;
  if (std::exchange(request_state_, RequestState::None) >= RequestState::Abandoned) return step;
  handle_errors(now, [&] {
    auto* list = std::get_if<Listing>(&state_);
    if (response.transport_error == TransportError::Malformed) throw DecodeError("{}", response.error);
    if (!response.ok()) {
      list != nullptr ? on_list_error(*list, response, now) : on_watch_error(response, now);
    } else if (const auto* probe = std::get_if<Probing>(&state_)) {
      probe->decoder.value().finish();
      versions_.on_probe(probe->decoder->revision(), probe->sentinel_version);
      enter(Watching{{sent_at_, probe->decoder->revision()}, WatchDecoder(list_watch_.kind)}, now);
      step = Step::Probe;
    } else {
      step = list != nullptr ? finish_page(*list, now) : finish_watch(std::get<Watching>(state_), now);
    }
  });
  return step;
}

Reflector::Step Reflector::finish_page(Listing& list, Instant now) {
  const ListDecoder& page = list.page.value();
  page.finish();
  page_sizer_.on_page(list.item_count, list.byte_count, now - list.head_at.value());
  list.continue_token = page.continue_token();
  list.may_retry_page = true;
  start_at_ = now;
  if (!list.continue_token.empty()) return Step::None;

  handler_.on_list_end();
  versions_.on_list_end(page.revision());
  has_listed_ = true;
  failing_since_.reset();
  error_.reset();
  start_probe(now);
  return Step::List;
}

Reflector::Step Reflector::finish_watch(const Watching& watch, Instant now) {
  if (!watch.has_event && now - sent_at_ < kMinWatchDuration) {
    on_watch_error(Response::make_failure(TransportError::Network, "it ended immediately"), now);
    return Step::None;
  }
  start_probe(now);
  return Step::Watch;
}

void Reflector::on_list_error(Listing& list, const Response& response, Instant now) {
  const bool is_incomplete = list.head_at || response.has_code(504);
  const ApiError error = make_request_error("list", response, is_incomplete);
  if (response.has_code(410)) return relist(RelistReason::Expired, error, now);

  error_ = error;
  start_at_ = now + std::max(retry_backoff_.get_next_delay(kListBackoff, now, random_), response.retry_after);
  if (is_incomplete || response.transport_error == TransportError::Timeout) page_sizer_.on_incomplete_page();
  // The earlier pages stay valid, unless the outage lasts long enough for a restore of etcd.
  const bool is_brief =
      std::exchange(list.may_retry_page, response.has_code(429)) && start_at_ < now + kFailureGracePeriod;
  if (!response.has_code(429) && !is_brief) state_ = Listing{};
}

void Reflector::on_watch_error(const Response& response, Instant now) {
  const ApiError error = make_request_error("watch", response, false);
  if (has_expired({.code = response.code, .message = decode_status(response.body).message}))
    return relist(RelistReason::Expired, error, now);
  // Load balancers cut idle connections, and servers restart.
  const bool was_established = get_watch() != nullptr && now - sent_at_ >= kMinWatchDuration;
  if (was_established && response.transport_error != TransportError::None) return start_probe(now);

  if (!failing_since_) failing_since_ = sent_at_;
  if (error_ || now - *failing_since_ >= kFailureGracePeriod) error_ = error;
  enter(Probing{},
        now + std::max(retry_backoff_.get_next_delay(kProbeBackoff, now, random_), response.retry_after));
}

}  // namespace podgc

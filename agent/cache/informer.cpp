#include "cache/informer.hpp"

#include "kube/api.hpp"

namespace podgc {
namespace {

// The server sends a bookmark shortly before a watch of this length ends.
constexpr std::chrono::seconds kShortWatchTimeout = 3s;
constexpr Duration kFreshnessTimeout = 15s;

}  // namespace

Informer::Informer(Options options, ResourceEventHandler& handler, const ServerClock& clock, Health& health,
                   Random& random)
    : options_(std::move(options)),
      reflector_(options_.list_watch, handler, random),
      clock_(clock),
      health_(health),
      random_(random) {
  health_.set_healthy(options_.condition);
}

void Informer::set_running(bool is_running) {
  if (is_running == reflector_.is_running()) return;
  is_lagging_ = false;
  is_running ? reflector_.start_list({}) : reflector_.stop();
}

void Informer::advance(Instant now) {
  reflector_.advance(now);
  if (now >= get_lag_deadline()) is_lagging_ = true;
  if (now >= get_relist_time()) reflector_.start_list(now);

  if (reflector_.get_error()) {
    health_.set_degraded(options_.condition, describe_error());
  } else if (is_lagging_) {
    health_.set_degraded(options_.condition, "the watch lags, so the cache cannot be confirmed current");
  } else {
    health_.set_healthy(options_.condition);
  }
}

std::optional<IoAction> Informer::poll(PollContext& context) {
  const Instant now = context.now();
  if (is_freshness_required()) request_freshness(now - kMaxStaleness + 1ns, now);
  if (reflector_.take_cancellation()) return CancelRequest{this};
  if (options_.lists_only && reflector_.has_synced()) return std::nullopt;
  if (context.check_deadline(reflector_.get_next_start()))
    return PendingRequest{{.component = this, .is_streamed = true}, reflector_.begin_request(now)};
  context.schedule_wakeup(std::min({reflector_.get_next_deadline(), get_lag_deadline(), get_relist_time()}));
  return std::nullopt;
}

void Informer::on_body(const RequestId& /*id*/, std::string_view bytes, Instant now) {
  const Timestamp latest_write = reflector_.on_body(bytes, now);
  // Events arrive in order, so the cache has everything that was written before this one.
  if (const auto time = clock_.to_local_time(latest_write, now); time && latest_write != Timestamp{})
    tracker_.mark_fresh_at(*time);
  update_freshness(now);
}

void Informer::on_response(const RequestId& /*id*/, const Response& response, Instant now) {
  const Reflector::Watching* const watch = reflector_.get_watch();
  const bool is_short_watch_on_time = watch != nullptr && watch->timeout && watch->sent_at &&
                                      now < *watch->sent_at + kShortWatchTimeout + kMaxStaleness;
  const bool has_reached_probe =
      watch != nullptr && reflector_.get_versions().has_reached(watch->probe.revision);

  const Reflector::Step step = reflector_.on_response(response, now);
  if (step == Reflector::Step::List) {
    on_list_end(now);
  } else if (step == Reflector::Step::Probe) {
    update_freshness(now);
    if (is_freshness_pending() || is_lagging_) reflector_.set_watch_timeout(kShortWatchTimeout);
  } else if (step == Reflector::Step::Watch && is_short_watch_on_time) {
    if (!is_freshness_pending()) {
      is_lagging_ = false;
    } else if (!has_reached_probe) {
      lacks_bookmarks_ = true;
      if (now >= next_relist_) reflector_.start_list(now);
    }
  }
}

void Informer::on_list_end(Instant now) {
  reset_freshness();
  tracker_.mark_fresh_at(reflector_.get_list_start());
  // Lists for freshness take at most a fifth of the time.
  next_relist_ = now + std::max(4 * (now - reflector_.get_list_start()),
                                relist_backoff_.get_next_delay(kListBackoff, now, random_));
}

void Informer::update_freshness(Instant now) {
  if (!reflector_.has_synced()) return;
  tracker_.update(reflector_.get_versions());
  const Reflector::Watching* const watch = reflector_.get_watch();
  if (watch == nullptr) return;
  if (reflector_.get_versions().has_reached(watch->probe.revision)) tracker_.mark_fresh_at(watch->probe.time);
  // Only an event shows that the watch itself has caught up.
  if (watch->has_event && get_fresh_time() >= watch->probe.time && now < get_fresh_time() + kMaxStaleness)
    is_lagging_ = false;
}

void Informer::request_freshness(Instant time, Instant now) {
  if (!reflector_.has_synced() || get_fresh_time() >= time) return;
  if (!is_freshness_pending()) pending_since_ = now;
  requested_time_ = std::max(requested_time_, time);
  const Reflector::Watching* const watch = reflector_.get_watch();
  // The next bookmark of a long watch may be a minute away, and a short watch has only one.
  if (watch != nullptr && (!watch->timeout || (watch->has_event && get_fresh_time() >= watch->probe.time)))
    reflector_.start_probe(now);
  advance(now);
}

void Informer::reset_freshness() {
  tracker_ = {};
  requested_time_ = {};
}

void Informer::expect_own_write(const SendPoint& sent, std::uint64_t version, Instant now) {
  if (!reflector_.has_synced() || version <= sent.revision) return;
  tracker_.add_pending_revision(version, sent.time);
  update_freshness(now);
  // The last list has led to a deletion.
  relist_backoff_ = {};
}

Instant Informer::get_lag_deadline() const {
  if (is_lagging_ || !is_freshness_pending()) return kNever;
  const Reflector::Watching* const watch = reflector_.get_watch();
  return std::min(
      pending_since_ + kFreshnessTimeout,
      watch != nullptr && watch->sent_at ? *watch->sent_at + kShortWatchTimeout + kMaxStaleness : kNever);
}

Instant Informer::get_relist_time() const {
  return is_lagging_ && is_freshness_pending() && !reflector_.get_error() ? next_relist_ : kNever;
}

std::string Informer::describe_error() const {
  return reflector_.get_error() ? podgc::describe_error(*reflector_.get_error(), options_.manifest) : "";
}

void Informer::collect_metrics(MetricList& metrics) const {
  metrics.add_counter("podgc_relists_total", "Lists begun after the first.")
      .add({{"resource", get_resource()}}, std::max<std::uint64_t>(reflector_.get_list_count(), 1) - 1);
}

}  // namespace podgc

#pragma once

#include "base/health.hpp"
#include "cache/component.hpp"
#include "cache/freshness_tracker.hpp"
#include "cache/reflector.hpp"
#include "cache/server_clock.hpp"

namespace podgc {

// Runs a reflector, reports its health, and confirms on demand that its cache is current.
//
// A busy resource is confirmed by the write times in its events. A quiet one needs a probe and a short watch,
// whose bookmark reaches the probe's revision. Without bookmarks, or if the watch lags, it needs a list.
class Informer final : public Component, public FreshnessSource {
 public:
  struct Options {
    ListWatch list_watch;
    HealthCondition condition;
    std::string_view manifest;  // the one that grants the permission to list and watch
    bool lists_only = false;
  };

  Informer(Options options, ResourceEventHandler& handler, const ServerClock& clock, Health& health,
           Random& random);

  void set_running(bool is_running);

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  [[nodiscard]] bool may_send(const RequestId& /*id*/, Instant now) override {
    return reflector_.may_send(now);
  }
  void on_head(const RequestId& /*id*/, const Response& head, Instant now) override {
    reflector_.on_head(head, now);
  }
  void on_body(const RequestId& id, std::string_view bytes, Instant now) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;
  void collect_metrics(MetricList& metrics) const override;

  [[nodiscard]] Instant get_fresh_time() const override {
    return reflector_.has_synced() ? tracker_.get_fresh_time() : Instant{};
  }
  // Makes a one-time request for get_fresh_time() >= `time`.
  void request_freshness(Instant time, Instant now);
  // Call when a faster server clock has appeared, by which earlier write times were read as too recent.
  void reset_freshness();
  [[nodiscard]] SendPoint get_send_point(Instant now) const {
    return {now, reflector_.get_versions().version()};
  }
  // A write that was sent at `sent` created `version`, so the cache was current then once it has that event.
  void expect_own_write(const SendPoint& sent, std::uint64_t version, Instant now);

  [[nodiscard]] const Reflector& get_reflector() const { return reflector_; }
  // The reflector's error, with remediation advice. Empty if there is none.
  [[nodiscard]] std::string describe_error() const;
  [[nodiscard]] std::string_view get_resource() const { return options_.list_watch.resource; }
  // The watch has failed to confirm the cache in time, and has not confirmed it since.
  [[nodiscard]] bool is_lagging() const { return is_lagging_; }
  // A short watch has ended without a bookmark, as a quiet one does on etcd 3.4 or Kubernetes 1.30.
  [[nodiscard]] bool lacks_bookmarks() const { return lacks_bookmarks_; }

 private:
  [[nodiscard]] bool is_freshness_pending() const {
    return reflector_.has_synced() && tracker_.get_fresh_time() < requested_time_;
  }
  [[nodiscard]] Instant get_lag_deadline() const;
  [[nodiscard]] Instant get_relist_time() const;
  void update_freshness(Instant now);
  void on_list_end(Instant now);

  Options options_;
  Reflector reflector_;
  const ServerClock& clock_;
  Health& health_;
  Random& random_;
  FreshnessTracker tracker_;
  Instant requested_time_;
  Instant pending_since_;
  bool is_lagging_ = false;
  bool lacks_bookmarks_ = false;
  Instant next_relist_;
  BackoffManager relist_backoff_;
};

}  // namespace podgc

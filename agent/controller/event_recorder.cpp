#include "controller/event_recorder.hpp"

#include <format>

#include "base/json.hpp"
#include "codec/status.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

constexpr Duration kMinEventInterval = 5min;
// Lets the first Event aggregate a burst of deletions.
constexpr Duration kAggregationDelay = 10s;
constexpr Duration kMinEventRequestGap = 50ms;
constexpr std::size_t kMaxNames = 5;
constexpr std::size_t kMaxLimits = 8;

Request make_event_request(const std::string& ns, const std::string& message, Timestamp now) {
  JsonWriter json;
  // A new leader's Event in the same interval has the same name, so the server rejects it.
  json.object("metadata", [&] {
    json.text("name", std::format("podgc.{:x}", now.time_since_epoch() / kMinEventInterval));
  });
  json.object("involvedObject", [&] {
    json.text("apiVersion", "v1").text("kind", "Namespace").text("name", ns).text("namespace", ns);
  });
  json.object("source", [&] { json.text("component", "podgc"); });
  json.text("type", "Normal").text("reason", "PodsDeleted").text("message", message);
  json.time("firstTimestamp", now).time("lastTimestamp", now).number("count", 1);
  return {.method = Method::Post,
          .target = std::format("/api/v1/namespaces/{}/events", escape_url_component(ns)),
          .body = json.finish()};
}

}  // namespace

void EventRecorder::PendingEvent::add(const PendingEvent& later) {
  pod_count += later.pod_count;
  for (const auto& [limit, count] : later.by_limit)
    by_limit[by_limit.size() < kMaxLimits || by_limit.contains(limit) ? limit : "other rules"] += count;
  latest_names.insert(latest_names.end(), later.latest_names.begin(), later.latest_names.end());
  while (latest_names.size() > kMaxNames) latest_names.pop_front();
}

std::string EventRecorder::PendingEvent::format_message() const {
  std::vector<std::string> parts;
  for (const auto& [limit, count] : by_limit) parts.push_back(std::format("{} by {}", count, limit));
  return truncate_bytes(std::format("podgc deleted {}: {}. The latest: {}", format_count(pod_count, "pod"),
                                    join(parts, ", "), join(latest_names, ", ")),
                        1000);
}

void EventRecorder::set_enabled(bool is_enabled) {
  is_enabled_ = is_enabled;
  if (is_enabled) return;
  pending_.clear();
  schedule_.clear();
  health_.set_healthy(condition::kEvents);
}

void EventRecorder::on_attempt_ended(const AttemptResult& result) {
  if (!is_enabled_ || !result.status) return;
  const auto& [pod, decision] = result.target;
  const bool is_by_rule = decision.trigger == Trigger::Ttl || decision.trigger == Trigger::Max;
  const std::string limit = is_by_rule ? std::format("{} ({})", to_string(decision.trigger), decision.rule)
                                       : std::string(to_string(decision.trigger));
  const auto [entry, is_new] = pending_.try_emplace(pod.ns);
  entry->second.add({1, {{limit, 1}}, {pod.name}});
  if (is_new) schedule_.emplace(now_.local + kAggregationDelay, pod.ns);
}

std::optional<IoAction> EventRecorder::poll(PollContext& context) {
  while (!in_flight_ && !schedule_.empty() &&
         context.check_deadline(std::max(schedule_.begin()->first, not_before_))) {
    const std::string ns = schedule_.extract(schedule_.begin()).value().second;
    if (pending_[ns].pod_count == 0) {
      pending_.erase(ns);
      continue;
    }
    schedule_.emplace(context.now() + kMinEventInterval, ns);
    in_flight_.emplace(ns, std::exchange(pending_[ns], PendingEvent()));
    return PendingRequest{{this},
                          make_event_request(ns, in_flight_->second.format_message(), now_.get_timestamp())};
  }
  return std::nullopt;
}

void EventRecorder::on_response(const RequestId& /*id*/, const Response& response, Instant now) {
  auto [ns, event] = std::exchange(in_flight_, std::nullopt).value();
  not_before_ = now + std::max(kMinEventRequestGap, response.retry_after);
  if (response.ok() || !is_enabled_) return health_.set_healthy(condition::kEvents);
  // Any other 403 concerns one namespace, which is terminating or has a quota.
  if (response.has_code(403) && decode_status(response.body).message.contains("cannot create"))
    health_.set_degraded(condition::kEvents, describe_error(make_api_error(response), "rbac-events.yaml"));
  const auto entry = pending_.find(ns);
  if (entry == pending_.end() || response.has_code(403) || response.has_code(404)) return;
  event.add(entry->second);
  entry->second = std::move(event);
}

}  // namespace podgc

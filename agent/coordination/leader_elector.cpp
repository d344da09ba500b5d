#include "coordination/leader_elector.hpp"

#include <algorithm>

#include "kube/api.hpp"

namespace podgc {
namespace {

// A leader that is not healthy for this long yields the Lease.
constexpr Duration kUnhealthyTimeout = 30s;
// Long enough for a standby to observe the released Lease and acquire it.
constexpr Duration kYieldPeriod = 8s;
// The retry period during shutdown, which has no time for kRetryPeriod.
constexpr Duration kReleaseRetryPeriod = 250ms;

Request make_lease_request(std::string_view system_namespace, Method method, std::string body = {}) {
  std::string path = std::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases",
                                 escape_url_component(system_namespace));
  if (method != Method::Post) path += std::format("/{}", kLeaseName);
  // The timeout is short, so that a lost request can be retried before the renew deadline.
  return {Verb::Lease, method, std::move(path), std::move(body), kJsonType, kJsonType, 4s};
}

}  // namespace

Request get_lease(std::string_view system_namespace) {
  return make_lease_request(system_namespace, Method::Get);
}

bool has_had_holder(Json lease) {
  return lease["spec"]["holderIdentity"].is_present() || lease["spec"]["renewTime"].is_present();
}

std::optional<IoAction> LeaderElector::poll(PollContext& context) {
  if (is_leader_) context.schedule_wakeup(std::min(renew_deadline_, get_yield_time()));
  // An agent that cannot sync must not keep the Lease from one that can.
  if (status_.phase == ControllerPhase::Syncing || step_ != Step::Idle ||
      !context.check_deadline(next_request_at_))
    return std::nullopt;
  sent_at_ = context.now();
  step_ = should_write_ ? Step::Writing : Step::Reading;
  return PendingRequest{{this}, should_write_ ? make_write_request() : get_lease(system_namespace_)};
}

Request LeaderElector::make_write_request() const {
  LeaderStatus status = candidate_.get_leader_status();
  status.holder = identity_;
  const rapidjson::Document document = parse_json(lease_.json);
  const Json metadata = Json(document)["metadata"];
  const Json spec = Json(document)["spec"];
  const bool exists = !lease_.json.empty();
  const std::string time = format_rfc3339_micro(now_.server);

  JsonWriter json;
  json.text("apiVersion", "coordination.k8s.io/v1").text("kind", "Lease").object("metadata", [&] {
    write_metadata(json, kLeaseName, metadata, {kStatusAnnotation, should_release() ? "" : status.json()});
  });
  json.object("spec", [&] {
    json.text("holderIdentity", should_release() ? "" : identity_)
        .number("leaseDurationSeconds", kLeaseDuration.count())
        .optional_text("acquireTime", is_lease_holder() ? spec["acquireTime"].text() : time)
        .text("renewTime", time)
        .number("leaseTransitions",
                std::clamp<std::int64_t>(spec["leaseTransitions"].integer().value_or(0), 0, INT32_MAX - 1) +
                    (exists && !is_lease_holder() ? 1 : 0));
  });
  return make_lease_request(system_namespace_, exists ? Method::Put : Method::Post, json.finish());
}

void LeaderElector::on_response(const RequestId& /*id*/, const Response& response, Instant now) {
  const bool was_write = std::exchange(step_, Step::Idle) == Step::Writing;
  const ApiResult result = classify_response(response, "leases", kLeaseName);
  should_write_ = false;
  next_request_at_ = sent_at_ + (is_releasing_ ? kReleaseRetryPeriod : kRetryPeriod);

  const rapidjson::Document document = parse_json(response.body);
  const Json object = document;
  if (response.ok() && object["kind"].text() == "Lease") {
    const Json spec = object["spec"];
    const std::int64_t seconds = spec["leaseDurationSeconds"].integer().value_or(kLeaseDuration.count());
    // The version changes with every renewal, even one that repeats its renewTime.
    observe_lease({.json = response.body,
                   .holder = std::string(spec["holderIdentity"].text()),
                   .version = std::string(object["metadata"]["resourceVersion"].text()),
                   .duration = std::chrono::seconds(std::clamp<std::int64_t>(seconds, 1, INT32_MAX)),
                   .has_had_holder = has_had_holder(object)},
                  now);
  } else if (!was_write && has_error(result, ApiError::Kind::NotFound)) {
    observe_lease({}, now);
  } else {
    if (was_write && response.has_code(409)) {
      next_request_at_ = now;
    } else {
      health_.set_degraded(condition::kLease,
                           result ? "the response is not a Lease" : result.error().message);
    }
    return;
  }

  if (was_write) {
    on_written(now);
  } else if (now >= get_acquire_time()) {
    should_write_ = true;
    next_request_at_ = now;
  } else {
    health_.set_healthy(condition::kLease);
    next_request_at_ = std::min(next_request_at_, get_acquire_time());
  }
}

void LeaderElector::observe_lease(Lease lease, Instant now) {
  const bool was_held_by_other = !lease_.holder.empty() && !is_lease_holder();
  const Lease before = std::exchange(lease_, std::move(lease));
  if (lease_.json.empty()) {
    // Deleting the Lease does not stop its holder, which stops within kLeaseDuration of its last renewal.
    if (was_held_by_other) holder_expiry_ = now + kLeaseDuration;
  } else if (lease_.holder.empty()) {
    holder_expiry_ = {};
  } else if (!is_lease_holder() && lease_.version != before.version) {
    holder_expiry_ = now + lease_.duration;
    if (lease_.holder != before.holder) log_.info("standing by: {} leads", lease_.holder);
    if (lease_.duration > std::max<Duration>(before.duration, kLeaseDuration))
      log_.warning("{} holds the Lease for {}; delete the Lease if that is a mistake", lease_.holder,
                   format_duration(lease_.duration));
  }
  has_held_lease_ = has_held_lease_ || is_lease_holder();
  if (!has_held_lease_ && lease_.has_had_holder) had_earlier_leader_ = true;
  if (!before.holder.empty()) vacant_since_ = now;
  if (!is_lease_holder()) is_yielding_ = false;
  if (!is_lease_holder()) step_down("the Lease names another holder, or none");
}

void LeaderElector::on_written(Instant now) {
  health_.set_healthy(condition::kLease);
  if (!is_lease_holder()) return;
  // Measured from sent_at_, as another candidate's expiry timer may have started at any time since.
  renew_deadline_ = sent_at_ + kRenewDeadline;
  should_write_ = true;
  if (should_release()) {
    next_request_at_ = now;
  } else if (!is_leader_ && now < renew_deadline_) {
    is_leader_ = true;
    leader_since_ = now;
    log_.info("leading as {}", identity_);
  }
}

Instant LeaderElector::get_yield_time() const {
  return own_health_ == CandidateHealth::Healthy
             ? kNever
             : std::max(last_healthy_at_, leader_since_) + kUnhealthyTimeout;
}

Instant LeaderElector::get_acquire_time() const {
  if (is_lease_holder() || own_health_ == CandidateHealth::Healthy) return holder_expiry_;
  return own_health_ == CandidateHealth::Degraded ? std::max(holder_expiry_, vacant_since_) + kYieldPeriod
                                                  : kNever;
}

void LeaderElector::advance(Instant now) {
  if (status_.phase >= ControllerPhase::Releasing && !std::exchange(is_releasing_, true)) {
    is_leader_ = false;
    next_request_at_ = {};
  }
  if (std::exchange(own_health_, candidate_.get_health()) == CandidateHealth::Healthy) last_healthy_at_ = now;
  if (now >= renew_deadline_) step_down("the Lease was not renewed within 10s");
  if (!is_leader_ || now < get_yield_time()) return;
  step_down("the agent has been degraded for 30s, and yields the Lease");
  is_yielding_ = true;
  next_request_at_ = now;
}

void LeaderElector::step_down(std::string_view reason) {
  renew_deadline_ = {};
  if (std::exchange(is_leader_, false)) log_.warning("stopped leading: {}", reason);
}

}  // namespace podgc

#include "coordination/shared_state_syncer.hpp"

namespace podgc {
namespace {

// A pause is acknowledged within this period and one renewal of the Lease.
constexpr Duration kLeaderPollPeriod = 4s;
constexpr Duration kStandbyPollPeriod = 30s;
constexpr Duration kWriteRetryDelay = 1s;

}  // namespace

std::optional<IoAction> SharedStateSyncer::poll(PollContext& context) {
  if (!status_.is_leader) pending_update_.reset();
  if (schedule_.is_in_flight()) return std::nullopt;
  is_write_in_flight_ = pending_update_ && context.check_deadline(next_write_);
  const Duration idle_period = status_.is_leader ? kLeaderPollPeriod : kStandbyPollPeriod;
  if (!is_write_in_flight_ &&
      !context.check_deadline(schedule_.get_next_start(is_freshness_required(), idle_period)))
    return std::nullopt;

  schedule_.on_sent(context.now());
  if (!is_write_in_flight_) return PendingRequest{{this}, get_state(system_namespace_)};
  return PendingRequest{
      {this},
      put_state(system_namespace_, {*std::exchange(pending_update_, std::nullopt), stored_.metadata})};
}

void SharedStateSyncer::on_response(const RequestId& /*id*/, const Response& response, Instant now) {
  const bool was_write = std::exchange(is_write_in_flight_, false);
  const bool was_usable = is_usable();
  if (auto stored = read_state(system_namespace_, response)) {
    schedule_.on_success(now);
    if (was_write && response.ok()) write_error_.reset();
    apply_state(std::move(*stored));
  } else {
    const bool is_permanent = response.ok() || response.has_code(403);
    if (was_write && is_permanent) write_error_ = stored.error();
    // A failed write counts as a failed read too, as only a read can show its effect.
    stored.error().is_transient = was_write || !is_permanent;
    schedule_.on_error(std::move(stored.error()), now, random_);
  }
  if (was_write && !response.ok()) next_write_ = now + kWriteRetryDelay;
  if (is_usable() != was_usable) ++generation_;
  update_health();
}

void SharedStateSyncer::apply_state(StoredState stored) {
  const bool has_changed = stored.state != stored_.state;
  stored_ = std::move(stored);
  if (!has_changed) return;
  ++generation_;
  pending_update_.reset();
  rejection_.reset();
  write_error_.reset();
  if (!is_read_only_) return;
  if (stored_.state.accepted.empty() && !last_good_state_.accepted.empty())
    reject_state(std::format("ConfigMap {}/{} was emptied or deleted", system_namespace_, kStateName));
  save_last_good_state();
}

void SharedStateSyncer::clear_write_error() {
  if (std::exchange(write_error_, std::nullopt)) update_health();
}

void SharedStateSyncer::reject_state(std::string message) {
  rejection_ = {.message = std::move(message)};
  ++generation_;
  update_health();
}

void SharedStateSyncer::save_last_good_state() {
  if (stored_.state.accepted.empty() || stored_.state == last_good_state_) return;
  last_good_state_ = stored_.state;
  if (on_last_good_state) on_last_good_state(last_good_state_);
}

void SharedStateSyncer::update_health() {
  for (const auto* error :
       {&std::as_const(rejection_), &schedule_.get_error(), &std::as_const(write_error_)}) {
    if (*error) return health_.set_degraded(condition::kState, (*error)->message);
  }
  health_.set_healthy(condition::kState);
}

}  // namespace podgc

#include "coordination/policy_rollout.hpp"

#include "config/stored_policy.hpp"

namespace podgc {

PolicyRollout::PolicyRollout(const Planner& planner, PolicyEvaluator& evaluator, SharedStateSyncer& syncer,
                             const ControllerStatus& status, Options options)
    : planner_(planner),
      evaluator_(evaluator),
      syncer_(syncer),
      status_(status),
      options_(options),
      serialized_policy_(serialize_policy(planner.policy())) {}

const SharedState::Candidate* PolicyRollout::get_candidate() const {
  const SharedState* const state = syncer_.get_current_state();
  return state != nullptr && state->candidate && is_candidate_ ? &*state->candidate : nullptr;
}

void PolicyRollout::on_policy_changed(bool is_reload) {
  serialized_policy_ = serialize_policy(planner_.policy());
  is_reload_ = is_reload_ || is_reload;
  is_accepted_ = is_candidate_ = false;
  state_generation_ = 0;
  impact_.reset();
  advance(planner_.now().local);
}

void PolicyRollout::advance(Instant /*now*/) {
  const SharedState* const state = syncer_.get_current_state();
  if (state == nullptr ||
      std::exchange(state_generation_, syncer_.get_generation()) == syncer_.get_generation())
    return;
  try {
    read_policies(*state);
    syncer_.save_last_good_state();
  } catch (const Error& error) {
    syncer_.reject_state(error.what());
  }
}

void PolicyRollout::read_policies(const SharedState& state) {
  const auto parse = [&](const std::string& bytes) {
    return bytes == serialized_policy_ ? planner_.policy() : deserialize_policy(bytes);
  };
  std::optional<Policy> accepted =
      state.accepted.empty() ? std::nullopt : std::optional(parse(state.accepted));
  if (accepted != accepted_policy_) cancel_measurement();
  accepted_policy_ = std::move(accepted);
  is_accepted_ = accepted_policy_ == planner_.policy();
  const auto candidate = state.candidate.transform([&](const auto& stored) { return parse(stored.policy); });
  is_candidate_ = candidate == planner_.policy();
  if (const auto& latest = candidate ? candidate : accepted_policy_)
    stored_threshold_ = latest->detected_threshold;
}

std::optional<IoAction> PolicyRollout::poll(PollContext& context) {
  const SharedState* const state = syncer_.get_current_state();
  const bool is_leading = status_.is_leader && status_.phase == ControllerPhase::Working;
  if (!is_leading || is_accepted_ || is_candidate_) is_reload_ = false;
  if (!is_leading || state == nullptr) {
    cancel_measurement();
    return std::nullopt;
  }

  // After an earlier leader, an empty state is a lost one.
  const bool is_first_policy = !accepted_policy_ && !status_.had_earlier_leader && !state->candidate;
  if (is_first_policy || is_accepted_ || is_candidate_ || options_.delay == 0s) {
    cancel_measurement();
  } else if (!impact_) {
    impact_ = measure_impact();
  }
  if (is_candidate_) std::ignore = context.check_deadline(planner_.now().to_instant(state->candidate->until));
  if (syncer_.is_writing()) return std::nullopt;
  if (auto desired = get_desired_state(*state, is_first_policy)) {
    syncer_.request_update(std::move(*desired));
  } else if (is_accepted_) {
    syncer_.clear_write_error();
  }
  return std::nullopt;
}

void PolicyRollout::cancel_measurement() {
  impact_.reset();
  evaluator_.cancel_measurement();
}

std::optional<PolicyImpact> PolicyRollout::measure_impact() {
  if (!accepted_policy_) {
    if (!status_.is_cache_ready || !planner_.is_evaluated()) return std::nullopt;
    return PolicyImpact{.newly_due = planner_.plan().size()};
  }
  return evaluator_.measure_impact(*accepted_policy_);
}

bool PolicyRollout::exceeds_impact_limit(const PolicyImpact& impact) const {
  return !accepted_policy_ || impact.unprotected > 0 ||
         impact.newly_due > std::max(options_.max_newly_due_pods, planner_.get_terminated_count() / 10);
}

std::optional<SharedState> PolicyRollout::get_desired_state(const SharedState& state,
                                                            bool is_first_policy) const {
  const SharedState& last_good = syncer_.get_last_good_state();
  if (!accepted_policy_ && !last_good.accepted.empty())
    return SharedState{last_good.accepted, last_good.candidate, state.pause ? state.pause : last_good.pause};

  const ServerTime now = planner_.now().server;
  const bool should_accept = is_accepted_ ? state.candidate.has_value()
                                          : is_first_policy || options_.delay == 0s ||
                                                (is_candidate_ && now >= state.candidate->until) ||
                                                (impact_ && !exceeds_impact_limit(*impact_));
  if (should_accept) return SharedState{.accepted = serialized_policy_, .pause = state.pause};
  if (!impact_) return std::nullopt;

  Timestamp until = add_to_timestamp(std::chrono::ceil<Timestamp::duration>(now), options_.delay);
  // A failover does not extend the delay, but a reload restarts it.
  if (state.candidate && !is_reload_ && now < state.candidate->until)
    until = std::min(until, state.candidate->until);
  return SharedState{state.accepted,
                     {{serialized_policy_, static_cast<std::int64_t>(impact_->newly_due), until,
                       static_cast<std::int64_t>(impact_->unprotected), accepted_policy_.has_value()}},
                     state.pause};
}

}  // namespace podgc

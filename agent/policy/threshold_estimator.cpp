#include "policy/threshold_estimator.hpp"

#include "model/owner.hpp"

namespace podgc {
namespace {

// The lowest threshold that a distribution documents.
constexpr std::int64_t kMinEstimate = 100;
// A round has ended when none of its pods has been deleted for this long.
constexpr Duration kRoundGap = 3s;
// Half of the collector's period.
constexpr Duration kMinRoundInterval = 10s;
// The collector deletes 20 pods a second by default, in any order within a round.
constexpr Duration kMaxRoundDuration = 1min;
constexpr std::size_t kMaxDeletions = 20'000;

}  // namespace

// Pods terminate between the collector's count and its first DELETE.
bool ThresholdEstimator::Estimate::matches(std::int64_t count) const {
  return std::abs(count - value) <= std::max<std::int64_t>(value / 100, 2);
}

void ThresholdEstimator::on_deletion(const PodEntry& pod) {
  const auto terminated_count = static_cast<std::int64_t>(planner_.get_terminated_count());
  if ((deletions_.empty() && terminated_count <= kMinEstimate) || deletions_.size() == kMaxDeletions) return;
  // A CronJob's history limit, like another podgc, also deletes the oldest pods down to a constant count.
  const bool has_other_explanation =
      planner_.is_about_due(pod) || parse_owner_key(pod.attributes->owner.text()).kind == "Job";
  deletions_.push_back(
      {get_time(), get_sort_key(*pod.attributes), pod.ns, terminated_count, has_other_explanation});
  next_search_ = std::min(next_search_, get_time() + kRoundGap);
}

void ThresholdEstimator::advance(bool is_observing) {
  if (!is_observing) deletions_.clear();
  if (get_time() >= next_search_ && !deletions_.empty()) {
    find_round();
    next_search_ = get_time() + kRoundGap;
  }
  if (deletions_.empty()) next_search_ = kNever;
  drop_if_exceeded(hypothesis_, is_observing);
  drop_if_exceeded(estimate_, is_observing);
}

// Other clients delete pods at the same time, so only deletions that skipped no pod are part of a round.
void ThresholdEstimator::find_round() {
  SortKey first_remaining{true, Timestamp::max()};
  for (const PodEntry& pod : planner_.index().pods()) {
    if (pod.attributes->terminated && pod.attributes->deletion == DeletionState::None)
      first_remaining = std::min(first_remaining, get_sort_key(*pod.attributes));
  }
  const auto round =
      deletions_ |
      std::views::filter([&](const auto& deletion) { return deletion.sort_key <= first_remaining; }) |
      std::ranges::to<std::vector>();
  const Instant now = get_time();
  const bool has_ended =
      now >= deletions_.back().time + kRoundGap || (!round.empty() && now >= round.back().time + kRoundGap &&
                                                    now >= round.front().time + kMinRoundInterval);
  if (has_ended && !round.empty()) add_round(round);
  std::erase_if(deletions_,
                [&](const auto& deletion) { return has_ended || now > deletion.time + kMaxRoundDuration; });
}

void ThresholdEstimator::add_round(std::span<const ObservedDeletion> round) {
  const std::int64_t remaining = round.front().terminated_count - std::ssize(round);
  if (estimate_ && estimate_->matches(remaining)) {
    estimate_->drop_at = kNever;
    return;
  }
  if (remaining < kMinEstimate) return;
  if (!hypothesis_ || !hypothesis_->matches(remaining) || hypothesis_->namespaces.size() > kMaxDeletions)
    hypothesis_ = Hypothesis{{remaining}, round.front().time};

  Hypothesis& hypothesis = *hypothesis_;
  hypothesis.drop_at = kNever;
  for (const ObservedDeletion& deletion : round) {
    hypothesis.namespaces.insert(deletion.ns);
    hypothesis.has_other_explanation = hypothesis.has_other_explanation && deletion.has_other_explanation;
  }
  if (round.front().time < hypothesis.first_round_start + kMinRoundInterval ||
      hypothesis.has_other_explanation || !is_beyond_one_tenant(hypothesis.namespaces))
    return;
  estimate_ = Estimate{std::min(hypothesis.value, remaining)};
  hypothesis_.reset();
}

// A tenant can imitate any round in its own namespaces.
bool ThresholdEstimator::is_beyond_one_tenant(
    const boost::unordered_flat_set<InternedString>& namespaces) const {
  const auto pod_count = std::ranges::count_if(planner_.index().pods(), [&](const PodEntry& pod) {
    return pod.attributes->terminated && namespaces.contains(pod.ns);
  });
  return namespaces.size() > 1 && std::cmp_greater(2 * pod_count, planner_.get_terminated_count());
}

template <class T>
void ThresholdEstimator::drop_if_exceeded(std::optional<T>& estimate, bool is_observing) const {
  if (!estimate) return;
  const auto count = static_cast<std::int64_t>(planner_.get_terminated_count());
  const bool is_exceeded = is_observing && count > estimate->value && !estimate->matches(count);
  estimate->drop_at = is_exceeded ? std::min(estimate->drop_at, get_time() + kMaxExceededTime) : kNever;
  if (get_time() >= estimate->drop_at) estimate.reset();
}

Instant ThresholdEstimator::get_next_deadline() const {
  return std::min(
      {next_search_, estimate_ ? estimate_->drop_at : kNever, hypothesis_ ? hypothesis_->drop_at : kNever});
}

BuiltInThreshold ThresholdEstimator::get_threshold() const {
  return estimate_ ? BuiltInThreshold{estimate_->value, BuiltInThreshold::Source::Observed}
                   : BuiltInThreshold{};
}

void ThresholdEstimator::set_threshold(BuiltInThreshold threshold) {
  if (threshold == get_threshold()) return;
  estimate_ = threshold.source == BuiltInThreshold::Source::Observed
                  ? std::optional(Estimate{threshold.value})
                  : std::nullopt;
}

}  // namespace podgc

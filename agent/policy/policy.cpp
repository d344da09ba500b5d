#include "policy/policy.hpp"

namespace podgc {

std::optional<Policy::Expiry> Policy::get_expiry(const PodAttributes& attributes, RuleId id) const {
  const std::optional<Duration> ttl = id == kNoRule ? std::nullopt : rules[id].ttl;
  if (attributes.ttl_override_expiry == Timestamp{})
    return ttl ? std::optional(Expiry{attributes.finished + *ttl}) : std::nullopt;
  if (ttl && !honor_keep && attributes.finished + *ttl < attributes.ttl_override_expiry)
    return Expiry{attributes.finished + *ttl};
  // maxKeep limits only the time that podgc/ttl adds, and never shortens a rule's ttl.
  const ServerTime latest =
      max_keep ? attributes.finished + std::max(*max_keep, ttl.value_or(0s)) : ServerTime::max();
  return Expiry{std::min<ServerTime>(attributes.ttl_override_expiry, latest), true};
}

BuiltInThreshold Policy::get_built_in_threshold() const {
  if (!configured_built_in_threshold) return detected_threshold;
  return {std::max<std::int64_t>(*configured_built_in_threshold, 0), BuiltInThreshold::Source::Config};
}

std::int64_t Policy::get_threshold() const {
  constexpr std::int64_t kDefault = 10'000;
  const std::int64_t built_in = std::min(get_built_in_threshold().value, BuiltInThreshold::kUpstreamDefault);
  return threshold.value_or(built_in == 0 ? kDefault
                                          : std::clamp<std::int64_t>(built_in * 4 / 5, 1, kDefault));
}

Duration Policy::get_max_grace_period() const {
  Duration max_period = get_grace_period(kNoRule);
  for (const Rule& item : rules) max_period = std::max(max_period, item.min_age.value_or(0s));
  return max_period;
}

DeletionOrder::DeletionOrder(const Policy& policy) : is_by_finish_time_(policy.order == OrderBy::Finished) {
  for (const Cause cause : kAll<Cause>) {
    const auto position = std::ranges::find(policy.delete_first, cause);
    cause_rank_[cause] = static_cast<std::uint8_t>(position - policy.delete_first.begin());
  }
}

}  // namespace podgc

#include "deletion/in_flight_limiter.hpp"

#include <algorithm>

namespace podgc {
namespace {

constexpr Duration kSlowRequestThreshold = 1s;
constexpr std::size_t kMaxSlowRequests = 48;
// Extra slots for node rules, so that a backlog cannot block them.
constexpr std::size_t kHighPriorityReserve = 4;

}  // namespace

bool InFlightLimiter::Load::has_capacity(std::size_t limit, bool is_high_priority) const {
  if (is_high_priority) limit += kHighPriorityReserve;
  return active_count < limit && active_count + slow_count < limit + kMaxSlowRequests;
}

void InFlightLimiter::add_request(AttemptId id, AdmissionGroupHash admission_group, bool is_write,
                                  Instant now) {
  requests_.push_back(
      {id, admission_group, is_write, now + kSlowRequestThreshold, now + kSlowRequestThreshold});
}

void InFlightLimiter::remove_request(AttemptId id, bool succeeded, Instant now) {
  const auto found = std::ranges::find(requests_, id, &Entry::id);
  const Entry completed = *found;
  requests_.erase(found);
  if (!succeeded || !completed.is_write) return;
  for (Entry& other : requests_) {
    if (other.admission_group == completed.admission_group) other.stalled_at = now + kSlowRequestThreshold;
  }
}

InFlightLimiter::Load InFlightLimiter::get_load(PollContext& context) const {
  Load load;
  for (const Entry& request : requests_) {
    ++(context.check_deadline(request.slow_at) ? load.slow_count : load.active_count);
    if (request.is_write && context.check_deadline(request.stalled_at) &&
        !load.is_stalled(request.admission_group))
      load.stalled_groups.push_back(request.admission_group);
  }
  return load;
}

}  // namespace podgc

#pragma once

#include <string>

#include "model/api_error.hpp"
#include "model/cause.hpp"

namespace podgc {

// The limit or node rule that makes a pod due.
enum class Trigger : std::uint8_t {
  None,
  Threshold,
  Ttl,
  Max,
  IncompleteDeletion,
  Requested,
  Orphaned,
  OutOfService,
  Unscheduled
};
constexpr auto get_enum_names(Trigger /*tag*/) {
  return make_string_array("none", "threshold", "ttl", "max", "stranded", "requested", "orphaned",
                           "out-of-service", "unscheduled");
}
[[nodiscard]] constexpr bool is_node_rule(Trigger trigger) {
  return trigger >= Trigger::Orphaned;
}

// One resourceVersion of one pod.
struct PodRef {
  std::string ns;
  std::string name;
  std::string uid;
  std::uint64_t version = 0;
};

struct DeletionDecision {
  Cause cause = Cause::Failed;
  Trigger trigger = Trigger::None;
  std::string rule;
  Timestamp finished;

  bool operator==(const DeletionDecision&) const = default;
};

// A pod that is being deleted. It outlives the pod's index entry, which the watch often removes first.
struct DeletionTarget {
  PodRef pod;
  DeletionDecision decision;
};

struct AttemptResult {
  DeletionTarget target;
  ApiResult status;
  std::string_view deleted_object;  // the protobuf message in the DELETE's response, if it succeeded
  bool is_recorded = false;         // the attempt wrote an intent or evidence line
  bool may_have_deleted = false;    // a deletionTimestamp on the pod may come from this attempt
  bool is_pod_removed = false;      // the watch has already delivered the DELETED event
  bool is_repeat = false;           // the previous attempt had the same result
};

struct ActiveBlock {
  std::string reason;  // a label value of podgc_held
  std::string message;

  bool operator==(const ActiveBlock&) const = default;
};

}  // namespace podgc

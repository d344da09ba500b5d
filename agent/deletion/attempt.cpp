#include "deletion/attempt.hpp"

#include "cache/freshness.hpp"
#include "codec/objects.hpp"
#include "codec/protobuf.hpp"

namespace podgc {
namespace {

ApiResult make_failure(ApiError::Kind kind, std::string message = {}) {
  return std::unexpected(ApiError{kind, std::move(message)});
}

}  // namespace

DeleteAttempt::DeleteAttempt(const PodEntry& pod, DeletionTarget target, WriteAheadLog* log)
    : target_(std::move(target)),
      node_(pod.attributes->node.text()),
      initial_version_(*pod.version),
      log_(log) {
  if (log == nullptr) {
    if (pod.attributes->terminated) step_ = Delete{};
  } else if (!is_by_node_rule() && !log->needs_evidence(pod)) {
    const auto line = log->write_intent(target_, pod);
    is_recorded_ = line.has_value();
    if (line) step_ = AwaitDisk{*line};
  }
}

bool DeleteAttempt::advance() {
  if (std::holds_alternative<AwaitLogs>(step_)) {
    if (log_->is_saving_logs(target_.pod)) return false;
    step_ = AwaitDisk{log_->get_last_appended()};
  }
  if (const auto* wait = std::get_if<AwaitDisk>(&step_)) {
    if (wait->line > log_->get_last_synced()) return false;
    step_ = Delete{};
  }
  return true;
}

bool DeleteAttempt::is_still_due(const PodEntry& pod) const {
  const bool shows_own_patch = has_patched() && *pod.version == target_.pod.version;
  // After the patch, a finalizer may be all that blocks the pod's removal, which clears its trigger.
  if (shows_own_patch && pod.attributes->deletion == DeletionState::Finalizer) return true;
  if (*pod.version != initial_version_ && !shows_own_patch) return false;
  // A node rule's steps are specific to that rule. The other triggers are interchangeable.
  const Trigger trigger = pod.due();
  return is_by_node_rule() ? trigger == target_.decision.trigger
                           : trigger != Trigger::None && !is_node_rule(trigger) &&
                                 pod.attributes->dependent_wait == DependentWait::None;
}

bool DeleteAttempt::must_confirm_node(Instant now) const {
  const Trigger trigger = target_.decision.trigger;
  return is_writing() && (trigger == Trigger::Orphaned || trigger == Trigger::OutOfService) &&
         now >= node_fresh_time_ + kMaxStaleness;
}

Request DeleteAttempt::begin_request(Instant now) {
  const auto* mark_failed = std::get_if<MarkFailed>(&step_);
  if (must_confirm_node(now))
    step_ = ConfirmNode{now, mark_failed != nullptr ? std::optional(*mark_failed) : std::nullopt};
  if (auto* confirm = std::get_if<ConfirmNode>(&step_)) {
    confirm->sent_at = now;
    return make_get_node_request(node_);
  }
  if (mark_failed != nullptr) return mark_failed->patch;
  return is_fetching() ? make_get_pod_request(target_.pod.ns, target_.pod.name)
                       : make_delete_pod_request(target_.pod);
}

std::optional<ApiResult> DeleteAttempt::on_response(const Response& response, const Now& now) {
  try {
    const auto* confirm = std::get_if<ConfirmNode>(&step_);
    return confirm != nullptr ? on_node_response(*confirm, response) : on_pod_response(response, now);
  } catch (const DecodeError& error) {
    return make_failure(ApiError::Kind::Failed, error.what());
  }
}

std::optional<ApiResult> DeleteAttempt::on_node_response(ConfirmNode step, const Response& response) {
  ApiResult result = classify_response(response, "nodes", node_);
  const bool is_missing = has_error(result, ApiError::Kind::NotFound);
  if (!result && !is_missing) return result;
  const bool is_confirmed =
      target_.decision.trigger == Trigger::Orphaned
          ? is_missing
          : !is_missing && decode_node(protobuf::unwrap_envelope(response.body, "Node")).is_out_of_service();
  if (!is_confirmed) return make_failure(ApiError::Kind::Conflict);
  node_fresh_time_ = step.sent_at;
  if (step.next) {
    step_ = std::move(*step.next);
  } else {
    step_ = Delete{};
  }
  return std::nullopt;
}

std::optional<ApiResult> DeleteAttempt::on_pod_response(const Response& response, const Now& now) {
  using enum ApiError::Kind;
  PodRef& expected = target_.pod;
  ApiResult result = classify_response(response, "pods", expected.name);
  if (!result) return result;
  // This also keeps a proxy's own 200 from counting as a deletion.
  const std::string_view message = protobuf::unwrap_envelope(response.body, "Pod");
  if (const auto version = find_version(message); is_writing() && version > expected.version)
    written_version_ = *version;
  if (is_deleting()) return result;

  PodView pod;
  decode_pod(message, pod);
  if (pod.uid != expected.uid) return make_failure(NotFound);
  if (is_fetching()) return pod.version == expected.version ? on_fetched(pod, now) : make_failure(Conflict);
  if (!pod.is_terminated()) return make_failure(Failed, "the patch did not set the pod's phase to Failed");
  expected.version = pod.version;
  step_ = Delete{};
  return std::nullopt;
}

std::optional<ApiResult> DeleteAttempt::on_fetched(const PodView& pod, const Now& now) {
  const auto line = log_ != nullptr ? log_->write_evidence(target_, pod) : std::nullopt;
  is_recorded_ = line.has_value();
  if (!is_by_node_rule()) {
    if (!line) return make_failure(ApiError::Kind::Failed, "the history's write buffer is full");
    step_ = AwaitDisk{*line};
    if (log_->is_saving_logs(target_.pod)) step_ = AwaitLogs{};
  } else if (pod.is_terminated()) {
    step_ = Delete{};
  } else {
    step_ = MarkFailed{
        make_failed_patch(pod, target_.decision.trigger == Trigger::Orphaned, now.get_timestamp())};
  }
  return std::nullopt;
}

}  // namespace podgc

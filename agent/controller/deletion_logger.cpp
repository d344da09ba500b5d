#include "controller/deletion_logger.hpp"

namespace podgc {

std::vector<LogField> get_log_fields(const DeletionTarget& target) {
  const auto& [pod, decision] = target;
  return {{"pod", pod.ns + "/" + pod.name},
          {"cause", std::string(to_string(decision.cause))},
          {"trigger", std::string(to_string(decision.trigger))},
          {"rule", decision.rule.empty() ? "-" : decision.rule}};
}

void DeletionLogger::on_external_deletion(const PodEntry& pod) {
  if (!pod.attributes->is_kept()) return;
  ++deleted_kept_pod_count_;
  if (now_.local < next_kept_pod_warning_) return;
  next_kept_pod_warning_ = now_.local + 1min;
  log_.write_event(
      Severity::Warning, "lost",
      {{"pod", std::format("{}/{}", pod.ns.text(), pod.name())},
       {"total", std::to_string(deleted_kept_pod_count_)}},
      "another client deleted a kept pod. If that is the built-in collector, set builtInThreshold");
}

void DeletionLogger::on_attempt_ended(const AttemptResult& result) {
  std::vector<LogField> fields = get_log_fields(result.target);
  if (result.status) return log_.write_event(Severity::Info, "deleted", fields, "");
  if (result.is_repeat) return;
  const ApiError& error = result.status.error();
  if (error.kind == ApiError::Kind::Denied) {
    fields.push_back({"blocker", error.denied_by});
    log_.write_event(Severity::Warning, "refused", fields, error.message);
  }
  // While most deletions fail, the line about that degraded state replaces these.
  if (error.kind == ApiError::Kind::Failed && !health_.is_degraded(condition::kDeletes))
    log_.write_event(Severity::Warning, "failed", fields, error.message);
}

void DeletionLogger::update_blocks(std::vector<ActiveBlock> blocks) {
  for (const ActiveBlock& block : blocks) {
    if (!std::ranges::contains(logged_blocks_, block))
      log_.write_event(Severity::Warning, "held", {{"reason", block.reason}}, block.message);
  }
  for (const ActiveBlock& block : logged_blocks_) {
    if (!std::ranges::contains(blocks, block.reason, &ActiveBlock::reason))
      log_.write_event(Severity::Info, "released", {{"reason", block.reason}}, "");
  }
  logged_blocks_ = std::move(blocks);
}

}  // namespace podgc

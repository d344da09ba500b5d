#pragma once

#include <variant>

#include "deletion/write_ahead_log.hpp"
#include "kube/api.hpp"

namespace podgc {

// The steps of one attempt to delete one pod, as a state machine without I/O:
//
//   AwaitDisk -> Delete                                              a terminated pod
//   Fetch -> (AwaitLogs) -> AwaitDisk -> Delete                      if the history needs the whole pod
//   Fetch -> (ConfirmNode) -> MarkFailed -> (ConfirmNode) -> Delete  a node rule
//
// Only the watch writes the index, so an attempt that learns of a change to the pod ends.
class DeleteAttempt {
 public:
  // `log` is null without a history.
  DeleteAttempt(const PodEntry& pod, DeletionTarget target, WriteAheadLog* log);

  // Leaves AwaitLogs and AwaitDisk if their wait is over. Returns whether begin_request may be called.
  [[nodiscard]] bool advance();
  [[nodiscard]] Request begin_request(Instant now);
  // The last check before that request is written, besides is_still_due.
  [[nodiscard]] bool may_send(Instant now) const { return !must_confirm_node(now); }
  // Returns the result that ends the attempt, or nothing if it continues.
  [[nodiscard]] std::optional<ApiResult> on_response(const Response& response, const Now& now);

  // Whether the index still has the version that the attempt began with, and that version is due.
  [[nodiscard]] bool is_still_due(const PodEntry& pod) const;
  [[nodiscard]] bool is_by_node_rule() const { return is_node_rule(target_.decision.trigger); }
  [[nodiscard]] bool is_fetching() const { return std::holds_alternative<Fetch>(step_); }
  [[nodiscard]] bool is_writing() const { return is_deleting() || std::holds_alternative<MarkFailed>(step_); }
  [[nodiscard]] bool is_deleting() const { return std::holds_alternative<Delete>(step_); }
  [[nodiscard]] bool has_patched() const { return target_.pod.version != initial_version_; }
  [[nodiscard]] bool is_recorded() const { return is_recorded_; }
  // Its version follows the attempt's own patch.
  [[nodiscard]] const DeletionTarget& get_target() const { return target_; }
  // The resourceVersion that the latest write created, or 0.
  [[nodiscard]] std::uint64_t take_written_version() { return std::exchange(written_version_, 0); }

 private:
  struct Fetch {};
  struct AwaitLogs {};
  struct AwaitDisk {
    WriteAheadLog::Sequence line;
  };
  struct MarkFailed {
    Request patch;
  };
  struct Delete {};
  struct ConfirmNode {
    Instant sent_at;
    std::optional<MarkFailed> next;  // if unset, Delete
  };

  [[nodiscard]] bool must_confirm_node(Instant now) const;
  std::optional<ApiResult> on_node_response(ConfirmNode step, const Response& response);
  std::optional<ApiResult> on_pod_response(const Response& response, const Now& now);
  std::optional<ApiResult> on_fetched(const PodView& pod, const Now& now);

  DeletionTarget target_;
  std::string node_;
  std::uint64_t initial_version_;
  WriteAheadLog* log_;
  std::variant<Fetch, AwaitLogs, AwaitDisk, ConfirmNode, MarkFailed, Delete> step_;
  Instant node_fresh_time_;
  std::uint64_t written_version_ = 0;
  bool is_recorded_ = false;
};

}  // namespace podgc

#pragma once

#include "base/health.hpp"
#include "policy/observer.hpp"

namespace podgc {

[[nodiscard]] std::vector<LogField> get_log_fields(const DeletionTarget& target);

// Logs deletions, and the changes of the blocks that apply to the whole cluster.
class DeletionLogger final : public Observer {
 public:
  DeletionLogger(Log& log, const Health& health, const Now& now) : log_(log), health_(health), now_(now) {}

  // Warns of a kept pod's deletion, at most once a minute.
  void on_external_deletion(const PodEntry& pod) override;
  void on_attempt_ended(const AttemptResult& result) override;
  void on_would_delete(const DeletionTarget& target) override {
    log_.write_event(Severity::Info, "would delete", get_log_fields(target), "");
  }
  void update_blocks(std::vector<ActiveBlock> blocks);

 private:
  Log& log_;
  const Health& health_;
  const Now& now_;
  Instant next_kept_pod_warning_;
  std::uint64_t deleted_kept_pod_count_ = 0;
  std::vector<ActiveBlock> logged_blocks_;
};

}  // namespace podgc

#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "cache/pod_pager.hpp"
#include "deletion/write_ahead_log.hpp"
#include "history/record.hpp"
#include "policy/observer.hpp"
#include "recording/log_saver.hpp"

namespace podgc {

// The state of a pod's `ending` line.
enum class RecordState : std::uint8_t {
  None,
  Pending,  // it is needed, and has not been written yet
  InCurrentFile,
  InEarlierFile,
  Trimmed,  // the size limit may have removed it
  Deleted,  // this process has deleted the pod, and has written its evidence and outcome
};

// Writes every record of the history.
//
// From the watch it writes an `ending` for each abnormal termination and for each pod that is deleted while
// it is due or kept, and a `going` when such a pod is removed. If the write buffer is full, the pod is marked
// Pending and recorded on its next event, or from a list. If it is removed before then, lost_count_ is
// incremented.
//
// For its own process's deletions it writes an `intent` before the DELETE, the `evidence` from the pod that
// the response or the watch delivers, and an `outcome`.
class HistoryRecorder final : public Component, public Observer, public WriteAheadLog {
 public:
  struct Options {
    // If true, it records only the pods that are due when the sweep is approved.
    bool is_sweep = false;
    std::string ns;  // empty: all
    // Fewer pods are fetched one by one.
    std::size_t min_pods_to_list = 20;
  };

  HistoryRecorder(Options options, Journal& journal, const Planner& planner, LogSaver& logs,
                  const ControllerStatus& status, Random& random);

  // `recorded_pods`: the pods that earlier processes recorded as present.
  void on_recovered(UidSet recorded_pods) { recovered_pods_ = std::move(recorded_pods); }
  // `recorded_pods`: the pods whose `ending` is still on disk after the size limit has removed files.
  void on_trimmed(const UidSet& recorded_pods);

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  [[nodiscard]] bool delays_stop() const override {
    return journal_.last_synced() < journal_.last_appended();
  }
  void collect_metrics(MetricList& metrics) const override;

  void on_pod_changed(const PodChange& change) override;
  void on_deletion_started(const PodDeletionEvent& event) override;
  void on_pod_removed(const PodEntry& pod) override;
  void on_attempt_ended(const AttemptResult& result) override;

  [[nodiscard]] bool is_record_imminent(const PodEntry& pod, PollContext& context) override;
  [[nodiscard]] bool needs_evidence(const PodEntry& pod) const override;
  std::optional<Sequence> write_intent(const DeletionTarget& target, const PodEntry& pod) override;
  std::optional<Sequence> write_evidence(const DeletionTarget& target, const PodView& pod) override;
  [[nodiscard]] bool is_saving_logs(const PodRef& pod) const override { return logs_.is_saving(pod); }
  [[nodiscard]] Sequence get_last_appended() const override { return journal_.last_appended(); }
  [[nodiscard]] Sequence get_last_synced() const override { return journal_.last_synced(); }

  [[nodiscard]] std::size_t get_pending_count() const { return pending_count_; }
  [[nodiscard]] std::uint64_t get_lost_count() const { return lost_count_; }

 private:
  // The lines written for a pod that this process has tried to delete, until its removal is confirmed.
  struct OpenDeletion {
    DeletionTarget target;
    Sequence line = 0;
    bool has_evidence = false;
    Outcome outcome = Outcome::Unconfirmed;
    std::string denied_by;
  };

  [[nodiscard]] OpenDeletion* find_open_deletion(const PodEntry& pod);
  [[nodiscard]] std::string format_record(LineType type, const PodView& pod,
                                          const DeletionDecision& decision) const;
  std::optional<Sequence> write_ahead(LineType type, const DeletionTarget& target, const PodView& pod);
  void append_evidence(OpenDeletion& deletion, const PodView& pod);
  void append_outcome(OpenDeletion& deletion, Outcome outcome, std::string denied_by = {});

  void append_ending(const PodEntry& pod, const PodView& view, bool is_being_deleted);
  void on_initially_listed(const PodEntry& pod, const PodView& view);
  void on_relisted(const PodView& view);
  void reconcile_recovered_pods();
  void mark_planned_pods();
  void set_state(const PodEntry& pod, RecordState state);
  void detect_new_file();

  Options options_;
  Journal& journal_;
  const Planner& planner_;
  LogSaver& logs_;
  const ControllerStatus& status_;
  PodPager pager_;
  boost::unordered_flat_map<std::string, OpenDeletion> open_deletions_;  // by uid
  std::optional<UidSet> recovered_pods_;
  bool has_started_ = false;  // the initial Pending pods are known
  Sequence current_file_start_ = 0;
  std::size_t listed_record_count_ = 0;
  Instant next_page_at_;
  std::optional<Instant> deletion_wait_end_;  // set once a deletion has needed a Pending record
  std::size_t pending_count_ = 0;
  std::uint64_t lost_count_ = 0;
};

}  // namespace podgc

#pragma once

#include "recording/recorder.hpp"
#include "support/logs.hpp"
#include "unit/memory_journal.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {

// A planner whose events go to a HistoryRecorder.
class RecorderFixture : public testing::Test, protected PlannerFixture {
 protected:
  explicit RecorderFixture(
      std::string_view config = "rules: [{name: brief, match: {namespaces: [ci]}, ttl: 1h}]")
      : PlannerFixture(config) {}

  void send_event(PodSpec spec) {
    spec.version = ++version_;
    observe(spec, EventSource::Watch);
  }
  // The result is valid until the next call.
  const PodView& make_view(const PodSpec& spec) {
    decode_pod(message_ = encode(spec), view_);
    return view_;
  }

  CapturingLog log;
  Health health{log};
  Random random{1};
  MemoryJournal journal;
  ControllerStatus status;
  LogSaver log_saver{journal, planner, health};
  HistoryRecorder recorder{{}, journal, planner, log_saver, status, random};

 private:
  void on_pod_changed(PodEntry& /*pod*/, const PodChange& change) override {
    recorder.on_pod_changed(change);
  }
  void on_deletion_started(const PodDeletionEvent& event) override { recorder.on_deletion_started(event); }
  void on_pod_removed(PodEntry& pod) override { recorder.on_pod_removed(pod); }

  std::uint64_t version_ = 1;
  std::string message_;
  PodView view_;
};

}  // namespace podgc::test

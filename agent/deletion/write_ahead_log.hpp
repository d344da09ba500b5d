#pragma once

#include <optional>

#include "base/poll_context.hpp"
#include "model/views.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

// Stores the record that must be on disk before a pod's DELETE is sent.
class WriteAheadLog {
 public:
  // Lines are numbered from 1, and reach the disk in order.
  using Sequence = std::uint64_t;

  virtual ~WriteAheadLog() = default;

  // True for a short time while a list is about to deliver the pod's full record, which would save a GET.
  [[nodiscard]] virtual bool is_record_imminent(const PodEntry& pod, PollContext& context) = 0;
  // False if write_intent is enough for this pod.
  [[nodiscard]] virtual bool needs_evidence(const PodEntry& pod) const = 0;
  // Both return nothing if the write buffer is full.
  virtual std::optional<Sequence> write_intent(const DeletionTarget& target, const PodEntry& pod) = 0;
  virtual std::optional<Sequence> write_evidence(const DeletionTarget& target, const PodView& pod) = 0;

  // Whether the pod's logs are being fetched, which takes at most 30 s.
  [[nodiscard]] virtual bool is_saving_logs(const PodRef& pod) const = 0;
  [[nodiscard]] virtual Sequence get_last_appended() const = 0;
  [[nodiscard]] virtual Sequence get_last_synced() const = 0;
};

}  // namespace podgc

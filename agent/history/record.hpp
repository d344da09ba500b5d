#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/enum.hpp"
#include "base/json.hpp"
#include "model/deletion.hpp"
#include "model/views.hpp"

// See docs/history.md. Increment kHistoryVersion for any change that an older reader would misinterpret.

namespace podgc {

inline constexpr std::int64_t kHistoryVersion = 1;
inline constexpr std::size_t kMaxRecordBytes = 8 << 10;

// A deletion writes Intent, Evidence and Outcome. The watch writes Ending (terminated) and Going (deleted).
enum class LineType : std::uint8_t { Evidence, Outcome, Ending, Going, Intent };
constexpr auto get_enum_names(LineType /*tag*/) {
  return make_string_array("evidence", "outcome", "ending", "going", "intent");
}

// Unconfirmed (Intent or Evidence only) and Present (Ending only) are derived, never written.
enum class Outcome : std::uint8_t { Unconfirmed, Deleted, Refused, Gone, Changed, Present };

constexpr auto get_enum_names(Outcome /*tag*/) {
  return make_string_array("unconfirmed", "deleted", "refused", "gone", "changed", "present");
}

// Each ends in a newline.
[[nodiscard]] std::string format_evidence_line(const PodView& pod, std::span<const ContainerView> containers,
                                               const DeletionDecision& decision, Timestamp now,
                                               LineType type = LineType::Evidence);
[[nodiscard]] std::string format_outcome_line(std::string_view ns, std::string_view name,
                                              std::string_view uid, Outcome outcome,
                                              std::string_view denied_by, Timestamp now);

[[nodiscard]] std::string format_going_line(std::string_view ns, std::string_view name, std::string_view uid,
                                            Timestamp now);

// The fields of a line that searches and tables read.
struct RecordHead {
  [[nodiscard]] bool describes_pod() const { return type != LineType::Outcome && type != LineType::Going; }

  LineType type = LineType::Evidence;
  Timestamp time;
  std::string_view uid;
  std::string_view ns;
  std::string_view name;
  // Set only if describes_pod().
  std::string_view node;
  OwnerView owner;
  std::string_view deployment;
  std::string_view cause;
  std::string_view trigger;
  std::string_view rule;
  std::string_view reason;
  std::string_view message;
  Timestamp finished;
  Outcome outcome = Outcome::Unconfirmed;
  std::string_view denied_by;
};

// The fields of an evidence line that follow its head. Empty if the line is corrupt.
class RecordTail {
 public:
  explicit RecordTail(std::string_view line);

  std::vector<KeyValue> labels;
  std::vector<ExitView> exits;
  std::vector<std::string_view> waiting_reasons;

 private:
  rapidjson::Document document_;
};

// Parses only the head of a line. The result is valid until the next call.
class HeadReader {
 public:
  // Null if the line is corrupt. Throws Error if its version exceeds kHistoryVersion.
  [[nodiscard]] const RecordHead* read(std::string_view line);

 private:
  std::string text_;
  std::vector<char> memory_ = std::vector<char>(16 << 10);
  RecordHead head_;
};

}  // namespace podgc

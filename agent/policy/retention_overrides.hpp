#pragma once

#include <span>

#include "model/views.hpp"

namespace podgc {

struct KeepOverride {
  bool is_set = false;
  bool invalid = false;
  Timestamp until;  // Timestamp::max(): no expiry
  Duration after_finish{};

  // Returns the epoch if is_set is false.
  [[nodiscard]] Timestamp get_expiry(Timestamp finished) const;

  bool operator==(const KeepOverride&) const = default;
};

struct TtlOverride {
  bool is_set = false;
  bool invalid = false;
  Duration length{};

  bool operator==(const TtlOverride&) const = default;
};

struct RetentionOverrides {
  KeepOverride keep;
  TtlOverride ttl;

  [[nodiscard]] bool is_invalid() const { return keep.invalid || ttl.invalid; }
  bool operator==(const RetentionOverrides&) const = default;
};

// If a key occurs more than once, the longest retention applies.
[[nodiscard]] RetentionOverrides parse_overrides(std::span<const KeyValue> labels,
                                                 std::span<const KeyValue> annotations);

}  // namespace podgc

#pragma once

#include <cstdint>
#include <optional>

#include "base/enum.hpp"
#include "model/views.hpp"

namespace podgc {

// The number of terminated pods above which kube-controller-manager deletes them.
struct BuiltInThreshold {
  enum class Source : std::uint8_t { Default, Observed, Flag, Config };
  static constexpr std::int64_t kUpstreamDefault = 12'500;

  std::int64_t value = kUpstreamDefault;  // 0: disabled
  Source source = Source::Default;

  bool operator==(const BuiltInThreshold&) const = default;
};

constexpr auto get_enum_names(BuiltInThreshold::Source /*tag*/) {
  return make_string_array("default", "observed", "flag", "config");
}

// The threshold on the command line of a kube-controller-manager mirror pod. Returns nullopt for any other
// pod, or if the flag's value is not a decimal number.
[[nodiscard]] std::optional<std::int64_t> read_threshold_flag(const PodView& pod);

}  // namespace podgc

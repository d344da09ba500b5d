#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cause.hpp"
#include "model/selector.hpp"
#include "model/views.hpp"

namespace podgc {

class NameSet {
 public:
  NameSet() = default;
  explicit NameSet(std::vector<std::string> patterns);

  [[nodiscard]] bool empty() const { return patterns_.empty(); }
  [[nodiscard]] bool matches(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& patterns() const { return patterns_; }
  bool operator==(const NameSet& other) const { return patterns_ == other.patterns_; }

 private:
  std::vector<std::string> patterns_;  // the globs, then the names, each sorted
  std::size_t glob_count_ = 0;
};

// A pod must match every field that is set.
struct Match {
  NameSet namespaces;
  Selector namespace_labels;
  Selector labels;
  std::vector<std::string> owner_kinds;  // see is_of_kind; or "none"
  std::vector<Cause> causes;
  std::vector<std::string> reasons;  // see has_reason
  std::vector<std::int32_t> exit_codes;

  // Ignores `namespace_labels`, which are not part of the pod.
  [[nodiscard]] bool matches(const PodView& pod, Cause cause) const;
  [[nodiscard]] bool uses_namespace_labels() const { return !namespace_labels.requirements().empty(); }
  bool operator==(const Match&) const = default;
};

// The pods that the flags of a command select.
struct PodFilter {
  Match match;
  std::string owner;  // see matches_owner
  std::string node;
  std::optional<Duration> older_than;
  bool without_namespaces = false;  // the pods come from a file, or this user may not read their Namespace

  // If true, exactly the selected pods are due. If false, the filter only narrows what the policy makes due.
  [[nodiscard]] bool replaces_limits() const {
    return older_than || !match.causes.empty() || !match.reasons.empty() || !match.exit_codes.empty();
  }

  bool operator==(const PodFilter&) const = default;
};

}  // namespace podgc

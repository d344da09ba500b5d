#pragma once

#include <map>

#include "cli/commands.hpp"
#include "model/termination_details.hpp"

namespace podgc {

// A terminated pod from the cluster or from the history.
struct TerminatedPod {
  std::string_view ns;
  std::string_view node;
  OwnerView owner;
  std::string_view deployment;
  std::string_view cause;
  Timestamp finished;
  TerminationDetails details;
};

// The report of `top` and `history --summary`: pod counts by group, cause and message summary.
class Summary {
 public:
  explicit Summary(GroupBy group_by) : group_by_(group_by) {}

  void add(const TerminatedPod& pod);
  // Prints up to `limit` rows (0: unlimited), by descending pod count.
  void print(Output output, std::size_t limit) const;

 private:
  struct Key {
    std::string group;
    std::string cause;
    std::string summary;

    auto operator<=>(const Key&) const = default;
  };

  struct Row {
    std::vector<Timestamp> finish_times;
    Timestamp first = Timestamp::max();
    Timestamp last;
    // From the pod that finished last.
    std::string container;
    std::string resource;
    std::string usage;
    std::string request;
  };

  [[nodiscard]] std::string get_group(const TerminatedPod& pod) const;
  [[nodiscard]] std::string format_timeline(const Row& row) const;
  void print_json(const Key& key, const Row& row) const;

  GroupBy group_by_;
  std::map<Key, Row> rows_;
  Timestamp first_ = Timestamp::max();
  Timestamp last_;
};

}  // namespace podgc

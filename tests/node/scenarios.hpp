#pragma once

#include <array>
#include <string_view>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "support/files.hpp"

namespace podgc::test {

// The expected report for the pod with this `scenario` label, both on a live node and from the golden dumps.
struct Scenario {
  std::string_view label;
  std::string_view cause;
  std::string_view reason;
  std::string_view summary;  // prefix of the message
  std::string_view container;
  std::string_view resource;
  bool has_usage = false;  // the message has the container's usage and request
};

inline constexpr auto kTerminations = std::to_array<Scenario>({
    {"crash", "failed", "Error", "Error", "main"},
    {"oom", "failed", "OOMKilled", "OOMKilled", "main"},
    {"init", "failed", "Error", "Error", "migrate"},
    {"deadline", "failed", "DeadlineExceeded", "Pod was active on the node longer than"},
    {"rejection", "rejected", "OutOfcpu", "Pod was rejected: Node didn't have enough resource", "", "cpu"},
    {"emptydir", "evicted", "Evicted", "Usage of EmptyDir volume \"cache\"", "", "ephemeral-storage"},
});

inline constexpr auto kDiskPressure = std::to_array<Scenario>({
    {"deployment", "evicted", "Evicted", "The node was low on resource", "server", "ephemeral-storage", true},
    {"daemonset", "evicted", "Evicted", "The node was low on resource", "tailer", "ephemeral-storage", true},
});

// `report` is what `top --by reason -o json`, or the same summary of the history, prints for its one pod.
inline void expect_report(const Scenario& scenario, std::string_view report) {
  SCOPED_TRACE(report);
  ASSERT_EQ(split_lines(report).size(), 1U);
  const rapidjson::Document document = parse_json(report);
  const Json row = document;
  EXPECT_EQ(row["pods"].integer(), 1);
  EXPECT_EQ(row["cause"].text(), scenario.cause);
  EXPECT_EQ(row["reason"].text(), scenario.reason);
  EXPECT_TRUE(row["message"].text().starts_with(scenario.summary));
  EXPECT_EQ(row["container"].text(), scenario.container);
  EXPECT_EQ(row["resource"].text(), scenario.resource);
  EXPECT_THAT(std::string(row["use"].text()), testing::MatchesRegex(scenario.has_usage ? "[0-9]+Ki" : ""));
  EXPECT_EQ(row["request"].text(), scenario.has_usage ? "0" : "");
}

}  // namespace podgc::test

#include "node/scenarios.hpp"
#include "support/running_agent.hpp"

namespace podgc::test {
namespace {

// The dumps are written by `PODGC_REWRITE_GOLDEN=1 ./dev test-node`.
void expect_dump_reports(const Path& dump, std::span<const Scenario> scenarios) {
  for (const Scenario& scenario : scenarios) {
    SCOPED_TRACE(scenario.label);
    expect_report(scenario, run_or_throw({get_program_path(), "top", "--config=/dev/null", "-ojson",
                                          "--by=reason", "-l", "scenario=" + std::string(scenario.label),
                                          "-f", get_source_path("tests/unit/cli/dumps" / dump)}));
  }
}

TEST(KubeletStatusTest, DistinguishesEachAbnormalTermination) {
  expect_dump_reports("node-terminations.json", kTerminations);
}

TEST(KubeletStatusTest, ReportsResourceAndContainerUnderDiskPressure) {
  expect_dump_reports("node-disk-pressure.json", kDiskPressure);
}

}  // namespace
}  // namespace podgc::test

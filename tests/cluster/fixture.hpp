#pragma once

#include <csignal>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "support/control_plane.hpp"
#include "support/kubeconfig.hpp"
#include "support/running_agent.hpp"
#include "support/servers.hpp"
#include "support/wait.hpp"

namespace podgc::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// For tests that are not about the election, and should not wait for one.
inline constexpr std::string_view kNoLeaderElection = "leaderElect: false\n";
inline constexpr std::string_view kDeleteImmediately = "minAge: 0s\nrules: [{name: all, max: 0}]\n";
inline constexpr std::string_view kKeepNone = "rules: [{name: all, max: 0}]\n";

[[nodiscard]] std::string join_config(std::string_view first, std::string_view second = {},
                                      std::string_view third = {});
[[nodiscard]] Names get_pod_names(std::span<const PodSpec> pods);
// One field of each line of `-o json`.
[[nodiscard]] StringList get_json_column(std::string_view json_lines, std::string_view field);

// Each test has exclusive use of a control plane in its initial state.
class ClusterTest : public testing::Test {
 public:
  ~ClusterTest() override;

 protected:
  explicit ClusterTest(ControlPlaneOptions options = {})
      : cluster(ControlPlane::lease_or_start(std::move(options))) {}

  // Waits until the cluster has exactly the `expected` pods.
  [[nodiscard]] testing::AssertionResult wait_for_pods(const Names& expected, Duration timeout = 90s);
  // As the user podgc, with this config if it is not empty, and with `history` as the history directory where
  // there is one.
  [[nodiscard]] Result run_podgc(const StringList& arguments, std::string_view config_text = "{}",
                                 const ProcessOptions& options = {});
  [[nodiscard]] StringList make_podgc_command(const StringList& arguments, std::string_view config_text);
  [[nodiscard]] Path write_kubeconfig_file(std::string_view cluster_yaml, std::string_view user_yaml);
  [[nodiscard]] Path write_proxied_kubeconfig(const Proxy& proxy) {
    return write_kubeconfig_file(cluster.cluster(proxy.url()), cluster.get_agent_user());
  }

  // For a gateway, which adds the credentials.
  [[nodiscard]] Path write_gateway_kubeconfig(std::string_view url) {
    return write_kubeconfig_file(std::format("server: '{}'", url), "");
  }
  void patch_pod(const std::string& pod_and_subresource, std::string merge_patch);
  [[nodiscard]] rapidjson::Document get_pod(const std::string& name);
  // Waits until `run_podgc status` prints a match of the regular expression.
  void wait_for_status(const std::string& pattern);
  // The names in the audit log's DELETEs of pods by the user podgc, in order.
  [[nodiscard]] StringList get_deleted_names() const;

  ControlPlane cluster;
  TempDirectory files;
  Path history = files / "history";
  Path access = cluster.get_agent_kubeconfig();

 private:
  int file_count_ = 0;
};

// Controls tests/faults/shim.cpp inside a process that is started with `options()`.
class FaultInjector {
 public:
  [[nodiscard]] ProcessOptions options() const;
  void shift_clock(Duration by) const { switches_.write("clock", std::to_string(by / 1s)); }
  // "stall", "full" or "two-addresses".
  void set(const char* fault, bool on) const {
    on ? void(switches_.write(fault, "")) : void(remove(switches_ / fault));
  }

 private:
  TempDirectory switches_;
};

}  // namespace podgc::test

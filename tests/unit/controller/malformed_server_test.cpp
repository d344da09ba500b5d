// The whole program against a server that violates the protocol, which a real one cannot be made to do.

#include "base/text.hpp"
#include "coordination/state_config_map.hpp"
#include "support/kubeconfig.hpp"
#include "support/running_agent.hpp"
#include "support/servers.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kConfig =
    "{leaderElect: false, history: false, minAge: 0s, rules: [{name: all, max: 0}]}";

// Lists no pod, and then sends these bytes on each watch.
class ScriptedCluster {
 public:
  explicit ScriptedCluster(std::string watch_bytes) : watch_bytes_(std::move(watch_bytes)) {}

  std::atomic<int> delete_count = 0;

  [[nodiscard]] RunningAgent start_agent() const {
    return {files_.write("kubeconfig", format_kubeconfig(std::format("server: '{}'", server_.url()), "")),
            kConfig};
  }

 private:
  void serve(const Exchange& exchange) {
    if (exchange.target.contains("configmaps")) {
      exchange.response(200, put_state("", {{.accepted = serialize_policy(parse_policy(kConfig))}}).body);
    } else if (exchange.method != "GET") {
      ++delete_count;
      exchange.response(200, wrap_in_envelope("Pod", encode(ended("p"))));
    } else if (split(exchange.target, '?').front().ends_with("namespaces")) {
      if (exchange.target.contains("watch=true")) return exchange.hang();
      exchange.response(200, encode_list("Namespace", std::vector{encode(NamespaceSpec{"default"})}, 1));
    } else if (!exchange.target.contains("watch=true")) {
      exchange.response(200, encode_list("Pod", {}, 1));
    } else {
      exchange.begin_chunks();
      if (exchange.chunk(watch_bytes_)) exchange.hang();
    }
  }

  std::string watch_bytes_;
  TempDirectory files_;
  FakeHttpServer server_{std::nullopt, [this](const Exchange& exchange) { serve(exchange); }};
};

std::string encode_added_event(const PodSpec& spec) {
  return encode_watch_frame("ADDED", wrap_in_envelope("Pod", encode(spec)));
}

TEST(MalformedServerTest, InvalidFrameEndsWatchAndCausesNoDeletion) {
  for (const auto& [bad_frame, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"\x7f\xff\xff\xff", "over the limit of 16 MiB"},
           {std::string("\0\0\0\2\x0a\x7f", 6), "malformed protobuf"},
           {encode_added_event(ended("")), "is not a pod's namespace and name"}}) {
    ScriptedCluster cluster(encode_added_event(ended("due")) + bad_frame);
    RunningAgent agent = cluster.start_agent();
    agent.wait_for_log(cause);
    EXPECT_TRUE(agent.wait_for_metric("podgc_relists_total", "", 1));
    EXPECT_EQ(cluster.delete_count, 0) << agent.log();
  }
}

TEST(MalformedServerTest, MissingDeleteEventCausesNoSecondDelete) {
  ScriptedCluster cluster(encode_added_event(pod("live")) + encode_added_event(ended("due")));
  RunningAgent agent = cluster.start_agent();
  agent.wait_for_log("deleted pod=default/due");
  EXPECT_TRUE(agent.wait_for_metric("podgc_due_pods", "held", 1));
  EXPECT_EQ(agent.get_metric("podgc_due_pods"), 1);
  EXPECT_EQ(cluster.delete_count, 1);
}

}  // namespace
}  // namespace podgc::test

#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

constexpr const char* kGuardLabel = "uniffle.apache.org/shuffle-server";

// A validating webhook for DELETE. In Mode::Guard it denies pods with kGuardLabel unless they were evicted.
class AdmissionTest : public ClusterTest {
 protected:
  enum class Mode : std::uint8_t { Guard, Allow, Hang, FailSecondPass };

  AdmissionTest() {
    start_webhook();
    cluster.seed({pod("canary").with_label(kGuardLabel, "true")});
    register_webhook();
    wait_or_throw(
        [&] {
          return !cluster.admin()
                      .call(Method::Delete, "/api/v1/namespaces/default/pods/canary?dryRun=All")
                      .ok();
        },
        "the webhook");
    cluster.remove_pods();
  }

  void start_webhook() {
    webhook.emplace(issue_certificate(cluster.authority(), "webhook", "IP:127.0.0.1"),
                    [this](const Exchange& exchange) { handle_review(exchange); });
  }

  void register_webhook() {
    cluster.apply(std::format(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: guard}}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 20
    clientConfig: {{url: "{}", caBundle: {}}}
    objectSelector: {{matchLabels: {{{}: "true"}}}}
    rules: [{{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}}]
)",
                              webhook.value().url(), absl::Base64Escape(cluster.authority().certificate),
                              kGuardLabel));
  }

  void handle_review(const Exchange& exchange) {
    const rapidjson::Document document = parse_json(exchange.body);
    const Json request = Json(document)["request"];
    const Json old_object = request["oldObject"];
    if (mode == Mode::Hang) return exchange.hang();
    if (mode == Mode::FailSecondPass && old_object["metadata"]["deletionTimestamp"].is_present())
      return exchange.response(500, "");
    const bool allowed = mode != Mode::Guard || old_object["status"]["reason"].text() == "Evicted";
    exchange.response(
        200,
        std::format(
            R"({{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{"uid":"{}",)"
            R"("allowed":{},"status":{{"code":{},"message":"it still serves shuffle data"}}}}}})",
            request["uid"].text(), allowed, denial_code.load()),
        {"Content-Type", "application/json"});
  }

  static PodSpec make_guarded_pod(const char* name, Cause cause) {
    return pod(name, get_time_ago(48h)).with_label(kGuardLabel, "true").ended(cause);
  }

  std::atomic<Mode> mode = Mode::Guard;
  std::atomic<int> denial_code = 400;
  std::optional<FakeHttpServer> webhook;
};

TEST_F(AdmissionTest, DeniedPodBacksOffWithoutBlockingOthersOrBeingSubstituted) {
  for (const int code : {400, 404, 409, 429}) {
    SCOPED_TRACE(code);
    denial_code = code;
    cluster.remove_pods();
    cluster.seed({make_guarded_pod("evicted", Cause::Evicted), make_guarded_pod("guarded", Cause::Failed),
                  pod("plain", get_time_ago(9h)).ended(Cause::Failed),
                  pod("youngest", get_time_ago(8h)).ended(Cause::Failed)});
    RunningAgent agent(access, join_config(kNoLeaderElection, "threshold: 1"));
    agent.wait_until_settled();
    EXPECT_EQ(cluster.pods(), (Names{"guarded", "youngest"}));
    EXPECT_EQ(agent.get_metric("podgc_delete_refusals_total", R"(blocker="guard.example.com")"), 1);
    EXPECT_EQ(agent.get_metric("podgc_due_pods", "refused"), 1);
    EXPECT_EQ(agent.get_metric("podgc_degraded"), 0);
    EXPECT_EQ(
        count_occurrences(
            agent.log(),
            "refused pod=default/guarded cause=failed trigger=threshold rule=- blocker=guard.example.com"),
        1U);
    history = agent.history_directory();
    EXPECT_TRUE(wait_until([&] {
      return get_json_column(run_podgc({"history", "guarded", "-o", "json"}).out, "outcome") ==
             StringList{"refused"};
    }));
    EXPECT_THAT(run_podgc({"explain", "default/guarded"}, "threshold: 1").out,
                ContainsRegex("Last attempt: +refused by guard.example.com"));

    patch_pod("guarded/status", R"({"status":{"reason":"Evicted"}})");
    agent.reload(join_config(kNoLeaderElection, "threshold: 1\nminAge: 0s"));
    EXPECT_TRUE(wait_for_pods({"youngest"}));
  }
}

TEST_F(AdmissionTest, ReportsUnreachableWebhookAndRetriesUntilItRecovers) {
  cluster.seed({make_guarded_pod("evicted", Cause::Evicted), pod("plain").ended(Cause::Failed)});
  webhook.reset();
  RunningAgent agent(access, join_config(kNoLeaderElection, kKeepNone));
  agent.wait_for_log(R"(blocker=guard.example.com: Internal error occurred: failed calling webhook)");
  EXPECT_TRUE(wait_for_pods({"evicted"}));
  start_webhook();
  register_webhook();
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(AdmissionTest, HangingWebhookDoesNotExhaustConnections) {
  mode = Mode::Hang;
  const auto guarded = make_pods(make_guarded_pod("guarded", Cause::Evicted), 300);
  cluster.seed(guarded);
  cluster.seed(make_pods(pod("plain").ended(Cause::Failed), 100));
  RunningAgent agent(access, kKeepNone);
  // Waiting for the webhook timeout of each of the 300 guarded pods would take over 6 minutes.
  EXPECT_TRUE(wait_for_pods(get_pod_names(guarded)));
  EXPECT_EQ(agent.get_metric("podgc_leader"), 1);
  mode = Mode::Allow;
  EXPECT_TRUE(wait_for_pods({}, 120s));
}

TEST_F(AdmissionTest, CompletesIncompleteDeletionWithBackoffAndAfterRestart) {
  mode = Mode::FailSecondPass;
  cluster.seed({make_guarded_pod("half", Cause::Evicted)});
  {
    RunningAgent agent(access, join_config(kNoLeaderElection, kKeepNone));
    agent.wait_for_log("refused pod=default/half");
    const Instant denied_at = BootClock::now();
    const rapidjson::Document incomplete_pod = get_pod("half");
    EXPECT_TRUE(Json(incomplete_pod)["metadata"]["deletionTimestamp"].is_present());
    EXPECT_TRUE(agent.wait_for_metric("podgc_delete_refusals_total", "", 2));
    EXPECT_GT(BootClock::now() - denied_at, 8s) << "a new deletionTimestamp must not reset the backoff";
    EXPECT_EQ(count_occurrences(agent.log(), "refused pod="), 1U);
  }
  mode = Mode::Allow;
  RunningAgent restarted(access, kNoLeaderElection);
  restarted.wait_for_log("deleted pod=default/half cause=evicted trigger=stranded");
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(AdmissionTest, SweepReportsDenialByAdmissionPolicy) {
  cluster.apply(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: audit-hold}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}]
  validations: [{expression: "oldObject.metadata.name != 'held'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: audit-hold}
spec: {policyName: audit-hold, validationActions: [Deny]}
)");
  cluster.seed({pod("held").ended(Cause::Evicted), pod("free").ended(Cause::Evicted)});
  wait_or_throw(
      [&] {
        return !cluster.admin().call(Method::Delete, "/api/v1/namespaces/default/pods/held?dryRun=All").ok();
      },
      "the policy");
  const Result sweep = run_podgc({"sweep", "--yes", "--causes", "evicted"});
  EXPECT_EQ(sweep.status, 3);
  EXPECT_THAT(sweep.err, AllOf(HasSubstr("refused default/held"), HasSubstr("Deleted 1 of 2 pods"),
                               HasSubstr("1 could not be deleted")));
  EXPECT_THAT(run_podgc({"history", "held"}).out, HasSubstr("refused by audit-hold"));
  EXPECT_THAT(run_podgc({"history", "--outcomes", "deleted", "-o", "name"}).out, "default/free\n");
}

}  // namespace
}  // namespace podgc::test

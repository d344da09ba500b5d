// Compares podgc's protobuf decoder and label selector with a real API server.

#include "cache/list_watch.hpp"
#include "cluster/fixture.hpp"
#include "codec/objects.hpp"
#include "codec/streams.hpp"
#include "kube/api.hpp"
#include "support/generate.hpp"

namespace podgc::test {
namespace {

using ApiCompatibilityTest = ClusterTest;

auto make_comparable_tuple(const PodView& pod) {
  std::vector<Timestamp> activity = pod.activity;
  std::ranges::sort(activity);
  return std::tuple(pod.ns, pod.name, pod.uid, pod.version, pod.generation, pod.created, pod.deletion,
                    pod.grace_seconds, pod.labels, pod.annotations, pod.finalizers, pod.owner, pod.node,
                    pod.phase, pod.reason, pod.message, pod.conditions, pod.exits, activity);
}

TEST_F(ApiCompatibilityTest, ProtobufDecoderMatchesServerJson) {
  SeededRandom rng(7);
  for (int i = 0; i < 60; ++i)
    cluster.seed({mutate_randomly(make_random_pod(rng, get_time_ago(1h)), rng, get_time_ago(1h))
                      .with_size(rng.draw_index(4000))});
  // This pod is created through the API, so the server's own encoder and field manager process it.
  cluster.admin().call_or_throw(Method::Post, "/api/v1/namespaces/default/pods",
                                R"({"metadata":{"name":"made","labels":{"empty":""},
      "ownerReferences":[{"apiVersion":"v1","kind":"A","name":"a","uid":"1","controller":true},{"apiVersion":"v1","kind":"B","name":"b","uid":"2"}]},
      "spec":{"restartPolicy":"Never","initContainers":[{"name":"init","image":"i"}],"containers":[{"name":"c","image":"c","resources":{"limits":{"cpu":"2"}}}]}})");
  patch_pod(
      "made/status",
      R"({"status":{"phase":"Failed","message":"ünï\u001b","initContainerStatuses":[{"name":"init","image":"i","imageID":"",
      "ready":false,"restartCount":0,"state":{"terminated":{"exitCode":-1,"reason":"Error","finishedAt":"2026-01-02T03:04:05Z"}}}]}})");

  const rapidjson::Document json = parse_json(cluster.admin().call_or_throw(Method::Get, "/api/v1/pods"));
  const auto items = Json(json)["items"].items();
  const Response response = cluster.admin().send(ListWatch::pods("").make_list_request("", {.limit = 5000}));
  std::size_t count = 0;
  ListDecoder decoder("Pod");
  decoder.feed(response.body, [&](std::string_view message) {
    PodView from_protobuf;
    PodView from_json;
    decode_pod(message, from_protobuf);
    decode_pod_json(items[count++], from_json);
    EXPECT_EQ(make_comparable_tuple(from_protobuf), make_comparable_tuple(from_json)) << from_json.name;
    if (from_json.name != "made") return;
    EXPECT_EQ(from_protobuf.owner.kind, "A");
    EXPECT_EQ(from_protobuf.activity.size(), 1U) << "the status entry in managedFields";
    const auto containers = decode_containers(message);
    ASSERT_EQ(containers.size(), 2U);
    EXPECT_THAT(containers[0].limits, ElementsAre(KeyValue{"cpu", "2"}));
    EXPECT_TRUE(containers[1].init);
    EXPECT_EQ(containers[1].exit.value().code, -1);
  });
  decoder.finish();
  EXPECT_EQ(count, items.size());
  EXPECT_GT(count, 20U);
}

std::string make_random_selector(SeededRandom& rng) {
  const auto pick_key = [&] { return rng.pick({"a", "b", "example.com/c", "in", "notin", "absent"}); };
  const auto pick_value = [&] { return rng.pick({"x", "Y", "1", "010", "7", "in", ""}); };
  std::string text;
  for (std::size_t terms = 1 + rng.draw_index(3); terms > 0; --terms) {
    const std::size_t form = rng.draw_index(5);
    text += form == 0 ? "!" : "";
    text += pick_key();
    if (form == 2 || form == 3) text += rng.pick({"=", "==", "!=", " = ", ">", "<"});
    if (form == 4) text += rng.pick({" in (", " notin (", " in("});
    if (form >= 2) text += pick_value();
    if (form == 4 && rng.draw_one_in(2)) text += std::format(", {}", pick_value());
    if (form == 4) text += ")";
    if (terms > 1) text += rng.pick({",", " , "});
  }
  if (rng.draw_one_in(4))
    text.insert(rng.draw_index(text.size() + 1), rng.pick({"!", "(", ")", "=", " ", "-", "/", "é", "A."}));
  return text;
}

TEST_F(ApiCompatibilityTest, SelectorMatchesServerLabelSelector) {
  SeededRandom rng(11);
  std::vector<PodSpec> pods = make_pods(pod("p"), 40);
  for (PodSpec& spec : pods) {
    for (const char* key : {"a", "b", "example.com/c", "in", "notin"}) {
      if (!rng.draw_one_in(3)) spec.labels[key] = rng.pick({"x", "Y", "y", "1", "9", "10", "in", ""});
    }
  }
  cluster.seed(pods);

  int rejected_count = 0;
  int partial_match_count = 0;
  for (int i = 0; i < 1000; ++i) {
    const std::string text = make_random_selector(rng);
    SCOPED_TRACE(text);
    const Response response = cluster.admin().get("/api/v1/pods?labelSelector=" + escape_url_component(text));
    if (response.code == 400) {
      ++rejected_count;
      EXPECT_THROW(std::ignore = Selector::parse(text), Error);
      continue;
    }
    const rapidjson::Document list = parse_json(response.body);
    Names expected;
    for (const Json item : Json(list)["items"].items()) expected.emplace(item["metadata"]["name"].text());
    Names actual;
    for (const PodSpec& spec : pods) {
      std::vector<KeyValue> labels;
      for (const auto& [key, value] : spec.labels) labels.push_back({key, value});
      if (Selector::parse(text).matches(labels)) actual.insert(spec.name);
    }
    EXPECT_EQ(actual, expected);
    partial_match_count += !expected.empty() && expected.size() < pods.size() ? 1 : 0;
  }
  EXPECT_GT(rejected_count, 100);
  EXPECT_GT(partial_match_count, 200);
}

}  // namespace
}  // namespace podgc::test

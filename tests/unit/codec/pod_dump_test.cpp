#include "codec/pod_dump.hpp"

#include "base/abseil.hpp"
#include "model/cause.hpp"
#include "support/files.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

void for_each_pod(std::string_view text, const std::function<void(const PodView&)>& on_pod) {
  const ByteSource read = [&](std::span<char> buffer) {
    const std::size_t size = text.copy(buffer.data(), std::min<std::size_t>(buffer.size(), 4093));
    text.remove_prefix(size);
    return size;
  };
  read_pod_dump(read, "dump", on_pod);
}

std::vector<std::string> parse_dump_pods(std::string_view text) {
  std::vector<std::string> pods;
  for_each_pod(text, [&](const PodView& pod) {
    pods.push_back(std::format("{}/{} {}{}", pod.ns, pod.name,
                               pod.is_terminated() ? to_string(get_cause(pod)) : pod.phase,
                               pod.node.starts_with('@') ? pod.node : ""));
  });
  return pods;
}

std::string get_dump_error(std::string_view text) {
  return get_error_message([&] { return parse_dump_pods(text); });
}

std::string encode_utf16(std::string_view ascii) {
  std::string text = "\xFF\xFE";
  for (const char c : ascii) text += {c, '\0'};
  return text;
}

constexpr std::string_view kOnePod =
    R"({"kind":"Pod","metadata":{"namespace":"n","name":"p","generation":12345},"status":{"phase":"Failed"}})";

TEST(PodDumpTest, ReadsJsonAndYamlWithCrlfBomOrUtf16) {
  const std::vector<std::string> expected =
      parse_dump_pods(read_file(get_source_path("tests/unit/codec/pods.json")));
  ASSERT_THAT(expected, testing::Contains(testing::EndsWith(" evicted")));
  for (const char* name : {"tests/unit/codec/pods.json", "tests/unit/codec/pods.yaml"}) {
    const std::string original = read_file(get_source_path(name));
    const std::string crlf = absl::StrReplaceAll(original, {{"\n", "\r\n"}});
    for (const std::string& text :
         {original, crlf, "\xEF\xBB\xBF" + crlf, encode_utf16(crlf), "\n\n" + original}) {
      EXPECT_EQ(parse_dump_pods(text), expected) << name;
    }
  }
}

TEST(PodDumpTest, ReadsConcatenatedPods) {
  EXPECT_THAT(parse_dump_pods(std::format("{0}\n{0}", kOnePod)), ElementsAre("n/p failed", "n/p failed"));
  EXPECT_THAT(parse_dump_pods(std::format("---\n{0}\n---\n{0}", kOnePod)),
              ElementsAre("n/p failed", "n/p failed"));
  EXPECT_THAT(parse_dump_pods(R"({"items":[],"kind":"List"})"), IsEmpty());
}

TEST(PodDumpTest, ResultIsIndependentOfBlockBoundaries) {
  constexpr std::size_t kBlock = 256 << 10;
  for (std::size_t offset = 0; offset <= kOnePod.size() + 2; ++offset) {
    const std::string text =
        std::format(R"({{"items":[{1:{2}}{0},{0}],"kind":"List"}})", kOnePod, "", kBlock - 10 - offset);
    ASSERT_THAT(parse_dump_pods(text), ElementsAre("n/p failed", "n/p failed")) << offset;
  }
}

TEST(PodDumpTest, RejectsTruncatedInput) {
  for (const auto& [name, last_item] :
       {std::pair("tests/unit/codec/pods.json", "]"), {"tests/unit/codec/pods.yaml", "\nkind:"}}) {
    const std::string text = read_file(get_source_path(name));
    for (std::size_t size = 0; size < text.rfind(last_item); size += 7) {
      ASSERT_THAT(get_dump_error(text.substr(0, size)), StartsWith("dump:")) << name << " " << size;
    }
  }
}

TEST(PodDumpTest, RejectsNonIntegerNumber) {
  EXPECT_EQ(get_dump_error(absl::StrReplaceAll(std::string(kOnePod), {{"12345", "12345.0"}})),
            R"(dump:1: "12345.0" is not a whole number in plain digits)");
  for (const char* inserted_text : {"metadata: {name: p, deletionGracePeriodSeconds: 30s}",
                                    "status: {containerStatuses: [state: {terminated: {exitCode: 137.0}}]}"})
    EXPECT_THAT(get_dump_error(std::format("kind: Pod\n{}", inserted_text)),
                HasSubstr("is not a whole number"));
}

TEST(PodDumpTest, RejectsOtherInputWithLineNumber) {
  EXPECT_THAT(get_dump_error("NAME   READY   STATUS\nweb    0/1     Evicted\n"),
              HasSubstr("kubectl get pods -o json"));
  EXPECT_EQ(get_dump_error("{\"items\": [{}],\n\"kind\": \"PodList\"}"),
            "dump:2: an item of the list has no kind, and is not a pod");
  EXPECT_THAT(get_dump_error("kind: Pod\nmetadata: {creationTimestamp: yesterday}"),
              HasSubstr("is not a time"));
  EXPECT_THAT(get_dump_error(std::format("{{\"items\": [{},]}}", kOnePod)), HasSubstr("trailing comma"));
  EXPECT_THAT(get_dump_error("{\"a\":\"" + std::string(40 << 20, 'x')), HasSubstr("larger than 16 MiB"));
}

// A list in kubectl's format. inserted_text is appended to the 300th item.
std::string make_long_yaml_list(std::string_view inserted_text = "") {
  std::string text = "apiVersion: v1\nitems:\n";
  for (int i = 0; i < 400; ++i) {
    text += std::format(R"(- kind: Pod
  metadata:
    annotations:
      script: |
        - kind: Pod
            containers:
        a && b 2>&1
    name: p{0}
    namespace: n
  spec:
    containers:
    - args:
      - |
        one

        two
      name: main
    nodeName: '@{0}'
    volumes:
      - name: indented
  status:
    phase: Failed
{1})",
                        i, i == 299 ? inserted_text : "");
  }
  return text + "kind: List\n";
}

TEST(YamlDumpTest, ReadsLongListWithCrlfCommentsAndAnchors) {
  const std::string plain = make_long_yaml_list();
  for (const std::string& text :
       {plain, absl::StrReplaceAll(plain, {{"\n", "\r\n"}}), std::format("{0}---\n{0}", plain),
        make_long_yaml_list("# a comment\n\n"), make_long_yaml_list("  note: \"quoted\n- over lines\"\n"),
        absl::StrReplaceAll(plain,
                            {{"name: main\n    nodeName: '@7'", "name: &far '@far'\n    nodeName: '@7'"},
                             {"'@390'", "*far"}})}) {
    const std::vector<std::string> pods = parse_dump_pods(text);
    ASSERT_GE(pods.size(), 400U);
    EXPECT_EQ(pods[300], "n/p300 failed@300");
  }
}

TEST(YamlDumpTest, KeepsUserTextThatResemblesKeys) {
  const std::string item = R"(- apiVersion: v1
  metadata:
    labels:
      image: a
      ready: b
    name: p
    namespace: n
  spec:
    containers:
    - name: main
    dnsPolicy: ClusterFirst
    nodeName: node
  status:
    conditions:
    - lastProbeTime: null
      message: |-
        image: c
      type: Ready
    containerStatuses:
    - allocatedResources:
        cpu: 1
      image: app
      name: main
      state:
        terminated:
          exitCode: 3
      volumeMounts:
      - name: other
    - image: app
    hostIPs:
  # a comment
    -
      state: {terminated: {exitCode: 4}}
    message: |-
      fieldsV1:
      image: d
    phase: Pending
)";
  std::size_t pods = 0;
  const auto expect_all_fields = [&](const PodView& pod) {
    ++pods;
    EXPECT_THAT(pod.labels, testing::ElementsAre(KeyValue{"image", "a"}, KeyValue{"ready", "b"}));
    EXPECT_EQ(pod.node, "node");
    EXPECT_THAT(pod.conditions, testing::ElementsAre(Condition{.type = "Ready", .message = "image: c"}));
    EXPECT_THAT(pod.exits, testing::ElementsAre(ExitView{"main", 3}));
    EXPECT_EQ(pod.message, "fieldsV1:\nimage: d");
  };
  const std::string list = std::format("apiVersion: v1\nitems:\n{0}{0}kind: List\n", item);
  for_each_pod(list, expect_all_fields);
  for_each_pod(absl::StrReplaceAll(list, {{"\n", "\r\n"}}), expect_all_fields);
  EXPECT_EQ(pods, 4U);
}

TEST(YamlDumpTest, ReportsLineOfError) {
  for (const char* invalid_line :
       {"  kind: Pod\n", "\tkind: Pod\n", "  note: caf\xe9\n", "    startTime: yesterday\n"}) {
    const std::string text = make_long_yaml_list(invalid_line);
    EXPECT_THAT(get_dump_error(text), testing::ContainsRegex("^dump(:6[56][0-9]{2}:|.* at byte [0-9]{5};)"));
  }
  const std::string complete_list = make_long_yaml_list();
  EXPECT_THAT(get_dump_error(complete_list.substr(0, complete_list.rfind("kind: List"))),
              HasSubstr("expected the whole output"));
}

TEST(YamlDumpTest, LimitsApplyPerPodAfterAnchor) {
  std::string text = "items:\n";
  for (int index = 0; index < 1500; ++index) {
    text += std::format("- kind: Pod\n  metadata: {{namespace: n, name: p{}, finalizers: {}}}\n  a: [{}]\n",
                        index, index == 0 ? "&id001 [x]" : "*id001",
                        join(std::vector<std::string>(200, "1"), ","));
  }
  EXPECT_EQ(parse_dump_pods(text + "kind: List\n").size(), 1500U);
}

TEST(YamlDumpTest, RejectsExcessiveAliasExpansion) {
  const std::string text = std::format("items:\n- &big {{kind: Other, a: [{}]}}\n{}kind: List\n",
                                       join(std::vector<std::string>(20'000, "1"), ","),
                                       join(std::vector<std::string>(10'000, "- *big\n"), ""));
  EXPECT_THAT(get_dump_error(text), HasSubstr("aliases expand to more than"));
}

TEST(PodDumpTest, ReportsNoBreakSpace) {
  for (const char* name : {"tests/unit/codec/pods.json", "tests/unit/codec/pods.yaml"}) {
    const std::string original = read_file(get_source_path(name));
    for (const char* replacement : {":\u00a0", "\u00a0: "})
      EXPECT_THAT(get_dump_error(absl::StrReplaceAll(original, {{": ", replacement}})), HasSubstr("U+00A0"))
          << name;
  }
  EXPECT_THAT(
      get_dump_error("kind: Pod\nmetadata: {namespace: n, name: p}\nstatus:\n  phase\u00a0: Failed\n"),
      HasSubstr("U+00A0"));
  EXPECT_THAT(get_dump_error("kind: Pod\nmetadata: {namespace: n, name: p}\nstatus:\n  phase:\u00a0Failed\n"),
              HasSubstr("U+00A0"));
}

}  // namespace
}  // namespace podgc::test

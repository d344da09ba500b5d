// One libFuzzer program for every decoder and parser; PODGC_FUZZ_TARGET selects the target. An Error is an
// expected rejection. Any other exception, a sanitizer report or a failed `require` is a finding.

#include <cstdlib>
#include <fstream>
#include <map>

#include "base/gzip.hpp"
#include "codec/objects.hpp"
#include "codec/pod_dump.hpp"
#include "codec/streams.hpp"
#include "config/options.hpp"
#include "config/stored_policy.hpp"
#include "coordination/leader_elector.hpp"
#include "coordination/state_config_map.hpp"
#include "history/index.hpp"
#include "history/record.hpp"
#include "history/recovery.hpp"
#include "history/saved_logs.hpp"
#include "history/search.hpp"
#include "history/store.hpp"
#include "kube/api.hpp"
#include "kube/exec_plugin.hpp"
#include "model/termination_details.hpp"
#include "policy/planner.hpp"
#include "support/encode.hpp"
#include "support/files.hpp"
#include "support/kubeconfig.hpp"
#include "support/logs.hpp"

namespace podgc::test {
namespace {

constexpr Timestamp kFuzzNow{Timestamp::duration(1'800'000'000)};

void require(bool condition) {
  if (!condition) std::abort();
}

void ignore_parse_error(const auto& action) {
  try {
    action();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): expected for invalid input
  }
}

// Passes each pod through the decoder, the planner, and the history's writer and reader.
class Consumer {
 public:
  Consumer() { planner_.advance({Instant{1h}, kFuzzNow}); }

  void consume_pod(std::string_view message) {
    decode_pod(message, view_);
    planner_.observe(view_, EventSource::Watch);
    const std::string line = format_evidence_line(view_, decode_containers(message), {}, kFuzzNow);
    const RecordHead* const head = heads_.read(line);
    require(head != nullptr && head->name == view_.name && head->uid == view_.uid);
    output += line;
  }

  std::string output;

 private:
  Planner planner_{
      {.threshold = 1, .node_rules = true, .rules = {{.name = "r", .max = 1, .per = Per::Owner}}}};
  PodView view_;
  HeadReader heads_;
};

struct HealthyCandidate final : LeaderElector::Candidate {
  [[nodiscard]] LeaderElector::CandidateHealth get_health() const override {
    return LeaderElector::CandidateHealth::Healthy;
  }
  [[nodiscard]] LeaderStatus get_leader_status() const override { return {}; }
};

// The result must not depend on the chunk boundaries.
void compare_chunk_sizes(std::string_view input, const auto& decode) {
  const auto decode_in_chunks = [&](std::size_t chunk_size) {
    Consumer consumer;
    std::vector<std::string_view> chunks;
    for (std::size_t offset = 0; offset < input.size(); offset += chunk_size)
      chunks.push_back(input.substr(offset, chunk_size));
    ignore_parse_error([&] {
      decode(chunks, consumer);
      consumer.output += "whole";
    });
    return consumer.output;
  };
  require(decode_in_chunks(input.size()) == decode_in_chunks(1 + (input.size() % 7)));
}

void fuzz_list(std::string_view input) {
  compare_chunk_sizes(input, [](const auto& chunks, Consumer& consumer) {
    ListDecoder decoder("Pod");
    for (const auto chunk : chunks)
      decoder.feed(chunk, [&](std::string_view item) { consumer.consume_pod(item); });
    decoder.finish();
  });
}

void fuzz_watch(std::string_view input) {
  compare_chunk_sizes(input, [](const auto& chunks, Consumer& consumer) {
    WatchDecoder decoder("Pod");
    for (const auto chunk : chunks)
      decoder.feed(chunk, [&](EventType, std::string_view object) { consumer.consume_pod(object); });
  });
}

// Small responses from a server or an exec plugin.
void fuzz_responses(std::string_view input) {
  std::ignore = classify_response({.code = 404, .body = std::string(input)}, "pods", "a");
  ignore_parse_error([&] { std::ignore = decode_node(input); });
  ignore_parse_error([&] { std::ignore = parse_exec_credential(input, "v1"); });
  ignore_parse_error([&] { std::ignore = HeadReader().read(input); });
  ignore_parse_error([&] { std::ignore = decode_namespace(input); });
  std::ignore =
      parse_overrides(std::array{KeyValue{"podgc/keep", input}}, std::array{KeyValue{"podgc/ttl", input}});
  std::ignore = parse_termination_details(input, input, RecordTail(input).exits);
  std::ignore = parse_http_date(input);
  require(!has_control_character(escape_control_characters(input)));

  CapturingLog log;
  Health health(log);
  const HealthyCandidate candidate;
  const ControllerStatus status{.phase = ControllerPhase::Working};
  Now now;
  LeaderElector elector("home", "me", candidate, status, now, log, health);
  for (int step = 0; step < 3; ++step) {
    PollContext context(now.local += 1h);
    elector.advance(now.local);
    if (elector.poll(context)) elector.on_response({}, {.code = 200, .body = std::string(input)}, now.local);
  }
}

void fuzz_dump(std::string_view input) {
  const ByteSource read = make_byte_source(input);
  ignore_parse_error(
      [&] { read_pod_dump(read, "dump", [](const PodView& pod) { require(!pod.name.empty()); }); });
}

// The config, with the selectors and durations in it; and the kubeconfig.
void fuzz_config(std::string_view input) {
  ignore_parse_error([&] {
    const std::string text = format_policy(parse_config(input, "podgc.yaml").policy);
    require(format_policy(parse_config(text, "again").policy) == text);
  });
  ignore_parse_error([&] { std::ignore = Selector::parse(input); });
  ignore_parse_error([&] { require(parse_duration(input) >= 0s); });
  ignore_parse_error([&] { std::ignore = bypasses_proxy(Url::parse(input, "https"), input); });
  // Skips a kubeconfig with file references, which could make the fuzzer read any file on the machine.
  if (!input.contains("current-context") || input.contains("tokenFile") || input.contains('\\')) return;
  if (count_occurrences(input, "-data") !=
      count_occurrences(input, "client-") + count_occurrences(input, "certificate-authority"))
    return;
  static const TempDirectory files;
  ignore_parse_error([&] { std::ignore = load_kubeconfig({.file = files.write("kubeconfig", input)}); });
}

// The Lease's status annotation, podgc-state and the compressed policy in it.
void fuzz_state(std::string_view input) {
  if (const auto stored = read_state("home", {.code = 200, .body = std::string(input)}))
    require(parse_state(serialize_state(*stored)).state == stored->state);
  ignore_parse_error([&] { std::ignore = deserialize_policy(input); });
  const rapidjson::Document lease = parse_json(input);
  if (const auto report = LeaderStatus::parse_from_lease(lease)) require(is_json(report->json()));
}

std::vector<std::string> search_lines(const Path& directory, const HistoryQuery& query) {
  std::vector<std::string> lines;
  search_history({&directory, 1}, query, [&](const HistoryEntry& entry) {
    lines.push_back(std::format("{} {}", to_string(entry.outcome), entry.evidence_line));
  });
  return lines;
}

// The input is a segment, plain or gzipped. A plain one is also compressed and indexed, which must not change
// a query's result, and is then read through an index that the input has overwritten in part.
void fuzz_history(std::string_view input) {
  const TempDirectory files;
  const Path& directory = files.path();
  const Path segment = files.write("podgc-1.jsonl", input);
  files.write("logs-1.jsonl", input);
  const HistoryQuery query{.name = "a"};
  ignore_parse_error([&] {
    std::ignore = find_saved_logs({&directory, 1}, "ns", "a");
    std::ignore = format_going_lines(directory, recover_recorded_pods(directory), kFuzzNow);
    std::ignore = search_lines(directory, {.owner = "j*", .reasons = {"oom*"}});
    const std::vector<std::string> expected = search_lines(directory, query);

    rename(segment, get_compressed_path(segment));
    index_older_segments(directory);
    auto index = SegmentIndex::load(segment);
    if (!index) return;
    require(search_lines(directory, query) == expected);

    // The index has a CRC, so the fields are overwritten before it is computed.
    const std::span blocks = std::as_writable_bytes(std::span(index->blocks));
    std::ranges::copy(std::as_bytes(std::span(input)) | std::views::reverse | std::views::take(blocks.size()),
                      blocks.begin());
    files.write(get_index_path(segment).filename(), index->bytes());
    std::ignore = search_lines(directory, query);
  });
}

struct Target {
  void (*run)(std::string_view);
  std::vector<std::string> seeds;
};

std::map<std::string, Target> make_fuzz_targets() {
  const PodSpec evicted =
      pod("a").owned_by("Job", "j").with_label("podgc/keep", "no").ended(Cause::Evicted).with_size(0);
  const std::vector<std::string> items{
      encode(evicted), encode(pod("b").with_finalizer().deleting(0)),
      encode(pod("c").ended(Cause::Failed).owned_by(evicted)),
      encode(
          make_controller_manager_pod("n", {"--controllers=*,-podgc", "--terminated-pod-gc-threshold=9"}))};
  const auto read_seed_file = [](const char* name) { return read_file(get_source_path(name)); };
  return {
      {"list", {fuzz_list, {encode_list("Pod", items, 7, "token")}}},
      {"watch",
       {fuzz_watch,
        {encode_watch_frame("ADDED", wrap_in_envelope("Pod", items[0])) +
         encode_watch_frame("DELETED", wrap_in_envelope("Pod", items[1]))}}},
      {"answers",
       {fuzz_responses,
        {encode_status(404, "NotFound", R"(admission webhook "w" denied)", "pods", "a"),
         encode(NodeSpec{"n", false, true}),
         format_outcome_line("ns", "a", "u", Outcome::Refused, "w", kFuzzNow),
         format_evidence_line({.name = "a", .uid = "u"}, {}, {}, kFuzzNow),
         R"({"kind":"Lease","metadata":{"labels":{"a":"b"}},"spec":{"holderIdentity":"x","leaseDurationSeconds":15,"leaseTransitions":1}})",
         R"({"kind":"ExecCredential","apiVersion":"v1","status":{"token":"t","expirationTimestamp":"2026-01-01T00:00:00+01:00"}})"}}},
      {"state",
       {fuzz_state,
        {put_state("home", {{compress_gzip("{}"),
                             {{compress_gzip("{threshold: 1}"), 7, kFuzzNow}},
                             {{"id", "why", kFuzzNow}}}})
             .body,
         compress_gzip(read_seed_file("config/podgc.yaml")),
         std::format(
             R"({{"spec":{{"holderIdentity":"h"}},"metadata":{{"annotations":{{"podgc/status":{}}}}}}})",
             quote_json(LeaderStatus{.holder = "h", .active_blocks = {{"paused", "why"}}}.json()))}}},
      {"history",
       {fuzz_history,
        {format_evidence_line({.ns = "ns", .name = "a", .uid = "u"}, {}, {}, kFuzzNow, LineType::Ending) +
             format_going_line("ns", "a", "u", kFuzzNow) +
             format_log_line({kFuzzNow, "u", "ns", "a", "c", "text"}),
         format_evidence_line({.ns = "ns", .name = "a", .uid = "v"}, {}, {}, kFuzzNow) +
             format_outcome_line("ns", "a", "v", Outcome::Refused, "w", kFuzzNow),
         read_seed_file("tests/unit/history/v1/podgc-20260101T120000.000000Z-41.jsonl.gz"),
         read_seed_file("tests/unit/history/v1/podgc-20260101T120001.000000Z-42.jsonl")}}},
      {"dump",
       {fuzz_dump,
        {read_seed_file("tests/unit/codec/pods.json"), read_seed_file("tests/unit/codec/pods.yaml")}}},
      {"config",
       {fuzz_config,
        {read_seed_file("config/podgc.yaml"), read_seed_file("config/examples/batch.yaml"),
         "a in (b,c),!d,e>1", "1h30m", "https://[::1]:6443/p",
         format_kubeconfig("server: 'https://h', proxy-url: 'http://u:p@h'",
                           "as: a, exec: {command: c, apiVersion: client.authentication.k8s.io/v1}")}}},
  };
}

}  // namespace
}  // namespace podgc::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto run =
      podgc::test::make_fuzz_targets().at(podgc::get_environment_variable("PODGC_FUZZ_TARGET")).run;
  run({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Writes the seeds into the corpus directory, which is the first argument. However the program is started, a
// finding is saved beside it, and not in the working directory.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const podgc::Path corpus = (*argv)[1];
  const auto target =
      podgc::test::make_fuzz_targets().at(podgc::get_environment_variable("PODGC_FUZZ_TARGET"));
  for (std::size_t i = 0; i < target.seeds.size() && is_directory(corpus); ++i) {
    std::ofstream(corpus / std::format("seed-{}", i), std::ios::binary) << target.seeds[i];
  }
  static std::string prefix = std::format("-artifact_prefix={}/{}-",
                                          std::filesystem::canonical("/proc/self/exe").parent_path().string(),
                                          podgc::get_environment_variable("PODGC_FUZZ_TARGET"));
  static std::vector<char*> arguments(*argv, *argv + *argc);
  arguments.push_back(prefix.data());
  *argc = static_cast<int>(arguments.size());
  *argv = arguments.data();
  return 0;
}

#include <csignal>
#include <fstream>
#include <thread>

#include <boost/algorithm/string/replace.hpp>
#include <boost/asio/post.hpp>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/backoff.hpp"
#include "base/json.hpp"
#include "history/index.hpp"
#include "history/saved_logs.hpp"
#include "history/search.hpp"
#include "history/segments.hpp"
#include "history/writer.hpp"
#include "support/files.hpp"
#include "support/logs.hpp"
#include "support/process.hpp"
#include "unit/planner_fixture.hpp"

// Emulates NFS for every test: flock(LOCK_EX) fails with EBADF on a read-only descriptor.
extern "C" int flock(int fd, int operation) noexcept {
  if ((operation & LOCK_EX) == 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
    return static_cast<int>(syscall(SYS_flock, fd, operation));
  errno = EBADF;
  return -1;
}

namespace podgc::test {
namespace {

std::string format_pod_evidence(const PodSpec& spec, Timestamp time = kNoon) {
  const std::string message = encode(spec);
  PodView view;
  decode_pod(message, view);
  return format_evidence_line(view, decode_containers(message),
                              {get_cause(view), Trigger::Max, "debris", spec.finished}, time);
}

std::string format_pod_outcome(const PodSpec& spec, Outcome outcome, Timestamp time = kNoon) {
  return format_outcome_line(spec.ns, spec.name, spec.uid, outcome,
                             outcome == Outcome::Refused ? "guard" : "", time);
}

class HistoryStoreTest : public testing::Test {
 protected:
  // "NAME OUTCOME"
  std::vector<std::string> search_outcomes(const HistoryQuery& query = {}) {
    std::vector<std::string> lines;
    coverage = search_history(directories, query, [&](const HistoryEntry& entry) {
      lines.push_back(std::format("{} {}", entry.head.name, to_string(entry.outcome)));
    });
    return lines;
  }

  static void append_deleted_pods(HistoryStore& store, const std::string& prefix, std::size_t count) {
    for (const PodSpec& spec : make_pods(ended(prefix).with_size(2600), count)) {
      store.append(format_pod_evidence(spec) + format_pod_outcome(spec, Outcome::Deleted));
      store.compact_segments();
    }
  }

  TempDirectory files;
  std::vector<Path> directories{files.path()};
  // Segments of 64 KiB.
  HistoryOptions small_segments{files.path(), 1 << 20};
  HistoryCoverage coverage;
};

// RapidJSON's SIMD path depends on a character's offset within a 16-byte block.
TEST_F(HistoryStoreTest, EscapesEveryControlCharacterAtAnyOffset) {
  for (char control = 0; control < ' '; ++control) {
    for (std::size_t offset = 0; offset < 32; ++offset) {
      PodSpec spec = ended("hostile");
      spec.message = std::string(offset, 'x') + control + std::string(48, 'x');
      const std::string line = format_pod_evidence(spec);
      ASSERT_EQ(std::ranges::count_if(line, [](unsigned char byte) { return byte < ' '; }), 1) << line;
      ASSERT_EQ(Json(parse_json(line))["message"].text(), spec.message);
      ASSERT_FALSE(quote_json(spec.message).contains(std::string(1, control)));
    }
  }
}

TEST_F(HistoryStoreTest, ReadsUnescapedControlCharactersFromFirstRelease) {
  const std::string message = "\x1b[31mred \x1a\x1c\x1d\x1e\x1f";
  HistoryStore(small_segments)
      .append(
          R"({"v":1,"type":"evidence","time":"2026-01-01T12:00:00Z","uid":"u","namespace":"n","name":"p","message":")" +
          message + R"(","labels":{}})" + '\n');
  std::vector<std::string> messages;
  coverage = search_history(directories, {}, [&](const HistoryEntry& entry) {
    messages.emplace_back(entry.head.message);
    messages.emplace_back(Json(parse_json(entry.evidence_line))["message"].text());
  });
  EXPECT_THAT(messages, ElementsAre(message, message));
  EXPECT_EQ(coverage.damaged_lines, 0U);
}

// Every later release must read these files. Add a directory for a new format, and never change one.
TEST_F(HistoryStoreTest, ReadsFormatVersionOne) {
  directories = {get_source_path("tests/unit/history/v1")};
  EXPECT_THAT(search_outcomes(), ElementsAre("web-6d4b-x deleted", "guarded refused", "raced gone",
                                             "relabelled changed", "cut-off unconfirmed"));
  EXPECT_EQ(coverage.damaged_lines, 0U);
  EXPECT_THAT(search_outcomes({.ns = "shop",
                               .owner = "deployment/web",
                               .node = "node-*",
                               .causes = {Cause::Evicted},
                               .since = get_time_before_noon(24h),
                               .until = get_time_before_noon(24h)}),
              ElementsAre("web-6d4b-x deleted"));
}

// These files add ending and going lines, and an index whose layout is no longer read.
TEST_F(HistoryStoreTest, ReadsHistoryOfSecondRelease) {
  directories = {get_source_path("tests/unit/history/v1-release-0.2.0")};
  EXPECT_THAT(search_outcomes(), ElementsAre("evicted deleted", "deleted-by-user gone", "still-there present",
                                             "succeeded deleted"));
  EXPECT_EQ(coverage.damaged_lines, 0U);
  EXPECT_THAT(search_outcomes({.name = "deleted-by-user"}), ElementsAre("deleted-by-user gone"));
  EXPECT_THAT(recover_recorded_pods(directories[0]),
              ElementsAre(hash_uid("fb466d89-4a68-4f2c-8400-ca0c861d3633")));
}

TEST_F(HistoryStoreTest, WritesFormatVersionOne) {
  PodSpec spec = ended("web-6d4b-x", Cause::Evicted)
                     .in("shop")
                     .owned_by("ReplicaSet", "web-6d4b")
                     .with_label("pod-template-hash", "6d4b")
                     .with_size(2600);
  spec.uid = make_uid(1);
  SegmentReader stored(list_segments(get_source_path("tests/unit/history/v1")).front());
  for (const std::string& line : {format_pod_evidence(spec), format_pod_outcome(spec, Outcome::Deleted)}) {
    const std::string added = R"("workload":{"kind":"Deployment","name":"web"},)";
    EXPECT_EQ(boost::replace_first_copy(line, added, ""), std::format("{}\n", stored.read_line().value()));
  }
}

TEST_F(HistoryStoreTest, RejectsLaterFormatVersion) {
  files.write("podgc-1.jsonl", "{\"v\":2,\"type\":\"evidence\"}\n");
  EXPECT_THAT(get_error_message([&] { return search_outcomes(); }),
              HasSubstr("podgc-1.jsonl:1: format version 2 needs a later release"));
}

TEST_F(HistoryStoreTest, MergesPodRecordsAcrossDirectoriesAndDeletedIsFinal) {
  const PodSpec first = ended("web-0");
  const PodSpec second = ended("web-0");
  const PodSpec retried = ended("retried");
  files.write("a/podgc-1.jsonl", format_pod_evidence(first, get_time_before_noon(3s)) +
                                     format_pod_outcome(first, Outcome::Deleted, get_time_before_noon(3s)) +
                                     format_pod_evidence(retried, get_time_before_noon(3s)) +
                                     format_pod_outcome(retried, Outcome::Refused, get_time_before_noon(3s)));
  files.write("b/podgc-1.jsonl", format_pod_evidence(first, get_time_before_noon(2s)) +
                                     format_pod_outcome(first, Outcome::Changed, get_time_before_noon(2s)) +
                                     format_pod_evidence(second) +
                                     format_pod_outcome(second, Outcome::Refused) +
                                     format_pod_evidence(retried));
  directories = {files / "a", files / "b"};
  EXPECT_THAT(search_outcomes(), ElementsAre("web-0 deleted", "web-0 refused", "retried unconfirmed"));
  EXPECT_THAT(search_outcomes({.outcomes = {Outcome::Deleted}}), ElementsAre("web-0 deleted"));
  EXPECT_THAT(search_outcomes({.limit = 1}), ElementsAre("retried unconfirmed"));
  EXPECT_EQ(coverage.matches, 3U);
  EXPECT_EQ(coverage.first, get_time_before_noon(3s));
}

TEST_F(HistoryStoreTest, PreservesMessageThatResemblesJson) {
  PodSpec spec = ended("p");
  spec.message = "\",\"labels\":{}}\n{\"v\":9}\x1b";
  files.write("podgc-1.jsonl", format_pod_evidence(spec));
  std::string message;
  search_history(directories, {}, [&](const HistoryEntry& entry) { message += entry.head.message; });
  EXPECT_EQ(message, spec.message);
}

TEST_F(HistoryStoreTest, SkipsLastLineTruncatedAtAnyOffset) {
  const std::string complete_line = format_pod_evidence(ended("whole"));
  const std::string truncated_line = format_pod_evidence(ended("torn"));
  for (std::size_t size = 1; size < truncated_line.size(); ++size) {
    files.write("podgc-1.jsonl", complete_line + truncated_line.substr(0, size));
    ASSERT_THAT(search_outcomes(), ElementsAre("whole unconfirmed")) << size;
    ASSERT_EQ(coverage.damaged_lines, 1U);
  }
  HistoryStore store(small_segments);
  append_deleted_pods(store, "next", 1);
  EXPECT_THAT(search_outcomes(), ElementsAre("whole unconfirmed", "next-00000 deleted"));
}

TEST_F(HistoryStoreTest, RecoversFromPartialWriteOnFullDisk) {
  HistoryStore store(small_segments);
  append_deleted_pods(store, "before", 1);
  const std::string lines = format_pod_evidence(ended("a")) + format_pod_evidence(ended("b"));
  rlimit original_limit{};
  getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit reduced_limit{file_size(list_segments(files.path()).front()) + lines.size() - 100,
                             original_limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &reduced_limit);
  const std::string error = get_error_message([&] { store.append(lines); });
  setrlimit(RLIMIT_FSIZE, &original_limit);
  EXPECT_THAT(error, HasSubstr("File too large"));
  store.append(lines);
  EXPECT_THAT(search_outcomes(), ElementsAre("before-00000 deleted", "a unconfirmed", "b unconfirmed"));
  EXPECT_EQ(coverage.damaged_lines, 0U);
}

TEST_F(HistoryStoreTest, DetectsRemovedSegmentFile) {
  HistoryStore store(small_segments);
  append_deleted_pods(store, "before", 1);
  remove_all(files.path());
  const std::string line = format_pod_evidence(ended("after"));
  EXPECT_THAT(get_error_message([&] { store.append(line); }), HasSubstr("removed while in use"));
  store.append(line);
  EXPECT_THAT(search_outcomes(), ElementsAre("after unconfirmed"));
}

TEST_F(HistoryStoreTest, WriterReportsEachSyncWithoutFurtherAppend) {
  asio::io_context io;
  CapturingLog log;
  Health health(log);
  bool is_notified = false;
  HistoryWriter writer(io, small_segments, health, [&] { is_notified = true; });
  for (SequenceNumber line = 1; line <= 3; ++line) {
    asio::post(io, [&] { EXPECT_EQ(writer.try_append(format_pod_evidence(ended("p"))), line); });
    io.restart();
    io.run();
    EXPECT_TRUE(std::exchange(is_notified, false));
    EXPECT_EQ(writer.last_synced(), line);
    EXPECT_EQ(search_outcomes().size(), line);
  }
}

TEST_F(HistoryStoreTest, ReadsAllRecordsWhileTwoWritersRotate) {
  std::atomic<int> finished = 0;
  const auto write = [&](const std::string& prefix) {
    HistoryStore store(small_segments);
    append_deleted_pods(store, prefix, 300);
    ++finished;
  };
  const std::jthread first(write, "a");
  const std::jthread second(write, "b");
  for (std::size_t previous_count = 0; finished < 2;) {
    const std::size_t current_count = search_outcomes().size();
    ASSERT_GE(current_count, std::exchange(previous_count, current_count));
  }
  EXPECT_THAT(search_outcomes(), AllOf(testing::SizeIs(600), Each(HasSubstr("deleted"))));
  EXPECT_GT(list_segments(files.path()).size(), 8U);
}

TEST_F(HistoryStoreTest, EnforcesSizeLimitByRemovingOnlyOldestSegments) {
  files.write("notes.jsonl", "mine");
  HistoryStore store({files.path(), 128 << 10});
  append_deleted_pods(store, "p", 400);
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(files.path())) bytes += entry.file_size();
  EXPECT_LE(bytes, 128U << 10U);
  const auto kept = search_outcomes();
  ASSERT_THAT(kept.size(), AllOf(testing::Gt(50U), testing::Lt(400U)));
  EXPECT_EQ(kept.front(), std::format("p-{:05} deleted", 400 - kept.size()));
  EXPECT_EQ(kept.back(), "p-00399 deleted");
  EXPECT_EQ(read_file(files / "notes.jsonl"), "mine");
}

TEST_F(HistoryStoreTest, SearchesNestedPerNodeDirectories) {
  const PodSpec both = ended("both");
  files.write("cp-1/podgc-1.jsonl", format_pod_evidence(both));
  files.write("cp-2/var/lib/podgc/podgc-2.jsonl",
              format_pod_evidence(both) + format_pod_outcome(both, Outcome::Deleted));
  EXPECT_THAT(search_outcomes(), ElementsAre("both deleted"));
}

TEST_F(HistoryStoreTest, TruncatesRecordsTo8KiBAndFlagsThem) {
  const auto format_filled_record = [](std::string_view filler, std::size_t repeats, std::size_t items) {
    std::string text;
    for (std::size_t i = 0; i < repeats; ++i) text += filler;
    const std::vector<KeyValue> pairs(items, {text, text});
    const PodView pod{.ns = "ns",
                      .name = "p",
                      .uid = "u",
                      .labels = pairs,
                      .owner = {text, text, text},
                      .node = text,
                      .phase = text,
                      .reason = text,
                      .message = text,
                      .conditions = std::vector<Condition>(items, {text, text, text, text})};
    return format_evidence_line(pod, std::vector<ContainerView>(items, {text, text, false, pairs, pairs}), {},
                                kNoon);
  };
  constexpr std::string_view kTruncatedField = R"("truncated":true)";
  const std::string invalid_utf8_escape = escape_control_characters("\xff");
  EXPECT_THAT(format_filled_record("a", 20, 3),
              AllOf(HasSubstr(std::string(20, 'a')), Not(HasSubstr(kTruncatedField))));
  for (const char* filler : {"a", "日", "\x01"}) {
    for (const auto& [repeats, items] : {std::pair(30'000UL, 1UL), {60UL, 100UL}, {2000UL, 8UL}}) {
      const std::string line = format_filled_record(filler, repeats, items);
      EXPECT_LE(line.size(), kMaxRecordBytes);
      EXPECT_THAT(escape_control_characters(line),
                  AllOf(HasSubstr(kTruncatedField), Not(HasSubstr(invalid_utf8_escape))));
      EXPECT_TRUE(is_json(trim(line)));
    }
  }
}

std::string format_pod_ending(const PodSpec& spec, Timestamp time = kNoon) {
  return boost::replace_first_copy(format_pod_evidence(spec, time), "evidence", "ending");
}

TEST_F(HistoryStoreTest, AttemptRecordsTakePrecedenceOverWatchRecords) {
  const std::vector<PodSpec> pods{ended("a"), ended("b"), ended("c"), ended("d")};
  const Timestamp later = add_to_timestamp(kNoon, 1min);
  HistoryStore({files / "leader"})
      .append(format_pod_evidence(pods[0]) + format_pod_outcome(pods[0], Outcome::Deleted) +
              format_pod_evidence(pods[1]) + format_pod_outcome(pods[1], Outcome::Refused));
  HistoryStore standby({files / "standby"});
  for (const PodSpec& spec : pods) standby.append(format_pod_ending(spec, later));
  for (const PodSpec& spec : {pods[0], pods[2]})
    standby.append(format_going_line(spec.ns, spec.name, spec.uid, later));
  EXPECT_THAT(search_outcomes(), ElementsAre("a deleted", "b refused", "c gone", "d present"));
  EXPECT_THAT(search_outcomes({.until = kNoon, .by_record_time = true}),
              ElementsAre("a deleted", "b refused"));

  const UidSet present = recover_recorded_pods(files / "standby");
  EXPECT_EQ(present, (UidSet{hash_uid(pods[1].uid), hash_uid(pods[3].uid)}));
  EXPECT_THAT(format_going_lines(files / "standby", present, later),
              ElementsAre(HasSubstr(R"("name":"b")"), HasSubstr(R"("name":"d")")));
  EXPECT_EQ(find_oldest_record_time(files / "standby"), later);
}

TEST_F(HistoryStoreTest, SavedLogsEvictOnlyOlderLogs) {
  const HistoryOptions options{files.path(), 1 << 20};
  HistoryStore records(options);
  HistoryStore logs(options, SegmentKind::Logs);
  append_deleted_pods(records, "p", 300);
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    std::string random_text(10'000, ' ');
    for (char& letter : random_text) letter = static_cast<char>('A' + (random() % 26));
    logs.append(
        format_log_line({kNoon, make_uid(1), "default", std::format("log-{}", i), "main", random_text}));
    logs.compact_segments();
  }
  EXPECT_EQ(search_outcomes().size(), 300U);
  EXPECT_THAT(find_saved_logs(directories, "default", "log-0"), IsEmpty());
  EXPECT_EQ(find_saved_logs(directories, "default", "log-198").size(), 1U);
  std::uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(files.path())) bytes += file.file_size();
  EXPECT_LE(bytes, options.max_bytes);
}

TEST_F(HistoryStoreTest, IntentStandsForPodOnlyWithoutFullRecord) {
  const std::vector<PodSpec> pods{ended("evidence").with_label("app", "a"),
                                  ended("ending").with_label("app", "a"), ended("intent")};
  HistoryStore store(small_segments);
  store.append(format_pod_ending(pods[1], kNoon));
  for (const PodSpec& spec : pods)
    store.append(format_evidence_line({.ns = spec.ns, .name = spec.name, .uid = spec.uid}, {},
                                      {Cause::Failed, Trigger::Max, "debris", spec.finished}, kNoon,
                                      LineType::Intent));
  store.append(format_pod_evidence(pods[0]) + format_pod_outcome(pods[0], Outcome::Deleted));

  std::map<std::string, LineType> types;
  std::ignore = search_history(directories, {}, [&](const HistoryEntry& entry) {
    types[std::string(entry.head.name)] = entry.head.type;
  });
  EXPECT_THAT(types, ElementsAre(Pair("ending", LineType::Ending), Pair("evidence", LineType::Evidence),
                                 Pair("intent", LineType::Intent)));
  EXPECT_THAT(search_outcomes(),
              testing::UnorderedElementsAre("evidence deleted", "ending unconfirmed", "intent unconfirmed"));
  // An intent has no labels, so it must not match a selector such as `!app`.
  EXPECT_THAT(search_outcomes({.labels = [](std::span<const KeyValue> labels) { return labels.empty(); }}),
              IsEmpty());
}

TEST_F(HistoryStoreTest, SearchResultIsSameWithValidMissingOrCorruptIndex) {
  HistoryStore store({files.path(), 2 << 20});
  std::string late_outcomes;
  for (std::size_t i = 0; i < 900; ++i) {
    const PodSpec spec = ended(std::format("p{}", i), Cause::Failed, 1min * (900 - i))
                             .on(std::format("node-{}", i % 7))
                             .owned_by("ReplicaSet", std::format("web{}-h", i % 11))
                             .with_label("pod-template-hash", "h");
    store.append(format_pod_evidence(spec) + (i == 50 ? "{torn\n" : ""));
    store.compact_segments();
    if (i % 2 == 0) late_outcomes += format_pod_outcome(spec, Outcome::Deleted);
    if (i % 300 == 299) store.append(std::exchange(late_outcomes, {}));
  }
  const auto run_queries = [&] {
    std::vector<std::vector<std::string>> all;
    for (const HistoryQuery& query :
         std::initializer_list<HistoryQuery>{{.name = "p4"},
                                             {.owner = "Deployment/web3"},
                                             {.owner = "web3-h", .limit = 5},
                                             {.node = "node-2"},
                                             {.since = get_time_before_noon(400min)}}) {
      all.push_back(search_outcomes(query));
      EXPECT_THAT(all.back(), Not(IsEmpty()));
      EXPECT_EQ(coverage.damaged_lines, 1U);
      EXPECT_EQ(coverage.first, kNoon);
    }
    return all;
  };
  const std::vector<Path> segments = list_segments(files.path());
  ASSERT_TRUE(SegmentIndex::load(segments[1]));
  const auto indexed = run_queries();
  resize_file(get_index_path(segments[0]), 100);
  remove(get_index_path(segments[1]));
  EXPECT_EQ(run_queries(), indexed);
  for (const Path& segment : segments) remove(get_index_path(segment));
  EXPECT_EQ(run_queries(), indexed);
}

TEST_F(HistoryStoreTest, IndexingOldSegmentsPreservesContentAndModificationTime) {
  copy(get_source_path("tests/unit/history/v1"), files.path());
  const auto read_all_segments = [&] {
    return run_or_throw({"sh", "-c", R"(zcat -f "$0"/podgc-*)", files.path()});
  };
  run_or_throw(
      {"sh", "-c", R"(gzip -qf "$0"/podgc-*.jsonl; touch -d 2026-01-01 "$0"/podgc-*)", files.path()});
  const std::string before = read_all_segments();
  const std::vector<std::string> pods = search_outcomes({.since = Timestamp{}});
  const Path first = list_segments(files.path()).front();
  const auto modification_time = last_write_time(get_compressed_path(first));
  index_older_segments(files.path());
  EXPECT_TRUE(SegmentIndex::load(first));
  EXPECT_EQ(read_all_segments(), before);
  EXPECT_EQ(last_write_time(get_compressed_path(first)), modification_time);
  EXPECT_THAT(search_outcomes({.since = Timestamp{}}), AllOf(Not(IsEmpty()), pods));
}

TEST_F(HistoryStoreTest, RecoversPresentPodsFromIndexesAlone) {
  const auto pods = make_pods(ended("p"), 600);
  UidSet expected;
  {
    HistoryStore store(small_segments);
    for (std::size_t i = 0; i < pods.size(); ++i) {
      store.append(format_pod_ending(pods[i], kNoon));
      expected.insert(hash_uid(pods[i].uid));
      const Outcome outcome = std::array{Outcome::Deleted, Outcome::Refused, Outcome::Gone}[i % 3];
      if (i % 2 == 0) store.append(format_pod_outcome(pods[i / 2], outcome));
      if (i % 2 == 0 && outcome != Outcome::Refused) expected.erase(hash_uid(pods[i / 2].uid));
      store.compact_segments();
    }
  }
  ASSERT_EQ(expected.size(), 400U);
  EXPECT_EQ(recover_recorded_pods(files.path()), expected);
  EXPECT_THAT(format_going_lines(files.path(), {hash_uid(pods[400].uid)}, kNoon),
              ElementsAre(HasSubstr(pods[400].name)));

  const std::vector<Path> segments = list_segments(files.path());
  ASSERT_GT(segments.size(), 3U);
  std::filesystem::remove(get_index_path(segments[1]));
  const Path compressed_path = get_compressed_path(segments[2]);
  std::ofstream(compressed_path, std::ios::in) << std::string(file_size(compressed_path), 'x');
  EXPECT_EQ(recover_recorded_pods(files.path()), expected)
      << "segment 1 has no index, and segment 2 is corrupt but has its index";
}

TEST(HistoryRecordTest, MasksCredentialsInImageAndMessage) {
  const std::string digest = "@sha256:" + std::string(64, 'a');
  for (const auto& [image, expected] : std::vector<std::pair<std::string, std::string>>{
           {"user:secret@registry.example/app:1", "***@registry.example/app:1"},
           {"https://user:se@cr/et@registry.example/app" + digest,
            "https://***@registry.example/app" + digest},
           {"registry.example:5000/app" + digest, "registry.example:5000/app" + digest}}) {
    PodSpec spec = ended("p");
    spec.image = image;
    spec.message = "cannot pull " + image;
    EXPECT_THAT(format_pod_evidence(spec), AllOf(HasSubstr(std::format(R"("image":"{}")", expected)),
                                                 HasSubstr(std::format(R"("cannot pull {}")", expected))));
  }
}

}  // namespace
}  // namespace podgc::test


#include "base/abseil.hpp"
#include "support/running_agent.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

// Each case runs for both commands and both syntaxes.
class DumpFilesTest : public testing::TestWithParam<std::tuple<const char*, bool>> {
 protected:
  static std::string read_sample(const std::string& name) {
    return read_file(get_source_path("tests/unit/cli/dumps/" + name));
  }

  // A leading comment makes podgc parse the JSON as YAML.
  Path write_dump(const std::string& name, const std::string& json) {
    create_directories((files / name).parent_path());
    return files.write(name, std::get<1>(GetParam())
                                 ? "# YAML\n" + absl::StrReplaceAll(json, {{"\n}\n{", "\n}\n---\n{"}})
                                 : json);
  }
  static StringList make_command(const std::vector<Path>& dumps) {
    StringList arguments{get_program_path(), std::get<0>(GetParam()), "--config=/dev/null",
                         "--causes=evicted"};
    for (const Path& dump : dumps) arguments.push_back("--filename=" + dump.string());
    return arguments;
  }
  static testing::AssertionResult has_pods(const std::vector<Path>& dumps, std::size_t count) {
    const Result result = run(make_command(dumps));
    const bool reports_count =
        result.err.contains("Found " + format_count(count, "pod")) ||
        result.err.contains(count == 0 ? "Nothing to delete"
                                       : "\n" + format_count(count, "pod") + " would be deleted");
    return testing::AssertionResult(result.status == 0 && reports_count) << result.err;
  }
  static std::string run_expecting_failure(const StringList& arguments) {
    const Result result = run(arguments);
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(result.out, "");
    return result.err;
  }

  TempDirectory files;
};

TEST_P(DumpFilesTest, AcceptsEmptyListOtherKindsAndGzip) {
  EXPECT_TRUE(has_pods({write_dump("none", read_sample("empty-namespace.json"))}, 0));
  const Path all = write_dump("all", read_sample("get-all.json"));
  EXPECT_TRUE(has_pods({all}, 1));
  run_or_throw({"gzip", all});
  EXPECT_TRUE(has_pods({files / "all.gz"}, 1));
  resize_file(files / "all.gz", file_size(files / "all.gz") - 4);
  EXPECT_THAT(run_expecting_failure(make_command({files / "all.gz"})), HasSubstr("corrupt or truncated"));
}

TEST_P(DumpFilesTest, RejectsPartialListAndDumpMixedWithLogs) {
  EXPECT_THAT(run_expecting_failure(make_command({write_dump("page", read_sample("first-page-only.json"))})),
              HasSubstr("the list is incomplete"));
  EXPECT_THAT(
      run_expecting_failure(make_command({write_dump("mixed", read_sample("cluster-info-dump.txt"))})),
      HasSubstr("--output-directory"));
}

TEST_P(DumpFilesTest, CountsEachPodOnceAcrossFilesAndDirectories) {
  const std::string other = absl::StrReplaceAll(read_sample("get-all.json"), {{"web-1", "web-2"}});
  const Path first = write_dump("bundle/demo/pods.json", read_sample("get-all.json"));
  const Path second = write_dump("bundle/namespaces/demo/pods/web-2/web-2.yaml", other);
  write_dump("bundle/namespaces/demo/core/pods.yaml", other);
  write_dump("bundle/nodes.json", R"({"items":[{"metadata":{"name":"a"}}],"kind":"NodeList"})");
  write_dump("bundle/version.json", R"({"major":"1"})");
  files.write("bundle/demo/logs.txt", "{");
  EXPECT_TRUE(has_pods({first, second, first}, 2));
  EXPECT_TRUE(has_pods({files / "bundle"}, 2));
  write_dump("bundle/other/pods.json", "{\"items\": [");
  EXPECT_THAT(run_expecting_failure(make_command({files / "bundle"})), HasSubstr("other/pods.json"));
}

TEST_P(DumpFilesTest, SkipsSymlinkLoopAndUnreadableSubdirectory) {
  write_dump("bundle/pods.json", read_sample("get-all.json"));
  create_symlink("loop.json", files / "bundle/loop.json");
  create_directory_symlink("..", files / "bundle/parent");
  create_directory(files / "bundle/lost+found");
  permissions(files / "bundle/lost+found", std::filesystem::perms::none);
  // Root can read any directory until it drops these capabilities.
  const StringList prefix =
      geteuid() == 0 ? StringList{"setpriv", "--bounding-set=-dac_override,-dac_read_search"} : StringList{};
  const Result result = run(prefix + make_command({files / "bundle"}));
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, AllOf(HasSubstr("loop.json: Too many levels"),
                                HasSubstr("lost+found: Permission denied"), HasSubstr("1 pod")));
}

TEST_P(DumpFilesTest, RejectsHugeArrayBeforeLoadingIt) {
  std::string numbers;
  for (int i = 0; i < 1'000'000; ++i) numbers += "1,";
  EXPECT_THAT(run_expecting_failure(make_command({write_dump(
                  "huge", R"({"kind":"List","items":[{"kind":"Pod","a":[)" + numbers + "1]}]}")})),
              HasSubstr("more than 250,000 values"));
}

INSTANTIATE_TEST_SUITE_P(CommandsAndSyntaxes, DumpFilesTest,
                         testing::Combine(testing::Values("plan", "top"), testing::Bool()));

TEST(DumpPlanTest, WarnsOfMissingManagedFieldsOnlyIfPlanDependsOnAge) {
  const auto warns_of_overstated_ages = [](const char* name, const StringList& flags) {
    const Result result = run(StringList{get_program_path(), "plan", "--config=/dev/null", "-f",
                                         get_source_path("tests/unit/cli/dumps") / name} +
                              flags);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err.contains("overstated");
  };
  EXPECT_TRUE(warns_of_overstated_ages("get-all.json", {"--older-than=1h"}));
  EXPECT_FALSE(warns_of_overstated_ages("get-all.json", {}));
  EXPECT_FALSE(warns_of_overstated_ages("get-all.json", {"--causes=evicted", "--min-age=0"}));
  EXPECT_FALSE(warns_of_overstated_ages("cronjob.json", {"--older-than=1h"}));
}

TEST(DumpPlanTest, DeletesFinishedServersAndMigratedLaunchersWithLiveSiblings) {
  const TempDirectory files;
  const auto get_plan = [&](const char* dump) {
    return split_lines(run_or_throw({get_program_path(), "plan", "-oname", "--config",
                                     files.write("c.yaml", "rules: [{name: r, ttl: 1h}]"), "-f",
                                     get_source_path("tests/unit/cli/dumps") / dump}));
  };
  EXPECT_THAT(get_plan("kubevirt-migrated.json"),
              ElementsAre("demo/virt-launcher-vm1-old01", "demo/virt-launcher-vm1-old02"));
  EXPECT_THAT(get_plan("strimzi.json"), ElementsAre("demo/bus-kafka-0"));
}

TEST(DumpPlanTest, ReadsBuiltInThresholdFromKubectlYaml) {
  const TempDirectory files;
  const Path dump = files.write("pods.yaml", R"(apiVersion: v1
items:
- kind: Pod
  metadata:
    annotations: {kubernetes.io/config.mirror: hash}
    name: kube-controller-manager-a
    namespace: kube-system
    ownerReferences: [{apiVersion: v1, controller: true, kind: Node, name: a}]
  spec:
    containers:
    - args:
      - --terminated-pod-gc-threshold=1000
    nodeName: a
- kind: Pod
  metadata: {name: b, namespace: b}
kind: List
)");
  EXPECT_THAT(run({get_program_path(), "plan", "--config=/dev/null", "-f", dump}).err,
              HasSubstr("the threshold is 800"));
}

}  // namespace
}  // namespace podgc::test

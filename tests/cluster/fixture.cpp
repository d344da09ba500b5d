#include "cluster/fixture.hpp"

namespace podgc::test {

std::string join_config(std::string_view first, std::string_view second, std::string_view third) {
  return std::format("{}\n{}\n{}\n", first, second, third);
}

Names get_pod_names(std::span<const PodSpec> pods) {
  Names names;
  for (const PodSpec& pod : pods) names.insert(pod.ns == "default" ? pod.name : pod.key());
  return names;
}

StringList get_json_column(std::string_view json_lines, std::string_view field) {
  StringList values;
  for (const std::string& line : split_lines(json_lines)) {
    const rapidjson::Document object = parse_json(line);
    values.emplace_back(Json(object)[field].text());
  }
  return values;
}

// Not in TearDown, as the members of a derived fixture may still be using the control plane then.
ClusterTest::~ClusterTest() {
  try {
    if (!HasFailure()) cluster.release_for_reuse();
  } catch (const Error& error) {
    ADD_FAILURE() << error.what();
  }
}

testing::AssertionResult ClusterTest::wait_for_pods(const Names& expected, Duration timeout) {
  if (wait_until([&] { return cluster.pod_count() == expected.size() && cluster.pods() == expected; },
                 timeout)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << cluster.pod_count()
                                     << " pods remain: " << testing::PrintToString(cluster.pods());
}

StringList ClusterTest::make_podgc_command(const StringList& arguments, std::string_view config_text) {
  const std::string& name = arguments.front();
  StringList command = StringList{get_program_path()} + arguments;
  if (!config_text.empty())
    command = command +
              StringList{"--config", files.write(std::format("config-{}.yaml", ++file_count_), config_text)};
  create_directories(history);
  if (name != "pause" && name != "resume" && name != "status" && name != "top")
    command = command + StringList{"--history-dir", history};
  return name == "history" || name == "logs" ? command : command + StringList{"--kubeconfig", access};
}

Result ClusterTest::run_podgc(const StringList& arguments, std::string_view config_text,
                              const ProcessOptions& options) {
  return run(make_podgc_command(arguments, config_text), options);
}

Path ClusterTest::write_kubeconfig_file(std::string_view cluster_yaml, std::string_view user_yaml) {
  return files.write(std::format("kubeconfig-{}", ++file_count_), format_kubeconfig(cluster_yaml, user_yaml));
}

void ClusterTest::patch_pod(const std::string& pod_and_subresource, std::string merge_patch) {
  cluster.admin().call_or_throw(Method::Patch, "/api/v1/namespaces/default/pods/" + pod_and_subresource,
                                std::move(merge_patch));
}

rapidjson::Document ClusterTest::get_pod(const std::string& name) {
  return parse_json(cluster.admin().call_or_throw(Method::Get, "/api/v1/namespaces/default/pods/" + name));
}

void ClusterTest::wait_for_status(const std::string& pattern) {
  wait_or_throw([&] { return testing::Value(run_podgc({"status"}).out, ContainsRegex(pattern)); }, pattern,
                90s, 500ms);
}

StringList ClusterTest::get_deleted_names() const {
  StringList names;
  for (const std::string& write : cluster.get_writes_by("podgc")) {
    if (write.starts_with("delete pods ")) names.push_back(write.substr(write.rfind(' ') + 1));
  }
  return names;
}

ProcessOptions FaultInjector::options() const {
  return {.environment = {"LD_PRELOAD=" PODGC_FAULT_SHIM, "PODGC_FAULTS=" + switches_.path().string()}};
}

}  // namespace podgc::test

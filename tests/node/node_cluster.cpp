#include "node/node_cluster.hpp"

#include <algorithm>
#include <format>

#include "base/json.hpp"
#include "support/kubeconfig.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

// Image GC is disabled, as there is no registry to pull from. A short volumeStatsAggPeriod speeds up
// evictions.
constexpr std::string_view kKubeletConfig = R"(apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
port: {}
authentication: {{x509: {{clientCAFile: /mnt/ca.crt}}, webhook: {{enabled: false}}}}
authorization: {{mode: AlwaysAllow}}
resolvConf: ""
imageGCHighThresholdPercent: 100
volumeStatsAggPeriod: 5s
evictionHard: {{nodefs.available: 200Mi}}
)";

StringList make_controller_flags(const StringList& extra_controllers, const Path& authority) {
  const StringList controllers = StringList{"daemonset",  "deployment",     "nodelifecycle",
                                            "replicaset", "serviceaccount", "root-ca-cert-publisher"} +
                                 extra_controllers;
  // An emulator on a busy host can miss many heartbeats.
  return {std::format("--controllers={}", join(controllers, ",")), "--root-ca-file=" + authority.string(),
          "--node-monitor-grace-period=10m"};
}

std::string_view get_log_tail(std::string_view log) {
  return log.substr(log.size() - std::min<std::size_t>(log.size(), 8'000));
}

}  // namespace

NodeCluster::NodeCluster(const NodeOptions& options)
    : ControlPlane({.kubelets = true, .rbac = options.rbac}),
      machine_(make_boot_command(options.images)),
      controllers_(make_component_command("kube-controller-manager") +
                   make_controller_flags(options.controllers, files() / "pki/ca.crt")),
      scheduler_(make_component_command("kube-scheduler")) {
  wait_for([&] { return is_node_schedulable(); }, "the node");
}

StringList NodeCluster::make_component_command(const std::string& name) const {
  return {get_tool_path(name), "--kubeconfig=" + get_admin_kubeconfig().string(), "--leader-elect=false",
          "--secure-port=0"};
}

StringList NodeCluster::make_boot_command(const std::vector<Path>& images) const {
  const Path image = get_source_path(".cache/debian-node");
  if (!exists(image / "disk"))
    throw Error("{} has no VM image; run ./dev test-node to build it", image.string());

  const std::uint16_t kubelet_port = reserve_port();
  const std::string server = std::format("https://kubernetes.lab:{}", port());
  files().write("node/kubeconfig", format_kubeconfig(cluster(server), get_admin_user()));
  files().write("node/kubelet.yaml", std::format(kKubeletConfig, kubelet_port));
  files().write("node/ca.crt", authority().certificate);
  files().write("node/server-port", std::to_string(port()));
  const Path shared = files() / "node";
  for (const char* script : {"guest", "pack-image"})
    copy_file(get_source_path("tests/node") / script, shared / script);
  copy_file(get_tool_path("kubelet"), shared / "kubelet");
  create_directory(shared / "images");
  for (const Path& archive : images) copy_file(archive, shared / "images" / archive.filename());
  return {get_source_path("tests/install/boot"), image, shared, "2048", std::to_string(port()),
          std::to_string(kubelet_port)};
}

// A node has a taint from its creation until it is Ready.
bool NodeCluster::is_node_schedulable() {
  const Response response = admin().get("/api/v1/nodes/localhost");
  if (!response.ok()) return false;
  const rapidjson::Document node = parse_json(response.body);
  return Json(node)["spec"]["taints"].items().empty() &&
         admin().get("/api/v1/namespaces/default/serviceaccounts/default").ok();
}

void NodeCluster::wait_for(const std::function<bool()>& predicate, std::string_view what) {
  const auto check_processes_and_predicate = [&] {
    for (Process* process : {&machine_, &controllers_, &scheduler_}) {
      if (!process->running())
        throw Error("a cluster process exited:\n{}{}", get_log_tail(process->out()),
                    get_log_tail(process->err()));
    }
    return predicate();
  };
  if (wait_until(check_processes_and_predicate, 5min, 1s)) return;
  throw Error("timeout waiting for {}.\n{}Node console output:\n{}", what, kubectl({"get", "pods", "-A"}),
              get_log_tail(machine_.out()));
}

std::string NodeCluster::get_pod_log(std::string_view pod, std::string_view ns) {
  const Response response = admin().get(std::format("/api/v1/namespaces/{}/pods/{}/log", ns, pod));
  return response.ok() ? response.body : "";
}

}  // namespace podgc::test

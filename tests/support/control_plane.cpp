#include "support/control_plane.hpp"

#include <csignal>

#include "base/json.hpp"
#include "support/encode.hpp"
#include "support/kubeconfig.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

using absl::Base64Escape;

constexpr std::string_view kPodPrefix = "/registry/pods/";

constexpr std::string_view kAuditPolicy = R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseComplete, ResponseStarted]
rules:
  - {level: None, users: [system:apiserver]}
  - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
)";

std::string format_pods_range(std::string_view ns, std::string_view extra_fields) {
  const std::string prefix = std::format("/registry/pods{}{}", ns.empty() ? "" : "/", ns);
  return std::format(R"({{"key":"{}","range_end":"{}"{}}})", Base64Escape(prefix + "/"),
                     Base64Escape(prefix + "0"), extra_fields);
}

}  // namespace

std::string get_tool_path(const std::string& name) {
  const Path assets = get_environment_variable("KUBEBUILDER_ASSETS");
  const Path program = (assets.empty() ? get_source_path(".cache/kubernetes/bin") : assets) / name;
  if (exists(program)) return program;
  throw Error("{} was not found. ./dev test installs it; or set KUBEBUILDER_ASSETS to its directory",
              program.string());
}

ControlPlane::ControlPlane(ControlPlaneOptions options, std::unique_ptr<PoolLease> lease)
    : options_(std::move(options)),
      lease_(std::move(lease)),
      server_directory_(lease_ ? lease_->get_directory() : files_.path()),
      authority_(lease_ ? KeyPair{read_file(server_directory_ / "pki/ca.crt"),
                                  read_file(server_directory_ / "pki/ca.key")}
                        : make_certificate_authority()),
      ports_(lease_ ? lease_->get_ports()
                    : ControlPlanePorts{reserve_port(), reserve_port(), reserve_port()}),
      etcd_client_(std::format("server: 'http://127.0.0.1:{}'", ports_.etcd_client)),
      admin_(cluster(), get_admin_user()) {
  files_.write("admin.kubeconfig", format_kubeconfig(cluster(), get_admin_user()));
  files_.write("podgc.kubeconfig", format_kubeconfig(cluster(), get_agent_user()));
  if (lease_) return;
  write_server_files();
  start_etcd();
  if (options_.start) start_server();
}

ControlPlane ControlPlane::lease_or_start(ControlPlaneOptions options) {
  auto lease =
      options == ControlPlaneOptions{} ? PoolLease::acquire(get_tool_path("kube-apiserver")) : nullptr;
  return {std::move(options), std::move(lease)};
}

void ControlPlane::release_for_reuse() {
  if (lease_) lease_->run_command(PoolCommand::Release);
}

void ControlPlane::write_server_files() const {
  const KeyPair serving =
      issue_certificate(authority_, "kube-apiserver", "IP:127.0.0.1,IP:::1,IP:192.0.2.1,DNS:kubernetes.lab");
  files_.write("pki/ca.crt", authority_.certificate);
  files_.write("pki/ca.key", authority_.key);
  files_.write("pki/server.crt", serving.certificate);
  files_.write("pki/server.key", serving.key);
  files_.write("tokens.csv",
               "admin-token,admin,1,system:masters\npodgc-token,podgc,2\nnobody-token,nobody,3\n");
  files_.write("audit.yaml", kAuditPolicy);
}

ProcessOptions ControlPlane::get_server_options() const {
  if (!options_.is_tuned_for_tests) return {};
  return {.environment = {"GOGC=400", "GOMAXPROCS=1", "ETCD_UNSAFE_NO_FSYNC=true"}};
}

void ControlPlane::start_etcd() {
  const std::string clients = std::format("http://127.0.0.1:{}", ports_.etcd_client);
  const std::string peers = std::format("http://127.0.0.1:{}", ports_.etcd_peer);
  etcd_.emplace(
      StringList{get_source_path(std::format(".cache/etcd-{}/usr/bin/etcd", options_.etcd_version)),
                 "--data-dir", server_directory_ / "etcd", "--listen-client-urls", clients,
                 "--advertise-client-urls", clients, "--listen-peer-urls", peers,
                 "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers,
                 "--max-txn-ops=1000", "--max-request-bytes=8000000", "--quota-backend-bytes=8000000000",
                 "--heartbeat-interval=100", "--election-timeout=500"},
      get_server_options());
  wait_or_throw(
      [&] {
        if (!etcd_->running()) throw Error("etcd exited. ./dev test installs it:\n{}", etcd_->err());
        return etcd_client_.call(Method::Post, "/v3/kv/range", format_pods_range("", R"(,"count_only":true)"))
            .ok();
      },
      "etcd");
}

std::unique_ptr<Process> ControlPlane::start_additional_server(std::uint16_t port, std::uint16_t etcd_port) {
  const auto file = [&](std::string_view flag, const char* name) {
    return std::format("--{}={}", flag, (server_directory_ / name).string());
  };
  StringList command{get_tool_path("kube-apiserver"),
                     std::format("--etcd-servers=http://127.0.0.1:{}", etcd_port),
                     "--bind-address=127.0.0.1",
                     std::format("--secure-port={}", port),
                     "--advertise-address=127.0.0.1",
                     "--endpoint-reconciler-type=none",
                     "--authorization-mode=RBAC",
                     "--service-account-issuer=https://lab.invalid",
                     "--service-cluster-ip-range=192.0.2.0/24",
                     file("tls-cert-file", "pki/server.crt"),
                     file("tls-private-key-file", "pki/server.key"),
                     file("client-ca-file", "pki/ca.crt"),
                     file("token-auth-file", "tokens.csv"),
                     file("service-account-key-file", "pki/server.key"),
                     file("service-account-signing-key-file", "pki/server.key")};
  if (options_.kubelets) {
    command = command + StringList{"--kubelet-preferred-address-types=Hostname",
                                   file("kubelet-client-certificate", "pki/server.crt"),
                                   file("kubelet-client-key", "pki/server.key")};
  } else {
    command.emplace_back("--disable-admission-plugins=ServiceAccount");
  }
  if (options_.audit)
    command =
        command + StringList{file("audit-policy-file", "audit.yaml"), file("audit-log-path", "audit.log")};
  auto server = std::make_unique<Process>(command + options_.server_flags, get_server_options());
  HttpClient client(cluster(std::format("https://127.0.0.1:{}", port)), get_admin_user());
  wait_or_throw(
      [&] {
        if (!server->running()) throw Error("kube-apiserver exited:\n{}", server->err());
        return client.get("/readyz").ok() && client.get("/api/v1/namespaces/default").ok() &&
               client.get("/api/v1/namespaces/kube-system").ok() &&
               client.get("/api/v1/pods?limit=1&resourceVersion=0&fieldSelector=metadata.name%3D-").ok();
      },
      "kube-apiserver", 5min);
  return server;
}

void ControlPlane::start_server() {
  server_ = start_additional_server(ports_.server, ports_.etcd_client);
  is_server_running_ = true;
  if (options_.rbac && !std::exchange(is_rbac_applied_, true))
    kubectl({"create", "--validate=false", "-f", get_source_path("config/kubernetes/rbac.yaml")});
}

void ControlPlane::kill_server() {
  if (lease_) lease_->run_command(PoolCommand::KillServer);
  server_.reset();
  is_server_running_ = false;
}

void ControlPlane::stop_etcd() {
  if (lease_) lease_->run_command(PoolCommand::StopEtcd);
  if (etcd_) etcd_->stop(SIGTERM);
}

void ControlPlane::copy_etcd(const Path& from, const Path& to) {
  kill_server();
  stop_etcd();
  remove_all(to);
  copy(from, to, std::filesystem::copy_options::recursive);
  start_etcd();
  start_server();
}

void ControlPlane::save_etcd() {
  copy_etcd(server_directory_ / "etcd", server_directory_ / "etcd-saved");
}

void ControlPlane::restore_etcd() {
  copy_etcd(server_directory_ / "etcd-saved", server_directory_ / "etcd");
}

void ControlPlane::compact_etcd() {
  const rapidjson::Document response =
      parse_json(etcd_client_.call_or_throw(Method::Post, "/v3/kv/put", R"({"key":"eA==","value":""})"));
  etcd_client_.call_or_throw(
      Method::Post, "/v3/kv/compaction",
      std::format(R"({{"revision":"{}","physical":true}})", Json(response)["header"]["revision"].text()));
}

void ControlPlane::put_entries(std::span<const std::pair<std::string, std::string>> entries) {
  JsonWriter json;
  json.objects("success", entries, [&](const auto& entry) {
    json.object("request_put", [&] {
      json.text("key", Base64Escape(entry.first)).text("value", Base64Escape(entry.second));
    });
  });
  etcd_client_.call_or_throw(Method::Post, "/v3/kv/txn", json.finish());
}

void ControlPlane::seed(std::span<const PodSpec> pods, std::size_t max_keys_per_transaction) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (PodSpec pod : pods) {
    if (namespaces_.insert(pod.ns).second) {
      entries.emplace_back(
          "/registry/namespaces/" + pod.ns,
          std::format(R"({{"apiVersion":"v1","kind":"Namespace","metadata":{{"name":"{}","uid":"{}"}},)"
                      R"("spec":{{"finalizers":["kubernetes"]}},"status":{{"phase":"Active"}}}})",
                      pod.ns, make_uid(namespaces_.size() << 32U)));
    }
    pod.version = 0;
    entries.emplace_back(std::string(kPodPrefix) + pod.key(), wrap_in_envelope("Pod", encode(pod)));
    if (entries.size() >= max_keys_per_transaction) put_entries(std::exchange(entries, {}));
    if (interrupted) throw Error("interrupted");
  }
  if (!entries.empty()) put_entries(entries);
}

void ControlPlane::seed_nodes(std::span<const NodeSpec> nodes) {
  for (NodeSpec node : nodes) {
    node.version = 0;
    put_entries({{{"/registry/minions/" + node.name, wrap_in_envelope("Node", encode(node))}}});
  }
}

void ControlPlane::remove_pods(std::string_view ns) {
  etcd_client_.call_or_throw(Method::Post, "/v3/kv/deleterange", format_pods_range(ns, ""));
}

Names ControlPlane::pods() {
  const rapidjson::Document response = parse_json(etcd_client_.call_or_throw(
      Method::Post, "/v3/kv/range", format_pods_range("", R"(,"keys_only":true)")));
  Names names;
  for (const Json entry : Json(response)["kvs"].items()) {
    std::string key;
    absl::Base64Unescape(std::string(entry["key"].text()), &key);
    key.erase(0, kPodPrefix.size());
    names.insert(key.starts_with("default/") ? key.substr(key.find('/') + 1) : key);
  }
  return names;
}

std::size_t ControlPlane::pod_count(std::string_view ns) {
  const rapidjson::Document response = parse_json(etcd_client_.call_or_throw(
      Method::Post, "/v3/kv/range", format_pods_range(ns, R"(,"count_only":true)")));
  return static_cast<std::size_t>(Json(response)["count"].integer().value_or(0));
}

bool ControlPlane::sends_progress_bookmarks() {
  const rapidjson::Document version = parse_json(admin_.call_or_throw(Method::Get, "/version"));
  return options_.etcd_version != "3.4" && !Json(version)["gitVersion"].text().starts_with("v1.30.");
}

std::string ControlPlane::kubectl(const StringList& arguments) {
  return run_or_throw(StringList{get_tool_path("kubectl"), "--kubeconfig", get_admin_kubeconfig(),
                                 "--cache-dir", files_ / "kubectl"} +
                      arguments);
}

Result ControlPlane::helm(const StringList& arguments) const {
  // Longer than Helm's own timeout, whose error names the object that it waited for.
  Process helm(StringList{"helm", "--kubeconfig", get_admin_kubeconfig()} + arguments);
  const int status = helm.wait(6min);
  return {status, helm.out(), helm.err()};
}

StringList ControlPlane::list_chart_objects() {
  const StringList kinds = split_lines(kubectl({"api-resources", "--verbs=list,delete", "-oname"}));
  return split_lines(kubectl(
      {"get", join(kinds, ","), "--all-namespaces", "-oname", "--selector=app.kubernetes.io/name=podgc"}));
}

void ControlPlane::apply(std::string_view manifest) {
  kubectl({"apply", "--server-side", "--force-conflicts", "--validate=false", "-f",
           files_.write("manifest.yaml", manifest)});
}

void ControlPlane::grant_node_rules() {
  apply(read_file(get_source_path("config/kubernetes/rbac-node-rules.yaml")));
}

StringList ControlPlane::get_writes_by(std::string_view user) const {
  StringList writes;
  for (const std::string& line : split_lines(read_file(get_audit_log_path()))) {
    const rapidjson::Document document = parse_json(line);
    const Json event = document;
    if (event["user"]["username"].text() != user) continue;
    const Json object = event["objectRef"];
    writes.push_back(
        std::format("{} {} {}", event["verb"].text(), object["resource"].text(), object["name"].text()));
  }
  return writes;
}

std::string ControlPlane::url() const {
  return std::format("https://127.0.0.1:{}", ports_.server);
}

std::string ControlPlane::cluster(std::string_view other_url) const {
  return format_cluster_fields(other_url.empty() ? url() : other_url, authority_);
}

std::string ControlPlane::get_agent_user() const {
  return format_certificate_fields(issue_certificate(authority_, "podgc"));
}

StringList ControlPlane::get_controller_command(std::string_view controllers) const {
  return {get_tool_path("kube-controller-manager"), "--kubeconfig=" + get_admin_kubeconfig().string(),
          std::format("--controllers={}", controllers), "--leader-elect=false", "--secure-port=0"};
}

StringList ControlPlane::make_built_in_collector_command(std::int64_t threshold) const {
  return get_controller_command("pod-garbage-collector-controller") +
         StringList{std::format("--terminated-pod-gc-threshold={}", threshold)};
}

}  // namespace podgc::test

#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "support/http_client.hpp"
#include "support/pki.hpp"
#include "support/pod_spec.hpp"
#include "support/pool_lease.hpp"
#include "support/process.hpp"

namespace podgc::test {

using Names = std::set<std::string>;

// A Kubernetes program, such as kube-apiserver or kubectl. Throws if it cannot be found.
[[nodiscard]] std::string get_tool_path(const std::string& name);

struct ControlPlaneOptions {
  StringList server_flags;
  bool audit = true;
  bool start = true;  // false: only etcd, so that a large cluster can be seeded before the server reads it
  std::string etcd_version = "3.5";  // or 3.4, on which an idle watch gets no bookmark
  bool kubelets = false;             // pods get service account tokens, and the server can fetch their logs
  // Trades memory, parallelism and durability for a third less CPU. False for benchmarks.
  bool is_tuned_for_tests = true;
  bool rbac = true;  // false: without config/kubernetes/rbac.yaml, whose names the chart uses too

  bool operator==(const ControlPlaneOptions&) const = default;
};

// A real etcd and kube-apiserver on loopback, for the tests, the demo and the benchmarks. The user "podgc"
// has the RBAC permissions in config/kubernetes/rbac.yaml and no others.
class ControlPlane {
 public:
  explicit ControlPlane(ControlPlaneOptions options = {}) : ControlPlane(std::move(options), nullptr) {}
  // Leases one from podgc_pool if `options` are the defaults and there is a pool. Otherwise starts one.
  [[nodiscard]] static ControlPlane lease_or_start(ControlPlaneOptions options);
  // Lets the pool reset a leased control plane for another test. No client may use it afterwards.
  void release_for_reuse();

  void start_server();
  void kill_server();
  void stop_etcd();
  // Starts a second kube-apiserver, which may connect to etcd through a proxy.
  [[nodiscard]] std::unique_ptr<Process> start_additional_server(std::uint16_t port, std::uint16_t etcd_port);
  // Both stop and start the server, as a real restore does.
  void save_etcd();
  void restore_etcd();
  void compact_etcd();

  // Writes directly to etcd, which is fast and lets a test choose creation times. An existing name is
  // overwritten.
  void seed(std::span<const PodSpec> pods) { seed(pods, is_server_running_ ? 1 : 100); }
  void seed(std::initializer_list<PodSpec> pods) { seed(std::span(pods)); }
  // Faster, but many pods share a revision, and a watch could resume in the middle of one.
  void seed_in_bulk(std::span<const PodSpec> pods) { seed(pods, 100); }
  void seed_nodes(std::span<const NodeSpec> nodes);
  void seed_nodes(std::initializer_list<NodeSpec> nodes) { seed_nodes(std::span(nodes)); }
  // An empty namespace means all.
  void remove_pods(std::string_view ns = {});

  // From etcd, as NAME in the namespace "default" and as NS/NAME elsewhere.
  [[nodiscard]] Names pods();
  [[nodiscard]] std::size_t pod_count(std::string_view ns = {});

  // Whether an idle watch gets bookmarks that follow etcd's revision.
  [[nodiscard]] bool sends_progress_bookmarks();

  [[nodiscard]] HttpClient& admin() { return admin_; }
  std::string kubectl(const StringList& arguments);
  [[nodiscard]] Result helm(const StringList& arguments) const;
  // KIND/NAME of each object with the chart's label, namespaced or cluster-scoped.
  [[nodiscard]] StringList list_chart_objects();
  void apply(std::string_view manifest);
  void grant_node_rules();
  // "VERB RESOURCE NAME" for each write by that user, in order. Needs `audit`.
  [[nodiscard]] StringList get_writes_by(std::string_view user) const;

  [[nodiscard]] std::uint16_t port() const { return ports_.server; }
  [[nodiscard]] std::uint16_t get_etcd_port() const { return ports_.etcd_client; }
  [[nodiscard]] ControlPlanePorts get_ports() const { return ports_; }
  [[nodiscard]] std::string url() const;
  [[nodiscard]] const KeyPair& authority() const { return authority_; }
  // For format_kubeconfig. "token: podgc-token" is the user podgc too.
  [[nodiscard]] std::string cluster(std::string_view other_url = {}) const;
  [[nodiscard]] std::string get_agent_user() const;
  [[nodiscard]] static std::string get_admin_user() { return "token: admin-token"; }
  [[nodiscard]] Path get_agent_kubeconfig() const { return files_ / "podgc.kubeconfig"; }
  [[nodiscard]] Path get_admin_kubeconfig() const { return files_ / "admin.kubeconfig"; }
  [[nodiscard]] const TempDirectory& files() const { return files_; }
  [[nodiscard]] const Process& server() const { return *server_; }

  // kube-controller-manager with these controllers, as the administrator.
  [[nodiscard]] StringList get_controller_command(std::string_view controllers) const;
  // The same with only the pod garbage collector.
  [[nodiscard]] StringList make_built_in_collector_command(std::int64_t threshold) const;

 protected:
  [[nodiscard]] HttpClient& get_etcd_client() { return etcd_client_; }
  [[nodiscard]] Path get_audit_log_path() const { return server_directory_ / "audit.log"; }

 private:
  ControlPlane(ControlPlaneOptions options, std::unique_ptr<PoolLease> lease);

  void write_server_files() const;
  [[nodiscard]] ProcessOptions get_server_options() const;
  void start_etcd();
  void seed(std::span<const PodSpec> pods, std::size_t max_keys_per_transaction);
  void put_entries(std::span<const std::pair<std::string, std::string>> entries);
  void copy_etcd(const Path& from, const Path& to);

  ControlPlaneOptions options_;
  std::unique_ptr<PoolLease> lease_;
  TempDirectory files_;
  Path server_directory_;  // the servers' keys, data and audit log: files_, or a directory of the pool
  KeyPair authority_;
  ControlPlanePorts ports_;
  // With a lease, these are empty until the test restarts the pool's process.
  std::optional<Process> etcd_;
  std::unique_ptr<Process> server_;
  HttpClient etcd_client_;
  HttpClient admin_;
  Names namespaces_{"default", "kube-system"};
  bool is_server_running_ = lease_ != nullptr;
  bool is_rbac_applied_ = lease_ != nullptr;
};

}  // namespace podgc::test

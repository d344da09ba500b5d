#include "pool/reusable_control_plane.hpp"

#include <algorithm>

#include "base/abseil.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

struct Resource {
  std::string_view key_prefix;
  std::string_view list_path;
};

// A write to any other key, such as a webhook, a FlowSchema or a CRD, may leave state in the server's memory.
constexpr auto kRevertibleResources = std::to_array<Resource>({
    {"/registry/pods/", "/api/v1/pods"},
    {"/registry/minions/", "/api/v1/nodes"},
    {"/registry/events/", "/api/v1/events"},
    {"/registry/configmaps/", "/api/v1/configmaps"},
    {"/registry/serviceaccounts/", "/api/v1/serviceaccounts"},
    {"/registry/leases/", "/apis/coordination.k8s.io/v1/leases"},
    {"/registry/roles/", "/apis/rbac.authorization.k8s.io/v1/roles"},
    {"/registry/rolebindings/", "/apis/rbac.authorization.k8s.io/v1/rolebindings"},
    {"/registry/clusterroles/", "/apis/rbac.authorization.k8s.io/v1/clusterroles"},
    {"/registry/clusterrolebindings/", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"},
    {"/registry/namespaces/", "/api/v1/namespaces"},
});

// The server renews its identity Lease every 10 s.
constexpr std::string_view kIdentityLeasePrefix = "/registry/leases/kube-system/apiserver-";
// Reverting more keys costs more CPU time than starting a control plane.
constexpr std::size_t kMaxChangedKeys = 10'000;
constexpr std::size_t kKeysPerTransaction = 500;
constexpr Duration kResetTimeout = 20s;

}  // namespace

// A new server first compacts after 5 minutes, which no test lasts. The audit log must not rotate.
ReusableControlPlane::ReusableControlPlane()
    : ControlPlane({.server_flags = {"--etcd-compaction-interval=0", "--audit-log-maxsize=1000000"}}) {
  wait_or_throw(
      [&] {
        initial_permissions_ = get_agent_permissions();
        const std::string rules = join(initial_permissions_, "\n");
        return rules.contains("pods") && rules.contains("leases");
      },
      "the authorizer to load rbac.yaml");
  initial_entries_ = read_entries(false);
}

ReusableControlPlane::Entries ReusableControlPlane::read_entries(bool keys_only) {
  // The range from NUL to NUL is all keys.
  const rapidjson::Document response = parse_json(get_etcd_client().call_or_throw(
      Method::Post, "/v3/kv/range",
      std::format(R"({{"key":"AA==","range_end":"AA==","keys_only":{}}})", keys_only)));
  Entries entries;
  for (const Json item : Json(response)["kvs"].items()) {
    std::string key;
    absl::Base64Unescape(std::string(item["key"].text()), &key);
    if (key.starts_with(kIdentityLeasePrefix)) continue;
    entries[key] = {std::string(item["mod_revision"].text()), std::string(item["value"].text())};
  }
  return entries;
}

Names ReusableControlPlane::get_changed_keys() {
  Entries entries = read_entries(true);
  Names keys;
  for (const auto& [key, initial] : initial_entries_) {
    const auto current = entries.extract(key);
    if (current.empty() || current.mapped().revision != initial.revision) keys.insert(key);
  }
  keys.insert_range(std::views::keys(entries));
  return keys;
}

std::string ReusableControlPlane::revert_keys(const StringList& keys) {
  std::string revision;
  const auto commit = [&](const StringList& operations) {
    const rapidjson::Document response = parse_json(get_etcd_client().call_or_throw(
        Method::Post, "/v3/kv/txn", std::format(R"({{"success":[{}]}})", join(operations, ","))));
    revision = Json(response)["header"]["revision"].text();
  };
  StringList deletions;
  for (const std::string& key : keys) {
    if (initial_entries_.contains(key)) continue;
    deletions.push_back(std::format(R"({{"request_delete_range":{{"key":"{}"}}}})", absl::Base64Escape(key)));
    if (deletions.size() == kKeysPerTransaction) commit(std::exchange(deletions, {}));
  }
  if (!deletions.empty()) commit(deletions);
  for (const std::string& key : keys) {
    const auto initial = initial_entries_.find(key);
    if (initial == initial_entries_.end()) continue;
    commit({std::format(R"({{"request_put":{{"key":"{}","value":"{}"}}}})", absl::Base64Escape(key),
                        initial->second.base64_value)});
    initial->second.revision = revision;
  }
  return revision;
}

bool ReusableControlPlane::has_requests_in_flight() {
  const std::string table =
      admin().call_or_throw(Method::Get, "/debug/api_priority_and_fairness/dump_priority_levels");
  // The columns are PriorityLevelName, ActiveQueues, IsIdle and more. This request is in the level "exempt".
  return std::ranges::any_of(split(table, '\n'), [](std::string_view row) {
    const auto columns = split(row, ',');
    return columns.at(0) != "exempt" && trim(columns.at(2)) == "false";
  });
}

Names ReusableControlPlane::get_agent_permissions() {
  HttpClient client(cluster(), "token: podgc-token");
  Names rules;
  for (const char* ns : {"default", "kube-system"}) {
    const rapidjson::Document review =
        parse_json(client.call_or_throw(Method::Post, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
                                        std::format(R"({{"spec":{{"namespace":"{}"}}}})", ns)));
    for (const Json rule : Json(review)["status"]["resourceRules"].items()) {
      std::string text = ns;
      for (const char* field : {"verbs", "apiGroups", "resources", "resourceNames"}) {
        for (const Json value : rule[field].items()) text += std::format(" {}={}", field, value.text());
      }
      rules.insert(text);
    }
  }
  return rules;
}

void ReusableControlPlane::reset_state() {
  wait_or_throw([&] { return !has_requests_in_flight(); }, "the requests in flight", kResetTimeout);
  // The audit log also shows objects that were created and deleted again.
  const std::string audit_log = read_file(get_audit_log_path());
  for (const char* group : {"admissionregistration", "apiextensions", "apiregistration", "flowcontrol"}) {
    if (audit_log.contains(std::format(R"("apiGroup":"{}.)", group)))
      throw Error("the API group {} was written", group);
  }

  const Names changed_keys = get_changed_keys();
  if (changed_keys.size() > kMaxChangedKeys) throw Error("{} keys were written", changed_keys.size());
  std::map<const Resource*, StringList> keys_by_resource;
  for (const std::string& key : changed_keys) {
    const auto resource = std::ranges::find_if(kRevertibleResources, [&](const Resource& candidate) {
      return key.starts_with(candidate.key_prefix);
    });
    if (resource == kRevertibleResources.end()) throw Error("the key {} is not revertible", key);
    keys_by_resource[resource].push_back(key);
  }

  for (const auto& [resource, keys] : keys_by_resource) {
    const std::string target = std::format("{}?resourceVersion={}", resource->list_path, revert_keys(keys));
    // The watch cache has a revision from its first event on, so the object count is compared too.
    const auto expected_count =
        std::ranges::count_if(std::views::keys(initial_entries_),
                              [&](const std::string& key) { return key.starts_with(resource->key_prefix); });
    wait_or_throw(
        [&] {
          const Response response = admin().get(target);
          const rapidjson::Document list = parse_json(response.body);
          return response.ok() &&
                 expected_count == std::ranges::count_if(Json(list)["items"].items(), [](Json item) {
                   return !item["metadata"]["labels"].has("apiserver.kubernetes.io/identity");
                 });
        },
        target, kResetTimeout);
  }
  wait_or_throw([&] { return get_agent_permissions() == initial_permissions_; }, "the initial permissions",
                kResetTimeout);
}

void ReusableControlPlane::prepare_for_lease() {
  if (const Names keys = get_changed_keys(); !keys.empty())
    throw Error("the key {} was written after the reset", *keys.begin());
  admin().call_or_throw(Method::Get, "/readyz");
  // The server opens it with O_APPEND.
  resize_file(get_audit_log_path(), 0);
}

}  // namespace podgc::test

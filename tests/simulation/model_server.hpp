#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/enum.hpp"
#include "coordination/state_config_map.hpp"
#include "http/message.hpp"
#include "support/pod_spec.hpp"

namespace podgc::test {

// In the order of get_informer_specs().
enum class Resource : std::uint8_t { Pods, Nodes, Namespaces };
constexpr auto get_enum_names(Resource /*tag*/) {
  return make_string_array("Pod", "Node", "Namespace");
}

// Identifies a set of objects and their versions.
[[nodiscard]] std::size_t sum_digests(const auto& objects, const auto& get_spec) {
  std::size_t sum = 0;
  for (const auto& [key, object] : objects) sum += TextHash{}(key + std::to_string(get_spec(object).version));
  return sum;
}

// etcd and the rules that podgc relies on: revisions, preconditions, two-write deletes, admission, a change
// log that can be compacted, and a Lease. It keeps the history of its state, against which the agents are
// checked.
class ModelServer {
 public:
  struct Change {
    Resource resource = Resource::Pods;
    std::uint64_t version = 0;
    std::optional<PodSpec> pod_before;
    std::optional<PodSpec> pod;  // none: it was deleted
    std::string node_name;
    std::optional<NodeSpec> node;
    NamespaceSpec space;
  };

  struct Store {
    std::map<std::string, PodSpec> pods;
    std::map<std::string, NodeSpec> nodes;
    std::map<std::string, NamespaceSpec> namespaces;
    std::uint64_t version = 1;
  };

  // What the webhook does to a DELETE of a pod labelled tier=db.
  enum class Webhook : std::uint8_t { Allow, Deny, FailSecondPass };

  explicit ModelServer(const Instant& clock) : now_(clock) {}

  void put(PodSpec pod);
  void erase_pod(const std::string& key);
  void put(NodeSpec node);
  void erase_node(const std::string& name);
  void put(NamespaceSpec space);
  void put(SharedState state);
  // Writes to objects of other kinds, which share the revision.
  void write_other_objects(std::uint64_t count) { store_.version += count; }
  void compact();
  void restore(const Store& older);
  void delete_lease();

  // Every request but a list or a watch.
  [[nodiscard]] Response handle_request(const Request& request, Timestamp now);

  [[nodiscard]] const Store& get_store() const { return store_; }
  [[nodiscard]] const std::vector<Change>& get_changes() const { return changes_; }
  [[nodiscard]] bool can_watch_from(std::uint64_t version) const { return version >= compacted_; }
  [[nodiscard]] const std::string& get_lease_holder() const { return lease_holder_; }
  [[nodiscard]] Instant get_lease_deletion_time() const { return lease_deleted_at_; }

  [[nodiscard]] const SharedState& state() const { return states_.back().second; }
  // Whether the Lease has ever said that its holder has applied this pause.
  [[nodiscard]] bool has_acknowledged(const std::string& holder, const std::string& pause) const {
    return acknowledged_.contains({holder, pause});
  }

  // Whether the objects with this sum of digests were the cluster's at any moment since then.
  [[nodiscard]] bool had_digest(Resource resource, std::size_t digest, Instant since) const;
  [[nodiscard]] bool had_state(Instant since, const std::function<bool(const SharedState&)>& test) const;
  // Whether the node, or its absence, passed the test at any moment in that time.
  [[nodiscard]] bool had_node(const std::string& name, Instant since, Instant until,
                              bool (*test)(const std::optional<NodeSpec>&)) const;

  Webhook webhook = Webhook::Allow;
  bool ignore_preconditions = false;

 private:
  template <class T>
  using Timeline = std::vector<std::pair<Instant, T>>;

  Response handle_pod(const Request& request, const std::string& key, Timestamp now);
  Response delete_pod(PodSpec pod, Timestamp now);
  Response handle_lease(const Request& request);
  Response handle_state(const Request& request);
  void record_digests();

  const Instant& now_;
  Store store_;
  std::vector<Change> changes_;
  std::uint64_t compacted_ = 0;
  std::uint64_t lease_writes_ = 0;
  std::uint64_t lease_version_ = 0;  // 0: there is no Lease
  std::string lease_holder_;
  Instant lease_deleted_at_;
  std::set<std::pair<std::string, std::string>> acknowledged_;
  EnumArray<Resource, Timeline<std::size_t>> digests_;
  Timeline<SharedState> states_{1};
  std::string state_json_ = R"({"kind":"ConfigMap","metadata":{"resourceVersion":"1"}})";
  Timeline<std::map<std::string, NodeSpec>> node_sets_{{}};
};

// NS/NAME from a request about one pod, or empty.
[[nodiscard]] std::string get_pod_key(const Request& request);
[[nodiscard]] Response make_status_response(int code, std::string_view reason, std::string_view message = {},
                                            std::string_view resource = {}, std::string_view name = {});

}  // namespace podgc::test

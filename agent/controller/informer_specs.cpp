#include "controller/informer_specs.hpp"

#include "codec/objects.hpp"

namespace podgc {
namespace {

class PodHandler final : public ResourceEventHandler {
 public:
  explicit PodHandler(Planner& planner) : planner_(planner) {}

  void on_list_begin() override { planner_.begin_list(); }
  void on_list_end() override { planner_.end_list(); }

  ObjectVersion on_object(std::string_view message, std::optional<EventType> event) override {
    decode_pod(message, pod_);
    if (event == EventType::Deleted) {
      planner_.erase(pod_.ns, pod_.name, &pod_);
    } else {
      planner_.observe(pod_, event ? EventSource::Watch : EventSource::List);
    }
    return {pod_.ns, pod_.name, pod_.version, pod_.written};
  }

 private:
  Planner& planner_;
  PodView pod_;
};

// For a resource without namespaces. `Store` is the part of the planner that holds its objects.
template <class Store, Store& (Planner::*GetStore)(), auto Decode>
class ClusterScopedHandler final : public ResourceEventHandler {
 public:
  explicit ClusterScopedHandler(Planner& planner) : planner_(planner), store_((planner.*GetStore)()) {}

  void on_list_begin() override { store_.begin_list(); }
  void on_list_end() override {
    store_.end_list();
    planner_.process_dirty_pods();
  }

  ObjectVersion on_object(std::string_view message, std::optional<EventType> event) override {
    const auto object = Decode(message);
    event == EventType::Deleted ? store_.erase(object.name) : store_.observe(object);
    planner_.process_dirty_pods();
    return {.name = object.name, .version = decode_version(message)};
  }

 private:
  Planner& planner_;
  Store& store_;
};

template <class Handler>
std::unique_ptr<ResourceEventHandler> make_handler(Planner& planner) {
  return std::make_unique<Handler>(planner);
}

}  // namespace

std::span<const InformerSpec> get_informer_specs() {
  static const auto specs = std::to_array<InformerSpec>({
      {{ListWatch::pods(""), "pod_view", "rbac.yaml"},
       [](const Planner&, std::string_view) { return true; },
       make_handler<PodHandler>},
      {{{"Node", "nodes"}, "node_view", "rbac-node-rules.yaml"},
       [](const Planner& planner, std::string_view) { return planner.policy().node_rules; },
       make_handler<ClusterScopedHandler<NodeRules, &Planner::nodes, decode_node>>},
      // Permissions in one namespace allow a GET of that Namespace, but no watch. See NamespaceFreshness.
      {{{"Namespace", "namespaces"}, "namespace_view", "rbac.yaml"},
       [](const Planner& planner, std::string_view ns) {
         return !planner.filter().without_namespaces && ns.empty();
       },
       make_handler<ClusterScopedHandler<NamespaceCache, &Planner::namespaces, decode_namespace>>},
  });
  return specs;
}

}  // namespace podgc

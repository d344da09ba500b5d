#pragma once

#include <ranges>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "base/text.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

// Owns the pod entries, by namespace and name. Only one thread uses it, so it needs no lock.
class PodIndex {
  static constexpr auto kDereference = [](PodEntry* pod) -> PodEntry& { return *pod; };

 public:
  PodIndex() = default;
  PodIndex(const PodIndex&) = delete;
  PodIndex& operator=(const PodIndex&) = delete;
  ~PodIndex() {
    for (PodEntry* pod : namespaces_ | std::views::values | std::views::join) allocator_.destroy(*pod);
  }

  [[nodiscard]] PodEntry* find(std::string_view ns, std::string_view name) const {
    const PodSet& pods = get_set(ns);
    const auto found = pods.find(name);
    return found == pods.end() ? nullptr : *found;
  }
  // Null unless the entry of that name also has this uid.
  [[nodiscard]] PodEntry* find(std::string_view ns, std::string_view name, std::string_view uid) const {
    PodEntry* const pod = find(ns, name);
    return pod != nullptr && pod->has_uid(uid) ? pod : nullptr;
  }

  // The index must not contain that name.
  PodEntry& insert(std::string_view ns, std::string_view name, std::string_view uid) {
    PodEntry& pod = allocator_.create(InternedString(ns), name, uid);
    ++size_;
    // The key borrows from the interned string that the namespace's pods reference.
    namespaces_[pod.ns.text()].insert(&pod);
    return pod;
  }

  void erase(PodEntry& pod) {
    const auto ns = namespaces_.find(pod.ns.text());
    PodSet& pods = ns->second;
    --size_;
    pods.size() == 1 ? namespaces_.erase(ns) : pods.erase(pods.find(pod.name()));
    allocator_.destroy(pod);
  }

  [[nodiscard]] auto pods() const {
    return namespaces_ | std::views::values | std::views::join | std::views::transform(kDereference);
  }
  [[nodiscard]] auto get_namespace_pods(std::string_view ns) const {
    return std::views::transform(get_set(ns), kDereference);
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  static std::string_view get_key(std::string_view name) { return name; }
  static std::string_view get_key(const PodEntry* pod) { return pod->name(); }

  struct Hash : TextHash {
    std::size_t operator()(const auto& item) const { return TextHash::operator()(get_key(item)); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return get_key(a) == get_key(b); }
  };
  using PodSet = boost::unordered_flat_set<PodEntry*, Hash, Equal>;

  [[nodiscard]] const PodSet& get_set(std::string_view ns) const {
    const auto found = namespaces_.find(ns);
    return found == namespaces_.end() ? empty_set_ : found->second;
  }

  PodAllocator allocator_;
  boost::unordered_flat_map<std::string_view, PodSet, TextHash> namespaces_;
  PodSet empty_set_;
  std::size_t size_ = 0;
};

}  // namespace podgc

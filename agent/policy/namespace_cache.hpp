#pragma once

#include <functional>

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/text.hpp"
#include "policy/retention_overrides.hpp"

namespace podgc {

// Hashes the name and resourceVersion. The sum over a set of Namespaces is its order-independent digest.
[[nodiscard]] std::size_t hash_namespace(const NamespaceView& view);

class NamespaceCache {
 public:
  class Entry {
   public:
    Entry() = default;
    explicit Entry(const NamespaceView& view);
    Entry(Entry&&) = default;
    Entry& operator=(Entry&&) = default;

    bool operator==(const Entry& other) const {
      return overrides == other.overrides && labels == other.labels;
    }

    RetentionOverrides overrides;
    std::vector<KeyValue> labels;

   private:
    std::vector<char> label_bytes_;
  };

  // `on_change` is called for each Namespace that is added or removed, or whose Entry changes.
  explicit NamespaceCache(std::function<void(std::string_view name)> on_change)
      : on_change_(std::move(on_change)) {}

  void begin_list() {
    for (auto& [name, item] : items_) item.is_listed = false;
  }
  void observe(const NamespaceView& view);
  void erase(std::string_view name);
  void end_list();
  // Adds the entries of `other`, without their resourceVersions.
  void copy_from(const NamespaceCache& other);

  [[nodiscard]] const Entry* find(std::string_view name) const {
    const auto found = items_.find(name);
    return found == items_.end() ? nullptr : &found->second.entry;
  }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::size_t digest() const { return digest_; }
  [[nodiscard]] std::vector<std::string_view> find_invalid_overrides() const;

 private:
  struct Item {
    Entry entry;
    std::size_t digest = 0;
    bool is_listed = false;
  };

  std::function<void(std::string_view)> on_change_;
  boost::unordered_flat_map<std::string, Item, TextHash, std::equal_to<>> items_;
  std::size_t digest_ = 0;
};

}  // namespace podgc

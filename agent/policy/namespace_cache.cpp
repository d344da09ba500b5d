#include "policy/namespace_cache.hpp"

#include <boost/container_hash/hash.hpp>

namespace podgc {

std::size_t hash_namespace(const NamespaceView& view) {
  std::size_t digest = TextHash{}(view.name);
  boost::hash_combine(digest, view.version);
  return digest;
}

NamespaceCache::Entry::Entry(const NamespaceView& view)
    : overrides(parse_overrides(view.labels, view.annotations)), labels(view.labels) {
  std::size_t size = 0;
  for (const auto& [key, value] : labels) size += key.size() + value.size();
  label_bytes_.resize(size);
  char* next = label_bytes_.data();
  for (auto& [key, value] : labels) {
    for (std::string_view* text : {&key, &value}) {
      *text = {next, text->copy(next, text->size())};
      next += text->size();
    }
  }
}

void NamespaceCache::observe(const NamespaceView& view) {
  const auto [position, is_new] = items_.try_emplace(std::string(view.name));
  const Item before = std::exchange(position->second, {Entry(view), hash_namespace(view), true});
  digest_ += position->second.digest - before.digest;
  if (is_new || before.entry != position->second.entry) on_change_(view.name);
}

void NamespaceCache::erase(std::string_view name) {
  const auto found = items_.find(name);
  if (found == items_.end()) return;
  digest_ -= found->second.digest;
  items_.erase(found);
  on_change_(name);
}

void NamespaceCache::copy_from(const NamespaceCache& other) {
  for (const auto& [name, original] : other.items_) {
    Entry& copy = items_[name].entry = Entry({.labels = original.entry.labels});
    copy.overrides = original.entry.overrides;
    on_change_(name);
  }
}

void NamespaceCache::end_list() {
  std::vector<std::string> missing;
  for (const auto& [name, item] : items_) {
    if (!item.is_listed) missing.push_back(name);
  }
  for (const std::string& name : missing) erase(name);
}

std::vector<std::string_view> NamespaceCache::find_invalid_overrides() const {
  std::vector<std::string_view> names;
  for (const auto& [name, item] : items_) {
    if (item.entry.overrides.is_invalid()) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace podgc

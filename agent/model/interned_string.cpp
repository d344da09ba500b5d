#include "model/interned_string.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "base/text.hpp"

namespace podgc {

struct InternedString::Lookup {
  struct Hash : TextHash {
    std::size_t operator()(const auto& item) const { return TextHash::operator()(get_text(item)); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return get_text(a) == get_text(b); }
  };

  boost::unordered_flat_set<Id, Hash, Equal> by_text;
  Id first_free = 0;  // head of the free list; a free entry stores the next id in `size`
};

InternedString::Lookup& InternedString::get_lookup() {
  static thread_local Lookup instance;
  return instance;
}

InternedString::InternedString(std::string_view text) {
  if (text.empty()) return;
  auto& [by_text, first_free] = get_lookup();
  if (const auto found = by_text.find(text); found != by_text.end()) {
    ++entries_[id_ = *found].ref_count;
    return;
  }
  if (first_free == 0) {
    first_free = static_cast<Id>(std::max<std::size_t>(entries_.size(), 1));
    entries_.resize(first_free + 1);
  }
  id_ = std::exchange(first_free, entries_[first_free].size);
  // NOLINTNEXTLINE(*-avoid-c-arrays): see Entry
  entries_[id_] = {std::make_unique<char[]>(text.size()), static_cast<std::uint32_t>(text.size()), 1};
  text.copy(entries_[id_].bytes.get(), text.size());
  by_text.insert(id_);
}

void InternedString::release(Id id) noexcept {
  auto& [by_text, first_free] = get_lookup();
  by_text.erase(id);
  entries_[id] = {.size = std::exchange(first_free, id)};
}

std::size_t InternedString::get_count() {
  return get_lookup().by_text.size();
}

}  // namespace podgc

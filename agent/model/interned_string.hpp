#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace podgc {

// A reference-counted interned string. Equal strings have equal ids. To keep pod entries small it is only an
// index into a thread-local table, so it must not cross threads.
class InternedString {
 public:
  using Id = std::uint32_t;

  InternedString() = default;
  explicit InternedString(std::string_view text);
  InternedString(const InternedString& other) : id_(other.id_) {
    if (!empty()) ++entries_[id_].ref_count;
  }
  InternedString(InternedString&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  InternedString& operator=(InternedString other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~InternedString() {
    if (!empty() && --entries_[id_].ref_count == 0) release(id_);
  }

  [[nodiscard]] bool empty() const { return id_ == 0; }
  [[nodiscard]] std::string_view text() const { return empty() ? std::string_view() : get_text(id_); }
  // An id may be reused after its last reference is released.
  [[nodiscard]] Id id() const { return id_; }
  bool operator==(const InternedString&) const = default;
  friend std::size_t hash_value(const InternedString& string) { return string.id_; }

  // The number of distinct strings in this thread's table.
  [[nodiscard]] static std::size_t get_count();

 private:
  struct Entry {
    std::unique_ptr<char[]> bytes;  // NOLINT(*-avoid-c-arrays): half the size of a string
    std::uint32_t size = 0;
    std::uint32_t ref_count = 0;
  };
  struct Lookup;

  static std::string_view get_text(Id id) { return {entries_[id].bytes.get(), entries_[id].size}; }
  static std::string_view get_text(std::string_view text) { return text; }
  static Lookup& get_lookup();
  static void release(Id id) noexcept;

  static inline thread_local std::vector<Entry> entries_;  // by id
  Id id_ = 0;
};

}  // namespace podgc

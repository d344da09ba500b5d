#pragma once

#include <string>

#include "base/backoff.hpp"
#include "http/message.hpp"

namespace podgc {

inline constexpr Backoff kListBackoff{800ms, 30s};

struct ObjectVersion {
  std::string_view ns;
  std::string_view name;
  std::uint64_t version = 0;
  Timestamp written;  // the latest timestamp that a server wrote into the object
};

struct Page {
  std::size_t limit = 0;
  bool compressed = false;
};

// Builds the list and watch requests for one resource. Every read is consistent.
struct ListWatch {
  std::string_view kind;
  std::string_view resource;
  bool namespaced = false;
  std::string ns;  // empty: all

  [[nodiscard]] static ListWatch pods(std::string_view ns) { return {"Pod", "pods", true, std::string(ns)}; }

  [[nodiscard]] Request make_list_request(std::string_view continue_token, Page page) const;
  // A list of one name, which returns etcd's revision cheaply. `name` may be empty.
  [[nodiscard]] Request make_probe_request(std::string_view object_ns, std::string_view name) const;
  [[nodiscard]] Request make_watch_request(std::uint64_t version, std::chrono::seconds timeout) const;
};

}  // namespace podgc

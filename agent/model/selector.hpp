#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/views.hpp"

namespace podgc {

// A label selector in kubectl's syntax. The default one matches everything.
class Selector {
 public:
  struct Requirement {
    enum class Operator : std::uint8_t { Exists, Absent, In, NotIn, Greater, Less };

    std::string key;
    Operator op = Operator::Exists;
    std::vector<std::string> values;
    bool operator==(const Requirement&) const = default;
  };

  // Throws Error.
  [[nodiscard]] static Selector parse(std::string_view text);

  // The inverse of `parse`.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool matches(std::span<const KeyValue> labels) const;
  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }
  bool operator==(const Selector&) const = default;

 private:
  std::vector<Requirement> requirements_;
};

}  // namespace podgc

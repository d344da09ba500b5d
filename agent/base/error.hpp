#pragma once

#include <format>
#include <stdexcept>
#include <utility>

namespace podgc {

// An error whose message can be shown to the user unchanged.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(std::format_string<Args...> format, Args&&... args)
      : std::runtime_error(std::format(format, std::forward<Args>(args)...)) {}
};

// For the invariants that the simulation checks at every step. Not for validating external input.
inline void check_invariant(bool condition, const char* message) {
  if (!condition) throw std::logic_error(message);
}

}  // namespace podgc

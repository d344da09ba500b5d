#pragma once

#include <cstddef>

#include "base/error.hpp"

namespace podgc {

// The API server's own limit on a watch frame.
inline constexpr std::size_t kMaxObjectBytes = 16 << 20;

// Malformed input. The rest of the stream must be discarded.
class DecodeError : public Error {
 public:
  using Error::Error;
};

}  // namespace podgc

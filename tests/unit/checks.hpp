#pragma once

#include <string>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/time.hpp"

namespace podgc::test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

// 2026-01-01T12:00:00Z, and a local time to go with it.
inline constexpr Timestamp kNoon{Timestamp::duration{1'767'268'800}};
inline constexpr Instant kStart{1000h};

[[nodiscard]] inline Timestamp get_time_before_noon(Duration age) {
  return std::chrono::floor<Timestamp::duration>(kNoon - age);
}

[[nodiscard]] std::string get_error_message(const auto& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace podgc::test

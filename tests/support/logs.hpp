#pragma once

#include <string>

#include "base/log.hpp"

namespace podgc::test {

struct CapturingLog final : Log {
  void write(Severity severity, std::string_view message) override {
    text += std::format("{} {}\n", to_string(severity), message);
  }

  std::string text;
};

}  // namespace podgc::test

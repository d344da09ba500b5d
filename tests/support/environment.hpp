#pragma once

#include <cstdlib>

#include "kube/kubeconfig.hpp"

namespace podgc::test {

// Sets environment variables until the destructor. A variable that was unset is then empty, which podgc
// treats as unset.
class ScopedEnvironment {
 public:
  explicit ScopedEnvironment(const StringPairs& variables) {
    for (const auto& [name, value] : variables) {
      previous_values_.emplace_back(name, get_environment_variable(name.c_str()));
      setenv(name.c_str(), value.c_str(), 1);
    }
  }
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() {
    for (const auto& [name, value] : previous_values_) setenv(name.c_str(), value.c_str(), 1);
  }

 private:
  StringPairs previous_values_;
};

}  // namespace podgc::test

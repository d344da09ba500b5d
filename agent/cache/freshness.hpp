#pragma once

#include "base/time.hpp"

namespace podgc {

// A deletion may rely only on data that is known to have been current within this time.
inline constexpr Duration kMaxStaleness = 3s;

// Cached data that deletions depend on.
class FreshnessSource {
 public:
  virtual ~FreshnessSource() = default;

  // The latest time at which the data is known to have been current. That is always the time of a request or
  // of a server's write, and never of a response, which may have been delayed.
  [[nodiscard]] virtual Instant get_fresh_time() const = 0;
  // While this is true, the source makes the requests that keep get_fresh_time() within kMaxStaleness.
  void set_freshness_required(bool is_required) { is_freshness_required_ = is_required; }

 protected:
  [[nodiscard]] bool is_freshness_required() const { return is_freshness_required_; }

 private:
  bool is_freshness_required_ = false;
};

}  // namespace podgc

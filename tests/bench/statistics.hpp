#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <print>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace podgc::test {

class SampleSeries {
 public:
  void add(double value) { values_.insert(std::ranges::upper_bound(values_, value), value); }

  // By nearest rank.
  [[nodiscard]] double get_percentile(double percent) const {
    return values_.at(
        static_cast<std::size_t>(std::ceil(percent / 100 * static_cast<double>(values_.size()))) - 1);
  }
  [[nodiscard]] double get_median() const { return get_percentile(50); }
  // "median (min to max)"
  [[nodiscard]] std::string format_range() const {
    return std::format("{:.4g} ({:.4g} to {:.4g})", get_median(), values_.front(), values_.back());
  }
  [[nodiscard]] std::string format_percentiles() const {
    return std::format("median {:.3g}, p99 {:.3g}, of {}", get_median(), get_percentile(99), values_.size());
  }

 private:
  std::vector<double> values_;
};

[[nodiscard]] inline double get_seconds_since(Instant start) {
  return to_seconds(BootClock::now() - start);
}

[[nodiscard]] double measure_milliseconds(const auto& action) {
  const Instant start = BootClock::now();
  static_cast<void>(action());
  return 1000 * get_seconds_since(start);
}

template <class... Args>
void print_result(std::string_view label, std::format_string<Args...> format, Args&&... args) {
  std::println("  {:<52}{}", label, std::format(format, std::forward<Args>(args)...));
  std::fflush(stdout);
}

enum class Better : std::uint8_t { Less, More };

inline void print_comparison(std::string_view label, const SampleSeries& podgc_samples,
                             const SampleSeries& peer_samples, Better better) {
  const double ratio = podgc_samples.get_median() / peer_samples.get_median();
  print_result(label, "podgc {}, peer {}: {:.1f}x", podgc_samples.format_range(), peer_samples.format_range(),
               better == Better::More ? ratio : 1 / ratio);
}

}  // namespace podgc::test

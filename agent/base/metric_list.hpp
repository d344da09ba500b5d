#pragma once

#include <algorithm>
#include <deque>
#include <string_view>
#include <vector>

#include <prometheus/metric_family.h>

#include "base/text.hpp"

namespace podgc {

// One metric family. It builds prometheus-cpp's samples directly, as the library's own families take a lock.
struct Metric : prometheus::MetricFamily {
  using Label = std::pair<std::string_view, std::string_view>;
  using Labels = std::initializer_list<Label>;

  // Returns the sample, so that the caller can fill in a histogram.
  prometheus::ClientMetric& add_sample(Labels labels, double value) {
    prometheus::ClientMetric& sample = metric.emplace_back();
    sample.label.reserve(labels.size());
    for (const auto& [key, text] : labels)
      sample.label.push_back({std::string(key), escape_control_characters(text)});
    sample.counter.value = sample.gauge.value = value;
    return sample;
  }
  void add(Labels labels, auto value) { add_sample(labels, static_cast<double>(value)); }
  void set(auto value) { add({}, value); }
};

// The metrics that components publish. Adding a name again returns the same Metric.
class MetricList {
 public:
  Metric& add_gauge(std::string_view name, std::string_view help) {
    return add(name, help, prometheus::MetricType::Gauge);
  }
  Metric& add_counter(std::string_view name, std::string_view help) {
    return add(name, help, prometheus::MetricType::Counter);
  }
  Metric& add_histogram(std::string_view name, std::string_view help) {
    return add(name, help, prometheus::MetricType::Histogram);
  }

  [[nodiscard]] std::vector<prometheus::MetricFamily> take_families() {
    return {std::make_move_iterator(metrics_.begin()), std::make_move_iterator(metrics_.end())};
  }

 private:
  Metric& add(std::string_view name, std::string_view help, prometheus::MetricType type) {
    const auto found = std::ranges::find(metrics_, name, &Metric::name);
    return found != metrics_.end()
               ? *found
               : metrics_.emplace_back(Metric{{std::string(name), std::string(help), type}});
  }

  std::deque<Metric> metrics_;  // a deque keeps references valid
};

}  // namespace podgc

#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include <boost/container/flat_map.hpp>

#include "base/metric_list.hpp"
#include "http/message.hpp"

namespace podgc {

class RequestStats {
 public:
  void add(Verb verb, const Response& response, Duration elapsed) {
    ++counts_[{verb, response.transport_error == TransportError::None ? response.code : 0}];
    Latency& latency = latencies_[verb];
    ++latency.buckets[static_cast<std::size_t>(std::ranges::lower_bound(kBounds, elapsed) - kBounds.begin())];
    latency.total += elapsed;
  }

  void collect_metrics(MetricList& metrics) const {
    Metric& requests = metrics.add_counter("podgc_api_requests_total",
                                           "Requests to the API server; code 0 had no complete response.");
    for (const auto& [key, count] : counts_)
      requests.add({{"verb", to_string(key.first)}, {"code", std::to_string(key.second)}}, count);

    Metric& durations = metrics.add_histogram("podgc_api_request_duration_seconds",
                                              "Duration of requests other than watches.");
    for (const Verb verb : {Verb::List, Verb::Check, Verb::Get, Verb::Patch, Verb::Delete, Verb::Lease}) {
      auto& histogram = durations.add_sample({{"verb", to_string(verb)}}, 0).histogram;
      histogram.sample_sum = to_seconds(latencies_[verb].total);
      for (const std::uint64_t count : latencies_[verb].buckets) {
        const std::size_t index = histogram.bucket.size();
        histogram.sample_count += count;
        histogram.bucket.push_back({histogram.sample_count, index < kBounds.size()
                                                                ? to_seconds(kBounds[index])
                                                                : std::numeric_limits<double>::infinity()});
      }
    }
  }

 private:
  static constexpr std::array<Duration, 10> kBounds{5ms,   10ms, 25ms,   50ms, 100ms,
                                                    250ms, 1s,   2500ms, 10s,  30s};

  struct Latency {
    std::array<std::uint64_t, kBounds.size() + 1> buckets{};  // not cumulative
    Duration total{};
  };

  // By verb and HTTP code; the code is 0 without a complete response.
  boost::container::flat_map<std::pair<Verb, int>, std::uint64_t> counts_;
  EnumArray<Verb, Latency> latencies_;
};

}  // namespace podgc

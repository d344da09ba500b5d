#pragma once

#include <algorithm>

#include "cache/list_watch.hpp"

namespace podgc {

// Adapts the page size and compression to the throughput. Large uncompressed pages are cheapest for client
// and server, but the server times out after 60 s.
class PageSizer {
 public:
  [[nodiscard]] const Page& next() const { return page_; }

  // `byte_count` is the size after any decompression.
  void on_page(std::size_t item_count, std::size_t byte_count, Duration transfer_time) {
    const double seconds = std::max(to_seconds(transfer_time), 0.001);
    const double bytes_per_second = static_cast<double>(byte_count) / seconds;
    page_.compressed = page_.compressed ? bytes_per_second < kFastBytesPerSecond
                                        : transfer_time > 250ms && bytes_per_second < kSlowBytesPerSecond;
    // A short last page is a poor throughput sample.
    if (item_count < page_.limit && transfer_time < kTargetPageDuration) return;
    resize(static_cast<std::size_t>(static_cast<double>(item_count) * to_seconds(kTargetPageDuration) /
                                    seconds));
  }

  void on_incomplete_page() {
    resize(page_.limit / 4);
    page_.compressed = true;
  }

 private:
  static constexpr Duration kTargetPageDuration = 10s;
  static constexpr double kSlowBytesPerSecond = 2e6;
  static constexpr double kFastBytesPerSecond = 50e6;

  void resize(std::size_t limit) { page_.limit = std::clamp<std::size_t>(limit, 10, 5000); }

  Page page_{.limit = 250};
};

}  // namespace podgc

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace podgc {

// Writes on a background thread, so a stalled reader drops lines and never blocks. Single producer only.
class LineWriter {
 public:
  LineWriter(int descriptor, std::size_t buffer_bytes);
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter();

  // Enqueues all of `text`, or drops it and returns false.
  bool write(std::string_view text);
  // Waits up to 500 ms for the buffer to drain.
  void flush();
  [[nodiscard]] std::uint64_t get_dropped_count() const { return dropped_count_; }

 private:
  struct SharedBuffer;

  // Shared, as the thread may be blocked in write() when this object is destroyed.
  std::shared_ptr<SharedBuffer> shared_;
  std::uint64_t dropped_count_ = 0;
};

}  // namespace podgc

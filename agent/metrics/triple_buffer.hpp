#pragma once

#include <array>
#include <atomic>

namespace podgc {

// Passes the latest value from one writing thread to one reading thread. Neither ever waits: each owns one
// slot, and swaps it with the third.
template <class T>
class TripleBuffer {
 public:
  // Contains a stale value, which the writer must overwrite completely.
  [[nodiscard]] T& get_write_slot() { return slots_[writing_]; }
  void publish() { writing_ = middle_.exchange(writing_ | kUnread, std::memory_order_acq_rel) & kSlotMask; }

  // The result stays unchanged until the next call.
  [[nodiscard]] const T& read_latest() {
    if ((middle_.load(std::memory_order_relaxed) & kUnread) != 0) {
      reading_ = middle_.exchange(reading_, std::memory_order_acq_rel) & kSlotMask;
    }
    return slots_[reading_];
  }

 private:
  static constexpr unsigned kSlotMask = 3;
  static constexpr unsigned kUnread = 4;
  static_assert(std::atomic<unsigned>::is_always_lock_free);

  std::array<T, 3> slots_;
  unsigned writing_ = 0;
  std::atomic<unsigned> middle_ = 1;
  unsigned reading_ = 2;
};

}  // namespace podgc

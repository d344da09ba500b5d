#include "host/line_writer.hpp"

#include <array>
#include <atomic>
#include <thread>

#include <boost/lockfree/spsc_queue.hpp>
#include <poll.h>
#include <unistd.h>

#include "base/time.hpp"

namespace podgc {

struct LineWriter::SharedBuffer {
  explicit SharedBuffer(std::size_t buffer_bytes) : bytes(buffer_bytes) {}

  void notify_writer() {
    ++notified_count;
    notified_count.notify_one();
  }

  static void write_all(int descriptor, std::string_view text) {
    while (!text.empty()) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
      const auto size = ::write(descriptor, text.data(), text.size());
      if (size < 0 && errno != EINTR && errno != EAGAIN) return;
      text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    }
  }

  void drain_to(int descriptor) {
    std::array<char, 16 << 10> block{};
    for (unsigned observed_count = 0; !is_closed; observed_count = notified_count) {
      while (const std::size_t size = bytes.pop(block.data(), block.size())) {
        write_all(descriptor, {block.data(), size});
      }
      flushed_count = observed_count;
      if (!is_closed) notified_count.wait(observed_count);
    }
  }

  boost::lockfree::spsc_queue<char> bytes;
  std::atomic<unsigned> notified_count = 0;
  std::atomic<unsigned> flushed_count = 0;
  std::atomic<bool> is_closed = false;
};

LineWriter::LineWriter(int descriptor, std::size_t buffer_bytes)
    : shared_(std::make_shared<SharedBuffer>(buffer_bytes)) {
  std::thread([shared = shared_, descriptor] { shared->drain_to(descriptor); }).detach();
}

LineWriter::~LineWriter() {
  flush();
  shared_->is_closed = true;
  shared_->notify_writer();
}

bool LineWriter::write(std::string_view text) {
  if (shared_->bytes.write_available() < text.size()) {
    ++dropped_count_;
    return false;
  }
  shared_->bytes.push(text.data(), text.size());
  shared_->notify_writer();
  return true;
}

void LineWriter::flush() {
  const Instant deadline = BootClock::now() + 500ms;
  while (shared_->flushed_count != shared_->notified_count && BootClock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

}  // namespace podgc

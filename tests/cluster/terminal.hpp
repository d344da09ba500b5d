#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cluster/fixture.hpp"

namespace podgc::test {

// A pseudo-terminal for a command's stdin, stdout and stderr.
class Terminal {
 public:
  Terminal() : master_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) { unlockpt(master_); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { close(master_); }

  [[nodiscard]] ProcessOptions options(StringList environment = {}) const {
    const Path device = ptsname(master_);
    return {std::move(environment), device, device, device};
  }
  void set_width(unsigned short columns) const {
    const winsize size{.ws_row = 50, .ws_col = columns};
    ASSERT_EQ(ioctl(master_, TIOCSWINSZ, &size), 0);
  }

  void send_keys(std::string_view keys) const {
    ASSERT_EQ(write(master_, keys.data(), keys.size()), std::ssize(keys));
  }
  const std::string& read_screen() {
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(master_, block.data(), block.size())) > 0;)
      output_.append(block.data(), static_cast<std::size_t>(size));
    return output_;
  }
  void wait_for(std::string_view text) {
    wait_or_throw([&] { return read_screen().contains(text); }, text);
  }

 private:
  int master_;
  std::string output_;
};

}  // namespace podgc::test
